import assert from "node:assert/strict";
import { test } from "node:test";
import * as peer from "@msgpack/msgpack";
import { BadValue } from "../../src/index.js";
import { decode, encode } from "../../src/wire/msgpack.js";
import { hex, plain, readVectors } from "../support/notation.js";

const vectors = readVectors("msgpack.json");

test("it reads and writes the same bytes as msgspec", () => {
  for (const [bytes, value] of vectors.both_ways) {
    assert.deepEqual(decode(hex(bytes)), plain(value));
    assert.deepEqual(encode(plain(value)), hex(bytes));
  }
  for (const [bytes, value] of vectors.read_only)
    assert.deepEqual(decode(hex(bytes)), plain(value));
});

test("it refuses what is not one whole value", () => {
  for (const bytes of vectors.refused) assert.throws(() => decode(hex(bytes)), bytes);
  assert.throws(() => decode(new Uint8Array(100_000).fill(0x91)), /nested/);
});

test("it refuses to write what would be changed on the way", () => {
  for (const value of [undefined, "a\ud800", 2n ** 64n, -(2n ** 63n) - 1n, {}, new Set()]) {
    assert.throws(() => encode([value]), BadValue);
  }
});

test("a number that may have been rounded leaves as a float", () => {
  assert.equal(encode(2 ** 53 - 1)[0], 0xcf);
  assert.equal(encode(2 ** 53)[0], 0xcb);
});

function withMaps(value) {
  if (Array.isArray(value)) return value.map(withMaps);
  return value?.constructor === Object ? new Map(withMaps(Object.entries(value))) : value;
}

function agreesWithPeer(value) {
  const theirs = new Uint8Array(peer.encode(value));
  assert.deepEqual(encode(withMaps(value)), theirs);
  assert.deepEqual(decode(theirs), withMaps(value));
}

test("it agrees with @msgpack/msgpack at each boundary of length and size", () => {
  for (const length of [0, 15, 16, 31, 32, 255, 256, 65535, 65536]) {
    const items = Array.from({ length }, (_, index) => [`k${index}`, index]);
    agreesWithPeer(["x".repeat(length), new Uint8Array(length).fill(7), Array(length).fill(1)]);
    agreesWithPeer(Object.fromEntries(items));
  }
  for (let bits = 1; bits < 53; bits++) {
    agreesWithPeer([-1, 0, 1].flatMap((near) => [2 ** bits + near, -(2 ** bits) + near]));
  }
});

test("it agrees with @msgpack/msgpack on seeded random values", () => {
  let seed = 1;
  const below = (limit) => {
    seed = (seed * 48271) % 0x7fffffff;
    return seed % limit;
  };
  const some = (make) => Array.from({ length: below(7) }, make);
  const text = () => some(() => ["a", "é", "界", "🙂", "\0"][below(5)]).join("");
  const value = (depth) =>
    [
      () => [null, true, false][below(3)],
      () => below(2 ** 31) - 2 ** 30,
      () => below(1e6) / 7 + 0.01,
      text,
      () => Uint8Array.from(some(() => below(256))),
      () => some(() => value(depth - 1)),
      () => Object.fromEntries(some(() => [text(), value(depth - 1)])),
    ][below(depth ? 7 : 5)]();
  for (let round = 0; round < 2000; round++) agreesWithPeer(value(4));
});
