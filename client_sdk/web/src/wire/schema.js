/** What a client is told about the server's classes. */

/**
 * @typedef {object} ValueType
 * @property {string} kind
 * @property {string} [format] A sized number's name, such as "u8" or "f32".
 * @property {number} [step] Of a fixed-point number.
 * @property {number | bigint} [low]
 * @property {number | bigint} [high]
 * @property {ValueType} key Of a dict.
 * @property {ValueType} item Of an optional, list, set, dict, layer or column.
 * @property {ValueType[]} items Of a tuple.
 * @property {Member[]} members Of a struct.
 *
 * @typedef {{name: string, type: ValueType}} Member
 * @typedef {{owner: string, name: string, parameters: Member[], result: ValueType}} Signature
 * @typedef {{name: string, type: ValueType, owner_only?: boolean, smooth?: boolean,
 *   wraps_at?: number}} FieldSchema
 * @typedef {{name: string, functions: Record<string, Signature>}} InterfaceSchema
 * @typedef {{width: number, height: number, radius: number, solid: boolean,
 *   one_way: boolean}} Shape
 *
 * @typedef {object} Program A predicted method, as data.
 * @property {Signature} signature
 * @property {any[]} first Each parameter's value before any input.
 * @property {Record<string, any>} resting The axes and buttons, with their values at rest.
 * @property {any[]} functions
 * @property {string[]} [reads] Of the entity's own fields.
 * @property {string[]} [writes]
 * @property {string[]} [world_reads]
 * @property {boolean} [slides]
 * @property {boolean} [reads_map]
 * @property {Record<string, string>} [kept_in] By setting, the field that it begins as.
 *
 * @typedef {object} ClassSchema
 * @property {string} name
 * @property {string[]} bases
 * @property {FieldSchema[]} fields In wire order: field n is bit n of a row's mask.
 * @property {Record<string, Signature>} rpcs
 * @property {string[]} [latest] The rpcs whose newest call replaces the others.
 * @property {any} [look]
 * @property {boolean} [is_map] Whether it is the server's TileMap, or a subclass.
 * @property {FieldSchema[]} [columns] A swarm's, but for `ids`.
 * @property {number} [send_rate]
 * @property {Program} [step]
 * @property {[number, Shape | null][]} [shapes] By class number. With null, it is in a field.
 */

/**
 * Part of a schema, with its Maps as objects. Their keys are names from the game's code.
 * @type {(plain: unknown) => any}
 */
export function withObjects(plain) {
  if (Array.isArray(plain)) return plain.map(withObjects);
  return plain instanceof Map ? Object.fromEntries(withObjects([...plain])) : plain;
}

/**
 * @param {Map<string, unknown>} plain
 * @returns {ClassSchema} Its look stays plain, as every UI tree does.
 */
export function classSchema(plain) {
  return { ...withObjects(plain), look: plain.get("look") };
}

/**
 * Whether a type, or any type inside it, passes a test.
 * @type {(type: ValueType, test: (part: ValueType) => boolean) => boolean}
 */
export function holds(type, test) {
  const members = type.kind === "struct" ? type.members.map((member) => member.type) : [];
  if (type.kind === "layer" || type.kind === "column") return test(type); // no item is loaded
  const parts = [type.key, type.item, ...(type.items ?? members)];
  return test(type) || parts.some((part) => part && holds(part, test));
}

/** @param {ValueType} type */
export function notOptional(type) {
  return type.kind === "optional" ? type.item : type;
}
