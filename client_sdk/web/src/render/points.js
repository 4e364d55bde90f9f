/**
 * A swarm's points, on a canvas.
 *
 * A call for each point is too dear, so they go on a sheet of their own, by WebGL or else pixel by
 * pixel, and the sheet is drawn as one image. Clips, masks and order then need no care. Both ways
 * place a point to a quarter of a pixel, and cover a pixel by its distance from the edge.
 */

import { rectsOf, SMALLEST_POINT } from "../ui/dots.js";
import { GlSheet } from "./points_gl.js";
import { surface } from "./surface.js";

/** @import {Origin, Points} from "../ui/draw.js" */
/** @import {Pen} from "./pen.js" */

// Pixels. Few larger points fit on a screen, and a phone's WebGL may stop at 63 across.
const LARGEST_RADIUS = 24;

export class PointPainter {
  /** @type {GlSheet | null | undefined} Null if there is no WebGL. */
  #gl;
  /** @type {PixelSheet | undefined} */
  #pixels;

  /** @type {(pen: Pen, points: Points, origin: Origin) => void} */
  draw(pen, points, origin) {
    const { x, y, scale } = origin;
    const { width, height } = pen.context.canvas;
    const radius = Math.max(points.size * scale, SMALLEST_POINT) / 2;
    if (radius > LARGEST_RADIUS) {
      for (const rect of rectsOf(points, origin, [width, height])) pen.draw(rect, origin);
      return;
    }
    if (this.#gl === undefined) this.#gl = GlSheet.open();
    // A sheet leaves out the points whose middle is off it, so it is larger than the screen.
    const margin = LARGEST_RADIUS + 1;
    const size = [width + 2 * margin, height + 2 * margin];
    const view = [x + margin, y + margin, scale];
    let sheet = this.#gl?.draw(points, view, radius, size);
    if (!sheet) {
      this.#pixels ??= new PixelSheet();
      sheet = this.#pixels.draw(points, view, radius, size);
    }
    pen.straighten();
    pen.context.drawImage(sheet, -margin, -margin);
  }

  destroy() {
    this.#gl?.destroy();
  }
}

class PixelSheet {
  #context = surface(1, 1, { willReadFrequently: true });
  #image = new ImageData(1, 1);
  /** @type {Int32Array[]} */
  #stamps = [];
  #radius = 0;

  /** @type {(points: Points, view: number[], radius: number, size: number[]) => HTMLCanvasElement} */
  draw(points, view, radius, [width, height]) {
    const { canvas } = this.#context;
    if (canvas.width !== width || canvas.height !== height) {
      Object.assign(canvas, { width, height });
      this.#image = new ImageData(width, height);
      this.#radius = 0;
    }
    if (radius !== this.#radius) this.#stamps = stampsOf(radius, width);
    this.#radius = radius;
    const pixels = new Int32Array(this.#image.data.buffer).fill(0);
    stampAll(pixels, width, height, this.#stamps, points, view);
    this.#context.putImageData(this.#image, 0, 0);
    return canvas;
  }
}

/**
 * For each of the 4 x 4 places in a pixel, the pixels that a point there covers: an offset in the
 * sheet, times 512, plus the coverage out of 256.
 * @type {(radius: number, width: number) => Int32Array[]}
 */
function stampsOf(radius, width) {
  const reach = Math.ceil(radius) + 1;
  return Array.from({ length: 16 }, (_, place) => {
    const covered = [];
    for (let y = -reach; y <= reach; y++) {
      for (let x = -reach; x <= reach; x++) {
        const distance = Math.hypot(x + 0.5 - (place & 3) / 4, y + 0.5 - (place >> 2) / 4);
        const coverage = Math.round(256 * Math.min(1, radius + 0.5 - distance));
        if (coverage > 0) covered.push((y * width + x) * 512 + coverage);
      }
    }
    return Int32Array.from(covered);
  });
}

/**
 * A point at the very edge spills into the margin on the other side, where it does not show.
 * @type {(pixels: Int32Array, width: number, height: number, stamps: Int32Array[],
 *   points: Points, view: number[]) => void}
 */
function stampAll(pixels, width, height, stamps, points, [left, top, scale]) {
  const { x, y, fromX, fromY, progress, levels } = points;
  const colors = new Int32Array(points.colors.slice().buffer);
  for (let i = 0; i < x.length; i++) {
    const across = 4 * (left + (fromX[i] + (x[i] - fromX[i]) * progress) * scale) + 0.5;
    const down = 4 * (top + (fromY[i] + (y[i] - fromY[i]) * progress) * scale) + 0.5;
    if (!(across >= 0 && across < 4 * width && down >= 0 && down < 4 * height)) continue;
    const middle = (down >> 2) * width + (across >> 2);
    const stamp = stamps[(down & 3) * 4 + (across & 3)];
    const opacity = ((colors[levels[i]] >>> 24) * points.opacity + 0.5) | 0;
    const color = colors[levels[i]] & 0xffffff;
    for (let j = 0; j < stamp.length; j++) {
      const at = middle + (stamp[j] >> 9);
      if (at < 0 || at >= pixels.length) continue;
      const alpha = ((stamp[j] & 511) * opacity) >> 8;
      const under = pixels[at];
      pixels[at] = under === 0 || alpha === 255 ? color | (alpha << 24) : over(color, alpha, under);
    }
  }
}

/** @type {(color: number, alpha: number, under: number) => number} Neither is premultiplied. */
function over(color, alpha, under) {
  const total = alpha + ((((under >>> 24) * (255 - alpha) + 128) * 257) >> 16);
  const share = ((256 * alpha) / total) | 0;
  const redBlue = Math.imul(color & 0xff00ff, share) + Math.imul(under & 0xff00ff, 256 - share);
  const green = (color & 0xff00) * share + (under & 0xff00) * (256 - share);
  return (
    (total << 24) | (((redBlue + 0x800080) >> 8) & 0xff00ff) | (((green + 0x8000) >> 8) & 0xff00)
  );
}
