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
  const amount = kind === "collection" && h("small", {}, count(size ?? 0));
  const head = [before, h("span", "shown", text(value), amount, extra?.(value)), after];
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

/** @param {Shown} value */
function text({ kind, text, id, alive }) {
  if (kind !== "entity") return h("span", `value is-${kind}`, text);
  if (!alive) return h("s", { class: "value dim", title: "It has despawned" }, text);
  return h("button", { class: "value link", "data-entity": id }, text);
}
