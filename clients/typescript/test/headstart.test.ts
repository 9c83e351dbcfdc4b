import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import { test } from "node:test";
import type { Entity } from "cellcast";
import { Clock, Prediction, View } from "cellcast";
import type { Bolt, Loose } from "./generated/harbour.js";
import { actions, components } from "./generated/harbour.js";
import { Harbour, poor } from "./support/harbour.js";

/** In metres a millisecond. */
const speed = 0.04;

/** A player who has just loosed a bolt. */
interface Range {
  harbour: Harbour;
  /** Steps for a time, and adds to `path`. */
  run: (milliseconds: number) => Promise<void>;
  /** Steps likewise until the actor has replaced the stand-in. */
  arrive: () => Promise<void>;
  /** Where the stand-in or the actor has been drawn, in each frame in which either was. */
  path: number[];
  actor: () => Entity;
  view: View<Bolt>;
}

async function loose(t: TestContext, shot: Partial<Loose>, { seed = 1, standInStops = Infinity } = {}): Promise<Range> {
  const harbour = new Harbour(t, poor, seed);
  const client = harbour.addClient();
  const prediction = new Prediction(client);
  const view = new View(new Clock(client), components.bolt);
  await harbour.join(client);
  await harbour.run(2000);

  const standIn = { at: [0, 0], spin: 0 };
  let actor: Entity | undefined;
  prediction.handle(actions.loose, (_, window) => {
    const handOver = view.headStart(() => standIn);
    window.spawn((arrived) => {
      handOver(arrived);
      actor = arrived;
      const { at, spin, damage } = (actor && view.get(actor)) ?? assert.fail();
      assert.ok(standIn.at[0] >= 3 && at[0] >= standIn.at[0]);
      assert.deepEqual([at[1], spin, damage], [0, 0, 7]);
    });
  });
  prediction.run(actions.loose, { wall: 100, updateRate: 0, shatters: false, ...shot });

  const path: number[] = [];
  const frame = (): void => {
    standIn.at[0] = Math.min(standIn.at[0] + speed * harbour.frameLength, standInStops);
    standIn.spin += 0.1;
    path.push(...(actor ? [...view].map(([, bolt]) => bolt) : [standIn]).map(({ at }) => at[0]));
    assert.deepEqual(harbour.errors, []);
  };
  return {
    harbour,
    path,
    view,
    run: (milliseconds) => harbour.run(milliseconds, frame),
    arrive: () => harbour.until(() => actor !== undefined, frame),
    actor: () => actor ?? assert.fail(),
  };
}

const stepsOf = (path: number[]): number[] => path.slice(1).map((x, i) => x - path[i]);

// TS-15: a projectile is drawn in every frame, keeps most of its speed, and ends where the server has it. What the stand-in
// did not move along a line is the server's at once.
test("a projectile does not step back", async (t) => {
  for (let seed = 1; seed <= 4; seed++) {
    const { harbour, run, path, view, actor } = await loose(t, {}, { seed });
    await run(2000 - harbour.frameLength / 2);
    assert.equal(path.length, 120);
    assert.deepEqual(stepsOf(path).filter((step) => Math.abs(step / (speed * harbour.frameLength) - 1) > 0.6), [], `seed ${seed}`);
    await run(2000);
    assert.deepEqual([view.get(actor())?.at, actor().get(components.bolt)?.at], [[100, 0], [100, 0]]);
  }
});

// TS-15: one that sticks while it has a head start comes back to its place, and one that is destroyed is drawn no further.
test("a projectile meets a wall", async (t) => {
  const stuck = await loose(t, { wall: 12 });
  await stuck.run(5000);
  assert.ok(Math.max(...stuck.path) > 12);
  assert.equal(stuck.path.at(-1), 12);

  const { harbour, arrive, view, actor } = await loose(t, { wall: 12, shatters: true });
  await arrive();
  do {
    assert.ok(view.get(actor()));
    await harbour.run(1);
  } while (actor().alive);
  assert.deepEqual([...view], []);
});

// TS-15: one whose stand-in the game has stopped at a wall is drawn there, and no further.
test("a projectile stays where its stand-in stopped", async (t) => {
  const { run, path } = await loose(t, { wall: 3 }, { standInStops: 3 });
  await run(2000);
  assert.deepEqual(path.slice(4).filter((x) => Math.abs(x - 3) > 0.01), []);
});

const upsets: Record<string, (range: Range) => Promise<void>> = {
  async "an outage"({ harbour, run }) {
    harbour.conditions = { ...poor, loss: 1 };
    await run(1500);
    harbour.conditions = poor;
  },
  async "long frames"({ harbour, run }) {
    harbour.frameLength = 110;
    await run(1500);
  },
};

// TS-15: nor does it step back when its updates stop, come together or are far apart.
for (const [name, upset] of Object.entries(upsets)) {
  test(`a projectile in ${name}`, async (t) => {
    for (const updateRate of [0, 5]) {
      const range = await loose(t, { wall: 200, updateRate });
      await range.arrive();
      await upset(range);
      await range.run(6000);
      assert.deepEqual([stepsOf(range.path).filter((step) => step < -0.001), range.path.at(-1)], [[], 200]);
    }
  });
}
