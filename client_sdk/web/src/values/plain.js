/** The plain form of a value: null, boolean, number, bigint, text, list, and Map with text keys. */

import { BadValue } from "../errors.js";

const MAX_DEPTH = 32;

/** The key of a method by which an entity or a handler gives what is sent in its place. */
export const SENT_AS = Symbol("sent as");

/**
 * The plain form that survives JSON and MessagePack alike. Throws BadValue if there is none.
 * @param {any} value
 * @returns {any}
 */
export function toCanonical(value, depthLeft = MAX_DEPTH) {
  if (value === null || typeof value === "boolean") return value;
  if (typeof value === "string") return checkText(value);
  if (typeof value === "bigint") return narrowed(checkInteger(value));
  if (typeof value === "number") {
    if (Number.isFinite(value)) return value;
    throw new BadValue(`expected a finite number, got ${value}`);
  }
  if (value instanceof Uint8Array) {
    return btoa(Array.from(value, (byte) => String.fromCharCode(byte)).join(""));
  }
  if (value?.[SENT_AS]) return toCanonical(value[SENT_AS](), depthLeft);
  if (!depthLeft) throw new BadValue(`nested more than ${MAX_DEPTH} deep`);
  const inner = (/** @type {unknown} */ item) => toCanonical(item, depthLeft - 1);
  if (Array.isArray(value) || value instanceof Set) return Array.from(value, inner);
  /** @type {[unknown, unknown][]} */
  const pairs = entriesOf(value).map(([key, item]) => [inner(key), inner(item)]);
  return pairs.every(([key]) => typeof key === "string") ? new Map(pairs) : pairs;
}

/**
 * The pairs of a Map or a plain object. A property that is undefined counts as left out.
 * @type {(value: any) => [any, unknown][]}
 */
export function entriesOf(value) {
  if (value instanceof Map) return [...value];
  const type = Object.prototype.toString.call(value).slice("[object ".length, -1);
  if (type !== "Object") throw new BadValue(`a value of type ${type} cannot be sent`);
  return Object.entries(value).filter(([, item]) => item !== undefined);
}

/**
 * JSON for a canonical value. `JSON.stringify` can write neither a bigint nor a Map.
 * @type {(plain: unknown) => string}
 */
export function toJson(plain) {
  if (Array.isArray(plain)) return `[${plain.map(toJson)}]`;
  if (plain instanceof Map) return `{${Array.from(plain, (pair) => pair.map(toJson).join(":"))}}`;
  if (Object.is(plain, -0)) return "-0.0";
  if (typeof plain === "number" && Math.abs(plain) >= 2 ** 53) return plain.toExponential();
  return typeof plain === "bigint" ? String(plain) : JSON.stringify(plain);
}

/**
 * Parse JSON with no integer rounded. An engine that does not show a number's digits to a reviver
 * cannot read a large one, and refuses it.
 * @param {string} text
 */
export function fromJson(text) {
  /** @type {(key: string, value: unknown, context?: {source: string}) => unknown} */
  const exactly = (_, value, context) => {
    if (!Number.isInteger(value) || Number.isSafeInteger(value)) return value;
    if (!context) throw new BadValue(`this JavaScript engine cannot read ${value} exactly`);
    return /^-?\d+$/.test(context.source) ? BigInt(context.source) : value;
  };
  return JSON.parse(text.replace(/^\ufeff/, ""), exactly);
}

/**
 * A number if that is exact, and else still a bigint.
 * @param {bigint} integer
 */
export function narrowed(integer) {
  const number = Number(integer);
  return Number.isSafeInteger(number) ? number : integer;
}

/** @param {string} text */
export function checkText(text) {
  if (/\p{Surrogate}/u.test(text)) throw new BadValue("the text holds a lone surrogate");
  return text;
}

/** @param {bigint} integer */
export function checkInteger(integer) {
  if (integer < -(2n ** 63n) || integer >= 2n ** 64n) {
    throw new BadValue(`${integer} does not fit in 64 bits`);
  }
  return integer;
}
