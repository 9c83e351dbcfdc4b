import type { Type } from "../codec/description.js";
import { elementOf, fieldOf } from "../codec/description.js";
import { Rounder } from "../codec/rounder.js";
import { clone } from "../codec/values.js";
import type { MovementModel } from "../schema.js";
import type { Entity } from "../world/entity.js";
import type { Bases } from "./bases.js";
import type { Point, Pose } from "./geometry.js";
import type { Nearby, Sight } from "./paths.js";

/** One step's input. */
export interface Move<Input> {
  readonly input: Input;
  /** Its length, which is Go's `Duration.Seconds()` to the last bit. All that a step does must scale with it. */
  readonly seconds: number;
  /** A trace has none. */
  readonly pawn: Entity | undefined;
  /** Whether it is being run again after a correction. Make no sounds or calls then. */
  readonly replay: boolean;
  /** The pawn's own base and those within reach, as the player saw them. A step must use these, and not the entities' values. */
  readonly bases: readonly Nearby[];
}

/** The twin of Go's `movement.Config`. Distances are in the game's units, and times in milliseconds. */
export interface MovementConfig<State, Input> {
  /** Advances a state by one move, in place, by the same arithmetic as the server's. It remembers nothing outside the state. */
  readonly step: (state: State, move: Move<Input>) => void;
  /** Returns where a state is, in the world. A flat game leaves out `z`. */
  readonly position: (state: State) => { readonly x: number; readonly y: number; readonly z?: number };
  /** The largest error of position that is put right without counting as a correction: 0.02 by default. */
  readonly tolerance?: number;
  /** The error past which a correction is not smoothed: 4 by default. */
  readonly snapDistance?: number;
  /** How long a correction takes to show in full: 100 by default. */
  readonly smoothing?: number;
  /** The most moves that may await an answer, if the server's model sets that. By default it is a second of them, from 96 to 1,024. */
  readonly maxSaved?: number;
  /** The most milliseconds of one frame that move the pawn, if the server's model sets `MaxLead`. The default, and the least, is 250. */
  readonly maxLead?: number;
  /** Is required if the server's model has bases. */
  readonly bases?: Bases<State>;
}

/** A state's base, with the pose that it had when the state was right. */
export interface Anchor {
  readonly base: Entity;
  readonly pose: Pose;
}

/** All that passes from one move to the next. Its state is not rounded, and is never changed. */
export interface Snapshot<State> {
  readonly state: State;
  readonly anchor?: Anchor | undefined;
}

/** Runs a game's step as the server does. */
export class Stepper<State, Input> {
  readonly states: Rounder<State>;
  readonly inputs: Rounder<Input>;
  readonly stateType: Type;
  readonly inputType: Type;
  readonly hasBases: boolean;

  constructor({ schema, name }: MovementModel<State, Input>, readonly config: MovementConfig<State, Input>) {
    const call = schema.call(`${name}.moves`);
    this.hasBases = call.fields?.[0].name === "Batch";
    this.inputType = fieldOf(elementOf(fieldOf(this.hasBases ? fieldOf(call, "Batch") : call, "Moves")), "Input");
    this.stateType = schema.description.components[schema.component(name).index];
    this.states = new Rounder(this.stateType);
    this.inputs = new Rounder(this.inputType);
  }

  position(state: State): Point {
    const { x, y, z = 0 } = this.config.position(state);
    return { x, y, z };
  }

  baseOf(state: State): Entity | null {
    return this.config.bases?.config.base(state) ?? null;
  }

  /** Carries a pawn to where the move sees its base, and then runs the game's step for a length in units. */
  step(from: Snapshot<State>, input: Input, units: number, pawn?: Entity, sight?: Sight, replay = false): Snapshot<State> {
    const moved = sight && this.config.bases?.carry(from, sight);
    const carried = moved === undefined ? from.state : this.states.confine(moved);
    const bases = (sight && this.config.bases?.paths.gather(sight, pawn, this.baseOf(carried), this.position(carried))) ?? [];
    const changed = clone(carried);
    this.config.step(changed, { input: clone(input), seconds: (units * 1e5) / 1e9, pawn, replay, bases });
    const state = this.states.confine(changed);
    const pose = bases.find(({ entity }) => entity === this.baseOf(state));
    return { state, anchor: pose && { base: pose.entity, pose } };
  }

  /** Applies a change. If that gives the pawn another base, the base carries it from the end of the next move. */
  alter(from: Snapshot<State>, change: (state: State) => void): Snapshot<State> {
    const changed = clone(from.state);
    change(changed);
    const state = this.states.confine(changed);
    return { state, anchor: this.baseOf(state) === from.anchor?.base ? from.anchor : undefined };
  }
}
