import { readdirSync } from "node:fs";
import { test } from "node:test";
import { PREDICTION } from "../../src/session.js";
import { readVectors, VECTORS } from "../support/notation.js";
import { runScript } from "../support/script.js";

await PREDICTION.load(); // which takes real time

// tests/browser/test_node.py names a script that it has recorded from a real server.
const recorded = process.env.THINKWHEEL_SCRIPT;
const files = readdirSync(VECTORS).filter((f) => f.endsWith(".json") && f !== "msgpack.json");

for (const file of recorded ? [recorded] : files) {
  const { schema, cases, spectate } = readVectors(file);
  for (const { name, steps } of cases) test(name, (t) => runScript(t, steps, schema, spectate));
}
