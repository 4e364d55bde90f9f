/** A layer of tiles as a heat map. */

import { equal } from "../../values/equality.js";
import * as dirty from "../dirty.js";
import { Rect, WHITE } from "../draw.js";
import { IDENTITY } from "../geometry.js";
import { givenSize, Need } from "../layout.js";
import { asLayer } from "../maps/cells.js";
import { cover, HeatTextures } from "../maps/heat.js";
import { isNumber } from "../nodes/formatting.js";
import { Palette } from "../palette.js";
import { borderShapes, contextOf, ownRect, placementOf, spaceOf, Widget } from "../widget.js";

/** @import {Point} from "../geometry.js" */
/** @import {Layer, Window} from "../maps/cells.js" */

const LONGER_SIDE = 256; // on the screen, if nothing gives it a size
const SMALLEST_RECT = 6; // pixels, for a frontend that knows no textures

export class Tiles extends Widget {
  /** @type {unknown} */
  #coloredBy = null;
  /** @type {HeatTextures | null} */
  #textures = null;
  /** @type {number[] | null} */
  #covered = null;
  #measured = [0, 0];

  get role() {
    return "img";
  }

  /**
   * @internal So that its first cell starts at the world's origin, as a map's does.
   * @returns {string | null}
   */
  get _defaultAnchor() {
    return this.parent === spaceOf(this) ? "top-left" : null;
  }

  /** @internal */
  get _stretches() {
    return super._stretches && !("height" in this.props || "tile_size" in this.props);
  }

  /** @internal @param {string} name */
  _isRedrawnBy(name) {
    return super._isRedrawnBy(name) || ["cells", "palette", "range"].includes(name);
  }

  changed() {
    this.#remeasure();
    this.tree.animate(this);
  }

  /** A camera or a scroll may have brought other cells into view, or changed their size. */
  tick() {
    if (!this.visible) return true;
    this.#remeasure();
    if (!equal(this.#cover(), this.#covered)) dirty.vertices(this);
    return true;
  }

  /** @param {number} axis */
  contentSize(axis) {
    const natural = this.#natural();
    const other = axis ? this.size[0] : givenSize(this.props, 1);
    if (other === null || !natural[0]) return new Need(0, natural[axis]);
    return new Need(0, (other * natural[axis]) / natural[1 - axis]);
  }

  shapes() {
    const { props } = this;
    const { colors, accepted } = contextOf(this);
    /** @type {any[]} */
    const shapes = "color" in props ? [ownRect(this, this.color("color"))] : [];
    const layer = asLayer(props.cells);
    this.#covered = this.#cover();
    const coloredBy = [props.palette, props.range, [...colors.values()]];
    if (!(this.#textures && equal(coloredBy, this.#coloredBy))) {
      this.#textures = new HeatTextures(new Palette(props.palette, props.range, colors));
      this.#coloredBy = coloredBy;
    }
    if (layer && this.#covered) {
      const cell = [this.size[0] / layer.columns, this.size[1] / layer.rows];
      for (const [window, texture] of this.#textures.cut(layer, this.#covered)) {
        const [x, y] = cell.map((length, axis) => length * window[axis]);
        const [width, height] = cell.map((length) => length * window[2] * window[4]);
        const manner = { crisp: true, color: WHITE, matrix: IDENTITY };
        if (!accepted.includes("Tiles"))
          shapes.push(...rects(layer, window, texture.pixels ?? [], cell));
        else shapes.push({ op: "Tiles", x, y, width, height, texture, ...manner });
      }
    }
    return [...shapes, ...borderShapes(this)];
  }

  #remeasure() {
    const natural = this.#natural();
    if (!equal(natural, this.#measured)) dirty.layout(this);
    this.#measured = natural;
  }

  #natural() {
    const layer = asLayer(this.props.cells);
    if (!layer) return [0, 0];
    const counts = [layer.columns, layer.rows];
    let side = this.props.tile_size;
    if (!(isNumber(side) && side > 0)) {
      const { inWorld } = spaceOf(this);
      const data = inWorld && contextOf(this).scene.map?.data;
      if (data && equal(counts, [data.columns, data.rows])) return data.size;
      side = inWorld ? 1 : LONGER_SIDE / Math.max(...counts);
    }
    return counts.map((count) => count * side);
  }

  #cover() {
    const layer = asLayer(this.props.cells);
    if (!layer || Math.min(...this.size) <= 0) return null;
    const cell = [this.size[0] / layer.columns, this.size[1] / layer.rows];
    const { screen } = this.tree;
    const corners = [0, screen[0]].flatMap((x) => [0, screen[1]].map((y) => this.toLocal(x, y)));
    const [xs, ys] = cell.map((length, axis) => corners.map((corner) => corner[axis] / length));
    const [a, b, c, d] = placementOf(this).matrix;
    const pixels = Math.max(cell[0] * Math.hypot(a, b), cell[1] * Math.hypot(c, d));
    const least = contextOf(this).accepted.includes("Tiles") ? 1 : SMALLEST_RECT;
    const shown = [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
    return cover(layer, shown, pixels, least);
  }
}

/** @type {(layer: Layer, window: Window, pixels: ArrayLike<number>, cell: Point) => Rect[]} */
function rects(layer, [left, top, side, , stride], pixels, [width, height]) {
  const found = [];
  for (let n = 0; n < side * side; n++) {
    const color = [0, 1, 2, 3].map((channel) => pixels[4 * n + channel]);
    const [column, row] = [left + (n % side) * stride, top + Math.floor(n / side) * stride];
    const across = Math.min(stride, layer.columns - column);
    const down = Math.min(stride, layer.rows - row);
    if (color[3])
      found.push(Rect(column * width, row * height, across * width, down * height, color));
  }
  return found;
}
