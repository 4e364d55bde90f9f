/** One step of a predicted method, on a copy of its entity's fields. */

import { ErrorCode, HandlerError, messageOf } from "../errors.js";
import { accepted, Interpreter, Run } from "./interpreter.js";
import { Surroundings } from "./surroundings.js";

/**
 * @import {Kind} from "../replica/kind.js"
 * @import {Changes, Replica} from "../replica/replica.js"
 * @import {EntityState} from "../replica/state.js"
 * @import {Program} from "../wire/schema.js"
 *
 * @typedef {object} Outcome
 * @property {boolean} isIdle It changed no field, reached no server-only call and did not fail.
 * @property {unknown} error Or null.
 * @property {boolean} hasTeleported
 */

export class Runner {
  #surroundings;
  /** @type {WeakMap<Kind, Interpreter>} */
  #interpreters = new WeakMap();

  /** @param {Replica} replica */
  constructor(replica) {
    this.#surroundings = new Surroundings(replica);
  }

  /** @type {(changes: Changes) => void} Call it after each frame. */
  note(changes) {
    this.#surroundings.note(changes);
  }

  /**
   * Edits `state`. A step that fails keeps what it had written, as it does on the server.
   * @param {EntityState} entity
   * @param {any[]} state
   * @param {readonly unknown[]} values
   * @param {(name: string) => unknown} emit
   * @returns {Outcome}
   */
  run(entity, state, values, emit) {
    const interpreter = this.#interpreters.get(entity.kind) ?? new Interpreter(entity.kind);
    this.#interpreters.set(entity.kind, interpreter);
    const [run, before] = [new Run(this.#surroundings, entity, state, emit), state.slice()];
    try {
      interpreter.call(run, 0, ...values);
    } catch (error) {
      return { isIdle: false, error, hasTeleported: run.hasTeleported };
    }
    const isSame = state.every((value, n) => value === before[n] || Object.is(value, before[n]));
    const { hasReachedServer, hasTeleported } = run;
    return { isIdle: isSame && !hasReachedServer, error: null, hasTeleported };
  }
}

/**
 * Each parameter's value, as the server will round it. Throws HandlerError.
 * One that is not given rests, if it is an axis or a button, and otherwise stays as it was.
 * @type {(program: Program, given: Record<string, any>, last?: readonly any[] | null) => any[]}
 */
export function inputOf({ signature, first, resting }, given, last) {
  const { parameters } = signature;
  const title = `${signature.owner}.${signature.name}`;
  const values = parameters.map(({ name }, n) =>
    Object.hasOwn(resting, name) ? resting[name] : (last ?? first)[n],
  );
  for (const [name, value] of Object.entries(given)) {
    const index = parameters.findIndex((each) => each.name === name);
    if (index < 0) {
      const problem = `has no parameter ${JSON.stringify(name)}`;
      throw new HandlerError(ErrorCode.UNKNOWN_PARAMETER, title, problem, name);
    }
    try {
      values[index] = parameter(parameters[index].type, value);
    } catch (error) {
      const problem = `parameter ${name}: ${messageOf(error)}`;
      throw new HandlerError(ErrorCode.INVALID_PARAMETER, title, problem, name);
    }
  }
  return values;
}

/** @type {(type: any, value: any) => unknown} */
function parameter(type, value) {
  const isWhole = type.kind !== "float" && Number.isInteger(value);
  const stored = accepted(type, isWhole ? BigInt(value) : value);
  if (type.flags) {
    const known = Object.values(type.members).map((bits) => BigInt(bits));
    if (known.reduce((rest, bits) => rest & ~bits, BigInt(stored)))
      throw new RangeError(`${value} is not made of ${type.name}'s flags`);
  }
  return stored;
}
