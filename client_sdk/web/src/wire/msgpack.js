/**
 * MessagePack, with nothing lost. This layer gives plain values, and `values/load.js` then gives
 * each the JavaScript type that the schema declares.
 *
 *     integer   a number, or a bigint beyond ±(2^53 - 1)       bin    Uint8Array
 *     float     a number                                       map    Map, whatever its keys
 *
 * A number is written as an integer if it is a safe one. So one that may already have been rounded
 * leaves as a float, which an `int` on the server refuses.
 */

import { BadValue } from "../errors.js";
import { checkInteger, checkText, narrowed } from "../values/plain.js";
import { Cursor } from "./cursor.js";

const MAX_DEPTH = 512;

const utf8Decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const utf8Encoder = new TextEncoder();

/**
 * @param {Uint8Array} bytes
 * @returns {any} Any bytes in it are views of the input.
 */
export function decode(bytes) {
  const cursor = new Cursor(bytes);
  const value = read(cursor, MAX_DEPTH);
  if (!cursor.isAtEnd) throw new RangeError("there is more data after the value");
  return value;
}

/** @type {(cursor: Cursor, depthLeft: number) => unknown} */
function read(cursor, depthLeft) {
  const { view } = cursor;
  const tag = cursor.byte();
  if (tag < 0x80) return tag;
  if (tag < 0x90) return readMap(cursor, tag - 0x80, depthLeft);
  if (tag < 0xa0) return readList(cursor, tag - 0x90, depthLeft);
  if (tag < 0xc0) return utf8Decoder.decode(cursor.take(tag - 0xa0));
  if (tag >= 0xe0) return tag - 0x100;
  // biome-ignore format: a table
  switch (tag) {
    case 0xc0: return null;
    case 0xc2: return false;
    case 0xc3: return true;
    case 0xc4: case 0xc5: case 0xc6: return cursor.take(readUnsigned(cursor, tag - 0xc4));
    case 0xca: return view.getFloat32(cursor.skip(4));
    case 0xcb: return view.getFloat64(cursor.skip(8));
    case 0xcc: case 0xcd: case 0xce: return readUnsigned(cursor, tag - 0xcc);
    case 0xcf: return narrowed(view.getBigUint64(cursor.skip(8)));
    case 0xd0: return view.getInt8(cursor.skip(1));
    case 0xd1: return view.getInt16(cursor.skip(2));
    case 0xd2: return view.getInt32(cursor.skip(4));
    case 0xd3: return narrowed(view.getBigInt64(cursor.skip(8)));
    case 0xd9: case 0xda: case 0xdb:
      return utf8Decoder.decode(cursor.take(readUnsigned(cursor, tag - 0xd9)));
    case 0xdc: case 0xdd: return readList(cursor, readUnsigned(cursor, tag - 0xdb), depthLeft);
    case 0xde: case 0xdf: return readMap(cursor, readUnsigned(cursor, tag - 0xdd), depthLeft);
    default: throw new RangeError(`MessagePack type 0x${tag.toString(16)} is not supported`);
  }
}

/**
 * @param {Cursor} cursor
 * @param {number} width 0, 1 or 2, for one, two or four bytes.
 */
function readUnsigned(cursor, width) {
  if (width === 0) return cursor.byte();
  const { view } = cursor;
  return width === 1 ? view.getUint16(cursor.skip(2)) : view.getUint32(cursor.skip(4));
}

/**
 * @param {Cursor} cursor
 * @param {number} length
 * @param {number} depthLeft
 */
function readList(cursor, length, depthLeft) {
  if (!depthLeft) throw new RangeError(`the data is nested more than ${MAX_DEPTH} deep`);
  const items = [];
  while (items.length < length) items.push(read(cursor, depthLeft - 1));
  return items;
}

/**
 * @param {Cursor} cursor
 * @param {number} size
 * @param {number} depthLeft
 */
function readMap(cursor, size, depthLeft) {
  const flat = readList(cursor, 2 * size, depthLeft);
  const map = new Map();
  for (let at = 0; at < flat.length; at += 2) map.set(flat[at], flat[at + 1]);
  return map;
}

/**
 * Each value takes its shortest form, as it does in msgspec.
 * @param {unknown} plain
 */
export function encode(plain) {
  const writer = new Writer();
  writer.write(plain);
  return writer.bytes.slice(0, writer.length);
}

class Writer {
  bytes = new Uint8Array(64);
  view = new DataView(this.bytes.buffer);
  length = 0;

  /** @param {unknown} value */
  write(value) {
    if (value === null) this.#begin(0xc0, 0);
    else if (typeof value === "boolean") this.#begin(value ? 0xc3 : 0xc2, 0);
    else if (typeof value === "number") this.#number(value);
    else if (typeof value === "bigint") this.#integer(checkInteger(value));
    else if (typeof value === "string") this.#text(utf8Encoder.encode(checkText(value)));
    else if (value instanceof Uint8Array) {
      this.#unsigned(value.length, 0xc4, 0xc5);
      this.#append(value);
    } else if (Array.isArray(value)) {
      this.#count(value.length, 0x90, 0xdc);
      for (const item of value) this.write(item);
    } else if (value instanceof Map) {
      this.#count(value.size, 0x80, 0xde);
      for (const [key, item] of value) {
        this.write(key);
        this.write(item);
      }
    } else throw new BadValue(`a value of type ${typeof value} is not plain`);
  }

  /** @param {number} number */
  #number(number) {
    if (Number.isSafeInteger(number) && !Object.is(number, -0)) this.#integer(number);
    else {
      const at = this.#begin(0xcb, 8);
      this.view.setFloat64(at, number);
    }
  }

  /** @param {number | bigint} integer */
  #integer(integer) {
    const number = Number(integer);
    if (number >= 2 ** 32 || number < -(2 ** 31)) {
      const at = this.#begin(number < 0 ? 0xd3 : 0xcf, 8);
      this.view.setBigUint64(at, BigInt(integer));
    } else if (number >= 0x80) this.#unsigned(number, 0xcc, 0xcd);
    else if (number >= -0x20) this.#begin(number, 0);
    else if (number >= -0x80) this.#sized(0xd0, 1, number);
    else if (number >= -0x8000) this.#sized(0xd1, 2, number);
    else this.#sized(0xd2, 4, number);
  }

  /** @param {Uint8Array} utf8 */
  #text(utf8) {
    if (utf8.length < 32) this.#begin(0xa0 + utf8.length, 0);
    else this.#unsigned(utf8.length, 0xd9, 0xda);
    this.#append(utf8);
  }

  /** @type {(count: number, fixedTag: number, tag16: number) => void} */
  #count(count, fixedTag, tag16) {
    if (count < 16) this.#begin(fixedTag + count, 0);
    else this.#unsigned(count, null, tag16);
  }

  /**
   * @param {number} number
   * @param {number | null} tag8
   * @param {number} tag16 The tag for 32 bits always follows it.
   */
  #unsigned(number, tag8, tag16) {
    if (tag8 && number < 0x100) this.#sized(tag8, 1, number);
    else if (number < 0x10000) this.#sized(tag16, 2, number);
    else this.#sized(tag16 + 1, 4, number);
  }

  /**
   * @param {number} tag
   * @param {number} size
   * @param {number} number Written big-endian.
   */
  #sized(tag, size, number) {
    const at = this.#begin(tag, size);
    for (let i = 0; i < size; i++) this.bytes[at + i] = number >> (8 * (size - 1 - i));
  }

  /**
   * Write a tag, and return where the bytes after it go.
   * @param {number} tag
   * @param {number} size
   */
  #begin(tag, size) {
    const at = this.#reserve(1 + size);
    this.bytes[at] = tag;
    return at + 1;
  }

  /** @param {Uint8Array} bytes */
  #append(bytes) {
    const at = this.#reserve(bytes.length);
    this.bytes.set(bytes, at);
  }

  /** @param {number} size */
  #reserve(size) {
    this.length += size;
    if (this.length > this.bytes.length) {
      const larger = new Uint8Array(2 * this.length);
      larger.set(this.bytes);
      this.bytes = larger;
      this.view = new DataView(larger.buffer);
    }
    return this.length - size;
  }
}
