/** The browser's side of tests/support/three_places.py: reads a script, and prints what it gave. */

import { readFileSync } from "node:fs";
import { FUNCTIONS } from "../../src/prediction/arithmetic.js";
import { inputOf, Runner } from "../../src/prediction/runner.js";
import { Replica } from "../../src/replica/replica.js";
import { ToClient } from "../../src/wire/messages.js";
import { decode } from "../../src/wire/msgpack.js";
import { classSchema } from "../../src/wire/schema.js";
import { described, hex, plain } from "./notation.js";

let replica, runner, state, last;

function receive([tag, ...items]) {
  if (tag === ToClient.WELCOME) {
    replica = new Replica({});
    replica.restart(items[3], items[6]);
    runner = new Runner(replica);
    receive(items[5]);
  } else if (tag === ToClient.SCHEMA) replica.declare(items[0].map(classSchema));
  else if (tag === ToClient.FRAME) runner.note(replica.apply([items[2]], false));
}

const actions = {
  receive: (bytes) => receive(decode(hex(bytes))),
  start(id) {
    [state, last] = [replica.states.get(id).values.slice(), null];
  },
  step(id, given) {
    const entity = replica.states.get(id);
    const { step, byName } = entity.kind;
    try {
      last = inputOf(step, Object.fromEntries(plain(given)), last);
    } catch (error) {
      return { refused: error.code, parameter: error.parameter };
    }
    const { isIdle, error } = runner.run(entity, state, last, () => {});
    const fields = (step.writes ?? []).map((name) => [name, state[byName.get(name).index]]);
    return described({ fields: Object.fromEntries(fields), is_idle: isIdle, raises: !!error });
  },
  calculate(name, ...values) {
    try {
      const result = FUNCTIONS[name](...plain(values));
      const type = { bigint: "int", number: "float", boolean: "bool" }[typeof result];
      return [type, described(result)];
    } catch {
      return ["raises", null];
    }
  },
};

const script = JSON.parse(readFileSync(0, "utf8"));
const results = script.map(([action, ...values]) => actions[action](...values));
console.log(JSON.stringify(results.filter((result) => result !== undefined)));
