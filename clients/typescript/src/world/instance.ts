import type { Bound } from "../codec/binding.js";
import { loaded } from "../codec/floats.js";
import type { Cells, Layout, Leaf, Run } from "../codec/layout.js";
import { holderOf } from "../codec/layout.js";
import type { Context } from "../codec/scalars.js";
import { clone } from "../codec/values.js";
import type { Entity } from "./entity.js";
import type { Referrer, References } from "./references.js";

export const noSections: readonly Run[] = [];

/** Returns a list of a layout's sections with one more. Most lists hold them all, and are then the layout's own. */
export function withSection(list: readonly Run[], section: Run, { sections }: Layout): readonly Run[] {
  return list.length + 1 === sections.length ? sections : [...list, section];
}

/** One component of one entity: its quantised state, and the value that is made from that. */
export class Instance {
  readonly cells: Cells;
  /** The atoms of the cells, which every update reads. */
  readonly atoms: Int32Array;
  /** The sections that have ever come, and those that deltas speak of. The lists are shared, and never changed. */
  had = noSections;
  updated = noSections;
  /** The low bits of the tick of the last record that had any of it. */
  receivedAt = 0;
  /** Whether the game may see it. A dynamic component that has only been hidden is not. */
  isVisible = false;
  /** Whether it has marks that wait for the next commit. */
  isMarked = false;
  /** Whether its marks may overstate what has changed, as when a section comes for the first time or is withdrawn. */
  isGained = false;
  /** Whether the running commit has given its entity the component, and whether it has written to the value. */
  isAdded = false;
  isWritten = false;
  value: unknown;
  /** While hooks watch the component, a second value, which gets each update only after they have run. */
  old: unknown;
  referrers: Referrer[] | undefined;
  /** The memory that its texts and lists are counted as. */
  partBytes = 0;

  constructor(readonly entity: Entity, readonly kind: Bound) {
    this.cells = kind.layout.newCells();
    this.atoms = this.cells.atoms;
  }

  /** The value that the client's map gave the component, if any. */
  get mapValue(): unknown {
    return this.entity.mapValues?.[this.kind.ownIndex];
  }

  mark(leaf: Leaf): void {
    this.atoms[this.kind.layout.marksAt + leaf.mark] = 1;
    this.isMarked = true;
  }

  /** Notes that a record has had some of it. */
  receive(tick: number): void {
    this.isMarked = true;
    this.receivedAt = tick;
  }

  /** Notes that a section has come for the first time. An atom of zero need not be a zero value. */
  gain(section: Run): void {
    this.had = withSection(this.had, section, this.kind.layout);
    this.#markAll(section);
  }

  /** Has the next value of a section count as its first. */
  forget(section: Run): void {
    this.had = this.had.filter((other) => other !== section);
  }

  /** Has the next commit give a section's leaves their zero values, or those of the map. */
  withdraw(section: Run): void {
    this.forget(section);
    this.#markAll(section);
  }

  #markAll(section: Run): void {
    this.isGained = true;
    for (const leaf of this.kind.layout.leaves) {
      if (leaf.section === section) this.mark(leaf);
    }
  }

  /** Brings the marked leaves of the value up to date. */
  write(references: References): void {
    const { leaves, marksAt } = this.kind.layout;
    const { atoms } = this;
    for (let i = 0; i < leaves.length; i++) {
      const leaf = leaves[i];
      if (atoms[marksAt + leaf.mark] === 0) continue;
      this.isWritten = true;
      if (this.#writeFloat(leaf, this.value, references)) continue;
      const value = this.#valueOf(leaf, references);
      if (leaf.key === undefined) this.value = value;
      else holderOf(this.value, leaf)[leaf.key] = value;
    }
  }

  /** Starts the old value. It shares its lists with the present one, so that comparing those is quick. */
  startOld(): void {
    this.old = clone(this.value);
    for (const leaf of this.kind.layout.leaves) this.#copyToOld(leaf);
  }

  /** Ends a commit: has the old value catch up, and clears the marks. */
  settle(context: Context): void {
    const { leaves, marksAt, size } = this.kind.layout;
    const { atoms } = this;
    for (let i = 0; this.old !== undefined && i < leaves.length; i++) {
      if (atoms[marksAt + leaves[i].mark] === 1 && !this.#writeFloat(leaves[i], this.old, context)) this.#copyToOld(leaves[i]);
    }
    for (let i = marksAt; i < size; i++) atoms[i] = 0;
    this.isMarked = this.isGained = this.isAdded = this.isWritten = false;
  }

  #isWithdrawn(leaf: Leaf): boolean {
    return this.isGained && !this.had.includes(leaf.section);
  }

  #valueOf(leaf: Leaf, references: References): unknown {
    if (this.#isWithdrawn(leaf)) {
      const unsent = this.mapValue ?? this.kind.blank;
      return clone(leaf.key === undefined ? unsent : holderOf(unsent, leaf)[leaf.key]);
    }
    return leaf.hasReferences ? references.read(this, leaf) : leaf.node.get(this.cells, 0, 0, references);
  }

  /** Writes a leaf if it is a float that needs no boxing, and reports whether it is. */
  #writeFloat(leaf: Leaf, value: unknown, context: Context): boolean {
    const { load, set, key } = leaf;
    if (!load || (!set && typeof key !== "number") || this.#isWithdrawn(leaf)) return false;
    load(this.atoms, leaf.atom, context);
    const holder = holderOf(value, leaf) as Record<string, number>;
    if (typeof key === "number") holder[key] = loaded[0];
    else set?.(holder, loaded);
    return true;
  }

  #copyToOld(leaf: Leaf): void {
    if (leaf.key === undefined) this.old = this.value;
    else holderOf(this.old, leaf)[leaf.key] = holderOf(this.value, leaf)[leaf.key];
  }
}
