import type { Packet } from "../link/link.js";

/** A packet with nothing in it, after this long with no state, is a keep-alive. */
const shortestKeepAlive = 900;

/**
 * Finds the latest run of ticks in which no update was lost or held back, by which a view tells rest from loss.
 * Only state and keep-alives are reports of that. Any other packet may have left state waiting.
 */
export class CompleteTicks {
  /** Both are zero until there is such a run. */
  #first = 0;
  #last = 0;
  #sequence = 0;
  /** The tick of the newest report, and how many ticks just before it had no state. */
  #tick = 0;
  #quiet = 0;
  /** Whether a packet has been lost since the report, and whether one of its own tick may have been. */
  #missed = false;
  #damaged = false;
  /** Whether updates may be waiting at the server. */
  #more = false;
  /** False while a login holds state back. A keep-alive then has no flags to go by. */
  #hasHadState = false;
  #isApplying = false;
  readonly #flags: { readonly more: boolean; readonly late: boolean };

  /** Takes what holds the flags of the last state. */
  constructor(flags: { readonly more: boolean; readonly late: boolean }) {
    this.#flags = flags;
  }

  /** In a hook, the run ends before the tick that is being applied. */
  get first(): number {
    this.#addQuietTicks();
    return this.#first;
  }

  get last(): number {
    this.#addQuietTicks();
    return this.#last;
  }

  /** Notes a packet, before its state is applied. One that is refused, or is not the newest, counts as lost. */
  begin({ sequence, tick, stateAt, isRefused, hasBunches }: Packet, interval: number): void {
    if (sequence <= this.#sequence || isRefused) return;
    this.#missed ||= sequence > this.#sequence + 1;
    this.#sequence = sequence;
    const isKeepAlive = !hasBunches && (tick - this.#tick) * interval >= shortestKeepAlive;
    if (stateAt === 0 && (!isKeepAlive || !this.#hasHadState)) return;
    this.#hasHadState = true;
    const isLater = tick > this.#tick;
    this.#quiet = isLater && !this.#missed && !this.#more ? tick - this.#tick - 1 : 0;
    this.#damaged = (this.#damaged && !isLater) || this.#missed;
    this.#tick = tick;
    this.#missed = false;
    this.#isApplying = true;
  }

  end(): void {
    if (!this.#isApplying) return;
    this.#addQuietTicks();
    this.#isApplying = false;
    this.#more = this.#flags.more;
    if (!this.#damaged && !this.#more) this.#add(this.#tick, this.#tick);
  }

  /** Notes that updates may be waiting, as they do behind a record that went on a stream for its size. */
  noteWaiting(): void {
    this.#more = true;
  }

  /** Forgets the runs so far, since nothing is known of the ticks between two servers' states. */
  restart(): void {
    this.#first = this.#last = 0;
    this.#more = true;
  }

  /** Counts the ticks that had no state, unless that was because the server could not send. */
  #addQuietTicks(): void {
    if (this.#isApplying && this.#quiet > 0 && !this.#flags.late) this.#add(this.#tick - this.#quiet, this.#tick - 1);
  }

  #add(first: number, last: number): void {
    if (this.#first === 0 || first > this.#last + 1) this.#first = first;
    this.#last = last;
  }
}
