import assert from "node:assert/strict";
import { test } from "node:test";
import { FunctionHandler } from "../src/index.js";

const hit = new FunctionHandler("Blob", "hit", { damage: 3, at: { x: 0.5, y: -0 } }, 7);

test("it equals itself after a round trip", () => {
  const names = new Map([["__proto__", new Set(["é"])]]);
  const rich = hit.withParameters({ names, next: hit, data: Uint8Array.of(1), no: null });
  assert.ok(FunctionHandler.fromJson(`\ufeff${rich.toJson()}`).equals(rich));
  assert.ok(FunctionHandler.fromMsgpack(rich.toMsgpack()).equals(rich));
  assert.ok(!rich.equals(hit));
  assert.ok(!hit.withParameters({ damage: "3" }).equals(hit));
});

test("its JSON is what Python writes", () => {
  const parameters = '{"damage":3,"at":{"x":0.5,"y":-0.0}}';
  const json = `{"target_class":"Blob","function":"hit","parameters":${parameters},"target":7}`;
  assert.equal(hit.toJson(), json);
});

test("a 64-bit integer is exact or refused", () => {
  const big = hit.withParameters({ damage: 2n ** 53n + 1n });
  assert.equal(FunctionHandler.fromMsgpack(big.toMsgpack()).parameters.damage, 2n ** 53n + 1n);
  const read = () => FunctionHandler.fromJson(big.toJson()).parameters.damage;
  if ("rawJSON" in JSON) assert.equal(read(), 2n ** 53n + 1n);
  else assert.throws(read, /cannot read .* exactly/);
});

test("parameters are read and set on copies", () => {
  hit.getParameter("at").set("x", 9);
  assert.equal(hit.withParameters({ damage: 4 }).getParameter("damage"), 4);
  assert.deepEqual([hit.getParameter("damage"), hit.getParameter("at").get("x")], [3, 0.5]);
  assert.throws(() => hit.getParameter("toString"), { code: "missing_parameter" });
});

test("a value that cannot be sent names its parameter", () => {
  const loop = [];
  loop.push(loop);
  for (const bad of [NaN, Infinity, 2n ** 64n, "\ud800", () => {}, new Date(), [undefined], loop]) {
    assert.throws(() => hit.withParameters({ bad }), {
      code: "invalid_parameter",
      parameter: "bad",
      message: /^Blob\.hit: parameter bad: /,
    });
  }
});

test("malformed data is refused", () => {
  const start = '{"target_class":"A","function":"f"';
  const ends = [',"target":0}', ',"typo":1}', ',"parameters":[]}', ""];
  for (const json of ["{}", "3", "null", ...ends.map((end) => start + end)]) {
    assert.throws(() => FunctionHandler.fromJson(json), { code: "malformed" }, json);
  }
});

test("it runs only an object's public methods", () => {
  const target = { health: 10, _secret() {} };
  target.hit = function ({ damage }) {
    return this.health - damage;
  };
  assert.equal(hit.execute(target), 7);
  for (const name of ["_secret", "constructor", "toString", "health"]) {
    const handler = new FunctionHandler("Blob", name);
    assert.throws(() => handler.execute(target), { code: "unknown_function" });
  }
});
