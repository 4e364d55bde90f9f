/** Keeps widgets in step with their nodes, and dirties as little as each change allows. */

import { equal } from "../values/equality.js";
import { Reader, Scope } from "./bindings.js";
import * as dirty from "./dirty.js";
import { ACTIONS, identities, TOOLTIP, TOUCH_ONLY } from "./nodes/node.js";
import { Binding } from "./nodes/values.js";
import * as kinds from "./props.js";
import { contextOf } from "./widget.js";

/** @import {Node, Props} from "./nodes/node.js" */
/** @import {Widget} from "./widget.js" */

/** @type {Props} What a widget has before its first refresh. Later ones inherit from it, since
 * engines keep an object that has no prototype at all as a slow dictionary. */
export const NO_PROPS = Object.freeze({ __proto__: null });

/** @type {(widget: Widget, node: Node) => void} */
export function setNode(widget, node) {
  if (node === widget.node) return;
  widget.node = node;
  refresh(widget);
}

/**
 * Evaluate the properties and compose the children again, and dirty what has changed.
 * @param {Widget} widget
 */
export function refresh(widget) {
  if (widget._removed) return; // by the handler of the event that it is still dealing with
  contextOf(widget).bindings.forget(widget);
  const before = widget.props;
  /** @type {Props} */
  const props = Object.assign(Object.create(NO_PROPS), widget.defaults);
  for (const name in widget.node.props) {
    let value = widget.node.props[name];
    if (value instanceof Binding) {
      const { entity, item } = widget._scope;
      value = kinds.accept(name, readerFor(widget).evaluate(value, entity, item), widget.node.type);
    }
    if (value !== null && value !== undefined) props[name] = value;
  }
  // An event that only has actions is heard all the same.
  if (ACTIONS in props) for (const event of props[ACTIONS].keys()) props[`on_${event}`] ??= null;
  if (widget._hidden || (props[TOUCH_ONLY] && !contextOf(widget).hasTouch)) props.visible = false;
  widget.props = props;
  if (before === NO_PROPS) locate(widget);
  else {
    for (const name in before)
      if (!equal(before[name], props[name] ?? null)) dirtyFor(widget, name, before);
    for (const name in props) if (!(name in before)) dirtyFor(widget, name, before);
  }
  widget.changed(before);
  widget._adopt(widget.compose());
}

/** @param {Widget} widget */
export function readerFor(widget) {
  const { host, bindings } = contextOf(widget);
  return new Reader(host, bindings, widget);
}

/** @type {(widget: Widget, name: string, before: Props) => void} */
function dirtyFor(widget, name, before) {
  // A frontend mirrors these with the next list.
  if (name === "label" || name === TOOLTIP) contextOf(widget).scene.dirty = true;
  // A custom widget may draw any of its properties, such as its `value`.
  if ((kinds.INERT.has(name) && !widget._isCustom) || name.startsWith("on_")) return;
  // A walker's order changes on every frame, and that only sorts the layers again.
  if (name === "order" && name in before && name in widget.props)
    contextOf(widget).scene.track(widget);
  else if (kinds.STRUCTURE.has(name)) relocate(widget);
  else if (kinds.MATERIAL.has(name)) dirty.material(widget);
  else if (widget._isRedrawnBy(name)) dirty.vertices(widget);
  else if (kinds.PLACEMENT.has(name)) {
    dirty.placement(widget);
    dirty.material(widget);
    dirty.bounds(widget);
    if (name === "scale" && widget.parent?.props.use_scale) dirty.layout(widget);
  } else {
    dirty.layout(widget);
    dirty.placement(widget);
    dirty.vertices(widget);
  }
}

/**
 * Work out where the widget belongs, and dirty it at every level.
 * @param {Widget} widget
 */
function locate(widget) {
  const { parent } = widget;
  widget.visible = (parent?.visible ?? true) && (widget.props.visible ?? true);
  widget._space = widget._isSpace || !parent ? /** @type {any} */ (widget) : parent._space;
  widget._layer = widget._isLayer || !parent ? widget : parent._layer;
  widget._needs.fill(null);
  widget._stale.fill(true);
  widget._drawn = widget._bounds = widget._buckets = null;
  contextOf(widget).scene.track(widget);
  if (widget._isSpace) dirty.layout(widget);
  dirty.placement(widget);
  dirty.vertices(widget);
}

/** @param {Widget} root */
export function relocate(root) {
  for (const widget of root.walk()) locate(widget);
  if (root.parent) dirtyParent(root.parent);
}

/** @param {Widget} parent */
function dirtyParent(parent) {
  dirty.layout(parent);
  dirty.drawn(parent);
  dirty.bounds(parent);
}

/**
 * Make the children match `nodes`. A child that stays keeps its state.
 * @type {(parent: Widget, nodes: readonly Node[]) => void}
 */
export function adopt(parent, nodes) {
  const { children } = parent;
  if (
    nodes.length === children.length &&
    children.every(({ node }, i) => inPlace(node, nodes[i]))
  ) {
    for (const [index, child] of children.entries()) setNode(child, nodes[index]);
  } else reconcile(parent, identities(nodes), nodes, () => parent._scope);
}

/**
 * Show a node once for each item. A row follows its name.
 * @type {(parent: Widget, node: Node, names: readonly string[], items: unknown[]) => void}
 */
export function repeat(parent, node, names, items) {
  reconcile(parent, names, Array(items.length).fill(node), (index, child) => {
    if (!child) return new Scope(parent._scope.entity, items[index]);
    if (!equal(child._scope.item, items[index])) {
      child._scope.item = items[index];
      contextOf(parent).bindings.outdate(child.walk());
    }
    return child._scope;
  });
}

/** @type {(old: Node, node: Node) => boolean} */
function inPlace(old, node) {
  return (
    old.type === node.type && old.props.key === node.props.key && old.props.name === node.props.name
  );
}

/**
 * Give each node the child that had its name before, or a new one.
 * @param {Widget} parent
 * @param {readonly string[]} names
 * @param {readonly Node[]} nodes
 * @param {(index: number, child: Widget | undefined) => Scope} scopeFor
 */
function reconcile(parent, names, nodes, scopeFor) {
  const before = parent.children;
  const spare = new Map(before.map((child) => [child._identity, child]));
  parent.children = names.map((name, index) => {
    const kept = spare.get(name);
    spare.delete(name);
    const scope = scopeFor(index, kept);
    if (kept) setNode(kept, nodes[index]);
    const child = kept ?? contextOf(parent).create(parent, nodes[index], scope);
    child._identity = name;
    child._index = index;
    return child;
  });
  for (const child of spare.values()) remove(child);
  if (spare.size || parent.children.some((child, index) => child !== before[index])) {
    dirtyParent(parent);
    contextOf(parent).scene.reordered();
  }
}

/** @param {Widget} root */
export function remove(root) {
  for (const widget of root.walk()) {
    widget.visible = false;
    widget._removed = true;
    contextOf(root).bindings.forget(widget);
    contextOf(root).scene.track(widget);
  }
}
