/** Evaluates bindings, by the same rules as the server, which checks what was shown. */

import { compareLists, equal } from "../../values/equality.js";
import { formatValue, isNumber, toText, unwidened } from "./formatting.js";
import { isPlainObject } from "./values.js";

/**
 * @import {Binding} from "./values.js"
 *
 * @typedef {object} World What bindings read.
 * @property {(entity: number, field: string) => unknown} read
 * @property {(value: unknown) => number | null} entityId
 * @property {() => number} worldTime
 */

/** @type {WeakSet<object>} The elements of Lists of Maps, with the parts `key` and `value`. */
const entries = new WeakSet();

/** @param {any} element What `ui.item` gives a handler: the element, or its key in a Map. */
export const handleOf = (element) => (entries.has(element) ? element.key : element);

export class Evaluator {
  /** @param {World} world */
  constructor(world) {
    this.world = world;
  }

  /** @type {(binding: Binding, self: number | null, item: unknown) => unknown} */
  evaluate(binding, self, item) {
    const { path } = binding;
    const source = binding.source === "this" ? self : binding.source;
    /** @type {unknown} */
    let value = source;
    if (source === "item") value = this.follow(item, path);
    else if (source !== null && path.length) {
      value = this.follow(this.#field(source, path[0]), path.slice(1));
    }
    if (binding.countdown && isNumber(value)) value = this.secondsUntil(value);
    if (binding.scale !== null && isNumber(value)) value *= binding.scale;
    if (binding.table) {
      const wanted = this.world.entityId(value) ?? value;
      value = binding.table.find(([key]) => key === wanted || equal(key, wanted))?.[1] ?? null;
    }
    if (value === null) return binding.default;
    return binding.format === null ? value : formatValue(binding.format, value);
  }

  /**
   * The elements that a List with these properties shows, in order.
   * @type {(items: unknown, sortBy?: string, descending?: boolean, limit?: number) => unknown[]}
   */
  elements(items, sortBy, descending, limit) {
    let elements = [];
    if (items instanceof Map) {
      elements = Array.from(items, ([key, value]) => ({ key, value }));
      for (const entry of elements) entries.add(entry);
    } else if (Array.isArray(items) || items instanceof Set) {
      elements = [...items].filter((item) => this.follow(item, []) !== null);
      if (items instanceof Set) elements = this.#sorted(elements, "", 1);
    }
    if (sortBy !== undefined) elements = this.#sorted(elements, sortBy, descending ? -1 : 1);
    else if (descending) elements.reverse();
    return elements.slice(0, limit);
  }

  /** @type {(start: unknown, path: readonly string[]) => unknown} */
  follow(start, path) {
    let value = start;
    for (const step of path) {
      const entity = this.world.entityId(value);
      value = (entity === null ? part(value, step) : this.#field(entity, step)) ?? null;
    }
    return unwidened(value);
  }

  /** @type {(entity: number, field: string) => unknown} */
  read(entity, field) {
    return this.world.read(entity, field) ?? null;
  }

  /** @param {number} time */
  secondsUntil(time) {
    return Math.max(0, time - this.world.worldTime());
  }

  /** @type {(entity: number, field: string) => unknown} */
  #field(entity, field) {
    return field === "id" ? entity : this.read(entity, field);
  }

  /** @type {(elements: unknown[], by: string, direction: number) => unknown[]} */
  #sorted(elements, by, direction) {
    const path = by ? by.split(".") : [];
    return elements
      .map((element) => ({ element, rank: this.#rank(this.follow(element, path)) }))
      .sort((a, b) => direction * compareLists(a.rank, b.rank))
      .map(({ element }) => element);
  }

  /** @param {unknown} given Nothing is first, then numbers and entities, then text by code point. */
  #rank(given) {
    const value = this.world.entityId(given) ?? given;
    if (isNumber(value)) return [1, value];
    return value === null
      ? [0]
      : [2, ...Array.from(toText(value), (char) => char.codePointAt(0) ?? 0)];
  }
}

/** @type {(value: unknown, step: string) => unknown} */
function part(value, step) {
  if (value instanceof Map) {
    return value.has(step)
      ? value.get(step)
      : [...value].find(([key]) => toText(key) === step)?.[1];
  }
  if (Array.isArray(value)) return /^\d+$/.test(step) ? value[Number(step)] : null;
  return isPlainObject(value) && Object.hasOwn(value, step) ? value[step] : null;
}
