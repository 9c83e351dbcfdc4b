import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import { test } from "node:test";
import type { Client, Entity } from "cellcast";
import { Bases, CallError, Clock, Movement, Prediction, Rejection, View } from "cellcast";
import type { Sailor, SailorInput } from "./generated/harbour.js";
import { actions, components, movements } from "./generated/harbour.js";
import { Harbour } from "./support/harbour.js";

interface Player {
  client: Client;
  clock: Clock;
  prediction: Prediction;
  moves: Movement<Sailor, SailorInput>;
}

const still = { x: 0, y: 0 };

async function join(harbour: Harbour, speed = 5, maxLead = 0): Promise<Player> {
  const client = harbour.addClient();
  const clock = new Clock(client);
  const prediction = new Prediction(client);
  const moves = new Movement(prediction, movements.sailor, {
    step(sailor, { input, seconds, bases }) {
      sailor.x += input.x * speed * seconds;
      sailor.y += input.y * speed * seconds;
      sailor.facing += Math.fround(input.x * seconds);
      sailor.tilt.x += input.y * seconds;
      sailor.tilt.w += input.x * seconds;
      sailor.steps = (sailor.steps + 1) % 200;
      sailor.on = bases.filter((base) => base.distance({ ...sailor, z: 0 }) === 0).at(-1)?.entity ?? null;
    },
    position: (sailor) => sailor,
    maxLead,
    bases: new Bases<Sailor>(clock, {
      base: (sailor) => sailor.on,
      carry(sailor, shift) {
        ({ x: sailor.x, y: sailor.y } = shift.apply({ ...sailor, z: 0 }));
      },
    }),
  });
  prediction.handle(actions.blink, ({ dx }, window) => {
    moves.alter(window, (sailor) => (sailor.x += dx));
  });
  await harbour.join(client);
  await harbour.until(() => moves.displayed() !== undefined);
  return { client, clock, prediction, moves };
}

/** Starts a player who stands away from the rafts. */
async function standStill(t: TestContext): Promise<Player & { harbour: Harbour; idle: () => void; x: () => number | undefined }> {
  const harbour = new Harbour(t);
  const player = await join(harbour);
  const idle = (): void => void player.moves.move(still, harbour.frameLength);
  await harbour.run(500, idle);
  return { ...player, harbour, idle, x: () => player.client.player.pawn?.get(components.sailor)?.x };
}

// TS-5: under loss, walking, turning and riding bases are never corrected, at any frame rate.
for (const rate of [20, 60, 144]) {
  test(`undisturbed movement at ${rate} frames a second`, async (t) => {
    const harbour = new Harbour(t, { loss: 0.03, latency: 60, jitter: 30 }, rate);
    harbour.frameLength = 1000 / rate;
    const { client, moves } = await join(harbour);
    // The server steps a pawn until its first moves arrive.
    await harbour.run(1000, () => moves.move(still, harbour.frameLength));
    const counts = (): number[] => [moves.stats.corrections, moves.stats.adjustments, harbour.server.moves.Corrections];
    const before = counts();
    let base: Entity | null | undefined = null;
    let boardings = 0;
    await harbour.run(10_000, () => {
      const sailor = client.player.pawn?.get(components.sailor) ?? assert.fail();
      boardings += Number(sailor.on !== base);
      base = sailor.on;
      assert.ok(moves.move({ x: harbour.now % 10_000 < 5000 ? 0.6 : -0.6, y: Math.sin(harbour.now / 300) / 2 - sailor.y / 3 }, harbour.frameLength));
    });
    assert.ok(boardings >= 4, `${boardings} changes of base`);
    assert.ok(harbour.server.moves.Moves > 10 * rate);
    assert.deepEqual([counts(), harbour.errors], [before, []]);
  });
}

// TS-5: a step that differs from the server's is corrected, which shows that the test above can fail.
test("a wrong step is corrected", async (t) => {
  const harbour = new Harbour(t);
  const { moves } = await join(harbour, 6);
  await harbour.run(2000, () => moves.move({ x: -1, y: 0 }, harbour.frameLength));
  assert.ok(moves.stats.corrections > 0 && moves.stats.replayed > 0);
});

// TS-5: a long frame moves the pawn for 250 ms, or for as long as maxLead allows.
for (const [maxLead, distance] of [[0, 1.25], [600, 3]]) {
  test(`a long frame with a maxLead of ${maxLead}`, async (t) => {
    const harbour = new Harbour(t);
    const { moves } = await join(harbour, 5, maxLead);
    await harbour.run(1000, () => moves.move(still, harbour.frameLength));
    const x = (): number => moves.displayed()?.x ?? assert.fail();
    const before = x();
    assert.ok(moves.move({ x: -1, y: 0 }, 2000));
    assert.ok(Math.abs((before - x()) / distance - 1) < 0.1, `it moved ${before - x()}`);
  });
}

// TS-5: a push is one correction, which is eased in.
test("a correction is eased in", async (t) => {
  const { harbour, moves, idle } = await standStill(t);
  const shown: (number | undefined)[] = [];
  moves.onCorrection(({ from, to, snapped }) => shown.push(from.y, to.y, Number(snapped), moves.displayed()?.y));
  harbour.command = "push";
  await harbour.run(2000, idle);
  assert.deepEqual(shown, [0, 1, 0, 0]);
  assert.deepEqual([moves.displayed()?.y, moves.confirmed()?.y], [1, 1]);
});

// TS-5: a client whose server stops answering stops moving, and goes on when that is back.
test("movement outlasts an outage", async (t) => {
  const { harbour, client, moves } = await standStill(t);
  const { conditions } = harbour;
  harbour.conditions = { ...conditions, loss: 1 };
  await harbour.until(() => !moves.move({ x: -1, y: 0 }, harbour.frameLength) && client.interrupted);
  harbour.conditions = conditions;
  await harbour.run(8000, () => moves.move(still, harbour.frameLength));
  assert.equal(client.interrupted, false);
  assert.equal(moves.displayed()?.x, moves.confirmed()?.x);
  assert.ok(moves.move(still, harbour.frameLength));
});

// TS-6: an accepted action shows at once and is not corrected, and a rejected one is undone with what depends on it.
test("actions are accepted and rejected", async (t) => {
  const { harbour, prediction, moves, idle, x } = await standStill(t);
  const accepted = prediction.run(actions.blink, { dx: 1.1 });
  assert.deepEqual([x(), accepted.pending], [1, true]);
  await harbour.run(1500, idle);
  assert.deepEqual([await accepted.outcome, x(), moves.stats.corrections], [0, 1, 0]);

  const rejected = prediction.run(actions.blink, { dx: -4 });
  const dependent = prediction.run(actions.blink, { dx: 0.5 }, rejected.actor, rejected);
  const unhandled = prediction.run(actions.unhandled, { dx: 0 });
  assert.equal(x(), -2.5);
  await harbour.run(2500, idle);
  assert.deepEqual([rejected.reason, dependent.reason, unhandled.reason, x()], [64, Rejection.base, Rejection.noHandler, 1]);
  assert.throws(() => prediction.run(actions.blink, { dx: 1 }, rejected.actor, rejected), CallError);
  assert.throws(accepted.onEnd.bind(accepted, () => undefined), /closed/);
});

// TS-6: a nested action travels with its outer one, and a handler that throws is undone and sends nothing.
test("nested and failed actions", async (t) => {
  const { harbour, prediction, moves, idle, x } = await standStill(t);
  const log: string[] = [];
  prediction.handle(actions.combo, (offset, window) => {
    window.onReject((reason) => log.push(`first ${reason}`));
    prediction.run(actions.blink, offset);
    window.onEnd((reason) => log.push(`second ${reason}`));
    if (offset.dx === 2) throw new Error("no");
  });
  assert.throws(() => prediction.run(actions.combo, { dx: 2 }), /no/);
  assert.deepEqual([log.splice(0), x()], [["second 1", "first 1"], 0]);
  prediction.run(actions.combo, { dx: 1 });
  await harbour.run(1500, idle);
  assert.deepEqual([log, x(), moves.stats.corrections, harbour.errors], [["second 0"], 1, 0, []]);
});

// TS-6: a stand-in goes once: as its actor arrives, when its key is rejected, or when the connection ends.
test("stand-ins", async (t) => {
  const { harbour, client, prediction, idle } = await standStill(t);
  const replaced: (number | undefined)[] = [];
  prediction.handle(actions.throw, (_, window) => {
    window.spawn((actor) => replaced.push(actor?.get(components.stone)?.weight));
  });
  prediction.run(actions.throw, { dx: 7 });
  await harbour.run(1500, () => {
    idle();
    assert.equal(replaced.length, client.entities(components.stone).size);
  });
  prediction.run(actions.throw, { dx: -1 });
  await harbour.run(1500, idle);
  const windows = Array.from({ length: 256 }, () => prediction.run(actions.blink, { dx: 0 }));
  assert.throws(() => prediction.run(actions.throw, { dx: 1 }), { reason: "overflow" });
  await harbour.until(() => !windows[255].pending, idle);
  const lost = prediction.run(actions.throw, { dx: 1 });
  client.close();
  assert.deepEqual([replaced, lost.reason, prediction.canPredict()], [[7, undefined, undefined], Rejection.lost, false]);
});

// TS-7: under loss and jitter, the clock keeps the server's time and a view moves evenly, rests and vanishes in view time.
test("a view of an actor", async (t) => {
  const harbour = new Harbour(t);
  const client = harbour.addClient();
  const clock = new Clock(client);
  const view = new View(clock, components.walker);
  await harbour.join(client);
  await harbour.run(2000);
  const [walker] = client.entities(components.walker);
  const drawn = (): { x: number; heading: number } => view.get(walker) ?? assert.fail();

  let [last, frames, uneven] = [drawn(), 0, 0];
  await harbour.run(10_000, () => {
    const { x, heading } = drawn();
    assert.ok(Math.abs(clock.now - harbour.now) < 100, `the clock is at ${clock.now}, and not ${harbour.now}`);
    assert.ok(x >= last.x && (heading - last.heading + 360) % 360 < 10);
    uneven += Number(Math.abs((x - last.x) / (0.003 * harbour.frameLength) - 1) > 0.25);
    frames++;
    last = { x, heading };
  });
  assert.ok(uneven < frames / 50, `${uneven} of ${frames} frames are uneven`);

  harbour.command = "rest";
  await harbour.run(3000);
  assert.deepEqual(drawn(), walker.get(components.walker));
  harbour.command = "walk";
  await harbour.run(1000);
  harbour.command = "vanish";
  await harbour.until(() => !walker.alive);
  assert.deepEqual([...view].map(([entity]) => entity), [walker]);
  await harbour.run(1000);
  assert.deepEqual([[...view], harbour.errors], [[], []]);
});

// TS-7: another player, whose moves reach the server unevenly, is drawn at a steady speed.
test("a view of another player", async (t) => {
  const harbour = new Harbour(t, { loss: 0.03, latency: 60, jitter: 30 });
  const [runner, watcher] = [await join(harbour), await join(harbour)];
  const view = new View(watcher.clock, components.sailor);
  const other = watcher.client.entity(runner.client.player.pawn?.id ?? 0n) ?? assert.fail();
  const speeds: number[] = [];
  let last = 0;
  await harbour.run(10_000, () => {
    runner.moves.move({ x: -1, y: 0 }, harbour.frameLength);
    const x = view.get(other)?.x ?? assert.fail();
    speeds.push(((last - x) * 1000) / harbour.frameLength);
    last = x;
  });
  const uneven = speeds.slice(180).filter((speed) => Math.abs(speed / 5 - 1) > 0.25);
  assert.ok(uneven.length < 20, `${uneven.length} frames are uneven`);
});

// TS-5: on a split screen, the input of a player who has no pawn is not taken for the first player's.
test("a pawn that is undefined", async (t) => {
  const { harbour, client, moves, prediction, x } = await standStill(t);
  const { pawn } = client.addPlayer();
  assert.equal(moves.move({ x: 1, y: 0 }, harbour.frameLength, pawn), false);
  assert.throws(() => prediction.run(actions.blink, { dx: 1 }, pawn), { reason: "notOwned" });
  assert.deepEqual([moves.displayed(pawn), moves.confirmed(pawn), prediction.canPredict(pawn), x()], [undefined, undefined, false, 0]);
});
