/** Describes what is on screen, for a frontend that mirrors it to a screen reader. */

import { CHART } from "./nodes/node.js";
import { contextOf } from "./widget.js";

/** @import {Box} from "./geometry.js" */
/** @import {Widget} from "./widget.js" */

/**
 * @typedef {object} Accessible
 * @property {Widget} widget The same from frame to frame. Pass it to `select` or `activate`.
 * @property {string} role
 * @property {string} label
 * @property {any} value
 * @property {boolean} enabled
 * @property {boolean} selected Whether it has the focus.
 * @property {Box} screenBox
 */

/**
 * Yield a subtree's controls and texts in reading order. A control speaks for its parts.
 * @param {Widget} widget
 * @returns {Generator<Accessible, void>}
 */
export function* describe(widget) {
  const { props } = widget;
  if (!widget.visible || (widget.node.type === "Scrollbar" && props.navigation === "none")) return;
  const selected = contextOf(widget).focus.selected === widget;
  const role = roleOf(widget, selected);
  const label = role ? labelOf(widget, role) : "";
  if (role && (label || (role !== "text" && role !== "img"))) {
    const value = props.content === "password" ? null : widget.value;
    yield {
      widget,
      role,
      label,
      value,
      enabled: widget.enabled,
      selected,
      screenBox: widget.screenBox,
    };
  }
  if (!widget.selectable) for (const child of widget.children) yield* describe(child);
}

/** @type {(widget: Widget, selected: boolean) => string | null} */
function roleOf(widget, selected) {
  const { role, props } = widget;
  if (role && role !== "img") return role;
  const acts = widget._hears("click") || widget._hears("drop") || "drag_data" in props;
  if (acts && "label" in props) return "button";
  return selected ? "group" : role;
}

/** @param {Widget} widget */
export function labelOf(widget, role = widget.role) {
  if (widget.node.type === CHART) return widget.text;
  const { label, title, placeholder } = widget.props;
  const given = label ?? title ?? placeholder;
  if (given !== undefined) return String(given);
  if (!["text", "button", "checkbox", "radio", "group"].includes(role ?? "")) return "";
  return widget.text;
}
