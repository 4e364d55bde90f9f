/** What the widgets of one tree share, and all that they can ask of its other parts. */

import { Bindings } from "./bindings.js";
import { NO_HOST } from "./host.js";
import { COLORS } from "./theme.js";

/** @import {Scope} from "./bindings.js" */
/** @import {Point} from "./geometry.js" */
/** @import {Node} from "./nodes/node.js" */
/** @import {Widget} from "./widget.js" */

/**
 * @typedef {object} SceneLike
 * @property {boolean} dirty
 * @property {Map<number, number[]>} positions
 * @property {Map<Widget, Point>} dragOffsets
 * @property {import("./maps/view.js").MapView | null} map
 * @property {Set<Widget>} swarms
 * @property {(widget: Widget) => void} track
 * @property {() => void} reordered
 * @property {(at: Point, scale: number, entity: number | null) => Point} inPixels
 *
 * @typedef {object} FocusLike
 * @property {Widget | null} selected
 * @property {boolean} visible
 * @property {(widget: Widget | null) => void} select
 * @property {(widget: Widget) => void} reveal
 * @property {() => void} leave
 * @property {(widget: Widget) => boolean} isShutOut
 * @property {(holder: Widget | null) => void} enter
 */

export class Context {
  host = NO_HOST;
  /** @type {Map<string, string>} */
  colors = new Map(Object.entries(COLORS));
  dpi = 96;
  /** @type {readonly string[]} The optional commands that the frontend draws. */
  accepted = [];
  /** The last press was a finger's, so `touchOnly` nodes show. */
  hasTouch = false;
  /** @type {Bindings<Widget>} */
  bindings = new Bindings();
  /** @type {{widget: Widget, start: any, end: string, grant: unknown}[]} The grants that are owed. */
  holds = [];
  // The work that waits for the next rebuild.
  /** @type {Set<Widget>} */
  layouts = new Set();
  /** @type {Set<Widget>} */
  placements = new Set();
  /** @type {Set<Widget>} */
  graphics = new Set();

  /**
   * @param {SceneLike} scene
   * @param {FocusLike} focus
   * @param {(parent: Widget | null, node: Node, scope?: Scope) => Widget} create
   * @param {() => void} rebuild
   * @param {(pointer: number) => Point | null} pointerPosition
   * @param {(key: string) => boolean} isHeld
   */
  constructor(scene, focus, create, rebuild, pointerPosition, isHeld) {
    this.scene = scene;
    this.focus = focus;
    this.create = create;
    this.rebuild = rebuild;
    this.pointerPosition = pointerPosition;
    this.isHeld = isHeld;
  }
}
