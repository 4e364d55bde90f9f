import assert from "node:assert/strict";
import { test } from "node:test";
import { join, prepare } from "../../src/connecting.js";
import { Client, connect, listWorlds } from "../../src/index.js";
import { encode } from "../../src/wire/msgpack.js";
import { frame, joined, welcome } from "../support/game.js";
import { Rig } from "../support/rig.js";

const BLOB = "03 00 00 02 64";

test("retries back off with jitter, and end", async (t) => {
  const rig = await joined(t, "calls.json", "", { reconnectSeconds: 30 });
  rig.isReachable = false;
  await rig.cut();
  await rig.advance(40);
  const times = rig.sockets.map((socket) => socket.dialledAt);
  const shares = times.slice(1).map((at, n) => (at - times[n]) / Math.min(0.25 * 2 ** n, 4));
  assert.ok(shares.every((share) => share >= 0.5 && share <= 1));
  assert.ok(new Set(shares).size > 5 && times.at(-1) >= 30);
  assert.equal(rig.client.closed.code, "lost");
  assert.equal(rig.timers.size, 0);
});

test("a first connection that fails is not tried again", async (t) => {
  const rig = await Object.assign(new Rig(t), { isReachable: false }).start();
  assert.equal(rig.failure.message, "lost: cannot connect to ws://game.test/play");
  assert.equal(rig.timers.size, 0);
});

test("a misspelt option is refused before anything is dialled", async (t) => {
  for (const start of [connect, listWorlds]) {
    const rig = await new Rig(t).start({ wrold: "Arena" }, start);
    assert.match(rig.failure.message, /has no option wrold; it has world, /);
    assert.equal(rig.sockets.length, 0);
  }
});

test("options that cannot be honoured are refused", async (t) => {
  const both = await new Rig(t).start({ name: "eu-1", create: {} });
  assert.match(both.failure.message, /name or create, not both/);
  const numbered = await new Rig(t).start({ labels: { level: 3 } });
  assert.match(numbered.failure.message, /the label level must be text/);
});

test("a send that the server would refuse unheard throws", async (t) => {
  const rig = await joined(t, "calls.json", BLOB);
  assert.throws(() => rig.client.entities.get(3).send("hti"), { code: "unknown_function" });
  assert.deepEqual(rig.takeSent(), []);
});

test("bytes are counted, and onReply hears how each call ended", async (t) => {
  const rig = await joined(t, "calls.json", BLOB);
  const { client } = rig;
  const [sent, received, heard] = [client.bytesSent, client.bytesReceived, []];
  client.onReply((handler, seconds, error) => heard.push([handler.function, seconds, error.code]));
  const refused = assert.rejects(client.entities.get(3).call("hit", {}, { timeout: 2 }));
  await rig.advance(3);
  await refused;
  await rig.receive(frame(""));
  assert.deepEqual(heard, [["hit", 2, "timeout"]]);
  assert.ok(client.bytesSent > sent);
  assert.equal(client.bytesReceived - received, encode(frame("")).length);
});

test("a token function is asked on each attempt, and may fail for a while", async (t) => {
  let asked = 0;
  const token = async () => (++asked === 2 ? Promise.reject(new Error("offline")) : `t${asked}`);
  const rig = await new Rig(t).start({ token });
  assert.equal(rig.takeSent()[0][4], "t1");
  await welcome(rig, "calls.json");
  await rig.cut();
  await rig.advance(1);
  assert.equal(rig.takeSent()[0][4], "t3");
});

test("close leaves at once, and leaves no timer behind", async (t) => {
  const rig = await joined(t, "calls.json", BLOB);
  const blob = rig.client.entities.get(3);
  const call = blob.call("hit");
  const closing = rig.client.close();
  assert.deepEqual([rig.client.status, rig.socket.closedWith], ["closed", 1000]);
  await assert.rejects(call, { code: "outcome_unknown" });
  await assert.rejects(blob.call("hit"), { code: "disconnected" });
  await closing;
  assert.equal((await rig.client.waitClosed()).code, "left");
  assert.equal(rig.timers.size, 0);
});

test("closing from a status callback stops the reconnection", async (t) => {
  const rig = await joined(t, "calls.json");
  rig.client.onStatus(() => rig.client.close());
  await rig.cut();
  await rig.advance(10);
  assert.deepEqual([rig.client.status, rig.sockets.length], ["closed", 1]);
});

for (const stage of ["start", "token", "handshake", "play"]) {
  test(`a signal aborts at the ${stage}`, async (t) => {
    const controller = new AbortController();
    const { signal } = controller;
    let giveToken = () => {};
    const slowToken = new Promise((give) => {
      giveToken = give;
    });
    const token = stage === "token" ? () => slowToken : null;
    if (stage === "start") controller.abort();
    const rig = await new Rig(t).start({ signal, token });
    if (stage === "play") await welcome(rig, "calls.json");
    controller.abort();
    giveToken("late");
    await rig.advance(0);
    if (stage === "play") assert.equal(rig.client.closed.code, "left");
    else assert.equal(rig.failure, signal.reason);
    const closes = rig.sockets.map((socket) => socket.closedWith);
    assert.deepEqual(closes, ["handshake", "play"].includes(stage) ? [1000] : []);
  });
}

test("an attempt that is called off at once opens no socket", async (t) => {
  const controller = new AbortController();
  const starting = new Rig(t).start({ signal: controller.signal });
  controller.abort();
  assert.deepEqual((await starting).sockets, []);
});

test("a message that is too big is not sent again for ever", async (t) => {
  const rig = await joined(t, "calls.json");
  await rig.cut(1009);
  assert.equal(rig.client.closed.code, "over_limit");
});

test("a corrupt frame ends the connection with its cause", async (t) => {
  const rig = await joined(t, "calls.json");
  t.mock.method(console, "error", () => {});
  await rig.receive(frame("09 01 00"));
  assert.match(rig.client.closed.message, /^malformed: .*entity 9/);
});

test("a timer that runs a minute late does not take a live server for lost", async (t) => {
  const rig = await joined(t, "calls.json");
  for (let minute = 0; minute < 5; minute++) {
    rig.now += 60;
    await rig.advance(0); // before the messages that are waiting
    await rig.receive([4, rig.now]);
  }
  assert.deepEqual([rig.client.status, rig.takeSent().length], ["connected", 5]);
});

test("a hidden page reconnects with no timer", async (t) => {
  const rig = await joined(t, "calls.json");
  globalThis.document = Object.assign(new EventTarget(), { hidden: true });
  t.after(() => delete globalThis.document);
  rig.isReachable = false;
  await rig.cut();
  assert.equal(rig.sockets.length, 2);
  document.dispatchEvent(new Event("visibilitychange"));
  assert.equal(rig.sockets.length, 3);
  await rig.client.close();
});

test("a line that tries while it is seen rests while it is not", async (t) => {
  globalThis.document = Object.assign(new EventTarget(), { hidden: false });
  t.after(() => delete globalThis.document);
  const rig = await new Rig(t).start({}, (url, options) => {
    const session = prepare(url, options, true);
    return join(session, new Client(session), options);
  });
  await welcome(rig, "calls.json");
  rig.isReachable = false;
  await rig.cut();
  await rig.advance(200);
  assert.ok(rig.socket.dialledAt > 195);
  document.hidden = true;
  await rig.advance(200);
  assert.ok(rig.socket.dialledAt <= 200);
  Object.assign(rig, { isReachable: true });
  Object.assign(document, { hidden: false }).dispatchEvent(new Event("visibilitychange"));
  await rig.advance(0);
  await welcome(rig, "calls.json");
  assert.equal(rig.client.status, "connected");
});

test("only so many calls wait for a connection", async (t) => {
  const rig = await joined(t, "calls.json", BLOB);
  const blob = rig.client.entities.get(3);
  await rig.cut();
  for (let count = 0; count < 1024; count++) blob.send("hit");
  assert.throws(() => blob.send("hit"), { code: "over_limit" });
});

test("with no WebSocket, it says what Node needs", async (t) => {
  const original = Object.getOwnPropertyDescriptor(globalThis, "WebSocket");
  t.after(() => original && Object.defineProperty(globalThis, "WebSocket", original));
  delete globalThis.WebSocket;
  await assert.rejects(connect("ws://game.test"), /--experimental-websocket/);
});

test("a dial that hangs is given up", async (t) => {
  const WebSocket = class {
    close() {}
  };
  const rig = await new Rig(t).start({ WebSocket });
  await rig.advance(4);
  assert.match(rig.failure.message, /cannot connect/);
});

test("a redirect cannot take the token out of TLS", async (t) => {
  const overTls = (_, options) => connect("https://game.test/", options);
  const rig = await new Rig(t).start({ token: "secret" }, overTls);
  await rig.receive([5, "ws://game.test/", "main", null]);
  assert.deepEqual([rig.failure.code, rig.sockets.length], ["refused", 1]);
});

test("an entity from before a move cannot be called", async (t) => {
  const rig = await joined(t, "calls.json", BLOB);
  const old = rig.client.entities.get(3);
  await rig.receive([3, "moved", "", false, ["Room", "cellar", new Map()]]);
  await welcome(rig, "calls.json", BLOB, "s2", "w2");
  assert.deepEqual([old.alive, rig.client.entities.get(3).alive], [false, true]);
  assert.throws(() => old.send("hit"), { code: "no_target" });
});

test("a listing is one message, or a refusal", async (t) => {
  const options = { world: "Room", labels: { mode: "duel" }, after: "a", limit: 1 };
  const labels = new Map([["mode", "duel"]]);
  const rig = await new Rig(t).start(options, listWorlds);
  assert.deepEqual(rig.takeSent()[0].slice(8, 12), [labels, null, null, ["a", 1]]);
  await rig.receive([6, [["b", labels, 1, 2, false]], "b"]);
  const worlds = [{ name: "b", labels, players: 1, maxPlayers: 2, locked: false }];
  assert.deepEqual(rig.client, { worlds, next: "b" });

  await rig.start({}, listWorlds);
  await rig.receive([3, "unknown_world", "choose a world", false]);
  assert.deepEqual([rig.failure.code, rig.timers.size], ["unknown_world", 0]);
});
