/** Controls with a handle that slides along a track. */

import { Event, execute } from "../events.js";
import { clamp } from "../geometry.js";
import { Need, SIZE } from "../layout.js";
import { isNumber } from "../nodes/formatting.js";
import { Node } from "../nodes/node.js";
import { CONTROL_WIDTH } from "../theme.js";
import { contextOf, scrollsAround } from "../widget.js";
import { Control } from "./selectable.js";

/** @import {Props} from "../nodes/node.js" */

const KNOB = 18;
const PAGE = 0.2; // of a slider's track
export const BAR_THICKNESS = 12;

/** A share is the handle's place along the track: 0 at the left or top, 1 at the other end. */
export class Track extends Control {
  /** @type {number | null} A pointer. */
  #holder = null;
  /** From the handle's start to where it is held. */
  #grab = 0;
  #grabbedValue = 0;
  /** A finger holds it, and may yet turn out to be scrolling. */
  #undecided = false;

  get axis() {
    return this.props.vertical ? 1 : 0;
  }

  get engaged() {
    return this.#holder !== null;
  }

  get _dependsOnContent() {
    return false;
  }

  get _stretches() {
    return super._stretches && this.axis === 0;
  }

  get thickness() {
    return BAR_THICKNESS;
  }

  share() {
    return clamp(this.value, 0, 1);
  }

  /** @param {number} share */
  valueAt(share) {
    return share;
  }

  handleLength() {
    return KNOB;
  }

  /** How far an arrow key moves the share. */
  keyStep() {
    return 0.1;
  }

  /** How far PageDown moves the share. */
  pageStep() {
    return Math.max(PAGE, this.keyStep()) * (this.axis ? 1 : -1);
  }

  /** @type {(given: number, before: number) => boolean} */
  isEcho(given, before) {
    // A Smooth field also passes through all that lies between the player's changes.
    const way = [before, ...this.unconfirmed];
    const onTheWay = this.isBound && Math.min(...way) <= given && given <= Math.max(...way);
    return super.isEcho(given, before) || (onTheWay && this.unconfirmed.length > 0);
  }

  /** @param {number} axis */
  contentSize(axis) {
    if (axis === this.axis) return new Need(2 * KNOB, CONTROL_WIDTH);
    return new Need(this.thickness, this.thickness);
  }

  /**
   * An Image that runs between two shares of its parent, and is `across` thick.
   * @type {(start: number, end: number, across: number, props: Props) => Node}
   */
  band(start, end, across, props) {
    const [low, high] = [start, end].map((share) => (this.axis ? [0.5, share] : [share, 0.5]));
    const size = { [SIZE[this.axis]]: 0, [SIZE[1 - this.axis]]: across };
    return new Node("Image", {
      anchor_min: low,
      anchor_max: high,
      radius: across / 2,
      ...size,
      ...props,
    });
  }

  /** @param {Event} event */
  onDown(event) {
    super.onDown(event);
    if (event.button !== 0 || this.engaged) return;
    this.#holder = event.pointer;
    this.#grabbedValue = this.value;
    const length = this.handleLength();
    const start = this.share() * (this.size[this.axis] - length);
    this.#grab = this.toLocal(event.x, event.y)[this.axis] - start;
    this.#undecided = event.touch && scrollsAround(this, 1 - this.axis);
    if (this.#grab < 0 || this.#grab > length) {
      this.#grab = length / 2;
      if (!this.#undecided) this.onDrag(event);
    }
  }

  /** @param {Event} event */
  onDragReady(event) {
    event.immediate = !this.#undecided;
  }

  /** @param {Event} event */
  onDragStart(event) {
    if (!this.#undecided || event.pointer !== this.#holder) return;
    this.#undecided = false;
    if (Math.abs(event.delta[1 - this.axis]) > Math.abs(event.delta[this.axis])) event.decline();
  }

  /** @param {Event} event */
  onDrag(event) {
    const travel = this.size[this.axis] - this.handleLength();
    if (event.pointer !== this.#holder || event.button !== 0 || travel <= 0) return;
    const start = this.toLocal(event.x, event.y)[this.axis] - this.#grab;
    this.edit(this.valueAt(clamp(start / travel, 0, 1)));
  }

  /** @param {Event} event */
  onUp(event) {
    super.onUp(event);
    if (event.pointer !== this.#holder || event.button !== 0) return;
    const isCancelled = !contextOf(this).pointerPosition(event.pointer);
    if (this.#undecided && this.enabled && !isCancelled) this.onDrag(event); // it was a tap
    [this.#holder, this.#undecided] = [null, false];
    if (this.value !== this.#grabbedValue) execute(this, new Event("commit"));
  }

  /** @type {(x: number, y: number) => boolean} */
  _takeMove(x, y) {
    const step = this.axis ? y : x;
    if (step) this.#stepBy(step * this.keyStep());
    return step !== 0;
  }

  /** @param {string} key */
  _takePage(key) {
    const rising = this.valueAt(1) > this.valueAt(0) ? 1 : -1;
    if (key === "home" || key === "end") this.#stepBy(key === "end" ? rising : -rising);
    else this.#stepBy(key === "pagedown" ? this.pageStep() : -this.pageStep());
    return true;
  }

  /** @param {number} distance */
  #stepBy(distance) {
    const share = Math.round((this.share() + distance) * 1e12) / 1e12; // or 3 tenths would not be 0.3
    if (this.edit(this.valueAt(clamp(share, 0, 1)))) execute(this, new Event("commit"));
  }
}

/** A vertical one has its minimum at the bottom. */
export class Slider extends Track {
  get defaults() {
    return { min: 0, max: 1, radius: 12 };
  }

  get role() {
    return "slider";
  }

  get thickness() {
    return 24;
  }

  get #span() {
    return this.props.max - this.props.min;
  }

  /** @param {unknown} value */
  normalize(value) {
    const { min, max, whole } = this.props;
    const clamped = clamp(isNumber(value) ? value : min, min, max);
    return whole ? Math.floor(clamped + 0.5) : clamped;
  }

  share() {
    const share = this.#span > 0 ? clamp((this.value - this.props.min) / this.#span, 0, 1) : 0;
    return this.axis ? 1 - share : share;
  }

  /** @param {number} share */
  valueAt(share) {
    return this.props.min + this.#span * (this.axis ? 1 - share : share);
  }

  keyStep() {
    return this.props.whole && this.#span > 0 ? 1 / this.#span : super.keyStep();
  }

  compose() {
    const share = this.share();
    const [start, end] = this.axis ? [share, 1] : [0, share];
    const rail = { anchor: "fill", padding: this.axis ? [0, KNOB / 2] : [KNOB / 2, 0] };
    const knob = this.band(share, share, KNOB, { color: "text", width: KNOB, height: KNOB });
    return [
      this.band(0, 1, 6, { color: "control" }),
      this.band(start, end, 6, { color: "accent" }),
      new Node("Box", rail, [knob]),
    ];
  }
}

export class Scrollbar extends Track {
  get defaults() {
    return { handle_size: 0.2, radius: 6 };
  }

  get role() {
    return "scrollbar";
  }

  get #gaps() {
    return (this.props.steps ?? 0) - 1;
  }

  /** @param {unknown} given */
  normalize(given) {
    const value = isNumber(given) ? given : 0;
    return this.#gaps > 0 ? Math.floor(value * this.#gaps + 0.5) / this.#gaps : value;
  }

  handleLength() {
    return clamp(this.props.handle_size, 0, 1) * this.size[this.axis];
  }

  keyStep() {
    return this.#gaps > 0 ? 1 / this.#gaps : super.keyStep();
  }

  pageStep() {
    const size = clamp(this.props.handle_size, 0, 0.5);
    return Math.max(size / (1 - size), this.keyStep());
  }

  compose() {
    const size = clamp(this.props.handle_size, 0, 1);
    const start = this.share() * (1 - size);
    return [
      this.band(0, 1, 6, { color: "#ffffff14" }),
      this.band(start, start + size, 6, { color: "muted", opacity: 0.7 }),
    ];
  }
}
