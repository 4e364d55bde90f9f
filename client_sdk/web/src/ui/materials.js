/** Colors, and the materials that turn a node's shapes into its commands. */

import { WHITE } from "./draw.js";
import { clamp, same } from "./geometry.js";

/** @import {Color, Rect, Shape} from "./draw.js" */
/** @import {Matrix} from "./geometry.js" */

/**
 * How a node's shapes are painted. A modifier takes one and returns another.
 * @typedef {object} Material
 * @property {readonly number[]} tint A factor for each channel.
 * @property {number} opacity
 * @property {readonly [color: Color, width: number] | null} outline
 * @property {readonly [color: Color, x: number, y: number] | null} shadow
 * @property {number} stencil The number of masks around the node.
 */
/** @typedef {readonly [string, ...any[]] | ((material: Material) => Material)} Modifier */

const UNTINTED = [1, 1, 1, 1];
/** @type {Readonly<Material>} */
export const PLAIN = Object.freeze({
  tint: UNTINTED,
  opacity: 1,
  outline: null,
  shadow: null,
  stencil: 0,
});
const AROUND = [
  [1, 0],
  [0.7, 0.7],
  [0, 1],
  [-0.7, 0.7],
  [-1, 0],
  [-0.7, -0.7],
  [0, -1],
  [0.7, -0.7],
];
const HEX = /^#([0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8})$/i;
const REMEMBERED = 4096; // colors

/** @type {Map<string, Color>} Shapes that share a color are quicker to paint. */
const parsed = new Map();

/**
 * @param {unknown} text
 * @param {ReadonlyMap<string, string>} [names]
 * @returns {Color | null}
 */
export function parseColor(text, names) {
  if (typeof text !== "string") return null;
  const hex = names?.get(text) ?? text;
  const known = parsed.get(hex);
  const found = !known && HEX.exec(hex);
  if (!found) return known ?? null;
  const digits = (found[1].length > 4 ? found[1] : found[1].replace(/./g, "$&$&")).padEnd(8, "f");
  const color = [0, 2, 4, 6].map((at) => Number.parseInt(digits.slice(at, at + 2), 16));
  if (parsed.size >= REMEMBERED) parsed.clear();
  parsed.set(hex, color);
  return color;
}

/**
 * @param {Material} material
 * @param {Modifier} modifier
 * @param {ReadonlyMap<string, string>} names
 * @returns {Material}
 */
export function modify(material, modifier, names) {
  if (typeof modifier === "function") return modifier(material);
  const [kind, first, second, third] = modifier;
  if (kind === "fade") return { ...material, opacity: material.opacity * first };
  const color = parseColor(first, names) ?? WHITE;
  if (kind === "outline") return { ...material, outline: [color, second] };
  if (kind === "shadow") return { ...material, shadow: [color, second, third] };
  const factors = color.map((channel) => channel / 255);
  const { outline, shadow } = material;
  return {
    ...material,
    tint: material.tint.map((factor, i) => factor * factors[i]),
    outline: outline && [tinted(outline[0], factors, 1), outline[1]],
    shadow: shadow && [tinted(shadow[0], factors, 1), shadow[1], shadow[2]],
  };
}

/**
 * The shadows, then the outlines, then the shapes. What is invisible is left out.
 * @param {readonly Shape[]} shapes
 * @param {Matrix} matrix
 * @param {Material} material
 */
export function paint(shapes, matrix, { tint, opacity, outline, shadow }) {
  /** @type {Shape[]} */
  const painted = [];
  // A texture cannot be drawn in one color.
  const plain = shadow || outline ? shapes.filter((shape) => !("texture" in shape)) : [];
  if (shadow) {
    const color = tinted(shadow[0], UNTINTED, opacity);
    for (const shape of plain) {
      if (shape.op === "Rect" && shape.border) continue;
      painted.push({ ...shape, x: shape.x + shadow[1], y: shape.y + shadow[2], color, matrix });
    }
  }
  if (outline) {
    const color = tinted(outline[0], UNTINTED, opacity);
    for (const shape of plain) painted.push(...outlined({ ...shape, color, matrix }, outline[1]));
  }
  for (const shape of shapes) {
    painted.push({ ...shape, color: tinted(shape.color, tint, opacity), matrix });
  }
  return painted.filter((shape) => shape.color[3]);
}

/** @type {(shape: Shape, width: number) => Shape[]} */
function outlined(shape, width) {
  if (shape.op === "Rect") return shape.border || width <= 0 ? [] : [ring(shape, width, width)];
  return AROUND.map(([x, y]) => ({ ...shape, x: shape.x + x * width, y: shape.y + y * width }));
}

/**
 * A line around `rect`, whose outer edge is `reach` away from it.
 * @type {(rect: Rect, reach: number, width: number) => Rect}
 */
export function ring(rect, reach, width) {
  return {
    ...rect,
    x: rect.x - reach,
    y: rect.y - reach,
    width: rect.width + 2 * reach,
    height: rect.height + 2 * reach,
    radius: rect.radius && rect.radius + reach,
    border: width,
  };
}

/**
 * @param {Color} color
 * @param {readonly number[]} tint
 * @param {number} opacity
 */
function tinted(color, tint, opacity) {
  if (opacity === 1 && same(tint, UNTINTED)) return color;
  const factors = [tint[0], tint[1], tint[2], tint[3] * opacity];
  return color.map((channel, i) => Math.round(clamp(channel * factors[i], 0, 255)));
}
