/**
 * The commands of the draw list.
 *
 * A shape's point p lands on the screen at origin + scale * (matrix * p), where origin and scale
 * come from the latest `Origin`. So moving a look or the camera changes one command, not its shapes.
 */

import { IDENTITY } from "./geometry.js";

/** @import {Box, Matrix, Point} from "./geometry.js" */

/** @typedef {readonly number[]} Color Red, green, blue and alpha, each from 0 to 255. */

/**
 * Sets the coordinates of what follows. Never comes inside a clip or a mask.
 * @typedef {{op: "Origin", x: number, y: number, scale: number}} Origin
 */
/**
 * @typedef {{op: "Rect", x: number, y: number, width: number, height: number,
 *   color: Color, radius: number, border: number, matrix: Matrix}} Rect
 */
/**
 * @typedef {{op: "Sprite", x: number, y: number, width: number, height: number,
 *   color: Color, name: string, uv: Box, matrix: Matrix, crisp?: boolean}} Sprite
 */
/**
 * @typedef {{op: "Text", x: number, y: number, text: string,
 *   color: Color, size: number, bold: boolean, matrix: Matrix}} Text
 */
/** @typedef {Rect | Sprite | Text} Shape */
/**
 * Until `PopClip`, draw only inside `box`. It is already cut down to the clips around it.
 * @typedef {{op: "PushClip", box: Box}} PushClip
 */
/**
 * Until `PopMask`, draw only where `shapes` would. Masks nest.
 * @typedef {{op: "PushMask", shapes: readonly Shape[]}} PushMask
 */
/** @typedef {{op: "PopClip"}} PopClip */
/** @typedef {{op: "PopMask"}} PopMask */
/**
 * A `region` (x, y, width, height) of an image, multiplied by `color`. With no `name`, it is the
 * color alone. `swap` exchanges x and y, before the flips. The image's pixels of the `transparent`
 * color are not drawn.
 * @typedef {{color: Color, name: string | null, region: readonly number[],
 *   swap: boolean, flipX: boolean, flipY: boolean, transparent: Color | null}} Tile
 */
/** @typedef {readonly [tile: Tile, x: number, y: number, width: number, height: number]} Stamp */
/**
 * A number for each texel, row by row. It takes the average color of that tile, if any.
 * @typedef {{cells: ArrayLike<number>, palette: ReadonlyMap<number, Tile>}} Mosaic
 */
/**
 * A square picture, `side` texels wide, whose later stamps or mosaics lie on top. It never
 * changes, so it need be painted only once. In their place it may have `pixels`, as an ImageData has.
 * @typedef {{side: number, stamps: readonly Stamp[], mosaics: readonly Mosaic[],
 *   pixels?: Uint8ClampedArray<ArrayBuffer>}} Texture
 */
/**
 * Stretch a texture over a box. If it is `crisp`, texels are not blended. Of `color`, only the alpha
 * counts.
 * @typedef {{op: "Tiles", x: number, y: number, width: number, height: number,
 *   texture: Texture, crisp: boolean, color?: Color, matrix?: Matrix}} Tiles
 */
/**
 * Stroke a path through `points`, which are measured from (x, y). Its corners are round.
 * @typedef {{op: "Line", x: number, y: number, points: readonly Point[], width: number,
 *   color: Color, matrix: Matrix}} Line
 */
/** @typedef {readonly Point[]} Polygon */
/**
 * Cover the screen with a color, but for some polygons. They may overlap, and wind one way.
 * @typedef {{op: "Shade", color: Color, holes: readonly Polygon[]}} Shade
 */
/**
 * A disc `size` across for each row of these columns, the later ones on top. Each is `progress` of
 * the way from (fromX, fromY) to (x, y). `colors` has red, green, blue and alpha for up to 256
 * colors, `levels` says which each point has, and `opacity` multiplies its alpha. The columns are the
 * same objects from frame to frame for as long as `levels` is, so they need be uploaded only once.
 * @typedef {{op: "Points", x: ArrayLike<number>, y: ArrayLike<number>, fromX: ArrayLike<number>,
 *   fromY: ArrayLike<number>, progress: number, size: number, colors: Uint8Array,
 *   levels: Uint8Array, opacity: number}} Points
 */
/** @typedef {Origin | Shape | PushClip | PopClip | PushMask | PopMask | Tiles | Shade | Line | Points} Command */

/** @type {Color} */
export const WHITE = [255, 255, 255, 255];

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
 * Where `uv` runs backwards, the image is flipped. If it is `crisp`, pixels are not blended.
 * @param {number} x
 * @param {number} y
 * @param {number} width
 * @param {number} height
 * @param {Color} color
 * @param {string} name
 * @param {Box} [uv]
 * @returns {Sprite}
 */
export function Sprite(x, y, width, height, color, name, uv = [0, 0, 1, 1], crisp = false) {
  return { op: "Sprite", x, y, width, height, color, name, uv, matrix: IDENTITY, crisp };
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
