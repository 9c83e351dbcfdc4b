import { driver } from "../codec/description.js";
import type { Component } from "../schema.js";
import type { Instance } from "./instance.js";
import type { World } from "./world.js";

/** Why an entity has left. One that is torn off is the game's to keep, with its last values. */
export type Ending = "irrelevant" | "destroyed" | "tornOff" | "travelled" | "disconnected";

/** An actor or a subobject. It is never reused, so it can be a key of a `Map`. Only the client writes to it. */
export class Entity {
  /** Its id on the server, or zero for an actor of the map that the server has not sent. A handoff may change it. */
  id = 0n;
  /** Whether it is in the client's world. One that has left keeps its last values. */
  alive = false;
  /** A subobject's actor, or the entity itself. */
  readonly actor: Entity;
  /** The name of an actor of the map, or of a static subobject. */
  name: string | undefined;
  /** An actor's subobjects. */
  subobjects: readonly Entity[] = [];

  /** @internal The value of each of the client's components that it has. */
  readonly values: unknown[] = [];
  /** @internal Those values as the map made them. */
  mapValues: readonly unknown[] | undefined;
  /** @internal Its components as the server has them, in the server's order. */
  instances: Instance[] = [];
  /** @internal Whether it waits for the next commit. */
  isQueued = false;
  /** @internal Whether it has had a full record since the last commit. */
  isRestructured = false;
  /** @internal Whether the fields that hold its id have yet to hear of it. */
  hasNewId = false;
  /** @internal A dormant actor of the map, which is as the map made it. */
  isStateless = false;
  /** @internal An actor of the map that is in no slot. */
  isFrozen = false;
  /** @internal How it came from the last server, until the present one gives it a slot. */
  carried: "handoff" | "crossing" | undefined;
  /** @internal */
  audience = 0;
  /** @internal The audience before its last full record. */
  formerAudience = 0;
  /** @internal */
  ownerId = 0n;
  /** @internal The hash of its name in the map, or zero. */
  key = 0n;
  /** @internal The most ticks in a row that its update rate leaves out. */
  skips = 0;
  /** @internal The tick of its last record, or of its closing. */
  lastTick = 0;
  /** @internal The tick at which it last came into a slot. */
  openedAt = 0;
  /** @internal The tick by which the server had destroyed this actor of the map. */
  removedAt = 0;
  readonly #world: World;

  /** @internal */
  constructor(world: World, actor?: Entity) {
    this.#world = world;
    this.actor = actor ?? this;
  }

  /** The server's tick that its newest state is from. */
  get tick(): number {
    return this.actor.lastTick;
  }

  /** Whether it is an actor of the map that is not relevant at present, and so gets no updates. */
  get frozen(): boolean {
    return this.actor.isFrozen;
  }

  /** Whether a local player owns it. */
  get owned(): boolean {
    return this.alive && this.actor.audience > 0 && !this.frozen;
  }

  /** "autonomous" for a local player's controller or pawn, and their subobjects. */
  get role(): "autonomous" | "simulated" {
    return this.owned && this.actor.audience === driver ? "autonomous" : "simulated";
  }

  /** The actor that owns it, if the client has that. */
  get owner(): Entity | undefined {
    return this.#world.byId.get(this.actor.ownerId);
  }

  /** Returns a component's newest value. Updates change that object in place, and replace its lists and maps. */
  get<T>(component: Component<T>): Readonly<T> | undefined {
    return this.values[this.#world.schema.check(component).index] as T | undefined;
  }

  has(component: Component<unknown>): boolean {
    return this.get(component) !== undefined;
  }

  /** Returns an actor's static subobject. */
  subobject(name: string): Entity | undefined {
    return this.subobjects.find((subobject) => subobject.name === name);
  }
}
