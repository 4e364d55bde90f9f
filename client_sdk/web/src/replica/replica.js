/**
 * The entities that a client can see, kept current by rows.
 *
 *     update    id  mask  values       the fields whose bits are set, in schema order
 *     enter     id  0  ENTER  class  values       every field that is not owner-only
 *     others    id  0  LEAVE | DIE | CONCEAL | TELEPORT
 *     attach    id  0  ATTACH  carrier  offset
 *     emit      id  0  EMIT  length  name
 *     tiles     id  0  CHUNK | DIFF | FORGET  field  layer  chunk  length  bytes
 *     swarm     id  0  BLOCK  block
 */

import { Stores } from "../stores.js";
import { equal } from "../values/equality.js";
import { Cursor } from "../wire/cursor.js";
import { Op } from "../wire/messages.js";
import { Entities, EntityIndex } from "./entities.js";
import { stateOf } from "./entity.js";
import { Kind } from "./kind.js";
import { Riders } from "./riders.js";
import { EntityState } from "./state.js";
import { Members } from "./swarms.js";
import { TileLayer } from "./tiles.js";

/**
 * @import {FunctionHandler} from "../handler.js"
 * @import {Field} from "./kind.js"
 * @import {ClassSchema} from "../wire/schema.js"
 * @typedef {"died" | "left"} Departure
 *
 * @typedef {object} ReplicaHost What the methods of an entity need from the client.
 * @property {(handler: FunctionHandler, timeout?: number) => Promise<any>} call
 * @property {(handler: FunctionHandler) => void} send
 * @property {(state: EntityState, field: Field) => unknown} interpolate Null if it is at rest.
 * @property {(swarm: EntityState, axis: number) => unknown} interpolateMembers
 * @property {(state: EntityState, parameters: Record<string, unknown>) => boolean} predict
 */

/** What one frame did. */
export class Changes {
  /** @type {Set<EntityState>} */
  spawned = new Set();
  /** @type {Map<EntityState, unknown[]>} With all the values that each had before. */
  changed = new Map();
  /** @type {Map<EntityState, Departure>} */
  despawned = new Map();
  /** @type {Set<number>} */
  teleported = new Set();
  /** @type {[EntityState, string][]} */
  emitted = [];
  /** @type {Set<TileLayer>} */
  drafts = new Set();

  /** @param {EntityState} state About to change. */
  touch(state) {
    if (!this.changed.has(state)) this.changed.set(state, state.values.slice());
  }
}

/** It is also the Scope in which a program's references are looked up. */
export class Replica {
  keepsHuge = false;
  worldId = 0;
  worldUid = "";
  /** Rises whenever an entity comes or goes, and so a reference may read differently. */
  generation = 0;
  /** Rises whenever a class turns out to have a shape. */
  shapesTold = 0;
  /** @type {Map<number, EntityState>} */
  states = new Map();
  stores = new Stores();
  #index = new EntityIndex();
  entities = new Entities(this.#index, this.stores);
  /** @type {Kind[]} */
  #kinds = [];
  riders = new Riders();

  /** @param {ReplicaHost} host */
  constructor(host) {
    this.host = host;
  }

  /** A game may have its own class of that name too. */
  get tileMap() {
    return this.entities.of("TileMap").find((entity) => stateOf(entity).kind.isMap) ?? null;
  }

  /** @param {number} id */
  find(id) {
    return this.states.get(id)?.entity ?? null;
  }

  /**
   * A new connection numbers its classes afresh.
   * @type {(worldId: number, worldUid: string) => void}
   */
  restart(worldId, worldUid) {
    this.worldUid = worldUid;
    this.worldId = worldId;
    this.#kinds = [];
  }

  /** @param {ClassSchema[]} classes */
  declare(classes) {
    for (const schema of classes) this.#kinds.push(new Kind(schema));
    for (const [number, shape] of classes.flatMap((schema) => schema.shapes ?? [])) {
      Object.assign(this.#kinds[number], { shape, hasShapeField: !shape });
      this.shapesTold++;
    }
  }

  /**
   * After a resume, the snapshot updates what is still there, and the rest has left.
   * @param {Uint8Array[]} frames The rows of one frame, or of all that make up a snapshot.
   * @param {boolean} isSnapshot
   */
  apply(frames, isSnapshot) {
    const changes = new Changes();
    for (const state of isSnapshot ? this.states.values() : []) {
      changes.despawned.set(state, "left");
      if (state.isFromOldWorld) this.#remove(state); // the new world has its id for another entity
    }
    for (const frame of frames) {
      const rows = new Cursor(frame);
      while (!rows.isAtEnd) {
        const id = rows.varint();
        const maskAt = rows.at;
        if (rows.varint()) this.#update(this.#known(id), rows, maskAt, changes);
        else this.#applyOp(id, rows, changes);
      }
    }
    if (this.riders.carriers.size) {
      for (const state of changes.despawned.keys()) this.riders.detach(state);
      this.riders.follow(changes, this.states);
    }
    this.#netChanges(changes);
    return changes;
  }

  /**
   * The mask is read seven bits at a time, since a class may have more fields than a number has bits.
   * @param {EntityState} state
   * @param {Cursor} rows
   * @param {number} maskAt
   * @param {Changes} changes
   */
  #update(state, rows, maskAt, changes) {
    changes.touch(state);
    const { values, kind } = state;
    const axes = this.riders.carriers.has(state) ? kind.axes : null;
    for (let at = maskAt, maskEnd = rows.at; at < maskEnd; at++) {
      let index = 7 * (at - maskAt);
      for (let bits = rows.bytes[at] & 0x7f; bits; bits >>= 1, index++) {
        if (!(bits & 1)) continue;
        values[index] = kind.fields[index].read(rows, values[index]);
        if (axes?.includes(kind.fields[index])) this.riders.detach(state);
      }
    }
  }

  /** @type {(id: number, rows: Cursor, changes: Changes) => void} */
  #applyOp(id, rows, changes) {
    const op = rows.byte();
    if (op === Op.ENTER) this.#enter(id, rows, changes);
    else if (op === Op.TELEPORT)
      changes.teleported.add(id); // it may come before its ENTER
    else if (op === Op.LEAVE) changes.despawned.set(this.#known(id), "left");
    else if (op === Op.DIE) changes.despawned.set(this.#known(id), "died");
    else if (op === Op.ATTACH) this.riders.attach(this.#known(id), rows);
    else if (op === Op.EMIT) {
      changes.emitted.push([this.#known(id), new TextDecoder().decode(rows.take(rows.varint()))]);
    } else if (op === Op.CONCEAL) {
      const state = this.#known(id);
      changes.touch(state);
      for (const field of state.kind.fields) if (field.isPrivate) state.values[field.index] = null;
    } else if (op === Op.CHUNK || op === Op.DIFF || op === Op.FORGET) {
      this.#applyChunk(this.#known(id), op, rows, changes);
    } else if (op === Op.BLOCK) {
      const state = this.#known(id);
      changes.touch(state);
      state.members ??= new Members();
      state.members.apply(rows, state.kind, state.values);
    } else throw new RangeError(`there is no row operation ${op}`);
  }

  /** @type {(state: EntityState, op: number, rows: Cursor, changes: Changes) => void} */
  #applyChunk(state, op, rows, changes) {
    const [index, place, number] = [rows.varint(), rows.varint(), rows.varint()];
    const row = { op, place, number, packed: rows.take(rows.varint()) };
    changes.touch(state);
    state.values[index] = TileLayer.edited(state.values[index], row, changes.drafts);
  }

  /** @type {(id: number, rows: Cursor, changes: Changes) => void} */
  #enter(id, rows, changes) {
    const kind = this.#kinds[rows.varint()];
    const values = kind.fields.map((field) => (field.isPrivate ? null : field.read(rows, null)));
    let state = this.states.get(id);
    if (state) {
      changes.despawned.delete(state);
      this.riders.detach(state);
      if (state.kind !== kind) this.#reclassify(state, kind);
      changes.touch(state);
      state.values = values;
    } else {
      state = new EntityState(this, id, kind, values);
      this.states.set(id, state);
      this.#list(state, true);
      changes.spawned.add(state);
    }
  }

  /** @type {(state: EntityState, kind: Kind) => void} */
  #reclassify(state, kind) {
    const isListedAlike = equal(state.kind.names, kind.names);
    if (!isListedAlike) this.#list(state, false);
    state.become(kind);
    if (!isListedAlike) this.#list(state, true);
  }

  /** @type {(state: EntityState, isListed: boolean) => void} */
  #list(state, isListed) {
    this.generation++;
    if (!state.isWorld) this.#index.list(state.entity, isListed);
  }

  /** @param {EntityState} state */
  #remove(state) {
    this.states.delete(state.id);
    this.#list(state, false);
    state.alive = false;
  }

  /** @param {number} id */
  #known(id) {
    const state = this.states.get(id);
    if (!state) throw new RangeError(`a row is for entity ${id}, which is not in view`);
    return state;
  }

  /**
   * Boil the rows down to their net effect.
   * @param {Changes} changes
   */
  #netChanges({ spawned, changed, despawned }) {
    for (const state of despawned.keys()) {
      if (state.alive) this.#remove(state);
      if (spawned.delete(state)) despawned.delete(state); // both within one streamed snapshot
    }
    for (const [state, before] of changed) {
      const { values } = state;
      let differs = false;
      for (let index = 0; index < values.length; index++) {
        if (!equal(before[index], values[index])) differs = true;
        else values[index] = before[index]; // so that snapshots stay stable
      }
      if (!differs || !state.alive || spawned.has(state)) changed.delete(state);
    }
  }
}
