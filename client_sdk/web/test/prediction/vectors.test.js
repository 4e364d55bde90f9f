/** The browser's run of tests/conformance/prediction.json. */

import assert from "node:assert/strict";
import test from "node:test";
import { Interpreter, Run } from "../../src/prediction/interpreter.js";
import { Kind } from "../../src/replica/kind.js";
import { described, readVectors } from "../support/notation.js";

const { fields, start, cases } = readVectors("../prediction.json");

for (const { name, code, after, raises } of cases) {
  test(name, () => {
    const kind = new Kind({ name: "A", bases: [], fields, rpcs: {}, step: { functions: [code] } });
    const [interpreter, state] = [new Interpreter(kind), Object.values(start)];
    const run = () => interpreter.call(new Run(null, { kind }, state, null), 0);
    if (raises) assert.throws(run, { name: /RangeError|BadValue/ });
    else run();
    assert.deepEqual(described(state), Object.values({ ...start, ...after }));
  });
}
