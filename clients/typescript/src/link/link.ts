import { BitReader, BitWriter, cutText, expand, noBytes, toBytes } from "../wire/bits.js";
import { CloseError, codeOf, malformed, reasonOf } from "../wire/errors.js";
import { Acks, Flights, keepAliveInterval } from "./flights.js";
import { fragmentSize, leastFragmentSize, maxFragments, Reassembler } from "./fragments.js";
import { ackWindow, Received } from "./received.js";
import { StreamReceiver, StreamSender } from "./stream.js";

const signalPacket = 0;
const acksPacket = 1;
const dataPacket = 2;
const closePacket = 3;
const unreliableBunch = 2;
const fragmentBunch = 3;
const probe = 4;
const probeAnswer = 8;

const maxDatagram = 1200;
/** The most that a bunch's header takes, with the bit that ends the bunches. */
const bunchOverhead = 8;
const maxPacketsPerSend = 64;
const maxUnreliableQueue = 128 << 10;
/** How many times a link that cannot wait sends its messages and its reason. */
const finalCopies = 3;
/** Set in a close's reason if that may have overtaken the last messages. */
const abruptFlag = 0x80;
const maxCloseText = 1000;
/** A closing link delivers its messages until the server takes none for this long, and then repeats its reason. */
const drainTime = 15_000;
const lingerTime = 2000;

export function isSessionPacket(datagram: Uint8Array): boolean {
  const type = datagram[0] & 3;
  return type === acksPacket || type === dataPacket;
}

export function writeReason(writer: BitWriter, error: CloseError, flags = 0): BitWriter {
  return writer.bits(codeOf(error.reason) | flags, 8).bytes(cutText(toBytes(error.detail), maxCloseText));
}

export function readReason(reader: BitReader, code = reader.bits(8)): CloseError {
  return new CloseError(reasonOf(code || malformed()), reader.text(maxCloseText), true);
}

/** What one received packet gives its reader. */
export class Packet {
  closed: CloseError | undefined;
  isAbrupt = false;
  /** Zero unless it is new data. */
  sequence = 0;
  tick = 0;
  /** Where its state starts in the datagram, or zero if it has none to apply. */
  stateAt = 0;
  /** Whether it had state that is not to be applied. */
  isRefused = false;
  hasBunches = false;
  readonly unreliable: Uint8Array[] = [];
}

/** The client's end of a session's packets: acknowledgements, reliable streams and unreliable messages. */
export class Link {
  readonly received = new Received();
  readonly sender = new StreamSender();
  /** The stream of messages, and that of large records. */
  readonly receivers = [new StreamReceiver(), new StreamReceiver()] as const;
  readonly flights: Flights;
  readonly packet = new Packet();
  refusesState = false;
  /** Has the link send next to nothing until a packet comes. */
  isSuspended = false;
  lastHeard: number;
  #lastSent: number;
  #frameEndedAt: number;
  #owedProbe = 0;
  #unreliable: Uint8Array[] = [];
  #unreliableBytes = 0;
  /** The next fragment of the first unreliable message. */
  #fragment = 0;
  #group = 0;
  #closing: { error: CloseError; until: number; acknowledged: number; isDrained: boolean } | undefined;
  readonly #reassembler = new Reassembler();
  readonly #acks = new Acks();
  readonly #reader = new BitReader();
  readonly #writer = new BitWriter();
  /** What the bunches of the packet in hand will do, once all of it is known to be well formed. */
  readonly #effects: (() => void)[] = [];

  constructor(now: number) {
    this.flights = new Flights(now, this.sender);
    this.lastHeard = this.#lastSent = this.#frameEndedAt = now;
  }

  get backlog(): number {
    return this.sender.queued - this.sender.acknowledged;
  }

  /** Sorts a batch of datagrams as they were sent. A close sorts last. */
  sort(batch: Uint8Array[]): void {
    for (let i = 1; i < batch.length; i++) {
      if (this.#order(batch[i - 1]) <= this.#order(batch[i])) continue;
      batch.sort((a, b) => this.#order(a) - this.#order(b));
      return;
    }
  }

  #order(datagram: Uint8Array): number {
    const type = datagram[0] & 3;
    if (type !== dataPacket) return type === closePacket ? Number.MAX_SAFE_INTEGER : 0;
    try {
      this.#reader.reset(datagram).bits(2);
      this.#acks.read(this.#reader, this.flights.next - 1);
      return expand(this.#reader.bits(16), this.received.newest, 16);
    } catch {
      return 0;
    }
  }

  /** Takes in a datagram, and describes it in `packet`. If it is malformed, this throws and nothing changes. */
  receive(now: number, datagram: Uint8Array): void {
    const { packet, received, flights } = this;
    const reader = this.#reader.reset(datagram);
    packet.closed = undefined;
    packet.sequence = packet.stateAt = 0;
    if (this.#effects.length > 0) packet.unreliable.length = this.#effects.length = 0;
    if (datagram.length > maxDatagram) malformed();
    const type = reader.bits(2);
    if (type === signalPacket) {
      this.#receiveSignal(datagram);
      return;
    }
    if (type === closePacket) {
      const code = reader.bits(8);
      const closed = readReason(reader, code & ~abruptFlag);
      reader.finish();
      packet.closed = closed;
      packet.isAbrupt = code >= abruptFlag;
      return;
    }
    this.#acks.read(reader, flights.next - 1);
    if (type === dataPacket) this.#receiveData(datagram);
    else reader.finish();

    if (this.#acks.newest > 0) flights.apply(this.#acks, now, now - this.#frameEndedAt);
    // A server that talks and acknowledges nothing keeps this end from freeing anything, so it counts as silent.
    const grace = 5000;
    this.lastHeard = Math.max(this.lastHeard, Math.min(now, flights.unansweredSince + grace));
    this.isSuspended = false;
    if (packet.sequence > 0) received.record(packet.sequence, packet.tick, !packet.isRefused);
  }

  /** Queues a message for the next send, which drops it if it has no room. */
  sendUnreliable(message: Uint8Array): void {
    if (this.#unreliableBytes + message.length > maxUnreliableQueue) return;
    this.#unreliableBytes += message.length;
    this.#unreliable.push(message);
  }

  /** Makes this frame's packets. */
  send(now: number, out: (datagram: Uint8Array) => void): void {
    const { flights, received } = this;
    if (flights.isStall(now - this.#frameEndedAt)) {
      // The next frame too may read packets that the stall has held up.
      received.stalledSends = 2;
      flights.restartTiming();
    }
    this.#frameEndedAt = now;
    flights.expire(now);
    if (this.#sendClose(now, out)) return;
    if (this.#owedProbe > 0) out(this.#writer.bits(probeAnswer, 8).bits(this.#owedProbe, 16).take());
    this.#owedProbe = 0;

    const allowed = this.#allowedPackets(now);
    let sent = 0;
    for (; sent < allowed && this.#wantsToSend(now); sent++) out(this.#makePacket(now));
    if (sent === 0 && received.owesAck) out(this.#startPacket(acksPacket, now).take());
    if (sent > 0 || received.owesAck) received.endSend();
    if (this.#unreliableBytes > 0) this.#unreliable = [];
    this.#unreliableBytes = this.#fragment = 0;
  }

  /** Starts an orderly close. Later sends deliver the reliable messages, and then repeat the reason. */
  close(now: number, error: CloseError): void {
    const isDrained = error.reason === "timeout" || error.reason === "overflow";
    this.#closing ??= { error, isDrained, until: now + (isDrained ? lingerTime : drainTime), acknowledged: 0 };
  }

  /** Sends what the server has not acknowledged, and then the reason, for a closing link that will not send again. */
  abort(out: (datagram: Uint8Array) => void): void {
    const first = this.flights.next;
    const end = first + maxPacketsPerSend - finalCopies;
    this.sender.liftAllowance();
    for (let copy = 0; copy < finalCopies && !this.#closing?.isDrained; copy++) {
      while (this.flights.next < end && (this.sender.isWaiting || this.#unreliable.length > 0)) out(this.#makePacket(this.#frameEndedAt));
      this.flights.loseAll();
    }
    for (let copy = 0; copy < finalCopies; copy++) this.#sendReason(out, this.flights.next > first ? abruptFlag : 0);
  }

  /** Reports whether a closing link has waited long enough for the server to hang up. */
  isFinished(now: number): boolean {
    return this.#closing?.isDrained === true && now >= this.#closing.until;
  }

  /** Continues on a new connection to the same server. */
  resume(now: number): void {
    this.flights.resume(now);
    this.#lastSent = -Infinity;
    this.lastHeard = now;
    this.isSuspended = false;
    if (this.#closing?.isDrained) this.#closing.until = now + lingerTime;
  }

  #receiveSignal(datagram: Uint8Array): void {
    if (datagram.every((byte, i) => byte === (i === 0 ? probe : 0))) this.#owedProbe = Math.max(this.#owedProbe, datagram.length);
    else if (datagram[0] !== probeAnswer || datagram.length !== 3) malformed();
  }

  #receiveData(datagram: Uint8Array): void {
    const { packet, received } = this;
    const reader = this.#reader;
    const sequence = expand(reader.bits(16), received.newest, 16);
    const tick = this.#readTick(sequence);
    const isSatisfied = !reader.bool() || this.#readDependency(sequence);
    while (reader.bool()) this.#effects.push(this.#readBunch(sequence));
    if (!received.isNew(sequence) || tick < 0) return;

    const stateBytes = reader.remaining >> 3;
    packet.sequence = sequence;
    packet.tick = tick;
    // Until the welcome, a late packet from just before the low bits wrapped reads as far ahead.
    if (sequence > received.newest) received.newestTick = Math.max(received.newestTick, tick);
    packet.isRefused = stateBytes > 0 && (tick !== received.newestTick || this.refusesState || !isSatisfied);
    packet.stateAt = stateBytes > 0 && !packet.isRefused ? datagram.length - stateBytes : 0;
    packet.hasBunches = this.#effects.length > 0;
    for (const effect of this.#effects) effect();
  }

  /** Returns -1 for a packet so late that no reference is left for it. */
  #readTick(sequence: number): number {
    const reader = this.#reader;
    if (!reader.bool()) return expand(reader.bits(24), this.received.newestTick, 24);
    const reference = this.received.tickBefore(sequence);
    const ahead = (reader.bits(6) - reference) & 63;
    return reference < 0 ? -1 : reference + ahead;
  }

  /** Reports whether enough of the packets that the state builds on have been accepted. */
  #readDependency(sequence: number): boolean {
    const tolerance = this.#reader.bits(2);
    const skip = this.#reader.uint(ackWindow - 1);
    const count = tolerance + 2 + this.#reader.uint(ackWindow - 1);
    return this.received.countLacking(sequence - skip - 1, count) <= tolerance;
  }

  #readBunch(sequence: number): () => void {
    const reader = this.#reader;
    const kind = reader.bits(2);
    if (kind < unreliableBunch) return this.#readStreamBunch(kind);
    const isWhole = kind === unreliableBunch;
    const [group, index, last] = isWhole ? [0, 0, 0] : [reader.bits(8), reader.bits(6), reader.bits(6)];
    const data = reader.bytes(fragmentSize);
    if (data.length < (index < last ? leastFragmentSize : 1) || index > last || last >= maxFragments || (!isWhole && last === 0)) malformed();
    return () => {
      const message = isWhole ? data : this.#reassembler.add(sequence, group, index, last + 1, data);
      if (message) this.packet.unreliable.push(message);
    };
  }

  #readStreamBunch(stream: number): () => void {
    const low = this.#reader.bits(24);
    const data = this.#reader.bytes(maxDatagram);
    if (data.length === 0) {
      const read = expand(low, stream === 0 ? this.sender.read : 0, 24);
      if (read > (stream === 0 ? this.sender.sent : 0)) malformed();
      return () => {
        this.sender.noteRead(read);
      };
    }
    const receiver = this.receivers[stream];
    const start = expand(low, receiver.end, 24);
    if (!receiver.fits(start, data.length)) malformed();
    return () => {
      if (!this.#closing) receiver.store(start, data);
    };
  }

  /** Spaces the packets to a silent server, so that sequence numbers cannot go half way round unanswered. */
  #allowedPackets(now: number): number {
    const { flights } = this;
    const idle = now - this.#lastSent;
    const unanswered = flights.next - flights.answered;
    if (unanswered > 4096) return Number(idle >= keepAliveInterval);
    if (this.isSuspended) return Number(idle >= 250);
    const isSilent = now - flights.unansweredSince > 1000 + flights.roundTrip;
    return isSilent ? Number(idle >= 30) : maxPacketsPerSend;
  }

  #wantsToSend(now: number): boolean {
    const idle = now - this.#lastSent;
    // Asking again when an answer is overdue soon tells a loss from an outage.
    const isDue = idle >= keepAliveInterval || (idle >= 100 && this.flights.overdue(now) > this.flights.interval);
    return isDue || this.sender.isWaiting || this.#unreliable.length > 0 || this.receivers[0].owesReport || this.receivers[1].owesReport;
  }

  #startPacket(type: number, now: number): BitWriter {
    this.received.writeAcks(this.#writer.bits(type, 2), now, this.flights.next, this.flights.answered);
    return this.#writer;
  }

  #makePacket(now: number): Uint8Array {
    const writer = this.#startPacket(dataPacket, now);
    const flight = this.flights.add(now);
    writer.bits(flight.sequence, 16);
    this.#lastSent = now;
    // The fragments of a message go in consecutive packets, so they come first.
    if (this.#fragment > 0) this.#writeUnreliable();
    this.receivers.forEach((receiver, stream) => {
      if (!receiver.owesReport || this.#room() < 0) return;
      this.#startBunch(stream).bits(receiver.report(), 24).bytes(noBytes);
      flight.reports.push(receiver);
    });
    for (let chunk = this.sender.take(this.#room()); chunk; chunk = this.sender.take(this.#room())) {
      this.#startBunch(0).bits(chunk.start, 24).bytes(chunk.bytes);
      flight.chunks.push(chunk);
    }
    this.#writeUnreliable();
    return writer.bool(false).take();
  }

  #room(): number {
    return maxDatagram - this.#writer.length - bunchOverhead;
  }

  #startBunch(kind: number): BitWriter {
    return this.#writer.bool(true).bits(kind, 2);
  }

  #writeUnreliable(): void {
    for (let message = this.#unreliable.at(0); message; message = this.#unreliable.at(0)) {
      const last = Math.floor((message.length - 1) / fragmentSize);
      const piece = message.subarray(this.#fragment * fragmentSize, (this.#fragment + 1) * fragmentSize);
      if (piece.length > this.#room()) return;
      if (last === 0) this.#startBunch(unreliableBunch).bytes(piece);
      else this.#startBunch(fragmentBunch).bits(this.#group, 8).bits(this.#fragment, 6).bits(last, 6).bytes(piece);
      if (this.#fragment++ < last) return;
      if (last > 0) this.#group++;
      this.#fragment = 0;
      this.#unreliable.shift();
    }
  }

  #sendReason(out: (datagram: Uint8Array) => void, flags = 0): void {
    if (this.#closing) out(writeReason(this.#writer.bits(closePacket, 2), this.#closing.error, flags).take());
  }

  /** Reports whether the link has nothing left to send but its reason. */
  #sendClose(now: number, out: (datagram: Uint8Array) => void): boolean {
    const closing = this.#closing;
    if (!closing) return false;
    if (!closing.isDrained && this.sender.acknowledged > closing.acknowledged) {
      closing.acknowledged = this.sender.acknowledged;
      closing.until = now + drainTime;
    }
    if (!closing.isDrained && (this.backlog === 0 || now >= closing.until)) {
      closing.isDrained = true;
      closing.until = now + lingerTime;
    }
    if (closing.isDrained) this.#sendReason(out);
    return closing.isDrained;
  }
}
