import type { SchemaChange } from "../codec/match.js";
import type { Unsubscribe } from "../hooks.js";
import type { ClientCall, Component, RequestCall, Schema, ServerCall } from "../schema.js";
import type { CloseError } from "../wire/errors.js";
import type { Dialer } from "../wire/transport.js";
import type { Ending, Entity } from "../world/entity.js";
import type { Watch } from "../world/watch.js";
import type { CallInfo } from "./calls.js";
import type { ServerChange } from "./core.js";
import { Core } from "./core.js";
import type { ClientOptions, Login } from "./options.js";
import { checkLogin, complete } from "./options.js";
import { Player } from "./player.js";
import { Pump } from "./pump.js";
import type { Voice } from "./session.js";
import { Session } from "./session.js";

/** A client's gauges and counters. */
export interface Stats {
  /** In milliseconds. This and `packetsLost` are of the present connection. */
  readonly roundTrip: number;
  /** The client's packets that the server did not get. */
  readonly packetsLost: number;
  /** The bytes of reliable messages that the server has yet to acknowledge. */
  readonly backlog: number;
  /** The malformed packets and unreliable messages that were dropped. */
  readonly badPackets: number;
  /** The calls that had no handler or no target, or whose arguments broke their tags. */
  readonly droppedCalls: number;
}

/** An item of the list that is the field `K` of `T`. */
type ItemOf<T, K extends keyof T> = T[K] extends readonly (infer Item)[] ? Readonly<Item> : never;

/**
 * One player's end of a game. It outlives its connections.
 *
 * Each frame is `receive`, the game's own work, and `send`. Hooks run inside `receive`, and adding one returns its remover.
 * What a hook throws goes to the option `onError`, and the other hooks still run.
 */
export class Client {
  /** @internal */
  readonly session: Session;
  readonly #core: Core;
  readonly #pump: Pump;

  /** It throws if an option is out of its range. */
  constructor(schema: Schema, dialer: Dialer, options: ClientOptions = {}) {
    this.#core = new Core(schema, (target) => dialer(target, this.#pump.wake), complete(options));
    this.session = new Session(this.#core);
    this.#pump = new Pump(this.session);
  }

  /**
   * Leaves the present server, if any, and logs the local players in at the target, which is by default the dialer's own
   * server. It resolves when the first player has joined, and rejects with a `CloseError`.
   */
  connect(target = ""): Promise<Player> {
    return new Promise((resolve, reject) => {
      this.session.want({ target, resolve, reject });
      this.#pump.start();
    });
  }

  /** Leaves the server in the next `receive`. It resolves when the reliable calls have been delivered, or given up after 15 s. */
  disconnect(): Promise<void> {
    this.session.want(undefined);
    this.#pump.start();
    return this.#pump.whenLeft();
  }

  /** Sends the calls that the server may still lack, and ends the connection without waiting for it. It suits a page that is going away. */
  close(): void {
    this.#pump.abort();
  }

  /**
   * Takes in what the server has sent, updates the entities and runs the hooks. Nothing that a server sends makes it throw.
   * The time is in milliseconds from any origin, such as an animation frame's. Without one, the client reads its own clock.
   */
  receive(now?: number): void {
    this.#pump.receive(now);
  }

  /** Sends the calls made since the last `send`, and acknowledges what has come. Without a time, it has that of `receive`. */
  send(now?: number): void {
    this.#pump.send(now);
  }

  /** The first local player, whose login is the connection's. */
  get player(): Player {
    return this.session.roster.first;
  }

  /** The newest tick heard of, or zero before the server has welcomed the client. */
  get tick(): number {
    return this.#core.tick;
  }

  /** The milliseconds between the server's ticks, or zero before it has welcomed the client. */
  get tickInterval(): number {
    return this.#core.current?.interval ?? 0;
  }

  /** The name of the present map, or of the one being loaded. */
  get map(): string {
    return this.session.travel.map;
  }

  /** Whether the client has lost touch with its server, and is trying to resume. */
  get interrupted(): boolean {
    return this.session.outage !== undefined;
  }

  /** How the client's schema differs from that of the server that it last started on. */
  get schemaChanges(): readonly SchemaChange[] {
    return this.#core.world.binding.changes;
  }

  get stats(): Stats {
    const { current, backlog, badPackets, droppedCalls } = this.#core;
    return { roundTrip: current?.link.flights.roundTrip ?? 0, packetsLost: current?.link.flights.lost ?? 0, backlog, badPackets, droppedCalls };
  }

  /** Logs in another player over the same connection, once the first has joined. It throws if there are already 8. */
  addPlayer(login: Login = {}): Player {
    const { seats } = this.session.roster;
    const seat = seats.indexOf(undefined);
    if (seat < 0) throw new RangeError("cellcast: a connection carries at most 8 players; have one leave first");
    const player = new Player(this.session, seat, checkLogin(login));
    seats[seat] = player;
    return player;
  }

  /** Returns the entity that has an id. */
  entity(id: bigint): Entity | undefined {
    return this.#core.world.byId.get(id);
  }

  /** Returns the entities that have a component, or all of them. The set is the client's own, and is kept up to date. */
  entities(component?: Component<unknown>): ReadonlySet<Entity> {
    return component ? this.#watch(component).entities : this.#core.world.entities;
  }

  /** Returns the local player at the top of an entity's chain of owners. */
  owningPlayer(entity: Entity): Player | undefined {
    return this.session.roster.owning(entity);
  }

  /**
   * Makes a call on an entity that a local player owns. With no third argument, that is the first player's controller.
   * If it throws a `CallError`, nothing is sent. The reason is "noTarget" for `undefined`, such as a pawn that has yet to
   * arrive, and "overflow" if too much waits for the server: make the call again later.
   */
  call<T>(call: ServerCall<T>, value: NoInfer<T>, target?: Entity): void {
    if (arguments.length < 3) target = this.player.controller;
    this.session.calls.call(this.#core.schema.check(call).name, target, value);
  }

  /**
   * Makes a request as `call` makes a call, and waits for the answer for its `rep.Timeout`, or for `timeout` milliseconds.
   * It rejects with a `CallError`, or with the `CloseError` that ended the session with that server.
   */
  request<T, Answer>(request: RequestCall<T, Answer>, value: NoInfer<T>, target?: Entity, timeout?: number): Promise<Answer> {
    if (arguments.length < 3) target = this.player.controller;
    return this.session.calls.request(this.#core.schema.check(request).name, target, value, timeout) as Promise<Answer>;
  }

  /** Adds a handler for a client call, a multicast or a channel. */
  on<T>(call: ClientCall<T>, handler: (value: T, info: CallInfo) => void): Unsubscribe {
    return this.session.calls.handle(this.#core.schema.check(call).name, handler);
  }

  /** Runs when an entity arrives with all its state, after the hooks of its components and before calls on it. */
  onSpawn(hook: (entity: Entity) => void): Unsubscribe {
    return this.#core.world.spawned.add(hook);
  }

  /** Runs when an entity leaves. Subobjects go before their actor. An actor of the map stays while it is not relevant. */
  onDespawn(hook: (entity: Entity, ending: Ending) => void): Unsubscribe {
    return this.#core.world.despawned.add(hook);
  }

  /** Runs when an entity gets a component, or arrives with it. */
  onAdd<T>(component: Component<T>, hook: (entity: Entity, value: Readonly<T>) => void): Unsubscribe {
    return this.#watch(component).added.add(hook as (entity: Entity, value: unknown) => void);
  }

  /** Runs when an entity loses a component, or leaves with it. */
  onRemove<T>(component: Component<T>, hook: (entity: Entity, old: Readonly<T>) => void): Unsubscribe {
    return this.#watch(component).removed.add(hook as (entity: Entity, old: unknown) => void);
  }

  /** Runs when a component is added or changes, after the hooks of its fields. `old` is valid until the hook returns. */
  onChange<T>(component: Component<T>, hook: (entity: Entity, value: Readonly<T>, old: Readonly<T> | undefined) => void): Unsubscribe {
    return this.#watch(component).changed.add(hook as (entity: Entity, value: unknown, old: unknown) => void);
  }

  /** Is `onChange` for one top-level field. The hooks of one update run in the order that the fields are declared. */
  onField<T, K extends keyof T & string>(
    component: Component<T>, field: K, hook: (entity: Entity, value: T[K], old: T[K] | undefined) => void,
  ): Unsubscribe {
    return this.#watch(component).onField(field, "changed", hook);
  }

  /** Runs for each item that is added to a keyed list, with no `old`, is changed, or is removed, with no `item`. */
  onItem<T, K extends keyof T & string>(
    component: Component<T>, field: K, hook: (entity: Entity, item: ItemOf<T, K> | undefined, old: ItemOf<T, K> | undefined) => void,
  ): Unsubscribe {
    return this.#watch(component).onField(field, "items", hook);
  }

  /** Runs once a local player has logged in and its controller has arrived. */
  onJoin(hook: (player: Player) => void): Unsubscribe {
    return this.session.roster.joined.add(hook);
  }

  /** Runs when a local player's login is refused or ends, by itself or with the connection. */
  onLeave(hook: (player: Player, error: CloseError) => void): Unsubscribe {
    return this.session.roster.left.add(hook);
  }

  /** Runs when a player has a new pawn, which has arrived, or has lost the one that it had. */
  onPossess(hook: (pawn: Entity | undefined, player: Player) => void): Unsubscribe {
    return this.session.roster.possessed.add(hook);
  }

  /** Runs when the client starts on a server, the first included, before any of that server's state. */
  onServerChange(hook: (change: ServerChange) => void): Unsubscribe {
    return this.#core.serverChanged.add(hook);
  }

  /** Runs when the server can no longer be reached. The client keeps its world, and then either resumes or closes. */
  onInterrupt(hook: (error: CloseError) => void): Unsubscribe {
    return this.session.interrupted.add(hook);
  }

  /** Runs when an interruption is over, with the milliseconds that it lasted. */
  onResume(hook: (duration: number) => void): Unsubscribe {
    return this.session.resumed.add(hook);
  }

  /** Runs when the client has no server any more, and its entities have gone. `connect` starts again. */
  onClose(hook: (error: CloseError) => void): Unsubscribe {
    return this.session.closed.add(hook);
  }

  /** Runs for each frame of another player's speech. */
  onVoice(hook: (voice: Voice) => void): Unsubscribe {
    return this.session.voices.add(hook);
  }

  #watch(component: Component<unknown>): Watch {
    return this.#core.world.watches[this.#core.schema.check(component).index];
  }
}
