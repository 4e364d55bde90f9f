/** What a replica holds for one entity, behind the Entity that programs see. */

import { equal } from "../values/equality.js";

/**
 * @import {Store} from "../stores.js"
 * @import {Scope} from "../load.js"
 * @import {AnyEntity} from "./entity.js"
 * @import {Field, Kind} from "./kind.js"
 * @import {Replica} from "./replica.js"
 */

/** @type {Scope} */
const WITH_IDS = { find: (id) => id, keepsHuge: false };
/** @type {Scope} */
const NOWHERE = { find: () => null, keepsHuge: false };

export class EntityState {
  alive = true;
  /** @type {import("./swarms.js").Members | undefined} */
  members;
  /** @type {Map<string, {stored: unknown, generation: number, value: unknown}> | undefined} */
  #views;
  /** @type {Store<Readonly<Record<string, any>>> | undefined} */
  #store;
  /** @type {{parts: unknown[], object: Readonly<Record<string, any>>} | undefined} */
  #snapshot;

  /**
   * @param {Replica} replica
   * @param {number} id
   * @param {Kind} kind
   * @param {any[]} values By field, in stored form.
   */
  constructor(replica, id, kind, values) {
    this.replica = replica;
    this.id = id;
    this.worldUid = replica.worldUid;
    this.isWorld = id === replica.worldId;
    this.kind = kind;
    this.values = values;
    /** @type {AnyEntity} */
    this.entity = new kind.entityClass(this);
  }

  get title() {
    return `${this.kind.name}#${this.id}`;
  }

  /** Whether it is of a world that the player has moved on from. */
  get isFromOldWorld() {
    return this.worldUid !== this.replica.worldUid;
  }

  get store() {
    this.#store ??= this.replica.stores.create(() => this.#takeSnapshot());
    return this.#store;
  }

  /**
   * Take on the class that a later connection declares, whose fields may not be the same.
   * @param {Kind} kind
   */
  become(kind) {
    this.values = kind.fields.map(({ name }) => this.stored(name) ?? null);
    this.kind = kind;
    Object.setPrototypeOf(this.entity, kind.entityClass.prototype);
  }

  /**
   * A field's value. A collection is the same object until it, or what it refers to, changes.
   * @param {Field} field
   */
  read(field) {
    const stored = this.values[field.index];
    const scope = !this.alive && this.isFromOldWorld ? NOWHERE : this.replica;
    if (typeof stored !== "object" || !(field.hasReferences || field.mayBeHuge)) {
      return field.present(stored, scope, this);
    }
    const generation = field.hasReferences ? this.replica.generation : 0;
    this.#views ??= new Map();
    const view = this.#views.get(field.name);
    if (view && view.stored === stored && view.generation === generation) return view.value;
    let value = field.present(stored, scope, this);
    if (view && view.stored === stored && equal(view.value, value)) value = view.value;
    this.#views.set(field.name, { stored, generation, value });
    return value;
  }

  /**
   * A field in stored form, or undefined if there is none of that name.
   * @param {string} name
   */
  stored(name) {
    const field = this.kind.byName.get(name);
    return field && this.values[field.index];
  }

  /**
   * @param {string} name
   * @param {unknown[]} before
   */
  hasChanged(name, before) {
    const field = this.kind.byName.get(name);
    return field !== undefined && !Object.is(before[field.index], this.values[field.index]);
  }

  /**
   * By name, the earlier values of the fields that differ now, with references as ids.
   * @param {unknown[]} before
   */
  differences(before) {
    const changed = this.kind.fields.filter(({ name }) => this.hasChanged(name, before));
    return fieldsObject({}, changed, (field) => field.present(before[field.index], WITH_IDS, this));
  }

  #takeSnapshot() {
    const { fields } = this.kind;
    const parts = fields.map((field) => {
      try {
        return field.hasReferences ? this.read(field) : this.values[field.index];
      } catch {
        return this.values[field.index]; // the snapshot's property throws instead
      }
    });
    parts.push(this.alive);
    const last = this.#snapshot;
    if (last?.parts.length === parts.length && last.parts.every((p, i) => Object.is(p, parts[i]))) {
      return last.object;
    }
    const object = fieldsObject({ id: this.id, alive: this.alive }, fields, (f) => this.read(f));
    this.#snapshot = { parts, object };
    return object;
  }
}

/**
 * Add fields to an object and freeze it. One that cannot be read throws when it is, not now.
 * @param {Record<string, any>} object
 * @param {Field[]} fields
 * @param {(field: Field) => unknown} read
 */
function fieldsObject(object, fields, read) {
  for (const field of fields) {
    try {
      object[field.name] = read(field);
    } catch (error) {
      Object.defineProperty(object, field.name, {
        enumerable: true,
        get() {
          throw error;
        },
      });
    }
  }
  return Object.freeze(object);
}
