// A schema's description, as Go's package describe has it, with what `cellcast generate` adds.

import type { BitReader, BitWriter } from "../wire/bits.js";

/** The twin of a Go type's `EncodeNet` and `DecodeNet`. Its values are never changed in place. */
export interface Codec<T> {
  encode(value: T, writer: BitWriter): void;
  /** May throw, and the field then has the zero value. */
  decode(reader: BitReader): T;
  /** Returns the value of a field that has not been received. */
  zero(): T;
}

/** The type of the custom field `Path`: that of its codec among `Codecs`, or else its bytes. */
export type Decoded<Codecs, Path extends string> = Codecs extends Record<Path, Codec<infer T>> ? T : Uint8Array;

/** Stores the first of some numbers in a field. Written out for each field, it lets an engine store a float without boxing it. */
export type Setter = (holder: Record<string, number>, numbers: Readonly<Record<0, number>>) => void;

export interface Type {
  readonly kind: string;
  /** The bounds are text, since a number cannot hold every 64-bit integer. */
  readonly min?: string;
  readonly max?: string;
  readonly step?: number;
  readonly angle?: number;
  readonly unit?: string;
  readonly bits?: number;
  readonly len?: number;
  readonly keys?: Type;
  readonly element?: Type;
  readonly fields?: readonly Field[];
  /** Whether it is a 64-bit integer that a number may not hold. */
  readonly big?: boolean;
  readonly codec?: Codec<unknown> | undefined;
  readonly set?: Setter;
}

export interface Field extends Type {
  readonly name: string;
  /** Its name in TypeScript. Only the client's own description has one. */
  readonly prop: string;
  readonly was?: readonly string[];
  readonly condition?: string;
  readonly dynamic?: boolean;
  readonly key?: boolean;
}

/** A component, a call or a static subobject. */
export interface Item extends Type {
  readonly name: string;
  readonly exact?: boolean;
  readonly condition?: string;
  readonly dynamic?: boolean;
  readonly relation?: boolean;
  readonly direction?: string;
  readonly unreliable?: boolean;
  readonly rate?: number;
  /** How long a request waits for its answer, in nanoseconds, unless that is the default. */
  readonly timeout?: number;
}

export interface Description {
  readonly name: string;
  readonly components: readonly Item[];
  readonly calls: readonly Item[];
  readonly statics: readonly Item[];
}

export function isFloat(type: Type): boolean {
  return type.kind === "float32" || type.kind === "float64";
}

export function isInteger(type: Type): boolean {
  return /^u?int(8|16|32|64)?$/.test(type.kind);
}

/** Returns the bits of a number's Go type. */
export function widthOf(type: Type): number {
  return type.kind === "bool" ? 1 : Number(/\d+/.exec(type.kind)?.[0] ?? 64);
}

export function elementOf(type: Type): Type {
  if (!type.element) throw new TypeError(`a ${type.kind} has no element`);
  return type.element;
}

export function fieldOf(type: Type, name: string): Field {
  const field = type.fields?.find((candidate) => candidate.name === name);
  if (!field) throw new TypeError(`cellcast: the schema lacks the field ${name}; run cellcast generate`);
  return field;
}

/** A connection is another player's, the owner's, or that of the player whose pawn or controller the actor is. */
export const driver = 2;

/** For each condition, the audiences that get a value at first and those that get its changes, as sets of bits. */
const conditions = new Map([
  ["", [7, 7]], ["never", [0, 0]], ["initial", [7, 0]], ["owner", [6, 6]], ["skipowner", [1, 1]],
  ["initialorowner", [7, 6]], ["autonomous", [4, 4]], ["simulated", [3, 3]],
]);

export function reaches(condition: string | undefined, audience: number, when: "first" | "later"): boolean {
  const audiences = conditions.get(condition ?? "");
  if (!audiences) throw new TypeError("a condition is unknown");
  return ((audiences[Number(when === "later")] >> audience) & 1) === 1;
}

/** Reports whether a client loses a value when it falls from one audience to a lower one. */
export function endsBetween(condition: string | undefined, from: number, to: number): boolean {
  return to < from && reaches(condition, from, "first") && !reaches(condition, to, "first");
}
