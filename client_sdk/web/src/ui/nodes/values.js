/** What a property can hold besides plain data: bindings, grants and calls. */

import { entriesOf, toCanonical } from "../../values/plain.js";

/** @import {FunctionHandler} from "../../handler.js" */

/** Text around one field: {} {:,} {:03d} {:.1f} {:,.2f} {:.0%} {:clock} */
export const FORMAT = /^([^{}]*)\{(?::(clock|,|0[1-9]d|,?\.[0-6][f%]))?\}([^{}]*)$/;

/**
 * A parameter that the client fills in.
 * @typedef {object} Placeholder
 * @property {"value" | "item" | "dragged" | "this" | "point" | "cell" | "member" | "axis" | "held" | "aim"} kind
 * @property {string} [control]
 * @property {0 | 1} [axis]
 * @property {readonly string[]} [negative]
 * @property {readonly string[]} [positive]
 * @property {readonly string[]} [controls]
 * @property {readonly string[]} [sticks]
 * @property {number} [entity]
 */

/** A server's handler as the client sees it: a token, and the parameters left to fill in. */
export class Grant {
  /**
   * @param {number | string} token
   * @param {Map<string, Placeholder>} fill
   * @param {boolean} [owed] It ends what another began, and counts from a node that has gone too.
   */
  constructor(token, fill, owed = false) {
    this.token = token;
    this.fill = fill;
    this.owed = owed;
  }
}

/** @type {ReadonlyMap<string, string>} The events that begin something, and those that end it. */
export const ENDS = new Map(
  Object.entries({ down: "up", drag_start: "drag_end", enter: "exit", select: "deselect" }),
);

/** An rpc, and the parameters left to fill in. */
export class Call {
  /**
   * @param {FunctionHandler} handler
   * @param {Map<string, Placeholder>} fill
   */
  constructor(handler, fill) {
    this.handler = handler;
    this.fill = fill;
  }
}

/**
 * @typedef {object} Steps
 * @property {boolean} [countdown] Turns a world time into the seconds left.
 * @property {number | null} [scale] Multiplies.
 * @property {Iterable<readonly [unknown, unknown]> | null} [table] Picks by value: a Map, or pairs.
 * @property {string | null} [format] Makes text.
 * @property {unknown} [default] Stands in when the path or the table gives nothing.
 */

/** A property that follows a replicated field. The steps apply in the order of the fields. */
export class Binding {
  /**
   * @param {number | "this" | "item"} source
   * @param {readonly string[]} [path]
   * @param {Steps} [steps]
   */
  constructor(source, path = [], steps = {}) {
    this.source = source;
    this.path = path;
    this.countdown = steps.countdown ?? false;
    this.scale = steps.scale ?? null;
    this.table = steps.table ? [...steps.table] : null;
    this.format = steps.format ?? null;
    this.default = steps.default ?? null;
  }

  /** Is it a List's element itself? */
  get isItem() {
    const stepped = this.countdown || this.scale !== null || this.table || this.format;
    return this.source === "item" && !this.path.length && !stepped;
  }
}

/** The element that a row of a `List` shows. */
export const item = Object.freeze(new Binding("item"));

/** The entity that a look belongs to. */
export const self = Object.freeze(new Binding("this"));

/**
 * Tie a property to a field of an entity, a world, `ui.this` or `ui.item`.
 * @param {{readonly id: number} | Binding} source
 * @param {string} [path] Dotted. It may pass through Structs, references, Maps and lists.
 * @param {Steps} [steps]
 */
export function bind(source, path = "", steps = {}) {
  if (steps.format && !FORMAT.test(steps.format)) {
    throw new RangeError(
      `ui.bind: format ${JSON.stringify(steps.format)} must hold exactly one field, written like ` +
        "{}, {:,}, {:03d}, {:.1f}, {:,.2f}, {:.0%} or {:clock}",
    );
  }
  const names = path ? path.split(".") : [];
  if (names.some((name) => !name || name.startsWith("_"))) {
    throw new RangeError(`ui.bind: ${JSON.stringify(path)} is not a dotted path of public names`);
  }
  const from = source instanceof Binding ? source.source : source?.id;
  if (from === undefined) {
    throw new TypeError(`ui.bind needs an entity, a world, ui.this or ui.item, not ${source}`);
  }
  const table = steps.table && toCanonical([...steps.table]);
  return new Binding(from, names, { ...steps, table });
}

/**
 * Data with a Map for each plain object, so that no text of a player's is an object's key.
 * @param {any} data
 * @returns {any}
 */
export function withMaps(data) {
  if (Array.isArray(data)) return data.map(withMaps);
  if (!(data instanceof Map || isPlainObject(data))) return data;
  return new Map(entriesOf(data).map(([key, value]) => [key, withMaps(value)]));
}

/**
 * @param {unknown} value
 * @returns {value is Record<string, any>}
 */
export function isPlainObject(value) {
  if (typeof value !== "object" || value === null) return false;
  return [null, Object.prototype].includes(Object.getPrototypeOf(value));
}
