/** Messages wait for the code that they need. Here the test says when that has come. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { connect, UiTree, ui } from "../../src/browser.js";
import { PREDICTION } from "../../src/session.js";
import { CHARTS, HEAT_MAPS, MAPS, SWARMS } from "../../src/ui/parts.js";
import { EventTag, ToClient } from "../../src/wire/messages.js";
import { frame, welcome } from "../support/game.js";
import { plain } from "../support/notation.js";
import { Rig } from "../support/rig.js";

const PARTS = [PREDICTION, CHARTS, HEAT_MAPS, MAPS, SWARMS];
const CHART = ["thinkwheel.Chart", { name: "plot", series: [1, 2] }];
const show = (key, tree) => frame("", [[EventTag.SHOW, key, plain(tree)]]);
const schema = (keys) => [
  ToClient.SCHEMA,
  [plain({ name: "Late", bases: ["Entity"], fields: [], rpcs: {}, ...keys })],
  [],
];

/** No part is loaded, until the test calls what `asked` has for it. */
async function playing(t) {
  const asked = new Map();
  for (const part of PARTS) {
    const load = part.load.bind(part);
    part.provide(null);
    t.mock.method(part, "load", () => new Promise((settle) => asked.set(part, settle)));
    part.arrive = async () => {
      asked.get(part)(await load());
      await rig.advance(0);
    };
  }
  const rig = await new Rig(t).start({}, connect);
  await welcome(rig, "calls.json");
  assert.deepEqual([rig.client.status, asked.size], ["connected", 0]);
  return { rig, asked, has: (name) => rig.client.ui.findAll(name).length > 0 };
}

const amend = (changes) => frame("", [[EventTag.AMEND, "hud", plain(changes)]]);
const NEEDS = {
  "a class with a step": [schema({ step: {} }), PREDICTION],
  "a map": [schema({ is_map: true }), MAPS],
  "a look with dots": [schema({ look: ["Canvas", {}, [["thinkwheel.Points"]]] }), SWARMS],
  "a heat map on a screen": [show("a", ["Row", {}, [["thinkwheel.Tiles"]]]), HEAT_MAPS],
  "a chart in place of a tree": [amend({ node: CHART }), CHARTS],
  "a chart added deep in a tree": [
    amend({ children: [["edit", 0, { children: [["add", CHART]] }]] }),
    CHARTS,
  ],
};

for (const [name, [message, part]] of Object.entries(NEEDS)) {
  test(`${name} holds back what follows, and asks for its own code alone`, async (t) => {
    const { rig, asked, has } = await playing(t);
    await rig.receive(show("hud", ["Column", {}, [["Row"]]]));
    await rig.receive(message);
    await rig.receive(show("later", ["Box", { name: "later" }]));
    assert.deepEqual([[...asked.keys()], has("later")], [[part], false]);
    await part.arrive();
    assert.deepEqual([rig.client.status, has("later")], ["connected", true]);
  });
}

test("a second part holds the line again, and an ending is heard in its turn", async (t) => {
  const { rig, has } = await playing(t);
  await rig.receive(show("a", CHART));
  await rig.receive(schema({ step: {} }));
  await rig.receive([ToClient.GOODBYE, "kicked", "", false, null]);
  await rig.cut();
  await CHARTS.arrive();
  assert.deepEqual([has("plot"), rig.client.status], [true, "connected"]);
  await PREDICTION.arrive();
  assert.equal(rig.client.closed.code, "kicked");
});

test("a client that closes meanwhile applies nothing", async (t) => {
  const { rig, has } = await playing(t);
  await rig.receive(show("a", CHART));
  await rig.receive(show("later", ["Box", { name: "later" }]));
  await rig.client.close();
  await CHARTS.arrive();
  assert.deepEqual([has("plot"), has("later")], [false, false]);
});

test("a chart or a heat map that a page builds is shown at once", () => {
  for (const part of PARTS) part.provide(null);
  const tree = new UiTree();
  const heat = ui.Tiles(ui.bind({ id: 1 }, "heat"), { name: "heat" });
  tree.show("a", ui.Row(ui.Chart([1, 2], { name: "plot" }), heat));
  const kinds = ["plot", "heat"].map((name) => tree.find(name).constructor.name);
  assert.deepEqual(kinds, ["Chart", "Tiles"]);
});
