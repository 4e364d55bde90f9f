import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";
import { plainFileName } from "../../src/wire/file_names.js";

const VECTORS = new URL("../../../../tests/conformance/file_names.json", import.meta.url);

test("a file's name is made plain", () => {
  for (const [given, plain] of JSON.parse(readFileSync(VECTORS, "utf8")))
    assert.equal(plainFileName(given), plain);
});
