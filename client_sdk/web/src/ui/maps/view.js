/** The map in the scene: its layers under the looks, those over them, and the fog. */

import { Rect, Sprite } from "../draw.js";
import { parseColor } from "../materials.js";
import { litFrom } from "./fog.js";
import { Textures } from "./textures.js";

/** @import {Color, Command, Origin, Polygon, Shape, Stamp} from "../draw.js" */
/** @import {Point} from "../geometry.js" */
/** @import {Metrics} from "../text.js" */
/** @import {Art, MapData} from "./cells.js" */
/** @import {Eye} from "./fog.js" */
/** @import {View} from "./textures.js" */

/** @type {Origin} */
const PIXELS = { op: "Origin", x: 0, y: 0, scale: 1 };

export class MapView {
  #metrics;
  #accepted;
  #under;
  #over;
  /** @type {Map<string, Polygon[]>} By eye. */
  #lit = new Map();
  #opaque;

  /**
   * @param {MapData} data
   * @param {Metrics} metrics
   * @param {readonly string[]} accepted
   */
  constructor(data, metrics, accepted) {
    this.data = data;
    this.#metrics = metrics;
    this.#accepted = accepted;
    /** @type {Art[]} */
    const layers = data.art.layers;
    const shown = layers.filter((art) => data.layers.has(art.name) && art.visible && art.opacity);
    const [under, over] = [false, true].map((side) => shown.filter((art) => art.over === side));
    this.#under = new Textures(data, under);
    this.#over = new Textures(data, over);
    this.#opaque = data.opaque;
  }

  /** @param {number} seconds Take in new `data`, and the world's time. Must it be drawn again? */
  expire(seconds) {
    const { layers, opaque } = this.data;
    const changes = [this.#under, this.#over].map((each) => each.expire(layers, seconds * 1000));
    if (opaque !== this.#opaque) {
      changes.push(this.#lit.size > 0);
      [this.#lit, this.#opaque] = [new Map(), opaque];
    }
    return changes.includes(true);
  }

  /** @type {(view: View, screen: Point) => Command[]} */
  under(view, screen) {
    const drawn = this.#tiles(this.#under, view, screen);
    const color = parseColor(this.data.art.background);
    const [width, height] = this.data.size.map((side) => Math.round(side * view[2]));
    if (color) drawn.unshift(Rect(view[0], view[1], width, height, color));
    return drawn.length ? [PIXELS, ...drawn] : [];
  }

  /** @type {(view: View, screen: Point) => Command[]} */
  over(view, screen) {
    const drawn = this.#tiles(this.#over, view, screen);
    return drawn.length ? [PIXELS, ...drawn] : [];
  }

  /** @type {(view: View, screen: Point, color: Color, eyes: readonly Eye[]) => Command[]} */
  fog([x, y, scale], screen, color, eyes) {
    if (!this.#accepted.includes("Shade")) return [];
    const near = eyes.filter(([across, down, radius]) =>
      [x + across * scale, y + down * scale].every(
        (at, axis) => -radius * scale < at && at < screen[axis] + radius * scale,
      ),
    );
    const before = this.#lit;
    this.#lit = new Map(
      near.map((eye) => [`${eye}`, before.get(`${eye}`) ?? litFrom(this.data, eye)]),
    );
    const holes = [...this.#lit.values()].flat();
    return [
      { op: "Origin", x, y, scale },
      { op: "Shade", color, holes },
    ];
  }

  /** @type {(textures: Textures, view: View, screen: Point) => Command[]} */
  #tiles(textures, view, screen) {
    if (this.#accepted.includes("Tiles")) return textures.draw(view, screen);
    return textures.loose(view, screen).flatMap((stamp) => this.#shape(stamp) ?? []);
  }

  /** @type {(stamp: Stamp) => Shape | null} */
  #shape([{ color, name, region, swap, flipX, flipY }, x, y, width, height]) {
    if (name === null) return Rect(x, y, width, height, color);
    const size = this.#metrics.spriteSize(name);
    if (!size) return null;
    const [us, vs] = [0, 1].map((i) => [
      region[i] / size[i],
      (region[i] + region[i + 2]) / size[i],
    ]);
    if (flipX) (swap ? vs : us).reverse();
    if (flipY) (swap ? us : vs).reverse();
    const uv = [us[0], vs[0], us[1], vs[1]];
    if (!swap) return Sprite(x, y, width, height, color, name, uv, true);
    return { ...Sprite(y, x, height, width, color, name, uv, true), matrix: [0, 1, 1, 0, 0, 0] };
  }
}
