/** Whether a tree has a use for a pointer, a swipe or a wheel. If not, the page around it has. */

import { Viewpoint } from "./canvas.js";
import { PAGE, ScrollView } from "./controls/scroll_view.js";
import { DRAGS, findHandler, route } from "./events.js";
import { apply, clamp } from "./geometry.js";
import { binds } from "./internal.js";
import { MOUSE } from "./nodes/keys.js";
import { lineage, placementOf } from "./widget.js";

/** @import {Point} from "./geometry.js" */
/** @import {UiTree} from "./tree.js" */
/** @import {Widget} from "./widget.js" */

const FOLLOWERS = ["drag_data", "on_down", "on_up", "on_steer", "on_pointer_move"];

/**
 * On the ground, only a Key for a mouse button, or a camera with something to do, takes the pointer.
 * @type {(tree: UiTree, x: number, y: number, isMouse: boolean) => boolean}
 */
export function claimsPointer(tree, x, y, isMouse) {
  const hit = tree._hit(x, y);
  if (!(hit instanceof Viewpoint)) return hit !== null;
  if (isMouse && MOUSE.some((name) => binds(tree, name))) return true;
  const listens = Object.keys(hit.props).some((name) => /^(on_|zoom_range$)/.test(name));
  return hit !== tree._scene.defaultCamera && (listens || Boolean(hit.props.pan));
}

/** @type {(tree: UiTree, x: number, y: number, delta: Point) => boolean} */
export function claimsWheel(tree, x, y, delta) {
  const target = findHandler(tree._hit(x, y), "scroll");
  if (!target || isIdle(tree, target)) return false;
  if (!(target instanceof ScrollView) || "on_scroll" in target.props) return true;
  const { axes } = target;
  return axes.some((axis) => target.hasRoom(axis, delta[axes.length > 1 ? axis : along(delta)]));
}

/** @param {Widget} widget The pixels that a wheel's page scrolls it, or 0 if it has no pages. */
export function pageOf(widget) {
  const [left, top, right, bottom] = widget.screenBox;
  if (widget instanceof ScrollView)
    return PAGE * (widget.axes.includes(1) ? bottom - top : right - left);
  return widget.role === "textbox" ? PAGE * (bottom - top) : 0;
}

/** @type {(tree: UiTree, x: number, y: number) => boolean} */
export function isOverField(tree, x, y) {
  return route(tree._hit(x, y)).some((each) => each.role === "textbox");
}

/** @param {Widget} widget Does something else take the pointer in the middle of what it shows? */
export function isCovered(widget) {
  const { matrix, shown } = placementOf(widget);
  const [x, y] = widget.size.map(
    (size, axis) => (clamp(shown[axis], 0, size) + clamp(shown[axis + 2], 0, size)) / 2,
  );
  const at = apply(matrix, x, y);
  const hit = /** @type {UiTree} */ (widget.tree)._hit(at[0], at[1]);
  return hit !== null && !lineage(hit).includes(widget);
}

/**
 * Ask as a finger lands. The answer waits for the way in which it first moves.
 * @type {(tree: UiTree, x: number, y: number) => (delta: Point) => boolean}
 */
export function claimOnSwipe(tree, x, y) {
  // If the page scrolled, the browser would take away every finger, and all that they hold.
  if ([...tree._scene.controllers].some((each) => each._live)) return () => true;
  const widgets = route(tree._hit(x, y));
  return (delta) =>
    widgets.some((each) => each._live && !isIdle(tree, each) && follows(each, delta));
}

/** @type {(widget: Widget, delta: Point) => boolean} */
function follows(widget, delta) {
  const { props, role } = widget;
  const axis = along(delta);
  if (FOLLOWERS.some((name) => name in props) || DRAGS.some((type) => `on_${type}` in props)) {
    return true;
  }
  if (widget instanceof ScrollView) return widget.hasRoom(axis, -delta[axis]);
  if (role === "slider" || role === "scrollbar") return axis === (props.vertical ? 1 : 0);
  if (role === "textbox") return axis === 0;
  // A control hears a press only to look pressed, and a camera to count fingers.
  const isHeld = widget._hears("down") && !widget.selectable && !(widget instanceof Viewpoint);
  return isHeld || DRAGS.some((type) => widget._hears(type));
}

/**
 * The default camera pans and zooms, but to no effect in a game that shows no world.
 * @type {(tree: UiTree, widget: Widget) => boolean}
 */
function isIdle({ _scene: scene }, widget) {
  return widget === scene.defaultCamera && !scene.layers.some((layer) => layer._space.inWorld);
}

/** @param {Point} delta */
function along([x, y]) {
  return Math.abs(x) > Math.abs(y) ? 0 : 1;
}
