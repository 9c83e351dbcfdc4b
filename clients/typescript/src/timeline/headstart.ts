// Keeps an actor from stepping back when it replaces its stand-in. That has flown for a round trip by the time that the
// actor arrives at the muzzle. The actor is given that head start, and then flies a little slower until it has lost it.
// If the game has stopped the stand-in, as at a wall, the actor waits there until the server's values have come as far.

import type { Core } from "../client/core.js";
import type { Type } from "../codec/description.js";
import { elementOf, isFloat } from "../codec/description.js";
import type { Holder } from "../codec/values.js";
import { clone } from "../codec/values.js";

/** The longest array that may be a position. */
const maxVector = 4;
/** The longest that an actor is drawn flying on while the view has yet to come to it. */
const maxWait = 500;
/** A head start is lost over this many times its own length, so the actor keeps most of its speed. */
const fadeFactor = 4;
/** Ends a head start in numbers that the server hardly moves. */
const longestFade = 4000;
/** The most time that one step of a fade counts for. */
const maxFadeStep = 100;
/** An actor is at rest once it has not moved in `restAfter` of complete ticks, or in `quietAfter` of any that were heard of. */
const restAfter = 250;
const quietAfter = 3000;
/** The longest gap between the ticks that are heard of, unless packets are lost. */
const keepAlive = 1000;

/** The keys that lead to a float within a component. None means the component itself. */
type Path = readonly (string | number)[];

/** A float that the game has moved in the stand-in. */
interface Moved {
  readonly path: Path;
  /** The stand-in's last value, and its mean change in a millisecond. */
  readonly last: number;
  readonly velocity: number;
  /** The server's newest value, the view's, and the whole head start over the view's. */
  newest: number;
  viewed: number;
  ahead: number;
}

/** Follows the floats of a stand-in. */
export class StandIn {
  readonly madeAt: number;
  readonly floats: readonly { readonly path: Path; readonly first: number; last: number }[];
  readonly #present: () => unknown;
  /** When it was last seen to have moved, and the most time between two of its moves. */
  #movedAt: number;
  #longestPause = 0;

  constructor(type: Type, present: () => unknown, now: number) {
    const value = present();
    this.#present = present;
    this.madeAt = this.#movedAt = now;
    this.floats = linearFloats(type, []).map((path) => ({ path, first: read(value, path), last: read(value, path) }));
  }

  watch(now: number): void {
    const value = this.#present();
    for (const float of this.floats) {
      const present = read(value, float.path);
      if (present === float.last || Number.isNaN(present)) continue;
      float.last = present;
      this.#longestPause = Math.max(this.#longestPause, now - this.#movedAt);
      this.#movedAt = now;
    }
  }

  hasStopped(now: number): boolean {
    return now - this.#movedAt >= 2 * this.#longestPause;
  }
}

/** The head start of one actor in one view. */
export class HeadStart<T> {
  readonly #core: Core;
  readonly #floats: Moved[];
  readonly #rest = new Rest();
  /** When the stand-in was last moved, and how long it had flown. */
  readonly #since: number;
  readonly #age: number;
  readonly #hasStopped: boolean;
  /** Whether the view has come to the actor, and how long that took. */
  #isReached = false;
  #waited = 0;
  /** The share of the head start that remains, as of a time. */
  #left = 1;
  #at = 0;

  constructor(core: Core, standIn: StandIn, since: number) {
    const now = core.time.elapsed;
    this.#core = core;
    this.#since = since;
    this.#age = now - standIn.madeAt;
    this.#hasStopped = standIn.hasStopped(now);
    this.#floats = standIn.floats.flatMap(({ path, first, last }) => {
      const velocity = (last - first) / this.#age;
      if (velocity === 0 || !Number.isFinite(velocity)) return [];
      return [{ path, last, velocity: this.#hasStopped ? 0 : velocity, newest: NaN, viewed: 0, ahead: 0 }];
    });
  }

  get isOver(): boolean {
    return this.#left === 0 || this.#floats.length === 0;
  }

  /** Goes on along the stand-in's line until the view has a value for the actor, and then fades into the view. */
  advance(viewed: T | undefined, newest: T, period: number): void {
    const now = this.#core.time.elapsed;
    this.#rest.watch(this.#core, period, this.#floats.some((float) => float.newest !== read(newest, float.path)));
    if (this.#isReached) {
      this.#fade(viewed ?? newest, Math.min(now - this.#at, maxFadeStep));
    } else {
      this.#waited = Math.min(now - this.#since, maxWait);
    }
    for (const float of this.#floats) {
      float.newest = read(newest, float.path);
      float.viewed = read(viewed ?? newest, float.path);
      if (!this.#isReached) float.ahead = float.last + float.velocity * this.#waited - float.viewed;
    }
    this.#isReached ||= viewed !== undefined;
    this.#at = now;
  }

  /** Whether it puts the actor further on than the server ever did. */
  get isPastNewest(): boolean {
    return this.#floats.reduce((sum, float) => sum + (this.#drawn(float) - float.newest) * float.velocity, 0) > 0;
  }

  /** Returns a copy of a value, with the head start. */
  addTo(value: T): T {
    return this.#floats.reduce<unknown>((drawn, float) => write(drawn, float.path, this.#drawn(float)), clone(value)) as T;
  }

  #drawn({ viewed, ahead }: Moved): number {
    return viewed + ahead * this.#left;
  }

  /**
   * Takes a share of the view's move out of the head start, since anything more would be a step back. Only an actor at rest
   * loses it with time, in proportion to how long it took to gain.
   */
  #fade(viewed: T, step: number): void {
    const moves = this.#floats.map((float) => read(viewed, float.path) - float.viewed);
    const moved = Math.hypot(...moves);
    let lost = 0;
    if (moved > 0) {
      const length = Math.hypot(...this.#floats.map(({ ahead }) => ahead));
      const movedLength = Math.hypot(...this.#floats.map(({ ahead }, i) => (moves[i] === 0 ? 0 : ahead)));
      lost = Math.max(moved / (fadeFactor * length), Math.min(step / longestFade, moved / (2 * movedLength)));
      if (this.#hasStopped) lost = moved / length;
    } else if (this.#rest.isKnown) {
      lost = step / Math.min(fadeFactor * (this.#age + this.#waited), longestFade);
    }
    this.#left = lost < this.#left ? this.#left - lost : 0;
  }
}

/** Tells an actor that has stopped from one whose updates are held up by a stall, an outage or an update rate. */
class Rest {
  isKnown = false;
  /** The server's newest tick, and what that was at the actor's last move. */
  #heard = 0;
  #movedAt = 0;
  /** How long the server has been heard from since. */
  #quiet = 0;

  /** The period is the most ticks that the actor's update rate puts between two updates. */
  watch({ tick, current }: Core, period: number, hasMoved: boolean): void {
    if (hasMoved || !current || tick < this.#heard) {
      this.isKnown = false;
      this.#heard = this.#movedAt = tick;
      this.#quiet = 0;
      return;
    }
    const { interval, complete, link } = current;
    this.#quiet += Math.min((tick - this.#heard) * interval, keepAlive);
    this.#heard = tick;
    const still = (complete.last - Math.max(complete.first, this.#movedAt) - period) * interval;
    const overdue = this.#quiet - period * interval;
    // Complete ticks say nothing of a removal, which takes a round trip to repair each time that it is lost.
    const repair = 2 * link.flights.roundTrip;
    this.isKnown ||= (still >= restAfter && overdue >= restAfter + repair) || overdue >= quietAfter;
  }
}

/** Returns the paths of the floats that lie on a line, rather than on a circle or a sphere. */
function linearFloats(type: Type, path: Path): Path[] {
  const { kind, angle, unit, len = 0, fields = [] } = type;
  if (angle || unit) return [];
  if (isFloat(type)) return [path];
  if (kind === "array" && len <= maxVector) return Array.from({ length: len }, (_, i) => linearFloats(elementOf(type), [...path, i])).flat();
  return fields.flatMap((field) => linearFloats(field, [...path, field.prop]));
}

/** Returns NaN for a float that the value lacks. */
function read(value: unknown, path: Path): number {
  return Number(path.reduce((holder, key) => (holder as Holder | undefined)?.[key], value));
}

/** Returns the value, which is changed in place unless it is the float itself. */
function write(value: unknown, path: Path, float: number): unknown {
  if (path.length === 0) return float;
  const holder = value as Holder;
  holder[path[0]] = write(holder[path[0]], path.slice(1), float);
  return holder;
}
