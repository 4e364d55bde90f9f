/** The live counterpart of a node. Subclass it to add a type of node. */

import { Rect, WHITE } from "./draw.js";
import { methodFor } from "./events.js";
import { enclose, IDENTITY, insets, unapply } from "./geometry.js";
import * as layout from "./layout.js";
import { parseColor } from "./materials.js";
import * as kinds from "./props.js";
import { adopt, NO_PROPS, refresh } from "./reconcile.js";

/** @import {Scope} from "./bindings.js" */
/** @import {Canvas} from "./canvas.js" */
/** @import {Color, Command, Shape} from "./draw.js" */
/** @import {Box, Point} from "./geometry.js" */
/** @import {Node, Props} from "./nodes/node.js" */
/** @import {Buckets} from "./raycast.js" */
/** @import {UiTree} from "./tree.js" */

const POINTER_METHODS = `onEnter onExit onPointerMove onDown onUp onClick onRightClick onMiddleClick
  onDragReady onDragStart onDrag onDragEnd onDrop onScroll`.split(/\s+/);

/**
 * A node as it is shown. Subclass it to add a type of node.
 *
 * On its own it is a Box: it stacks its children, and draws a background if it has a `color`.
 * A subclass hears an event through a method with its handler's name, such as `onClick(event)`.
 * The members with an underscore belong to the modules beside this one.
 */
export class Widget {
  /** Defaults, then the node's own, with bindings evaluated. */
  props = NO_PROPS;
  /** @type {Widget[]} */
  children = [];
  /** Its width and height, in units of layout. */
  size = [0, 0];
  /** Whether it is in the tree, and neither it nor an ancestor has `visible: false`. */
  visible = false;
  /** Whether neither it nor an ancestor has `enabled: false`. */
  enabled = true;

  /** @internal */
  _scope;
  /** @internal */
  _identity = "";
  /** @internal Among its siblings. For a root, the order in which it was shown. */
  _index = 0;
  /** @internal */
  _depth = 0;
  /** @internal @type {[entity: number, field: string][]} */
  _watched = [];
  /** @internal */
  _removed = false;
  /** @internal The canvas whose coordinates `_matrix` leads to. */
  _space = /** @type {Canvas} */ (/** @type {unknown} */ (this));
  /** @internal @type {Widget} The root of the subtree that is sorted, drawn and hit as one. */
  _layer = this;

  // Layout
  /** @internal Of the top left corner, from the parent's. */
  _position = [0, 0];
  /** @internal @type {(layout.Need | null)[]} */
  _needs = [null, null];
  /** @internal */
  _stale = [true, true];

  // Placement. After setting `_shift` or `_shade`, call `_invalidatePlacement`.
  /** @internal */
  _shift = [0, 0];
  /** @internal */
  _shade = 1;
  /** @internal */
  _matrix = IDENTITY;
  /** @internal @type {Box | null} */
  _clip = null;
  /** @internal @type {Box | null} What its children are clipped to. */
  _innerClip = null;
  /** @internal */
  _opacity = 1;
  /** @internal */
  _brightness = 1;
  /** @internal */
  _reversed = false;
  /** @internal */
  _stencil = 0;
  /** @internal */
  _culled = false;

  // Caches. Null is dirty.
  /** @internal @type {Shape[] | null} */
  _mesh = null;
  /** @internal @type {Shape[] | null} */
  _painted = null;
  /** @internal @type {Command[] | null} With its descendants. */
  _drawn = null;
  /** @internal @type {Box | null} With its descendants. */
  _bounds = null;
  /** @internal @type {Buckets | null} */
  _buckets = null;

  /**
   * @internal
   * @param {UiTree} tree
   * @param {Widget | null} parent
   * @param {Node} node
   * @param {Scope} scope
   */
  constructor(tree, parent, node, scope) {
    this.tree = tree;
    this.parent = parent;
    this.node = node;
    this._scope = scope;
    this._depth = parent ? parent._depth + 1 : 0;
  }

  toString() {
    return this.name ? `<${this.node.type} ${JSON.stringify(this.name)}>` : `<${this.node.type}>`;
  }

  // Reading

  /** @returns {string | null} */
  get name() {
    return this.props.name ?? null;
  }

  /** @returns {string} The visible texts in it, joined by spaces. For a field, what was typed. */
  get text() {
    const texts = this.walk().filter((each) => each.node.type === "Text" && each.visible);
    return texts.map((each) => each.text).join(" ");
  }

  /** @returns {Box} As of the last rebuild. */
  get screenBox() {
    return enclose(this._space.toScreen, enclose(this._matrix, this._localBox()));
  }

  /** @returns {Point} */
  get screenCenter() {
    const [left, top, right, bottom] = this.screenBox;
    return [(left + right) / 2, (top + bottom) / 2];
  }

  /** @type {(x: number, y: number) => Point} A point of the screen, from the top left corner. */
  toLocal(x, y) {
    const at = this._space.fromScreen(x, y);
    return unapply(this._matrix, at[0], at[1]) ?? [0, 0];
  }

  /** @type {(name: string, otherwise?: string) => Color} */
  color(name, otherwise = "white") {
    const { _colors: colors } = this.tree;
    return parseColor(this.props[name], colors) ?? parseColor(otherwise, colors) ?? WHITE;
  }

  /** It and its descendants, in drawing order. */
  walk() {
    return collect(this, []);
  }

  /** @param {string} name */
  find(name) {
    return this.walk().find((widget) => widget.props.name === name) ?? null;
  }

  // For a subclass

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

  /** @returns {any} What `ui.value()` gives. */
  get value() {
    return this.props.value ?? null;
  }

  /** @param {Props} _before React to new `props`. The first time, it is empty. */
  changed(_before) {}

  /** @returns {readonly Node[]} The nodes inside this one. */
  compose() {
    return this.node.children;
  }

  /**
   * @param {number} axis
   * @returns {layout.Need}
   */
  contentSize(axis) {
    const main = this._mainAxis;
    return main === null ? layout.stackSize(this, axis) : layout.lineSize(this, axis, main);
  }

  /** @returns {Shape[]} What to draw, from the widget's top left corner. */
  shapes() {
    const fill = "color" in this.props ? [this._rect(this.color("color"))] : [];
    return [...fill, ...this._border()];
  }

  /** @type {(seconds: number) => boolean} A step of `tree.animate`. True goes on. */
  tick(_seconds) {
    return false;
  }

  /**
   * Return true to keep a key from bindings and navigation. Asked while it has the focus.
   * @type {(key: string, shift: boolean, ctrl: boolean) => boolean}
   */
  takeKey(_key, _shift, _ctrl) {
    return false;
  }

  /** Have `compose`, `contentSize` and `shapes` asked again, after a change of its state. */
  invalidate() {
    refresh(this);
    this._invalidateLayout();
    this._invalidateVertices();
  }

  // What the built-in types also override

  /** @internal @param {readonly Node[]} nodes */
  _adopt(nodes) {
    adopt(this, nodes);
  }

  /** @internal @param {string} name Does this property need no layout, only new shapes? */
  _isRedrawnBy(name) {
    return kinds.VERTICES.has(name);
  }

  /** @internal @param {number} axis Place the children that `_flow` returns, along this axis. */
  _arrange(axis) {
    if (this._mainAxis !== null) layout.arrangeLine(this, axis, this._mainAxis);
    else for (const child of this._flow()) layout.anchor(child, this, axis);
  }

  /** @internal React to a new layout of this widget and all inside it. */
  _laidOut() {}

  /** @internal @type {(x: number, y: number) => number} How opaque it is at a point. */
  _alphaAt(_x, _y) {
    return 1;
  }

  /** @internal @type {(type: string) => boolean} */
  _hears(type) {
    return `on_${type}` in this.props || methodFor(this, type) !== undefined;
  }

  /**
   * @internal
   * @type {(x: number, y: number) => boolean} True uses an arrow, which else moves the focus.
   */
  _takeMove(_x, _y) {
    return false;
  }

  /** @internal @param {Widget} _descendant It took the focus, so bring it into view. */
  _reveal(_descendant) {}

  /** @internal Does it stop the pointer, if `raycast` does not say? */
  get _solid() {
    if (this.selectable || POINTER_METHODS.some((name) => name in this)) return true;
    return Object.keys(this.props).some((name) => /^(on_|color$|drag_data$)/.test(name));
  }

  /**
   * @internal
   * @returns {number | null} The axis that it lines its children up on. Null stacks them.
   */
  get _mainAxis() {
    return null;
  }

  /** @internal */
  get _controlsChildren() {
    return this._mainAxis !== null;
  }

  /** @internal @returns {string | null} */
  get _defaultAnchor() {
    return null;
  }

  /** @internal Can a change of size inside it matter to it? */
  get _hugs() {
    const { props } = this;
    const sized = layout.givenSize(props, 0) !== null && layout.givenSize(props, 1) !== null;
    return !sized || this._mainAxis !== null;
  }

  /** @internal May a Column widen it? */
  get _stretches() {
    return !("width" in this.props || "max_width" in this.props);
  }

  /** @internal Do children that fit their content shrink to stay inside it? */
  get _confines() {
    return true;
  }

  /** @internal Does it have coordinates of its own, free of its parent's? */
  get _isSpace() {
    return false;
  }

  /** @internal */
  get _isScreen() {
    return false;
  }

  /** @internal */
  get _isLayer() {
    return this.props.maskable === false;
  }

  /** @internal */
  get _childMargin() {
    return 0;
  }

  // For the other modules

  /** @internal */
  get _flows() {
    return this.visible && !this._isSpace && !this.props.ignore_layout;
  }

  /** @internal */
  _flow() {
    return this.children.filter((child) => child._flows);
  }

  /** @internal The children that are drawn and hit with it. */
  _members() {
    return this.children.filter((child) => child.visible && child._layer !== child);
  }

  /** @internal @type {(axis: number, position: number, size: number) => void} */
  _put(axis, position, size) {
    if (size !== this.size[axis]) {
      this.size[axis] = size;
      this._stale[axis] = true;
      this._invalidateVertices();
      this._invalidateBounds();
    } else if (position === this._position[axis]) return;
    this._position[axis] = position;
    this._invalidatePlacement();
  }

  /** @internal */
  get _live() {
    return this.visible && this.enabled;
  }

  /** @internal @returns {Box} */
  _localBox(padding = "") {
    const [left, top, right, bottom] = insets(this.props[padding] ?? 0);
    return [left, top, this.size[0] - right, this.size[1] - bottom];
  }

  /** @internal @param {Color} color */
  _rect(color, border = 0) {
    const [width, height] = this.size;
    const radius = Math.max(0, Math.min(this.props.radius ?? 0, width / 2, height / 2));
    return Rect(0, 0, width, height, color, radius, border);
  }

  /** @internal */
  _border() {
    const { border } = this.props;
    return border > 0 ? [this._rect(this.color("border_color", "line"), border)] : [];
  }

  /** @internal It and its ancestors. */
  _lineage() {
    /** @type {Widget[]} */
    const line = [this];
    for (let each = this.parent; each; each = each.parent) line.push(each);
    return line;
  }

  // Dirtying

  /** @internal */
  _forgetLayout() {
    this._needs.fill(null);
    this._stale.fill(true);
  }

  /** @internal */
  _invalidateLayout() {
    this.tree._rebuilder.queueLayout(this);
  }

  /** @internal */
  _invalidatePlacement() {
    this.tree._rebuilder.placements.add(this);
  }

  /** @internal */
  _invalidateVertices() {
    this._mesh = null;
    this._invalidateMaterial();
  }

  /** @internal */
  _invalidateMaterial() {
    this._painted = null;
    this.tree._rebuilder.graphics.add(this);
  }

  // An ancestor's cache is built from its children's, so climbing can stop at one that has none.

  /** @internal */
  _invalidateDrawn() {
    this.tree._scene.dirty = true;
    this._drawn = null;
    if (this._layer !== this && this.parent?._drawn) this.parent._invalidateDrawn();
  }

  /** @internal */
  _invalidateBounds() {
    this._bounds = this._buckets = null;
    if (this._layer !== this && this.parent?._bounds) this.parent._invalidateBounds();
  }
}

/** @type {(widget: Widget, found: Widget[]) => Widget[]} */
function collect(widget, found) {
  found.push(widget);
  for (const child of widget.children) collect(child, found);
  return found;
}
