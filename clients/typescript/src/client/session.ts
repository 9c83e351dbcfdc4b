import { Hooks } from "../hooks.js";
import { CloseError, messageOf } from "../wire/errors.js";
import type { Entity } from "../world/entity.js";
import { Calls } from "./calls.js";
import type { Connection } from "./connection.js";
import { Phase } from "./connection.js";
import type { Core } from "./core.js";
import { Handoffs } from "./handoff.js";
import type { Outage } from "./outage.js";
import { isResumeAnswer, tendOutage, wasHungUpOn } from "./outage.js";
import { Player } from "./player.js";
import { MessageReader } from "./reader.js";
import { tendRedial } from "./redial.js";
import { Roster } from "./roster.js";
import { Travel } from "./travel.js";

/** Calls stop at `maxBacklog`. The answers to a server's messages cannot, and close the connection at this many times that. */
const overflowFactor = 4;
/** How long the client goes on reading after an abrupt close. */
const stragglerWait = 250;

/** A frame of another player's speech. */
export interface Voice {
  /** The id of the speaker's controller. */
  readonly speaker: bigint;
  /** The speaker's pawn, if this client has it. */
  readonly pawn: Entity | undefined;
  readonly data: Uint8Array;
}

/** A connection that the game has asked for, and the promise that it was given. */
export interface Destination {
  readonly target: string;
  resolve(player: Player): void;
  reject(error: CloseError): void;
}

/** Reports whether reading must stop. A connection that was already over is leaving, and still reads acknowledgements. */
function hasEnded({ isDead, isOver }: Connection, wasOver: boolean): boolean {
  return isDead || isOver !== wasOver;
}

/** Takes the client from server to server, and reads its connections. */
export class Session {
  readonly roster: Roster;
  readonly calls: Calls;
  readonly travel: Travel;
  readonly handoffs: Handoffs;
  readonly voices: Hooks<Voice>;
  readonly closed: Hooks<CloseError>;
  readonly interrupted: Hooks<CloseError>;
  readonly resumed: Hooks<number>;
  /** The outage that the game has been told of. */
  outage: Outage | undefined;
  /** What the game has asked for, to be done in the next receive. With no destination it is to disconnect. */
  #wanted: { destination: Destination | undefined } | undefined;
  #joining: Destination | undefined;
  /** Why the session has ended, until the game has been told. */
  #ending: CloseError | undefined;
  readonly #reader: MessageReader;
  readonly #inbox: Uint8Array[] = [];

  constructor(readonly core: Core) {
    const { onError, login } = core.settings;
    this.roster = new Roster(core, new Player(this, 0, login));
    this.calls = new Calls(core, this.roster);
    this.travel = new Travel(core, this.hangUp.bind(this));
    this.handoffs = new Handoffs(this);
    this.#reader = new MessageReader(this);
    this.voices = new Hooks(onError);
    this.closed = new Hooks(onError);
    this.interrupted = new Hooks(onError);
    this.resumed = new Hooks(onError);
    this.roster.joined.add((player) => {
      this.#joining?.resolve(player);
      this.#joining = undefined;
    });
  }

  /** Whether it has a connection to close, or has yet to do what the game has asked. */
  get isLeaving(): boolean {
    return this.#wanted !== undefined || this.core.leaving.length > 0;
  }

  want(destination: Destination | undefined): void {
    this.#wanted?.destination?.reject(new CloseError("left"));
    this.#wanted = { destination };
  }

  receive(): void {
    const { core } = this;
    // Calls that the first server of a handoff has not read must reach the second before the client leaves.
    if (this.#wanted && !(core.hasCalled && this.handoffs.mayBeReleased)) this.#leave(this.#wanted.destination);
    for (let task = core.tasks.shift(); task; task = core.tasks.shift()) task();
    if (core.current) this.#receive(core.current);
    if (core.next) this.#receive(core.next);
    if (core.leaving.length > 0) core.leaving = core.leaving.filter((connection) => !this.#hasLeft(connection));
    this.calls.expire();
    this.#report();
  }

  /** Ends every connection now, and tries to tell the servers. */
  abort(): void {
    const { core } = this;
    this.want(undefined);
    this.#leave(undefined);
    for (const connection of core.leaving.splice(0)) {
      connection.link.abort(connection.output);
      connection.kill();
    }
    this.#report();
  }

  /** Ends a connection from this side. */
  hangUp(connection: Connection, error: CloseError): void {
    this.core.startClose(connection, error);
    this.#ended(connection, error);
  }

  forgetServer(error: CloseError): void {
    const { core } = this;
    this.handoffs.abandon();
    core.current = core.released = this.outage = undefined;
    this.#ending = error;
    this.travel.abandon();
    this.roster.unseatFrom(0, error);
    this.calls.fail(() => error);
    core.records.reset();
    core.world.clear();
  }

  #leave(destination: Destination | undefined): void {
    const left = new CloseError("left");
    this.#wanted = undefined;
    if (this.core.current) {
      this.core.startClose(this.core.current, left);
      this.forgetServer(left);
    }
    this.#joining?.reject(left);
    this.#joining = destination;
    if (destination) this.#dial(destination.target);
  }

  #dial(target: string): Connection {
    const { core } = this;
    this.#ending = undefined;
    core.hasCalled = false;
    core.current = core.newConnection(target);
    core.current.transport = core.dial(target);
    return core.current;
  }

  /** Tells the game if the session has ended, has become interrupted or is no longer. */
  #report(): void {
    const ending = this.#ending;
    const former = this.outage;
    const present = this.core.current?.outage;
    this.#ending = undefined;
    this.outage = present;
    if (ending) {
      this.#joining?.reject(ending);
      this.#joining = undefined;
      this.closed.run(ending);
    }
    if (present && !former) this.interrupted.run(present.error);
    if (former && !present) this.resumed.run(this.core.time.passed - former.began);
  }

  #receive(connection: Connection): void {
    try {
      if (connection.takeover && this.handoffs.awaitRelease(connection, connection.takeover)) {
        this.#reader.readStreams(connection);
        if (connection.closedWith && !connection.isOver) this.#disconnected(connection, connection.closedWith);
      }
      const lost = connection.isOver ? undefined : this.#poll(connection);
      if (lost) this.#disconnected(connection, lost);
      if (!connection.isOver && !connection.isDead) this.#check(connection);
    } catch (error) {
      // Whatever a server's bytes have caused ends its connection, and goes no further.
      if (!connection.isOver) this.hangUp(connection, error instanceof CloseError ? error : new CloseError("protocol", messageOf(error)));
    }
  }

  /** Reads a connection's transport and any attempt to resume it, and returns why the session cannot go on, if so. */
  #poll(connection: Connection): CloseError | undefined {
    const { core } = this;
    const wasOver = connection.isOver;
    if (connection.isDead) return undefined;
    if (!connection.transport) {
      connection.transport = core.dial(connection.target);
      connection.connectedAt = core.time.elapsed;
    }
    const { transport } = connection;
    if (!connection.lost) transport.receive(this.#inbox);
    if (transport.open && connection.phase === Phase.Dialling) {
      connection.phase = Phase.Greeting;
      connection.connectedAt = core.time.elapsed;
      this.#reader.sendHello(connection);
    }
    this.#readInbox(connection, wasOver);
    if (hasEnded(connection, wasOver)) return undefined;
    const { abruptClose } = connection;
    if (abruptClose && !wasOver && (transport.error || core.time.elapsed >= abruptClose.due)) return abruptClose.error;
    if (transport.error && !connection.lost) connection.lose(transport.error);
    if (!connection.key && !wasOver) return tendRedial(core, connection, this.#reader.sendHello.bind(this.#reader, connection));
    const lost = tendOutage(core, connection, this.#inbox);
    if (connection === core.current) this.#report();
    this.#readInbox(connection, wasOver);
    return lost;
  }

  #readInbox(connection: Connection, wasOver: boolean): void {
    const inbox = this.#inbox;
    // Taking a batch in the order sent means that jitter alone never makes state stale.
    if (inbox.length > 1) connection.link.sort(inbox);
    try {
      for (let i = 0; i < inbox.length && !hasEnded(connection, wasOver); i++) this.#readPacket(connection, inbox[i]);
    } finally {
      // Setting the length would free the array's memory.
      while (inbox.length > 0) inbox.pop();
    }
  }

  #readPacket(connection: Connection, datagram: Uint8Array): void {
    const { core } = this;
    const { link, complete } = connection;
    const { packet } = link;
    if (connection.attempts > 0 && isResumeAnswer(datagram)) return;
    try {
      link.receive(core.time.elapsed, datagram);
    } catch {
      core.badPackets++;
      return;
    }
    if (packet.closed && connection.isOver) connection.kill();
    else if (packet.closed && packet.isAbrupt) connection.abruptClose ??= { error: packet.closed, due: core.time.elapsed + stragglerWait };
    else if (packet.closed) this.#disconnected(connection, packet.closed);
    if (packet.sequence === 0 || connection.isOver) return;

    complete.begin(packet, connection.interval);
    if (packet.stateAt > 0) {
      if (connection.phase !== Phase.Playing) throw new CloseError("protocol", "state came during the login");
      core.records.applyState(packet.tick, datagram, packet.stateAt);
    }
    complete.end();
    this.#reader.readStreams(connection);
    // An unfinished message may be a record.
    if (link.receivers[0].isHolding || link.receivers[1].isHolding) complete.noteWaiting();
    for (const bytes of packet.unreliable) {
      if (connection === core.current && connection.phase === Phase.Playing) this.#reader.readUnreliable(connection, bytes);
    }
  }

  /** Ends a connection whose server is silent or does not read, and otherwise lets the players' business go on. */
  #check(connection: Connection): void {
    const { settings, time, current, backlog } = this.core;
    const { phase } = connection;
    const mayBeLoading = this.travel.isLoading || (phase < Phase.Playing && (phase >= Phase.LoggingIn || connection.followsTravel));
    const timeout = Math.max(mayBeLoading ? settings.loadingTimeout : settings.timeout, phase === Phase.Playing ? connection.resumeTimeout : 0);
    // After this process stalls, the transport must get a turn before the server is judged.
    connection.overdueAt = connection.silence(time.elapsed) > timeout ? Math.min(connection.overdueAt, time.elapsed) : Infinity;
    const hasTimedOut = time.elapsed - connection.overdueAt > connection.interval;
    if (hasTimedOut && connection.lost) this.#disconnected(connection, connection.lost);
    else if (hasTimedOut) this.hangUp(connection, new CloseError("timeout"));
    else if (backlog > overflowFactor * settings.maxBacklog) this.hangUp(connection, new CloseError("overflow", "the server does not read what it is sent"));
    else if (connection === current) this.roster.settle();
  }

  /** Reads a leaving connection's acknowledgements, and releases it once it is done. */
  #hasLeft(connection: Connection): boolean {
    const lost = this.#poll(connection);
    if (lost || wasHungUpOn(connection) || connection.link.isFinished(this.core.time.elapsed)) connection.kill();
    return connection.isDead;
  }

  /** Handles a connection that the server or the transport ended. */
  #disconnected(connection: Connection, error: CloseError): void {
    connection.kill();
    if (connection.takeover && error.remote) {
      connection.closedWith = error;
      return;
    }
    connection.isOver = true;
    const travels = connection === this.core.current && error.reason === "travel";
    this.#ended(connection, error);
    if (travels) this.#dial(error.detail || connection.target).followsTravel = true;
  }

  #ended(connection: Connection, error: CloseError): void {
    const { core, handoffs } = this;
    if (connection === core.next) {
      handoffs.fail(connection, error);
    } else if (!core.next || !["handoff", "timeout", "transport"].includes(error.reason)) {
      this.forgetServer(error);
    } else if (!core.released) {
      // The next server may well take over, so the world stays as it is until that is known.
      handoffs.holdCalls(connection, connection.link.sender.sent).inDoubt = true;
    }
  }
}
