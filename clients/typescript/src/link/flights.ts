import type { BitReader } from "../wire/bits.js";
import { malformed } from "../wire/errors.js";
import { ackWindow } from "./received.js";
import type { Chunk, StreamReceiver, StreamSender } from "./stream.js";

export const keepAliveInterval = 1000;

const maxFlights = 1024;
const firstLossTimeout = 400;
/** How much longer a server that has stalled is given to answer. */
const stallPatience = 1000;

/** A packet that has been sent, with what must be sent again if it is lost. */
export interface Flight {
  readonly sequence: number;
  readonly sentAt: number;
  readonly chunks: Chunk[];
  readonly reports: StreamReceiver[];
  isLost: boolean;
}

/** The acknowledgements of one packet. */
export class Acks {
  /** Zero if there are none. */
  newest = 0;
  count = 0;
  prompt = false;
  stalled = false;
  /** Whether each packet was accepted, from the newest back. */
  readonly accepted = new Uint8Array(ackWindow);

  read(reader: BitReader, lastSent: number): void {
    this.newest = 0;
    if (!reader.bool()) return;
    this.newest = lastSent - ((lastSent - reader.bits(16)) & 0xffff);
    if (this.newest < 1) malformed();
    this.prompt = reader.bool();
    this.stalled = !this.prompt && reader.bool();
    this.count = reader.uint(Math.min(ackWindow, this.newest) - 1);
    const all = reader.bool();
    for (let back = 0; back <= this.count; back++) {
      const isAccepted = all || reader.bool();
      // A client's packet has no state, so one that was refused is as good as missing.
      if (!isAccepted) reader.bool();
      this.accepted[back] = Number(isAccepted);
    }
  }
}

/** Follows each packet until its outcome is known, and measures the round trip as RFC 6298 does. */
export class Flights {
  next = 1;
  /** The newest packet that the server has acknowledged. */
  answered = 0;
  /** When the first packet since that acknowledgement left, or Infinity. */
  unansweredSince = Infinity;
  roundTrip = 0;
  lost = 0;
  /** The time between the server's ticks. */
  interval = 1000 / 30;
  #answeredAt: number;
  #deviation = 0;
  #isMeasured = false;
  #peerStalled = false;
  /** The first packet sent since either end last stalled. */
  #timedFrom = 0;
  #slowedAt = -Infinity;
  readonly #flights: Flight[] = [];
  readonly #sender: StreamSender;

  constructor(now: number, sender: StreamSender) {
    this.#answeredAt = now;
    this.#sender = sender;
  }

  /** Returns for how long an acknowledgement has been due. */
  overdue(now: number): number {
    return Math.max(0, now - Math.max(this.unansweredSince + this.roundTrip, this.#answeredAt + keepAliveInterval));
  }

  isStall(frame: number): boolean {
    return frame > 200 && frame > 2 * this.interval;
  }

  /** Times no packet that has already left. */
  restartTiming(): void {
    this.#timedFrom = this.next;
  }

  add(now: number): Flight {
    const flight = { sequence: this.next++, sentAt: now, chunks: [], reports: [], isLost: false };
    if (this.#flights.length === maxFlights) this.#lose(this.#flights.splice(0, 1)[0]);
    this.#flights.push(flight);
    this.unansweredSince = Math.min(this.unansweredSince, now);
    return flight;
  }

  /** Gives up on overdue packets. They stay listed, since only an acknowledgement tells a loss from a long queue. */
  expire(now: number): void {
    const usual = this.#isMeasured ? this.roundTrip + 4 * this.#deviation + 2 * this.interval : firstLossTimeout;
    const timeout = usual + (this.#peerStalled ? stallPatience : 0);
    for (const flight of this.#flights) {
      if (now - flight.sentAt <= timeout) break;
      if (!flight.isLost && flight.chunks.length > 0 && flight.sentAt > this.#slowedAt) {
        this.#slowedAt = now;
        this.#sender.slowDown();
      }
      this.#lose(flight);
    }
  }

  /** Takes in acknowledgements that came in a frame of some length. */
  apply(acks: Acks, now: number, frame: number): void {
    if (acks.stalled) this.restartTiming();
    const flights = this.#flights;
    const newest = flights.find((flight) => flight.sequence === acks.newest);
    if (acks.newest > this.answered) {
      this.answered = acks.newest;
      this.#answeredAt = now;
      this.unansweredSince = Infinity;
      this.#peerStalled = acks.stalled;
      if (newest) this.#measure(acks, now - newest.sentAt, frame);
    }
    if (!newest) return;

    let kept = 0;
    for (const flight of flights) {
      const back = acks.newest - flight.sequence;
      if (back >= 0 && back <= acks.count && acks.accepted[back] === 1) {
        for (const chunk of flight.chunks) this.#sender.deliver(chunk);
      } else if (flight.sentAt < newest.sentAt || back === 0) {
        this.lost++;
        this.#lose(flight);
      } else {
        // Packets of one send may come in any order.
        flights[kept++] = flight;
      }
    }
    flights.length = kept;
  }

  /** Has everything that is still on its way sent again. */
  loseAll(): void {
    for (const flight of this.#flights) this.#lose(flight);
  }

  /** Continues on a new connection, and presumes that all that was on its way is lost. */
  resume(now: number): void {
    this.loseAll();
    this.#answeredAt = now;
    this.unansweredSince = Infinity;
    this.#isMeasured = this.#peerStalled = false;
    this.restartTiming();
  }

  #lose(flight: Flight): void {
    if (flight.isLost) return;
    flight.isLost = true;
    for (const chunk of flight.chunks) this.#sender.lose(chunk);
    for (const receiver of flight.reports) receiver.reportWasLost = true;
  }

  #measure(acks: Acks, sample: number, frame: number): void {
    const isExact = acks.prompt && acks.newest >= this.#timedFrom && !this.isStall(frame);
    if (isExact && this.#isMeasured) {
      this.#deviation += (Math.abs(sample - this.roundTrip) - this.#deviation) / 4;
      this.roundTrip += (sample - this.roundTrip) / 8;
    } else if (isExact) {
      this.roundTrip = sample;
      this.#deviation = sample / 4;
      this.#isMeasured = true;
    } else if (!this.#isMeasured) {
      // The acknowledgement may have waited for all of a long frame. An end that is slow from the start has only this guess.
      const least = Math.max(Math.min(sample, this.interval), sample - Math.max(0, frame - this.interval));
      this.roundTrip = Math.min(this.roundTrip || least, least);
    }
  }
}
