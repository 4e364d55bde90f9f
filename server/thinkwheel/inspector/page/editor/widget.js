// What every widget is, and the few things that they share.

/** @import { Ask, Class, Type } from "../types.js" */

import { Typed } from "./exact.js";

/**
 * @typedef {object} Widget It tells of each change with a bubbling `input` event.
 * @property {HTMLElement} element
 * @property {(isDraft?: boolean) => any} read Its value, for `JSON.stringify`. Throws if it has no
 *   good one. A draft never throws: it is for making the widget again, as it stands.
 */

/**
 * @typedef {object} Context
 * @property {Ask} ask
 * @property {Class[]} classes
 * @property {string} world Its uid.
 * @property {Map<string, any>} drafts Of the functions that were chosen before, for a way back.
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
 * @param {HTMLInputElement | HTMLTextAreaElement} control
 * @param {string} label
 * @param {() => any} read
 */
export function marking(control, label, read) {
  return (isDraft = false) => {
    try {
      const value = read();
      control.removeAttribute("aria-invalid");
      return value;
    } catch (error) {
      if (isDraft) return new Typed(control.value);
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
