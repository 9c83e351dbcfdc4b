import assert from "node:assert/strict";
import { test } from "node:test";
import { BitReader, BitWriter, Client } from "cellcast";
import { decodeArguments, encodeArguments } from "../dist/codec/arguments.js";
import { bind } from "../dist/codec/binding.js";
import { fromJSON } from "../dist/codec/json.js";
import { BadValue } from "../dist/codec/nodes.js";
import { Link } from "../dist/link/link.js";
import type { Kind } from "../dist/web/netcode.js";
import { SealedChannel } from "../dist/web/netcode.js";
import { Feed } from "./support/feed.js";
import { canonical, fromHex, toHex, toJSON } from "./support/json.js";
import { readVectors, schemas } from "./support/vectors.js";

const references = { resolve: (id: bigint) => ({ id }), identify: (entity: unknown) => (entity as { id: bigint }).id };

// TS-1: numbers, ids and bytes have Go's bits.
test("bits", () => {
  const { cases } = readVectors("bits.json") as { cases: { form: string; value: string; bits: number; bytes: string }[] };
  assert.ok(cases.length > 0);
  for (const { form, value, bits, bytes } of cases) {
    const writer = new BitWriter();
    const reader = new BitReader(fromHex(bytes));
    if (form === "bytes") writer.bytes(fromHex(value));
    else if (form === "id") writer.id(BigInt(value));
    else writer.uint(BigInt(value));
    assert.equal(toHex(writer.take()), bytes);
    assert.equal(form === "bytes" ? toHex(reader.bytes(1 << 20)) : String(form === "id" ? reader.id() : reader.bigUint()), value);
    assert.equal(4 * bytes.length - reader.remaining, bits);
    if (form === "uint" && Number.isSafeInteger(Number(value))) assert.equal(new BitReader(fromHex(bytes)).uint(), Number(value));
  }
});

// TS-1: Hello has the manifest that Go would send.
test("manifests", () => {
  for (const { schema, bytes } of (readVectors("manifests.json") as { schemas: { schema: string; bytes: string }[] }).schemas) {
    const feed = new Feed();
    const client = new Client(schemas[schema], feed.dialer, { background: false });
    void client.connect();
    feed.deliver({ conn: 1, connected: true });
    client.receive(0);
    client.send();
    const [sent, wanted] = [new BitReader(fromHex(feed.sent[0].message)), new BitReader(fromHex(bytes))];
    assert.deepEqual([sent.uint(), sent.uint()], [2, 2]);
    const entries = (reader: BitReader): unknown => Array.from({ length: reader.uint() }, () => [reader.bits(2), reader.text(64), reader.bigBits(64)]);
    assert.deepEqual(entries(sent), entries(wanted));
  }
});

// TS-1: every kind of value is encoded, decoded and refused as Go does it.
test("values", () => {
  type Case = Record<"call" | "about" | "bytes", string> & Record<"value" | "decoded", unknown>;
  const { schema, cases, refused, malformed } = readVectors("values.json") as { schema: string } & Record<"cases" | "refused" | "malformed", Case[]>;
  const calls = new Map(bind(schemas[schema].description).calls.map((call) => [call.sent.name, call]));
  const callOf = ({ call }: Case): NonNullable<ReturnType<typeof calls.get>> => calls.get(call) ?? assert.fail(call);
  const encode = (c: Case): string => toHex(encodeArguments(callOf(c).layout, fromJSON(callOf(c).sent, c.value, references.resolve), references));
  const decode = (c: Case): unknown => toJSON(callOf(c).sent, decodeArguments(callOf(c).layout, fromHex(c.bytes), references));

  assert.ok(Math.min(cases.length, refused.length, malformed.length) > 0);
  for (const c of cases) {
    assert.equal(encode(c), c.bytes, c.about);
    assert.deepEqual(canonical(callOf(c).sent, decode(c)), canonical(callOf(c).sent, c.decoded), c.about);
  }
  for (const c of refused) assert.throws(() => encode(c), BadValue, c.about);
  for (const c of malformed) assert.throws(() => decode(c), c.about);
});

// TS-3: a malformed packet is dropped, and leaves the link as it was.
test("malformed packets", () => {
  const { malformed } = readVectors("packets.json") as { malformed: { about: string; bytes: string }[] };
  assert.ok(malformed.length > 0);
  for (const { about, bytes } of malformed) {
    const link = new Link(0);
    assert.throws(link.receive.bind(link, 0, fromHex(bytes)), about);
    assert.deepEqual([link.received.newest, link.received.owesAck, link.receivers[0].end], [0, false, 0]);
  }
});

// TS-1, RLB-1: a link's first packets may straddle a wrap of the tick's bits, and come out of order.
test("a late packet from before a wrap", () => {
  const link = new Link(0);
  link.receive(0, fromHex("1200c0000000")); // Packet 2, of tick 12.
  link.receive(0, fromHex("0a0030ffff0f")); // Packet 1, of tick 2²⁴ - 13.
  assert.equal(link.received.newestTick, 12);
});

// TS-1: tokens and sealed packets are netcode's, and forged or replayed ones are dropped.
test("netcode", () => {
  const { token, request, packets, refused, malformedTokens } = readVectors("netcode.json") as {
    token: { bytes: string; timeoutSeconds: number };
    request: string;
    packets: { from: string; kind: Kind; sequence: string; body: string; bytes: string }[];
    refused: { about: string; bytes: string }[];
    malformedTokens: { about: string; offset: number; byte: number }[];
  };
  const channel = new SealedChannel(fromHex(token.bytes));
  assert.deepEqual([toHex(channel.request), channel.timeout], [request, 1000 * token.timeoutSeconds]);
  // A pipe keeps packets in order.
  for (const { from, kind, sequence, body, bytes } of packets.sort((a, b) => Number(BigInt(a.sequence) - BigInt(b.sequence)))) {
    if (from === "client") assert.equal(toHex(new SealedChannel(fromHex(token.bytes), BigInt(sequence)).seal(kind, fromHex(body))), bytes);
    else assert.deepEqual(channel.open(fromHex(bytes)), { kind, body: fromHex(body) });
  }
  for (const { about, bytes } of refused) assert.equal(channel.open(fromHex(bytes)), undefined, about);
  for (const { about, offset, byte } of malformedTokens) {
    assert.throws(() => new SealedChannel(fromHex(token.bytes).fill(byte, offset, offset + 1)), /netcode/, about);
  }
});
