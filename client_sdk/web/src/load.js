/** From a plain value to the JavaScript type that its schema declares. */

import { BadValue } from "./errors.js";
import { FunctionHandler } from "./handler.js";
import { ValueMap, ValueSet } from "./values/equality.js";
import { notOptional } from "./wire/schema.js";

/**
 * @import {ValueType} from "./wire/schema.js"
 *
 * @typedef {object} Scope
 * @property {(id: number) => unknown} find What a reference reads as.
 * @property {boolean} keepsHuge Whether an `int` too large for a number stays a bigint.
 */

/**
 * How a replica holds a value, so that it loses nothing and later edits still apply.
 * @type {Scope}
 */
export const STORED = { find: (id) => id, keepsHuge: true };

const COMPARED_BY_VALUE = ["bytes", "list", "set", "tuple", "struct", "handler"];

/**
 * Throws BadValue for an `int` that a number cannot hold exactly.
 * @param {ValueType} type
 * @param {any} plain Or a value that was loaded before with ids for its references.
 * @param {Scope} scope
 * @returns {any}
 */
export function load(type, plain, scope) {
  if (plain === null) return null;
  switch (type.kind) {
    case "int":
    case "enum":
      if (isBigInt(type)) return BigInt(plain);
      if (typeof plain !== "bigint" || scope.keepsHuge) return plain;
      throw new BadValue(`a number cannot hold ${plain} exactly; declare it as I64 or U64`);
    case "float":
      return Number(plain);
    case "bytes":
      if (typeof plain !== "string") return plain.slice(); // a view would keep its whole message
      return Uint8Array.from(atob(plain), (character) => character.charCodeAt(0));
    case "entity":
      return scope.find(plain);
    case "optional":
      return load(type.item, plain, scope);
    case "list":
      return Object.freeze(Array.from(plain, (item) => load(type.item, item, scope)));
    case "tuple":
      return Object.freeze(type.items.map((item, index) => load(item, plain[index], scope)));
    case "set":
      return loadSet(type, plain, scope);
    case "dict":
      return loadDict(type, plain, scope);
    case "struct":
      return loadMembers(type.members, plain, scope);
    case "handler":
      return plain instanceof FunctionHandler ? plain : FunctionHandler.fromPlain(plain);
    default:
      return plain;
  }
}

/**
 * A Struct's fields or a function's parameters, as a frozen object.
 * @param {ValueType["members"]} members
 * @param {Map<string, unknown> | Record<string, unknown>} plain
 * @param {Scope} scope
 * @returns {Readonly<Record<string, any>>}
 */
export function loadMembers(members, plain, scope) {
  const given = plain instanceof Map ? plain : new Map(Object.entries(plain));
  const pairs = members
    .filter(({ name }) => given.has(name))
    .map(({ name, type }) => [name, load(type, given.get(name), scope)]);
  return Object.freeze(Object.fromEntries(pairs));
}

/**
 * Whether it is an `int` whose range is wider than a number's.
 * @param {ValueType} type
 */
export function mayBeHuge(type) {
  if (type.kind === "enum") return Object.values(type.members).some((m) => typeof m === "bigint");
  return !isBigInt(type) && (typeof type.low === "bigint" || typeof type.high === "bigint");
}

/** @param {ValueType} type */
function isBigInt(type) {
  return type.format === "i64" || type.format === "u64";
}

/**
 * @param {ValueType} type
 * @param {Iterable<unknown>} members
 * @param {Scope} scope
 */
function loadSet(type, members, scope) {
  const set = isComparedByValue(type.item) ? new ValueSet() : new Set();
  for (const plain of members) {
    const member = load(type.item, plain, scope);
    if (!isUnseen(type.item, member)) set.add(member);
  }
  return set;
}

/**
 * @param {ValueType} type
 * @param {Iterable<[unknown, unknown]>} pairs A Map or a list.
 * @param {Scope} scope
 */
function loadDict(type, pairs, scope) {
  const map = isComparedByValue(type.key) ? new ValueMap() : new Map();
  for (const [plain, item] of pairs) {
    const key = load(type.key, plain, scope);
    if (!isUnseen(type.key, key)) map.set(key, load(type.item, item, scope));
  }
  return map;
}

/** @param {ValueType} type */
function isComparedByValue(type) {
  return COMPARED_BY_VALUE.includes(notOptional(type).kind);
}

/**
 * @param {ValueType} type
 * @param {unknown} key
 */
function isUnseen(type, key) {
  return type.kind === "entity" && key === null;
}
