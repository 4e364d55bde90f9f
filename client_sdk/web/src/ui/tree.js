/** The UI of one client: nodes and input go in, a draw list and handler calls come out. */

import { describe } from "./accessibility.js";
import { Content } from "./content.js";
import { Context } from "./context.js";
import { Controllers } from "./controller.js";
import { InputField } from "./controls/input_field.js";
import * as dirty from "./dirty.js";
import { WHITE } from "./draw.js";
import { Focus } from "./focus.js";
import { clamp, contains, same } from "./geometry.js";
import { cursorOver, Tooltips } from "./hints.js";
import { Keyboard } from "./keyboard.js";
import { Looks } from "./looks.js";
import { parseColor } from "./materials.js";
import { TOUCH_ONLY } from "./nodes/node.js";
import { MAPS, SWARMS } from "./parts.js";
import { Pointers } from "./pointers.js";
import { Rebuilder, Work } from "./rebuild.js";
import { refresh, relocate } from "./reconcile.js";
import { Scene } from "./scene.js";
import { Sounds } from "./sounds.js";
import { Sticks } from "./sticks.js";
import { FixedMetrics } from "./text.js";
import { COLORS } from "./theme.js";

/** @import {EditedField} from "./controls/input_field.js" */
/** @import {MapData} from "./maps/cells.js" */
/** @import {Command} from "./draw.js" */
/** @import {Point} from "./geometry.js" */
/** @import {Host} from "./host.js" */
/** @import {Node} from "./nodes/node.js" */
/** @import {Voice} from "./sounds.js" */
/** @import {Metrics} from "./text.js" */
/** @import {Widget} from "./widget.js" */

/**
 * From 0, buttons are left, middle, right, back and forward. Each finger is its own pointer.
 * @typedef {{button?: number, pointer?: number, touch?: boolean}} PointerOptions
 */

const OPTIONAL = ["Tiles", "Shade", "Line", "Points"];
const LONGEST_FRAME = 0.1; // seconds; after a pause, animations go on from where they were

/**
 * Shows trees of nodes: input goes in, and a draw list and handler calls come out.
 *
 * Coordinates are pixels of the frontend's surface, from its top left corner.
 */
export class UiTree {
  /** @type {readonly [number, number]} */
  screen = [800, 600];
  density = 1;

  /** @type {Content} */
  #content = new Content(this);
  /** @internal */
  _scene = new Scene();
  /** @internal @type {Focus} */
  _focus = new Focus(this._scene, this._roots.bind(this), this._rebuild.bind(this));
  /** @internal @type {Context} */
  _context = new Context(
    this._scene,
    this._focus,
    (parent, node, scope) => this.#content.create(parent, node, scope),
    this._rebuild.bind(this),
    (pointer) => this._pointers.position(pointer),
    (key) => this._keyboard.isHeld(key),
  );
  /** @internal @type {Keyboard} */
  _keyboard = new Keyboard(this._context, this._scene, this._focus);
  /** @internal @type {Pointers} */
  _pointers = new Pointers(this, this._scene, this._focus, this._keyboard, this._hit.bind(this));
  /** @internal */
  _sticks = new Sticks(this._scene, this._focus, this._keyboard);
  #controllers = new Controllers(
    this._context,
    this._scene,
    this._focus,
    this._keyboard,
    this._pointers,
    this._sticks,
  );
  #tooltips = new Tooltips(this._context, this._focus, this._pointers);
  /** @internal */
  _rebuilder = new Rebuilder(this._context);
  /** @internal @type {Looks} */
  _looks;
  /** @internal */
  _sounds = new Sounds(this._context, this._scene);
  #metrics;
  /** @type {Set<Widget>} */
  #animating = new Set();
  /** @type {readonly Command[]} */
  #drawn = [];
  /** @type {number | null} */
  #updatedAt = null;
  #rebuilding = false;

  /** @param {{metrics?: Metrics}} [options] */
  constructor({ metrics = new FixedMetrics() } = {}) {
    this.#metrics = metrics;
    this._looks = new Looks(this._context, this._scene);
  }

  /** @internal @param {Host} host */
  _attach(host) {
    this._context.host = host;
    return this;
  }

  // Content

  /**
   * Show a tree. What it shares with the one already under `key` keeps its state.
   * @type {(key: string, node: Node) => void}
   */
  show(key, node) {
    this.#content.show(key, node);
    this.#controllers.follow();
  }

  /** @param {string} key */
  hide(key) {
    this.#content.hide(key);
    this.#controllers.follow();
  }

  /**
   * Give `ui.Custom(typeName)` nodes their behaviour, those already shown too.
   * @type {(typeName: string, kind: typeof Widget) => void}
   */
  register(typeName, kind) {
    this.#content.register(typeName, kind, this._roots());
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
    if (same([width, height, density, dpi], [...this.screen, this.density, this._context.dpi]))
      return;
    Object.assign(this, { screen: [width, height], density });
    this._context.dpi = dpi;
    this._scene.dirty = true;
    for (const overlay of this._scene.overlays()) dirty.layout(overlay);
    // A phone's keyboard may have taken the room where it was.
    if (this._field) this._focus.reveal(this._field);
  }

  get metrics() {
    return this.#metrics;
  }

  set metrics(metrics) {
    this.#metrics = metrics;
    this.invalidate();
  }

  /**
   * Say which optional commands the frontend draws. Without "Tiles", a map comes as a Sprite or a
   * Rect for each tile. Without "Shade", there is no fog. Without "Points", a swarm comes as a
   * Rect for each member. Without "Line", a chart's lines are staircases of Rects.
   * @param {...("Tiles" | "Shade" | "Line" | "Points")} names
   */
  acceptCommands(...names) {
    const bad = names.find((name) => !OPTIONAL.includes(name));
    if (bad) throw new RangeError(`${bad} is not one of the optional commands, ${OPTIONAL}`);
    this._context.accepted = names;
    this.invalidate();
  }

  /** Whether the draw list has the map's tiles. Turn it off if you draw them yourself. */
  get showsMap() {
    return this._scene.showsMap;
  }

  /** @param {boolean} isShown */
  set showsMap(isShown) {
    Object.assign(this._scene, { showsMap: isShown, dirty: true });
  }

  /** @param {Partial<Record<keyof typeof COLORS, string>>} colors Some of the theme's, as hex. */
  setColors(colors) {
    const given = Object.entries(colors);
    const bad = given.find(
      ([name, color]) => !this._context.colors.has(name) || !parseColor(color),
    );
    if (bad)
      throw new RangeError(`${bad.join("=")}: give a hex color for one of ${Object.keys(COLORS)}`);
    for (const [name, color] of given) this._context.colors.set(name, color);
    this.invalidate();
  }

  /** What a renderer clears the screen to. */
  get background() {
    return parseColor("background", this._context.colors) ?? WHITE;
  }

  /** Rebuild everything, as when a font or an image has loaded. */
  invalidate() {
    const wanted = this._scene.autofocus;
    for (const root of this._roots()) relocate(root);
    this._scene.autofocus = wanted;
    this._showMap(this._scene.map?.data ?? null);
  }

  /**
   * @internal
   * @param {MapData | null} data
   */
  _showMap(data) {
    this._scene.map = data && new MAPS.module.MapView(data, this.#metrics, this._context.accepted);
    this._scene.dirty = true;
  }

  /** Run one frame and return the draw list: the very same list if nothing has changed. */
  update() {
    const now = this._context.host.localTime();
    const seconds = clamp(now - (this.#updatedAt ?? now), 0, LONGEST_FRAME);
    this.#updatedAt = now;
    this._scene.move(this._context.host.positions());
    this._context.bindings.timePassed();
    this._rebuild();
    this._keyboard.tick();
    this._sticks.update();
    const animating = [...this.#animating];
    this.#animating.clear();
    for (const widget of animating)
      if (!widget._removed && widget.tick(seconds)) this.animate(widget);
    this._rebuild();
    if (this._scene.dirty) {
      this._pointers.rehover();
      this._rebuild();
    }
    this.#tooltips.update();
    this.#controllers.update();
    if (this._scene.map?.expire(this._context.host.worldTime())) this._scene.dirty = true;
    if (!this._scene.dirty) return this.#drawn;
    this.#drawn = this._scene.draw(this.screen[0], this.screen[1]);
    if (this._scene.swarms.size && !this._context.accepted.includes("Points"))
      this.#drawn = SWARMS.module.withoutPoints(this.#drawn, this.screen);
    return this.#drawn;
  }

  /**
   * Have a sound play once. `at` is a place in the world, and `reach` how far it carries.
   * @param {string} name
   * @param {{volume?: number, at?: Point | null, reach?: number | null}} [options]
   */
  playSound(name, { volume = 1, at, reach } = {}) {
    this._sounds.play(name, { volume, at, reach });
  }

  /** @returns {Voice[]} The loops that can be heard now, and the other sounds since the last call. */
  takeVoices() {
    this._rebuild();
    return this._sounds.take(this.screen);
  }

  /** @internal Bring geometry up to date. Every method that needs it calls this. */
  _rebuild() {
    if (this.#rebuilding) return;
    this.#rebuilding = true;
    try {
      this._rebuilder.run();
      this._scene.update();
      this._focus.update();
      this._rebuilder.run();
      this._scene.update();
    } finally {
      this.#rebuilding = false;
    }
  }

  /** @internal How much has been rebuilt since the last call. */
  _takeWork() {
    const { work } = this._rebuilder;
    this._rebuilder.work = new Work();
    return work;
  }

  // Queries

  /**
   * The first widget of that name, in any tree or in the look of one entity id.
   * @type {(name: string, entity?: number) => Widget}
   */
  find(name, entity = undefined) {
    this._rebuild();
    for (const root of this._roots()) {
      const found = (entity === undefined || entity === root._scope.entity) && root.find(name);
      if (found) return found;
    }
    throw new RangeError(`no UI node is named ${JSON.stringify(name)}`);
  }

  /**
   * Every widget that `find` could give, such as one for each row of a List.
   * @type {(name: string, entity?: number) => Widget[]}
   */
  findAll(name, entity = undefined) {
    this._rebuild();
    return this._roots()
      .filter((root) => entity === undefined || entity === root._scope.entity)
      .flatMap((root) => root.walk().filter((widget) => widget.name === name));
  }

  /** @type {(x: number, y: number) => Widget[]} All that is under a point, front to back. */
  raycast(x, y) {
    this._rebuild();
    return contains([0, 0, ...this.screen], x, y) ? [...this._scene.hits(x, y)] : [];
  }

  /**
   * What gets the pointer: the frontmost hit, or on the ground the camera.
   * @type {(x: number, y: number) => Widget | null}
   * @internal
   */
  _hit(x, y) {
    this._rebuild();
    if (!contains([0, 0, ...this.screen], x, y)) return null;
    return this._scene.hits(x, y).next().value ?? this._scene.camera;
  }

  /** @type {(x: number, y: number) => readonly [number, number]} */
  screenToWorld(x, y) {
    this._rebuild();
    const [across, down] = this._scene.camera.toLocal(x, y);
    return [across, down];
  }

  /** @type {(x: number, y: number) => readonly [number, number]} */
  worldToScreen(x, y) {
    this._rebuild();
    const [left, top, scale] = this._scene.camera.view;
    return [left + x * scale, top + y * scale];
  }

  /** List the shown trees for a screen reader. A dialog or an open list hides the rest. */
  controls() {
    this._rebuild();
    const roots = this._scene.trap ? [this._scene.trap] : [...this.#content.shown.values()];
    return roots.flatMap((root) => [...describe(root)]);
  }

  get selected() {
    return this._focus.selected;
  }

  /** What the mouse should look like, as CSS names it. */
  get cursor() {
    return cursorOver(this._pointers);
  }

  /** @returns {EditedField | null} The field that typing goes to. */
  get editing() {
    return this._field;
  }

  /** @internal */
  get _field() {
    const field = this._focus.selected;
    return field instanceof InputField && field.editing ? field : null;
  }

  // Input

  /** @type {(x: number, y: number, options?: PointerOptions) => void} */
  pointerMove(x, y, { pointer = 0, touch = false } = {}) {
    this._pointers.move(pointer, touch, [x, y]);
    this.#controllers.update();
  }

  /** @type {(x: number, y: number, options?: PointerOptions) => void} */
  pointerDown(x, y, { button = 0, pointer = 0, touch = false } = {}) {
    this._expectTouch(touch);
    this._pointers.down(pointer, touch, [x, y], button);
    this.#tooltips.dismiss();
    this.#controllers.update();
  }

  /**
   * @internal
   * @param {boolean} hasTouch
   */
  _expectTouch(hasTouch) {
    if (hasTouch === this._context.hasTouch) return;
    this._context.hasTouch = hasTouch;
    for (const widget of this._roots().flatMap((root) => root.walk()))
      if (TOUCH_ONLY in widget.props) refresh(widget);
  }

  /** @type {(x: number, y: number, options?: PointerOptions) => void} */
  pointerUp(x, y, { button = 0, pointer = 0, touch = false } = {}) {
    this._pointers.up(pointer, touch, [x, y], button);
    this.#controllers.update();
  }

  /** The system took a touch away, or the mouse left the surface. */
  pointerCancel(pointer = 0) {
    this._pointers.cancel(pointer);
    this.#controllers.update();
  }

  /**
   * The distances are pixels. Positive scrolls right and down. Return whether the UI used it.
   * @type {(x: number, y: number, dx: number, dy: number) => boolean}
   */
  wheel(x, y, dx, dy) {
    return this._pointers.wheel([x, y], [dx, dy]);
  }

  /**
   * Take a key, by its `KeyboardEvent`'s `key` and `code`. Return whether the UI used it.
   * @param {string} key
   * @param {{shift?: boolean, ctrl?: boolean, code?: string | null, alt?: boolean}} [options]
   */
  keyDown(key, { shift = false, ctrl = false, code = null, alt = false } = {}) {
    this._rebuild();
    if (key.toLowerCase() === "escape") this.#tooltips.dismiss();
    const isUsed = this._keyboard.down(key, code, shift, ctrl, alt);
    this.#controllers.update();
    return isUsed;
  }

  /** @type {(key: string, options?: {code?: string | null}) => void} */
  keyUp(key, { code = null } = {}) {
    this._keyboard.up(key, code);
    this.#controllers.update();
  }

  /** @type {(side: "left" | "right", x: number, y: number) => void} A gamepad's, from -1 to 1. */
  moveStick(side, x, y) {
    this._rebuild();
    this._sticks.move(side, x, y);
    this.#controllers.update();
  }

  /** @type {(side: "left" | "right", amount: number) => void} From 0 to 1. Half way, it is a key too. */
  moveTrigger(side, amount) {
    this._rebuild();
    this._sticks.pull(side, amount);
    this.#controllers.update();
  }

  /** @type {(x: number, y: number) => void} Move the focus as a stick does. */
  navigate(x, y) {
    this._rebuild();
    this._keyboard.navigate(x, y);
  }

  /** @param {string} text It is typed or pasted into the field that is being edited. */
  typeText(text) {
    this._field?.insert(text);
  }

  /**
   * Replace the edited field's text and selection, counted in code points.
   * @type {(text: string, anchor: number, caret: number) => void}
   */
  setText(text, anchor, caret) {
    this._field?.setText(text, anchor, caret);
  }

  /** @param {Widget | null} widget Move the focus to it, as a screen reader does. */
  select(widget) {
    this._rebuild();
    if (!widget) this._focus.select(null);
    else if (this._focus.reachable(widget)) this._focus.jump(widget);
  }

  /** @param {Widget} widget Click it without a pointer, pick it up, or drop on it. */
  activate(widget) {
    this._rebuild();
    if (this._focus.reachable(widget)) this._focus.activate(widget);
  }

  /** The window lost the focus: let go of every key and pointer. */
  blur() {
    this._pointers.cancelAll();
    this._keyboard.releaseAll();
    this._sticks.releaseAll();
    this.#controllers.update();
  }

  // For widgets

  /** @param {Widget} widget Its `tick` is called on each frame, until that returns false. */
  animate(widget) {
    this.#animating.add(widget);
  }

  /** @internal */
  _roots() {
    return [...this.#content.shown.values(), ...this._looks.roots.values()];
  }
}
