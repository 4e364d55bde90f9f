import assert from "node:assert/strict";
import { test } from "node:test";
import { frame, joined, packed, welcome } from "../support/game.js";

const chest = (id) => ` ${id} 00 00 05 01 `;
const BAG = `03 00 00 03 ${[
  ["a"],
  [],
  new Map([
    ["x", [1]],
    ["y", [2]],
  ]),
  [[[1, 2], "pawn"]],
  [[3, 4]],
]
  .map((value) => packed(value))
  .join("")}`;

/** What `useSyncExternalStore` does: the functions are passed unbound. */
function follow({ subscribe, snapshot }) {
  const seen = [snapshot()];
  assert.equal(snapshot(), seen[0]);
  return Object.assign(seen, { stop: subscribe(() => seen.push(snapshot())) });
}

test("an entity's snapshot is new only when the entity has changed", async (t) => {
  const rig = await joined(t, "rows.json", chest("03") + chest("04"));
  const entity = rig.client.entities.get(3);
  assert.equal(entity.subscribe, entity.subscribe);
  const seen = follow(entity);
  for (const rows of ["04 01 09", "03 01 02", "03 01 02", "03 00 02"])
    await rig.receive(frame(rows));
  assert.deepEqual(
    [...seen],
    [
      { id: 3, alive: true, label: 1, gold: null },
      { id: 3, alive: true, label: 2, gold: null },
      { id: 3, alive: false, label: 2, gold: null },
    ],
  );
  assert.ok(Object.isFrozen(seen[0]));
});

test("it is also new when an entity that it refers to comes or goes", async (t) => {
  const links = `03 00 00 06 00 ${packed([4])} ${packed([2])} ${packed([])}`;
  const rig = await joined(t, "rows.json", links);
  const seen = follow(rig.client.entities.get(3));
  for (const rows of [chest("05"), chest("04"), "04 00 01"]) await rig.receive(frame(rows));
  assert.deepEqual(
    seen.map(({ row }) => row[0]?.id),
    [undefined, 4, undefined],
  );
  assert.equal(seen[2].group, seen[0].group);
});

test("a list of entities is the same array until one of its class comes or goes", async (t) => {
  const rig = await joined(t, "rows.json", chest("04"));
  const { entities } = rig.client;
  const [seen, chests, players] = [follow(entities), entities.of("Chest"), entities.of("Player")];
  await rig.receive(frame("04 01 09"));
  assert.equal(entities.of("Chest"), chests);
  await rig.receive(frame(chest("03")));
  seen.stop();
  await rig.receive(frame("03 00 02"));
  assert.deepEqual(
    seen.map((list) => list.map(({ id }) => id)),
    [
      [2, 4],
      [2, 3, 4],
    ],
  );
  assert.equal(entities.of("Player"), players);
});

test("a resume changes the status, and no snapshot whose values stand", async (t) => {
  const rig = await joined(t, "rows.json", BAG);
  const { client } = rig;
  const [status, list, bag] = [client, client.entities, client.entities.get(3)].map(follow);
  await rig.cut();
  await rig.advance(1);
  await welcome(rig, "rows.json", BAG);
  assert.deepEqual([...status], ["connected", "reconnecting", "connected"]);
  assert.deepEqual([list.length, bag.length], [1, 1]);
});

test("an edit leaves the old value as it was, and shares the rest", async (t) => {
  const rig = await joined(t, "rows.json", BAG);
  const bag = rig.client.entities.get(3);
  const old = bag.scores;
  await rig.receive(frame(`03 04 ${packed([[["x"], 0, 1, 0, [5]]], true)}`));
  assert.deepEqual([old.get("x"), bag.scores.get("x")], [[1], [1, 5]]);
  assert.equal(bag.scores.get("y"), old.get("y"));
  assert.ok(Object.isFrozen(bag.scores.get("x")));
});

test("a tuple finds its key or member", async (t) => {
  const { board, walls } = (await joined(t, "rows.json", BAG)).client.entities.get(3);
  assert.deepEqual(
    [board.get([1, 2]), board.has([2, 1]), walls.has([3, 4])],
    ["pawn", false, true],
  );
});

test("a callback that throws stops no other", async (t) => {
  const rig = await joined(t, "rows.json");
  const logged = t.mock.method(console, "error", () => {});
  const spawned = [];
  rig.client.onSpawn(() => assert.fail("a bug"), "Chest");
  rig.client.onSpawn(({ id }) => spawned.push(id), "Chest");
  await rig.receive(frame(chest("03")));
  assert.deepEqual([spawned, logged.mock.callCount()], [[3], 1]);
});

test("onSpawn reports each entity once, even if it is called during a frame", async (t) => {
  const rig = await joined(t, "rows.json", chest("03"));
  const spawned = [];
  rig.client.onDespawn(() => rig.client.onSpawn(({ id }) => spawned.push(id), "Chest"));
  await rig.receive(frame(`03 00 02 ${chest("04")}`));
  assert.deepEqual(spawned, [4]);
});
