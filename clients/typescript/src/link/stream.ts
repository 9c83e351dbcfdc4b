// The reliable streams. Each holds messages, after their lengths in LEB128, and has flow control by credit.

import { noBytes } from "../wire/bits.js";
import { malformed } from "../wire/errors.js";

const maxMessage = 65 << 10;
const sendWindow = 128 << 10;
const receiveWindow = 512 << 10;
/** How much a receiver reads between two reports. */
const creditStep = 8 << 10;
/** The most pieces that are held beyond a gap. */
const maxPieces = 1024;
/** The most bytes in a chunk, so that one always fits a packet again. */
const maxChunk = 1000;
const leastInFlight = 4 * maxChunk;

/** A stream's bytes from `start` up to `end`. */
class StreamBuffer {
  start = 0;
  end = 0;
  #bytes = noBytes;
  /** The position in the stream of the first of the bytes. */
  #origin = 0;

  /** Moves to new memory when it is full, so that slices stay as they are. */
  append(data: ArrayLike<number>): void {
    if (this.end - this.#origin + data.length > this.#bytes.length) {
      const kept = this.slice(this.start, this.end);
      this.#bytes = new Uint8Array(2 * (kept.length + data.length) + 4096);
      this.#bytes.set(kept);
      this.#origin = this.start;
    }
    this.#bytes.set(data, this.end - this.#origin);
    this.end += data.length;
  }

  slice(start: number, end: number): Uint8Array {
    return this.#bytes.subarray(start - this.#origin, end - this.#origin);
  }

  /** Takes the first message, if it is all there. */
  shift(): Uint8Array | undefined {
    let length = 0;
    for (let at = this.start, shift = 0; at < this.end; shift += 7) {
      const byte = this.#bytes[at++ - this.#origin];
      length |= (byte & 0x7f) << shift;
      if (shift > 14 || length > maxMessage || (byte === 0 && length === 0)) malformed();
      if (byte >= 0x80) continue;
      if (at + length > this.end) break;
      this.start = at + length;
      return this.slice(at, at + length);
    }
    return undefined;
  }
}

/** Part of the stream that has been sent, and is sent again as it is if it is lost. */
export interface Chunk {
  readonly start: number;
  readonly bytes: Uint8Array;
  isDelivered: boolean;
}

export class StreamSender {
  /** The end of what has left at least once. */
  sent = 0;
  /** The end of what the server has reported that it has read. */
  read = 0;
  /** The most bytes to have in flight. The transports control congestion, and this keeps their buffers from filling. */
  #allowance = 16 * maxChunk;
  readonly #buffer = new StreamBuffer();
  readonly #unacknowledged: Chunk[] = [];
  readonly #lost = new Set<Chunk>();
  /** The messages that the server may not have read, which a handoff gives to the next. */
  readonly #unread: { start: number; length: number; end: number }[] = [];

  get queued(): number {
    return this.#buffer.end;
  }

  get acknowledged(): number {
    return this.#unacknowledged.at(0)?.start ?? this.sent;
  }

  get isWaiting(): boolean {
    return this.#lost.size > 0 || this.sent < this.#limit();
  }

  push(message: Uint8Array): void {
    const prefix = [];
    let rest = message.length;
    for (; rest >= 0x80; rest >>= 7) prefix.push((rest & 0x7f) | 0x80);
    const start = this.queued;
    this.#buffer.append([...prefix, rest]);
    this.#buffer.append(message);
    this.#unread.push({ start, length: message.length, end: this.queued });
  }

  /** Returns the next chunk of up to `room` bytes, lost ones first. */
  take(room: number): Chunk | undefined {
    for (const chunk of this.#lost) {
      if (chunk.bytes.length > room) return undefined;
      this.#lost.delete(chunk);
      return chunk;
    }
    const start = this.sent;
    const end = Math.min(start + Math.min(room, maxChunk), this.#limit());
    if (end <= start) return undefined;
    const chunk = { start, bytes: this.#buffer.slice(start, end), isDelivered: false };
    this.sent = end;
    this.#unacknowledged.push(chunk);
    return chunk;
  }

  lose(chunk: Chunk): void {
    if (!chunk.isDelivered) this.#lost.add(chunk);
  }

  deliver(chunk: Chunk): void {
    chunk.isDelivered = true;
    this.#lost.delete(chunk);
    this.#allowance = Math.min(this.#allowance + chunk.bytes.length / 2, sendWindow);
    while (this.#unacknowledged.at(0)?.isDelivered) this.#unacknowledged.shift();
  }

  /** Notes that acknowledgements have stopped coming in time. */
  slowDown(): void {
    this.#allowance = Math.max(this.#allowance / 2, leastInFlight);
  }

  /** Lets a last send have all that the server has room for. */
  liftAllowance(): void {
    this.#allowance = sendWindow;
  }

  noteRead(position: number): void {
    this.read = Math.max(this.read, position);
    const unread = this.#unread.findIndex(({ end }) => end > this.read);
    this.#unread.splice(0, unread < 0 ? Infinity : unread);
    this.#buffer.start = this.#unread.at(0)?.start ?? this.queued;
  }

  messagesFrom(position: number): Uint8Array[] {
    return this.#unread.filter(({ start }) => start >= position).map(({ length, end }) => this.#buffer.slice(end - length, end));
  }

  #limit(): number {
    return Math.min(this.queued, this.read + sendWindow, this.acknowledged + Math.floor(this.#allowance));
  }
}

export class StreamReceiver {
  reportWasLost = false;
  #reported = 0;
  readonly #buffer = new StreamBuffer();
  /** What came beyond a gap, in order. */
  readonly #ahead: { start: number; bytes: Uint8Array }[] = [];

  get end(): number {
    return this.#buffer.end;
  }

  /** Whether it holds bytes that have not been read. */
  get isHolding(): boolean {
    return this.#buffer.start < this.end || this.#ahead.length > 0;
  }

  get owesReport(): boolean {
    return this.reportWasLost || this.#buffer.start >= this.#reported + creditStep;
  }

  /** Returns how far the stream has been read, for a report. */
  report(): number {
    this.reportWasLost = false;
    this.#reported = this.#buffer.start;
    return this.#reported;
  }

  fits(start: number, length: number): boolean {
    return start + length <= this.#reported + receiveWindow && (this.#ahead.length < maxPieces || start <= this.end);
  }

  store(start: number, bytes: Uint8Array): void {
    const ahead = this.#ahead;
    let at = ahead.length;
    while (at > 0 && ahead[at - 1].start > start) at--;
    ahead.splice(at, 0, { start, bytes });
    let joined = 0;
    for (; joined < ahead.length && ahead[joined].start <= this.end; joined++) {
      this.#buffer.append(ahead[joined].bytes.subarray(this.end - ahead[joined].start));
    }
    ahead.splice(0, joined);
  }

  /** Returns the next whole message. It throws if the stream is broken. */
  next(): Uint8Array | undefined {
    return this.#buffer.shift();
  }
}
