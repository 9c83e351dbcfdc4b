import { Decoder, isPredictable } from "../codec/decoder.js";
import { endsBetween } from "../codec/description.js";
import { malformed } from "../wire/errors.js";
import type { Entity } from "./entity.js";
import type { Instance } from "./instance.js";
import { noSections, withSection } from "./instance.js";
import { claim, staysPlaced } from "./placed.js";
import type { World } from "./world.js";
import { isListedFor } from "./world.js";

export const maxSlots = 1 << 20;

const maxSubobjects = 1024;
/** The most ticks that a predicted record may be after the earlier of the two that it builds on. */
const trailTicks = 5;
/** The memory that a slot is counted as. */
const slotBytes = 128;
const maxRenewalAge = 2 ** 31 - 1;
const escapeCode = 3;
const deltaOp = 0;
const fullOp = 1;
const closeOp = 2;
const predictedOp = 3;
const endings = ["irrelevant", "destroyed", "tornOff", "travelled"] as const;

interface Slot {
  actor: Entity | undefined;
  /** The tick of its last record or closing, and that of the one before, in another tick. */
  tick: number;
  earlier: number;
}

/** Applies a server's records to the world. After it has thrown, the world is good only for clearing. */
export class Records {
  /** The flags that started the last packet's state. They are set before its hooks run. */
  more = false;
  late = false;
  /** The tick of the last travel. A key in a record from before it is of the old map. */
  travelTick = 0;
  #slots: (Slot | undefined)[] = [];
  /** Whether the full record that is being read brings back a frozen actor. */
  #isReturn = false;
  readonly #decoder = new Decoder();
  readonly #world: World;

  constructor(world: World) {
    this.#world = world;
  }

  /** Starts again, for another server. */
  reset(): void {
    this.#world.hold(-slotBytes * Object.keys(this.#slots).length);
    this.#slots = [];
    this.travelTick = 0;
  }

  /** Applies the state that ends a packet. */
  applyState(tick: number, datagram: Uint8Array, startByte: number): void {
    const reader = this.#decoder.start(datagram, startByte);
    this.more = reader.bool();
    this.late = reader.bool();
    let usualOp = reader.bool() ? predictedOp : deltaOp;
    for (let slot = -1; !reader.isAtPadding; ) {
      const code = reader.uint(maxSlots);
      let op = usualOp;
      if (code === escapeCode) {
        op = reader.int32(2);
        slot = reader.uint(maxSlots - 1);
      } else {
        slot += code < escapeCode ? code + 1 : code;
      }
      if (op === closeOp) this.#close(this.#slot(slot), tick, reader.int32(2));
      else this.#read(this.#slot(slot), tick, op);
      if (op === deltaOp || op === predictedOp) usualOp = op;
    }
    this.#world.commit();
  }

  /** Applies a record from a stream or a call, unless the slot has moved on. */
  applyRecord(number: number, tick: number, isFull: boolean, record: Uint8Array): void {
    const slot = this.#slot(number);
    if (tick <= slot.tick) return;
    const reader = this.#decoder.start(record);
    this.#read(slot, tick, isFull ? fullOp : deltaOp);
    reader.finish();
    this.#world.commit();
  }

  /** Closes a slot as of a tick, unless it has been opened again since. */
  applyClose(number: number, tick: number, ending: number): void {
    const slot = this.#slot(number);
    if (tick < slot.tick) return;
    this.#close(slot, tick, ending);
    this.#world.commit();
  }

  #slot(number: number): Slot {
    if (number >= maxSlots) malformed();
    if (!this.#slots[number]) this.#world.hold(slotBytes);
    return (this.#slots[number] ??= { actor: undefined, tick: 0, earlier: 0 });
  }

  #close(slot: Slot, tick: number, ending: number): void {
    const { actor } = slot;
    slot.actor = undefined;
    slot.tick = tick;
    if (!actor) return;
    if (actor.isQueued) malformed();
    if (endings[ending] === "irrelevant" && staysPlaced(actor)) {
      actor.isFrozen = true;
    } else {
      actor.lastTick = tick;
      this.#world.depart(actor, endings[ending]);
    }
  }

  #read(slot: Slot, tick: number, op: number): void {
    // A packet has at most one record for a slot.
    if (slot.actor?.isQueued) malformed();
    const decoder = this.#decoder;
    decoder.now = tick | 0;
    decoder.last = slot.tick | 0;
    decoder.earlier = slot.earlier | 0;
    const actor = op === fullOp ? this.#readFull(slot, tick) : (slot.actor ?? malformed());
    if (op === deltaOp) {
      this.#readDelta(actor);
    } else if (op === predictedOp) {
      if (actor.isStateless || slot.earlier >= slot.tick || slot.tick >= tick || tick > slot.earlier + trailTicks) malformed();
      this.#readPredicted(actor);
    }
    if (tick !== slot.tick) slot.earlier = slot.tick;
    slot.tick = actor.lastTick = tick;
  }

  #readDelta(actor: Entity): void {
    this.#world.enqueue(actor);
    if (actor.isStateless) return;
    this.#readChanges(actor);
    const { subobjects } = actor;
    for (let i = 0; i < subobjects.length; i++) {
      if (!this.#decoder.reader.bool()) continue;
      this.#world.enqueue(subobjects[i]);
      this.#readChanges(subobjects[i]);
    }
  }

  #readChanges({ instances }: Entity): void {
    const decoder = this.#decoder;
    for (let i = 0; i < instances.length; i++) {
      const instance = instances[i];
      const { updated } = instance;
      for (let j = 0; j < updated.length; j++) {
        if (!decoder.reader.bool()) continue;
        decoder.delta(instance.kind.layout, updated[j], instance.cells);
        instance.receive(decoder.now);
        if (updated[j].parts.length > 0) this.#world.measure(instance);
      }
    }
  }

  #readPredicted(actor: Entity): void {
    const decoder = this.#decoder;
    const isUsual = decoder.reader.bool();
    const { instances } = actor;
    this.#world.enqueue(actor);
    for (let i = 0; i < instances.length; i++) {
      // A component that the last record left out has not moved, and its atoms need not be looked at.
      if (isUsual && instances[i].receivedAt !== decoder.last) continue;
      const { updated, kind, atoms } = instances[i];
      for (let j = 0; j < updated.length; j++) {
        if (!isPredictable(updated[j])) continue;
        const comes = isUsual ? decoder.hasMoved(kind.layout, updated[j], atoms) : decoder.reader.bool();
        if (!comes) continue;
        decoder.predicted(kind.layout, updated[j], atoms);
        instances[i].receive(decoder.now);
      }
    }
  }

  #readFull(slot: Slot, tick: number): Entity {
    const world = this.#world;
    const { reader } = this.#decoder;
    const id = reader.id();
    const audience = reader.int32(2);
    const ownerId = reader.bool() ? reader.id() : 0n;
    const key = reader.bool() ? reader.bigBits(64) : 0n;
    const known = world.byId.get(id);
    if (id === 0n || audience === 3) malformed();
    if (known !== slot.actor && (slot.actor || known?.isQueued || !(known?.isFrozen || known?.carried))) malformed();
    const actor = known ?? claim(world, id, tick > this.travelTick ? key : 0n);
    // An actor that comes back gets its initial values afresh.
    this.#isReturn = actor.isFrozen;
    if (actor !== slot.actor) {
      for (const entity of actor.isFrozen ? [actor, ...actor.subobjects] : []) {
        for (const instance of entity.instances) instance.had = instance.updated;
      }
      slot.actor = actor;
      actor.openedAt = tick;
      actor.isFrozen = false;
      actor.carried = undefined;
    }
    world.enqueue(actor);
    actor.isRestructured = true;
    actor.formerAudience = actor.audience;
    actor.audience = audience;
    actor.ownerId = ownerId;
    actor.skips = reader.uint(255);
    actor.isStateless = reader.bool();
    if (!actor.isStateless) {
      this.#readObject(actor);
      this.#readSubobjects(actor);
    }
    return actor;
  }

  #readSubobjects(actor: Entity): void {
    const world = this.#world;
    const { reader } = this.#decoder;
    const { statics } = world.binding;
    const listed: Entity[] = [];
    while (reader.bool()) {
      const id = reader.id();
      const known = world.byId.get(id);
      if (id === 0n || listed.length === maxSubobjects || (known && (known.actor !== actor || known.isQueued))) malformed();
      const subobject = known ?? world.newEntity(actor);
      world.setId(subobject, id);
      world.enqueue(subobject);
      listed.push(subobject);
      subobject.isRestructured = true;
      const number = reader.uint(statics.length);
      subobject.name = number > 0 ? statics[number - 1] : undefined;
      this.#readObject(subobject);
    }
    for (const subobject of actor.subobjects) {
      if (!subobject.isQueued) world.depart(subobject, "destroyed");
    }
    actor.subobjects = listed;
  }

  /** Merges the components of a full record with those that the entity had. */
  #readObject(entity: Entity): void {
    const kinds = this.#world.binding.components;
    const former = entity.instances;
    const merged: Instance[] = [];
    let next = 0;
    for (let index = this.#decoder.nextIndex(-1, kinds.length); ; index = this.#decoder.nextIndex(index, kinds.length)) {
      for (; next < former.length && (index < 0 || former[next].kind.index < index); next++) {
        if (this.#unlist(former[next])) merged.push(former[next]);
        else this.#world.release(former[next]);
      }
      if (index < 0) break;
      const instance = former.at(next)?.kind.index === index ? former[next++] : this.#world.newInstance(entity, kinds[index]);
      if (this.#readComponent(instance)) merged.push(instance);
      else this.#world.release(instance);
    }
    entity.instances = merged;
  }

  /** Reports whether the entity keeps a component that a full record leaves out, as an owner does if its condition skips owners. */
  #unlist(instance: Instance): boolean {
    const { entity, kind } = instance;
    instance.updated = noSections;
    if (isListedFor(kind, entity)) return false;
    return endsBetween(kind.sent.condition, entity.actor.formerAudience, entity.actor.audience) ? this.#withdraw(instance) : true;
  }

  /** Takes a component from a former owner, and reports whether the entity keeps it as the client's map made it. */
  #withdraw(instance: Instance): boolean {
    if (instance.mapValue === undefined) return false;
    for (const section of instance.kind.layout.sections) instance.withdraw(section);
    return true;
  }

  /** Reports whether the entity still has the component. */
  #readComponent(instance: Instance): boolean {
    const decoder = this.#decoder;
    const { entity, kind: { layout, sent } } = instance;
    const { audience, formerAudience } = entity.actor;
    const isHidden = sent.dynamic === true && decoder.reader.bool();
    instance.isVisible ||= !isHidden;
    instance.isMarked ||= !isHidden;
    instance.updated = noSections;
    const isConditional = Boolean(sent.condition ?? sent.dynamic) || entity.actor !== entity;
    for (const section of layout.sections) {
      const hasFlags = isConditional || section.condition !== "" || section.dynamic !== undefined;
      let isIncluded = !hasFlags || decoder.reader.bool();
      let isUpdated = !hasFlags || decoder.reader.bool();
      if (isUpdated && !isIncluded) {
        // This is the initial value of a component that has come back, perhaps since the slot's last record.
        if (decoder.reader.uint(maxRenewalAge) < (decoder.now - decoder.last) >>> 0) instance.forget(section);
        isIncluded = true;
        isUpdated = false;
      }
      if (isIncluded && !instance.isVisible) malformed();
      if (!isIncluded) {
        const isLost = (section.dynamic !== undefined && audience < formerAudience) || endsBetween(section.condition, formerAudience, audience);
        if (isLost && !isHidden) instance.withdraw(section);
        continue;
      }
      const isFirst = !instance.had.includes(section);
      if (isFirst) instance.gain(section);
      if (isUpdated) instance.updated = withSection(instance.updated, section, layout);
      // An initial value may be sent more than once, and only the first counts.
      decoder.full(layout, section, isFirst || isUpdated || this.#isReturn ? instance.cells : layout.newCells());
      instance.receive(decoder.now);
    }
    if (layout.parts > 0) this.#world.measure(instance);
    return isHidden && audience < formerAudience ? this.#withdraw(instance) : true;
  }
}
