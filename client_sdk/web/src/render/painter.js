/** The loop over a draw list, with its clips and masks. */

import { WHITE } from "../ui/draw.js";
import { enclose, hasArea, intersect, NOWHERE, union } from "../ui/geometry.js";
import { MapPainter } from "./maps.js";
import { Pen } from "./pen.js";
import { PointPainter } from "./points.js";
import { surface } from "./surface.js";

/** @import {Color, Command, Origin, Shape} from "../ui/draw.js" */
/** @import {Box} from "../ui/geometry.js" */
/** @import {Fonts} from "./fonts.js" */
/** @import {Sprites} from "./sprites.js" */

export class Painter {
  /** @type {Pen[]} The page's canvas, then one for each depth of mask. */
  #pens;
  #depth = 0;
  /** @type {Origin} */
  #origin = { op: "Origin", x: 0, y: 0, scale: 1 };
  /** @type {(() => void)[]} What ends each open clip or mask. */
  #closers = [];
  #fonts;
  #sprites;
  #maps;
  #points = new PointPainter();

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Fonts} fonts
   * @param {Sprites} sprites
   */
  constructor(context, fonts, sprites) {
    this.#pens = [new Pen(context, fonts, sprites)];
    this.#fonts = fonts;
    this.#sprites = sprites;
    this.#maps = new MapPainter(sprites);
  }

  /** @type {(commands: readonly Command[], background: Color | null) => void} */
  paint(commands, background) {
    this.#pens[0].clear(background);
    const textures = commands.filter((each) => each.op === "Tiles").map(({ texture }) => texture);
    this.#maps.keepOnly(new Set(textures));
    for (const command of commands) {
      switch (command.op) {
        case "Origin":
          this.#origin = command;
          break;
        case "Tiles":
          this.#maps.tiles(this.#straight(), command, this.#origin);
          break;
        case "Points":
          this.#points.draw(this.#pens[this.#depth], command, this.#origin);
          break;
        case "Shade":
          this.#maps.shade(this.#straight(), command, this.#origin);
          break;
        case "Line":
          this.#pens[this.#depth].line(command, this.#origin);
          break;
        case "PushClip":
          this.#pushClip(command.box);
          break;
        case "PushMask":
          this.#pushMask(command.shapes);
          break;
        case "PopClip":
        case "PopMask":
          this.#closers.pop()?.();
          break;
        default:
          this.#pens[this.#depth].draw(command, this.#origin);
      }
    }
  }

  destroy() {
    this.#points.destroy();
  }

  /** The canvas that is being drawn on, in pixels. */
  #straight() {
    const pen = this.#pens[this.#depth];
    pen.straighten();
    return pen.context;
  }

  /** @param {Box} box */
  #pushClip(box) {
    const pen = this.#pens[this.#depth];
    pen.clipToBox(this.#onScreen(box).map(Math.round));
    this.#closers.push(() => pen.unclip());
  }

  /** @param {readonly Shape[]} shapes */
  #pushMask(shapes) {
    const below = this.#pens[this.#depth];
    const [first] = shapes;
    if (shapes.length === 1 && first.op === "Rect" && !first.border) {
      below.clipToRect(first, this.#origin);
      this.#closers.push(() => below.unclip());
      return;
    }
    // What is inside goes on a canvas of its own, and is cut out by the shapes when it is done.
    const reach = this.#onScreen(shapes.map((shape) => this.#boxOf(shape)).reduce(union, NOWHERE));
    const { width, height } = below.context.canvas;
    const covered = intersect(
      reach.map((edge, i) => (i < 2 ? Math.floor(edge) : Math.ceil(edge))),
      [0, 0, width, height],
    );
    const box = hasArea(covered) ? covered : [0, 0, 0, 0];
    const content = this.#borrow(box);
    this.#closers.push(() => {
      const stencil = this.#borrow(box);
      for (const shape of shapes) stencil.draw({ ...shape, color: WHITE }, this.#origin);
      content.context.globalCompositeOperation = "destination-in";
      this.#handDown(box);
      this.#handDown(box);
    });
  }

  /** @param {Box} box Go up to the next canvas, which is cleared and confined to these pixels. */
  #borrow(box) {
    const { width, height } = this.#pens[0].context.canvas;
    this.#depth++;
    let pen = this.#pens.at(this.#depth);
    if (!pen || pen.context.canvas.width !== width || pen.context.canvas.height !== height) {
      pen = new Pen(surface(width, height), this.#fonts, this.#sprites);
      this.#pens[this.#depth] = pen;
    }
    pen.clipToBox(box);
    pen.context.clearRect(0, 0, width, height);
    return pen;
  }

  /** @param {Box} box Go back down, and bring these pixels along. */
  #handDown(box) {
    const above = this.#pens[this.#depth--];
    const below = this.#pens[this.#depth];
    const [x, y, width, height] = [box[0], box[1], box[2] - box[0], box[3] - box[1]];
    above.unclip();
    below.straighten();
    if (width)
      below.context.drawImage(above.context.canvas, x, y, width, height, x, y, width, height);
  }

  /** @param {Shape} shape */
  #boxOf(shape) {
    const { x, y, matrix } = shape;
    if (shape.op !== "Text") return enclose(matrix, [x, y, x + shape.width, y + shape.height]);
    const { text, size, bold } = shape;
    return enclose(matrix, [
      x - size,
      y - size,
      x + this.#fonts.width(text, size, bold) + size,
      y + size,
    ]);
  }

  /** @param {Box} box */
  #onScreen(box) {
    const { x, y, scale } = this.#origin;
    return enclose([scale, 0, 0, scale, x, y], box);
  }
}
