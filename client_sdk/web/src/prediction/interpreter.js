/** Running a predicted method. Its code is turned into closures once, and they run each step. */

import { BadValue } from "../errors.js";
import { FUNCTIONS, fail, halfToEven, isTrue, NO_CONTACT, toIndex } from "./arithmetic.js";

/**
 * @import {Kind} from "../replica/kind.js"
 * @import {EntityState} from "../replica/state.js"
 * @import {Slid} from "./sliding.js"
 * @typedef {{stored: (name: string) => any}} Fields
 * @typedef {(run: Run) => any} Closure
 *
 * @typedef {object} Host All that a step can learn of the world.
 * @property {Fields | undefined} world
 * @property {Fields | null} map
 * @property {(mover: EntityState, x: number, y: number, dx: number, dy: number) => Slid} slide
 */

/** One step of one entity. */
export class Run {
  /** @type {unknown[]} */
  locals = [];
  /** @type {string | null} The "break", "continue" or "return" that is under way. */
  exit = null;
  /** @type {unknown} */
  result = null;
  hasReachedServer = false;
  hasTeleported = false;

  /**
   * @param {Host} host
   * @param {EntityState} entity
   * @param {any[]} state
   * @param {(name: string) => unknown} emit
   */
  constructor(host, entity, state, emit) {
    this.host = host;
    this.entity = entity;
    this.state = state;
    this.emit = emit;
  }
}

export class Interpreter {
  #kind;
  #functions;

  /** @param {Kind} kind */
  constructor(kind) {
    this.#kind = kind;
    this.#functions = kind.step?.functions.map((code) => this.#build(code)) ?? [];
  }

  /** @type {(run: Run, number: number, ...values: unknown[]) => unknown} */
  call(run, number, ...values) {
    const callers = run.locals;
    run.locals = values;
    this.#functions[number](run);
    const result = run.exit ? run.result : null;
    [run.locals, run.exit] = [callers, null];
    return result;
  }

  /** @type {(code: any) => Closure} */
  #build(code) {
    if (!Array.isArray(code)) return () => code;
    const [name, ...operands] = code;
    const parts = operands.map((each) => this.#build(each));
    const [calculate, form] = [FUNCTIONS[name], FORMS[name]];
    if (calculate) return (run) => calculate(...parts.map((part) => part(run)));
    if (form) return (run) => form(run, ...parts);
    /** @type {(run: Run, ...values: any[]) => unknown} */
    const action = name === "call" ? this.call.bind(this) : ACTIONS[name];
    if (!action) throw new RangeError(`${this.#kind.name}'s step has no operation ${name}`);
    return (run) => action(run, ...parts.map((part) => part(run)));
  }
}

/** @type {(truth: boolean) => (run: Run, ...operands: Closure[]) => unknown} */
const firstThatIs =
  (truth) =>
  (run, ...operands) => {
    let value;
    for (const operand of operands) {
      value = operand(run);
      if (isTrue(value) === truth) break;
    }
    return value;
  };

/** @type {Record<string, (run: Run, ...operands: Closure[]) => unknown>} They choose what to run. */
const FORMS = {
  do(run, ...statements) {
    let value;
    for (const statement of statements) {
      value = statement(run);
      if (run.exit) break;
    }
    return value;
  },
  if: (run, test, body, otherwise) => (isTrue(test(run)) ? body(run) : otherwise(run)),
  for(run, slot, start, step, count, body) {
    for (let turn = 0n; turn < count(run); turn++) {
      run.locals[slot(run)] = BigInt(start(run)) + turn * BigInt(step(run));
      body(run);
      const { exit } = run;
      if (exit !== "return") run.exit = null;
      if (exit && exit !== "continue") return;
    }
  },
  and: firstThatIs(false),
  or: firstThatIs(true),
};

/** @type {(exit: string) => (run: Run, result?: unknown) => unknown} */
const leave = (exit) => (run, result) => Object.assign(run, { exit, result });

/** @type {(value: any, what: string) => any} */
const defined = (value, what) => (value === undefined ? fail(`${what} has no value`) : value);

/** @type {(run: Run, name: string) => {index: number, type: any}} */
const fieldOf = (run, name) => defined(run.entity.kind.byName.get(name), name);

/** @type {(map: Fields) => number[]} */
const cellSize = (map) => [map.stored("tile_size"), map.stored("tile_height")];

/** @type {Record<string, (run: Run, ...values: any[]) => unknown>} They are given values. */
const ACTIONS = {
  local: (run, slot) => defined(run.locals[slot], "a local"),
  set(run, slot, value) {
    run.locals[slot] = value;
    return value;
  },
  own: (run, name) => run.state[fieldOf(run, name).index],
  write,
  world: (run) => run.host.world,
  map: (run) => run.host.map,
  field: (_, holder, name) => defined(holder.stored(name), name),
  layer: (_, layers, name) => defined(layers.get(name), name),
  cell: (_, layer, cell) =>
    layer.get(...cell.map(toIndex).map(Number)) ??
    fail("a cell is outside its layer, or out of reach"),
  cell_at: (_, map, ...place) =>
    cellSize(map).map((side, axis) => FUNCTIONS.floor(Number(place[axis]) / side)),
  center_of: (_, map, cell) => cellSize(map).map((side, axis) => (Number(cell[axis]) + 0.5) * side),
  slide(run, dx, dy) {
    const [x, y] = [run.state[fieldOf(run, "x").index], run.state[fieldOf(run, "y").index]];
    const slid = run.host.slide(run.entity, x, y, Number(dx), Number(dy));
    place(run, slid.x, slid.y);
    return slid.sideX || slid.sideY ? { x: BigInt(slid.sideX), y: BigInt(slid.sideY) } : NO_CONTACT;
  },
  teleport(run, x, y) {
    place(run, x, y);
    run.hasTeleported = true;
    return null;
  },
  side: (_, contact, axis) => contact[axis],
  emit(run, name) {
    run.emit(name);
    return null;
  },
  server(run) {
    run.hasReachedServer = true;
  },
  break: leave("break"),
  continue: leave("continue"),
  return: leave("return"),
};

/** @type {(run: Run, name: string, value: unknown) => void} As on the server, -0 does not replace 0. */
function write(run, name, value) {
  const { index, type } = fieldOf(run, name);
  const stored = accepted(type, value);
  if (stored !== run.state[index]) run.state[index] = stored;
}

/** @type {(run: Run, x: unknown, y: unknown) => void} */
function place(run, x, y) {
  accepted(fieldOf(run, "y").type, y); // so that both are written, or neither
  write(run, "x", x);
  write(run, "y", y);
}

/**
 * A value as a field or a parameter stores it. Throws BadValue.
 * @type {(type: any, value: any) => any}
 */
export function accepted(type, value) {
  const isInt = typeof value === "bigint";
  let [stored, fits] = [value, type.kind === "bool" && typeof value === "boolean"];
  if (type.kind === "int") {
    fits = isInt && value >= type.low && value <= type.high;
    fits &&= !(value % BigInt(type.multiple_of ?? 1));
    if (!type.format?.endsWith("64")) stored = Number(value);
  } else if (type.kind === "enum") {
    if (isInt) stored = Number(value);
    fits = type.flags ? isInt : Object.values(type.members).includes(stored);
  } else if (type.kind === "float" && (isInt || typeof value === "number")) {
    const { ge, gt, le, lt } = type;
    stored = rounded(type, Number(value));
    fits = Number.isFinite(stored)
      ? !(stored < rounded(type, ge) || stored <= gt || stored > rounded(type, le) || stored >= lt)
      : !(Number.isFinite(Number(value)) || type.finite || (ge ?? gt ?? le ?? lt) !== undefined);
  }
  if (fits) return stored;
  const given = typeof value === "string" ? JSON.stringify(value) : value;
  throw new BadValue(`expected ${described(type)}, got ${given}`);
}

/** @param {any} type */
function described({ kind, name, low, high, ge = low, gt, le = high, lt, multiple_of }) {
  const limits = Object.entries({
    ">=": ge,
    ">": gt,
    "<=": le,
    "<": lt,
    "divisible by": multiple_of,
  })
    .filter(([, limit]) => limit != null)
    .map(([sign, limit]) => ` ${sign} ${limit}`);
  return `${name ?? kind}${limits.join(" and")}`;
}

/** @type {(type: any, number: number) => number} */
function rounded({ format, step }, number) {
  if (step) return (halfToEven(number / step) + 0) * step;
  return format === "f32" ? Math.fround(number) : number;
}
