import { narrowed } from "../values/plain.js";

/** A position in some bytes. Reading past their end throws a RangeError. */
export class Cursor {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
    this.at = 0;
  }

  get isAtEnd() {
    return this.at === this.bytes.length;
  }

  /**
   * Move on, and return where the skipped bytes start.
   * @param {number} length
   */
  skip(length) {
    const start = this.at;
    if (length > this.bytes.length - start) throw new RangeError("the data ends too soon");
    this.at += length;
    return start;
  }

  byte() {
    return this.bytes[this.skip(1)];
  }

  /**
   * A view of the next bytes, not a copy.
   * @param {number} length
   */
  take(length) {
    return this.bytes.subarray(this.skip(length), this.at);
  }

  /** Seven bits a byte, lowest first. Exact below 2^53. */
  varint() {
    let number = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.byte();
      number += (byte & 0x7f) * scale;
      if (byte < 0x80) return number;
    }
  }

  /** A signed varint of any size. */
  zigzag() {
    const start = this.at;
    const number = this.varint();
    if (Number.isSafeInteger(number)) return number % 2 ? -(number + 1) / 2 : number / 2;
    let big = 0n;
    for (let at = this.at - 1; at >= start; at--) big = (big << 7n) | BigInt(this.bytes[at] & 0x7f);
    return narrowed(big & 1n ? ~(big >> 1n) : big >> 1n);
  }
}
