/**
 * Cuts a stack of layers into square textures, which a renderer paints once and then only moves.
 *
 * A texture has about as many texels as the pixels that it covers, at any zoom, and only those on
 * the screen are kept. So time and memory follow the screen, and not the map. Textures meet on
 * whole pixels, and tiles on whole texels, which leaves no room for a seam.
 */

import { clamp, hasArea, intersect, same } from "../geometry.js";
import { mayDiffer, readCells } from "./cells.js";
import { overhang, Tilesets } from "./tilesets.js";

/** @import {Mosaic, Texture, Stamp, Tiles} from "../draw.js" */
/** @import {Box, Point} from "../geometry.js" */
/** @import {Art, Layer, MapData, Window} from "./cells.js" */
/** @import {Frame} from "./tilesets.js" */

/** @typedef {readonly number[]} View The world's origin on the screen, in whole pixels, and the scale. */
/**
 * How the world is cut up, for a range of zooms.
 * @typedef {object} Cut
 * @property {number} side Of a texture, in texels.
 * @property {Point} texel In world units.
 * @property {number} resolution Texels to a unit, if tiles are stamped.
 * @property {number} stride Cells to a texel, if they are a mosaic.
 */
/**
 * @typedef {object} Kept
 * @property {Texture} texture
 * @property {Window[]} windows The cells that it shows, of each layer.
 * @property {number} expires When one of its tiles next changes its frame.
 * @property {number[]} place Its column and row, and how many of those it spans: 2 if it is left
 *   from a coarser cut.
 */

const SIDE = 256; // texels
const MOSAIC_SIDE = 128;
const REFINED = 2; // coarse mosaics in one frame, each of which gives way to four
const SMALLEST_CELL = 6; // pixels; a smaller one is a dot of its tile's average color
const LARGEST_TILE = 1024; // texels; a tile is enlarged no further before it is stamped

export class Textures {
  #counts;
  #cell;
  /** @type {string} */
  #order;
  #overhang;
  #sources;
  #bounds;
  /** @type {number[] | null} What tells the cut of the kept textures from another. */
  #cut = null;
  /** @type {Map<string, Kept>} */
  #kept = new Map();
  #now = 0;

  /**
   * @param {MapData} data
   * @param {Art[]} layers
   */
  constructor(data, layers) {
    this.#counts = [data.columns, data.rows];
    this.#cell = data.cell;
    this.#order = data.art.render_order;
    this.#overhang = overhang(data);
    this.#sources = layers.map((art) => ({
      art,
      layer: /** @type {Layer} */ (data.layers.get(art.name)),
      tilesets: new Tilesets(data, art),
    }));
    const [xs, ys] = ["offset_x", "offset_y"].map((name) => layers.map((art) => art[name]));
    const [left, top, right, bottom] = this.#overhang;
    this.#bounds = [
      left + Math.min(...xs),
      top + Math.min(...ys),
      right + data.size[0] + Math.max(...xs),
      bottom + data.size[1] + Math.max(...ys),
    ];
  }

  /**
   * Forget what edits and the time, in milliseconds, have changed. True if there was any.
   * @type {(layers: ReadonlyMap<string, Layer>, now: number) => boolean}
   */
  expire(layers, now) {
    const [hasJumped, count] = [now < this.#now, this.#kept.size];
    this.#now = now;
    let coarse = 0;
    for (const [key, { expires, place }] of this.#kept) {
      const isRefined = place[2] > 1 && coarse++ < REFINED;
      if (isRefined || expires <= now || (hasJumped && expires < Infinity)) this.#kept.delete(key);
    }
    for (const [index, source] of this.#sources.entries()) {
      const old = source.layer;
      source.layer = /** @type {Layer} */ (layers.get(source.art.name));
      if (old === source.layer) continue;
      for (const [key, { windows }] of this.#kept) {
        if (mayDiffer(old, source.layer, windows[index])) this.#kept.delete(key);
      }
    }
    return this.#kept.size < count;
  }

  /** @type {(view: View, screen: Point) => Tiles[]} Return the textures that show, in pixels. */
  draw(view, screen) {
    const [x, y, scale] = view;
    const cut = this.#cutFor(scale);
    const signature = [cut.side, cut.resolution, cut.stride];
    const before = same(signature, this.#cut) ? this.#kept : this.#standIns(cut);
    [this.#cut, this.#kept] = [signature, new Map()];
    const shown = this.#shown(view, screen);
    if (!hasArea(shown)) return [];
    const [width, height] = cut.texel.map((length) => cut.side * length);
    const crisp = scale > cut.resolution;
    for (let j = Math.floor(shown[1] / height); j < Math.ceil(shown[3] / height); j++) {
      for (let i = Math.floor(shown[0] / width); i < Math.ceil(shown[2] / width); i++) {
        const found = before.get(`${[i - (i & 1), j - (j & 1), 2]}`) ?? before.get(`${[i, j, 1]}`);
        const kept = found ?? { ...this.#make(cut, i, j), place: [i, j, 1] };
        this.#kept.set(`${kept.place}`, kept);
      }
    }
    return [...this.#kept.values()].flatMap(({ texture, place: [i, j, span] }) => {
      if (!(texture.stamps.length || texture.mosaics.length)) return [];
      const [x0, x1] = [i, i + span].map((edge) => Math.round(edge * width * scale));
      const [y0, y1] = [j, j + span].map((edge) => Math.round(edge * height * scale));
      return { op: "Tiles", x: x + x0, y: y + y0, width: x1 - x0, height: y1 - y0, texture, crisp };
    });
  }

  /**
   * Return the tiles that show, in pixels, for a frontend that knows no textures.
   * @type {(view: View, screen: Point) => readonly Stamp[]}
   */
  loose(view, screen) {
    const [x, y, scale] = view;
    const box = this.#shown(view, screen);
    [this.#cut, this.#kept] = [null, new Map()];
    if (!hasArea(box)) return [];
    const kept = this.#stamped(box, scale, [-x, -y], 0, this.#stride(scale, SMALLEST_CELL));
    this.#kept.set("", kept);
    return kept.texture.stamps;
  }

  /**
   * A screen of the finest mosaics is slow to make. So on zooming in, those of the step before
   * stay, and `expire` drops a few on each frame.
   * @type {(cut: Cut) => Map<string, Kept>}
   */
  #standIns({ stride }) {
    const isFiner = stride && this.#cut?.[2] === 2 * stride;
    const fine = isFiner ? [...this.#kept.values()].filter(({ place }) => place[2] === 1) : [];
    return new Map(
      fine.slice(REFINED).map((kept) => {
        const place = kept.place.map((each) => 2 * each);
        return [`${place}`, { ...kept, place }];
      }),
    );
  }

  /** @type {(view: View, screen: Point) => Box} */
  #shown([x, y, scale], screen) {
    const seen = [-x, -y, screen[0] - x, screen[1] - y].map((edge) => edge / scale);
    return intersect(seen, this.#bounds);
  }

  /** @type {(scale: number) => Cut} */
  #cutFor(scale) {
    const [width, height] = this.#cell;
    if (Math.min(width, height) * scale < SMALLEST_CELL) {
      const stride = this.#stride(scale, 1);
      return { side: MOSAIC_SIDE, texel: [width * stride, height * stride], resolution: 0, stride };
    }
    // Art is enlarged by a whole number and then shrunk a little, so its pixels stay even.
    const [left, top, right, bottom] = this.#overhang;
    const largest = Math.max(width + right - left, height + bottom - top);
    const most = Math.max(1, Math.floor(LARGEST_TILE / largest));
    const wanted = scale > 1 ? Math.min(Math.ceil(scale), most) : 1 / powerOfTwo(1 / scale);
    const resolution = Math.min(wanted, LARGEST_TILE / Math.max(width, height));
    const side = Math.max(1, SIDE / powerOfTwo(scale / resolution));
    return { side, texel: [1 / resolution, 1 / resolution], resolution, stride: 0 };
  }

  /**
   * Return how many cells, a power of two, take up at least so many pixels.
   * @type {(scale: number, pixels: number) => number}
   */
  #stride(scale, pixels) {
    let stride = 1;
    while (Math.min(...this.#cell) * scale * stride < pixels) stride *= 2;
    return stride;
  }

  /** @type {(cut: Cut, i: number, j: number) => Kept} */
  #make({ side, texel, resolution, stride }, i, j) {
    const [width, height] = [side * texel[0], side * texel[1]];
    const box = [i * width, j * height, (i + 1) * width, (j + 1) * height];
    if (stride) return this.#mosaic(box, side, stride);
    return this.#stamped(box, resolution, [i * side, j * side], side, 1);
  }

  /**
   * Place the tiles that touch a box of the world, in texels from `corner`. Each stands for a
   * square of `stride` by `stride` cells.
   * @type {(box: Box, resolution: number, corner: Point, side: number, stride: number) => Kept}
   */
  #stamped(box, resolution, corner, side, stride) {
    /** @type {Stamp[]} */
    const stamps = [];
    /** @type {Kept} */
    const kept = {
      texture: { side, stamps, mosaics: [] },
      windows: [],
      expires: Infinity,
      place: [],
    };
    const [width, height] = this.#cell.map((length) => length * stride);
    const [limitX, limitY] = [box[2] * resolution - corner[0], box[3] * resolution - corner[1]];
    const [goesLeft, goesUp] = [this.#order.startsWith("left"), this.#order.endsWith("up")];
    for (const { art, layer, tilesets } of this.#sources) {
      const [firstColumn, columns] = this.#near(box, 0, art.offset_x, stride);
      const [firstRow, rows] = this.#near(box, 1, art.offset_y, stride);
      /** @type {Window} */
      const window = [firstColumn * stride, firstRow * stride, columns, rows, stride];
      kept.windows.push(window);
      const cells = readCells(layer, window);
      /** @type {Map<number, Frame>} */
      const frames = new Map();
      for (let n = 0; n < cells.length; n++) {
        const across = goesLeft ? columns - 1 - (n % columns) : n % columns;
        const down = goesUp ? rows - 1 - Math.floor(n / columns) : Math.floor(n / columns);
        const gid = cells[down * columns + across];
        if (!gid) continue;
        let frame = frames.get(gid);
        if (!frame) {
          const [shown, ends] = tilesets.frameAt(gid, this.#now);
          frame = shown;
          frames.set(gid, frame);
          kept.expires = Math.min(kept.expires, ends);
        }
        const { tile, edges } = frame;
        const [column, row] = [firstColumn + across, firstRow + down];
        const left = edges[0] + (column * width + art.offset_x);
        const right = edges[2] + ((column + 1) * width + art.offset_x);
        const top = edges[1] + (row * height + art.offset_y);
        const bottom = edges[3] + ((row + 1) * height + art.offset_y);
        const x0 = Math.round(left * resolution) - corner[0];
        const x1 = Math.round(right * resolution) - corner[0];
        const y0 = Math.round(top * resolution) - corner[1];
        const y1 = Math.round(bottom * resolution) - corner[1];
        if (tile && x0 < x1 && y0 < y1 && x1 > 0 && y1 > 0 && x0 < limitX && y0 < limitY)
          stamps.push([tile, x0, y0, x1 - x0, y1 - y0]);
      }
    }
    return kept;
  }

  /**
   * Return the first column or row, `stride` at a time, whose tiles may touch a box, and how many do.
   * @type {(box: Box, axis: number, offset: number, stride: number) => number[]}
   */
  #near(box, axis, offset, stride) {
    const [low, high] = [
      box[axis] - offset - this.#overhang[axis + 2],
      box[axis + 2] - offset - this.#overhang[axis],
    ].map((edge) => clamp(edge / this.#cell[axis], 0, this.#counts[axis]) / stride);
    return [Math.floor(low), Math.ceil(high) - Math.floor(low)];
  }

  /** @type {(box: Box, side: number, stride: number) => Kept} */
  #mosaic(box, side, stride) {
    /** @type {Mosaic[]} */
    const mosaics = [];
    const windows = this.#sources.map(({ art, layer, tilesets }) => {
      const left = Math.round((box[0] - art.offset_x) / this.#cell[0]);
      const top = Math.round((box[1] - art.offset_y) / this.#cell[1]);
      /** @type {Window} */
      const window = [left, top, side, side, stride];
      const cells = readCells(layer, window);
      const palette = new Map();
      for (const gid of new Set(cells)) {
        const tile = gid && tilesets.frames(gid)[0].tile;
        if (tile) palette.set(gid, tile);
      }
      if (palette.size) mosaics.push({ cells, palette });
      return window;
    });
    return { texture: { side, stamps: [], mosaics }, windows, expires: Infinity, place: [] };
  }
}

/** @param {number} value Return the greatest power of two that is at most this, or 1. */
function powerOfTwo(value) {
  let power = 1;
  while (power * 2 <= value) power *= 2;
  return power;
}
