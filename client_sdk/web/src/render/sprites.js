/** Loads images, and keeps copies of them in the sizes and tints that are being drawn. */

import { clamp } from "../ui/geometry.js";
import { cssColor, surface } from "./surface.js";

/** @import {Color} from "../ui/draw.js" */

const LONGEST_SIDE = 4096;
const KEPT_PIXELS = 32e6;

class Picture {
  image = new Image();
  /** @type {number[] | null} Null until it has loaded. */
  size = null;
  /** @type {Map<number, HTMLCanvasElement>} By scale and tint. */
  copies = new Map();
  /** @type {ImageData | null} */
  pixels = null;

  /** @type {(scale: number, settings?: CanvasRenderingContext2DSettings) => CanvasRenderingContext2D} */
  copy(scale, settings) {
    const [width, height] = (this.size ?? []).map((side) => Math.ceil(side * scale));
    const context = surface(width, height, settings);
    context.imageSmoothingQuality = "high";
    context.drawImage(this.image, 0, 0, width, height);
    return context;
  }
}

export class Sprites {
  /** @type {Map<string, Picture>} */
  #byUrl = new Map();
  /** @type {Map<string, Picture>} */
  #byName = new Map();
  #keptPixels = 0;
  #urlOf;
  #onLoad;

  /**
   * @param {(name: string) => string} urlOf
   * @param {() => void} onLoad
   */
  constructor(urlOf, onLoad) {
    this.#urlOf = urlOf;
    this.#onLoad = onLoad;
  }

  /** Ask for addresses again: in another world, the same name is another image. */
  forgetNames() {
    this.#byName.clear();
  }

  /** @param {string} name */
  size(name) {
    return this.#picture(name).size;
  }

  /** @param {string} name Null if it has not loaded. */
  pixels(name) {
    const picture = this.#picture(name);
    if (picture.size && !picture.pixels) {
      const context = picture.copy(1, { willReadFrequently: true });
      picture.pixels = context.getImageData(0, 0, context.canvas.width, context.canvas.height);
    }
    return picture.pixels;
  }

  /** @type {(name: string, u: number, v: number) => number} */
  alpha(name, u, v) {
    const pixels = this.pixels(name);
    if (!pixels) return 1;
    const { width, height, data } = pixels;
    const column = clamp(Math.floor(u * width), 0, width - 1);
    const row = clamp(Math.floor(v * height), 0, height - 1);
    return data[4 * (row * width + column) + 3] / 255;
  }

  /**
   * The image multiplied by a color's red, green and blue, or null if it has not loaded.
   * @param {string} name
   * @param {Color} color
   * @param {number[] | null} shown The pixels that the whole image would cover, or null for its own.
   */
  tinted(name, color, shown) {
    const picture = this.#picture(name);
    if (!picture.size) return null;
    // Scales are powers of two, so a zoom makes few copies. Only a drawing gains from a large one.
    const [naturalWidth, naturalHeight] = picture.size;
    const [width, height] = shown ?? picture.size;
    const wanted = Math.ceil(Math.log2(Math.max(width / naturalWidth, height / naturalHeight)));
    const most = Math.floor(Math.log2(LONGEST_SIDE / Math.max(naturalWidth, naturalHeight)));
    const power = clamp(wanted, -12, /\.svg$/i.test(name) ? most : 0);
    const rgb = (color[0] << 16) | (color[1] << 8) | color[2];
    const key = power * 2 ** 24 + rgb;
    let copy = picture.copies.get(key);
    if (!copy) {
      const context = picture.copy(2 ** power);
      copy = context.canvas;
      if (rgb !== 0xffffff) {
        context.globalCompositeOperation = "multiply";
        context.fillStyle = cssColor([color[0], color[1], color[2], 255]);
        context.fillRect(0, 0, copy.width, copy.height);
        context.globalCompositeOperation = "destination-in";
        context.drawImage(picture.image, 0, 0, copy.width, copy.height);
      }
      this.#makeRoom(copy.width * copy.height);
      picture.copies.set(key, copy);
    }
    return copy;
  }

  /** @param {number} pixels */
  #makeRoom(pixels) {
    this.#keptPixels += Math.max(pixels, 64 * 64); // even a tiny canvas costs memory
    if (this.#keptPixels <= KEPT_PIXELS) return;
    for (const picture of this.#byUrl.values()) picture.copies.clear();
    this.#keptPixels = pixels;
  }

  /** @param {string} name */
  #picture(name) {
    let picture = this.#byName.get(name);
    if (!picture) {
      const url = this.#urlOf(name);
      picture = this.#byUrl.get(url) ?? this.#load(url);
      this.#byName.set(name, picture);
    }
    return picture;
  }

  /** @param {string} url */
  #load(url) {
    const picture = new Picture();
    const { image } = picture;
    image.onload = () => {
      if (image.naturalWidth && image.naturalHeight)
        picture.size = [image.naturalWidth, image.naturalHeight];
      this.#onLoad();
    };
    image.onerror = () => console.warn(`thinkwheel: the sprite at ${url} did not load`);
    image.crossOrigin = "anonymous"; // or its pixels could not be read for hit tests
    image.src = url;
    this.#byUrl.set(url, picture);
    return picture;
  }
}
