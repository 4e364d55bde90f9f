/** A map's textures and its fog, on a canvas. */

import { apply, IDENTITY, multiply } from "../ui/geometry.js";
import { cssColor, surface } from "./surface.js";

/** @import {Mosaic, Origin, Texture, Shade, Tile, Tiles} from "../ui/draw.js" */
/** @import {Sprites} from "./sprites.js" */

/**
 * A tile, parted from its sheet so that its neighbors cannot bleed in.
 * @typedef {object} Cutout
 * @property {ImageData} pixels
 * @property {number} average Its color, as the four bytes of a pixel.
 * @property {Map<number, HTMLCanvasElement>} copies By size.
 */

const KEPT_PIXELS = 16e6; // of cutouts
const FOG_SIDE = 400; // pixels. Fog is drawn small and then stretched, which also softens its edges.

export class MapPainter {
  #sprites;
  /** @type {Map<Texture, CanvasRenderingContext2D>} */
  #painted = new Map();
  /** @type {CanvasRenderingContext2D[]} Canvases are dear, so a new texture takes an old one's. */
  #spare = [];
  /** @type {WeakMap<Tile, Cutout>} */
  #cutouts = new WeakMap();
  #keptPixels = 0;
  /** @type {CanvasRenderingContext2D | undefined} */
  #scratch;
  /** @type {CanvasRenderingContext2D | undefined} */
  #fog;

  /** @param {Sprites} sprites */
  constructor(sprites) {
    this.#sprites = sprites;
  }

  /** @param {Set<Texture>} textures Those of the next draw list. The rest are forgotten. */
  keepOnly(textures) {
    for (const [texture, context] of this.#painted) {
      if (textures.has(texture)) continue;
      this.#painted.delete(texture);
      this.#spare.push(context);
    }
    this.#spare.splice(textures.size);
  }

  /** @type {(context: CanvasRenderingContext2D, tiles: Tiles, origin: Origin) => void} */
  tiles(context, { x, y, width, height, texture, crisp, color, matrix = IDENTITY }, origin) {
    const { canvas } = this.#painted.get(texture) ?? this.#paint(texture);
    const m = multiply([origin.scale, 0, 0, origin.scale, origin.x, origin.y], matrix);
    context.imageSmoothingEnabled = !crisp;
    context.globalAlpha = color ? color[3] / 255 : 1;
    if (m[1] || m[2] || m[0] < 0 || m[3] < 0) {
      context.setTransform(m[0], m[1], m[2], m[3], m[4], m[5]);
      context.drawImage(canvas, x, y, width, height);
      context.resetTransform();
    } else {
      // Neighbors meet on whole pixels, which leaves no seam.
      const corners = [...apply(m, x, y), ...apply(m, x + width, y + height)];
      const [left, top, right, bottom] = corners.map((edge) => Math.round(edge + 1e-6));
      context.drawImage(canvas, left, top, right - left, bottom - top);
    }
    context.globalAlpha = 1;
    context.imageSmoothingEnabled = true;
  }

  /** @type {(context: CanvasRenderingContext2D, shade: Shade, origin: Origin) => void} */
  shade(context, { color, holes }, { x, y, scale }) {
    const step = Math.ceil(Math.max(context.canvas.width, context.canvas.height) / FOG_SIDE);
    const width = Math.ceil(context.canvas.width / step);
    const height = Math.ceil(context.canvas.height / step);
    const fog = cleared(this.#fog, width, height);
    this.#fog = fog;
    fog.globalCompositeOperation = "source-over";
    fog.fillStyle = cssColor(color);
    fog.fillRect(0, 0, width, height);
    fog.beginPath();
    for (const hole of holes) {
      for (const [index, point] of hole.entries()) {
        const [across, down] = [(x + point[0] * scale) / step, (y + point[1] * scale) / step];
        if (index) fog.lineTo(across, down);
        else fog.moveTo(across, down);
      }
    }
    fog.globalCompositeOperation = "destination-out";
    fog.fillStyle = "#000";
    fog.fill();
    context.drawImage(fog.canvas, 0, 0, width * step, height * step);
  }

  /** @param {Texture} texture */
  #paint(texture) {
    const context = cleared(this.#spare.pop(), texture.side, texture.side);
    context.imageSmoothingEnabled = false;
    if (texture.pixels) context.putImageData(new ImageData(texture.pixels, texture.side), 0, 0);
    for (const mosaic of texture.mosaics)
      context.drawImage(this.#mosaic(mosaic, texture.side), 0, 0);
    for (const [tile, x, y, width, height] of texture.stamps) {
      const stamp = this.#stamp(tile, width, height);
      if (stamp) context.drawImage(stamp, x, y, width, height);
    }
    this.#painted.set(texture, context);
    return context;
  }

  /** @type {(mosaic: Mosaic, side: number) => HTMLCanvasElement} */
  #mosaic({ cells, palette }, side) {
    const colors = new Map(Array.from(palette, ([n, tile]) => [n, this.#cutout(tile)?.average]));
    const picture = new ImageData(side, side);
    const texels = new Uint32Array(picture.data.buffer);
    for (let n = 0; n < texels.length; n++) texels[n] = colors.get(cells[n]) ?? 0;
    this.#scratch = cleared(this.#scratch, side, side);
    this.#scratch.putImageData(picture, 0, 0);
    return this.#scratch.canvas;
  }

  /**
   * The tile at its own size, or shrunk with care to a smaller one.
   * @type {(tile: Tile, width: number, height: number) => HTMLCanvasElement | undefined}
   */
  #stamp(tile, width, height) {
    const cutout = this.#cutout(tile);
    if (!cutout) return undefined;
    const { pixels, copies } = cutout;
    const shrinks = width < pixels.width || height < pixels.height;
    const key = shrinks ? width * 2 ** 16 + height : 0;
    let copy = copies.get(key);
    if (!copy) {
      const context = shrinks ? surface(width, height) : surface(pixels.width, pixels.height);
      context.imageSmoothingQuality = "high";
      const whole = shrinks && this.#stamp(tile, pixels.width, pixels.height);
      if (whole) context.drawImage(whole, 0, 0, width, height);
      else context.putImageData(pixels, 0, 0);
      copy = context.canvas;
      copies.set(key, copy);
      this.#makeRoom(copy.width * copy.height);
    }
    return copy;
  }

  /** @param {Tile} tile Undefined until its image has loaded. */
  #cutout(tile) {
    let cutout = this.#cutouts.get(tile);
    if (cutout) return cutout;
    const sheet = tile.name === null ? white() : this.#sprites.pixels(tile.name);
    if (!sheet) return undefined;
    const pixels = cutOut(sheet, tile);
    cutout = { pixels, average: average(pixels), copies: new Map() };
    this.#makeRoom(pixels.width * pixels.height);
    this.#cutouts.set(tile, cutout);
    return cutout;
  }

  /** @param {number} pixels */
  #makeRoom(pixels) {
    this.#keptPixels += Math.max(pixels, 32 * 32); // even a tiny canvas costs memory
    if (this.#keptPixels > KEPT_PIXELS) [this.#cutouts, this.#keptPixels] = [new WeakMap(), 0];
  }
}

/** @type {(old: CanvasRenderingContext2D | undefined, width: number, height: number) => CanvasRenderingContext2D} */
function cleared(old, width, height) {
  if (old?.canvas.width !== width || old.canvas.height !== height) return surface(width, height);
  old.clearRect(0, 0, width, height);
  return old;
}

function white() {
  return new ImageData(new Uint8ClampedArray(4).fill(255), 1, 1);
}

/** @type {(sheet: ImageData, tile: Tile) => ImageData} */
function cutOut(sheet, { color, region, swap, flipX, flipY, transparent }) {
  const [width, height] = swap ? [region[3], region[2]] : [region[2], region[3]];
  const pixels = new ImageData(width, height);
  const { data } = sheet;
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const [across, down] = [flipX ? width - 1 - x : x, flipY ? height - 1 - y : y];
      const [u, v] = [region[0] + (swap ? down : across), region[1] + (swap ? across : down)];
      const [from, to] = [4 * (v * sheet.width + u), 4 * (y * width + x)];
      if (u >= sheet.width || v >= sheet.height) continue;
      if (transparent?.every((channel, i) => data[from + i] === channel)) continue;
      for (let i = 0; i < 4; i++) pixels.data[to + i] = (data[from + i] * color[i]) / 255;
    }
  }
  return pixels;
}

/** @param {ImageData} pixels */
function average({ data }) {
  const sums = [0, 0, 0];
  let alpha = 0;
  for (let at = 0; at < data.length; at += 4) {
    for (let i = 0; i < 3; i++) sums[i] += data[at + i] * data[at + 3];
    alpha += data[at + 3];
  }
  const bytes = Uint8ClampedArray.of(...sums.map((sum) => sum / alpha), (4 * alpha) / data.length);
  return new Uint32Array(bytes.buffer)[0];
}
