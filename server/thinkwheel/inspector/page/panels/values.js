// A value as a tree that unfolds.

/** @import { Child } from "../dom.js" */
/** @import { Shown } from "../types.js" */

import { h } from "../dom.js";
import { count } from "../format.js";

const OPEN_UP_TO = 4;

/**
 * @param {Shown} value
 * @param {(value: Shown) => Child} [extra] What to put beside each value, at any depth.
 * @returns {Element}
 */
export function valueTree(value, extra = () => null) {
  const { kind, size, items = [] } = value;
  const head = [
    text(value),
    kind === "collection" && h("small", {}, count(size ?? 0)),
    extra(value),
  ];
  if (!size || !items.length) return h("div", "leaf", ...head);
  const rows = items.map(([label, item]) =>
    h("div", "item", h("span", "dim", label), valueTree(item, extra)),
  );
  return h(
    "details",
    { open: size <= OPEN_UP_TO && kind !== "handler" },
    h("summary", {}, ...head),
    ...rows,
    size > items.length && h("div", "item dim", `and ${count(size - items.length)} more`),
  );
}

/** @param {Shown} value */
function text({ kind, text, id, alive }) {
  if (kind !== "entity") return h("span", `value is-${kind}`, text);
  if (!alive) return h("s", { class: "value dim", title: "It has despawned" }, text);
  return h("button", { class: "value link", "data-entity": id }, text);
}
