/**
 * Moving a shape as far as solids allow, and along them.
 *
 * This is the protocol's sliding.py, which explains it, to the bit. The order of every sum matters.
 */

import { depthIn, entryInto, lengthOf, max, min } from "./geometry.js";

/**
 * @import {Shape, ValueType} from "../wire/schema.js"
 * @import {Box, Entry} from "./geometry.js"
 * @typedef {number[]} Tiling Columns, rows, and a cell's width and height.
 * @typedef {[shape: Shape, x: number, y: number, id: number]} Solid
 * @typedef {{x: number, y: number, sideX: number, sideY: number}} Slid
 *
 * @typedef {object} Surroundings
 * @property {Tiling | null} tiling
 * @property {(column: number, row: number) => number} tile OPEN, SOLID or ONE_WAY.
 * @property {(left: number, top: number, right: number, bottom: number) => Iterable<Solid>} solids
 */

export const [OPEN, SOLID, ONE_WAY] = [0, 1, 2];

const LONGEST_MOVE = 1e15;
const MOST_TURNS = 32;
const NOISE = 2 ** -46;
const LEG = 4;
const FARTHEST_ESCAPE = 8;
const MOST_IN_ESCAPE = 100;
const [CROWD, PILE] = [16, 4];
const MOST_EDGES = 40;

const { abs, floor } = Math;

/**
 * `types` are those of the fields x and y.
 * @type {(world: Surroundings, shape: Shape, types: ValueType[], ...move: number[]) => Slid}
 */
export function slide(world, shape, types, fromX, fromY, dx, dy) {
  if (!(abs(dx) <= LONGEST_MOVE && abs(dy) <= LONGEST_MOVE)) {
    throw new RangeError(`cannot slide by (${dx}, ${dy})`);
  }
  const [mover, length] = [new Mover(world, shape, types), lengthOf(dx, dy)];
  const [startX, startY, startDepth] = mover.startingPlace(fromX, fromY, length);
  if (mover.isBuried && length) {
    mover.noteSides(dx / length, dy / length);
    return { x: startX, y: startY, sideX: mover.sideX, sideY: mover.sideY };
  }

  let [x, y, vx, vy, timeLeft] = [startX, startY, dx, dy, 1];
  let [isXFree, isYFree, isWedged] = [true, true, false];
  /** @type {Box[]} What it has met since it last got anywhere. */
  let pressed = [];
  for (let turn = 0; ; turn++) {
    if (turn === MOST_TURNS) {
      isXFree = isYFree = false;
      break;
    }
    const speed = lengthOf(vx, vy);
    if (!speed) break;
    const [ux, uy] = [vx / speed, vy / speed];
    const met = mover.firstInTheWay(x, y, ux, uy, speed * timeLeft);
    if (!met) {
      [x, y] = [x + vx * timeLeft, y + vy * timeLeft];
      break;
    }
    const [{ distance, nx, ny }, box] = met;
    [x, y] = [x + ux * distance, box.oneWay ? box.top : y + uy * distance];
    timeLeft = max(timeLeft - distance / speed, 0);
    [isXFree, isYFree] = [isXFree && !nx, isYFree && !ny];
    mover.noteSides(-nx, -ny);
    if (distance > mover.noise(x, y)) pressed = [];
    if (pressed.some((other) => !compareBoxes(other, box))) {
      mover.noteSides(dx / length, dy / length);
      [isXFree, isYFree, isWedged] = [false, false, true];
      break;
    }
    pressed.push(box);
    const into = min(dx * nx + dy * ny, 0);
    [vx, vy] = [dx - into * nx, dy - into * ny];
  }

  let rest = mover.atRest(isXFree ? startX + dx : x, isYFree ? startY + dy : y, dx, dy);
  if (rest[2] && isWedged) rest = mover.backedOut(rest[0], rest[1], startX, startY) ?? rest;
  const { sideX, sideY } = mover;
  [x, y] = rest;
  const gain = (x - startX) * dx + (y - startY) * dy;
  const isStill = abs(x - startX) + abs(y - startY) <= 64 * mover.noise(x, y);
  const isDeeper = rest[2] > max(startDepth, mover.skin(x, y));
  if (isDeeper || ((sideX || sideY) && (gain <= 0 || isStill))) [x, y] = [startX, startY];
  return { x, y, sideX, sideY };
}

/** What a coordinate's field does to a number. */
class Rounding {
  /** @param {ValueType} type */
  constructor({ step, format }) {
    this.step = step ?? 0;
    this.share = format === "f32" ? 2 ** -24 : 0;
  }

  /** @param {number} number */
  nearest(number) {
    if (this.step) return (number / this.step + 1.5 * 2 ** 52 - 1.5 * 2 ** 52) * this.step;
    const scaled = number * 536870913;
    return this.share ? scaled - (scaled - number) : number;
  }

  /** @type {(number: number, noise: number) => number[]} The nearest, and its neighbours. */
  around(number, noise) {
    const middle = this.nearest(number);
    const gap = this.step + abs(middle) * this.share * 1.25 + noise;
    return [middle, this.nearest(middle - gap), this.nearest(middle + gap)];
  }
}

/** A shape as a point, among solids that are grown by its size. */
class Mover {
  sideX = 0;
  sideY = 0;
  /** Whether its centre is in a solid tile, with no way out. */
  isBuried = false;
  #world;
  #shape;
  #across;
  #down;
  #size;
  /** The area that `#boxes` is good for. */
  #known = [0, 0, -1, -1];
  /** @type {Box[]} */
  #boxes = [];
  #cameFrom = Infinity;

  /**
   * @param {Surroundings} world
   * @param {Shape} shape
   * @param {ValueType[]} types
   */
  constructor(world, shape, types) {
    this.#world = world;
    this.#shape = shape;
    this.#across = new Rounding(types[0]);
    this.#down = new Rounding(types[1]);
    this.#size = max(shape.width, shape.height);
  }

  /** @type {(x: number, y: number) => number} */
  noise(x, y) {
    return (abs(x) + abs(y) + this.#size) * NOISE;
  }

  /** @type {(x: number, y: number) => number} An overlap no deeper may be the fault of rounding. */
  skin(x, y) {
    const [across, down, { width, height }] = [this.#across, this.#down, this.#shape];
    const share = max(abs(x), abs(y)) * max(across.share, down.share);
    const rounding = max(across.step, down.step) / 2 + share;
    return min(rounding + 16 * this.noise(x, y), min(width, height) / 4);
  }

  /** @type {(ux: number, uy: number) => void} */
  noteSides(ux, uy) {
    if (abs(ux) > 0.7) this.sideX = Math.sign(ux);
    if (abs(uy) > 0.7) this.sideY = Math.sign(uy);
  }

  /** @type {(...ray: number[]) => [Entry, Box] | undefined} */
  firstInTheWay(x, y, ux, uy, length) {
    const [skin, noise, { tiling }] = [this.skin(x, y), this.noise(x, y), this.#world];
    let leg = LEG * (tiling ? min(tiling[2], tiling[3]) : this.#size);
    /** @type {[Entry, Box] | undefined} */
    let first;
    for (let done = 0, least = Infinity; done < length && !first; ) {
      const until = min(done + leg, length);
      const [x0, y0, x1, y1] = [x + ux * done, y + uy * done, x + ux * until, y + uy * until];
      for (const box of this.#boxesIn(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))) {
        const allowed = holds(box, x, y) ? max(skin, depthIn(box, x, y)[0] + noise) : skin;
        const entry = box.oneWay
          ? landingOn(box, x, y, ux, uy, skin)
          : entryInto(box, x, y, ux, uy, allowed);
        if (!entry || entry.throughSkin > until) continue;
        const rank = entry.throughSkin + (entry.isCorner ? 16 * noise : 0);
        if (rank < least) [first, least] = [[entry, box], rank];
      }
      [done, leg] = [until, tiling ? leg : 2 * leg];
    }
    return first;
  }

  /** @type {(x: number, y: number) => number[]} Its worst overlap, or 0, and the way out. */
  #deepest(x, y) {
    let worst = [0, 0, 0];
    for (const box of this.#boxesIn(x, y, x, y)) {
      if (!holds(box, x, y)) continue;
      if (box.oneWay && !landingOn(box, x, max(y, this.#cameFrom), 0, 1, this.skin(x, y))) continue;
      const overlap = box.oneWay ? [y - box.top, 0, -1] : depthIn(box, x, y);
      if (overlap[0] > worst[0]) worst = overlap;
    }
    return worst;
  }

  /**
   * The nearest place that x and y can hold with the least overlap, and that overlap.
   * @type {(x: number, y: number, dx: number, dy: number) => number[]}
   */
  atRest(x, y, dx, dy) {
    const [heldX, heldY] = [this.#across.nearest(x), this.#down.nearest(y)];
    let best = [heldX, heldY, this.#deepest(heldX, heldY)[0]];
    if (!best[2] || this.#deepest(x, y)[0] > 3 * this.skin(x, y)) return best;
    for (let push = 0; push < 3; push++) {
      const [depth, nx, ny] = this.#deepest(x, y);
      if (!depth || depth > 3 * this.skin(x, y)) break;
      [x, y] = [x + nx * depth, y + ny * depth];
      if (dx * nx + dy * ny < 0) this.noteSides(-nx, -ny);
    }
    const noise = this.noise(x, y) / 16;
    const [xs, ys] = [this.#across.around(x, noise), this.#down.around(y, noise)];
    const places = xs.flatMap((px) =>
      ys.map((py) => {
        const axesMoved = Number(px !== xs[0]) + Number(py !== ys[0]);
        return [axesMoved, (px - x) * (px - x) + (py - y) * (py - y), py, px];
      }),
    );
    for (const [, , py, px] of places.sort(compareRows)) {
      const [depth] = this.#deepest(px, py);
      if (!depth) return [px, py, 0];
      if (depth < best[2] - 8 * noise) best = [px, py, depth];
    }
    return best;
  }

  /**
   * A sharp wedge's tip has no free place that x and y can hold, but a little back has.
   * @type {(x: number, y: number, fromX: number, fromY: number) => number[] | null}
   */
  backedOut(x, y, fromX, fromY) {
    const way = lengthOf(fromX - x, fromY - y);
    for (let tries = way ? 6 : 0, back = this.skin(x, y); tries; tries--) {
      back = min(2 * back, way);
      const place = this.atRest(
        x + ((fromX - x) * back) / way,
        y + ((fromY - y) * back) / way,
        0,
        0,
      );
      if (!place[2]) return place;
    }
    return null;
  }

  /** @type {(x: number, y: number, length: number) => number[]} At rest, and out of any solid. */
  startingPlace(x, y, length) {
    if (this.#world.tiling) {
      const [columns, rows, width, height] = this.#world.tiling;
      [x, y] = [min(max(x, 0), columns * width), min(max(y, 0), rows * height)];
    }
    const reach = min(length, this.#size);
    this.#boxesIn(x - reach, y - reach, x + reach, y + reach);
    const [depth] = this.#deepest(x, y);
    if (depth > this.skin(x, y)) [x, y] = this.#wayOut(x, y, depth);
    this.#cameFrom = y;
    return this.atRest(x, y, 0, 0);
  }

  /** @type {(x: number, y: number, depth: number) => number[]} The nearest free place, if any. */
  #wayOut(x, y, depth) {
    const size = Math.max(this.#size, ...(this.#world.tiling?.slice(2) ?? []));
    const [farthest, margin] = [2 * depth + FARTHEST_ESCAPE * size, -this.noise(x, y)];
    for (let reach = 2 * depth; ; reach = min(max(2 * reach, this.#size / 4), farthest)) {
      const area = [x - reach, y - reach, x + reach, y + reach];
      const walls = this.#boxesIn(...area).filter((box) => !box.oneWay && isIn(box, area));
      const barriers = this.#barriers(walls, x, y);
      const entities = walls.filter(({ id }) => id);
      const isCrowded =
        entities.length > CROWD || entities.filter((box) => this.#isAlike(box)).length > PILE;
      for (const [distance, atY, atX] of isCrowded ? [] : waysOut(walls, x, y, reach)) {
        if (!this.#isFree(walls, atX, atY)) continue;
        const [ux, uy] = [(atX - x) / distance, (atY - y) / distance];
        const entries = barriers.map((box) => entryInto(box, x, y, ux, uy, margin));
        if (!entries.some((entry) => entry && entry.throughSkin < distance)) return [atX, atY];
      }
      if (isCrowded || reach >= farthest || walls.length > MOST_IN_ESCAPE) {
        const buriedIn = new Set(walls.map(({ id }) => id));
        for (const { id } of barriers) buriedIn.delete(id);
        this.isBuried = buriedIn.has(0);
        return entities.length && !this.isBuried ? this.#wayThrough(x, y, buriedIn) : [x, y];
      }
    }
  }

  /**
   * Out of a pile, between those of its own shape.
   * @type {(x: number, y: number, buriedIn: Set<number>) => number[]}
   */
  #wayThrough(x, y, buriedIn) {
    const [across, down] = [this.#shape.width / 2, this.#shape.height / 2];
    const [steps, noise] = [2 * FARTHEST_ESCAPE, 64 * this.noise(x, y)];
    const [left, top] = [x - steps * across, y - steps * down];
    const [taken, closed] = [new Set(), new Set([`${steps},${steps}`])];
    for (const box of this.#boxesIn(left, top, x + steps * across, y + steps * down)) {
      if (box.oneWay) continue;
      const marks = buriedIn.has(box.id) || this.#isAlike(box) ? taken : closed;
      const rows = stepsBetween(box.top + noise - top, box.bottom - noise - top, down);
      for (const column of stepsBetween(box.left + noise - left, box.right - noise - left, across))
        for (const row of rows) marks.add(`${column},${row}`);
    }
    const flood = [[steps, steps]];
    for (const [column, row] of flood) {
      for (const at of [
        [column, row - 1],
        [column - 1, row],
        [column + 1, row],
        [column, row + 1],
      ]) {
        if (closed.has(`${at}`) || at.some((each) => each < 0 || each > 2 * steps)) continue;
        if (!taken.has(`${at}`)) return [left + at[0] * across, top + at[1] * down];
        closed.add(`${at}`);
        flood.push(at);
      }
    }
    return [x, y];
  }

  /** @type {(box: Box) => boolean} Whether it is an entity with the mover's own solid shape. */
  #isAlike(box) {
    const { width, height, radius, solid } = this.#shape;
    const off = abs(box.right - box.left - 2 * width) + abs(box.bottom - box.top - 2 * height);
    return box.id > 0 && solid && box.radius === 2 * radius && off <= this.noise(box.left, box.top);
  }

  /** @type {(walls: Box[], x: number, y: number) => boolean} */
  #isFree(walls, x, y) {
    if (this.#world.tiling) {
      const [columns, rows, width, height] = this.#world.tiling;
      if (!(x > 0 && x < columns * width && y > 0 && y < rows * height)) return false;
    }
    return walls.every((box) => depthIn(box, x, y)[0] <= 8 * this.noise(x, y));
  }

  /**
   * At their true size, the solids that its centre is not in, and so may not cross on its way out.
   * @type {(walls: Box[], x: number, y: number) => Box[]}
   */
  #barriers(walls, x, y) {
    const { width, height, radius } = this.#shape;
    const solids = walls.map((box) => ({
      ...box,
      left: box.left + width / 2,
      top: box.top + height / 2,
      right: box.right - width / 2,
      bottom: box.bottom - height / 2,
      radius: max(box.radius - radius, 0),
    }));
    const buriedIn = solids.filter((box) => depthIn(box, x, y)[0] >= -2 * this.noise(x, y));
    return solids.filter((box) => !buriedIn.some(({ id }) => id === box.id));
  }

  /** @type {(...area: number[]) => Box[]} At least those that its centre could meet in an area. */
  #boxesIn(x0, y0, x1, y1) {
    const known = this.#known;
    if (known[0] <= x0 && known[1] <= y0 && x1 <= known[2] && y1 <= known[3]) return this.#boxes;
    const [spare, shape] = [4 * this.skin(x0, y0), this.#shape];
    const area = [x0 - spare, y0 - spare, x1 + spare, y1 + spare];
    const [across, down] = [shape.width / 2, shape.height / 2];
    const [left, top, right, bottom] = [
      area[0] - across,
      area[1] - down,
      area[2] + across,
      area[3] + down,
    ];
    const boxes = [...this.#runsOfTiles(left, top, right, bottom)];
    for (const [solid, x, y, id] of this.#world.solids(left, top, right, bottom)) {
      const [wide, tall, oneWay] = [
        solid.width / 2 + across,
        solid.height / 2 + down,
        solid.one_way,
      ];
      const radius = oneWay ? 0 : solid.radius + shape.radius;
      boxes.push({
        left: x - wide,
        top: y - tall,
        right: x + wide,
        bottom: y + tall,
        radius,
        oneWay,
        id,
      });
    }
    this.#known = area;
    this.#boxes = boxes.filter((box) => isIn(box, area)).sort(compareBoxes);
    return this.#boxes;
  }

  /**
   * A box for each run of like tiles in a row. A ring of solid ones surrounds the map.
   * @type {(...area: number[]) => Iterable<Box>}
   */
  *#runsOfTiles(left, top, right, bottom) {
    if (!this.#world.tiling) return;
    const [columns, rows, width, height] = this.#world.tiling;
    const [across, down] = [this.#shape.width / 2, this.#shape.height / 2];
    const [first, last] = [max(floor(left / width), -1), min(floor(right / width), columns)];
    for (let row = max(floor(top / height), -1); row <= min(floor(bottom / height), rows); row++) {
      for (let column = first, start = first, run = OPEN; column <= last + 1; column++) {
        const isOnMap = column >= 0 && column < columns && row >= 0 && row < rows;
        const kind = column > last ? OPEN : isOnMap ? this.#world.tile(column, row) : SOLID;
        if (kind === run) continue;
        if (run !== OPEN) {
          yield {
            left: start * width - across,
            top: row * height - down,
            right: column * width + across,
            bottom: (row + 1) * height + down,
            radius: run === SOLID ? this.#shape.radius : 0,
            oneWay: run === ONE_WAY,
            id: 0,
          };
        }
        [start, run] = [column, kind];
      }
    }
  }
}

/** @type {(a: number[], b: number[]) => number} As Python orders tuples. */
function compareRows(a, b) {
  return a.reduce((order, each, n) => order || each - b[n], 0);
}

/** @type {(a: Box, b: Box) => number} */
function compareBoxes(a, b) {
  const bySides = a.left - b.left || a.top - b.top || a.right - b.right || a.bottom - b.bottom;
  return bySides || a.radius - b.radius || Number(a.oneWay) - Number(b.oneWay) || a.id - b.id;
}

/** @type {(box: Box, x: number, y: number) => boolean} */
function holds(box, x, y) {
  return box.left < x && x < box.right && box.top < y && y < box.bottom;
}

/** @type {(box: Box, area: number[]) => boolean} */
function isIn(box, [left, top, right, bottom]) {
  return box.left <= right && box.right >= left && box.top <= bottom && box.bottom >= top;
}

/** @type {(low: number, high: number, step: number) => number[]} */
function stepsBetween(low, high, step) {
  const first = max(floor(low / step) + 1, 0);
  const length = min(floor(high / step), 4 * FARTHEST_ESCAPE) + 1 - first;
  return Array.from({ length }, (_, n) => first + n);
}

/** @type {typeof entryInto} */
function landingOn(box, x, y, ux, uy, skin) {
  if (uy <= 0 || y > box.top + 3 * skin) return null;
  const distance = max((box.top - y) / uy, 0);
  const isOver = box.left + skin < x + ux * distance && x + ux * distance < box.right - skin;
  return isOver ? { throughSkin: distance, isCorner: false, distance, nx: 0, ny: -1 } : null;
}

/**
 * The distance, y and x of each place within reach that could be the nearest free one.
 * @type {(walls: Box[], x: number, y: number, reach: number) => number[][]}
 */
function waysOut(walls, x, y, reach) {
  /** @type {(byDistance: number[][]) => number[][]} */
  const nearest = (byDistance) =>
    inOrder(byDistance.filter(([distance]) => distance <= reach)).slice(0, MOST_EDGES);
  /** @type {(sides: number[], from: number) => number[]} */
  const nearestSides = (sides, from) =>
    nearest(sides.map((at) => [abs(at - from), at])).map(([, at]) => at);
  const xs = nearestSides(
    walls.flatMap((box) => [box.left, box.right]),
    x,
  );
  const ys = nearestSides(
    walls.flatMap((box) => [box.top, box.bottom]),
    y,
  );
  const rims = walls
    .flatMap(corners)
    .map(([cx, cy, r]) => [abs(lengthOf(x - cx, y - cy) - r), cx, cy, r]);
  const places = [x, ...xs].flatMap((atX) => [y, ...ys].map((atY) => [atX, atY]));
  /** @type {number[][]} */
  const circles = [];
  for (const [, cx, cy, radius] of nearest(rims)) {
    const distance = lengthOf(x - cx, y - cy);
    if (distance) {
      places.push([cx + ((x - cx) / distance) * radius, cy + ((y - cy) / distance) * radius]);
    }
    for (const at of xs)
      for (const half of halfChords(radius, at - cx)) places.push([at, cy + half]);
    for (const at of ys)
      for (const half of halfChords(radius, at - cy)) places.push([cx + half, at]);
    for (const [fromX, fromY, from] of circles) {
      const apart = lengthOf(cx - fromX, cy - fromY);
      const [ux, uy] = [(cx - fromX) / apart, (cy - fromY) / apart];
      const along = (apart + ((from - radius) * (from + radius)) / apart) / 2;
      for (const half of apart ? halfChords(from, along) : []) {
        places.push([fromX + ux * along - uy * half, fromY + uy * along + ux * half]);
      }
    }
    circles.push([cx, cy, radius]);
  }
  const ways = places.map(([px, py]) => [lengthOf(px - x, py - y), py, px]);
  return inOrder(ways.filter(([distance]) => distance > 0 && distance <= reach));
}

/** @type {(rows: number[][]) => number[][]} Sorted, and each once. */
function inOrder(rows) {
  return rows.sort(compareRows).filter((row, n) => !n || compareRows(row, rows[n - 1]));
}

/** @type {(box: Box) => number[][]} The centre and radius of each, if they are round. */
function corners(box) {
  const { radius } = box;
  if (!radius) return [];
  const [left, top] = [box.left + radius, box.top + radius];
  const [right, bottom] = [box.right - radius, box.bottom - radius];
  const noise = (abs(left) + abs(top) + radius) * NOISE;
  const xs = right - left > noise ? [left, right] : [left];
  const ys = bottom - top > noise ? [top, bottom] : [top];
  return xs.flatMap((x) => ys.map((y) => [x, y, radius]));
}

/** @type {(radius: number, offset: number) => number[]} Where a line crosses a circle. */
function halfChords(radius, offset) {
  if (abs(offset) > radius) return [];
  const half = Math.sqrt((radius - offset) * (radius + offset));
  return [-half, half];
}
