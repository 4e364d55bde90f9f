/** Widgets that only show something. */

import * as dirty from "../dirty.js";
import * as draw from "../draw.js";
import { clamp, contains, hasArea, insets, intersect } from "../geometry.js";
import { alignment, flow, givenSize, localBox, Need, padding, remeasure } from "../layout.js";
import { isNumber, toText } from "../nodes/formatting.js";
import { Node } from "../nodes/node.js";
import { names } from "../props.js";
import { wrap } from "../text.js";
import { CONTROL_WIDTH, FONT_SIZE, LINE_HEIGHT } from "../theme.js";
import { borderShapes, contextOf, entityOf, Widget } from "../widget.js";

/** @import {Box} from "../geometry.js" */
/** @import {Props} from "../nodes/node.js" */

const SHEET = names("frame animations animation flip_x flip_y crisp");
const PLAIN_IMAGE = 32; // the side of an Image that has nothing to take a size from
const NARROWEST_TEXT = 8; // times the font size: a longer word is broken before it widens a layout

export class Image extends Widget {
  /** When the animation did, in local time. */
  #began = 0;
  /** How many of its frames have passed. */
  #step = 0;
  /** @type {string | null} The animation that plays once, over the usual one. */
  #emitted = null;

  get role() {
    return "img";
  }

  get _blocksPointer() {
    return true;
  }

  get _shrinksChildren() {
    return false;
  }

  get _stretches() {
    return super._stretches && (!("sprite" in this.props) || "slice" in this.props);
  }

  /** @param {string} name */
  _isRedrawnBy(name) {
    return SHEET.has(name) || super._isRedrawnBy(name);
  }

  /** @param {Props} before */
  changed(before) {
    if (!this.props.animations?.has(this.#emitted)) this.#emitted = null;
    if (before.animation !== this.props.animation && !this.#emitted) {
      this.#began = contextOf(this).host.localTime();
      this.#step = 0;
    }
    if (this.#animation()) this.tree.animate(this);
  }

  /** @param {number} seconds */
  tick(seconds) {
    const animation = this.#animation();
    if (!animation) return false;
    const [frames, fps, loops] = animation;
    const { host } = contextOf(this);
    if (loops && !this.#emitted && entityOf(this) !== null) {
      // A walk slows and stops with its world. Any faster, and it would only flicker.
      const lost = seconds * Math.max(0, 1 - host.worldSpeed());
      this.#began = Math.min(this.#began + lost, host.localTime());
    }
    const step = Math.floor((host.localTime() - this.#began) * fps + 1e-6);
    if (this.#emitted && step >= frames.length) {
      this.#play(null);
      return true;
    }
    if (step !== this.#step) {
      const shown = this.#frame();
      this.#step = step;
      if (this.#frame() !== shown) dirty.vertices(this);
    }
    return this.#emitted !== null || (frames.length > 1 && (loops || step < frames.length - 1));
  }

  /** @param {string} name */
  takeEmission(name) {
    if (!this.props.animations?.has(name)) return;
    this.#play(name);
    this.tree.animate(this);
  }

  /** @param {string | null} emitted */
  #play(emitted) {
    [this.#emitted, this.#began, this.#step] = [emitted, contextOf(this).host.localTime(), 0];
    dirty.vertices(this);
  }

  /** @param {number} axis */
  contentSize(axis) {
    if (flow(this).length) return super.contentSize(axis);
    const natural = this.#natural();
    const other = givenSize(this.props, 1 - axis);
    if (!natural) return new Need(0, PLAIN_IMAGE);
    if (other === null || "slice" in this.props) return new Need(0, natural[axis]);
    return new Need(0, (other * natural[axis]) / natural[1 - axis]);
  }

  shapes() {
    if ("sprite" in this.props) return [...this.#sprites(), ...borderShapes(this)];
    const filled = this.#filled();
    if (!hasArea(filled)) return borderShapes(this);
    const [left, top, right, bottom] = filled;
    const [width, height] = [right - left, bottom - top];
    const radius = clamp(this.props.radius ?? 0, 0, Math.min(width, height) / 2);
    return [
      draw.Rect(left, top, width, height, this.color("color"), radius),
      ...borderShapes(this),
    ];
  }

  /** @type {(x: number, y: number) => number} */
  _alphaAt(atX, atY) {
    if (!("sprite" in this.props)) return 1;
    for (const { x, y, width, height, uv, name } of this.#sprites()) {
      if (!contains([x, y, x + width, y + height], atX, atY)) continue;
      const u = remap(atX, [x, x + width, uv[0], uv[2]]);
      return this.tree.metrics.spriteAlpha(name, u, remap(atY, [y, y + height, uv[1], uv[3]]));
    }
    return 0;
  }

  /** @returns {[frames: number[], fps: number, loops: boolean] | undefined} */
  #animation() {
    return this.props.animations?.get(this.#emitted ?? this.props.animation);
  }

  /** @returns {number} */
  #frame() {
    const animation = this.#animation();
    if (!animation) return this.props.frame ?? 0;
    const [frames, , loops] = animation;
    return frames[loops ? this.#step % frames.length : Math.min(this.#step, frames.length - 1)];
  }

  #imageSize() {
    const size = "sprite" in this.props && this.tree.metrics.spriteSize(this.props.sprite);
    return size && Math.min(...size) > 0 ? size : null;
  }

  /** @returns {readonly number[] | null} The pixels of what it shows. A sheet's need no image. */
  #natural() {
    const size = this.props.frame_size ?? this.props.region?.slice(2);
    return size && Math.min(...size) > 0 ? size : this.#imageSize();
  }

  /** @returns {Box | null} The part of the image that it shows, in shares, if there is one yet. */
  #part() {
    const { region, frame_size: frameSize } = this.props;
    if (!region && !frameSize) return [0, 0, 1, 1];
    const image = this.#imageSize();
    if (!image) return null;
    let [x, y, width, height] = region ?? [0, 0, ...image];
    if (frameSize) {
      const columns = Math.max(1, Math.floor(width / frameSize[0]));
      const rows = Math.max(1, Math.floor(height / frameSize[1]));
      const frame = this.#frame() % (columns * rows);
      [width, height] = frameSize;
      x += (frame % columns) * width;
      y += Math.floor(frame / columns) * height;
    }
    const box = intersect([x, y, x + width, y + height], [0, 0, ...image]);
    return hasArea(box) ? box.map((edge, i) => edge / image[i % 2]) : null;
  }

  #filled() {
    const fill = clamp(this.props.fill ?? 1, 0, 1);
    const side = this.props.fill_from;
    const axis = side === "top" || side === "bottom" ? 1 : 0;
    const box = [0, 0, ...this.size];
    if (side === "right" || side === "bottom") box[axis] = this.size[axis] * (1 - fill);
    else box[axis + 2] *= fill;
    return box;
  }

  /** The nine slices, or the one, each cut down to the filled part. */
  #sprites() {
    const [part, filled, color] = [this.#part(), this.#filled(), this.color("color")];
    const { sprite: name, crisp } = this.props;
    if (!part) return [];
    return this.#bands(1, part).flatMap((row) =>
      this.#bands(0, part).flatMap((column) => {
        const box = intersect([column[0], row[0], column[1], row[1]], filled);
        const uv = box.map((edge, i) => remap(edge, i % 2 ? row : column));
        const [left, top, right, bottom] = box;
        return hasArea(box)
          ? draw.Sprite(left, top, right - left, bottom - top, color, name, uv, crisp)
          : [];
      }),
    );
  }

  /**
   * Where each band starts and ends on the widget, then on the image.
   * @type {(axis: number, part: Box) => number[][]}
   */
  #bands(axis, part) {
    const size = this.size[axis];
    const natural = this.#natural();
    const sides = insets(this.props.slice ?? 0);
    const [near, far] = this.props[axis ? "flip_y" : "flip_x"]
      ? [axis + 2, axis]
      : [axis, axis + 2];
    const [first, last] = [Math.max(0, sides[near]), Math.max(0, sides[far])];
    const [start, end] = [part[near], part[far]];
    if (!natural || first + last === 0) return [[0, size, start, end]];
    const shrink = Math.min(1, size / (first + last));
    const edges = [0, first * shrink, size - last * shrink, size];
    const pixel = (end - start) / natural[axis];
    const shares = [start, start + first * pixel, end - last * pixel, end];
    return [0, 1, 2].map((i) => [edges[i], edges[i + 1], shares[i], shares[i + 1]]);
  }
}

/** @type {(value: number, band: number[]) => number} */
function remap(value, [start, end, low, high]) {
  return low + ((high - low) * (value - start)) / (end - start);
}

export class Text extends Widget {
  #text = "";

  get text() {
    return this.#text;
  }

  get defaults() {
    return { font_size: FONT_SIZE, wrap: true };
  }

  get role() {
    return "text";
  }

  get _blocksPointer() {
    return true;
  }

  get _dependsOnContent() {
    return false;
  }

  /** @param {string} name */
  _isRedrawnBy(name) {
    return name === "text" || super._isRedrawnBy(name);
  }

  changed() {
    this.#text = toText(this.props.text).replaceAll("\r\n", "\n");
    // A counter mostly keeps its size as it ticks, and then nothing around it has to move.
    if (remeasure(this)) dirty.layout(this);
  }

  /** @param {number} axis */
  contentSize(axis) {
    const padded = padding(this, axis)[1];
    const size = this.props.font_size;
    if (axis === 1) {
      const height = this.#lines().length * size * LINE_HEIGHT + padded;
      return new Need(height, height);
    }
    const width = this.#widest(/\n/);
    const least = this.props.wrap ? Math.min(this.#widest(/[ \n]/), size * NARROWEST_TEXT) : width;
    return new Need(least + padded, width + padded);
  }

  shapes() {
    const { font_size: size, bold = false } = this.props;
    const lines = this.#lines();
    const color = this.color("color", "text");
    const [left, top, right, bottom] = localBox(this, "padding");
    const [alignX, alignY] = alignment(this, "left");
    const step = size * LINE_HEIGHT;
    const start = top + (bottom - top - step * lines.length) * alignY;
    const shapes = lines.map((line, row) => {
      const x = alignX ? left + (right - left - this.#width(line)) * alignX : left;
      return draw.Text(x, start + step * (row + 0.5), line, color, size, bold);
    });
    return shapes.filter((shape) => shape.text);
  }

  /** @param {RegExp} separator */
  #widest(separator) {
    if (!separator.test(this.text)) return this.#width(this.text);
    return this.text.split(separator).reduce((most, part) => Math.max(most, this.#width(part)), 0);
  }

  /** @param {string} text */
  #width(text) {
    return this.tree.metrics.textWidth(text, this.props.font_size, this.props.bold ?? false);
  }

  /** @returns {string[]} */
  #lines() {
    if (!this.props.wrap) return this.text.split("\n");
    return wrap(this.text, this.size[0] - padding(this, 0)[1], (text) => this.#width(text));
  }
}

export class ProgressBar extends Widget {
  get defaults() {
    return { max: 1, radius: 5 };
  }

  get role() {
    return "progressbar";
  }

  get _dependsOnContent() {
    return false;
  }

  /** @param {number} axis */
  contentSize(axis) {
    return axis ? new Need(10, 10) : new Need(0, CONTROL_WIDTH);
  }

  compose() {
    const { value, max, radius, color = "accent" } = this.props;
    const fill = isNumber(value) && max > 0 ? value / max : 0;
    return [
      new Node("Image", { anchor: "fill", radius, color: "control" }),
      new Node("Image", { anchor: "fill", radius, color, fill }),
    ];
  }

  shapes() {
    return [];
  }
}
