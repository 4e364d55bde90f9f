/** The live counterpart of a node. Subclass it to add a type of node. */

import { equal } from "../values/equality.js";
import { parseColor, Rect, WHITE } from "./draw.js";
import { methodFor } from "./events.js";
import { enclose, IDENTITY, insets, unapply } from "./geometry.js";
import * as layout from "./layout.js";
import { identities } from "./nodes/node.js";
import { Binding } from "./nodes/values.js";
import * as kinds from "./props.js";

/** @import {Scope} from "./bindings.js" */
/** @import {Canvas} from "./canvas.js" */
/** @import {Color, Command, Shape} from "./draw.js" */
/** @import {Box, Point} from "./geometry.js" */
/** @import {Node, Props} from "./nodes/node.js" */
/** @import {Buckets} from "./raycast.js" */
/** @import {UiTree} from "./tree.js" */

/** @type {Props} */
export const NO_PROPS = Object.freeze({ __proto__: null });

/**
 * A Box: it stacks its children, and draws a background if it has a `color`.
 *
 * A subclass overrides `compose`, `contentSize`, `shapes`, `changed` or `tick`, and hears an event
 * through a method with the name of its handler, such as `onClick(event)`.
 */
export class Widget {
  /** Defaults, then the node's own, with bindings evaluated. */
  props = NO_PROPS;
  /** @type {Widget[]} */
  children = [];
  identity = "";
  /** Among its siblings. For a root, the order in which it was shown. */
  index = 0;
  depth = 0;
  /** @type {[entity: number, field: string][]} */
  watched = [];
  /** It and all its ancestors are visible. */
  active = false;
  removed = false;
  /** The canvas whose coordinates `matrix` leads to. */
  space = /** @type {Canvas} */ (/** @type {unknown} */ (this));
  /** @type {Widget} The root of the subtree that is sorted, drawn and hit as one. */
  layer = this;

  // Layout
  /** Of the top left corner, from the parent's. */
  position = [0, 0];
  size = [0, 0];
  /** @type {(layout.Need | null)[]} */
  needs = [null, null];
  stale = [true, true];

  // Placement. A subclass may set `shift` and `shade`, and then call `invalidatePlacement`.
  shift = [0, 0];
  shade = 1;
  matrix = IDENTITY;
  /** @type {Box | null} */
  clip = null;
  /** @type {Box | null} What its children are clipped to. */
  innerClip = null;
  opacity = 1;
  brightness = 1;
  interactable = true;
  reversed = false;
  stencil = 0;
  culled = false;

  // Caches. Null is dirty.
  /** @type {Shape[] | null} */
  mesh = null;
  /** @type {Shape[] | null} */
  painted = null;
  /** @type {Command[] | null} With its descendants. */
  drawn = null;
  /** @type {Box | null} With its descendants. */
  bounds = null;
  /** @type {Buckets | null} */
  buckets = null;

  /**
   * @param {UiTree} tree
   * @param {Widget | null} parent
   * @param {Node} node
   * @param {Scope} scope
   */
  constructor(tree, parent, node, scope) {
    this.tree = tree;
    this.parent = parent;
    this.node = node;
    this.scope = scope;
    this.depth = parent ? parent.depth + 1 : 0;
  }

  toString() {
    return this.name ? `<${this.node.type} ${JSON.stringify(this.name)}>` : `<${this.node.type}>`;
  }

  // What a subclass overrides

  /** @returns {Props} */
  get defaults() {
    return NO_PROPS;
  }

  /** @returns {string | null} An ARIA role, for screen readers. */
  get role() {
    return null;
  }

  get selectable() {
    return false;
  }

  /** @param {string} name Does this property need no layout, only new shapes? */
  isRedrawnBy(name) {
    return kinds.VERTICES.has(name);
  }

  /** @param {Props} _before React to new `props`. The first time, this is `NO_PROPS`. */
  changed(_before) {}

  /** @returns {readonly Node[]} The nodes inside. Call `refresh` to have it asked again. */
  compose() {
    return this.node.children;
  }

  /**
   * @param {number} axis
   * @returns {layout.Need}
   */
  contentSize(axis) {
    const main = this.mainAxis;
    return main === null ? layout.stackSize(this, axis) : layout.lineSize(this, axis, main);
  }

  /** @param {number} axis Place the children that `flow` returns, along this axis. */
  arrange(axis) {
    if (this.mainAxis !== null) layout.arrangeLine(this, axis, this.mainAxis);
    else for (const child of this.flow()) layout.anchor(child, this, axis);
  }

  /** React to a new layout of this widget and all inside it. */
  laidOut() {}

  /** @returns {Shape[]} What to draw, from the widget's top left corner. */
  shapes() {
    const fill = "color" in this.props ? [this.rect(this.color("color"))] : [];
    return [...fill, ...this.border()];
  }

  /** @type {(x: number, y: number) => number} How opaque it is at a point. */
  alphaAt(_x, _y) {
    return 1;
  }

  /** @type {(seconds: number) => boolean} A step of `tree.animate`. True goes on. */
  tick(_seconds) {
    return false;
  }

  /** @type {(type: string) => boolean} */
  hears(type) {
    return `on_${type}` in this.props || methodFor(this, type) !== undefined;
  }

  /**
   * Return true to keep a key from bindings and navigation. Asked while it has the focus.
   * @type {(key: string, shift: boolean, ctrl: boolean) => boolean}
   */
  takeKey(_key, _shift, _ctrl) {
    return false;
  }

  /** @type {(x: number, y: number) => boolean} True uses an arrow, which else moves the focus. */
  takeMove(_x, _y) {
    return false;
  }

  /** @param {Widget} _descendant It took the focus, so bring it into view. */
  reveal(_descendant) {}

  /** @returns {any} What `ui.value()` gives. */
  get value() {
    return this.props.value ?? null;
  }

  /** Does it stop the pointer, if `raycast` does not say? */
  get solid() {
    return Object.keys(this.props).some((name) => /^(on_|color$|drag_data$)/.test(name));
  }

  // How it takes part in layout and sorting

  /** @returns {number | null} The axis that it lines its children up on. Null stacks them. */
  get mainAxis() {
    return null;
  }

  get controlsChildren() {
    return this.mainAxis !== null;
  }

  /** @returns {string | null} */
  get defaultAnchor() {
    return null;
  }

  /** Can a change of size inside it matter to it? */
  get hugs() {
    const { props } = this;
    const sized = layout.givenSize(props, 0) !== null && layout.givenSize(props, 1) !== null;
    return !sized || this.mainAxis !== null;
  }

  /** May a Column widen it? */
  get stretches() {
    return !("width" in this.props || "max_width" in this.props);
  }

  /** Do children that fit their content shrink to stay inside it? */
  get confines() {
    return true;
  }

  /** Does it have coordinates of its own, free of its parent's? */
  get isSpace() {
    return false;
  }

  get isScreen() {
    return false;
  }

  get isLayer() {
    return this.props.maskable === false;
  }

  get childMargin() {
    return 0;
  }

  get flows() {
    return this.active && !this.isSpace && !this.props.ignore_layout;
  }

  flow() {
    return this.children.filter((child) => child.flows);
  }

  /** The children that are drawn and hit with it. */
  members() {
    return this.children.filter((child) => child.active && child.layer !== child);
  }

  /** @type {(axis: number, position: number, size: number) => void} */
  put(axis, position, size) {
    if (size !== this.size[axis]) {
      this.size[axis] = size;
      this.stale[axis] = true;
      this.invalidateVertices();
      this.invalidateBounds();
    } else if (position === this.position[axis]) return;
    this.position[axis] = position;
    this.invalidatePlacement();
  }

  // Reading

  /** @returns {string | null} */
  get name() {
    return this.props.name ?? null;
  }

  /** Is it shown and enabled? */
  get live() {
    return this.active && this.interactable;
  }

  /** @returns {Box} As of the last rebuild. */
  get screenBox() {
    return enclose(this.space.toScreen, enclose(this.matrix, this.localBox()));
  }

  /** @returns {Point} */
  get screenCenter() {
    const [left, top, right, bottom] = this.screenBox;
    return [(left + right) / 2, (top + bottom) / 2];
  }

  /** @type {(x: number, y: number) => Point} A point of the screen, from the top left corner. */
  toLocal(x, y) {
    const at = this.space.fromScreen(x, y);
    return unapply(this.matrix, at[0], at[1]) ?? [0, 0];
  }

  /** @returns {Box} */
  localBox(padding = "") {
    const [left, top, right, bottom] = insets(this.props[padding] ?? 0);
    return [left, top, this.size[0] - right, this.size[1] - bottom];
  }

  /** @type {(name: string, otherwise?: string) => Color} */
  color(name, otherwise = "white") {
    const { colors } = this.tree;
    return parseColor(this.props[name], colors) ?? parseColor(otherwise, colors) ?? WHITE;
  }

  /** @param {Color} color */
  rect(color, border = 0) {
    const [width, height] = this.size;
    const radius = Math.max(0, Math.min(this.props.radius ?? 0, width / 2, height / 2));
    return Rect(0, 0, width, height, color, radius, border);
  }

  border() {
    const { border } = this.props;
    return border > 0 ? [this.rect(this.color("border_color", "line"), border)] : [];
  }

  /** @type {(found?: Widget[]) => Widget[]} It and its descendants, in drawing order. */
  walk(found = []) {
    found.push(this);
    for (const child of this.children) child.walk(found);
    return found;
  }

  /** It and its ancestors. */
  lineage() {
    /** @type {Widget[]} */
    const line = [this];
    for (let each = this.parent; each; each = each.parent) line.push(each);
    return line;
  }

  /** @param {string} name */
  find(name) {
    return this.walk().find((widget) => widget.props.name === name) ?? null;
  }

  // Dirtying

  forgetLayout() {
    this.needs.fill(null);
    this.stale.fill(true);
  }

  invalidateLayout() {
    this.tree.rebuilder.queueLayout(this);
  }

  invalidatePlacement() {
    this.tree.rebuilder.placements.add(this);
  }

  invalidateVertices() {
    this.mesh = null;
    this.invalidateMaterial();
  }

  invalidateMaterial() {
    this.painted = null;
    this.tree.rebuilder.graphics.add(this);
  }

  // An ancestor's cache is built from its children's, so climbing can stop at one that has none.

  invalidateDrawn() {
    this.tree.scene.dirty = true;
    this.drawn = null;
    if (this.layer !== this && this.parent?.drawn) this.parent.invalidateDrawn();
  }

  invalidateBounds() {
    this.bounds = this.buckets = null;
    if (this.layer !== this && this.parent?.bounds) this.parent.invalidateBounds();
  }

  // Keeping up with the node

  /** Evaluate the properties and compose the children again, and dirty what has changed. */
  refresh() {
    if (this.removed) return; // by the handler of the event that it is still dealing with
    const { bindings } = this.tree;
    bindings.forget(this);
    const before = this.props;
    /** @type {Props} */
    const props = { __proto__: null, ...this.defaults };
    for (const name in this.node.props) {
      let value = this.node.props[name];
      if (value instanceof Binding) value = kinds.accept(name, bindings.evaluate(this, value));
      if (value !== null && value !== undefined) props[name] = value;
    }
    this.props = props;
    if (before === NO_PROPS) this.locate();
    else {
      for (const name in before) if (!equal(before[name], props[name] ?? null)) this.#dirty(name);
      for (const name in props) if (!(name in before)) this.#dirty(name);
    }
    this.changed(before);
    this.adopt(this.compose());
  }

  /** @param {string} name */
  #dirty(name) {
    if (name === "label") this.tree.scene.dirty = true; // a frontend mirrors it with the next list
    if (kinds.INERT.has(name) || name.startsWith("on_")) return;
    if (kinds.STRUCTURE.has(name)) this.relocate();
    else if (kinds.MATERIAL.has(name)) this.invalidateMaterial();
    else if (this.isRedrawnBy(name)) this.invalidateVertices();
    else if (kinds.PLACEMENT.has(name)) {
      this.invalidatePlacement();
      this.invalidateMaterial();
      this.invalidateBounds();
      if (name === "scale" && this.parent?.props.use_scale) this.invalidateLayout();
    } else {
      this.invalidateLayout();
      this.invalidatePlacement();
      this.invalidateVertices();
    }
  }

  /** Work out where the widget belongs, and dirty it at every level. */
  locate() {
    const { parent } = this;
    this.active = (parent?.active ?? true) && (this.props.visible ?? true);
    this.space = this.isSpace || !parent ? /** @type {any} */ (this) : parent.space;
    this.layer = this.isLayer || !parent ? this : parent.layer;
    this.forgetLayout();
    this.drawn = this.bounds = this.buckets = null;
    this.tree.scene.enrol(this);
    if (this.isSpace) this.invalidateLayout();
    this.invalidatePlacement();
    this.invalidateVertices();
  }

  relocate() {
    for (const widget of this.walk()) widget.locate();
    this.parent?.invalidateLayout();
    this.parent?.invalidateDrawn();
    this.parent?.invalidateBounds();
  }

  /** @param {readonly Node[]} nodes What the children become. One that stays keeps its state. */
  adopt(nodes) {
    const { children } = this;
    if (
      nodes.length === children.length &&
      children.every(({ node }, i) => inPlace(node, nodes[i]))
    ) {
      for (const [index, child] of children.entries()) child.become(nodes[index]);
    } else this.reconcile(identities(nodes), nodes, () => this.scope);
  }

  /**
   * @param {readonly string[]} names
   * @param {readonly Node[]} nodes
   * @param {(index: number, child: Widget | undefined) => Scope} scopeFor
   */
  reconcile(names, nodes, scopeFor) {
    const before = this.children;
    const spare = new Map(before.map((child) => [child.identity, child]));
    this.children = names.map((name, index) => {
      const kept = spare.get(name);
      spare.delete(name);
      const scope = scopeFor(index, kept);
      kept?.become(nodes[index]);
      const child = kept ?? this.tree.create(this, nodes[index], scope);
      child.identity = name;
      child.index = index;
      return child;
    });
    for (const child of spare.values()) child.remove();
    if (spare.size || this.children.some((child, index) => child !== before[index])) {
      this.invalidateLayout();
      this.invalidateDrawn();
      this.invalidateBounds();
      this.tree.scene.reordered();
    }
  }

  /** @param {Node} node */
  become(node) {
    if (node === this.node) return;
    this.node = node;
    this.refresh();
  }

  remove() {
    for (const widget of this.walk()) {
      widget.active = false;
      widget.removed = true;
      this.tree.bindings.forget(widget);
      this.tree.scene.enrol(widget);
    }
  }
}

/**
 * @param {Node} old
 * @param {Node} node
 */
function inPlace(old, node) {
  return (
    old.type === node.type && old.props.key === node.props.key && old.props.name === node.props.name
  );
}
