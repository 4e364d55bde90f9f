/** What release 0.2's server said with each of its features, played to today's client. */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { PREDICTION } from "../../src/session.js";
import { MAPS, NODE_PARTS } from "../../src/ui/parts.js";
import { connect } from "../../src/ui_client.js";
import { Rig } from "../support/rig.js";

// Loading takes real time.
await Promise.all([PREDICTION, MAPS, ...NODE_PARTS.values()].map((part) => part.load()));

const RECORDINGS = new URL("../../../../tests/released/protocol_0_2/", import.meta.url);

function bytesOf(word) {
  const [digits, times = 1] = word.split("*");
  return Buffer.from(digits.repeat(Number(times)), "hex");
}

/** The server's side, up to a moment. tests/released/exchange.py describes the file. */
async function hear(t, name, { until = Infinity, listen = () => {}, ...options } = {}) {
  const rig = await new Rig(t).start(options, connect);
  for (const line of readFileSync(new URL(`${name}.txt`, RECORDINGS), "utf8").split("\n")) {
    const [time, direction, ...words] = line.split(" ");
    if (direction !== "down" || Number(time) > until) continue;
    const hadJoined = rig.client;
    await rig.advance(Math.max(0, Number(time) - rig.now));
    await rig.receive(Buffer.concat(words.map(bytesOf)));
    if (rig.client && !hadJoined) listen(rig.client);
  }
  await rig.advance(0.5);
  assert.equal(rig.client.status, "connected");
  return rig.client;
}

test("chunks, their diffs, and forgetting them", async (t) => {
  const { heat, tileMap } = (await hear(t, "tiles")).world;
  assert.deepEqual([heat.get(0, 0), heat.get(1, 1)], [0, -300]);
  assert.deepEqual([tileMap.solid.get(2, 0), tileMap.layers.get("text").get(63, 0)], [null, 46]);
});

test("a swarm's blocks", async (t) => {
  const [{ ids, x, load, is_red }] = (await hear(t, "swarms")).entities.of("Ants");
  assert.deepEqual([ids.length, ids[1], ids[399]], [400, 3, 401]);
  assert.deepEqual([x[1], x[398], x[399], load[0], load[1]], [19.5, 3989.5, -4, 200, 7]);
  assert.deepEqual([is_red[0], is_red[399]].map(Boolean), [false, true]);
});

test("a predicted program", async (t) => {
  const [runner] = (await hear(t, "prediction", { until: 0.79 })).entities.of("Runner");
  assert.deepEqual([runner.x, runner.whole], [38, 0]);
  runner.predict({ dx: 0, aim: 90, fire: true });
  assert.deepEqual([runner.interpolated("whole"), runner.interpolated("real")], [18, 3.868154]);
});

test("a predicted teleport", async (t) => {
  const [skater] = (await hear(t, "pacing", { until: 1.56 })).entities.of("Skater");
  assert.deepEqual([skater.x, skater.y], [30, 0]);
  skater.predict({ dx: 1 });
  assert.deepEqual([skater.interpolated("x"), skater.interpolated("y")], [0, 5]);
});

test("riders, emissions and sounds", async (t) => {
  const heard = new Set();
  function listen(client) {
    client.onEmit((_, name) => heard.add(name));
    client.onSound((name, { at }) => heard.add(`${name} ${at}`));
  }
  const client = await hear(t, "moments", { listen });
  assert.deepEqual(heard, new Set(["ring", "rumble.wav 10,0"]));
  assert.deepEqual(
    client.entities.of("Spatial").map(({ x }) => x),
    [11.5, 20],
  );
});

test("a change of speed", async (t) => {
  const { clock } = await hear(t, "time");
  assert.deepEqual([clock.paused, clock.timeScale], [false, 4]);
});

test("pieces and a download", async (t) => {
  const files = [];
  const listen = (client) => client.onDownload((name, data) => files.push([name, data.length]));
  assert.equal((await hear(t, "pieces", { listen })).world.scroll, "a".repeat(140_000));
  assert.deepEqual(files, [["run.csv", 70_004]]);
});

test("the new nodes", async (t) => {
  const { ui } = await hear(t, "controls");
  ui.resize(800, 600);
  const texts = ui.update().map(({ text }) => text);
  assert.deepEqual(
    ["Nest", "row 3", "Shown"].map((text) => texts.includes(text)),
    [true, true, false],
  );
  assert.match(ui.find("chart").text, /Ants: 1, 3, 2/);
});

test("a spectator's welcome", async (t) => {
  const client = await hear(t, "spectating", { spectate: true });
  assert.deepEqual([client.playerId, client.world.cheers], [0, 1]);
});

test("a transfer", async (t) => {
  assert.equal((await hear(t, "transfer")).worldName, "next");
});
