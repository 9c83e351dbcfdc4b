import type { Binding } from "../codec/binding.js";
import { Link } from "../link/link.js";
import type { BitReader, BitWriter } from "../wire/bits.js";
import { expand, noBytes } from "../wire/bits.js";
import type { CloseError } from "../wire/errors.js";
import { malformed } from "../wire/errors.js";
import type { Transport } from "../wire/transport.js";
import type { CompleteTicks } from "./completeness.js";
import type { Outage } from "./outage.js";

export const enum Phase { Dialling, Greeting, LoggingIn, Loading, Playing }

/** A reliable message that waits for the next send. A call with a rate limit has its name, since it says when it was made. */
export interface Waiting {
  readonly bytes: Uint8Array;
  readonly timedCall: string | undefined;
}

/** One session with one server. It outlives its transport, which an outage may replace. */
export class Connection {
  link: Link;
  transport: Transport | undefined;
  phase = Phase.Dialling;
  connectedAt: number;
  /** The time between the server's ticks in nanoseconds, or zero before its welcome. */
  intervalNanoseconds = 0;
  /** Numbers the server's map. */
  journey = 0;
  /** The session's secret, once the server has sent it. */
  key: Uint8Array | undefined;
  readonly waiting: Waiting[] = [];
  waitingBytes = 0;

  /** What it logs in with if it is a handoff's, and that handoff's number. */
  ticket = noBytes;
  handoff = 0n;
  /** The ids that a handoff's second server gives to objects of the first. */
  readonly inherited = new Map<bigint, bigint>();
  isCrossing = false;
  /** That server's takeover, while the first has yet to let go. */
  takeover: Uint8Array | undefined;
  /** Why that server has closed it meanwhile, which takes effect once its messages have been read. */
  closedWith: CloseError | undefined;
  /** A close that may have overtaken the last calls. It takes effect when it is due, or when the transport ends. */
  abruptClose: { error: CloseError; due: number } | undefined;
  /** The position in its stream just after the last HandoffFailed. */
  failureEnd = 0;

  /** How long the server has said that it waits for the client to resume. */
  resumeTimeout = 0;
  /** Numbers the dials made to resume. */
  attempts = 0;
  /** Why its transport has been closed. */
  lost: CloseError | undefined;
  outage: Outage | undefined;
  /** The further dials that it has made before its challenge, with the one that is under way. */
  readonly redial = { transport: undefined as Transport | undefined, count: 0, dialledAt: -Infinity };

  /** Whether the server may be too busy loading to answer. */
  followsTravel = false;
  /** Since when the server has been silent for too long. */
  overdueAt = Infinity;
  /** Whether the client has done with it. It may still be leaving. */
  isOver = false;
  /** Whether it has nothing more to send or receive. */
  isDead = false;

  constructor(readonly target: string, now: number, public binding: Binding, readonly complete: CompleteTicks) {
    this.link = new Link(now);
    this.connectedAt = now;
  }

  /** The time between the server's ticks, or zero before its welcome. */
  get interval(): number {
    return this.intervalNanoseconds / 1e6;
  }

  /** Returns how long the server has given no sign of life. Connecting counts as one. */
  silence(now: number): number {
    return now - Math.max(this.link.lastHeard, this.connectedAt);
  }

  /** Queues a reliable message. */
  send(message: BitWriter | Uint8Array, timedCall?: string): void {
    const bytes = message instanceof Uint8Array ? message : message.take();
    this.waiting.push({ bytes, timedCall });
    this.waitingBytes += bytes.length;
  }

  /** Hands a datagram to the transport. With none the link runs on, so that unreliable calls are dropped. */
  readonly output = (datagram: Uint8Array): void => {
    if (!this.lost) this.transport?.send(datagram);
  };

  readTick(reader: BitReader): number {
    return expand(reader.bits(24), this.link.received.newestTick, 24);
  }

  /** Takes in the server's clock, and returns its map. */
  readWelcome(reader: BitReader): string {
    const { received, flights } = this.link;
    received.newestTick = expand(received.newestTick, reader.uint(2 ** 52), 24);
    this.intervalNanoseconds = reader.uint(1e9) || malformed();
    flights.interval = this.interval;
    this.journey = reader.uint(0xffffffff);
    return reader.text(255);
  }

  /** Closes its transport, and keeps the session. */
  lose(error: CloseError): void {
    this.transport?.close();
    this.lost = error;
  }

  abandonRedial(): void {
    this.redial.transport?.close();
    this.redial.transport = undefined;
  }

  abandonAttempt(): void {
    this.abandonRedial();
    this.outage?.attempt?.transport.close();
    if (this.outage) this.outage.attempt = undefined;
  }

  kill(): void {
    this.abandonAttempt();
    if (!this.lost && !this.isDead) this.transport?.close();
    this.isDead = true;
  }
}
