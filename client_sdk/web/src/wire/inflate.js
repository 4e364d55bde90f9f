/** Raw DEFLATE, as in RFC 1951. The browser's own decompressor cannot answer at once. */

const END_OF_BLOCK = 256;
const LONGEST_CODE = 15;
/** The order in which a block gives the lengths of the code for its code lengths. */
const LENGTH_ORDER = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/** A canonical Huffman code: shorter codes come first, and then lower symbols. */
class Code {
  /** @param {number[]} lengths By symbol, or 0 for one that is not used. */
  constructor(lengths) {
    this.counts = new Uint16Array(LONGEST_CODE + 1);
    for (const length of lengths) if (length) this.counts[length]++;
    const next = [0];
    for (const count of this.counts) next.push(next[next.length - 1] + count);
    this.symbols = new Uint16Array(lengths.length);
    lengths.forEach((length, symbol) => {
      if (length) this.symbols[next[length]++] = symbol;
    });
  }
}

const FIXED_CODES = [
  new Code(Array.from({ length: 288 }, (_, n) => (n < 144 || n >= 280 ? 8 : n < 256 ? 9 : 7))),
  new Code(Array(30).fill(5)),
];

class Bits {
  at = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
  }

  bit() {
    if (this.at >> 3 >= this.bytes.length) throw new RangeError("the data ends too soon");
    return (this.bytes[this.at >> 3] >> (this.at++ & 7)) & 1;
  }

  /** @param {number} count Of bits, which come lowest first. */
  number(count) {
    let number = 0;
    for (let place = 0; place < count; place++) number |= this.bit() << place;
    return number;
  }

  /** @param {Code} code */
  symbol({ counts, symbols }) {
    for (let length = 1, rank = 0, shorter = 0; length <= LONGEST_CODE; length++) {
      rank = 2 * rank + this.bit();
      if (rank < counts[length]) return symbols[shorter + rank];
      rank -= counts[length];
      shorter += counts[length];
    }
    throw new RangeError("the data holds an unknown code");
  }

  /**
   * Lengths and distances are coded by their size class, which doubles every `step` symbols.
   * @type {(symbol: number, step: number) => number}
   */
  scaled(symbol, step) {
    if (symbol < 2 * step) return symbol;
    const extra = Math.floor(symbol / step) - 1;
    return ((step + (symbol % step)) << extra) + this.number(extra);
  }
}

/**
 * Throws a RangeError if it is damaged, or holds more than `most` bytes.
 * @type {(deflated: Uint8Array, most: number) => Uint8Array}
 */
export function inflate(deflated, most) {
  const bits = new Bits(deflated);
  const output = new Uint8Array(most);
  let size = 0;
  /** @param {number} byte */
  const put = (byte) => {
    if (size === most) throw new RangeError("the data is too long");
    output[size++] = byte;
  };
  for (let isLast = 0; !isLast; ) {
    isLast = bits.bit();
    const kind = bits.number(2);
    if (kind === 3) throw new RangeError("the data holds an unknown kind of block");
    if (kind === 0) {
      bits.number(-bits.at & 7);
      for (let left = bits.number(32) & 0xffff; left; left--) put(bits.number(8));
      continue;
    }
    const [literals, distances] = kind === 1 ? FIXED_CODES : readCodes(bits);
    for (let next = bits.symbol(literals); next !== END_OF_BLOCK; next = bits.symbol(literals)) {
      if (next < END_OF_BLOCK) {
        put(next);
        continue;
      }
      let left = next === 285 ? 258 : 3 + bits.scaled(next - 257, 4);
      const back = 1 + bits.scaled(bits.symbol(distances), 2);
      if (back > size) throw new RangeError("the data refers to before its start");
      for (; left; left--) put(output[size - back]);
    }
  }
  return output.subarray(0, size);
}

/** @param {Bits} bits At the start of a block that has its own codes. */
function readCodes(bits) {
  const literals = 257 + bits.number(5);
  const total = literals + 1 + bits.number(5);
  const ofLengths = Array(LENGTH_ORDER.length).fill(0);
  for (const symbol of LENGTH_ORDER.slice(0, 4 + bits.number(4)))
    ofLengths[symbol] = bits.number(3);
  const code = new Code(ofLengths);
  /** @type {number[]} */
  const lengths = [];
  while (lengths.length < total) {
    const symbol = bits.symbol(code);
    if (symbol < 16) lengths.push(symbol);
    else if (symbol === 16) lengths.push(...Array(3 + bits.number(2)).fill(lengths.at(-1)));
    else lengths.push(...Array(symbol === 17 ? 3 + bits.number(3) : 11 + bits.number(7)).fill(0));
  }
  return [new Code(lengths.slice(0, literals)), new Code(lengths.slice(literals))];
}
