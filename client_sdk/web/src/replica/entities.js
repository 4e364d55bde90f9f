import { stateOf } from "./entity.js";

/**
 * @import {Stores} from "../stores.js"
 * @import {AnyEntity} from "./entity.js"
 */

/** The entities in view, indexed by id and by class. */
export class EntityIndex {
  /** @type {Map<number, AnyEntity>} */
  byId = new Map();
  /** @type {Map<string, {members: Set<AnyEntity>, sorted: readonly AnyEntity[] | null}>} */
  #byClass = new Map();

  /**
   * @param {AnyEntity} entity
   * @param {boolean} isListed
   */
  list(entity, isListed) {
    if (isListed) this.byId.set(entity.id, entity);
    else this.byId.delete(entity.id);
    for (const name of stateOf(entity).kind.names) {
      const group = this.#group(name);
      if (isListed) group.members.add(entity);
      else group.members.delete(entity);
      group.sorted = null;
    }
  }

  /** @param {string} name */
  sorted(name) {
    const group = this.#group(name);
    group.sorted ??= Object.freeze([...group.members].sort((a, b) => a.id - b.id));
    return group.sorted;
  }

  /** @param {string} name */
  #group(name) {
    const group = this.#byClass.get(name) ?? { members: new Set(), sorted: null };
    this.#byClass.set(name, group);
    return group;
  }
}

/** The entities in view. The world is not among them: it is `client.world`. */
export class Entities {
  #index;

  /**
   * @internal
   * @param {EntityIndex} index
   * @param {Stores} stores
   */
  constructor(index, stores) {
    this.#index = index;
    const store = stores.create(() => this.of("Entity"));
    /** Call back after each frame in which an entity comes or goes. */
    this.subscribe = store.subscribe;
    /** Every entity, as `of` gives them. */
    this.snapshot = store.snapshot;
  }

  get size() {
    return this.#index.byId.size;
  }

  /** @param {number} id */
  get(id) {
    return this.#index.byId.get(id);
  }

  /** @param {number} id */
  has(id) {
    return this.#index.byId.has(id);
  }

  /**
   * Those of a class or its subclasses, by rising id. It is the same array until one comes or goes.
   * @param {string} kind
   */
  of(kind) {
    return this.#index.sorted(kind);
  }

  [Symbol.iterator]() {
    return this.#index.byId.values();
  }
}
