/** What tells a player about the thing that they point at: the cursor, and tooltips. */

import * as dirty from "./dirty.js";
import { clamp } from "./geometry.js";
import { CURSOR, Node, TOOLTIP } from "./nodes/node.js";
import { CURSORS } from "./props.js";
import { remove, setNode } from "./reconcile.js";
import { lineage } from "./widget.js";

/** @import {Focus} from "./focus.js" */
/** @import {Pointer, Pointers} from "./pointers.js" */
/** @import {Context} from "./context.js" */
/** @import {Widget} from "./widget.js" */

const DELAY = 0.5; // seconds
const GAP = 6; // from what it explains, and from the screen's edges
const ARROW_HEIGHT = 16; // of the mouse's
const CANVAS = { order: 40000, blocks_raycasts: false };
const BUBBLE = {
  ...{ x: 0, y: 0, max_width: 280, padding: [10, 6], radius: 6 },
  ...{ color: "field", border: 1, border_color: "line" },
};

/**
 * The cursor of the nearest widget under the mouse that gives or implies one.
 * @type {(pointers: Pointers) => string}
 */
export function cursorOver(pointers) {
  for (const widget of pointers.all().flatMap(({ touch, hovered }) => (touch ? [] : hovered))) {
    const { props } = widget;
    if (CURSORS.includes(props[CURSOR])) return props[CURSOR];
    if (widget.selectable || "on_click" in props || "drag_data" in props) return implied(widget);
  }
  return "default";
}

/** @param {Widget} widget */
function implied({ node, parent, props, role, _live: live }) {
  const isDialog = node.type === "Panel" && parent?.role === "dialog";
  if (!live || isDialog || ["Camera", "Canvas"].includes(node.type)) return "default";
  if (role === "textbox") return "text";
  return "drag_data" in props ? "grab" : "pointer";
}

/** Shows one for the widget that the mouse, a held finger or the keyboard came to last. */
export class Tooltips {
  /** @type {Map<Widget, number>} Infinity once it has been dismissed. */
  #due = new Map();
  /** @type {Widget | null} */
  #shownFor = null;
  /** @type {Widget | null} */
  #root = null;
  /** @type {number[] | null} Where the mouse was when it appeared. */
  #near = null;
  #context;
  #focus;
  #pointers;

  /**
   * @param {Context} context
   * @param {Focus} focus
   * @param {Pointers} pointers
   */
  constructor(context, focus, pointers) {
    this.#context = context;
    this.#focus = focus;
    this.#pointers = pointers;
  }

  dismiss() {
    for (const widget of this.#due.keys()) this.#due.set(widget, Infinity);
  }

  update() {
    const [now, sources, before] = [this.#context.host.localTime(), this.#sources(), this.#due];
    this.#due = new Map();
    let [latest, latestDue] = [/** @type {Widget | null} */ (null), -Infinity];
    for (const [widget, pointer] of sources) {
      const isClicked = pointer?.presses.size && !pointer.touch;
      const due = isClicked ? Infinity : (before.get(widget) ?? now + DELAY);
      this.#due.set(widget, due);
      if (due < Infinity && due > latestDue) [latest, latestDue] = [widget, due];
    }
    if (latest && now >= latestDue - 1e-9) this.#show(latest, sources.get(latest) ?? null);
    else if (this.#root) {
      remove(this.#root);
      this.#root = this.#shownFor = null;
    } else return;
    this.#context.rebuild();
  }

  #sources() {
    /** @type {Map<Widget, Pointer | null>} */
    const sources = new Map();
    const { selected, visible } = this.#focus;
    const focused = selected && visible && lineage(selected).find(isExplained);
    if (focused) sources.set(focused, null);
    for (const pointer of this.#pointers.all()) {
      const widget = pointer.hovered.find(isExplained);
      const isDragging = [...pointer.presses.values()].some((press) => press.dragging);
      if (widget && !isDragging) sources.set(widget, pointer);
    }
    return sources;
  }

  /** @type {(widget: Widget, pointer: Pointer | null) => void} */
  #show(widget, pointer) {
    const text = widget.props[TOOLTIP];
    const label = new Node("Text", { text, font_size: 14 });
    const node = new Node("Canvas", CANVAS, [new Node("Column", BUBBLE, [label])]);
    this.#root ??= this.#context.create(null, node);
    const [bubble] = this.#root.children;
    if (bubble.children[0].props.text !== text) setNode(this.#root, node);
    this.#context.rebuild();

    const { density } = widget.tree;
    // A finger was held to read, not to use.
    if (pointer?.touch) for (const press of pointer.presses.values()) press.clickTarget = null;
    if (!pointer || pointer.touch) this.#near = null;
    else if (widget !== this.#shownFor) {
      this.#near = [...pointer.at, pointer.at[0], pointer.at[1] + ARROW_HEIGHT * density];
    }
    this.#shownFor = widget;

    const [left, top, right, bottom] = (this.#near ?? widget.screenBox).map((at) => at / density);
    const [[width, height], room] = [bubble.size, this.#root.size];
    const [above, below] = [top - GAP - height, bottom + GAP];
    const goesAbove = pointer?.touch ? above >= GAP : below + height > room[1] - GAP;
    const x = clamp((left + right - width) / 2, GAP, room[0] - width - GAP);
    const y = clamp(goesAbove ? above : below, GAP, room[1] - height - GAP);
    dirty.setShift(bubble, [x, y]);
  }
}

/** @param {Widget} widget */
function isExplained({ visible, props }) {
  return visible && (props[TOOLTIP] ?? "") !== "";
}
