/** Remembers which widgets read which fields. */

import { Evaluator, handleOf } from "./nodes/bindings.js";

/** @import {Host} from "./host.js" */

/** What `ui.this` and `ui.item` stand for. */
export class Scope {
  /**
   * @param {number | null} [entity]
   * @param {unknown} [item]
   */
  constructor(entity = null, item = null) {
    this.entity = entity;
    this.item = item;
  }

  get handle() {
    return handleOf(this.item);
  }
}

/** @template W A widget, which is only ever a key here. */
export class Bindings {
  /** @type {Set<W>} */
  outdated = new Set();
  /** @type {Set<W>} */
  counting = new Set();
  /** @type {Set<W>} They met a null, which may be a reference to an unseen entity. */
  waiting = new Set();
  /** @type {Map<number, Map<string, Set<W>>>} */
  #readers = new Map();
  /** @type {Map<W, [entity: number, field: string][]>} */
  #watched = new Map();
  /** @type {Set<string>} Each field ever watched. Mostly `x` and `y` are not, and change the most. */
  #fields = new Set();

  /** @type {(widget: W, entity: number, field: string) => void} */
  watch(widget, entity, field) {
    const fields = this.#readers.get(entity) ?? new Map();
    const readers = fields.get(field) ?? new Set();
    if (readers.has(widget)) return;
    this.#fields.add(field);
    this.#readers.set(entity, fields.set(field, readers.add(widget)));
    const watched = this.#watched.get(widget);
    if (watched) watched.push([entity, field]);
    else this.#watched.set(widget, [[entity, field]]);
  }

  /** @param {W} widget */
  forget(widget) {
    for (const [entity, field] of this.#watched.get(widget) ?? []) {
      const fields = this.#readers.get(entity);
      const readers = fields?.get(field);
      readers?.delete(widget);
      if (!readers?.size) fields?.delete(field);
      if (!fields?.size) this.#readers.delete(entity);
    }
    this.#watched.delete(widget);
    this.outdated.delete(widget);
    this.counting.delete(widget);
    this.waiting.delete(widget);
  }

  /** @type {(entity: number, fields: Iterable<string>) => void} */
  changed(entity, fields) {
    for (const field of fields)
      if (this.#fields.has(field)) this.outdate(this.#readers.get(entity)?.get(field));
  }

  /** @param {number} entity */
  cameOrWent(entity) {
    for (const readers of this.#readers.get(entity)?.values() ?? []) this.outdate(readers);
    this.outdate(this.waiting);
    this.waiting.clear();
  }

  timePassed() {
    this.outdate(this.counting);
  }

  /** @param {Iterable<W> | undefined} widgets */
  outdate(widgets) {
    if (widgets) for (const widget of widgets) this.outdated.add(widget);
  }
}

/** @template W Evaluates for one widget, which is outdated once anything that it read changes. */
export class Reader extends Evaluator {
  /**
   * @param {Host} host
   * @param {Bindings<W>} bindings
   * @param {W} widget
   */
  constructor(host, bindings, widget) {
    super(host);
    this.bindings = bindings;
    this.widget = widget;
  }

  /** @type {Evaluator["read"]} */
  read(entity, field) {
    this.bindings.watch(this.widget, entity, field);
    return super.read(entity, field);
  }

  /** @type {Evaluator["follow"]} */
  follow(start, path) {
    const value = super.follow(start, path);
    const entity = this.world.entityId(value);
    if (value === null) this.bindings.waiting.add(this.widget);
    // A reference reads as null once its entity has left.
    else if (entity !== null) this.bindings.watch(this.widget, entity, "");
    return value;
  }

  /** @param {number} time */
  secondsUntil(time) {
    const left = super.secondsUntil(time);
    if (left > 0) this.bindings.counting.add(this.widget);
    return left;
  }
}
