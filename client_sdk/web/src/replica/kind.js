/** One of the server's classes, as a replica needs it. */

import { BadValue, messageOf } from "../errors.js";
import { load, mayBeHuge } from "../load.js";
import { holds, notOptional } from "../wire/schema.js";
import { readerFor } from "./decoding.js";
import { entityClass } from "./entity.js";

/**
 * @import {Scope} from "../load.js"
 * @import {ClassSchema, FieldSchema, Shape} from "../wire/schema.js"
 */

/** @type {any} */
const IDS = { name: "ids", type: { kind: "column", format: "f64" } };

export class Field {
  /**
   * @param {FieldSchema} schema
   * @param {number} index
   */
  constructor(schema, index) {
    this.name = schema.name;
    this.type = schema.type;
    this.index = index;
    this.isPrivate = schema.owner_only ?? false;
    this.isSmooth = schema.smooth ?? false;
    this.wrapsAt = schema.wraps_at ?? 0;
    /** Its place among its class's smooth fields, from 1, or 0 if it is not one. */
    this.column = 0;
    this.isInteger = notOptional(schema.type).kind === "int";
    this.read = readerFor(schema.type);
    this.hasReferences = holds(schema.type, (part) => part.kind === "entity");
    this.mayBeHuge = holds(schema.type, mayBeHuge);
  }

  /**
   * A stored value as a program reads it. Throws BadValue if it holds too large an `int`.
   * @param {unknown} stored
   * @param {Scope} scope
   * @param {{title: string}} owner
   */
  present(stored, scope, owner) {
    if (!this.hasReferences && (!this.mayBeHuge || scope.keepsHuge)) return stored;
    try {
      const loaded = load(this.type, stored, scope);
      return this.hasReferences ? loaded : stored;
    } catch (error) {
      throw new BadValue(`${owner.title}.${this.name}: ${messageOf(error)}`);
    }
  }
}

export class Kind {
  /** @type {Shape | null} Known only if a predicted `slide` needs it. */
  shape = null;
  hasShapeField = false;

  /** @param {ClassSchema} schema */
  constructor(schema) {
    this.name = schema.name;
    /** Its own, and those of its bases. */
    this.names = [schema.name, ...schema.bases];
    this.isMap = schema.is_map ?? false;
    this.look = schema.look ?? null;
    this.step = schema.step ?? null;
    this.rpcs = new Map(Object.entries(schema.rpcs));
    this.latest = new Set(schema.latest);
    const fields = schema.columns ? [...schema.fields, IDS, ...schema.columns] : schema.fields;
    this.fields = fields.map((field, index) => new Field(field, index));
    /** A swarm's, but for `ids`. */
    this.columns = this.fields.slice(schema.fields.length + 1);
    this.sendRate = schema.send_rate ?? 0;
    this.smooth = this.fields.filter((field) => field.isSmooth);
    for (const [index, field] of this.smooth.entries()) field.column = index + 1;
    this.byName = new Map(this.fields.map((field) => [field.name, field]));
    this.smoothNames = this.smooth.map((field) => field.name);
    /** The fields `x` and `y`, if it is a Spatial. */
    this.axes = this.names.includes("Spatial")
      ? ["x", "y"].flatMap((name) => this.byName.get(name) ?? [])
      : null;
    this.entityClass = entityClass(this.fields, this);
  }
}
