/** A swarm's members, as a client holds them. docs/wire-protocol.md has the format of a block. */

import { inflate } from "../wire/inflate.js";
import { ARRAYS, formatOf } from "./tiles.js";

/**
 * @import {Cursor} from "../wire/cursor.js"
 * @import {ValueType} from "../wire/schema.js"
 * @typedef {{name: string, index: number, type: ValueType, isPrivate: boolean}} Field
 * @typedef {{columns: Field[], byName: Map<string, Field>}} Kind
 */

const WHOLE = 1;
const OWNER = 2;

/** Their values as they were sent. A program gets copies, so it cannot spoil the next block. */
export class Members {
  #ids = new Float64Array();
  /** @type {Uint8Array[]} By the index of a column's field. */
  #sent = [];

  /**
   * Read a block, and replace the values that it changes.
   * @type {(block: Cursor, kind: Kind, values: any[]) => void}
   */
  apply(block, kind, values) {
    /** @type {(name: string, value: unknown) => void} */
    const put = (name, value) => {
      values[kind.byName.get(name)?.index ?? -1] = value;
    };
    const flags = block.varint();
    put("count", block.varint());
    if (flags & WHOLE) this.#ids = new Float64Array();

    const dropped = rising(block, block.varint());
    const { kept, before, added } = this.#lineUp(dropped, rising(block, block.varint()));
    const hasNewRows = dropped.length || added.length || flags & WHOLE;
    if (hasNewRows) put("ids", this.#ids.slice());

    for (const { name, index, type, isPrivate } of kind.columns) {
      if (isPrivate && !(flags & OWNER)) {
        put(name, null);
        continue;
      }
      const Sent = ARRAYS[formatOf(type.item)];
      const size = Sent.BYTES_PER_ELEMENT;
      const old = this.#sent[index];
      const bytes = hasNewRows ? new Uint8Array(this.#ids.length * size) : old;
      for (let n = 0; hasNewRows && n < kept.length; n++) {
        for (let at = 0; at < size; at++) bytes[kept[n] * size + at] = old[before[n] * size + at];
      }
      const count = block.varint();
      const changed = count === kept.length ? kept : rising(block, count).map((n) => kept[n]);
      addRun(block, bytes, size, changed);
      addRun(block, bytes, size, added);
      this.#sent[index] = bytes;
      if (count || hasNewRows) put(name, shown(type, new Sent(bytes.buffer)));
    }
  }

  /**
   * Merge the ids. Gives the new rows of those that are added or kept, and the old rows of those.
   * @param {Float64Array} droppedRows
   * @param {Float64Array} addedIds
   */
  #lineUp(droppedRows, addedIds) {
    const old = this.#ids;
    const kept = new Uint32Array(old.length - droppedRows.length);
    const [before, added] = [kept.slice(), new Uint32Array(addedIds.length)];
    const ids = new Float64Array(kept.length + added.length);
    for (let row = 0, from = 0, gone = 0, come = 0; row < ids.length; row++) {
      for (; gone < droppedRows.length && droppedRows[gone] === from; gone++) from++;
      if (come < added.length && (from >= old.length || addedIds[come] < old[from])) {
        ids[row] = addedIds[come];
        added[come++] = row;
      } else {
        ids[row] = old[from];
        before[row - come] = from++;
        kept[row - come] = row;
      }
    }
    this.#ids = ids;
    return { kept, before, added };
  }
}

/** @type {(block: Cursor, count: number) => Uint8Array[]} The planes of a run. */
function readRun(block, count) {
  return Array.from({ length: count && block.varint() }, () => {
    const length = block.varint();
    return length ? inflate(block.take(length), count) : block.take(count);
  });
}

/** @type {(block: Cursor, count: number) => Float64Array} */
function rising(block, count) {
  const planes = readRun(block, count);
  const numbers = new Float64Array(count);
  for (let n = 0, sum = 0; n < count; n++) {
    for (let at = 0, scale = 1; at < planes.length; at++, scale *= 256)
      sum += planes[at][n] * scale;
    numbers[n] = sum;
  }
  return numbers;
}

/**
 * Add zigzagged differences to some rows. It goes a byte at a time, to serve every size of value.
 * @type {(block: Cursor, bytes: Uint8Array, size: number, rows: ArrayLike<number>) => void}
 */
function addRun(block, bytes, size, rows) {
  const planes = readRun(block, rows.length);
  for (let n = 0; planes.length && n < rows.length; n++) {
    let low = planes[0][n];
    const sign = low & 1 ? 255 : 0;
    for (let next = 1, at = rows[n] * size, sum = 0; next <= size; next++, at++) {
      const high = next < planes.length ? planes[next][n] : 0;
      sum = (sum >> 8) + bytes[at] + ((((low >> 1) | (high << 7)) & 255) ^ sign);
      bytes[at] = sum;
      low = high;
    }
  }
}

/** @type {(type: ValueType, sent: any) => unknown} */
function shown({ format, item: { step } }, sent) {
  const values = new ARRAYS[format ?? ""](sent);
  if (step) for (let n = 0; n < values.length; n++) values[n] = sent[n] * step;
  return values;
}
