import assert from "node:assert/strict";
import { test } from "node:test";
import { constants, deflateRawSync } from "node:zlib";
import { inflate } from "../../src/wire/inflate.js";

let seed = 1;
function below(bound) {
  seed = (seed * 48271) % 2147483647;
  return seed % bound;
}

/** Noise of a few or many symbols, with repeats of any length from any distance. */
function sample() {
  const bytes = new Uint8Array(below(8193));
  const [symbols, repeats] = [2 ** below(9), 1 + below(200)];
  for (let at = 0; at < bytes.length; ) {
    if (!at || below(repeats)) bytes[at++] = below(1 + below(symbols));
    else {
      const back = 1 + below(at);
      for (let left = below(300); left && at < bytes.length; left--, at++) {
        bytes[at] = bytes[at - back];
      }
    }
  }
  return bytes;
}

test("it reads whatever zlib writes", () => {
  const strategies = [constants.Z_DEFAULT_STRATEGY, constants.Z_FIXED, constants.Z_HUFFMAN_ONLY];
  for (let turn = 0; turn < 150; turn++) {
    const bytes = sample();
    const settings = { level: below(10), memLevel: 1 + below(9), strategy: strategies[turn % 3] };
    assert.deepEqual(inflate(deflateRawSync(bytes, settings), 8192), bytes);
  }
});

test("it refuses data that is cut short, too long or of no kind", () => {
  const deflated = deflateRawSync(new Uint8Array(100));
  assert.throws(() => inflate(deflated.subarray(0, -1), 100), /ends too soon/);
  assert.throws(() => inflate(deflated, 99), /too long/);
  assert.throws(() => inflate(Uint8Array.of(7), 99), /unknown kind/);
});
