/** The UI of one client: nodes and input go in, a draw list and handler calls come out. */

import { Bindings, Scope } from "./bindings.js";
import * as builtIn from "./controls/index.js";
import { parseColor, WHITE } from "./draw.js";
import { Event, execute } from "./events.js";
import { Focus } from "./focus.js";
import { clamp, contains, same } from "./geometry.js";
import { NO_HOST } from "./host.js";
import { Keyboard, keyName } from "./keyboard.js";
import { describe } from "./mirror.js";
import { Node } from "./nodes/node.js";
import { patch } from "./nodes/wire.js";
import { Pointers } from "./pointers.js";
import { Rebuilder, Work } from "./rebuild.js";
import { Scene } from "./scene.js";
import { FixedMetrics } from "./text.js";
import { COLORS } from "./theme.js";
import { Widget } from "./widget.js";

/** @import {Command} from "./draw.js" */
/** @import {Point} from "./geometry.js" */
/** @import {Host} from "./host.js" */
/** @import {Patch} from "./nodes/wire.js" */
/** @import {Metrics} from "./text.js" */

/**
 * Buttons are 0 for left, 1 for middle and 2 for right. Each finger is its own pointer.
 * @typedef {{button?: number, pointer?: number, touch?: boolean}} PointerOptions
 */

const LONGEST_FRAME = 0.1; // seconds; after a pause, animations go on from where they were
const FREE_CAMERA = { pan: true, zoom_range: [0.25, 4] };

/** Coordinates are pixels of the frontend's surface, from its top left corner. */
export class UiTree {
  /** @type {Map<string, string>} */
  colors = new Map(Object.entries(COLORS));
  /** @type {Point} */
  screen = [800, 600];
  density = 1;
  dpi = 96;
  scene = new Scene();
  /** @type {Focus} */
  focus = new Focus(this);
  /** @type {Pointers} */
  pointers = new Pointers(this);
  /** @type {Keyboard} */
  keyboard = new Keyboard(this);
  #metrics;
  /** @type {Map<string, typeof Widget>} */
  #types = new Map(Object.entries(builtIn));
  /** @type {Map<string, {node: Node, widget: Widget}>} */
  #shown = new Map();
  /** @type {Map<number, Widget>} */
  #looks = new Map();
  /** @type {Set<number>} */
  #mine = new Set();
  #serial = 0;
  /** @type {Set<Widget>} */
  #animating = new Set();
  /** @type {readonly Command[]} */
  #drawn = [];
  /** @type {number | null} */
  #updatedAt = null;
  #rebuilding = false;

  /**
   * @param {Host} [host]
   * @param {{metrics?: Metrics}} [options]
   */
  constructor(host = NO_HOST, { metrics = new FixedMetrics() } = {}) {
    this.host = host;
    this.bindings = new Bindings(host);
    this.rebuilder = new Rebuilder(this.bindings);
    this.#metrics = metrics;
    const holder = this.create(null, new Node("Canvas", {}, [new Node("Camera", FREE_CAMERA)]));
    this.scene.useByDefault(/** @type {builtIn.Camera} */ (holder.children[0]));
  }

  // Content

  /**
   * Show a tree. What it shares with the one already under `key` keeps its state.
   * @type {(key: string, node: Node) => void}
   */
  show(key, node) {
    const root = node.type === "Canvas" ? node : new Node("Canvas", {}, [node]);
    const widget = this.#shown.get(key)?.widget;
    widget?.become(root);
    this.#shown.set(key, { node, widget: widget ?? this.create(null, root) });
  }

  /** @type {(key: string, changes: Patch) => void} */
  patch(key, changes) {
    const shown = this.#shown.get(key);
    if (!shown) throw new RangeError(`no UI tree is shown under ${JSON.stringify(key)}`);
    this.show(key, patch(shown.node, changes));
  }

  /** @param {string} key */
  hide(key) {
    this.#shown.get(key)?.widget.remove();
    this.#shown.delete(key);
  }

  /**
   * Give `ui.Custom(typeName)` nodes their behaviour, those already shown too.
   * @type {(typeName: string, kind: typeof Widget) => void}
   */
  register(typeName, kind) {
    this.#types.set(typeName, kind);
    for (const parent of this.roots().flatMap((root) => root.walk())) {
      const outdated = parent.children.filter((child) => child.node.type === typeName);
      if (!outdated.length || parent.removed) continue;
      for (const child of outdated) child.remove();
      parent.children = parent.children.filter((child) => !child.removed);
      parent.refresh();
    }
  }

  /**
   * Note an entity that came into view, or whose look or owner changed. Until a Camera is shown,
   * the view follows the first entity with a look that is `mine`.
   * @param {number} entity
   * @param {Node | null} [look]
   */
  entityAppeared(entity, look = null, x = 0, y = 0, { mine = false } = {}) {
    const at = Object.assign(this.scene.positions.get(entity) ?? [x, y], [x, y]);
    this.scene.positions.set(entity, at);
    this.scene.dirty = true;
    this.bindings.cameOrWent(entity);
    this.#setMine(entity, mine && look !== null);
    if (!look) return this.#removeLook(entity);
    const canvas = look.type === "Canvas" ? look : new Node("Canvas", {}, [look]);
    const root = new Node("Canvas", { ...canvas.props, world: true }, canvas.children);
    const widget = this.#looks.get(entity) ?? this.create(null, root, new Scope(entity));
    widget.become(root);
    widget.space.at = at;
    this.#looks.set(entity, widget);
  }

  /** @type {(entity: number, fields: Iterable<string>) => void} */
  entityChanged(entity, fields) {
    this.bindings.changed(entity, fields);
  }

  /** @param {number} entity */
  entityLeft(entity) {
    this.scene.positions.delete(entity);
    this.bindings.cameOrWent(entity);
    this.#setMine(entity, false);
    this.#removeLook(entity);
  }

  /** @param {number} entity */
  #removeLook(entity) {
    this.#looks.get(entity)?.remove();
    this.#looks.delete(entity);
  }

  /** @type {(entity: number, mine: boolean) => void} */
  #setMine(entity, mine) {
    if (mine) this.#mine.add(entity);
    else this.#mine.delete(entity);
    const camera = this.scene.defaultCamera;
    const [follow] = this.#mine;
    if (follow !== undefined && follow !== camera.props.follow) {
      camera.become(new Node("Camera", { ...FREE_CAMERA, follow }));
    }
  }

  // Frames

  /**
   * @param {number} width
   * @param {number} height
   * @param {number} [density] The number of pixels to a unit of layout: 2 on a typical phone.
   */
  resize(width, height, density = 1, dpi = 96 * density) {
    if (!(width >= 0 && height >= 0 && density > 0 && dpi > 0)) {
      throw new RangeError(
        `cannot resize to ${width} x ${height} at density ${density}, dpi ${dpi}`,
      );
    }
    if (same([width, height, density, dpi], [...this.screen, this.density, this.dpi])) return;
    Object.assign(this, { screen: [width, height], density, dpi });
    this.scene.dirty = true;
    for (const overlay of this.scene.overlays()) overlay.invalidateLayout();
  }

  get metrics() {
    return this.#metrics;
  }

  set metrics(metrics) {
    this.#metrics = metrics;
    this.invalidate();
  }

  /** @param {Partial<Record<keyof typeof COLORS, string>>} colors Some of the theme's, as hex. */
  setColors(colors) {
    const given = Object.entries(colors);
    const bad = given.find(([name, color]) => !this.colors.has(name) || !parseColor(color));
    if (bad)
      throw new RangeError(`${bad.join("=")}: give a hex color for one of ${Object.keys(COLORS)}`);
    for (const [name, color] of given) this.colors.set(name, color);
    this.invalidate();
  }

  /** What a renderer clears the screen to. */
  get background() {
    return parseColor("background", this.colors) ?? WHITE;
  }

  /** Rebuild everything, as when a font or an image has loaded. */
  invalidate() {
    const wanted = this.scene.autofocus;
    for (const root of this.roots()) root.relocate();
    this.scene.autofocus = wanted;
    this.scene.dirty = true;
  }

  /** Run one frame and return the draw list: the very same list if nothing has changed. */
  update() {
    const now = this.host.localTime();
    const seconds = clamp(now - (this.#updatedAt ?? now), 0, LONGEST_FRAME);
    this.#updatedAt = now;
    this.scene.move(this.host.positions());
    this.bindings.timePassed();
    this.rebuild();
    this.keyboard.tick();
    const animating = [...this.#animating];
    this.#animating.clear();
    for (const widget of animating)
      if (!widget.removed && widget.tick(seconds)) this.animate(widget);
    this.rebuild();
    if (this.scene.dirty) {
      this.pointers.rehover();
      this.rebuild();
      this.#drawn = this.scene.draw(this.screen[0], this.screen[1]);
    }
    return this.#drawn;
  }

  /** Bring geometry up to date. Every method that needs it calls this. */
  rebuild() {
    if (this.#rebuilding) return;
    this.#rebuilding = true;
    try {
      this.rebuilder.run();
      this.scene.settle();
      this.focus.settle();
      this.rebuilder.run();
      this.scene.settle();
    } finally {
      this.#rebuilding = false;
    }
  }

  /** How much has been rebuilt since the last call. */
  takeWork() {
    const { work } = this.rebuilder;
    this.rebuilder.work = new Work();
    return work;
  }

  // Queries

  /**
   * The first widget of that name, or the one in the look of `entity`.
   * @type {(name: string, entity?: number) => Widget}
   */
  find(name, entity) {
    this.rebuild();
    for (const root of this.roots()) {
      const found = (entity === undefined || entity === root.scope.entity) && root.find(name);
      if (found) return found;
    }
    throw new RangeError(`no UI node is named ${JSON.stringify(name)}`);
  }

  /** @type {(x: number, y: number) => Widget[]} All that is under a point, front to back. */
  raycast(x, y) {
    this.rebuild();
    return contains([0, 0, ...this.screen], x, y) ? [...this.scene.hits(x, y)] : [];
  }

  /**
   * What gets the pointer: the frontmost hit, or on the ground the camera.
   * @type {(x: number, y: number) => Widget | null}
   */
  hit(x, y) {
    this.rebuild();
    if (!contains([0, 0, ...this.screen], x, y)) return null;
    return this.scene.hits(x, y).next().value ?? this.scene.camera;
  }

  /** @type {(x: number, y: number) => Point} */
  screenToWorld(x, y) {
    this.rebuild();
    return this.scene.camera.toLocal(x, y);
  }

  /** @type {(x: number, y: number) => Point} */
  worldToScreen(x, y) {
    this.rebuild();
    const [left, top, scale] = this.scene.camera.view;
    return [left + x * scale, top + y * scale];
  }

  /** List the shown trees for a screen reader. A dialog or an open list hides the rest. */
  controls() {
    this.rebuild();
    const roots = this.scene.trap ? [this.scene.trap] : this.#shownRoots();
    return roots.flatMap((root) => [...describe(root)]);
  }

  get selected() {
    return this.focus.selected;
  }

  /** The field that typing goes to. */
  get editing() {
    const field = this.focus.selected;
    return field instanceof builtIn.InputField && field.editing ? field : null;
  }

  // Input

  /** @type {(x: number, y: number, options?: PointerOptions) => void} */
  pointerMove(x, y, { pointer = 0, touch = false } = {}) {
    this.pointers.move(pointer, touch, [x, y]);
  }

  /** @type {(x: number, y: number, options?: PointerOptions) => void} */
  pointerDown(x, y, { button = 0, pointer = 0, touch = false } = {}) {
    this.pointers.down(pointer, touch, [x, y], button);
  }

  /** @type {(x: number, y: number, options?: PointerOptions) => void} */
  pointerUp(x, y, { button = 0, pointer = 0, touch = false } = {}) {
    this.pointers.up(pointer, touch, [x, y], button);
  }

  /** The system took a touch away, or the mouse left the surface. */
  pointerCancel(pointer = 0) {
    this.pointers.cancel(pointer);
  }

  /**
   * The distances are pixels. Positive scrolls right and down. Return whether the UI used it.
   * @type {(x: number, y: number, dx: number, dy: number) => boolean}
   */
  wheel(x, y, dx, dy) {
    return this.pointers.wheel([x, y], [dx, dy]);
  }

  /** @param {string} key As `KeyboardEvent.key` names it. Return whether the UI used it. */
  keyDown(key, { shift = false, ctrl = false } = {}) {
    this.rebuild();
    return this.keyboard.down(keyName(key), shift, ctrl);
  }

  /** @param {string} key */
  keyUp(key) {
    this.keyboard.up(keyName(key));
  }

  /** @type {(x: number, y: number) => void} Report a gamepad's stick, each axis from -1 to 1. */
  navigate(x, y) {
    this.rebuild();
    this.keyboard.navigate(x, y);
  }

  /** @param {string} text It is typed or pasted into the field that is being edited. */
  typeText(text) {
    this.editing?.insert(text);
  }

  /**
   * Replace the edited field's text and selection, counted in code points.
   * @type {(text: string, anchor: number, caret: number) => void}
   */
  setText(text, anchor, caret) {
    this.editing?.setText(text, anchor, caret);
  }

  /** @param {Widget | null} widget Move the focus to it, as a screen reader does. */
  select(widget) {
    this.rebuild();
    if (!widget) this.focus.select(null);
    else if (this.focus.reachable(widget)) this.focus.jump(widget);
  }

  /** @param {Widget} widget Click it without a pointer. */
  activate(widget) {
    this.rebuild();
    if (this.focus.reachable(widget)) execute(widget, new Event("click", widget.screenCenter));
  }

  /** The window lost the focus: let go of every key and pointer. */
  blur() {
    this.pointers.cancelAll();
    this.keyboard.releaseAll();
  }

  // For widgets

  /** @param {Widget} widget Its `tick` is called on each frame, until that returns false. */
  animate(widget) {
    this.#animating.add(widget);
  }

  roots() {
    return [...this.#shownRoots(), ...this.#looks.values()];
  }

  #shownRoots() {
    return Array.from(this.#shown.values(), ({ widget }) => widget);
  }

  /** @type {(parent: Widget | null, node: Node, scope?: Scope) => Widget} */
  create(parent, node, scope = new Scope()) {
    if (!this.#types.has(node.type)) {
      console.warn(`thinkwheel: no widget is registered for ${node.type} nodes, so they are Boxes`);
      this.#types.set(node.type, Widget);
    }
    const widget = new (this.#types.get(node.type) ?? Widget)(this, parent, node, scope);
    if (!parent) widget.index = this.#serial++;
    widget.refresh();
    return widget;
  }
}
