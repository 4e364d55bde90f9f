/** Draws shapes on one canvas. Calls into a canvas are dear, so it makes none that change nothing. */

import { cssColor } from "./surface.js";

/** @import {Color, Line, Origin, Rect, Shape, Sprite, Text} from "../ui/draw.js" */
/** @import {Box, Matrix} from "../ui/geometry.js" */
/** @import {Fonts} from "./fonts.js" */
/** @import {Sprites} from "./sprites.js" */

const HALF_CAPITAL = 0.36; // of the font size. A canvas's own "middle" sets text too high.
const REMEMBERED = 4096; // colors

export class Pen {
  #fonts;
  #sprites;
  /** @type {Map<number, string>} */
  #styles = new Map();
  // What the context holds. NaN is unknown.
  #color = Number.NaN;
  #font = Number.NaN;
  #transformed = false;
  // The shape that was placed last, in the context's coordinates.
  #x = 0.5;
  #y = 0.5;
  #width = 0.5;
  #height = 0.5;

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Fonts} fonts
   * @param {Sprites} sprites
   */
  constructor(context, fonts, sprites) {
    this.context = context;
    this.#fonts = fonts;
    this.#sprites = sprites;
  }

  /** Someone else has changed the context's state. */
  forget() {
    this.#color = this.#font = Number.NaN;
    this.#transformed = true;
  }

  /** From here on, the context's coordinates are pixels. */
  straighten() {
    if (this.#transformed) this.context.resetTransform();
    this.#transformed = false;
  }

  /** @param {Color | null} color With none, what lies under the canvas shows. */
  clear(color) {
    this.forget();
    this.straighten();
    const { width, height } = this.context.canvas;
    if (!color) return this.context.clearRect(0, 0, width, height);
    this.#setColor([color[0], color[1], color[2], 255]);
    this.context.fillRect(0, 0, width, height);
  }

  /** @param {Box} box In pixels. Nothing is drawn outside it until `unclip`. */
  clipToBox([left, top, right, bottom]) {
    this.straighten();
    this.context.save();
    this.context.beginPath();
    this.context.rect(left, top, right - left, bottom - top);
    this.context.clip();
  }

  /** @type {(rect: Rect, origin: Origin) => void} */
  clipToRect(rect, origin) {
    this.context.save();
    this.#trace(rect.radius * this.#place(rect, origin));
    this.context.clip();
  }

  unclip() {
    this.context.restore();
    this.forget();
  }

  /** @type {(shape: Shape, origin: Origin) => void} */
  draw(shape, origin) {
    if (shape.op === "Rect") this.#rect(shape, origin);
    else if (shape.op === "Text") this.#text(shape, origin);
    else this.#sprite(shape, origin);
  }

  /** @type {(line: Line, origin: Origin) => void} */
  line(line, origin) {
    const { context } = this;
    this.#transform(line, origin);
    context.beginPath();
    for (const [x, y] of line.points) context.lineTo(line.x + x, line.y + y);
    context.lineCap = context.lineJoin = "round";
    context.lineWidth = line.width;
    context.strokeStyle = cssColor(line.color);
    context.stroke();
  }

  /** @type {(rect: Rect, origin: Origin) => void} */
  #rect(rect, origin) {
    const { context } = this;
    const scale = this.#place(rect, origin);
    const radius = rect.radius * scale;
    this.#setColor(rect.color);
    if (!radius && !rect.border)
      return context.fillRect(this.#x, this.#y, this.#width, this.#height);
    this.#trace(radius);
    if (!rect.border) return context.fill();
    let line = rect.border * scale;
    if (!this.#transformed && line > 1) line = Math.round(line);
    const [width, height] = [this.#width - 2 * line, this.#height - 2 * line];
    if (width > 0 && height > 0) {
      context.roundRect(this.#x + line, this.#y + line, width, height, Math.max(0, radius - line));
    }
    context.fill("evenodd");
  }

  /** @param {number} radius */
  #trace(radius) {
    const { context } = this;
    const half = this.#width / 2;
    context.beginPath();
    if (this.#width === this.#height && radius >= half && half > 0) {
      context.arc(this.#x + half, this.#y + half, half, 0, 2 * Math.PI);
    } else context.roundRect(this.#x, this.#y, this.#width, this.#height, Math.max(0, radius));
  }

  /** @type {(sprite: Sprite, origin: Origin) => void} */
  #sprite(sprite, origin) {
    const { context } = this;
    const { uv, matrix: m, color, crisp } = sprite;
    const [across, down] = [Math.abs(uv[2] - uv[0]), Math.abs(uv[3] - uv[1])];
    if (!(across > 0 && down > 0)) return;
    let wide = (sprite.width * Math.hypot(m[0], m[1]) * origin.scale) / across;
    let tall = (sprite.height * Math.hypot(m[2], m[3]) * origin.scale) / down;
    // A slice is stretched far more along one axis than it has detail for.
    if (across < 1 || down < 1) wide = tall = Math.min(wide, tall);
    const image = this.#sprites.tinted(sprite.name, color, crisp ? null : [wide, tall]);
    if (!image) return;
    this.#place(sprite, origin);
    if (uv[2] < uv[0] || uv[3] < uv[1]) this.#flip(uv[2] < uv[0], uv[3] < uv[1]);
    if (color[3] < 255) context.globalAlpha = color[3] / 255;
    if (crisp) context.imageSmoothingEnabled = false;
    // Rounded, or a frame that starts at 15.999999 would take in a column of the one before.
    context.drawImage(
      image,
      Math.fround(Math.min(uv[0], uv[2]) * image.width),
      Math.fround(Math.min(uv[1], uv[3]) * image.height),
      Math.fround(across * image.width),
      Math.fround(down * image.height),
      this.#x,
      this.#y,
      this.#width,
      this.#height,
    );
    if (crisp) context.imageSmoothingEnabled = true;
    if (color[3] < 255) context.globalAlpha = 1;
  }

  /** @type {(across: boolean, down: boolean) => void} Mirror the shape that was placed last. */
  #flip(across, down) {
    const x = across ? 2 * this.#x + this.#width : 0;
    const y = down ? 2 * this.#y + this.#height : 0;
    this.context.transform(across ? -1 : 1, 0, 0, down ? -1 : 1, x, y);
    this.#transformed = true;
  }

  /** @type {(text: Text, origin: Origin) => void} */
  #text(text, origin) {
    const { context } = this;
    const m = text.matrix;
    const baseline = text.y + text.size * HALF_CAPITAL;
    const scale = m[0] * origin.scale;
    // An upright line is set at the size that it shows at, which saves two calls for each look.
    const upright = isUpright(m);
    const size = upright ? text.size * scale : text.size;
    const font = text.bold ? -size : size;
    if (Number.isNaN(this.#font)) this.#fonts.prepare(context);
    if (font !== this.#font) this.#fonts.use(context, size, text.bold);
    this.#font = font;
    this.#setColor(text.color);
    if (upright) {
      this.straighten();
      const x = origin.x + m[4] * origin.scale + text.x * scale;
      context.fillText(text.text, x, origin.y + m[5] * origin.scale + baseline * scale);
    } else {
      this.#transform(text, origin);
      context.fillText(text.text, text.x, baseline);
    }
  }

  /**
   * Work out a shape's rectangle, and return how many of the context's units go to one of its own.
   * @type {(shape: Rect | Sprite, origin: Origin) => number}
   */
  #place(shape, origin) {
    const m = shape.matrix;
    if (!isUpright(m)) {
      this.#transform(shape, origin);
      [this.#x, this.#y, this.#width, this.#height] = [shape.x, shape.y, shape.width, shape.height];
      return 1;
    }
    this.straighten();
    const scale = m[0] * origin.scale;
    const x = origin.x + m[4] * origin.scale + shape.x * scale;
    const y = origin.y + m[5] * origin.scale + shape.y * scale;
    const width = shape.width * scale;
    const height = shape.height * scale;
    // Whole pixels keep edges sharp and tiles free of seams. A round thing in the world glides.
    const glides = shape.op === "Rect" && shape.radius > 0 && (origin.x !== 0 || origin.y !== 0);
    const snaps = !glides && width >= 1 && height >= 1;
    this.#x = snaps ? Math.round(x) : x;
    this.#y = snaps ? Math.round(y) : y;
    this.#width = snaps ? Math.round(x + width) - this.#x : width;
    this.#height = snaps ? Math.round(y + height) - this.#y : height;
    return scale;
  }

  /** @type {(shape: Shape | Line, origin: Origin) => void} */
  #transform({ matrix: m }, { x, y, scale }) {
    this.context.setTransform(
      m[0] * scale,
      m[1] * scale,
      m[2] * scale,
      m[3] * scale,
      x + m[4] * scale,
      y + m[5] * scale,
    );
    this.#transformed = true;
  }

  /** @param {Color} color */
  #setColor(color) {
    const packed = (color[0] << 24) | (color[1] << 16) | (color[2] << 8) | color[3];
    if (packed === this.#color) return;
    let style = this.#styles.get(packed);
    if (!style) {
      if (this.#styles.size >= REMEMBERED) this.#styles.clear();
      style = cssColor(color);
      this.#styles.set(packed, style);
    }
    this.context.fillStyle = style;
    this.#color = packed;
  }
}

/** @param {Matrix} m Does it only move, and scale evenly? */
function isUpright(m) {
  return m[1] === 0 && m[2] === 0 && m[0] === m[3] && m[0] > 0;
}
