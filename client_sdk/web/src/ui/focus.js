/** The selection, and how it moves between controls. */

import { compareLists } from "../values/equality.js";
import * as dirty from "./dirty.js";
import { Event, execute, route } from "./events.js";
import { apply, multiply } from "./geometry.js";
import { lineage } from "./widget.js";

/** @import {Scene} from "./scene.js" */
/** @import {Widget} from "./widget.js" */

export class Focus {
  /** @type {Widget | null} */
  selected = null;
  /** The keyboard put it there, so a ring shows it. */
  visible = false;
  /** @type {Widget | null} */
  #last = null;
  #changing = false;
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
    execute(before, new Event("deselect"));
    execute(widget, new Event("select"));
    this.#changing = false;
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
    this.showRing(false);
    const found = route(hit).find(takesFocus) ?? null;
    if (found === this.selected) return;
    const wanted = button === 0 && found?.props.navigation !== "none";
    this.select(wanted && this.reachable(found) ? found : null);
  }

  /** Follow the tree: drop a selection that is out of reach, and honour `autofocus`. */
  update() {
    const scene = this.#scene;
    const wanted = scene.autofocus;
    scene.autofocus = null;
    if (this.reachable(wanted)) this.select(wanted);
    else if (!this.reachable(this.selected)) this.select(null);
  }

  /** @param {Widget | null} widget */
  reachable(widget) {
    const { trap } = this.#scene;
    if (!widget?._live) return false;
    return !trap || lineage(widget).includes(trap);
  }

  /** With nothing selected, go back to the last selection, or start at the first control. */
  resume() {
    this.jump(this.reachable(this.#last) ? this.#last : this.candidates()[0]);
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
    if (!current) {
      this.resume();
      return;
    }
    this.showRing(true);
    execute(current, new Event("move", [0, 0], { delta: [x, y] }));
    if (this.selected === current && !current._takeMove(x, y)) {
      this.jump(this.#neighbor(current, x, y));
    }
  }

  /** All that the keyboard can reach, in tab order. */
  candidates() {
    return this.#roots()
      .flatMap((root) => root.walk())
      .filter(
        (each) => takesFocus(each) && each.props.navigation !== "none" && this.reachable(each),
      );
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
