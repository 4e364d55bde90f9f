/** Canvases: where coordinates begin, and what gets sorted. */

import { AXES, clamp } from "./geometry.js";
import { anchor, Need } from "./layout.js";
import { isNumber } from "./nodes/formatting.js";
import { SCREEN_MARGIN } from "./theme.js";
import { contextOf, Widget } from "./widget.js";

/** @import {Matrix, Point} from "./geometry.js" */

/** @type {ReadonlyMap<string, number>} */
const UNITS_PER_INCH = new Map(Object.entries({ cm: 2.54, mm: 25.4, in: 1, pt: 72, pica: 6 }));

/** A camera, as canvases and the scene know it. */
export class Viewpoint extends Widget {
  /** The world's origin on screen, and the scale. */
  view = [0, 0, 1];

  /** Work out `view`. */
  aim() {}

  /** @type {(x: number, y: number) => Point} */
  toLocal(x, y) {
    const [left, top, scale] = this.view;
    return [(x - left) / scale, (y - top) / scale];
  }
}

/** At the root, or with `world`, it starts a space. Elsewhere it fills its parent. */
export class Canvas extends Widget {
  /** Pixels to a unit, for an overlay. */
  scale = 1;
  /** @type {Viewpoint | null} For a canvas in the world. The scene sets it. */
  camera = null;
  /** @type {Point} Where in the world its origin is. */
  at = [0, 0];

  get inWorld() {
    return Boolean(this.props.world) || "camera" in this.props;
  }

  /** @returns {boolean} */
  get _isSpace() {
    return !this.parent || this.inWorld;
  }

  get _isLayer() {
    return this._isSpace || "order" in this.props || super._isLayer;
  }

  /** @returns {boolean} */
  get _isScreen() {
    return !this._space.inWorld;
  }

  get _defaultAnchor() {
    return this._isSpace ? "center" : "fill";
  }

  get _shrinksChildren() {
    return this._isScreen;
  }

  get _childMargin() {
    return this._isScreen ? SCREEN_MARGIN : 0;
  }

  get _dependsOnContent() {
    return !this._isSpace && super._dependsOnContent;
  }

  /** @param {number} axis */
  contentSize(axis) {
    return this._isSpace ? new Need() : super.contentSize(axis);
  }

  changed() {
    contextOf(this).scene.dirty = true;
  }

  /**
   * Size a canvas that is a space.
   * @param {number} axis
   */
  takeRoom(axis) {
    if (this.inWorld) {
      anchor(this, null, axis);
    } else {
      this.scale = this.#overlayScale();
      contextOf(this).scene.dirty = true;
      this._put(axis, 0, this.tree.screen[axis] / this.scale);
    }
  }

  #overlayScale() {
    const { props, tree } = this;
    if ("reference_size" in props && Math.min(...tree.screen) > 0) {
      const [wide, tall] = AXES.map((i) => tree.screen[i] / props.reference_size[i]);
      if (!isNumber(props.match))
        return (props.match === "shrink" ? Math.max : Math.min)(wide, tall);
      const match = clamp(props.match, 0, 1);
      return wide ** (1 - match) * tall ** match;
    }
    const perInch = UNITS_PER_INCH.get(props.unit);
    return perInch ? contextOf(this).dpi / perInch : (props.scale_factor ?? 1) * tree.density;
  }

  /** @returns {Matrix} */
  get toScreen() {
    if (!this.camera) return [this.scale, 0, 0, this.scale, 0, 0];
    const [x, y, scale] = this.camera.view;
    return [scale, 0, 0, scale, x + this.at[0] * scale, y + this.at[1] * scale];
  }

  /** @type {(x: number, y: number) => Point} */
  fromScreen(x, y) {
    const [scale, , , , left, top] = this.toScreen;
    return [(x - left) / scale, (y - top) / scale];
  }
}
