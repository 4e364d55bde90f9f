/** Comparing by value, as Python does: a dict's key or a set's member may be a tuple or a Struct. */

import { SENT_AS } from "./plain.js";

/** The key of a method by which a value with private parts compares itself with another. */
export const SAME_AS = Symbol("same as");

/**
 * Order counts in a Map, since a program can see it.
 * @type {(a: any, b: any) => boolean}
 */
export function equal(a, b) {
  if (Object.is(a, b)) return true;
  if (!(a && b && typeof a === "object" && a.constructor === b.constructor)) return false;
  if (a[SENT_AS]) return a.equals instanceof Function && a.equals(b); // an entity is only itself
  if (a[SAME_AS]) return a[SAME_AS](b);
  if (a instanceof Set) return a.size === b.size && [...a].every((member) => b.has(member));
  if (a instanceof Map) return a.size === b.size && equal([...a], [...b]);
  if (Array.isArray(a) || ArrayBuffer.isView(a)) {
    const items = /** @type {unknown[]} */ (a);
    return items.length === b.length && items.every((item, index) => equal(item, b[index]));
  }
  return Object.keys(a).every((name) => equal(a[name], b[name]));
}

/**
 * Text that is the same for equal keys.
 * @type {(key: any) => string}
 */
export function fingerprint(key) {
  if (typeof key === "string") return JSON.stringify(key);
  if (typeof key !== "object" || key === null) return String(key);
  if (key[SENT_AS]) return fingerprint(key[SENT_AS]());
  if (Array.isArray(key) || key instanceof Uint8Array) return `[${Array.from(key, fingerprint)}]`;
  const parts = key instanceof Set || key instanceof Map ? [...key] : Object.entries(key);
  return `{${parts.map(fingerprint).sort()}}`;
}

/** The one object that stands for each of a collection's keys. */
class Keys {
  /** @type {Map<string, unknown>} */
  #known;

  /** @param {Keys} [original] */
  constructor(original) {
    this.#known = new Map(original ? original.#known : []);
  }

  /** @param {unknown} key */
  find(key) {
    return this.#known.get(fingerprint(key));
  }

  /** @param {unknown} key */
  add(key) {
    const print = fingerprint(key);
    if (!this.#known.has(print)) this.#known.set(print, key);
    return this.#known.get(print);
  }

  /** @param {unknown} key */
  remove(key) {
    const known = this.find(key);
    this.#known.delete(fingerprint(key));
    return known;
  }
}

/**
 * A Map in which `board.get([3, 4])` finds the key (3, 4).
 * @extends {Map<any, any>}
 */
export class ValueMap extends Map {
  #keys;

  /** @param {ValueMap} [original] */
  constructor(original) {
    super();
    this.#keys = new Keys(original ? original.#keys : undefined);
    for (const [key, item] of original ?? []) super.set(key, item);
  }

  /** @param {unknown} key */
  get(key) {
    return super.get(this.#keys.find(key));
  }

  /** @param {unknown} key */
  has(key) {
    return super.has(this.#keys.find(key));
  }

  /** @type {(key: unknown, item: unknown) => this} */
  set(key, item) {
    return super.set(this.#keys.add(key), item);
  }

  /** @param {unknown} key */
  delete(key) {
    return super.delete(this.#keys.remove(key));
  }
}

/**
 * A Set in which `walls.has([3, 4])` finds the member (3, 4).
 * @extends {Set<any>}
 */
export class ValueSet extends Set {
  #keys;

  /** @param {ValueSet} [original] */
  constructor(original) {
    super();
    this.#keys = new Keys(original ? original.#keys : undefined);
    for (const member of original ?? []) super.add(member);
  }

  /** @param {unknown} member */
  has(member) {
    return super.has(this.#keys.find(member));
  }

  /** @type {(member: unknown) => this} */
  add(member) {
    return super.add(this.#keys.add(member));
  }

  /** @param {unknown} member */
  delete(member) {
    return super.delete(this.#keys.remove(member));
  }
}

/**
 * Order two lists of numbers by their first difference. A list comes before those that extend it.
 * @param {readonly number[]} a
 * @param {readonly number[]} b
 */
export function compareLists(a, b) {
  const shared = Math.min(a.length, b.length);
  for (let i = 0; i < shared; i++) if (a[i] !== b[i]) return a[i] - b[i];
  return a.length - b.length;
}
