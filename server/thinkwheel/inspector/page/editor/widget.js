// What every widget is, and the few things that they share.

/** @import { Ask, Class, Type } from "../types.js" */

/**
 * @typedef {object} Widget It tells of each change with a bubbling `input` event.
 * @property {HTMLElement} element
 * @property {() => any} read Its value, for `JSON.stringify`. Throws if it has no good one.
 */

/**
 * @typedef {object} Context
 * @property {Ask} ask
 * @property {Class[]} classes
 * @property {(type: Type, value: any, label: string) => Widget} make A widget for an inner value.
 */

/**
 * `value` is undefined for a blank one. `label` is the path to it, as in `route[2].x`.
 * @typedef {(type: Type, value: any, label: string, context: Context) => Widget} Maker
 */

/** @param {Element} element */
export function announce(element) {
  element.dispatchEvent(new Event("input", { bubbles: true }));
}

/**
 * A `read` that marks its control while the value is bad, and says which one that is.
 *
 * @param {Element} control
 * @param {string} label
 * @param {() => any} read
 */
export function marking(control, label, read) {
  return () => {
    try {
      const value = read();
      control.removeAttribute("aria-invalid");
      return value;
    } catch (error) {
      control.setAttribute("aria-invalid", "true");
      throw new Error(`${label}: ${/** @type {Error} */ (error).message}`);
    }
  };
}

/** @param {Type} type @param {string} unit */
export function lengthHint({ minLength, maxLength }, unit) {
  if (maxLength === null) return minLength ? `at least ${minLength} ${unit}` : "";
  return `${minLength ? `${minLength} to` : "up to"} ${maxLength} ${unit}`;
}
