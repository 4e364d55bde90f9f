/** The selection: how it moves between controls, into dialogs and back, and what it carries. */

import { compareLists } from "../values/equality.js";
import * as dirty from "./dirty.js";
import { Event, execute, executeHierarchy, route } from "./events.js";
import { apply, multiply, same } from "./geometry.js";
import { lineage } from "./widget.js";

/** @import {Scene} from "./scene.js" */
/** @import {Widget} from "./widget.js" */

/** @typedef {[widget: Widget | null, hasRing: boolean]} Place */

const PAGING = ["pageup", "pagedown", "home", "end"];
const LIFT = 8; // how far a carried node is drawn from the middle of the selection

export class Focus {
  /** @type {Widget | null} */
  selected = null;
  /** The keyboard put it there, so a ring shows it. */
  visible = false;
  /** @type {Widget | null} What the keyboard is dragging. */
  carried = null;
  /** @type {Widget | null} */
  #last = null;
  /** @type {Widget | null} */
  #pressed = null;
  #changing = false;
  /** @type {Widget | null} */
  #dialog = null;
  /** @type {Map<Widget, Place>} The focus before each dialog. */
  #openers = new Map();
  /** @type {Place | null} Due since the dialog changed. */
  #handover = null;
  #scene;
  #roots;
  #rebuild;

  /**
   * @param {Scene} scene
   * @param {() => Widget[]} roots
   * @param {() => void} rebuild
   */
  constructor(scene, roots, rebuild) {
    this.#scene = scene;
    this.#roots = roots;
    this.#rebuild = rebuild;
  }

  /** @param {Widget | null} widget */
  select(widget) {
    if (widget === this.selected || this.#changing) return;
    this.#changing = true;
    const before = this.selected;
    this.selected = widget;
    this.#last = widget ?? before;
    for (const each of [before, widget]) if (each) dirty.vertices(each);
    execute(before, new Event("deselect"));
    execute(widget, new Event("select"));
    this.#changing = false;
  }

  /** The player is done with the selection. If it was clicked, the game has the keys back. */
  leave() {
    if (this.visible) return;
    for (const [dialog, [opener]] of this.#openers) {
      if (opener === this.selected) this.#openers.set(dialog, [null, false]);
    }
    this.select(null);
  }

  /** @param {boolean} visible */
  showRing(visible) {
    if (this.selected && visible !== this.visible) dirty.vertices(this.selected);
    this.visible = visible;
  }

  /**
   * Select from the keyboard, and scroll the widget into view.
   * @param {Widget | null | undefined} widget
   */
  jump(widget) {
    if (!widget) return;
    this.showRing(true);
    this.select(widget);
    this.reveal(widget);
  }

  /** @param {Widget | null} holder Select its first control. Null gives the game the keys. */
  enter(holder) {
    this.#rebuild();
    const target = holder?.walk().find((each) => this.reachable(each) && takesFocus(each));
    this.select(null);
    // A field with no ring hands the keys back when its editing ends.
    this.showRing(Boolean(target) && target?.role !== "textbox");
    if (!target) return;
    this.select(target);
    this.reveal(target);
  }

  /** @param {Widget} widget */
  reveal(widget) {
    for (const ancestor of lineage(widget)) {
      this.#rebuild();
      ancestor._reveal(widget);
      if (ancestor._layer === ancestor) break;
    }
  }

  /** @type {(hit: Widget | null, button: number) => void} */
  pressed(hit, button) {
    this.drop(null);
    this.showRing(false);
    this.#pressed = hit;
    const found = route(hit).find(takesFocus) ?? null;
    if (found === this.selected) return;
    const selects = button === 0 || found?.role === "textbox"; // to paste into it
    const wanted = selects && found?.props.navigation !== "none";
    this.select(wanted && this.reachable(found) ? found : null);
  }

  /** Follow the tree: its dialogs, `autofocus`, and a selection that is out of reach. */
  update() {
    const scene = this.#scene;
    this.#followDialogs();
    this.#followCarried();
    const { selected } = this;
    if (selected?._live && !this.reachable(selected) && selected._isMidSentence()) return;
    const [wanted, handover] = [scene.autofocus, this.#handover];
    scene.autofocus = this.#handover = null;
    if (this.reachable(wanted)) this.select(wanted);
    else if (this.reachable(selected)) return;
    else if (handover) this.#handTo(...handover);
    else this.select(null);
  }

  /** @param {Widget | null} widget */
  reachable(widget) {
    const { trap } = this.#scene;
    if (!widget?._live) return false;
    return !trap || lineage(widget).includes(trap);
  }

  /** With nothing selected, go back to the last selection, or start at the first control. */
  resume() {
    const candidates = this.candidates();
    this.jump(candidates.find((each) => each === this.#last) ?? candidates[0]);
  }

  /** @param {number} step */
  tab(step) {
    const candidates = this.candidates();
    const index = this.selected ? candidates.indexOf(this.selected) : -1;
    if (index < 0) this.resume();
    else this.jump(candidates.at((index + step) % candidates.length));
  }

  /** @type {(x: number, y: number) => void} */
  move(x, y) {
    const current = this.selected;
    if (!current || current === this.#dialog) {
      this.resume();
      return;
    }
    this.showRing(true);
    execute(current, new Event("move", [0, 0], { delta: [x, y] }));
    if (this.selected !== current || (!this.carried && current._takeMove(x, y))) return;
    const neighbor = this.#neighbor(current, x, y);
    if (neighbor) this.jump(neighbor);
    // There may still be text to read.
    else this.#around(current).some((view) => isScroller(view) && view._takeMove(x, y));
  }

  /** @param {string} key One that jumps goes to the selection and all around it, or a scroll view. */
  page(key) {
    if (!PAGING.includes(key)) return false;
    const takers = this.#around(this.selected ?? this.#pressed);
    if (!takers.some(isScroller))
      takers.push(...this.#withinReach().filter(isScroller).slice(0, 1));
    return takers.some((each) => each._takePage(key));
  }

  /** @param {string} key A button that can be dragged is clicked by Enter and lifted by Space. */
  submit(key) {
    const { selected } = this;
    const lifts = key === "space" || !selected?._hears("submit");
    if (this.carried) this.drop(selected);
    else if (selected && this.visible && "drag_data" in selected.props && lifts)
      this.#pickUp(selected);
    else execute(selected, new Event("submit"));
  }

  /** @param {Widget} widget */
  activate(widget) {
    if (this.carried) this.drop(widget);
    else if ("drag_data" in widget.props && !widget._hears("click")) this.#pickUp(widget);
    else execute(widget, new Event("click", widget.screenCenter));
  }

  // Dialogs

  /** @param {Widget} widget Is it behind a dialog that has ended the grants there? */
  isShutOut(widget) {
    const isExclusive = [...this.#openers.keys()].some((dialog) => dialog.props.exclusive);
    return isExclusive && !this.reachable(widget);
  }

  #followDialogs() {
    const { trap } = this.#scene;
    const dialog = (trap && lineage(trap).find((each) => each.role === "dialog")) ?? null;
    if (dialog === this.#dialog) return;
    this.#dialog = dialog;
    this.#handover = [this.selected, this.visible];
    for (const [each, place] of [...this.#openers].reverse()) {
      if (each.visible) continue;
      this.#handover = place;
      this.#openers.delete(each);
    }
    if (dialog && !this.#openers.has(dialog)) this.#openers.set(dialog, this.#handover);
  }

  /**
   * Go back to what had the focus before a dialog, or else into the dialog that is open.
   * @type {(...place: Place) => void}
   */
  #handTo(widget, hasRing) {
    if (widget && this.reachable(widget)) {
      this.showRing(hasRing);
      this.select(widget);
      widget._refocused();
      return;
    }
    // A key that is meant for the game, or for one of the dialog's own, must press no button.
    const hasKeys = [...this.#scene.keys].some((each) => this.reachable(each));
    const [first] = this.#dialog && widget && hasRing && !hasKeys ? this.candidates() : [];
    this.showRing(Boolean(first));
    this.select(first ?? this.#dialog);
  }

  // Dragging

  /** @param {Widget | null} target It gets what is carried, if anything. Null calls the drag off. */
  drop(target) {
    const { carried: dragged } = this;
    if (!dragged) return;
    this.carried = null;
    this.#scene.dragOffsets.delete(dragged);
    this.#scene.dirty = true;
    const at = (target ?? dragged).screenCenter;
    executeHierarchy(target, new Event("drop", at, { dragged }));
    execute(dragged, new Event("drag_end", at, { dragged }));
    if (this.selected && this.reachable(dragged)) this.select(dragged);
  }

  /** @param {Widget} widget */
  #pickUp(widget) {
    this.jump(widget);
    const start = new Event("drag_start", widget.screenCenter, { dragged: widget });
    execute(widget, start);
    if (!start._declined) this.carried = widget;
  }

  #followCarried() {
    const { carried, selected } = this;
    if (!(carried && selected && this.reachable(carried))) return this.drop(null);
    const [[x, y], [fromX, fromY]] = [selected.screenCenter, carried.screenCenter];
    const lift = LIFT * carried.tree.density;
    const offset = [x - fromX + lift, y - fromY - lift];
    this.#scene.dirty ||= !same(offset, this.#scene.dragOffsets.get(carried) ?? null);
    this.#scene.dragOffsets.set(carried, offset);
  }

  // Where it can go

  /** @param {Widget | null} widget */
  #around(widget) {
    return widget ? lineage(widget).filter((each) => this.reachable(each)) : [];
  }

  #withinReach() {
    return this.#roots().flatMap((root) => root.walk().filter((each) => this.reachable(each)));
  }

  /** All that the keyboard can reach, in tab order. */
  candidates() {
    /** @type {Widget[]} */
    const stops = [];
    for (const widget of this.#withinReach()) {
      const isWanted = this.#isTarget(widget) || isScroller(widget);
      if (!isWanted || widget.props.navigation === "none") continue;
      // A scroll view is a stop only if nothing in it is.
      const last = stops.at(-1);
      if (last && !this.#isTarget(last) && lineage(widget).includes(last)) stops.pop();
      stops.push(widget);
    }
    return stops;
  }

  /** @param {Widget} widget */
  #isTarget(widget) {
    if (!this.carried) return takesFocus(widget) || "drag_data" in widget.props;
    return widget === this.carried || (widget._hears("drop") && widget.node.type !== "Camera");
  }

  /**
   * @param {Widget} current
   * @param {number} x
   * @param {number} y
   */
  #neighbor(current, x, y) {
    const { props, size } = current;
    const mode = props.navigation ?? "automatic";
    if (mode === "explicit") {
      const name = x
        ? props[x < 0 ? "nav_left" : "nav_right"]
        : props[y < 0 ? "nav_up" : "nav_down"];
      return this.candidates().find((each) => name && each.name === name);
    }
    if (mode !== "automatic" && mode !== (x ? "horizontal" : "vertical")) return null;
    const wraps = mode !== "automatic" && props.navigation_wrap;
    const toScreen = multiply(current._space.toScreen, current._matrix);
    const [fromX, fromY] = apply(toScreen, (size[0] * (1 + x)) / 2, (size[1] * (1 + y)) / 2);
    let best = null;
    let bestScore = [0, 0];
    for (const candidate of this.candidates()) {
      const [toX, toY] = candidate.screenCenter;
      const ahead = (toX - fromX) * x + (toY - fromY) * y;
      const squared = (toX - fromX) ** 2 + (toY - fromY) ** 2;
      if (candidate === current || ahead === 0 || (ahead < 0 && !wraps)) continue;
      const score = ahead > 0 ? [2, ahead / squared] : [1, -ahead * squared];
      if (compareLists(score, bestScore) > 0) [best, bestScore] = [candidate, score];
    }
    return best;
  }
}

/** @param {Widget} widget */
function takesFocus(widget) {
  return widget.selectable || "on_select" in widget.props;
}

/** @param {Widget} widget */
function isScroller(widget) {
  return widget._scrolls(0) || widget._scrolls(1);
}
