/** Reads a number as people write one: 1,5 and 1.5, 1,000.50 and 1.000,50, in any script's digits. */

const SPELLINGS = Object.entries({
  ".": "\u066b\uff0e",
  ",": "\uff0c",
  " ": "'\u2019\u066c\u00a0\u2009\u202f\u3000", // these can only group digits
  "-": "\u2212\u2013\uff0d",
  "+": "\uff0b",
  "": "\u200e\u200f\u061c", // marks of direction, which come with copied text
});
// Groups are of three digits, or in India of two before the last.
const FORMS = [",.", " .", " ,", ".,"].map(
  ([group, point]) =>
    new RegExp(
      `^([-+]?)(\\d*|[1-9]\\d?(?:[${group}]\\d\\d)+[${group}]\\d{3}` +
        `|[1-9]\\d{0,2}(?:[${group}]\\d{3})+)(?:[${point}](\\d*))?$`,
    ),
);
const EITHER = /^[-+]?[1-9]\d{0,2}([.,])\d{3}$/;
const MOST_DIGITS = 15; // a float holds so many exactly

/**
 * With neither part, no number has been typed yet.
 * @type {(typed: string, whole: boolean) => {number?: number, problem?: string}}
 */
export function readNumber(typed, whole) {
  const text = Array.from(typed, plain)
    .join("")
    .replace(/^ +| +$/g, "");
  // We write 1.250 for a fraction and 1,250 for a whole number. The other way round may be either.
  const mark = whole ? "." : ",";
  if (EITHER.exec(text)?.[1] === mark) {
    const asFraction = text.replace(",", ".").replace(/\.?0+$/, "");
    return { problem: `${text.replace(mark, "")} or ${asFraction}?` };
  }
  const parts = FORMS.map((form) => form.exec(text)).find(Boolean);
  if (!parts) return { problem: "Not a number" };
  const [, sign, grouped, fraction = ""] = parts;
  const digits = grouped.replace(/\D/g, "");
  if (!(digits || fraction)) return {};
  if (whole && /[1-9]/.test(fraction)) return { problem: "Not a whole number" };
  if (digits.replace(/^0+/, "").length > MOST_DIGITS) return { problem: "Too large" };
  return { number: Number(`${sign}0${digits}.${fraction}`) + 0 };
}

/** @param {string} char */
function plain(char) {
  // Unicode lays out each script's digits in a row, from zero.
  const code = char.codePointAt(0) ?? 0;
  let run = 0;
  while (/\p{Nd}/u.test(String.fromCodePoint(code - run))) run++;
  if (run) return String((run - 1) % 10);
  return SPELLINGS.find(([, chars]) => chars.includes(char))?.[0] ?? char;
}
