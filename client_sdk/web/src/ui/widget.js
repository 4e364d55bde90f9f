/** The live counterpart of a node. Subclass it to add a type of node. */

import * as dirty from "./dirty.js";
import { Rect, WHITE } from "./draw.js";
import { enclose, IDENTITY, multiply, unapply } from "./geometry.js";
import * as layout from "./layout.js";
import { paint, parseColor } from "./materials.js";
import { START_HIDDEN } from "./nodes/node.js";
import * as kinds from "./props.js";
import { adopt, NO_PROPS, refresh } from "./reconcile.js";

/** @import {Scope} from "./bindings.js" */
/** @import {Canvas} from "./canvas.js" */
/** @import {Context} from "./context.js" */
/** @import {Color, Command, Shape} from "./draw.js" */
/** @import {Box, Buckets, Point} from "./geometry.js" */
/** @import {Material} from "./materials.js" */
/** @import {Node, Props} from "./nodes/node.js" */
/** @import {Metrics} from "./text.js" */
/** @import {COLORS} from "./theme.js" */

/**
 * @typedef {object} Tree A UiTree as a widget sees it: without what only a frontend calls.
 * @property {Point} screen
 * @property {number} density
 * @property {Metrics} metrics
 * @property {Widget | null} selected
 * @property {Color} background
 * @property {(key: string, node: Node) => void} show
 * @property {(key: string) => void} hide
 * @property {(typeName: string, kind: typeof Widget) => void} register
 * @property {(colors: Partial<Record<keyof typeof COLORS, string>>) => void} setColors
 * @property {(name: string, entity?: number) => Widget} find
 * @property {(name: string, entity?: number) => Widget[]} findAll
 * @property {(x: number, y: number) => Widget[]} raycast
 * @property {(x: number, y: number) => Point} screenToWorld
 * @property {(x: number, y: number) => Point} worldToScreen
 * @property {(widget: Widget | null) => void} select
 * @property {(widget: Widget) => void} activate
 * @property {(widget: Widget) => void} animate
 * @property {() => void} invalidate
 */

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
  /** @internal */
  _removed = false;
  /** @internal Of a type that was registered. */
  _isCustom = false;
  /** @internal By an action. */
  _hidden = false;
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

  // Placement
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
  /** @internal @type {Command[] | null} */
  _painted = null;
  /** @internal @type {Command[] | null} With its descendants. */
  _drawn = null;
  /** @internal @type {Box | null} With its descendants. */
  _bounds = null;
  /** @internal @type {Buckets<Widget> | null} */
  _buckets = null;

  /**
   * @internal
   * @param {Tree} tree
   * @param {Widget | null} parent
   * @param {Node} node
   * @param {Scope} scope
   */
  constructor(tree, parent, node, scope) {
    this.tree = tree;
    this.parent = parent;
    this.node = node;
    this._scope = scope;
    this._hidden = Boolean(node.props[START_HIDDEN]);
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
    return enclose(this._space.toScreen, enclose(this._matrix, layout.localBox(this)));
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
    const { colors } = contextOf(this);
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
    const fill = "color" in this.props ? [ownRect(this, this.color("color"))] : [];
    return [...fill, ...borderShapes(this)];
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
    dirty.layout(this);
    dirty.vertices(this);
  }

  // What the built-in types also override. Without the underscore they would be public API.

  /** @internal @param {readonly Node[]} nodes */
  _adopt(nodes) {
    adopt(this, nodes);
  }

  /** @internal @param {string} name Does this property need no layout, only new shapes? */
  _isRedrawnBy(name) {
    return kinds.VERTICES.has(name);
  }

  /** @internal @param {number} axis Place the children that `flow` returns, along this axis. */
  _arrange(axis) {
    if (this._mainAxis !== null) layout.arrangeLine(this, axis, this._mainAxis);
    else for (const child of layout.flow(this)) layout.anchor(child, this, axis);
  }

  /** @internal React to a new layout of this widget and all inside it. */
  _laidOut() {}

  /** @internal */
  get _watchesView() {
    return false;
  }

  /** @internal If it `_watchesView`, react to what may be a new `shownPart`. */
  _viewMoved() {}

  /** @internal @type {(mesh: Shape[], material: Material) => Command[]} What draws its shapes. */
  _paint(mesh, material) {
    return paint(mesh, this._matrix, material);
  }

  /** @internal @type {(x: number, y: number) => boolean} Is it at this point of its space? */
  _covers(_x, _y) {
    return true;
  }

  /** @internal @type {(at: Point) => number | null} What `ui.member` is for a press there. */
  _memberAt(_at) {
    return null;
  }

  /** @internal @type {(event: any) => boolean} Has its own method used the event up? */
  _keeps(_event) {
    return false;
  }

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

  /** @internal @param {string} _key True uses PageUp, PageDown, Home or End. Else its parent may. */
  _takePage(_key) {
    return false;
  }

  /** @internal @param {number} _axis Is it a window onto more than it shows? */
  _scrolls(_axis) {
    return false;
  }

  /** @internal Should it keep the focus from a dialog that opens? */
  _isMidSentence() {
    return false;
  }

  /** @internal React to having the focus back from a dialog. */
  _refocused() {}

  /** @internal @param {Widget} _descendant It took the focus, so bring it into view. */
  _reveal(_descendant) {}

  /** @internal Why its value cannot be sent, if it cannot. */
  get _problem() {
    return "";
  }

  /** @internal Does a ring show that the keyboard has selected it? */
  get _hasRing() {
    return true;
  }

  /** @internal Does it stop the pointer, if `raycast` does not say? */
  get _blocksPointer() {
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
  get _dependsOnContent() {
    const { props } = this;
    const sized = layout.givenSize(props, 0) !== null && layout.givenSize(props, 1) !== null;
    return !sized || this._mainAxis !== null;
  }

  /** @internal May a Column widen it? */
  get _stretches() {
    return !("width" in this.props || "max_width" in this.props);
  }

  /** @internal Do children that fit their content shrink to stay inside it? */
  get _shrinksChildren() {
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

  /** @internal The children that are drawn and hit with it. */
  _members() {
    return this.children.filter((child) => child.visible && child._layer !== child);
  }

  /** @internal @type {(axis: number, position: number, size: number) => void} */
  _put(axis, position, size) {
    if (size !== this.size[axis]) {
      this.size[axis] = size;
      this._stale[axis] = true;
      dirty.vertices(this);
      dirty.bounds(this);
    } else if (position === this._position[axis]) return;
    this._position[axis] = position;
    dirty.placement(this);
  }

  /** @internal */
  get _live() {
    return this.visible && this.enabled;
  }
}

// For the built-in types. As methods, these would be public API.

/** @param {Widget} widget */
export function contextOf(widget) {
  return /** @type {Tree & {_context: Context}} */ (widget.tree)._context;
}

/** @type {(widget: Widget) => number} The pixels to a unit of its canvas. */
export const screenScale = (widget) => widget._space.toScreen[0];

/** @type {(widget: Widget) => Canvas} */
export const spaceOf = (widget) => widget._space;

/** @type {(widget: Widget) => number | null} */
export const mainAxisOf = (widget) => widget._mainAxis;

/** @type {(widget: Widget) => Box} What the clips around it let through, from its own corner. */
export function shownPart(widget) {
  if (!widget._clip) return layout.localBox(widget);
  const [left, top, right, bottom] = widget._clip;
  const corners = [left, Math.max(left, right)].flatMap((x) =>
    [top, Math.max(top, bottom)].map((y) => unapply(widget._matrix, x, y) ?? [0, 0]),
  );
  const [xs, ys] = [0, 1].map((axis) => corners.map((corner) => corner[axis]));
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

/** @param {Widget} widget What it takes to lay something else exactly over it. */
export function placementOf(widget) {
  const matrix = multiply(widget._space.toScreen, widget._matrix);
  return { matrix, shown: shownPart(widget), opacity: widget._opacity };
}

/** @type {(widget: Widget) => string} */
export const problemOf = (widget) => widget._problem;

/** @param {Widget} widget It and its ancestors. */
export function lineage(widget) {
  const line = [widget];
  for (let each = widget.parent; each; each = each.parent) line.push(each);
  return line;
}

/** @type {(widget: Widget, axis: number) => boolean} */
export const scrollsAround = (widget, axis) => lineage(widget).some((each) => each._scrolls(axis));

/** @type {(widget: Widget, color: Color, border?: number) => Rect} */
export function ownRect({ size: [width, height], props }, color, border = 0) {
  const radius = Math.max(0, Math.min(props.radius ?? 0, width / 2, height / 2));
  return Rect(0, 0, width, height, color, radius, border);
}

/** @param {Widget} widget */
export function borderShapes(widget) {
  const { border } = widget.props;
  return border > 0 ? [ownRect(widget, widget.color("border_color", "line"), border)] : [];
}

/**
 * The method by which a widget hears an event, if it has one: `onDragStart` for "drag_start".
 * @param {any} widget
 * @param {string} type
 * @returns {Function | undefined}
 */
export function methodFor(widget, type) {
  return widget[`on_${type}`.replace(/_(.)/g, (_, letter) => letter.toUpperCase())];
}

/** @type {(widget: Widget, found: Widget[]) => Widget[]} */
function collect(widget, found) {
  found.push(widget);
  for (const child of widget.children) collect(child, found);
  return found;
}

/** @param {Widget} widget The id of the entity whose look it is in. */
export const entityOf = (widget) => widget._scope.entity;

/** @type {(widget: Widget, at: Point) => Point} A point of the screen, in the units of its canvas. */
export const fromScreen = (widget, [x, y]) => widget._space.fromScreen(x, y);
