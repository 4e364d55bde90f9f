/** Measuring and breaking text. */

/** @import {Point} from "./geometry.js" */

// Not Intl.Segmenter: every SDK has to break at the same places.
const CLUSTER =
  /\n|(?:\p{Regional_Indicator}{2}|.)(?:(?<=\u200d).|\u200d|\p{M}|\p{Emoji_Modifier})*/gsu;

/**
 * What only a renderer knows. When an answer changes, call `UiTree.invalidate`.
 * @typedef {object} Metrics
 * @property {(text: string, size: number, bold: boolean) => number} textWidth
 * @property {(name: string) => Point | null} spriteSize In pixels, or null if it has not loaded.
 * @property {(name: string, u: number, v: number) => number} spriteAlpha The opacity, from 0 to 1,
 *   at a point given in shares of the image's size.
 */

/** For headless use: each code point is half as wide as the font size, and no image loads. */
export class FixedMetrics {
  /** @type {(text: string, size: number, bold: boolean) => number} */
  textWidth(text, size, _bold) {
    return (codePoints(text) * size) / 2;
  }

  /** @type {(name: string) => Point | null} */
  spriteSize(_name) {
    return null;
  }

  /** @type {(name: string, u: number, v: number) => number} */
  spriteAlpha(_name, _u, _v) {
    return 1;
  }
}

/** @param {string} text */
export function codePoints(text) {
  return [...text].length;
}

/**
 * A slice whose ends count code points.
 * @param {string} text
 * @param {number} start
 * @param {number} [end]
 */
export function cut(text, start, end) {
  return [...text].slice(start, end).join("");
}

/**
 * Split text where a caret may stand: never inside an accented letter, an emoji or a flag.
 * @param {string} text
 * @returns {string[]}
 */
export function clusters(text) {
  return text.match(CLUSTER) ?? [];
}

/**
 * The ends of the word that touches an index. With none, of the character after it.
 * @type {(text: string, index: number) => number[]}
 */
export function wordAt(text, index) {
  const chars = [...text];
  const isLetter = (/** @type {number} */ at) => /[\p{L}\p{M}\p{N}_'\u2019]/u.test(chars[at] ?? "");
  let [start, end] = [index, index];
  while (isLetter(start - 1)) start--;
  while (isLetter(end)) end++;
  return [start, start < end ? end : index + codePoints(clusters(cut(text, index))[0] ?? "")];
}

/**
 * Break text into lines at spaces, and inside a word that is too long for a line.
 * @param {string} text
 * @param {number} limit
 * @param {(text: string) => number} widthOf
 */
export function wrap(text, limit, widthOf) {
  // A line that was measured to fit must still fit after float error.
  const fits = (/** @type {string} */ line) => widthOf(line) <= limit + 0.001;
  const lines = [];
  for (const paragraph of text.split("\n")) {
    if (fits(paragraph)) {
      lines.push(paragraph);
      continue;
    }
    let line = "";
    for (let word of paragraph.match(/ *[^ ]+/g) ?? []) {
      if (line && !fits(line + word)) {
        lines.push(line);
        line = "";
        word = word.replace(/^ +/, "");
      }
      for (const piece of fits(line + word) ? [word] : clusters(word)) {
        if (line && !fits(line + piece)) {
          lines.push(line);
          line = "";
        }
        line += piece;
      }
    }
    lines.push(line);
  }
  return lines;
}

/** @param {string[]} pieces Return where each starts, and where the last one ends. */
export function stopsOf(pieces) {
  const stops = [0];
  for (const piece of pieces) stops.push(stops[stops.length - 1] + codePoints(piece));
  return stops;
}
