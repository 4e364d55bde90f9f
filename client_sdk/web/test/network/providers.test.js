import assert from "node:assert/strict";
import { test } from "node:test";
import { RpcError } from "../../src/index.js";
import { frame, joined, welcome } from "../support/game.js";

const request = (name = "pick", serial = 1) => frame("", [[2, serial, "Prompts", name, new Map()]]);

async function answerOf(rig, name) {
  await rig.receive(request(name));
  await rig.advance(2);
  return rig.takeSent()[0].slice(2);
}

test("the newest provider wins, until it is withdrawn", async (t) => {
  const provide = [{ pick: () => "plain", Prompts: { pick: async () => "grouped" } }];
  const rig = await joined(t, "calls.json", "", { provide });
  const withdraw = rig.client.provide({ pick: () => "newest" });
  assert.equal((await answerOf(rig))[0], "newest");
  withdraw();
  assert.equal((await answerOf(rig))[0], "grouped");
});

test("only declared functions can be reached", async (t) => {
  const wipe = t.mock.fn();
  const rig = await joined(t, "calls.json", "", { provide: [{ wipe }] });
  assert.equal((await answerOf(rig, "wipe"))[1], "not_provided");
  assert.equal(wipe.mock.callCount(), 0);
});

test("an RpcError reaches the server, and another error's text does not", async (t) => {
  const rig = await joined(t, "calls.json");
  const logged = t.mock.method(console, "error", () => {});
  rig.client.provide({ pick: () => Promise.reject(new RpcError("not now")) });
  assert.deepEqual(await answerOf(rig), [null, "refused", "not now"]);
  rig.client.provide({ pick: () => JSON.parse("secret") });
  assert.deepEqual(await answerOf(rig), [null, "internal", "it failed on the client"]);
  assert.equal(logged.mock.callCount(), 1);
});

test("an answer for a lost session is not sent into the next", async (t) => {
  const waiting = [];
  const provide = [{ pick: () => new Promise((resolve) => waiting.push(resolve)) }];
  const rig = await joined(t, "calls.json", "", { provide });
  await rig.receive(request());
  await rig.cut();
  await rig.advance(1);
  await welcome(rig, "calls.json", "", "s2");
  waiting[0]("stale");
  await rig.advance(0);
  assert.deepEqual(rig.takeSent(), []);
});

test("requests that nothing provides do not pile up while timers stand still", async (t) => {
  const rig = await joined(t, "calls.json");
  for (let count = 0; count < 100; count++) {
    rig.now += 0.25;
    await rig.receive(request("pick", 0));
  }
  assert.ok(rig.timers.size <= 5);
});
