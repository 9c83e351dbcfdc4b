// The client's entities. A packet's records are all decoded first, and only `commit` shows them to the game, so
// malformed bytes never reach it and a hook sees whole actors.

import type { Binding, Bound } from "../codec/binding.js";
import { endsBetween, reaches } from "../codec/description.js";
import { measure } from "../codec/layout.js";
import { clone, equal } from "../codec/values.js";
import type { Reporter } from "../hooks.js";
import { Hooks } from "../hooks.js";
import type { Schema } from "../schema.js";
import { CloseError } from "../wire/errors.js";
import type { Ending } from "./entity.js";
import { Entity } from "./entity.js";
import { Instance } from "./instance.js";
import { References } from "./references.js";
import { Watch } from "./watch.js";

/** The memory that an entity is counted as. */
const entityBytes = 512;

/** Reports whether a full record that leaves out a component means that it has been removed. */
export function isListedFor({ sent }: Bound, entity: Entity): boolean {
  return sent.dynamic === true || reaches(sent.condition, entity.actor.audience, "first");
}

export class World {
  readonly byId = new Map<bigint, Entity>();
  /** The actors of the map, by the hashes of their names. */
  readonly byKey = new Map<bigint, Entity>();
  /** The entities that the game has been told of. */
  readonly entities = new Set<Entity>();
  readonly references = new References(this.byId);
  readonly watches: readonly Watch[];
  readonly spawned: Hooks<Entity>;
  readonly despawned: Hooks<Entity, Ending>;
  readonly #maxBytes: number;
  #room: number;
  /** The work that decoding leaves for the commit. The first two lists keep their memory, and have their own lengths. */
  readonly #queue: Entity[] = [];
  #queued = 0;
  readonly #written: Instance[] = [];
  readonly #departures: [Entity, Ending][] = [];
  readonly #notices: (() => void)[] = [];
  readonly #arrivals: Entity[] = [];
  readonly #orphans: bigint[] = [];

  constructor(readonly schema: Schema, public binding: Binding, maxBytes: number, report: Reporter) {
    this.watches = schema.description.components.map((item) => new Watch(item, report));
    this.spawned = new Hooks(report);
    this.despawned = new Hooks(report);
    this.#room = this.#maxBytes = maxBytes;
  }

  /** Counts memory that the server has made the client hold, and throws if that is too much. */
  hold(bytes: number): void {
    this.#room -= bytes;
    if (bytes > 0 && this.#room < 0) throw new CloseError("overflow", "the actors take more than the client's maxStateBytes");
  }

  newEntity(actor?: Entity): Entity {
    this.hold(entityBytes);
    return new Entity(this, actor);
  }

  setId(entity: Entity, id: bigint): void {
    entity.hasNewId ||= entity.id !== id;
    entity.id = id;
    this.byId.set(id, entity);
  }

  newInstance(entity: Entity, kind: Bound): Instance {
    this.hold(kind.bytes);
    return new Instance(entity, kind);
  }

  /** Counts an instance's texts and lists again. */
  measure(instance: Instance): void {
    const before = instance.partBytes;
    instance.partBytes = instance.kind.layout.sections.reduce((sum, { parts }) => sum + measure(parts, instance.cells), 0);
    this.hold(instance.partBytes - before);
  }

  release(instance: Instance): void {
    this.references.forget(instance);
    this.hold(-instance.kind.bytes - instance.partBytes);
  }

  /** Forgets what the server has sent of an entity. The game's values stay. */
  releaseAll(entity: Entity): void {
    for (const instance of entity.instances.splice(0)) this.release(instance);
  }

  /** Has the next commit write an entity and run its hooks. */
  enqueue(entity: Entity): void {
    if (entity.isQueued) return;
    entity.isQueued = true;
    this.#queue[this.#queued++] = entity;
  }

  /** Has the next commit remove an entity, after its subobjects. */
  depart(entity: Entity, ending: Ending): void {
    for (const subobject of entity.subobjects) this.depart(subobject, ending);
    this.byId.delete(entity.id);
    if (this.byKey.get(entity.key) === entity) this.byKey.delete(entity.key);
    this.#departures.push([entity, ending]);
  }

  /** Notes that an id names no entity any more, though its entity stays. */
  orphan(id: bigint): void {
    if (id !== 0n) this.#orphans.push(id);
  }

  /** Has the leaves that hold an id written again. */
  #markReferrers(id: bigint): void {
    for (const { instance, leaf } of this.references.holdersOf(id)) {
      if (this.byId.get(instance.entity.id) !== instance.entity) continue;
      instance.mark(leaf);
      instance.isGained = true;
      this.enqueue(instance.entity);
    }
  }

  /** Gives an entity a value that is the client's own doing, as a prediction is. */
  setLocal(entity: Entity, index: number, value: unknown): void {
    const isAdded = entity.values[index] === undefined;
    entity.values[index] = value;
    if (!isAdded) return;
    this.watches[index].entities.add(entity);
    this.watches[index].notify(entity, value, undefined);
  }

  /** Takes a component from an entity. Its hooks run in the next commit. */
  removeValue(entity: Entity, index: number): void {
    const old = entity.values[index];
    if (old === undefined) return;
    entity.values[index] = undefined;
    const watch = this.watches[index];
    watch.entities.delete(entity);
    this.#notices.push(watch.notifyRemoval.bind(watch, entity, old));
  }

  /** Shows the game what was decoded: removals, new entities, values, and only then the hooks. */
  commit(): void {
    if (this.#departures.length > 0) this.#removeDeparted();
    for (let id = this.#orphans.pop(); id; id = this.#orphans.pop()) this.#markReferrers(id);
    const queue = this.#queue;
    // Marking a reference queues its holder, so the queue grows.
    for (let i = 0; i < this.#queued; i++) {
      if (queue[i].isRestructured) this.#restructure(queue[i]);
    }
    let written = 0;
    for (let i = 0; i < this.#queued; i++) {
      const { instances } = queue[i];
      for (let j = 0; j < instances.length; j++) {
        const instance = instances[j];
        if (!instance.isMarked) continue;
        this.#write(instance);
        // With no hook to run, it is done with while its memory is in the cache.
        if (instance.isAdded || instance.old !== undefined) this.#written[written++] = instance;
        else instance.settle(this.references);
      }
      queue[i].isQueued = queue[i].isRestructured = false;
    }
    this.#queued = 0;
    if (this.#notices.length > 0) {
      for (const notify of this.#notices.splice(0)) notify();
    }
    for (let i = 0; i < written; i++) this.#notify(this.#written[i]);
    if (this.#arrivals.length > 0) {
      for (const entity of this.#arrivals.splice(0)) this.spawned.run(entity);
    }
  }

  /** Removes every entity. It also undoes whatever a malformed packet left half decoded. */
  clear(): void {
    const all = new Set([...this.#departures.splice(0).map(([entity]) => entity), ...this.entities, ...this.byId.values()]);
    this.#queued = this.#queue.length = this.#written.length = this.#arrivals.length = this.#notices.length = 0;
    this.byId.clear();
    this.byKey.clear();
    for (const isActor of [false, true]) {
      for (const entity of all) {
        if ((entity.actor === entity) === isActor) this.#departures.push([entity, "disconnected"]);
      }
    }
    this.commit();
    this.#room = this.#maxBytes;
  }

  #removeDeparted(): void {
    for (const [entity, ending] of this.#departures.splice(0)) {
      if (entity.alive) this.despawned.run(entity, ending);
      entity.values.forEach((value, index) => {
        if (this.watches[index].entities.delete(entity) && entity.alive) this.watches[index].notifyRemoval(entity, value);
      });
      entity.alive = false;
      this.entities.delete(entity);
      this.releaseAll(entity);
      this.hold(-entityBytes);
      this.#markReferrers(entity.id);
    }
  }

  /** Has an entity take the components that its full record lists, and lose those that the server has removed. */
  #restructure(entity: Entity): void {
    if (!entity.alive) {
      entity.alive = true;
      this.entities.add(entity);
      this.#arrivals.push(entity);
    }
    if (entity.hasNewId) this.#markReferrers(entity.id);
    entity.hasNewId = false;
    if (entity.isStateless) {
      if (entity.instances.length === 0) this.#restoreMapValues(entity);
      return;
    }
    entity.values.forEach((_, index) => {
      const kind = this.binding.byOwn.get(this.watches[index].item);
      if (!kind || entity.instances.some((instance) => instance.kind === kind)) return;
      const { formerAudience, audience } = entity.actor;
      if (isListedFor(kind, entity) || endsBetween(kind.sent.condition, formerAudience, audience)) this.removeValue(entity, index);
    });
  }

  /** Has an actor be as the map made it, whatever an earlier server did to it. */
  #restoreMapValues(entity: Entity): void {
    const { mapValues, values } = entity;
    if (!mapValues) return;
    this.watches.forEach((watch, index) => {
      const [old, value] = [values[index], clone(mapValues[index])];
      if (value === undefined) this.removeValue(entity, index);
      if (value === undefined || equal(old, value)) return;
      values[index] = value;
      watch.entities.add(entity);
      this.#notices.push(watch.notify.bind(watch, entity, value, old));
    });
  }

  #write(instance: Instance): void {
    const { entity, kind } = instance;
    if (!kind.own) return;
    const watch = this.watches[kind.ownIndex];
    const shown = entity.values[kind.ownIndex];
    if (instance.value === undefined) instance.value = clone(shown ?? kind.blank);
    if (!watch.needsOld) instance.old = undefined;
    else if (instance.old === undefined) instance.startOld();
    instance.write(this.references);
    if (shown !== instance.value) entity.values[kind.ownIndex] = instance.value;
    instance.isAdded = shown === undefined;
    if (instance.isAdded) watch.entities.add(entity);
  }

  #notify(instance: Instance): void {
    const { entity, kind, value, old } = instance;
    if (instance.isAdded) {
      this.watches[kind.ownIndex].notify(entity, value, undefined);
    } else if (instance.isWritten && old !== undefined) {
      // Another version's value may have changed only in what the client's type cannot hold.
      const mayBeSame = instance.isGained || kind.sent !== kind.own;
      if (!mayBeSame || !equal(old, value)) this.watches[kind.ownIndex].notify(entity, value, old);
    }
    instance.settle(this.references);
  }
}
