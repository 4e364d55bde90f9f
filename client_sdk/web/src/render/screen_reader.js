/** Mirrors controls and texts as elements, which a screen reader can read, focus and click. */

import { InputField } from "../ui/controls/input_field.js";
import { Dropdown } from "../ui/controls/popups.js";
import { editedField } from "../ui/internal.js";
import { TOOLTIP } from "../ui/nodes/node.js";
import { lineage, problemOf } from "../ui/widget.js";
import { lay, UNSEEN } from "./overlay.js";

/** @import {Accessible} from "../ui/accessibility.js" */
/** @import {UiTree} from "../ui/tree.js" */
/** @import {Widget} from "../ui/widget.js" */

const CONTAINERS = ["dialog", "radiogroup", "list"];
const FOCUSABLE = ["dialog", "button", "group"];
const RANGES = ["slider", "scrollbar", "progressbar"];
const NAMED_BY_CONTENT = ["text", "button", "checkbox", "radio"];

export class ScreenReader {
  element = document.createElement("div");
  /** @type {Map<Widget, HTMLElement>} */
  #mirrors = new Map();
  #tree;
  #afterInput;

  /**
   * @param {UiTree} tree
   * @param {() => void} afterInput
   */
  constructor(tree, afterInput) {
    this.#tree = tree;
    this.#afterInput = afterInput;
  }

  /** @param {Widget | null} widget */
  mirrorOf(widget) {
    return widget && this.#mirrors.get(widget);
  }

  /** Touch only what differs, since a screen reader may announce any change. */
  update() {
    const tree = this.#tree;
    // The field being edited has a real input element to speak for it.
    const entries = tree.controls().filter(({ widget }) => widget !== editedField(tree));
    const before = this.#mirrors;
    this.#mirrors = new Map(
      entries.map((entry) => [entry.widget, before.get(entry.widget) ?? this.#create(entry)]),
    );
    for (const [widget, mirror] of before) if (!this.#mirrors.has(widget)) mirror.remove();

    /** @type {Map<Element, Element>} Each parent's child that was placed last. */
    const placed = new Map();
    for (const entry of entries) {
      const mirror = /** @type {HTMLElement} */ (this.#mirrors.get(entry.widget));
      const container = lineage(entry.widget)
        .slice(1)
        .find((each) => CONTAINERS.includes(each.role ?? ""));
      const parent = this.mirrorOf(container ?? null) ?? this.element;
      const next = placed.has(parent) ? placed.get(parent)?.nextSibling : parent.firstChild;
      if (next !== mirror) parent.insertBefore(mirror, next ?? null);
      placed.set(parent, mirror);
      for (const [name, value] of Object.entries(attributes(entry))) {
        if (value === null) mirror.removeAttribute(name);
        else if (mirror.getAttribute(name) !== String(value))
          mirror.setAttribute(name, String(value));
      }
      if (CONTAINERS.includes(entry.role)) continue;
      const text = content(entry);
      if (mirror.textContent !== text) mirror.textContent = text;
      lay(mirror, entry.screenBox, tree.density);
    }
  }

  /** @param {Accessible} entry */
  #create({ widget, role }) {
    const tree = this.#tree;
    const mirror = document.createElement("div");
    mirror.style.cssText = CONTAINERS.includes(role) ? "outline: 0" : UNSEEN;
    if (widget.selectable || FOCUSABLE.includes(role)) mirror.tabIndex = -1;
    if (CONTAINERS.includes(role)) return mirror;
    mirror.addEventListener("focus", () => {
      if (tree.selected === widget) return;
      tree.select(widget);
      this.#afterInput();
    });
    mirror.addEventListener("click", () => {
      if (widget instanceof InputField) {
        tree.select(widget);
        if (widget.focused) widget.begin();
      } else tree.activate(widget);
      this.#afterInput();
    });
    return mirror;
  }
}

/** @param {Accessible} entry */
function attributes({ widget, role, label, value, enabled }) {
  const isRange = RANGES.includes(role) && typeof value === "number";
  return {
    role: role === "text" ? null : role === "list" ? "group" : role, // its rows are not marked
    "aria-label": (!NAMED_BY_CONTENT.includes(role) && label) || null,
    "aria-description": widget.props[TOOLTIP] || null,
    "aria-disabled": !enabled || null,
    "aria-modal": role === "dialog" || null,
    "aria-checked": role === "checkbox" || role === "radio" ? value : null,
    "aria-invalid": Boolean(problemOf(widget)) || null,
    "aria-multiline": (role === "textbox" && widget.props.multiline) || null,
    "aria-expanded": widget instanceof Dropdown ? widget.open : null,
    "aria-valuenow": isRange ? value : null,
    "aria-valuemin": isRange ? (widget.props.min ?? 0) : null,
    "aria-valuemax": isRange ? (widget.props.max ?? 1) : null,
  };
}

/** @param {Accessible} entry */
function content({ widget, role, label, value }) {
  if (problemOf(widget)) return widget.text;
  if (NAMED_BY_CONTENT.includes(role)) return label;
  return role === "textbox" || role === "combobox" ? String(value ?? "") : "";
}
