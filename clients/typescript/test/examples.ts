// The code of docs/typescript-reference.md. It is compiled, and the tests beside it run the same calls.

import { readFileSync } from "node:fs";
import type { Clock, Codec, Entity, Movement, Prediction, View } from "cellcast";
import { Bases, CallError, Client, webDialer } from "cellcast";
import { checkTrace } from "cellcast/testing";
import { WebSocket } from "ws";
import type { Motion, MotionInput } from "./generated/game-1.js";
import { actions, calls, components, movements, schema, withCodecs } from "./generated/game-1.js";
import type { Bolt, Sailor } from "./generated/harbour.js";
import * as harbour from "./generated/harbour.js";
import { motion } from "./support/motion.js";

declare function show(...what: unknown[]): void;
declare function addSprite(entity?: Entity): { remove(): void };

export function bot(url: string): Client {
  const client = new Client(schema, webDialer(url, { WebSocket }), {
    login: { credentials: () => "a session's token" },
    loadMap: () => [{ name: "door", values: [components.lamp.of({ lit: true })] }],
  });
  return client;
}

export async function play(client: Client): Promise<void> {
  const sprites = new Map<Entity, { remove(): void }>();
  client.onAdd(components.position, (entity) => sprites.set(entity, addSprite(entity)));
  client.onRemove(components.position, (entity) => {
    sprites.get(entity)?.remove();
    sprites.delete(entity);
  });
  const stop = client.onField(components.stats, "hp", (entity, hp, old) => {
    if (old !== undefined && hp < old) show(entity, "was hit");
  });
  stop();

  client.on(calls.heard, ({ text }) => {
    show(text);
  });
  client.call(calls.say, { text: "Hello" });
  try {
    const { n } = await client.request(calls.add, { a: 2, b: 3 });
    show(n);
  } catch (error) {
    if (error instanceof CallError && error.reason === "refused") show(error.detail);
    else throw error;
  }
}

export async function dash(prediction: Prediction, moves: Movement<Motion, MotionInput>): Promise<void> {
  prediction.handle(actions.dash, ({ dx }, window) => {
    moves.alter(window, (state) => (state.x += 3 * dx));
    const trail = addSprite();
    window.onEnd(() => {
      trail.remove();
    });
  });
  const reason = await prediction.run(actions.dash, { dx: 1, dy: 0 }).outcome;
  show(reason);
}

export function shoot(prediction: Prediction, bolts: View<Bolt>, standIns: Set<Partial<Bolt>>): void {
  const { actions } = harbour;
  prediction.handle(actions.loose, (_, window) => {
    const standIn = { at: [0, 0] };
    standIns.add(standIn);
    const handOver = bolts.headStart(() => standIn);
    window.spawn((actor) => {
      handOver(actor);
      standIns.delete(standIn);
    });
  });
}

export function rafts(clock: Clock): Bases<Sailor> {
  const bases = new Bases<Sailor>(clock, {
    base: (sailor) => sailor.on,
    carry(sailor, shift) {
      ({ x: sailor.x, y: sailor.y } = shift.apply({ x: sailor.x, y: sailor.y, z: 0 }));
    },
  });
  return bases;
}

export function withColours(): unknown {
  const rgb: Codec<number> = {
    encode: (colour, writer) => writer.bits(colour, 24),
    decode: (reader) => reader.bits(24),
    zero: () => 0,
  };
  const game = withCodecs({ "components.sampler.colour": rgb });
  return game;
}

export function check(): void {
  checkTrace(movements.motion, motion, JSON.parse(readFileSync("trace.json", "utf8")));
}
