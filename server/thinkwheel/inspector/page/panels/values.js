// A value as a tree that unfolds.

/** @import { Child } from "../dom.js" */
/** @import { Shown } from "../types.js" */

import { h } from "../dom.js";
import { count } from "../format.js";

const OPEN_UP_TO = 4;

/**
 * @param {Shown} value
 * @param {object} [around]
 * @param {Child} [around.before] On its first line.
 * @param {Child} [around.after]
 * @param {(value: Shown) => Child} [around.extra] What to put beside each value, at any depth.
 * @returns {Element}
 */
export function valueTree(value, { before, after, extra } = {}) {
  const { kind, size, items = [] } = value;
  if (isVector(value)) {
    const numbers = `(${items.map(([, item]) => item.text).join(", ")})`;
    return valueTree({ kind: "number", text: numbers }, { before, after });
  }
  const amount = kind === "collection" && h("small", {}, count(size ?? 0));
  const head = [before, h("span", "shown", valueText(value), amount, extra?.(value)), after];
  if (!size || !items.length) return h("div", "node", ...head);
  const rows = items.map(([label, item]) =>
    valueTree(item, { before: h("span", { class: "key line", title: label }, label), extra }),
  );
  const rest = size > items.length && h("div", "dim", `and ${count(size - items.length)} more`);
  return h(
    "details",
    { open: size <= OPEN_UP_TO && kind !== "handler" },
    h("summary", "node", ...head),
    h("div", "branch", ...rows, rest),
  );
}

/** A few numbers in a tuple read best on one line. @param {Shown} value */
function isVector({ text, size = 0, items = [] }) {
  const isWhole = size > 1 && size <= OPEN_UP_TO && items.length === size;
  return text === "tuple" && isWhole && items.every(([, item]) => item.kind === "number");
}

/** @param {Shown} value */
export function valueText({ kind, text, id, alive }) {
  if (kind !== "entity") return h("span", `value is-${kind}`, text);
  if (!alive) return h("s", { class: "value dim", title: "It has despawned" }, text);
  return h("button", { class: "value link", "data-entity": id }, text);
}
