/**
 * The entities that a client can see, kept current by rows.
 *
 *     update    id  mask  values       the fields whose bits are set, in schema order
 *     enter     id  0  ENTER  class  values       every field that is not owner-only
 *     others    id  0  LEAVE | DIE | CONCEAL | TELEPORT
 */

import { Stores } from "../stores.js";
import { equal } from "../values/equality.js";
import { Cursor } from "../wire/cursor.js";
import { Op } from "../wire/messages.js";
import { Entities, Roster } from "./entities.js";
import { Held } from "./held.js";
import { Kind } from "./kind.js";

/**
 * @import {Conversation} from "../conversation.js"
 * @import {ClassSchema} from "../wire/schema.js"
 * @typedef {"died" | "left"} Departure
 */

/** What one frame did. */
export class Changes {
  /** @type {Set<Held>} */
  spawned = new Set();
  /** @type {Map<Held, unknown[]>} With all the values that each had before. */
  changed = new Map();
  /** @type {Map<Held, Departure>} */
  despawned = new Map();
  /** @type {Set<number>} */
  teleported = new Set();

  /** @param {Held} held About to change. */
  touch(held) {
    if (!this.changed.has(held)) this.changed.set(held, held.values.slice());
  }
}

/** It is also the Scope in which a program's references are looked up. */
export class Replica {
  keepsHuge = false;
  worldId = 0;
  worldUid = "";
  /** Rises whenever an entity comes or goes, and so a reference may read differently. */
  census = 0;
  /** @type {Map<number, Held>} */
  held = new Map();
  stores = new Stores();
  #roster = new Roster();
  entities = new Entities(this.#roster, this.stores);
  /** @type {Kind[]} */
  #kinds = [];

  /** @param {Conversation} conversation */
  constructor(conversation) {
    this.conversation = conversation;
  }

  /** @param {number} id */
  find(id) {
    return this.held.get(id)?.entity ?? null;
  }

  /**
   * A new connection numbers its classes afresh.
   * @param {number} worldId
   * @param {string} worldUid
   */
  restart(worldId, worldUid) {
    this.worldUid = worldUid;
    this.worldId = worldId;
    this.#kinds = [];
  }

  /** @param {ClassSchema[]} classes */
  declare(classes) {
    for (const schema of classes) this.#kinds.push(new Kind(schema));
  }

  /**
   * After a resume, the snapshot updates what is still there, and the rest has left.
   * @param {Uint8Array[]} frames The rows of one frame, or of all that make up a snapshot.
   * @param {boolean} isSnapshot
   */
  apply(frames, isSnapshot) {
    const changes = new Changes();
    for (const held of isSnapshot ? this.held.values() : []) {
      changes.despawned.set(held, "left");
      if (held.isStranger) this.#remove(held); // the new world has its id for another entity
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
    this.#conclude(changes);
    return changes;
  }

  /**
   * The mask is read seven bits at a time, since a class may have more fields than a number has bits.
   * @param {Held} held
   * @param {Cursor} rows
   * @param {number} maskAt
   * @param {Changes} changes
   */
  #update(held, rows, maskAt, changes) {
    changes.touch(held);
    const { values, kind } = held;
    for (let at = maskAt, maskEnd = rows.at; at < maskEnd; at++) {
      let index = 7 * (at - maskAt);
      for (let bits = rows.bytes[at] & 0x7f; bits; bits >>= 1, index++) {
        if (bits & 1) values[index] = kind.fields[index].read(rows, values[index]);
      }
    }
  }

  /**
   * @param {number} id
   * @param {Cursor} rows
   * @param {Changes} changes
   */
  #applyOp(id, rows, changes) {
    const op = rows.byte();
    if (op === Op.ENTER) this.#enter(id, rows, changes);
    else if (op === Op.TELEPORT)
      changes.teleported.add(id); // it may come before its ENTER
    else if (op === Op.LEAVE) changes.despawned.set(this.#known(id), "left");
    else if (op === Op.DIE) changes.despawned.set(this.#known(id), "died");
    else if (op === Op.CONCEAL) {
      const held = this.#known(id);
      changes.touch(held);
      for (const field of held.kind.fields) if (field.isPrivate) held.values[field.index] = null;
    } else throw new RangeError(`there is no row operation ${op}`);
  }

  /**
   * @param {number} id
   * @param {Cursor} rows
   * @param {Changes} changes
   */
  #enter(id, rows, changes) {
    const kind = this.#kinds[rows.varint()];
    const values = kind.fields.map((field) => (field.isPrivate ? null : field.read(rows, null)));
    let held = this.held.get(id);
    if (held) {
      changes.despawned.delete(held);
      if (held.kind !== kind) this.#reclassify(held, kind);
      changes.touch(held);
      held.values = values;
    } else {
      held = new Held(this, id, kind, values);
      this.held.set(id, held);
      this.#list(held, true);
      changes.spawned.add(held);
    }
  }

  /**
   * @param {Held} held
   * @param {Kind} kind
   */
  #reclassify(held, kind) {
    const isListedAlike = equal(held.kind.names, kind.names);
    if (!isListedAlike) this.#list(held, false);
    held.become(kind);
    if (!isListedAlike) this.#list(held, true);
  }

  /**
   * @param {Held} held
   * @param {boolean} isListed
   */
  #list(held, isListed) {
    this.census++;
    if (!held.isWorld) this.#roster.list(held.entity, isListed);
  }

  /** @param {Held} held */
  #remove(held) {
    this.held.delete(held.id);
    this.#list(held, false);
    held.alive = false;
  }

  /** @param {number} id */
  #known(id) {
    const held = this.held.get(id);
    if (!held) throw new RangeError(`a row is for entity ${id}, which is not in view`);
    return held;
  }

  /**
   * Boil the rows down to their net effect.
   * @param {Changes} changes
   */
  #conclude({ spawned, changed, despawned }) {
    for (const held of despawned.keys()) {
      if (held.alive) this.#remove(held);
      if (spawned.delete(held)) despawned.delete(held); // both within one streamed snapshot
    }
    for (const [held, before] of changed) {
      const { values } = held;
      let differs = false;
      for (let index = 0; index < values.length; index++) {
        if (!equal(before[index], values[index])) differs = true;
        else values[index] = before[index]; // so that snapshots stay stable
      }
      if (!differs || !held.alive || spawned.has(held)) changed.delete(held);
    }
  }
}
