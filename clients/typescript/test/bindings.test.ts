import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import type { Codec, Component } from "cellcast";
import { blendOf, Client } from "cellcast";
import { checkTrace } from "cellcast/testing";
import ts from "typescript";
import { decodeArguments, encodeArguments } from "../dist/codec/arguments.js";
import { bind } from "../dist/codec/binding.js";
import type { Type } from "../dist/codec/description.js";
import { lenient } from "../dist/codec/nodes.js";
import { zero } from "../dist/codec/values.js";
import * as game from "./generated/game-1.js";
import * as hostile from "./generated/hostile.js";
import { Feed, readSession } from "./support/feed.js";
import { named, toHex } from "./support/json.js";
import { motion } from "./support/motion.js";
import { readVectors } from "./support/vectors.js";

// TS-8: bindings with hostile names compile and run, and each item and field keeps a name of its own.
test("hostile names", () => {
  const { description } = hostile.schema;
  for (const group of ["components", "calls"] as const) {
    assert.equal(Object.getPrototypeOf(hostile[group]), Object.prototype);
    assert.deepEqual(Object.values<{ name: string }>(hostile[group]).map(({ name }) => name), description[group].map(({ name }) => name));
  }
  const item = named(description.calls, "__proto__");
  const value = { ...(zero(item) as hostile.Proto), proto: 1.5, proto_: 2.5, constructor: 3, toString: "four", x: 5, x_: 6 };
  const { layout } = bind(description).calls[description.calls.indexOf(item)];
  assert.deepEqual(decodeArguments(layout, encodeArguments(layout, value, lenient), lenient), value);
  assert.equal(Object.keys(value).length, item.fields?.length);
});

// TS-8: a project that has isolatedDeclarations takes the bindings, with codecs and without.
test("isolated declarations", () => {
  const folder = new URL("../test/generated/", import.meta.url);
  const files = readdirSync(folder);
  assert.ok(files.includes("game-1.ts") && files.includes("harbour.ts"));
  for (const fileName of files) {
    const { diagnostics = [] } = ts.transpileDeclaration(readFileSync(new URL(fileName, folder), "utf8"), { fileName });
    assert.deepEqual(diagnostics.map(({ messageText }) => messageText), [], fileName);
  }
});

/** Plays a recorded session, and returns each value that a component's field has had. */
function colours<T>({ schema, components }: Pick<typeof game, "schema"> & { components: { sampler: Component<{ colour: T }> } }): T[] {
  const feed = new Feed();
  const client = new Client(schema, feed.dialer, { background: false });
  const seen: T[] = [];
  client.onField(components.sampler, "colour", (_, colour) => seen.push(colour));
  void client.connect();
  for (const { at = 0, input = [] } of readSession("fields").frames) {
    for (const event of input) feed.deliver(event);
    client.receive(at);
    client.send();
  }
  return seen;
}

// TS-9: a custom field has the game's own type with a codec, and its zero value if that throws.
test("codecs", () => {
  const hex: Codec<string> = {
    encode(text, writer) {
      for (const byte of Buffer.from(text, "hex")) writer.bits(byte, 8);
    },
    decode: (reader) => toHex(Uint8Array.from({ length: reader.remaining / 8 }, () => reader.bits(8))),
    zero: () => "",
  };
  const raw: Uint8Array[] = colours(game);
  const decoded: string[] = colours(game.withCodecs({ "components.sampler.colour": hex }));
  assert.ok(raw.length > 1);
  assert.deepEqual(decoded, raw.map(toHex));
  assert.deepEqual(colours(game.withCodecs({ "components.sampler.colour": { ...hex, decode: () => assert.fail() } })), [""]);

  const { description } = game.withCodecs({ "calls.echo.colour": hex }).schema;
  const echo = named(description.calls, "echo");
  const { layout } = bind(description).calls[description.calls.indexOf(echo)];
  const value = { ...(zero(echo, true) as object), colour: "0a0b0c" };
  assert.equal((decodeArguments(layout, encodeArguments(layout, value, lenient), lenient) as typeof value).colour, "0a0b0c");
});

// TS-4: a bad value is refused before it is sent, with its place.
test("bad values in lists and maps", () => {
  const byte = { kind: "uint8" };
  const encode = (type: Type, value: unknown) => () => {
    const { layout } = bind({ name: "", components: [], calls: [{ name: "it", direction: "server", ...type }], statics: [] }).calls[0];
    encodeArguments(layout, value, lenient);
  };
  const row = { kind: "slice", len: 4, element: { kind: "int8" } };
  assert.throws(encode({ kind: "slice", len: 4, element: row }, [[1], [1, 2, 300]]), { path: [1, 2] });
  const cells = { kind: "map", len: 4, keys: { kind: "struct", fields: [{ name: "X", prop: "x", ...byte }] }, element: byte };
  assert.throws(encode(cells, new Map([[{ x: 1 }, 1], [{ x: 1 }, 2]])), /repeats a key/);
});

test("a handle of other bindings is refused", () => {
  const client = new Client(game.schema, new Feed().dialer);
  assert.throws(() => client.entities(game.withCodecs({}).components.name), /same bindings/);
  // @ts-expect-error -- A multicast goes to clients.
  assert.throws(client.call.bind(client, game.calls.bell, { n: 1 }));
  assert.throws(() => client.onItem(game.components.terrain, "marks", () => undefined), /not a keyed list/);
});

// TS-7: the default blend follows the tags.
test("blending", () => {
  const blend = blendOf(game.components.sampler);
  const blank = zero(named(game.schema.description.components, "sampler")) as game.Sampler;
  const from = { ...blank, double: 1, degrees: 350, tiny: 1, rotation: { x: 0, y: 0, z: 0, w: 1 }, aim: [1, 0, 0] };
  const to = { ...blank, double: 3, degrees: 30, tiny: 9, rotation: { x: 0, y: 0, z: -1, w: -1e-9 }, aim: [0, 1, 0] };
  const { double, degrees, tiny, rotation, aim } = blend(from, to, 0.5);
  assert.deepEqual([double, degrees, tiny], [2, 10, 1]);
  for (const component of [rotation.z, rotation.w, aim[0], aim[1]]) assert.ok(Math.abs(component - Math.SQRT1_2) < 1e-6);
});

// TS-11: the checker passes a step that is Go's, and names the first move of one that is not.
test("traces", () => {
  const trace = readVectors("trace.json");
  const { moves, inexact } = checkTrace(game.movements.motion, motion, trace);
  assert.ok(moves > 100);
  assert.equal(inexact, 0);

  const narrowed: typeof motion.step = (state, move) => {
    motion.step(state, move);
    state.x = Math.fround(state.x);
  };
  assert.throws(() => checkTrace(game.movements.motion, { step: narrowed }, trace), /differs from Go's in move \d+ of run \d+.*\n.*before.*\n.*input.*\n.*Go.*\n.*TypeScript/);
  assert.throws(() => checkTrace(game.movements.motion, motion, { format: 2 }), /format 1/);
  assert.throws(() => checkTrace(game.movements.motion, motion, { format: 1, model: "other", runs: [] }), /"other"/);
  assert.throws(() => checkTrace(game.movements.motion, motion, { format: 1, model: "motion", runs: [] }), /no moves/);
});
