/** A window onto content that is dragged, flung and scrolled. Scrolling never runs layout on it. */

import * as dirty from "../dirty.js";
import { AXES, clamp } from "../geometry.js";
import { Need, SIZE } from "../layout.js";
import { Node } from "../nodes/node.js";
import { setNode } from "../reconcile.js";
import { SPACING } from "../theme.js";
import { lineage, screenScale, Widget } from "../widget.js";
import { BAR_THICKNESS } from "./tracks.js";

/** @import {Event} from "../events.js" */
/** @import {Point} from "../geometry.js" */

const LONGEST = 240; // along an axis that scrolls, when it is given no size
const SHORTEST = 48;
const RUBBER = 0.55;
const KEPT_EACH_SECOND = 0.135; // of the velocity
const SPRING_TIME = 0.1; // seconds
const SHORTEST_HANDLE = 0.08;
const LINE = 40; // what an arrow key scrolls
export const PAGE = 0.875; // of the window, so that the last line read stays in it

export class ScrollView extends Widget {
  /** How far it has scrolled right and down. */
  offset = [0, 0];
  velocity = [0, 0];
  /** The largest offset. */
  #reach = [0, 0];
  /** The offset at the last tick. */
  #ticked = [0, 0];
  /** @type {{pointer: number, start: Point, offset: number[]} | null} */
  #drag = null;

  get defaults() {
    return {
      direction: "vertical",
      movement: "elastic",
      inertia: true,
      sensitivity: 1,
      scrollbars: true,
      spacing: SPACING,
    };
  }

  /** @returns {readonly number[]} */
  get axes() {
    const { direction } = this.props;
    return direction === "both" ? AXES : [direction === "horizontal" ? 0 : 1];
  }

  /** The offset on each axis, from 0 at the left or top to 1 at the right or bottom. */
  get value() {
    return this.#reach.map((reach, axis) => (reach ? this.offset[axis] / reach : 0));
  }

  get _dependsOnContent() {
    return true;
  }

  compose() {
    const { props, axes } = this;
    const gutter = [1, 0].map((axis) =>
      props.scrollbars && axes.includes(axis) ? BAR_THICKNESS : 0,
    );
    const content = {
      anchor: axes.length === 2 ? "top-left" : ["fill-left", "fill-top"][axes[0]],
      cover: true,
      horizontal: !axes.includes(1),
      spacing: props.spacing,
      padding: [0, 0, ...gutter],
      ...Object.fromEntries(axes.map((axis) => [`fit_${SIZE[axis]}`, "preferred"])),
    };
    const column = new Node("Column", content, this.node.children);
    const bars = props.scrollbars ? axes.map((axis) => this.#bar(axis)) : [];
    return [new Node("Box", { anchor: "fill", clip: true }, [column]), ...bars];
  }

  /** @param {number} axis */
  #bar(axis) {
    const reach = this.#reach[axis];
    const view = this.children[0]?.size[axis] ?? 0;
    const size = reach ? (view - Math.abs(this.#overshoot(axis))) / (view + reach) : 1;
    return new Node("Scrollbar", {
      key: axis,
      anchor: axis ? "fill-right" : "fill-bottom",
      ignore_layout: true,
      vertical: axis === 1,
      navigation: "none",
      visible: reach > 0,
      value: clamp(this.value[axis], 0, 1),
      handle_size: clamp(size, SHORTEST_HANDLE, 1),
      on_change: (/** @type {Event} */ { value }) => this.scrollTo(axis, value * this.#reach[axis]),
    });
  }

  /** @param {number} axis */
  contentSize(axis) {
    const need = super.contentSize(axis);
    if (!this.axes.includes(axis)) return need;
    return new Need(Math.min(need.preferred, SHORTEST), Math.min(need.preferred, LONGEST));
  }

  _laidOut() {
    const [view] = this.children;
    const before = this.#reach;
    this.#reach = view.children[0].size.map((size, axis) =>
      this.axes.includes(axis) ? Math.max(0, size - view.size[axis]) : 0,
    );
    for (const axis of AXES) {
      if (this.#reach[axis] === before[axis] || this.#drag) continue;
      if (this.props.stick_to_end && this.offset[axis] >= before[axis] - 1)
        this.offset[axis] = this.#reach[axis];
      this.offset[axis] -= this.#overshoot(axis);
    }
    this.#show();
  }

  /**
   * Jump to an offset, as far as the content goes.
   * @param {number} axis
   * @param {number} offset
   */
  scrollTo(axis, offset) {
    this.velocity[axis] = 0;
    this.offset[axis] = offset;
    this.offset[axis] -= this.#overshoot(axis);
    this.#show();
  }

  /** @internal @type {(axis: number, way: number) => boolean} Could its offset move that way? */
  hasRoom(axis, way) {
    if (!way || !this.axes.includes(axis)) return false;
    const room = way < 0 ? this.offset[axis] : this.#reach[axis] - this.offset[axis];
    return room > 0.5 || this.props.movement === "unrestricted";
  }

  /**
   * What it shows is being laid out so much further along, and must not seem to move.
   * @type {(axis: number, distance: number) => void}
   */
  keepUp(axis, distance) {
    for (const each of [this.offset, this.#reach, this.#ticked]) each[axis] += distance;
    if (this.#drag) this.#drag.offset[axis] += distance;
    dirty.setShift(this.children[0].children[0], [0 - this.offset[0], 0 - this.offset[1]]);
  }

  /** @param {Widget} descendant */
  _reveal(descendant) {
    const [view] = this.children;
    if (!lineage(descendant).includes(view)) return;
    const [left, top, right, bottom] = descendant.screenBox;
    const [start, end] = [view.toLocal(left, top), view.toLocal(right, bottom)];
    for (const axis of this.axes) {
      const move = Math.min(start[axis], Math.max(0, end[axis] - view.size[axis]));
      if (move) this.scrollTo(axis, this.offset[axis] + move);
    }
  }

  /** @param {number} axis */
  _scrolls(axis) {
    const isFree = this.props.movement === "unrestricted" && this.axes.includes(axis);
    return isFree || this.#reach[axis] > 0;
  }

  /** @type {(x: number, y: number) => boolean} */
  _takeMove(x, y) {
    return this.#scrollBy(y ? 1 : 0, (x + y) * LINE);
  }

  /** @param {string} key */
  _takePage(key) {
    const axis = this._scrolls(1) ? 1 : 0;
    if (key === "home" || key === "end") {
      return this.#scrollBy(axis, (key === "end" ? this.#reach[axis] : 0) - this.offset[axis]);
    }
    const page = this.children[0].size[axis] * PAGE;
    return this.#scrollBy(axis, key === "pagedown" ? page : -page);
  }

  /** @type {(axis: number, distance: number) => boolean} */
  #scrollBy(axis, distance) {
    const before = this.offset[axis];
    if (this._scrolls(axis)) this.scrollTo(axis, before + distance);
    return this.offset[axis] !== before;
  }

  /** @param {string} type */
  _hears(type) {
    if (type !== "scroll" || "on_scroll" in this.props) return super._hears(type);
    return this._scrolls(0) || this._scrolls(1);
  }

  /** @param {Event} event */
  onScroll({ delta }) {
    for (const axis of this.axes) {
      const pixels = delta[this.axes.length === 2 ? axis : dominantAxis(delta)];
      this.scrollTo(
        axis,
        this.offset[axis] + (pixels * this.props.sensitivity) / screenScale(this),
      );
    }
  }

  /** @param {Event} event */
  onDragReady(event) {
    if (event.button === 0) this.velocity = [0, 0];
  }

  /** @param {Event} event */
  onDragStart(event) {
    const along = dominantAxis(event.delta);
    const scrolls = (/** @type {Widget} */ each) =>
      each instanceof ScrollView && each.axes.includes(along);
    if (event.button !== 0 || (!scrolls(this) && lineage(this).some(scrolls))) event.decline();
    else if (!this.#drag) {
      const start = this.toLocal(event.x, event.y);
      this.#drag = { pointer: event.pointer, start, offset: [...this.offset] };
      this.#ticked = [...this.offset];
      this.tree.animate(this);
    }
  }

  /** @param {Event} event */
  onDrag(event) {
    if (this.#drag?.pointer !== event.pointer) return;
    const { start, offset } = this.#drag;
    const at = this.toLocal(event.x, event.y);
    for (const axis of this.axes) {
      this.offset[axis] = offset[axis] - (at[axis] - start[axis]);
      const over = this.#overshoot(axis);
      const view = this.children[0].size[axis];
      this.offset[axis] -= over;
      if (over && view && this.props.movement === "elastic") {
        this.offset[axis] +=
          Math.sign(over) * view * (1 - 1 / (1 + (RUBBER * Math.abs(over)) / view));
      }
    }
    this.#show();
  }

  /** @param {Event} event */
  onDragEnd(event) {
    if (this.#drag?.pointer !== event.pointer) return;
    this.#drag = null;
    this.tree.animate(this);
  }

  /** @param {number} seconds */
  tick(seconds) {
    if (seconds === 0) return true;
    for (const axis of this.axes) {
      if (!this.#drag) this.#coast(axis, seconds);
      else if (this.props.inertia) {
        const speed = (this.offset[axis] - this.#ticked[axis]) / seconds;
        this.velocity[axis] += (speed - this.velocity[axis]) * Math.min(1, 10 * seconds);
      }
    }
    this.#ticked = [...this.offset];
    this.#show();
    return (
      this.#drag !== null || this.axes.some((axis) => this.velocity[axis] || this.#overshoot(axis))
    );
  }

  /** @type {(axis: number, seconds: number) => void} */
  #coast(axis, seconds) {
    const { offset, props } = this;
    const over = this.#overshoot(axis);
    let speed = this.velocity[axis];
    if (over && props.movement === "elastic") {
      // A critically damped spring, with a polynomial in place of the exponential.
      const omega = 2 / SPRING_TIME;
      const x = omega * seconds;
      const decay = 1 / (1 + x + 0.48 * x * x + 0.235 * x * x * x);
      const pull = (speed + omega * over) * seconds;
      const left = (over + pull) * decay;
      const arrived = left * over <= 0 || Math.abs(left) < 0.01;
      speed = arrived ? 0 : (speed - omega * pull) * decay;
      offset[axis] = clamp(offset[axis], 0, this.#reach[axis]) + (arrived ? 0 : left);
    } else {
      speed *= KEPT_EACH_SECOND ** seconds;
      if (Math.abs(speed) < 1) speed = 0;
      offset[axis] += speed * seconds;
      if (props.movement === "clamped" && this.#overshoot(axis)) {
        offset[axis] = clamp(offset[axis], 0, this.#reach[axis]);
        speed = 0;
      }
    }
    this.velocity[axis] = speed;
  }

  /** @param {number} axis */
  #overshoot(axis) {
    if (this.props.movement === "unrestricted") return 0;
    return this.offset[axis] - clamp(this.offset[axis], 0, this.#reach[axis]);
  }

  #show() {
    const [view, ...bars] = this.children;
    const [content] = view.children;
    const shift = this.offset.map((offset) => 0 - offset);
    dirty.setShift(content, shift);
    for (const [index, bar] of bars.entries()) setNode(bar, this.#bar(this.axes[index]));
  }
}

/** @param {Point} delta */
function dominantAxis([x, y]) {
  return Math.abs(x) > Math.abs(y) ? 0 : 1;
}
