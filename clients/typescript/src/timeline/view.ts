import type { Client } from "../client/client.js";
import { clone } from "../codec/values.js";
import type { Component } from "../schema.js";
import type { Entity } from "../world/entity.js";
import type { Blend } from "./blend.js";
import { blendOf } from "./blend.js";
import type { Clock } from "./clock.js";
import { stillMoving } from "./clock.js";
import { HeadStart, StandIn } from "./headstart.js";
import type { Standing } from "./track.js";
import { Track } from "./track.js";

/** How long after its last update an actor still bears on the clock's delay. */
const activeFor = 10_000;
/** A client that hears of more than this of the server's time in one frame has been asleep or hidden. */
const shortestAbsence = 2000;
/** The unit of the delay that a player's state is stamped with. */
const stampStep = 4;

function standingOf(entity: Entity): Standing {
  return entity.frozen ? "frozen" : entity.owned ? "owned" : "watched";
}

/** Says how a component moves between ticks. Times are in milliseconds. Neither function may change its arguments. */
export interface Motion<T> {
  /** Returns the value a share of the way, from 0 to 1, between two. The default is `blendOf` the component. */
  readonly blend?: Blend<T>;
  /** Returns a value as it would be a little later. Without it, an actor with no newer state holds still. */
  readonly extrapolate?: (from: T, elapsed: number) => T;
  /** The longest that the view extrapolates: 250 by default. */
  readonly maxExtrapolation?: number;
  /** How far back the server looks for a shot, which bounds the clock's delay: 1,000 by default. */
  readonly maxRewind?: number;
}

/** Shows a component of other actors as it was at the clock's view time. The entities keep the newest values. */
export class View<T> {
  readonly #clock: Clock;
  readonly #client: Client;
  readonly #component: Component<T>;
  readonly #stamp: Component<{ delay: number }> | undefined;
  readonly #blend: Blend<T>;
  readonly #extrapolate: Motion<T>["extrapolate"];
  readonly #extrapolation: number;
  readonly #tracks = new Map<Entity, Track<T>>();
  readonly #standIns = new Set<StandIn>();
  readonly #headStarts = new Map<Entity, HeadStart<T>>();
  /** The time of the server's newest tick as of the last frame. */
  #heard = 0;
  /** The client's own time in the last two frames. */
  #earlierFrame = 0;
  #latestFrame = 0;

  constructor(clock: Clock, component: Component<T>, motion: Motion<T> = {}) {
    const { client } = clock;
    const { schema } = component;
    const stamp = `${component.name}.stamp`;
    this.#clock = clock;
    this.#client = client;
    this.#component = component;
    this.#stamp = schema.description.components.some(({ name, exact }) => exact && name === stamp) ? schema.component(stamp) : undefined;
    this.#blend = motion.blend ?? blendOf(component);
    this.#extrapolate = motion.extrapolate;
    this.#extrapolation = motion.extrapolate ? (motion.maxExtrapolation ?? 250) : 0;
    clock.extrapolation = Math.max(clock.extrapolation, this.#extrapolation);
    clock.maxRewind = Math.min(clock.maxRewind, motion.maxRewind ?? 1000);

    client.onChange(component, this.#change.bind(this));
    client.onDespawn((entity, ending) => {
      if (ending === "travelled" || ending === "disconnected") this.#tracks.delete(entity);
    });
    client.onRemove(component, this.#end.bind(this));
    client.onServerChange(({ crossing }) => {
      if (!crossing) this.#tracks.clear();
    });
    client.session.core.afterReceive.add(this.#update.bind(this));
  }

  /**
   * Returns an entity's component as it should be drawn, or undefined if it should not be. An actor appears and vanishes
   * in view time, and so later than its hooks run. For what the client drives, this is the entity's own value.
   */
  get(entity: Entity): Readonly<T> | undefined {
    const track = this.#shown(entity);
    const own = entity.alive ? entity.get(this.#component) : undefined;
    const viewed = track ? this.#viewed(track) : own;
    const start = this.#headStarts.get(entity);
    if (!start) return viewed;
    const value = viewed ?? track?.last.value;
    // An actor that has been destroyed is not drawn past where it last was.
    return value === undefined || (own === undefined && start.isPastNewest) ? undefined : start.addTo(value);
  }

  /**
   * Follows a projectile's stand-in, so that its actor does not step back. Call it as the stand-in is made, with a function
   * that gives the stand-in's present value, and call the result with whatever `window.spawn` gives. The actor is drawn on from
   * where the game had moved the stand-in to, and gives that head start back as it flies, over about a second.
   * Only the floats that change in the stand-in count, and no angle or direction.
   */
  headStart(standIn: () => Partial<T>): (actor: Entity | undefined) => void {
    const { core } = this.#client.session;
    const followed = new StandIn(core.schema.description.components[this.#component.index], standIn, core.time.elapsed);
    this.#standIns.add(followed);
    return (actor) => {
      this.#standIns.delete(followed);
      const newest = actor?.get(this.#component);
      if (actor?.role !== "simulated" || newest === undefined) return;
      // The view may or may not have been brought up to this frame.
      const lastMoved = this.#latestFrame < core.time.elapsed ? this.#latestFrame : this.#earlierFrame;
      followed.watch(core.time.elapsed);
      const start = new HeadStart<T>(core, followed, lastMoved);
      start.advance(undefined, newest, 1);
      if (!start.isOver) this.#headStarts.set(actor, start);
    };
  }

  /** Yields each entity that `get` finds, with its value. The last of them may have left. */
  *[Symbol.iterator](): Generator<[Entity, Readonly<T>]> {
    const present = this.#client.entities(this.#component);
    for (const entities of [present, this.#tracks.keys()]) {
      for (const entity of entities) {
        const value = entities === present || !present.has(entity) ? this.get(entity) : undefined;
        if (value !== undefined) yield [entity, value];
      }
    }
  }

  /** Returns the time at which an entity is drawn. That is earlier than the view time if its updates are far apart. */
  timeOf(entity: Entity): number {
    return this.#clock.viewTime - (this.#shown(entity)?.lag ?? 0);
  }

  /** Returns an entity's track, unless what is drawn is its own value. */
  #shown(entity: Entity): Track<T> | undefined {
    const track = this.#tracks.get(entity);
    return track?.ends === Infinity && entity.role === "autonomous" ? undefined : track;
  }

  #viewed(track: Track<T>): T | undefined {
    return this.#at(track, this.#clock.viewTime - track.lag);
  }

  #at(track: Track<T>, time: number): T | undefined {
    const { last } = track;
    if (time > last.time && this.#extrapolate && !track.isResting && track.ends === Infinity) {
      return this.#extrapolate(last.value, Math.min(time - last.time, this.#extrapolation));
    }
    if (!track.isStamped) return track.at(time, this.#blend);
    // The server's history keeps such a path as it is at each tick, so the view must cut the same corners.
    const interval = this.#client.tickInterval;
    const tick = Math.floor(time / interval);
    const from = track.at(tick * interval, this.#blend);
    if (from === undefined) return undefined;
    return this.#blend(from, track.at((tick + 1) * interval, this.#blend) ?? from, time / interval - tick);
  }

  /** Returns the time between a track's updates that extrapolation does not bridge. */
  #uncovered(track: Track<T>): number {
    const interval = this.#client.tickInterval;
    return Math.max(track.cadence(interval) - this.#extrapolation, interval);
  }

  #wantedLag(track: Track<T>): number {
    const { delay } = this.#clock;
    const interval = this.#client.tickInterval;
    const cadence = this.#uncovered(track);
    // This is less than the delay aims for, so that an actor that it covers has no lag at all.
    return cadence > interval ? Math.max(delay.needed(cadence) - interval / 2 - delay.length, 0) : 0;
  }

  #change(entity: Entity, newest: T, old: T | undefined): void {
    // What the client drives, and an actor of the map that the server has not sent, is drawn as it is.
    if (entity.id === 0n || entity.role === "autonomous") return;
    const clock = this.#clock;
    const interval = this.#client.tickInterval;
    const { tick } = entity;
    const value = clone(newest);
    const standing = standingOf(entity);
    const stamp = this.#stamp && entity.get(this.#stamp);
    let time = tick * interval + stampStep * (stamp?.delay ?? 0);
    let track = this.#tracks.get(entity);
    if (!track) {
      // If the entity is older than the view, or came from another server, it starts at the old value.
      track = new Track<T>(tick - 1, standing);
      track.add(track.tick * interval, clone(old ?? value));
      this.#tracks.set(entity, track);
    }
    clock.changed = Math.max(clock.changed, tick);
    track.period = entity.actor.skips + 1;
    track.isStamped = stamp !== undefined;

    if (track.ends !== Infinity) track.last.isAbsent = true;
    else if (old === undefined) track.path = [{ time: -Infinity, value, isAbsent: true }];
    // A reference that resolves changes the value within one tick.
    else if (tick <= track.tick) time = track.path.pop()?.time ?? time;
    // The client may not have been sent what happened since the last state.
    else if (track.standing !== standing && tick > track.tick + 1) track.holdUntil(time);
    else this.#setOut(track, tick, time);

    track.add(time, value);
    track.forget(clock.viewTime - track.lag - interval - this.#wantedLag(track));
    track.tick = Math.max(track.tick, tick);
    track.standing = standing;
    track.ends = Infinity;
  }

  /** Decides when an entity leaves its last state for a new one. */
  #setOut(track: Track<T>, tick: number, arrives: number): void {
    const clock = this.#clock;
    this.#noteCompleteTicks(track);
    track.noteGap(tick - track.tick);
    if (tick <= track.tick + stillMoving && track.period <= stillMoving) clock.moving = Math.max(clock.moving, tick);
    if (track.isResting) track.holdUntil((Math.min(track.rested + 1, tick) - track.period) * this.#client.tickInterval);
    const overshoot = clock.viewTime - track.lag - track.last.time;
    if (overshoot <= 0) return;
    // It has been waiting for this state, and sets out from where it is drawn rather than jump part of the way.
    if (!this.#extrapolate) track.lag = Math.max(track.lag, Math.min(track.lag + overshoot, this.#wantedLag(track)));
    const shownAt = clock.viewTime - track.lag;
    if (shownAt < arrives) track.add(shownAt, this.#at(track, shownAt) ?? track.last.value);
  }

  #noteCompleteTicks(track: Track<T>): void {
    const complete = this.#client.session.core.current?.complete;
    if (complete) track.noteCompleteTicks(complete.first, complete.last);
  }

  /** Has an entity leave the view at its tick. */
  #end(entity: Entity): void {
    const track = this.#tracks.get(entity);
    if (!track) return;
    this.#clock.changed = Math.max(this.#clock.changed, entity.tick);
    track.ends = entity.tick * this.#client.tickInterval;
    const value = track.at(track.ends, this.#blend) ?? track.last.value;
    track.path.length = track.next(track.ends);
    track.add(track.ends, value);
  }

  /** Runs in each frame, after the clock has moved. */
  #update(): void {
    const clock = this.#clock;
    const { tick, tickInterval, interrupted } = this.#client;
    // A server sends little to a client that is away, and those gaps say nothing of the next ones.
    const wasAway = tick * tickInterval - this.#heard > shortestAbsence || interrupted;
    this.#heard = tick * tickInterval;
    this.#tracks.forEach((track, entity) => {
      if (wasAway && track.period === 1) {
        track.gaps.fill(0);
        track.lag = 0;
      }
      track.keepLag(this.#wantedLag(track), clock.step, clock.viewStep);
      if (track.ends !== Infinity) {
        if (clock.viewTime - track.lag >= track.ends || tick === 0) this.#tracks.delete(entity);
        return;
      }
      if (entity.role === "autonomous") this.#tracks.delete(entity);
      else if (track.gaps[0] > 0 && clock.viewTime - track.last.time < activeFor) clock.delay.report(this.#uncovered(track));
      track.standing = standingOf(entity);
      this.#noteCompleteTicks(track);
    });
    this.#advanceHeadStarts();
  }

  #advanceHeadStarts(): void {
    this.#earlierFrame = this.#latestFrame;
    this.#latestFrame = this.#client.session.core.time.elapsed;
    for (const standIn of this.#standIns) standIn.watch(this.#latestFrame);
    for (const [entity, start] of this.#headStarts) {
      const track = this.#tracks.get(entity);
      if (track) start.advance(this.#viewed(track), track.last.value, track.period);
      if (!track || start.isOver) this.#headStarts.delete(entity);
    }
  }
}
