/**
 * The draw list, and the materials that turn a node's shapes into its commands.
 *
 * A shape's point p lands on the screen at origin + scale * (matrix * p), where origin and scale
 * come from the latest `Origin`. So moving a look or the camera changes one command, not its shapes.
 */

import { clamp, IDENTITY, same } from "./geometry.js";

/** @import {Box, Matrix} from "./geometry.js" */

/** @typedef {readonly number[]} Color Red, green, blue and alpha, each from 0 to 255. */

/**
 * Sets the coordinates of what follows. Never comes inside a clip or a mask.
 * @typedef {{op: "Origin", x: number, y: number, scale: number}} Origin
 */
/** @typedef {{x: number, y: number, color: Color, matrix: Matrix}} Placed */
/** @typedef {Placed & {op: "Rect", width: number, height: number, radius: number, border: number}} Rect */
/** @typedef {Placed & {op: "Sprite", width: number, height: number, name: string, uv: Box}} Sprite */
/** @typedef {Placed & {op: "Text", text: string, size: number, bold: boolean}} Text */
/** @typedef {Rect | Sprite | Text} Shape */
/**
 * Until `PopClip`, draw only inside `box`. It is already cut down to the clips around it.
 * @typedef {{op: "PushClip", box: Box}} PushClip
 */
/**
 * Until `PopMask`, draw only where `shapes` would. Masks nest.
 * @typedef {{op: "PushMask", shapes: readonly Shape[]}} PushMask
 */
/** @typedef {Origin | Shape | PushClip | {op: "PopClip"} | PushMask | {op: "PopMask"}} Command */

/**
 * How a node's shapes are painted. A modifier takes one and returns another.
 * @typedef {object} Material
 * @property {readonly number[]} tint A factor for each channel.
 * @property {number} opacity
 * @property {{color: Color, width: number} | null} outline
 * @property {{color: Color, x: number, y: number} | null} shadow
 * @property {number} stencil The number of masks around the node.
 */
/** @typedef {readonly [string, ...any[]] | ((material: Material) => Material)} Modifier */

/** @type {Color} */
export const WHITE = [255, 255, 255, 255];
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

/**
 * Fill a rounded rectangle. With a `border`, draw only a line that wide inside its edge.
 * @param {number} x
 * @param {number} y
 * @param {number} width
 * @param {number} height
 * @param {Color} color
 * @returns {Rect}
 */
export function Rect(x, y, width, height, color, radius = 0, border = 0) {
  return { op: "Rect", x, y, width, height, color, radius, border, matrix: IDENTITY };
}

/**
 * Stretch the `uv` part of an image, in shares of its size, and multiply it by `color`.
 * @param {number} x
 * @param {number} y
 * @param {number} width
 * @param {number} height
 * @param {Color} color
 * @param {string} name
 * @param {Box} [uv]
 * @returns {Sprite}
 */
export function Sprite(x, y, width, height, color, name, uv = [0, 0, 1, 1]) {
  return { op: "Sprite", x, y, width, height, color, name, uv, matrix: IDENTITY };
}

/**
 * Draw one line. (x, y) is the middle of its left edge.
 * @param {number} x
 * @param {number} y
 * @param {string} text
 * @param {Color} color
 * @param {number} size
 * @returns {Text}
 */
export function Text(x, y, text, color, size, bold = false) {
  return { op: "Text", x, y, text, color, size, bold, matrix: IDENTITY };
}

/**
 * @param {unknown} text
 * @param {ReadonlyMap<string, string>} [names]
 * @returns {Color | null}
 */
export function parseColor(text, names) {
  const found = typeof text === "string" && HEX.exec(names?.get(text) ?? text);
  if (!found) return null;
  const digits = (found[1].length > 4 ? found[1] : found[1].replace(/./g, "$&$&")).padEnd(8, "f");
  return [0, 2, 4, 6].map((at) => Number.parseInt(digits.slice(at, at + 2), 16));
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
  if (kind === "outline") return { ...material, outline: { color, width: second } };
  if (kind === "shadow") return { ...material, shadow: { color, x: second, y: third } };
  const factors = color.map((channel) => channel / 255);
  const { outline, shadow } = material;
  return {
    ...material,
    tint: material.tint.map((factor, i) => factor * factors[i]),
    outline: outline && { ...outline, color: tinted(outline.color, factors, 1) },
    shadow: shadow && { ...shadow, color: tinted(shadow.color, factors, 1) },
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
  if (shadow) {
    const color = tinted(shadow.color, UNTINTED, opacity);
    for (const shape of shapes) {
      if (shape.op === "Rect" && shape.border) continue;
      painted.push({ ...shape, x: shape.x + shadow.x, y: shape.y + shadow.y, color, matrix });
    }
  }
  if (outline) {
    const color = tinted(outline.color, UNTINTED, opacity);
    for (const shape of shapes)
      painted.push(...outlined({ ...shape, color, matrix }, outline.width));
  }
  for (const shape of shapes) {
    painted.push({ ...shape, color: tinted(shape.color, tint, opacity), matrix });
  }
  return painted.filter((shape) => shape.color[3]);
}

/**
 * @param {Shape} shape
 * @param {number} width
 * @returns {Shape[]}
 */
function outlined(shape, width) {
  if (shape.op === "Rect") return shape.border || width <= 0 ? [] : [ring(shape, width, width)];
  return AROUND.map(([x, y]) => ({ ...shape, x: shape.x + x * width, y: shape.y + y * width }));
}

/**
 * A line around `rect`, whose outer edge is `reach` away from it.
 * @param {Rect} rect
 * @param {number} reach
 * @param {number} width
 * @returns {Rect}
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
