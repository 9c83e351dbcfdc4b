import assert from "node:assert/strict";
import { test } from "node:test";
import type { CloseError } from "cellcast";
import { CallError } from "cellcast";
import { calls, components } from "./generated/harbour.js";
import { Harbour, poor } from "./support/harbour.js";

function parcel(serial: number, size: number): { serial: number; data: Uint8Array } {
  return { serial, data: Uint8Array.from({ length: size }, (_, i) => i * serial) };
}

// TS-4: reliable messages of any size arrive once and in order under heavy loss, and a full backlog refuses more.
test("reliable messages under loss", async (t) => {
  const harbour = new Harbour(t, { ...poor, loss: 0.2 });
  const client = harbour.addClient({ maxBacklog: 128 << 10 });
  const sizeOf = (serial: number): number => (serial % 10 === 0 ? 60_000 : serial);
  let [sent, heard, refused] = [0, 0, 0];
  client.on(calls.post, (value) => {
    assert.deepEqual(value, parcel(heard, sizeOf(heard)));
    heard++;
  });
  await harbour.join(client);
  await harbour.until(() => heard === 50, () => {
    if (sent === 50 || (refused > 0 && client.stats.backlog > 60_000)) return;
    try {
      client.player.send(calls.post, parcel(sent, sizeOf(sent)));
      sent++;
    } catch (error) {
      assert.ok(error instanceof CallError && error.reason === "overflow");
      refused++;
    }
  });
  assert.ok(refused > 0 && client.stats.packetsLost > 0);
  assert.deepEqual([harbour.errors, client.stats.badPackets], [[], 0]);
});

// TS-4: an unreliable message that takes many packets arrives whole.
test("fragments", async (t) => {
  const harbour = new Harbour(t, { loss: 0, latency: 20, jitter: 0 });
  const client = harbour.addClient();
  const heard: unknown[] = [];
  client.on(calls.shout, (value) => heard.push(value));
  await harbour.join(client);
  const sent = [parcel(1, 900), parcel(2, 1100), parcel(3, 20_000), parcel(4, 1)];
  for (const value of sent) client.player.send(calls.shout, value);
  await harbour.run(500);
  assert.deepEqual(heard, sent);
});

// TS-4: calls that keep to their rate are not blamed when an outage delivers them together, and leaving delivers the last.
test("rate-limited calls", async (t) => {
  const harbour = new Harbour(t);
  const client = harbour.addClient();
  const closes: string[] = [];
  client.onClose(({ reason }) => closes.push(reason));
  await harbour.join(client);
  for (let i = 0; i < 30; i++) {
    harbour.conditions = { ...poor, loss: i >= 5 && i < 25 ? 1 : poor.loss };
    await harbour.run(101);
    client.call(calls.buy, { dx: 1 });
  }
  let hasLeft = false;
  void client.disconnect().then(() => (hasLeft = true));
  await harbour.until(() => hasLeft && harbour.server.bought === 30);
  assert.deepEqual([closes, client.entities().size], [["left"], 0]);
});

// RESUME-8
test("an address that changes before the challenge", async (t) => {
  const harbour = new Harbour(t, { loss: 0, latency: 50, jitter: 0 });
  const client = harbour.addClient();
  const joining = client.connect();
  await harbour.run(30);
  harbour.changeAddress();
  await harbour.run(3000);
  assert.ok(client.player.inPlay);
  await joining;
});

// CONN-12
test("closing sends a call whose packet was lost", async (t) => {
  const perfect = { loss: 0, latency: 20, jitter: 0 };
  const harbour = new Harbour(t, perfect);
  const client = harbour.addClient();
  await harbour.join(client);
  harbour.conditions = { ...perfect, loss: 1 };
  client.call(calls.buy, { dx: 1 });
  await harbour.run(1);
  harbour.conditions = perfect;
  client.call(calls.buy, { dx: 1 });
  client.close();
  await harbour.run(200);
  assert.equal(harbour.server.bought, 2);
});

// TS-4: a call that cannot be made throws and says why, and a request always settles.
test("calls that fail", async (t) => {
  const harbour = new Harbour(t);
  const client = harbour.addClient();
  const buy = (dx: unknown, target = client.player.controller) => () => {
    client.call(calls.buy, { dx: dx as number }, target);
  };
  assert.throws(buy(1), { reason: "notPlaying" });
  await assert.rejects(client.request(calls.ignored, { dx: 1 }), { reason: "notPlaying" });
  await harbour.join(client);
  await harbour.run(500);
  assert.throws(buy(11), { reason: "badValue", detail: "dx is out of its range" });
  for (const bad of [NaN, "1", undefined, null]) assert.throws(buy(bad), { reason: "badValue" });
  assert.throws(client.call.bind(client, calls.buy, { dx: 1 }, undefined), { reason: "noTarget" });
  await assert.rejects(client.request(calls.ignored, { dx: 1 }, undefined), { reason: "noTarget" });
  assert.throws(buy(1, [...client.entities(components.walker)][0]), { reason: "notOwned" });

  const failed = assert.rejects(client.request(calls.ignored, { dx: 1 }), { reason: "failed" });
  await harbour.run(1500);
  harbour.conditions = { ...poor, loss: 1 };
  const late = assert.rejects(client.request(calls.ignored, { dx: 1 }, client.player.controller, 500), { name: "CallError", reason: "timeout" });
  const cutOff = assert.rejects(client.request(calls.ignored, { dx: 1 }), { name: "CloseError", reason: "timeout" });
  await harbour.until(() => !client.player.inPlay);
  await Promise.all([failed, late, cutOff]);
});

// TS-4: a request waits for as long as the schema says.
test("a request's own timeout", async (t) => {
  const harbour = new Harbour(t);
  const client = harbour.addClient();
  await harbour.join(client);
  harbour.conditions = { ...poor, loss: 1 };
  const failures: unknown[] = [];
  client.request(calls.hurried, { dx: 1 }).catch((error: unknown) => failures.push(String(error)));
  await harbour.run(250);
  assert.equal(failures.length, 0);
  await harbour.run(150);
  assert.deepEqual(failures, ["CallError: hurried: timeout"]);
});

// TS-10: a hook that throws is reported, and neither the other hooks nor the connection suffer.
test("hooks that throw or misbehave", async (t) => {
  const harbour = new Harbour(t);
  const client = harbour.addClient();
  let [changes, removed] = [0, 0];
  const stop = client.onChange(components.walker, () => {
    stop();
    client.receive();
  });
  client.onChange(components.walker, (_, { x }, old) => {
    changes += Number(old === undefined || old.x < x);
    if (changes === 20) client.close();
  });
  client.onRemove(components.walker, () => removed++);
  await harbour.join(client);
  await harbour.until(() => !client.player.inPlay);
  assert.deepEqual([changes >= 20, removed, harbour.errors.length], [true, 1, 1]);
  assert.match(String(harbour.errors[0]), /a hook has called receive/);

  await harbour.join(client);
  assert.equal(client.entities(components.walker).size, 1);
});

// TS-2: a further player shares the connection, and leaves by itself.
test("split screen", async (t) => {
  const harbour = new Harbour(t);
  const client = harbour.addClient();
  const second = client.addPlayer({ credentials: () => Promise.resolve("later") });
  const left: CloseError[] = [];
  client.onLeave((_, error) => left.push(error));
  await harbour.join(client);
  await harbour.until(() => second.pawn !== undefined);
  assert.equal(client.owningPlayer(second.pawn ?? assert.fail()), second);
  second.leave();
  await harbour.until(() => left.length > 0);
  assert.deepEqual([left[0].reason, second.inPlay, client.player.inPlay], ["left", false, true]);
});

// TS-3: a server cannot make the client hold more than its limit.
test("maxStateBytes", async (t) => {
  const harbour = new Harbour(t);
  const client = harbour.addClient({ maxStateBytes: 3000 });
  const closes: string[] = [];
  client.onClose(({ reason }) => closes.push(reason));
  void client.connect();
  await harbour.until(() => closes.length > 0);
  assert.deepEqual([closes, client.entities().size], [["overflow"], 0]);
});
