// JSON in which every number keeps its digits. A double would round a 64-bit int.

/** @typedef {{rawJSON: string}} Digits `JSON.stringify` writes it as a bare number. */

/** @type {any} These are newer than the type library. */
const json = JSON;

export const isSupported = "rawJSON" in JSON;

/** @type {(text: string) => Digits} */
export const digits = (text) => json.rawJSON(text);

/** The text of a number that `parse` read, and "" for any other value. @param {any} value @returns {string} */
export const textOf = (value) => (json.isRawJSON(value) ? value.rawJSON : "");

/** In a draft: what a box holds, where that is no plain value. */
export class Typed {
  /** @param {string} text @param {{id: string, world: string}} [entity] */
  constructor(text, entity) {
    this.text = text;
    this.entity = entity;
  }
}

/** A value for a box to show, whatever type its parameter had before. @param {any} value */
export function boxText(value) {
  if (value instanceof Typed) return value.text;
  return typeof value === "string" ? value : textOf(value) || undefined;
}

/** @param {string} text @returns {any} */
export function parse(text) {
  /** @type {(key: string, value: unknown, context: {source: string}) => unknown} */
  const keep = (_, value, { source }) => (typeof value === "number" ? digits(source) : value);
  return json.parse(text, keep);
}

/** Whether it is a JSON object. @param {any} value */
export const isTable = (value) =>
  Boolean(value) && Object.getPrototypeOf(value) === Object.prototype;

/** @type {(object: any, name: string) => any} Not what every object inherits, like `constructor`. */
export const own = (object, name) =>
  object && Object.hasOwn(object, name) ? object[name] : undefined;
