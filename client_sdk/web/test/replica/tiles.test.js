import assert from "node:assert/strict";
import { test } from "node:test";
import { frame, joined } from "../support/game.js";

const BLANK_FIELD = "03 00 00 02 06 922202  03 00 05 00 00 00 00  03 00 05 00 00 01 00";
const ADD_FIVE = "03 00 06 00 00 00 08 0100010100feff05";

test("a store reports a changed layer, which shares its other chunks with the old", async (t) => {
  const rig = await joined(t, "tiles.json", BLANK_FIELD);
  const { subscribe, snapshot } = rig.client.entities.get(3);
  const seen = [snapshot().grass];
  subscribe(() => seen.push(snapshot().grass));
  for (const rows of [ADD_FIVE, "03 00 05 00 00 01 00", ADD_FIVE + ADD_FIVE]) {
    await rig.receive(frame(rows));
  }
  assert.deepEqual(
    seen.map((layer) => layer.get(1, 0)),
    [0, 5, 15],
  );
  assert.equal(seen[2].chunk(1, 0), seen[0].chunk(1, 0));
  const outside = [seen[0].get(-1, 0), seen[0].get(0, -1), seen[0].get(34, 0), seen[0].get(0, 2)];
  assert.deepEqual(outside, [null, null, null, null]);
});

test("what is not a cell is refused, and not read as another", async (t) => {
  const { grass } = (await joined(t, "tiles.json", BLANK_FIELD)).client.entities.get(3);
  assert.throws(() => grass.get(0, 0.5), /two whole numbers.* not 0 and 0.5/);
  assert.throws(() => grass.get([1, 0]), /get\(\.\.\.cellAt/);
});
