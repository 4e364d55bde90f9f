/** A swarm's members, as a client holds them. docs/wire-protocol.md has the format of a block. */

import { Cursor } from "../wire/cursor.js";
import { inflate } from "../wire/inflate.js";
import { ARRAYS, formatOf } from "./tiles.js";

/**
 * @import {ValueType} from "../wire/schema.js"
 * @import {Kind} from "./kind.js"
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
   * @type {(rows: Cursor, kind: Kind, values: any[]) => void}
   */
  apply(rows, kind, values) {
    const size = rows.varint();
    const block = new Cursor(inflate(rows.take(rows.varint()), size));
    const [flags, count, dropped, added] = [0, 0, 0, 0].map(() => block.varint());
    const columns = kind.columns.filter((column) => flags & OWNER || !column.isPrivate);
    const widths = new Cursor(block.take(2 + 2 * columns.length));
    /** @param {number} length */
    const run = (length) => block.take(widths.byte() * length);
    /** @type {(name: string, value: unknown) => void} */
    const put = (name, value) => {
      values[kind.byName.get(name)?.index ?? -1] = value;
    };

    put("count", count);
    if (flags & WHOLE) {
      this.#ids = new Float64Array();
      for (const column of kind.columns) put(column.name, null);
    }
    const kept = this.#ids.length - dropped;
    const lines = this.#lineUp(rising(run(dropped), dropped), rising(run(added), added));
    const hasNewRows = dropped || added || flags & WHOLE;
    if (hasNewRows) put("ids", this.#ids.slice());
    for (const { name, index, type } of columns) {
      const [changes, firsts] = [run(kept), run(added)];
      if (!(hasNewRows || changes.length)) continue;
      const Sent = ARRAYS[formatOf(type.item)];
      const size = Sent.BYTES_PER_ELEMENT;
      const bytes = new Uint8Array((kept + added) * size);
      addRun(bytes, size, lines.kept, changes, this.#sent[index], lines.before);
      addRun(bytes, size, lines.added, firsts);
      this.#sent[index] = bytes;
      put(name, shown(type, new Sent(bytes.buffer)));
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

/** @type {(planes: Uint8Array, count: number) => Float64Array} From the gaps between them. */
function rising(planes, count) {
  const numbers = new Float64Array(count);
  for (let n = 0, sum = 0; n < count; n++) {
    for (let at = n, scale = 1; at < planes.length; at += count, scale *= 256) {
      sum += planes[at] * scale;
    }
    numbers[n] = sum;
  }
  return numbers;
}

/**
 * Write old values plus zigzagged differences. It goes a byte at a time, to serve every size.
 * @param {Uint8Array} bytes
 * @param {number} size Of one value.
 * @param {Uint32Array} rows
 * @param {Uint8Array} planes
 * @param {Uint8Array} [old] Without it, the old values are zero.
 * @param {Uint32Array} oldRows
 */
function addRun(bytes, size, rows, planes, old, oldRows = rows) {
  const count = rows.length;
  for (let n = 0; n < count; n++) {
    let low = n < planes.length ? planes[n] : 0;
    const sign = low & 1 ? 255 : 0;
    for (let byte = 0, at = n + count, sum = 0; byte < size; byte++, at += count) {
      const high = at < planes.length ? planes[at] : 0;
      const difference = (((low >> 1) | (high << 7)) & 255) ^ sign;
      sum = (sum >> 8) + difference + (old ? old[oldRows[n] * size + byte] : 0);
      bytes[rows[n] * size + byte] = sum;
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
