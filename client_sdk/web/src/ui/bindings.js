/** Evaluates bindings, and remembers which widgets read which fields. */

import { equal } from "../values/equality.js";
import { formatValue, isNumber, toText, unwidened } from "./nodes/formatting.js";
import { isPlainObject } from "./nodes/values.js";

/** @import {Host} from "./host.js" */
/** @import {Binding} from "./nodes/values.js" */
/** @import {Widget} from "./widget.js" */

/** What `ui.this` and `ui.item` stand for. */
export class Scope {
  /**
   * @param {number | null} [entity]
   * @param {unknown} [item]
   * @param {unknown} [handle] What a handler is given for the item: itself, or its key in a Map.
   */
  constructor(entity = null, item = null, handle = null) {
    this.entity = entity;
    this.item = item;
    this.handle = handle;
  }
}

export class Bindings {
  /** @type {Set<Widget>} */
  outdated = new Set();
  /** @type {Map<number, Map<string, Set<Widget>>>} */
  #readers = new Map();
  /** @type {Set<Widget>} */
  #counting = new Set();
  /**
   * They met a null, which may be a reference to an unseen entity.
   * @type {Set<Widget>}
   */
  #waiting = new Set();

  /** @param {Host} host */
  constructor(host) {
    this.host = host;
  }

  /**
   * @param {Widget} widget
   * @param {Binding} binding
   */
  evaluate(widget, binding) {
    const { path } = binding;
    const source = binding.source === "this" ? widget._scope.entity : binding.source;
    /** @type {unknown} */
    let value = source;
    if (source === "item") value = this.follow(widget, widget._scope.item, path);
    else if (source !== null && path.length) {
      value = this.follow(widget, this.#read(widget, source, path[0]), path.slice(1));
    }
    if (binding.countdown && isNumber(value)) {
      const left = Math.max(0, value - this.host.worldTime());
      if (left > 0) this.#counting.add(widget);
      value = left;
    }
    if (binding.scale !== null && isNumber(value)) value *= binding.scale;
    if (binding.table) {
      const wanted = this.host.entityId(value) ?? value;
      value = binding.table.find(([key]) => key === wanted || equal(key, wanted))?.[1] ?? null;
    }
    if (value === null) return binding.default;
    return binding.format === null ? value : formatValue(binding.format, value);
  }

  /**
   * Walk down from a value. The widget is refreshed when any field on the way changes.
   * @param {Widget} widget
   * @param {unknown} start
   * @param {readonly string[]} path
   */
  follow(widget, start, path) {
    let value = start;
    for (const step of path) {
      const entity = this.host.entityId(value);
      value = (entity === null ? part(value, step) : this.#read(widget, entity, step)) ?? null;
    }
    const entity = this.host.entityId(value);
    if (value === null) this.#waiting.add(widget);
    // A reference reads as null once its entity has left.
    else if (entity !== null) this.#watch(widget, entity, "");
    return unwidened(value);
  }

  /** @param {Widget} widget */
  forget(widget) {
    for (const [entity, field] of widget._watched) {
      const fields = this.#readers.get(entity);
      const readers = fields?.get(field);
      readers?.delete(widget);
      if (!readers?.size) fields?.delete(field);
      if (!fields?.size) this.#readers.delete(entity);
    }
    widget._watched.length = 0;
    this.outdated.delete(widget);
    this.#counting.delete(widget);
    this.#waiting.delete(widget);
  }

  /**
   * @param {number} entity
   * @param {Iterable<string>} fields
   */
  changed(entity, fields) {
    const readers = this.#readers.get(entity);
    if (readers) for (const field of fields) this.outdate(readers.get(field));
  }

  /** @param {number} entity */
  cameOrWent(entity) {
    for (const readers of this.#readers.get(entity)?.values() ?? []) this.outdate(readers);
    this.outdate(this.#waiting);
    this.#waiting.clear();
  }

  timePassed() {
    this.outdate(this.#counting);
  }

  /** @param {Iterable<Widget> | undefined} widgets */
  outdate(widgets) {
    if (widgets) for (const widget of widgets) this.outdated.add(widget);
  }

  /**
   * @param {Widget} widget
   * @param {number} entity
   * @param {string} field
   */
  #read(widget, entity, field) {
    if (field === "id") return entity;
    this.#watch(widget, entity, field);
    return this.host.read(entity, field) ?? null;
  }

  /**
   * @param {Widget} widget
   * @param {number} entity
   * @param {string} field
   */
  #watch(widget, entity, field) {
    const fields = this.#readers.get(entity) ?? new Map();
    const readers = fields.get(field) ?? new Set();
    if (readers.has(widget)) return;
    this.#readers.set(entity, fields.set(field, readers.add(widget)));
    widget._watched.push([entity, field]);
  }
}

/**
 * @param {unknown} value
 * @param {string} step
 */
function part(value, step) {
  if (value instanceof Map) {
    return value.has(step)
      ? value.get(step)
      : [...value].find(([key]) => toText(key) === step)?.[1];
  }
  if (Array.isArray(value)) return /^\d+$/.test(step) ? value[Number(step)] : null;
  return isPlainObject(value) && Object.hasOwn(value, step) ? value[step] : null;
}
