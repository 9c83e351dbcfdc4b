// Ties the panels to the server. What is picked lives in the URL's fragment, so a link shows someone else the same.

import { byId, onChoice } from "./dom.js";
import { showExplanation } from "./explain.js";
import { showFigures } from "./figures.js";
import { Frame } from "./frame.js";
import { History } from "./history.js";
import { MapView } from "./map.js";
import { PlayerList } from "./players.js";
import { get, repeat } from "./server.js";

const history = new History();
let picks = { player: "", actor: "" };
let grouping = "field";
/** @type {Frame | null} */
let frame = null;
/** @type {import("./server.js").Answer | null} */
let answer = null;

const map = new MapView((actor, player) => pick({ player: picks.player || player || "", actor }));
const list = new PlayerList((player) => pick({ player: player === picks.player ? "" : player, actor: picks.actor }));

/** @param {string | null} text */
const asId = (text) => (text && /^[1-9]\d{0,19}$/.test(text) && BigInt(text) < 2n ** 64n ? text : "");

/** @param {typeof picks} next */
function pick(next) {
  const samePlayer = next.player === picks.player;
  if (!samePlayer && next.player) map.visitPlayer();
  picks = next;
  const fragment = new URLSearchParams(Object.entries(picks).filter(([, id]) => id));
  window.history.replaceState(null, "", `#${fragment}`);
  // The player's part still holds, and the map would blink without it.
  answer = samePlayer && answer ? { tick: answer.tick, player: answer.player } : null;
  showPicks(null);
  showStatus();
  askNow();
}

function pickFromURL() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  pick({ player: asId(fragment.get("player")), actor: asId(fragment.get("actor")) });
}

/** @param {typeof answer} explained */
function showPicks(explained) {
  if (frame) map.update(frame, answer, picks);
  showExplanation(explained, picks, frame, history.status?.interval ?? 0);
}

function showStatus() {
  list.update(history.players, picks.player);
  showFigures(history, picks.player, grouping);
}

/** @param {Error | null} error */
function showState(error) {
  byId("state").textContent = error ? `${error.message.trim()}; retrying` : "live";
  byId("state").className = error ? "" : "live";
}

repeat(500, async () => {
  history.add(await (await get("status.json")).json());
  showStatus();
  showState(null);
}, showState);

repeat(100, async () => {
  frame = new Frame(await (await get("actors.bin")).arrayBuffer(), frame);
  map.update(frame, answer, picks);
}, showState);

const askNow = repeat(250, async () => {
  const asked = picks;
  if (!asked.player && !asked.actor) return;
  const reply = await (await get(`explain.json?${new URLSearchParams(asked)}`)).json();
  if (asked === picks) showPicks((answer = reply));
}, showState);

onChoice("groupings", (data) => {
  grouping = data.by ?? grouping;
  showStatus();
});
byId("unplaced").addEventListener("click", (event) => {
  const actor = /** @type {HTMLElement} */ (event.target).dataset.id;
  if (actor) pick({ ...picks, actor });
});
const typed = /** @type {HTMLInputElement} */ (byId("actor-id"));
typed.addEventListener("change", () => {
  const actor = asId(typed.value.trim().replace(/^#/, ""));
  typed.setCustomValidity(actor || !typed.value ? "" : "An id is a whole number.");
  if (typed.reportValidity()) pick({ ...picks, actor });
});
addEventListener("keydown", (event) => event.key === "Escape" && pick({ player: "", actor: "" }));
addEventListener("hashchange", pickFromURL);
addEventListener("resize", showStatus);
pickFromURL();
