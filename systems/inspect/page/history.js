// Turns the server's running counts into rates, and keeps the recent ones.

/**
 * @typedef {import("./server.js").Status} Status
 * @typedef {import("./server.js").Player & {rate: number}} Player
 * @typedef {{roundTrip: number, loss: number, backlog: number}} Link
 * @typedef {object} Sample
 * @property {number} time
 * @property {number} sent bytes a second
 * @property {Map<string, number>} stages milliseconds a tick
 * @property {Record<string, Map<string, number>>} usage bytes a second, by component, by field and by call
 * @property {Map<string, Link>} links by player
 * @property {Link} median
 * @property {Link} worst
 */

/** How many milliseconds the charts cover, at most. */
export const span = 60000;

export class History {
  constructor() {
    /** @type {Sample[]} */
    this.samples = [];
    /** @type {Status | null} */
    this.status = null;
    /** @type {Player[]} */
    this.players = [];
  }

  /** @param {Status} status */
  add(status) {
    const last = this.status;
    const before = last && last.since === status.since && last.ticks < status.ticks && last.time < status.time ? last : null;
    const seconds = before ? (status.time - before.time) / 1000 : 0;
    const sentBefore = new Map(before?.players?.map((p) => [p.id, p.sent]));
    this.status = status;
    this.players = (status.players ?? []).map((p) => ({ ...p, rate: (p.sent - (sentBefore.get(p.id) ?? p.sent)) / (seconds || 1) }));
    // The server restarted, or stopped measuring while the tab was hidden.
    if (last && last.since !== status.since) this.samples = [];
    if (!before) return;

    const ticks = status.ticks - before.ticks;
    this.samples = this.samples.filter((sample) => sample.time >= status.time - span && sample.time < status.time);
    this.samples.push({
      time: status.time,
      sent: (status.sent - before.sent) / seconds,
      stages: new Map(status.stages.map((stage, i) => [stage.name, (stage.time - before.stages[i].time) / ticks])),
      usage: usageRates(before, status, seconds),
      links: new Map(this.players.map(({ id, roundTrip, loss, backlog }) => [id, { roundTrip, loss, backlog }])),
      median: quantile(this.players, 0.5),
      worst: quantile(this.players, 1),
    });
  }
}

/**
 * @param {Status} before
 * @param {Status} after
 * @param {number} seconds
 */
function usageRates(before, after, seconds) {
  /** @type {Record<string, Map<string, number>>} */
  const rates = { component: new Map(), field: new Map(), call: new Map() };
  after.usage?.forEach(({ component, field, call, bytes }, i) => {
    const rate = (bytes - (before.usage?.[i]?.bytes ?? 0)) / seconds;
    const names = call ? { call } : { component, field: field ? `${component}.${field}` : component };
    for (const [by, name] of Object.entries(names)) rates[by].set(name, (rates[by].get(name) ?? 0) + rate);
  });
  return rates;
}

/**
 * @param {Link[]} links
 * @param {number} share
 */
function quantile(links, share) {
  /** @param {keyof Link} key */
  const of = (key) => Float64Array.from(links, (link) => link[key]).sort()[Math.round(share * (links.length - 1))] ?? 0;
  return { roundTrip: of("roundTrip"), loss: of("loss"), backlog: of("backlog") };
}
