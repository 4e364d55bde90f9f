/** Checks a constructor's arguments, and puts them in the form that a Node holds. */

import { FunctionHandler } from "../../handler.js";
import { parseColor } from "../materials.js";
import { ACTIONS, Node, OURS } from "../nodes/node.js";
import { Binding, bind, Call, isPlainObject, withMaps } from "../nodes/values.js";
import { accept } from "../props.js";
import { COLORS } from "../theme.js";
import { Action } from "./actions.js";

/** @import {Props} from "../nodes/node.js" */
/** @import {Property} from "./props.js" */

/**
 * A string or a binding becomes a Text, a list is spliced in, and null and false are skipped.
 * @typedef {Node | string | Binding | false | null | undefined} One
 * @typedef {One | readonly (One | readonly One[])[]} Child
 */

const PAIRS = new Map().set("size", ["width", "height"]).set("position", ["x", "y"]);
const STORED_APART = ["cursor", "tooltip", "start_hidden", "touch_only"]; // from a Custom node's data

/**
 * @param {string} kind
 * @param {Record<string, Property<any>>} allowed
 * @param {unknown[]} given Children, and last of all perhaps the properties.
 * @param {Props} [fixed] Any data, under its names on the wire.
 */
export function build(kind, allowed, given, fixed = {}) {
  const [last, title] = [given.at(-1), kind.replace(OURS, "")];
  const named = isPlainObject(last) ? Object.entries(last) : null;
  const props = Object.entries(fixed).map(([name, value]) => [name, withMaps(value)]);
  /** @type {Map<string, unknown>} */
  const actions = new Map();
  for (let [name, value] of named ?? []) {
    if (!Object.hasOwn(allowed, name)) {
      const loose = name.replaceAll("_", "").toLowerCase();
      const close = Object.keys(allowed).find((known) => known.toLowerCase() === loose);
      throw new TypeError(
        `ui.${title} has no property ${name}${close ? `; did you mean ${close}?` : ""}`,
      );
    }
    /** @type {string[]} */
    const names = PAIRS.get(name) ?? [name.replace(/[A-Z]/g, "_$&").toLowerCase()];
    if (names[0].startsWith("on_") && (value instanceof Action || Array.isArray(value))) {
      const steps = [value].flat();
      const own = steps.filter((step) => step instanceof Action);
      if (steps.length > own.length + 1) {
        throw new TypeError(`ui.${title}: ${name} takes actions, and at most one other handler`);
      }
      const pairs = own.map(({ verb, target }) => [verb, target]);
      if (pairs.length) actions.set(names[0].slice("on_".length), pairs);
      value = steps.find((step) => !(step instanceof Action));
    }
    if (value === null || value === undefined) continue;
    const isSquare = name === "size" && typeof value === "number";
    const values = isSquare ? [value, value] : PAIRS.has(name) ? value : [value];
    const problem =
      Array.isArray(values) && values.length === names.length
        ? names.map((each, i) => problemWith(each, values[i], allowed[name])).find(Boolean)
        : "expected a pair, though each half may be a binding";
    if (problem) throw new TypeError(`ui.${title}: bad ${name} ${String(value)}: ${problem}`);
    for (const [i, each] of names.entries()) {
      props.push([STORED_APART.includes(each) ? OURS + each : each, held(each, values[i])]);
    }
  }
  if (actions.size) props.push([ACTIONS, actions]);
  const children = (named ? given.slice(0, -1) : given).flat(Infinity);
  return new Node(
    kind,
    Object.fromEntries(props),
    children.flatMap((child) => asNode(title, child)),
  );
}

/** @type {(name: string, value: unknown, property: Property<any>) => string | undefined} */
function problemWith(name, value, { choices }) {
  if (name.startsWith("on_")) {
    const runs = typeof value === "function" || value instanceof FunctionHandler;
    return runs ? undefined : "expected a function or a FunctionHandler";
  }
  if (value instanceof Binding) {
    if (["name", "key", "start_hidden", "touch_only"].includes(name)) return "it cannot be bound";
    return literalsOf(value)
      .map((each) => problemWith(name, each, { choices }))
      .find(Boolean);
  }
  if (choices && !choices.includes(value)) return `expected one of ${choices.join(", ")}`;
  if (name.endsWith("color") || (name === "fog" && typeof value === "string"))
    return colorProblem(value);
  return accept(name, value) === null ? "it has the wrong type, or is out of range" : undefined;
}

/** @param {Binding} binding Return what its table and its default can give. */
export function literalsOf({ format, table, default: otherwise }) {
  const picks = format ? [] : (table ?? []).map(([, pick]) => pick);
  return [...picks, otherwise].filter((each) => each !== null);
}

/** @param {unknown} color */
function colorProblem(color) {
  if (parseColor(color, new Map(Object.entries(COLORS)))) return undefined;
  return `a color is #rgb, #rgba, #rrggbb, #rrggbbaa or one of ${Object.keys(COLORS).join(", ")}`;
}

/** @param {string} color */
export function checkColor(color) {
  const problem = colorProblem(color);
  if (problem) throw new TypeError(problem);
  return color;
}

/** @type {(name: string, value: any) => unknown} */
function held(name, value) {
  if (name.startsWith("on_") && value instanceof FunctionHandler) return new Call(value, new Map());
  if (name === "animations") return withMaps(value);
  return name === "follow" && !(value instanceof Binding) ? bind(value).source : value;
}

/** @type {(kind: string, child: unknown) => Node | Node[]} */
function asNode(kind, child) {
  if (child instanceof Node) return child;
  if (typeof child === "string" || child instanceof Binding)
    return new Node("Text", { text: child });
  if (child === null || child === undefined || child === false) return [];
  throw new TypeError(`ui.${kind}: a child must be a node, a string or a binding, not ${child}`);
}
