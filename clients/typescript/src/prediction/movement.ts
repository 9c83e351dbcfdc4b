import type { Core } from "../client/core.js";
import { clamp } from "../codec/scalars.js";
import { equal } from "../codec/values.js";
import type { Unsubscribe } from "../hooks.js";
import { attempt, Hooks } from "../hooks.js";
import type { Component, MovementModel } from "../schema.js";
import type { Entity } from "../world/entity.js";
import type { Point } from "./geometry.js";
import { length, minus, origin, plus } from "./geometry.js";
import { unitsPerMillisecond } from "./ledger.js";
import type { Verdict } from "./pawn.js";
import { Pawn } from "./pawn.js";
import type { Prediction } from "./prediction.js";
import type { MovementConfig, Snapshot } from "./stepper.js";
import { Stepper } from "./stepper.js";
import type { ActionWindow } from "./window.js";

/** The longest move, in units. */
const maxMove = 1250;
/** While the server finds a client ahead or behind, its moves are shorter or longer than its frames by this share. */
const pacing = 0.05;
/** The least time between two sendings of moves, so that a high frame rate does not flood the link. */
const sendInterval = 12;

/** Says that a predicted state has been replaced, by a teleport or by one that is further than the tolerance from it. */
export interface Correction {
  readonly pawn: Entity;
  /** The predicted position before and after. */
  readonly from: Point;
  readonly to: Point;
  /** Whether it is shown at once, and not eased in. */
  readonly snapped: boolean;
}

export interface MovementStats {
  /** The moves that were made, and the times that one was run again. */
  moves: number;
  replayed: number;
  /** The times that a predicted state had to be replaced. Adjustments moved the pawn by no more than the tolerance. */
  corrections: number;
  adjustments: number;
}

/**
 * Moves the pawns of the local players as soon as they act, and keeps each one's state component at the predicted value.
 * A method that is not given a pawn takes the first player's. Given `undefined`, as by a player who has none, it does nothing.
 */
export class Movement<State, Input> {
  readonly stats: MovementStats = { moves: 0, replayed: 0, corrections: 0, adjustments: 0 };
  readonly #prediction: Prediction;
  readonly #core: Core;
  readonly #stepper: Stepper<State, Input>;
  readonly #states: Component<State>;
  readonly #verdicts: Component<Verdict<State>>;
  readonly #pawns = new Map<Entity | undefined, Pawn<State, Input>>();
  readonly #corrected: Hooks<Correction>;

  /** It throws unless the config has `bases` just when the server's model does. */
  constructor(prediction: Prediction, model: MovementModel<State, Input>, config: MovementConfig<State, Input>) {
    const { client } = prediction;
    const { core } = client.session;
    const { name, schema } = core.schema.check(model);
    this.#prediction = prediction;
    this.#core = core;
    this.#stepper = new Stepper(model, config);
    this.#states = schema.component(name);
    this.#verdicts = schema.component(`${name}.verdict`);
    this.#corrected = new Hooks(core.settings.onError);
    if (this.#stepper.hasBases !== Boolean(config.bases)) throw new TypeError(`cellcast: ${name} has bases at only one end; make its config like the server's`);
    // The server sends a pawn's own client no state component, and the hooks that follow expect one.
    client.onChange(this.#verdicts, (entity, { state }) => {
      if (!entity.has(this.#states)) core.world.setLocal(entity, this.#states.index, this.#stepper.states.round(state));
    });
    client.onServerChange(() => {
      for (const pawn of this.#pawns.values()) pawn.resendUntil = pawn.lastMove;
    });
    core.afterReceive.add(this.#reconcileAll.bind(this));
    core.beforeSend.add(this.#send.bind(this));
  }

  /**
   * Moves a pawn now, by an input that was held for the milliseconds since the last frame. Call it in every frame, with a
   * zero input if there is none. It returns false if no local player drives the pawn, or the server has stopped answering.
   */
  move(input: Input, elapsed: number, entity?: Entity): boolean {
    if (arguments.length < 3) entity = this.#prediction.client.player.pawn;
    const pawn = this.#pawns.get(entity);
    if (!entity || !pawn || this.#prediction.client.owningPlayer(entity)?.pawn !== entity) return false;
    const verdict = entity.get(this.#verdicts);
    // An old verdict would have the client speed on past the server.
    const pace = verdict?.ahead ? 1 - pacing : verdict?.behind && !this.#hasWaitedLong(pawn) ? 1 + pacing : 1;
    const rounded = this.#stepper.inputs.round(input);
    const longest = Math.max((this.#stepper.config.maxLead ?? 0) * unitsPerMillisecond, 2 * maxMove);
    // The frame's time is taken first, so that none is owed after a stall or an exception.
    const total = pawn.spare + Math.min(pace * clamp(elapsed * unitsPerMillisecond || 0, 0, longest), longest);
    pawn.spare = total % 1;
    for (let left = Math.floor(total); left > 0; left -= maxMove) {
      if (this.#isFull(pawn)) return false;
      this.#makeMove(pawn, rounded, Math.min(left, maxMove));
    }
    return true;
  }

  /** Returns where to draw a pawn: its predicted position, with corrections eased in, and on its base as that is drawn. */
  displayed(entity?: Entity): Point | undefined {
    if (arguments.length === 0) entity = this.#prediction.client.player.pawn;
    const pawn = this.#pawns.get(entity);
    return pawn && this.#eased(pawn, this.#drawn(pawn.predicted));
  }

  /** Returns a pawn's state after the last move that the server has answered, which is a round trip old. */
  confirmed(entity?: Entity): State | undefined {
    if (arguments.length === 0) entity = this.#prediction.client.player.pawn;
    const pawn = this.#pawns.get(entity);
    return pawn && this.#stepper.states.round(pawn.confirmed.state);
  }

  /**
   * Changes the state of a window's actor between two moves, as Go's `Model.Alter` does at the server. The change is run
   * again in each replay, and is undone if the key is rejected. It throws if this client does not drive the actor.
   */
  alter(window: ActionWindow, change: (state: State) => void): void {
    const pawn = this.#pawns.get(window.actor);
    if (!pawn) throw new Error("cellcast: the action's actor does not move by this model here");
    const alteration = { after: pawn.lastMove, change, window };
    const before = pawn.predicted;
    const after = this.#stepper.alter(before, change);
    window.onReject(() => {
      // With nothing predicted on top of it, as after a local failure, there is no need to wait for a replay.
      if (pawn.alterations.at(-1) !== alteration || pawn.predicted !== after) return;
      pawn.alterations.pop();
      this.#setPredicted(pawn, before);
    });
    pawn.alterations.push(alteration);
    this.#setPredicted(pawn, after);
  }

  /** Runs in `receive` after each correction. */
  onCorrection(hook: (correction: Correction) => void): Unsubscribe {
    return this.#corrected.add(hook);
  }

  #isFull(pawn: Pawn<State, Input>): boolean {
    const { maxSaved } = this.#stepper.config;
    return pawn.saved.length >= (maxSaved ?? 1024) || (!maxSaved && pawn.saved.length >= 96 && this.#hasWaitedLong(pawn));
  }

  /** Reports whether a second of moves awaits acknowledgement. */
  #hasWaitedLong({ saved, track }: Pawn<State, Input>): boolean {
    return saved.length > 0 && track.now - saved[0].start >= 1000 * unitsPerMillisecond;
  }

  #makeMove(pawn: Pawn<State, Input>, input: Input, units: number): void {
    const stepper = this.#stepper;
    const { track, predicted } = pawn;
    const { bases } = stepper.config;
    const sight = bases?.look(pawn.sight, track.actor, predicted.state, stepper.position(predicted.state));
    const result = stepper.step(predicted, input, units, track.actor, sight);
    if (sight && result.anchor?.base !== predicted.anchor?.base) {
      // Boarding or leaving makes a jump if a base is not drawn just where the moves see it.
      const left = predicted.anchor && { ...predicted.anchor, pose: bases?.paths.see(predicted.anchor.base, sight) ?? predicted.anchor.pose };
      this.#hide(pawn, minus(this.#drawn({ state: result.state, anchor: left }), this.#drawn(result)));
    }
    pawn.sight = sight;
    pawn.saved.push({ start: track.now, length: units, input, sight, result });
    pawn.unsent++;
    track.driven = track.now + units;
    this.stats.moves++;
    this.#setPredicted(pawn, result);
  }

  #setPredicted(pawn: Pawn<State, Input>, to: Snapshot<State>): void {
    const { actor } = pawn.track;
    pawn.predicted = to;
    if (actor.role === "autonomous") this.#core.world.setLocal(actor, this.#states.index, this.#stepper.states.round(to.state));
  }

  /** Returns where a snapshot is drawn, with no easing. */
  #drawn({ state, anchor }: Snapshot<State>): Point {
    const position = this.#stepper.position(this.#stepper.states.round(state));
    return (anchor && this.#stepper.config.bases?.draw(position, anchor)) ?? position;
  }

  /** Returns a position with what is left of the last correction's offset. */
  #eased(pawn: Pawn<State, Input>, position: Point): Point {
    const left = 1 - (this.#core.time.passed - pawn.correctedAt) / (this.#stepper.config.smoothing ?? 100);
    return left > 0 ? plus(position, pawn.offset, left) : position;
  }

  /** Has a jump of the drawn position fade in. */
  #hide(pawn: Pawn<State, Input>, jump: Point): void {
    pawn.offset = this.#eased(pawn, jump);
    pawn.correctedAt = this.#core.time.passed;
  }

  /** Follows the possessions, and acts on each one's verdict. */
  #reconcileAll(): void {
    const { tracks } = this.#prediction;
    for (const [entity, { track, epoch }] of this.#pawns) {
      const { actor } = track;
      if (tracks.get(actor) === track && actor.role === "autonomous" && actor.get(this.#verdicts)?.epoch === epoch) continue;
      track.release();
      this.#pawns.delete(entity);
    }
    for (const [actor, track] of tracks) {
      const verdict = actor.get(this.#verdicts);
      if (!verdict || actor.role !== "autonomous") continue;
      const known = this.#pawns.get(actor);
      if (known) {
        attempt(this.#core.settings.onError, this.#reconcile.bind(this, known, verdict));
      } else if (track.driven === undefined) {
        const pawn = new Pawn<State, Input>(track, verdict, this.#serverSnapshot(actor, verdict));
        track.driven = track.now;
        this.#pawns.set(actor, pawn);
        this.#setPredicted(pawn, pawn.confirmed);
      }
    }
  }

  #serverSnapshot(actor: Entity, verdict: Verdict<State>): Snapshot<State> {
    const state = this.#stepper.states.withExact(verdict.state, verdict.exact);
    return { state, anchor: this.#stepper.config.bases?.serverAnchor(actor, state) };
  }

  #reconcile(pawn: Pawn<State, Input>, verdict: Verdict<State>): void {
    const count = Number(verdict.move) - pawn.answered;
    // Only a faulty server answers a move that was never made.
    if (count < 0 || count > pawn.saved.length) return;
    const isTeleported = verdict.teleports !== pawn.teleports;
    pawn.confirmed = pawn.saved.splice(0, count).at(-1)?.result ?? pawn.confirmed;
    pawn.answered += count;
    pawn.serial = verdict.serial;
    pawn.teleports = verdict.teleports;

    const ended = pawn.alterations.filter(({ window }) => !window.pending);
    pawn.alterations = pawn.alterations.filter(({ window }) => window.pending);
    for (const { window, after, change } of ended) {
      if (!window.reason && after >= pawn.answered) pawn.confirmed = this.#tryAlter(pawn.confirmed, change);
    }
    const believed = pawn.confirmed;
    if (verdict.correcting) pawn.confirmed = this.#serverSnapshot(pawn.track.actor, verdict);
    const { state, anchor } = pawn.confirmed;
    const isWrong = !equal(state, believed.state) || this.#stepper.config.bases?.isSameAnchor(anchor, believed.anchor) === false;
    if (isWrong || ended.some(({ window }) => window.reason)) this.#correct(pawn, isTeleported);
  }

  #correct(pawn: Pawn<State, Input>, isTeleported: boolean): void {
    const { tolerance = 0.02, snapDistance = 4 } = this.#stepper.config;
    const before = pawn.predicted;
    this.#setPredicted(pawn, this.#replay(pawn));
    const [from, to] = [this.#drawn(before), this.#drawn(pawn.predicted)];
    this.#hide(pawn, minus(from, to));
    const snapped = isTeleported || !(length(pawn.offset) <= snapDistance);
    if (snapped) pawn.offset = origin;
    if (!isTeleported && length(minus(from, to)) <= tolerance) {
      this.stats.adjustments++;
    } else {
      this.stats.corrections++;
      this.#corrected.run({ pawn: pawn.track.actor, from, to, snapped });
    }
  }

  /** Runs the saved moves and the pending alterations again, from the confirmed state. One that throws changes nothing. */
  #replay(pawn: Pawn<State, Input>): Snapshot<State> {
    const altered = (from: Snapshot<State>, move: number): Snapshot<State> =>
      pawn.alterations.reduce((snapshot, { after, change }) => (after === move ? this.#tryAlter(snapshot, change) : snapshot), from);
    this.stats.replayed += pawn.saved.length;
    return pawn.saved.reduce((from, move, i) => {
      const step = (): Snapshot<State> => this.#stepper.step(from, move.input, move.length, pawn.track.actor, move.sight, true);
      move.result = attempt(this.#core.settings.onError, step) ?? from;
      return altered(move.result, pawn.answered + i + 1);
    }, altered(pawn.confirmed, pawn.answered));
  }

  #tryAlter(from: Snapshot<State>, change: (state: State) => void): Snapshot<State> {
    return attempt(this.#core.settings.onError, () => this.#stepper.alter(from, change)) ?? from;
  }

  #send(): void {
    const { time, world } = this.#core;
    const { states, config } = this.#stepper;
    const checksum = (state: State): number => states.checksum(state, (entity) => config.bases?.paths.idOf(entity) ?? world.references.identify(entity));
    for (const pawn of this.#pawns.values()) {
      if (time.passed < pawn.nextSend) continue;
      pawn.nextSend = time.passed + sendInterval;
      for (const batch of pawn.takeBatches(checksum, config.bases)) this.#prediction.tryCall(`${this.#states.name}.moves`, pawn.track.actor, batch);
    }
  }
}
