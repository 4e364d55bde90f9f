/** What the number in a cell stands for: which picture, where, and when. */

import { WHITE } from "../draw.js";
import { union } from "../geometry.js";
import { parseColor } from "../materials.js";

/** @import {Tile} from "../draw.js" */
/** @import {Box} from "../geometry.js" */
/** @import {Art, MapData} from "./cells.js" */

/**
 * `edges` is how far right or down each of the tile's edges lies from the same edge of its cell.
 * @typedef {{tile: Tile | null, edges: Box, milliseconds: number}} Frame
 */

const [FLIP_X, FLIP_Y, FLIP_DIAGONAL] = [0x8000_0000, 0x4000_0000, 0x2000_0000];
const TILE_BITS = 0x0fff_ffff;
/** @type {Frame} */
const NOTHING = { tile: null, edges: [0, 0, 0, 0], milliseconds: Infinity };
const PLAIN = { name: null, region: [0, 0, 1, 1], swap: false, flipX: false, flipY: false };

/** A map's art, with one layer's tint and opacity. */
export class Tilesets {
  /** @type {Art[]} */
  #tilesets;
  #cell;
  #color;
  /** @type {Map<number, string>} */
  #colors;
  /** @type {Map<number, Frame[]>} */
  #frames = new Map();

  /**
   * @param {MapData} data
   * @param {Art} layer
   */
  constructor({ art, cell }, layer) {
    const [red, green, blue, alpha] = parseColor(layer.tint) ?? WHITE;
    this.#tilesets = art.tilesets;
    this.#cell = cell;
    this.#color = [red, green, blue, Math.round(alpha * layer.opacity)];
    this.#colors = new Map(art.colors);
  }

  /** @param {number} gid Return at least one. A tile that is not animated has one that never ends. */
  frames(gid) {
    let frames = this.#frames.get(gid);
    if (!frames) {
      frames = this.#find(gid);
      if (!frames.length) frames = [NOTHING];
      this.#frames.set(gid, frames);
    }
    return frames;
  }

  /**
   * Return the frame that shows at a time in milliseconds, and when it ends.
   * @type {(gid: number, now: number) => [Frame, number]}
   */
  frameAt(gid, now) {
    const frames = this.frames(gid);
    if (frames.length === 1) return [frames[0], Infinity];
    const loop = frames.reduce((sum, frame) => sum + frame.milliseconds, 0);
    let index = 0;
    let end = Math.floor(now / loop) * loop + frames[0].milliseconds;
    while (end <= now && index + 1 < frames.length) end += frames[++index].milliseconds;
    return [frames[index], end];
  }

  /** @type {(gid: number) => Frame[]} */
  #find(gid) {
    const flat = parseColor(this.#colors.get(gid & TILE_BITS));
    if (flat) {
      const color = flat.map((channel, i) => Math.round((channel * this.#color[i]) / 255));
      return [{ ...NOTHING, tile: { ...PLAIN, color, transparent: null } }];
    }
    const tileset = this.#tilesets.findLast((each) => each.first_gid <= (gid & TILE_BITS));
    if (!tileset) return [];
    const number = (gid & TILE_BITS) - tileset.first_gid;
    const animation = tileset.animations.find((/** @type {Art} */ each) => each.tile === number);
    /** @type {number[][]} */
    const shown = animation?.frames ?? [[number, Infinity]];
    return shown.map(([each, milliseconds]) => this.#frame(tileset, each, gid, milliseconds));
  }

  /** @type {(tileset: Art, number: number, gid: number, milliseconds: number) => Frame} */
  #frame(tileset, number, gid, milliseconds) {
    const found = source(tileset, number);
    if (!found) return { ...NOTHING, milliseconds };
    const [swap, flipX, flipY] = [FLIP_DIAGONAL, FLIP_X, FLIP_Y].map((bit) => (gid & bit) !== 0);
    const transparent = parseColor(tileset.transparent);
    const tile = { ...found, color: this.#color, swap, flipX, flipY, transparent };
    return { tile, edges: edges(this.#cell, tileset, found.region.slice(2), swap), milliseconds };
  }
}

/** @param {MapData} data Return `edges` that enclose those of every tile. */
export function overhang({ art, cell }) {
  let box = NOTHING.edges;
  for (const tileset of art.tilesets) {
    const sizes = tileset.images.map((/** @type {Art} */ each) => [each.width, each.height]);
    if (tileset.image) sizes.push([tileset.tile_width, tileset.tile_height]);
    for (const size of sizes) {
      for (const swap of [false, true]) box = union(box, edges(cell, tileset, size, swap));
    }
  }
  return box;
}

/** @type {(tileset: Art, number: number) => {name: string, region: number[]} | undefined} */
function source(tileset, number) {
  const { image, tile_width: width, tile_height: height, columns, margin, spacing } = tileset;
  if (image && number < tileset.count && columns) {
    const x = margin + (number % columns) * (width + spacing);
    const y = margin + Math.floor(number / columns) * (height + spacing);
    return { name: image, region: [x, y, width, height] };
  }
  const own = tileset.images.find((/** @type {Art} */ each) => each.tile === number);
  return own && { name: own.image, region: [own.x, own.y, own.width, own.height] };
}

/** @type {(cell: readonly number[], tileset: Art, size: number[], isSwapped: boolean) => Box} */
function edges(cell, tileset, size, isSwapped) {
  const room = tileset.fit === "none" ? [...size] : [...cell];
  let [across, down] = [room[0] / size[0], room[1] / size[1]];
  if (tileset.fit === "contain") across = down = Math.min(across, down);
  const spare = [(room[0] - size[0] * across) / 2, (room[1] - size[1] * down) / 2];
  if (isSwapped) for (const pair of [room, spare]) pair.reverse();
  const [x, y] = [tileset.offset_x * across, tileset.offset_y * down];
  const [top, right] = [y + (cell[1] - room[1]), x + (room[0] - cell[0])];
  return [x + spare[0], top + spare[1], right - spare[0], y - spare[1]];
}
