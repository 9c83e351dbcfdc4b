// The list of players.

import { byId, element, onChoice } from "./dom.js";
import { byteRate, count, milliseconds, percent } from "./format.js";

const maxRows = 100;

export class PlayerList {
  /** @param {(id: string) => void} onPick */
  constructor(onPick) {
    /** @type {import("./history.js").Player[]} */
    this.players = [];
    this.picked = "";
    this.order = "joined";
    this.search = /** @type {HTMLInputElement} */ (byId("search"));
    this.search.addEventListener("input", () => this.render());
    onChoice("sorts", (data) => {
      this.order = data.sort ?? "";
      this.render();
    });
    /** @param {Event} event */
    const pick = (event) => {
      const id = /** @type {HTMLElement} */ (event.target).closest("tr")?.dataset.id;
      if (id) onPick(id);
    };
    byId("players").addEventListener("click", pick);
    byId("players").addEventListener("keydown", (event) => event.key === "Enter" && pick(event));
  }

  /**
   * @param {import("./history.js").Player[]} players
   * @param {string} picked
   */
  update(players, picked) {
    this.players = players;
    this.picked = picked;
    this.render();
  }

  render() {
    const wanted = this.search.value.trim().toLowerCase();
    const found = this.players.filter((p) => p.name.toLowerCase().includes(wanted) || p.id.includes(wanted));
    const order = this.order;
    if (order === "roundTrip" || order === "loss" || order === "rate") found.sort((a, b) => b[order] - a[order]);
    const listed = found.slice(0, maxRows);
    const picked = found.find((p) => p.id === this.picked);
    if (picked && !listed.includes(picked)) listed.unshift(picked);

    // The rows stay and only their text changes, so that an update between a press and its release loses no click.
    const body = /** @type {HTMLTableSectionElement} */ (byId("players"));
    while (body.rows.length > listed.length) body.deleteRow(-1);
    listed.forEach((p, i) => {
      const row = body.rows[i] ?? body.insertRow();
      const texts = [p.name || `#${p.id}`, milliseconds(Math.round(p.roundTrip)), percent(p.loss), byteRate(p.rate)];
      texts.forEach((text, column) => {
        const cell = row.cells[column] ?? row.appendChild(element("td", ""));
        if (cell.textContent !== text) cell.textContent = text;
      });
      row.tabIndex = 0;
      row.title = texts[0];
      row.dataset.id = p.id;
      row.setAttribute("aria-selected", String(p === picked));
    });
    let note = "";
    if (found.length > listed.length) note = `And ${count(found.length - listed.length)} more: search or sort to find them.`;
    if (found.length === 0) note = wanted ? "No player matches." : "Nobody has joined yet.";
    byId("players-note").textContent = note;
  }
}
