/** Reading a field's value from a row. */

import { load, STORED } from "../load.js";
import { Edit } from "../wire/messages.js";
import { decode } from "../wire/msgpack.js";
import { notOptional } from "../wire/schema.js";
import { ARRAYS, emptyLayers } from "./tiles.js";

/**
 * @import {Cursor} from "../wire/cursor.js"
 * @import {ValueType} from "../wire/schema.js"
 * @typedef {(rows: Cursor, old: any) => any} Reader
 */

/** @type {Record<string, Reader>} */
const FIXED = {
  i8: (rows) => rows.view.getInt8(rows.skip(1)),
  u8: (rows) => rows.byte(),
  i16: (rows) => rows.view.getInt16(rows.skip(2), true),
  u16: (rows) => rows.view.getUint16(rows.skip(2), true),
  i32: (rows) => rows.view.getInt32(rows.skip(4), true),
  u32: (rows) => rows.view.getUint32(rows.skip(4), true),
  i64: (rows) => rows.view.getBigInt64(rows.skip(8), true),
  u64: (rows) => rows.view.getBigUint64(rows.skip(8), true),
  f32: (rows) => rows.view.getFloat32(rows.skip(4), true),
  f64: (rows) => rows.view.getFloat64(rows.skip(8), true),
};

/** @type {(type: ValueType) => Reader} */
export function readerFor(type) {
  const { kind, format, step } = type;
  if (kind === "bool") return (rows) => rows.byte() !== 0;
  if (kind === "int") return format ? FIXED[format] : (rows) => rows.zigzag();
  if (kind === "float") {
    const read = FIXED[format ?? "f64"];
    return step ? (rows) => read(rows, null) * step : read;
  }
  if (kind === "column") return () => new ARRAYS[format ?? ""](); // its values come in blocks
  if (notOptional(type).kind === "entity") return (rows) => rows.varint() || null;
  return (rows, old) => {
    const header = rows.varint();
    const plain = decode(rows.take(Math.floor(header / 2)));
    if (notOptional(type).kind === "layer") return emptyLayers(notOptional(type), plain);
    return header % 2 ? edited(old, type, plain) : load(type, plain, STORED);
  };
}

/**
 * A copy with the edits made. It shares whatever they leave alone.
 * @param {unknown} original
 * @param {ValueType} rootType
 * @param {[unknown[], number, ...any[]][]} edits
 */
function edited(original, rootType, edits) {
  const copies = new Set();
  /** @param {any} collection */
  const writable = (collection) => {
    if (copies.has(collection)) return collection;
    const isList = Array.isArray(collection);
    const copy = isList ? [...collection] : new collection.constructor(collection);
    copies.add(copy);
    return copy;
  };
  const root = writable(original);
  for (const [path, edit, ...values] of edits) {
    let collection = root;
    let type = notOptional(rootType);
    for (const step of path) {
      const place = type.kind === "dict" ? load(type.key, step, STORED) : step;
      const inner = writable(type.kind === "dict" ? collection.get(place) : collection[place]);
      if (type.kind === "dict") collection.set(place, inner);
      else collection[place] = inner;
      collection = inner;
      type = notOptional(type.item);
    }
    makeEdit(collection, type, edit, values);
  }
  for (const copy of copies) if (Array.isArray(copy)) Object.freeze(copy);
  return root;
}

/** @type {(collection: any, type: ValueType, edit: number, values: any[]) => void} */
function makeEdit(collection, type, edit, values) {
  if (edit === Edit.SPLICE) {
    // Not one `splice(...items)`: a long list would overflow the stack.
    const [start, count, items] = values;
    const tail = collection.splice(start + count);
    collection.length = start;
    for (const item of items) collection.push(load(type.item, item, STORED));
    for (const item of tail) collection.push(item);
    return;
  }
  const key = load(type.kind === "set" ? type.item : type.key, values[0], STORED);
  if (edit === Edit.ADD) collection.add(key);
  else if (edit === Edit.PUT) collection.set(key, load(type.item, values[1], STORED));
  else collection.delete(key);
}
