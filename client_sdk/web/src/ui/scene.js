/** Sorts the layers, aims the cameras and joins the draw list. */

import { compareLists } from "../values/equality.js";
import { Viewpoint } from "./canvas.js";
import { steady } from "./geometry.js";
import { CONTROLLER, OURS, POINTS, STICK } from "./nodes/node.js";
import { bounds, hitsIn, reaches } from "./raycast.js";
import { commands } from "./rebuild.js";
import { lineage } from "./widget.js";

/** @import {Command} from "./draw.js" */
/** @import {Point} from "./geometry.js" */
/** @import {Eye} from "./maps/fog.js" */
/** @import {MapView} from "./maps/view.js" */
/** @import {Widget} from "./widget.js" */

const SOUND = `${OURS}Sound`;
const OVERDRAW = 32; // how far a shadow or an overflowing text may reach past its node, in units
const FOG = "#06081299";
const MAP_LAYER = 100; // the map lies just under `layer: -100`, and its `over` layers just above 100

/** @typedef {readonly [entity: number, radius: number, isBlockedByWalls: boolean]} Watch */

/** @param {Widget} widget */
function treeOrder(widget) {
  return lineage(widget)
    .map((each) => each._index)
    .reverse();
}

/**
 * @param {Widget} a
 * @param {Widget} b
 */
export function inTreeOrder(a, b) {
  return compareLists(treeOrder(a), treeOrder(b));
}

export class Scene {
  /** The draw list is out of date. */
  dirty = true;
  /** @type {Map<number, number[]>} */
  positions = new Map();
  /** @type {Widget[]} Those that a camera or the screen shows, back to front. */
  layers = [];
  /** @type {Widget | null} The topmost layer that keys cannot leave. */
  trap = null;
  /** @type {Set<Widget>} */
  keys = new Set();
  /** @type {Set<Widget>} Hidden ones too. */
  controllers = new Set();
  /** @type {Set<Widget>} */
  sounds = new Set();
  /** @type {Set<Widget>} */
  sticks = new Set();
  /** @type {Set<Widget>} */
  swarms = new Set();
  /** @type {Widget | null} */
  autofocus = null;
  /** @type {Map<Widget, Point>} Nodes being dragged, and how far in pixels. */
  dragOffsets = new Map();
  /** @type {Viewpoint} */
  defaultCamera = /** @type {any} */ (null);
  /** The main one: it shows the looks, and hears the ground. */
  camera = this.defaultCamera;
  /** @type {Map<number, number>} By rider. */
  carriers = new Map();
  /** @type {MapView | null} */
  map = null;
  showsMap = true;
  /** @type {readonly Watch[] | null} What the player sees from. Null if it sees all. */
  watches = null;
  /** How many layers lie below the map, and below its `over` layers. */
  #mapAt = [0, 0];
  /** @type {Map<Widget, number[] | null>} With their cached sort keys. */
  #layers = new Map();
  /** @type {Set<Viewpoint>} */
  #cameras = new Set();
  #sorted = false;

  /**
   * Note that a widget has come, gone or changed its place in the order.
   * @param {Widget} widget
   */
  track(widget) {
    const { visible: active } = widget;
    let moved = true;
    if (active && widget._layer === widget) this.#layers.set(widget, null);
    else moved = this.#layers.delete(widget);
    if (widget instanceof Viewpoint) {
      enter(this.#cameras, widget, active);
      for (const layer of this.#layers.keys()) this.#layers.set(layer, null);
      moved = true;
    } else if (widget.node.type === "Key") enter(this.keys, widget, active);
    else if (widget.node.type === CONTROLLER) {
      enter(this.keys, widget, active);
      enter(this.controllers, widget, !widget._removed);
    } else if (widget.node.type === SOUND) enter(this.sounds, widget, active);
    else if (widget.node.type === STICK) enter(this.sticks, widget, active);
    else if (widget.node.type === POINTS) enter(this.swarms, widget, active);
    if (moved) [this.#sorted, this.dirty] = [false, true];
    if (active && widget.props.autofocus) this.autofocus = widget;
  }

  /** @param {Viewpoint} camera */
  useByDefault(camera) {
    this.defaultCamera = this.camera = camera;
    this.#cameras.delete(camera);
  }

  overlays() {
    return [...this.#layers.keys()].filter((each) => each._isSpace && each._isScreen);
  }

  /** Note that siblings have changed places. Their order breaks ties between layers. */
  reordered() {
    this.#sorted = false;
  }

  update() {
    if (!this.#sorted) this.#sort();
    if (!this.dirty) return;
    for (const camera of this.#cameras.size ? this.#cameras : [this.defaultCamera]) camera.aim();
  }

  #sort() {
    this.#sorted = true;
    const cameras = [...this.#cameras].sort(
      (a, b) => (a.props.depth ?? 0) - (b.props.depth ?? 0) || inTreeOrder(a, b),
    );
    this.camera = cameras[0] ?? this.defaultCamera;
    const named = new Map(cameras.map((camera) => [camera.name, camera]));
    const keyed = [];
    for (let [layer, key] of this.#layers) {
      if (!key || layer.parent) {
        key = this.#sortKey(layer, named);
        this.#layers.set(layer, key);
      }
      if (key.length) keyed.push({ layer, key });
    }
    this.layers = keyed.sort((a, b) => compareLists(a.key, b.key)).map(({ layer }) => layer);
    const depth = this.camera.props.depth ?? 0;
    const own = keyed.filter(({ key }) => key[0] === 0 && key[1] === depth);
    this.#mapAt = [
      own.filter(({ key }) => key[2] < -MAP_LAYER).length,
      own.filter(({ key }) => key[2] <= MAP_LAYER).length,
    ];
    this.trap = this.layers.findLast((each) => "trap" in each.props) ?? null;
  }

  /**
   * The key is empty for a layer that no camera sees.
   * @type {(layer: Widget, named: Map<string | null, Viewpoint>) => number[]}
   */
  #sortKey(layer, named) {
    const { _space: space } = layer;
    const sorter = lineage(layer).find((each) => "order" in each.props || each === space) ?? space;
    const order = sorter.props.order ?? 0;
    space.camera = null;
    if (!space.inWorld) return [1, 0, 0, order, 0, 0, ...treeOrder(layer)];
    const camera = "camera" in space.props ? named.get(space.props.camera) : this.camera;
    space.camera = camera ?? null;
    const distance = space.props.distance ?? 0;
    if (!camera || distance < 0 || distance > (camera.props.far ?? Infinity)) return [];
    const sortingLayer = sorter.props.layer ?? space.props.layer ?? 0;
    const isLook = layer._scope.entity === null ? 0 : 1;
    return [
      0,
      camera.props.depth ?? 0,
      sortingLayer,
      order,
      -distance,
      isLook,
      ...treeOrder(layer),
    ];
  }

  /** @param {Iterable<readonly number[]>} moved */
  move(moved) {
    for (const entry of moved) {
      const at = this.positions.get(entry[0]);
      if (at && (at[0] !== entry[1] || at[1] !== entry[2])) {
        at[0] = entry[1];
        at[1] = entry[2];
        this.dirty = true;
      }
    }
  }

  /**
   * @param {number} width
   * @param {number} height
   */
  draw(width, height) {
    this.dirty = false;
    /** @type {Command[]} */
    const drawn = [];
    const { layers, map } = this;
    if (map) {
      const [under, over] = this.#mapAt;
      const { view } = this.camera;
      const shown = this.showsMap ? map : null;
      this.#draw(layers.slice(0, under), width, height, drawn);
      for (const command of shown?.under(view, [width, height]) ?? []) drawn.push(command);
      this.#draw(layers.slice(under, over), width, height, drawn);
      for (const command of shown?.over(view, [width, height]) ?? []) drawn.push(command);
      drawn.push(...this.#fog(map, [width, height]));
      this.#draw(layers.slice(over), width, height, drawn);
    } else this.#draw(layers, width, height, drawn);
    for (const [widget, [shiftX, shiftY]] of this.dragOffsets) {
      if (!widget.visible) continue;
      const [scale, , , , x, y] = widget._space.toScreen;
      drawn.push({ op: "Origin", x: x + shiftX, y: y + shiftY, scale });
      for (const command of commands(widget)) drawn.push(command);
    }
    return drawn;
  }

  /** @type {(layers: Widget[], width: number, height: number, drawn: Command[]) => void} */
  #draw(layers, width, height, drawn) {
    const snaps = this.map !== null || this.carriers.size > 0;
    for (const layer of layers) {
      const { camera, at, scale: overlayScale, parent, _scope: scope } = layer._space;
      const scale = camera ? camera.view[2] : overlayScale;
      const snapped = snaps && this.inPixels(at, scale, parent ? null : scope.entity);
      const x = camera ? camera.view[0] + (snapped ? snapped[0] : at[0] * scale) : 0;
      const y = camera ? camera.view[1] + (snapped ? snapped[1] : at[1] * scale) : 0;
      if (camera) {
        const box = bounds(layer);
        if (x + (box[2] + OVERDRAW) * scale < 0 || x + (box[0] - OVERDRAW) * scale > width)
          continue;
        if (y + (box[3] + OVERDRAW) * scale < 0 || y + (box[1] - OVERDRAW) * scale > height)
          continue;
      }
      const own = commands(layer);
      if (own.length) drawn.push({ op: "Origin", x, y, scale });
      for (const command of own) drawn.push(command);
    }
  }

  /**
   * Return how far from the world's origin a place is drawn, or the entity that is there.
   *
   * It is a whole number of pixels from its carrier, or from the map. Were each rounded by itself,
   * one would tremble against the other.
   * @type {(at: Point, scale: number, entity: number | null) => Point}
   */
  inPixels(at, scale, entity) {
    const carrier = this.carriers.get(entity ?? 0) ?? 0;
    const base = this.positions.get(carrier);
    if (base) {
      const [x, y] = this.inPixels(base, scale, carrier);
      return [x + steady((at[0] - base[0]) * scale), y + steady((at[1] - base[1]) * scale)];
    }
    const [x, y] = [at[0] * scale, at[1] * scale];
    return this.map ? [steady(x), steady(y)] : [x, y];
  }

  /** @type {(map: MapView, screen: Point) => Command[]} */
  #fog(map, screen) {
    if (!this.watches || !this.camera.props.fog) return [];
    const eyes = this.watches.flatMap(([entity, radius, isBlocked]) => {
      const at = this.positions.get(entity);
      return at ? [/** @type {Eye} */ ([at[0], at[1], radius, isBlocked])] : [];
    });
    return map.fog(this.camera.view, screen, this.camera.color("fog", FOG), eyes);
  }

  /**
   * Yield what is under a point of the screen, front to back.
   * @param {number} x
   * @param {number} y
   */
  *hits(x, y) {
    const { layers } = this;
    for (let i = layers.length - 1; i >= 0; i--) {
      const { camera, at, scale } = layers[i]._space;
      const atX = camera ? (x - camera.view[0]) / camera.view[2] - at[0] : x / scale;
      const atY = camera ? (y - camera.view[1]) / camera.view[2] - at[1] : y / scale;
      if (reaches(layers[i], atX, atY)) yield* hitsIn(layers[i], atX, atY);
    }
  }
}

/**
 * @template T
 * @param {Set<T>} members
 * @param {T} widget
 * @param {boolean} belongs
 */
function enter(members, widget, belongs) {
  if (belongs) members.add(widget);
  else members.delete(widget);
}
