/** A swarm's members as dots, and which of them is under the pointer. */

import { origins, Playback } from "../../playback.js";
import * as dirty from "../dirty.js";
import { eachWithin, rectsOf } from "../dots.js";
import { Palette } from "../palette.js";
import { isExposed } from "../raycast.js";
import { readerFor } from "../reconcile.js";
import { contextOf, entityOf, fromScreen, screenScale, Widget } from "../widget.js";

/** @import {Command, Origin, Points as Shown, Shape} from "../draw.js" */
/** @import {Point} from "../geometry.js" */
/** @import {Material} from "../materials.js" */
/** @import {Block, Leg} from "../../playback.js" */

const EVERYWHERE = 2 ** 32; // as its box, so that it is never culled
const [MOUSE_REACH, FINGER_REACH] = [6, 22]; // density-independent units

/** Its places are the world's, wherever the nodes around it lie. */
export class Points extends Widget {
  /** @type {Playback | undefined} */
  #playback;
  /** @type {Leg | undefined} */
  #leg;
  #progress = 1;
  /** @type {Shown | undefined} Its columns last as long as the leg and the properties. */
  #shown;
  /** @type {ArrayLike<number>} Of its rows. */
  #ids = [];

  get defaults() {
    return { ignore_layout: true, width: EVERYWHERE, height: EVERYWHERE, diameter: 2 };
  }

  get #isMoving() {
    return this.#shown?.fromX !== this.#shown?.x;
  }

  changed() {
    const [reader, entity] = [readerFor(this), entityOf(this) ?? 0];
    /** @type {(name: string) => any} */
    const read = (name) => name && reader.read(entity, name);
    /** @type {Block} */
    const block = [read("ids"), read("x"), read("y"), read(this.props.color_by) ?? null];
    if (!(block[0] && block[1] && block[2])) return;
    const { host } = contextOf(this);
    const now = host.localTime();
    this.#playback ??= new Playback(block, now, 1 / host.sendRate(entity));
    this.#playback.add(block, now, !host.worldSpeed());
    if (this.tick()) this.tree.animate(this);
  }

  tick() {
    if (!this.#playback) return false;
    const [leg, progress] = this.#playback.advance(contextOf(this).host.localTime());
    if (leg !== this.#leg) dirty.vertices(this);
    else if (progress !== this.#progress && this.#isMoving) dirty.material(this);
    this.#leg = leg;
    this.#progress = progress;
    return progress < 1;
  }

  shapes() {
    if (!this.#leg) return [];
    const { palette: stops, range, snap = Infinity, diameter: size } = this.props;
    const [ids, x, y, values] = this.#leg.after;
    this.#ids = ids;
    const palette = values && new Palette(stops, range, contextOf(this).colors);
    const colors = palette?.table ?? Uint8Array.from(this.color("color"));
    const levels = palette ? palette.indexes(values) : new Uint8Array(x.length);
    const [fromX, fromY] = origins(this.#leg, snap);
    this.#shown = {
      op: "Points",
      x,
      y,
      fromX,
      fromY,
      progress: 1,
      size,
      colors,
      levels,
      opacity: 1,
    };
    return [];
  }

  /** @internal @type {(mesh: Shape[], material: Material) => Command[]} */
  _paint(_mesh, { opacity }) {
    if (!this.#shown) return [];
    this.#shown = { ...this.#shown, progress: this.#isMoving ? this.#progress : 1, opacity };
    return this.#shown.levels.length && opacity ? [this.#shown] : [];
  }

  /** @internal */
  get _blocksPointer() {
    return this.enabled && Object.keys(this.props).some((name) => name.startsWith("on_"));
  }

  /**
   * Beside a dot, it gives way to a swarm that has a nearer one.
   * @internal @type {(x: number, y: number) => boolean}
   */
  _covers(x, y) {
    const { gap } = this.#nearest([x, y]);
    const isNearer = (/** @type {Widget} */ each) =>
      each !== this && #leg in each && isExposed(each, x, y) && each.#nearest([x, y]).gap < gap;
    return gap < Infinity && ![...contextOf(this).scene.swarms].some(isNearer);
  }

  /** @internal @type {(at: Point) => number | null} */
  _memberAt(at) {
    return this.#nearest(fromScreen(this, at)).id;
  }

  /** @param {Point} at How far the nearest dot's edge is, if that dot is within reach, and its id. */
  #nearest([x, y]) {
    const found = { gap: Infinity, id: /** @type {number | null} */ (null) };
    if (!this.#shown) return found;
    const radius = this.#shown.size / 2;
    const units = contextOf(this).hasTouch ? FINGER_REACH : MOUSE_REACH;
    let reach = Math.max(radius, (units * this.tree.density) / screenScale(this));
    eachWithin(this.#shown, [x - reach, y - reach, x + reach, y + reach], (row, across, down) => {
      const distance = Math.hypot(across - x, down - y);
      // A clip or a mask may hide one that is beside the pointer.
      if (distance > reach || (distance > radius && !isExposed(this, across, down))) return;
      reach = distance; // of two in one place, the one on top
      Object.assign(found, { gap: Math.max(0, distance - radius), id: this.#ids[row] });
    });
    return found;
  }
}

/** @type {(commands: readonly Command[], screen: Point) => Command[]} With a Rect for each point that shows. */
export function withoutPoints(commands, screen) {
  /** @type {Origin} */
  let origin;
  return commands.flatMap((command) => {
    if (command.op === "Origin") origin = command;
    return command.op === "Points" ? rectsOf(command, origin, screen) : [command];
  });
}
