// Numbers are typed as text, so that none passes through a double on its way to being an int.

/** @import { Maker } from "./widget.js" */

import { h } from "../dom.js";
import { boxText, digits, textOf } from "./exact.js";
import { announce, marking } from "./widget.js";

const WIDEST_SLIDER = 100_000;

/** A bound that is only the end of 64 bits is not worth showing. @param {bigint} bound */
const isWide = (bound) => bound <= -(2n ** 63n) || bound >= 2n ** 63n - 1n;

/** @type {Maker} */
export function intWidget(type, value, label) {
  const [low, high, step] = [type.low, type.high, type.step].map(BigInt);
  const least = low + ((step - (low % step)) % step);
  const most = high - ((step + (high % step)) % step);
  /** @param {bigint} number */
  function clamp(number) {
    if (number < least) return least;
    if (number > most) return most;
    return number;
  }
  const range = rangeHint(isWide(low) ? null : low, isWide(high) ? null : high);
  const hint = [range, step > 1n && `in steps of ${step}`].filter(Boolean).join(", ");
  const isNarrow =
    high - low <= WIDEST_SLIDER && [low, high].map(Number).every(Number.isSafeInteger);

  /** @param {string} text */
  function check(text) {
    if (!/^[-+]?\d+$/.test(text)) throw new Error("expected a whole number");
    const number = BigInt(text);
    if (number < low || number > high) throw new Error(`expected ${low} to ${high}`);
    if (number % step) throw new Error(`expected a multiple of ${step}`);
    return String(number);
  }
  return numberBox(label, boxText(value) ?? String(clamp(0n)), hint, check, {
    nudge: (text, steps) => String(clamp(BigInt(text) + BigInt(steps) * step)),
    range: isNarrow ? { min: String(least), max: String(most), step: String(step) } : null,
  });
}

/** @type {Maker} */
export function floatWidget({ ge, gt, le, lt, grain }, value, label) {
  const [low, high] = [gt ?? ge ?? -Infinity, lt ?? le ?? Infinity];
  const open = [gt !== null && `above ${gt}`, lt !== null && `below ${lt}`];
  const closed = rangeHint(ge && tidy(ge), le && tidy(le));
  const hint = [closed, ...open, grain && `in steps of ${grain}`].filter(Boolean).join(", ");
  const isNarrow = high > low && high - low <= WIDEST_SLIDER;
  const step = grain ?? (isNarrow ? 10 ** (Math.round(Math.log10(high - low)) - 2) : 1);
  const least = gt === null ? low : tidy(low + step);
  const most = lt === null ? high : tidy(high - step);
  /** @param {number} number */
  const clamp = (number) => String(Math.min(most, Math.max(least, tidy(number))));

  /** @param {string} text */
  function check(text) {
    const number = text ? Number(text) : NaN;
    if (!Number.isFinite(number)) throw new Error("expected a finite number");
    // Written out in full, it would be an int, and too big for one.
    return Math.abs(number) < 1e15 ? String(number) : number.toExponential();
  }
  return numberBox(label, boxText(value) ?? clamp(0), hint, check, {
    nudge: (text, steps) => clamp(Number(text) + steps * step),
    range: isNarrow ? { min: least, max: most, step } : null,
  });
}

/** @type {(low: number | bigint | null, high: number | bigint | null) => string} */
function rangeHint(low, high) {
  if (high === null) return low === null ? "" : `≥ ${low}`;
  return low === null ? `≤ ${high}` : `${low} to ${high}`;
}

/** Without the dust that sums of fractions gather. @param {number} number */
function tidy(number) {
  return Number(number.toPrecision(12));
}

/**
 * @param {string} label
 * @param {string} text
 * @param {string} hint
 * @param {(text: string) => string} check Returns it as JSON spells it, or throws.
 * @param {object} stepping
 * @param {(text: string, steps: number) => string} stepping.nudge
 * @param {Record<string, string | number> | null} stepping.range For a slider, if one fits.
 */
function numberBox(label, text, hint, check, { nudge, range }) {
  const box = h("input", { value: text, "aria-label": label, spellcheck: "false" });
  const slider = range && h("input", { type: "range", ...range, "aria-label": `${label} slider` });
  const read = marking(box, label, () => digits(check(box.value.trim())));
  if (slider) {
    slider.value = text;
    slider.oninput = () => {
      box.value = slider.value;
    };
    box.oninput = () => {
      slider.value = box.value;
    };
  }
  box.onkeydown = (event) => {
    const steps = Number(event.key === "ArrowUp") - Number(event.key === "ArrowDown");
    if (!steps || box.hasAttribute("aria-invalid")) return;
    event.preventDefault();
    box.value = nudge(textOf(read()), event.shiftKey ? 10 * steps : steps);
    announce(box);
  };
  return { element: h("div", "inline number", box, slider, hint && h("small", {}, hint)), read };
}
