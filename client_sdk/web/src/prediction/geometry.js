/** Points and rays against boxes with round corners: the protocol's geometry.py, to the bit. */
// biome-ignore-all lint/complexity/useMathMinMax: of 0 and -0, Python's take the first

/**
 * @typedef {{left: number, top: number, right: number, bottom: number, radius: number,
 *   oneWay: boolean, id: number}} Box Its id is its entity's, or 0 for tiles.
 *
 * @typedef {object} Entry Where a ray enters a box.
 * @property {number} throughSkin How far along the ray it is more than skin deep.
 * @property {boolean} isCorner
 * @property {number} distance How far along the ray it is at the surface.
 * @property {number} nx
 * @property {number} ny
 */

/** @type {(a: number, b: number) => number} */
export const min = (a, b) => (b < a ? b : a);
/** @type {(a: number, b: number) => number} */
export const max = (a, b) => (b > a ? b : a);
/** @type {(x: number, y: number) => number} */
export const lengthOf = (x, y) => Math.sqrt(x * x + y * y);

/**
 * How deep a point is, and the direction of the nearest way out. Outside, it is below 0.
 * @type {(box: Box, x: number, y: number) => number[]}
 */
export function depthIn({ left, top, right, bottom, radius }, x, y) {
  let [across, outX] = right - x < x - left ? [right - x, 1] : [x - left, -1];
  let [down, outY] = bottom - y < y - top ? [bottom - y, 1] : [y - top, -1];
  if (radius && across < radius && down < radius) {
    [across, down] = [radius - across, radius - down];
    const distance = lengthOf(across, down);
    return [radius - distance, (outX * across) / distance, (outY * down) / distance];
  }
  return down <= across ? [down, 0, outY] : [across, outX, 0];
}

/**
 * For a ray with a unit direction, from no more than `skin` deep. One that never gets deeper than
 * that has missed, which is why a seam between two boxes cannot be felt.
 * @type {(box: Box, x: number, y: number, ux: number, uy: number, skin: number) => Entry | null}
 */
export function entryInto({ left, top, right, bottom, radius }, x, y, ux, uy, skin) {
  const [nearX, farX] = span(left + skin - x, right - skin - x, ux);
  const [nearY, farY] = span(top + skin - y, bottom - skin - y, uy);
  const near = max(max(nearX, nearY), 0);
  if (near >= farX || near >= farY) return null;
  if (radius > 0 && radius > skin) {
    const [atX, atY] = [x + ux * near, y + uy * near];
    const coreX = min(max(atX, left + radius), right - radius);
    const coreY = min(max(atY, top + radius), bottom - radius);
    if (coreX !== atX && coreY !== atY) {
      return entryIntoCircle(coreX - x, coreY - y, radius, ux, uy, skin);
    }
  }
  if (nearX > nearY) {
    const distance = max(((ux > 0 ? left : right) - x) / ux, 0);
    return { throughSkin: near, isCorner: false, distance, nx: ux > 0 ? -1 : 1, ny: 0 };
  }
  const distance = max(((uy > 0 ? top : bottom) - y) / uy, 0);
  return { throughSkin: near, isCorner: nearX === nearY, distance, nx: 0, ny: uy > 0 ? -1 : 1 };
}

/**
 * When a ray from 0 is between two places on one axis.
 * @type {(low: number, high: number, direction: number) => number[]}
 */
function span(low, high, direction) {
  if (direction > 0) return [low / direction, high / direction];
  if (direction < 0) return [high / direction, low / direction];
  return low < 0 && high > 0 ? [-Infinity, Infinity] : [Infinity, -Infinity];
}

/** @type {(...numbers: number[]) => Entry | null} */
function entryIntoCircle(centerX, centerY, radius, ux, uy, skin) {
  const [along, beside] = [centerX * ux + centerY * uy, centerX * uy - centerY * ux];
  const inner = (radius - skin) * (radius - skin) - beside * beside;
  if (along <= 0 || inner <= 0) return null;
  const back = min(Math.sqrt(max(radius * radius - beside * beside, inner)), along);
  const [outX, outY] = [-back * ux - beside * uy, beside * ux - back * uy];
  const [length, throughSkin] = [lengthOf(outX, outY), max(along - Math.sqrt(inner), 0)];
  return {
    throughSkin,
    isCorner: true,
    distance: along - back,
    nx: outX / length,
    ny: outY / length,
  };
}
