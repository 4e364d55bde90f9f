/** Where the dots of a `Points` command lie, for hit tests and for renderers. */

import { Rect } from "./draw.js";

/** @import {Origin, Points} from "./draw.js" */
/** @import {Box, Point} from "./geometry.js" */

/** Pixels across, however far out the camera is. */
export const SMALLEST_POINT = 1.5;

/**
 * Visit each point whose middle is in a box, at its place as drawn.
 * @type {(points: Points, box: Box, visit: (row: number, x: number, y: number) => void) => void}
 */
export function eachWithin({ x, y, fromX, fromY, progress }, [left, top, right, bottom], visit) {
  for (let row = 0; row < x.length; row++) {
    const across = fromX[row] + (x[row] - fromX[row]) * progress;
    if (across < left || across > right) continue;
    const down = fromY[row] + (y[row] - fromY[row]) * progress;
    if (down >= top && down <= bottom) visit(row, across, down);
  }
}

/** @type {(points: Points, origin: Origin, screen: Point) => Rect[]} The points that show. */
export function rectsOf(points, { x, y, scale }, [width, height]) {
  const radius = Math.max(points.size, SMALLEST_POINT / scale) / 2;
  const box = [-x, -y, width - x, height - y].map(
    (edge, i) => edge / scale + (i < 2 ? -radius : radius),
  );
  /** @type {Rect[]} */
  const rects = [];
  eachWithin(points, box, (row, across, down) => {
    const [red, green, blue, alpha] = points.colors.subarray(4 * points.levels[row]);
    const color = [red, green, blue, Math.round(alpha * points.opacity)];
    rects.push(Rect(across - radius, down - radius, 2 * radius, 2 * radius, color, radius));
  });
  return rects;
}
