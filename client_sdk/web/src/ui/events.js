/** Events, and how they reach handlers. */

import { FunctionHandler } from "../handler.js";
import { toCanonical } from "../values/plain.js";
import { clamp, same } from "./geometry.js";
import { asLayer } from "./maps/cells.js";
import { ACTIONS, TILES } from "./nodes/node.js";
import { Call, ENDS, Grant } from "./nodes/values.js";
import { refresh } from "./reconcile.js";
import { contextOf, lineage, methodFor } from "./widget.js";

/** @import {Point} from "./geometry.js" */
/** @import {Placeholder} from "./nodes/values.js" */
/** @import {Context} from "./context.js" */
/** @import {Widget} from "./widget.js" */

// Hovering, and the end of whatever has begun, reach a widget even if it is hidden or disabled.
const ALWAYS = ["enter", "exit", "up", "drag_end", "deselect"];
const ENDINGS = [...ENDS.values(), "release"]; // they are sent from off the map too
export const DRAGS = Object.freeze(["drag_start", "drag", "drag_end"]);

/** What a function that is a handler is given. */
export class Event {
  /** 0 for left or a finger, 1 for middle, 2 for right. */
  button = 0;
  pointer = 0;
  touch = false;
  clicks = 0;
  /**
   * Pixels moved or scrolled, or the direction of an arrow key.
   * @type {Point}
   */
  delta = [0, 0];
  /**
   * Where the press was.
   * @type {Point}
   */
  start = [0, 0];
  key = "";
  /** @type {Widget | null} */
  dragged = null;
  /** @type {number | null} In a click on `ui.Points`, the id of the member that was pressed. */
  member = null;
  /** Set it in `onDragReady` to drag without the usual threshold. */
  immediate = false;
  /** @internal */
  _declined = false;
  /** @type {Widget} */
  target = /** @type {any} */ (null);

  /**
   * @internal
   * @param {string} type Its property's name on the wire, without `on_`: "click", "drag_start".
   * @param {Point} [at] On the screen.
   * @param {Partial<Pick<Event, "pointer" | "touch" | "delta" | "key" | "dragged">>} [details]
   */
  constructor(type, [x, y] = [0, 0], details = {}) {
    this.type = type;
    this.x = x;
    this.y = y;
    Object.assign(this, details);
  }

  /** In `onDragStart`, leave the drag to an ancestor. */
  decline() {
    this._declined = true;
  }

  get value() {
    return this.target.value;
  }

  get item() {
    return this.target._scope.handle;
  }

  /** The pointer in the world if the target is there, else from the target's top left. */
  get point() {
    return (this.target._space.camera ?? this.target).toLocal(this.x, this.y);
  }

  /** The column and row under the pointer, of a Tiles or else of the map. Null if it is off that. */
  get cell() {
    const { cell, isUnder } = nearestCell(this);
    return isUnder ? cell : null;
  }
}

/** @param {Event} event The cell that is nearest to the pointer, and whether it is under it. */
function nearestCell({ target, x, y }) {
  const isTiles = target.node.type === TILES;
  const data = isTiles ? null : contextOf(target).scene.map?.data;
  const grid = isTiles && target.size.every(Boolean) ? asLayer(target.props.cells) : data;
  if (!grid) return { cell: [0, 0], isUnder: false };
  const at = data ? target.tree.screenToWorld(x, y) : target.toLocal(x, y);
  const [column, row] =
    data?.cellAt(at[0], at[1]) ??
    [grid.columns, grid.rows].map((count, i) => Math.floor((at[i] * count) / target.size[i]));
  const cell = [clamp(column, 0, grid.columns - 1), clamp(row, 0, grid.rows - 1)];
  return { cell, isUnder: same(cell, [column, row]) };
}

/**
 * A widget and all that its events bubble to. From the world, that is the camera.
 * @param {Widget | null} start
 */
export function route(start) {
  const widgets = [];
  for (let each = start; each; each = each._isSpace ? each._space.camera : each.parent) {
    widgets.push(each);
    if (each.node.type === "Camera") break;
  }
  return widgets;
}

/**
 * The nearest widget on the route that hears any of the events.
 * @param {Widget | null} widget
 * @param {...string} types
 */
export function findHandler(widget, ...types) {
  return route(widget).find((w) => w.visible && types.some((type) => w._hears(type))) ?? null;
}

/**
 * Execute on the nearest widget that hears the event, and return that widget.
 * @param {Widget | null} widget
 * @param {Event} event
 */
export function executeHierarchy(widget, event) {
  const receiver = findHandler(widget, event.type);
  execute(receiver, event);
  return receiver;
}

/**
 * Run a widget's own method, then the handler on its node. A failure of either is logged.
 * @type {(widget: Widget | null, event: Event) => void}
 */
export function execute(widget, event) {
  if (!widget) return;
  const { _live: live, props } = widget;
  if (!live && !ALWAYS.includes(event.type)) return;
  const { holds } = contextOf(widget);
  const { type, pointer, button } = event;
  const held = holds.findIndex(
    ({ widget: holder, end, start }) =>
      holder === widget && end === type && start.pointer === pointer && start.button === button,
  );
  let handler = props[`on_${type}`];
  if (held >= 0) handler = holds.splice(held, 1)[0].grant;
  else if (!live && typeof handler !== "function") handler = null; // the server would refuse it
  const end = ENDS.get(type);
  const grant = end && handler && props[`on_${end}`];
  run(widget, methodFor(widget, type)?.bind(widget), event);
  if (widget._keeps(event)) return;
  if (run(widget, handler, event)) act(widget, props, event);
  if (end && grant?.owed && !event._declined) holds.push({ widget, start: event, end, grant });
}

/**
 * Run the actions, such as `ui.show`, that these properties have for an event.
 * @type {(widget: Widget, props: Widget["props"], event: Event) => void}
 */
export function act(widget, props, event) {
  for (const [verb, name] of props[ACTIONS]?.get(event.type) ?? []) {
    run(widget, () => perform(widget, verb, name), event);
  }
}

/** @type {(widget: Widget, verb: string, name: string | null) => void} */
function perform(widget, verb, name) {
  const target = name === null ? null : nearest(widget, name);
  if (verb === "focus") contextOf(widget).focus.enter(target);
  else if (target) {
    target._hidden = verb === "toggle" ? !target._hidden : verb === "hide";
    refresh(target);
  }
}

/** @param {Context} context Begin again what the server ended when the connection dropped. */
export function renewHolds({ holds }) {
  for (const { widget, start, end } of holds.splice(0)) {
    const grant = widget.props[`on_${end}`];
    if (!(widget._live && grant?.owed)) continue;
    run(widget, grant, start); // it counts only if the start itself arrived after the drop
    run(widget, widget.props[`on_${start.type}`], start);
    holds.push({ widget, start, end, grant });
  }
}

/**
 * Run one handler, or undefined, whatever has become of its widget. False if it was held back.
 * @type {(widget: Widget, handler: unknown, event: Event) => boolean}
 */
export function run(widget, handler, event) {
  event.target = widget;
  try {
    if (typeof handler === "function") handler(event);
    else if (handler instanceof Grant || handler instanceof Call) return send(handler, event);
  } catch (error) {
    console.error(`thinkwheel: on_${event.type} of ${widget} failed`, error);
  }
  return true;
}

/** @type {(action: Grant | Call, event: Event) => boolean} */
function send(action, event) {
  const placeholders = [...action.fill];
  // What was dropped carries no data, so the handler is not meant for it.
  if (!event.dragged && placeholders.some(([, placeholder]) => placeholder.kind === "dragged"))
    return false;
  const takesCell = placeholders.some(([, { kind }]) => kind === "cell");
  if (takesCell && !event.cell && !ENDINGS.includes(event.type)) return false;
  if (isRefused([...action.fill.values()], event)) return false;
  const { host } = contextOf(event.target);
  const { _scope: scope } = event.target;
  const filled = Object.fromEntries(
    placeholders.map(([name, placeholder]) => [
      name,
      toCanonical(fill(placeholder, event) ?? null),
    ]),
  );
  if (action instanceof Grant) {
    host.fire(action.token, filled);
  } else {
    const { targetClass, function: name, parameters, target } = action.handler;
    const merged = { ...parameters, ...filled };
    host.call(new FunctionHandler(targetClass, name, merged, target ?? scope.entity));
  }
  return true;
}

/**
 * An unclear number is not sent, even as null. A click leads to the field that holds it.
 * @type {(placeholders: Placeholder[], event: Event) => boolean}
 */
function isRefused(placeholders, { target, type }) {
  const unclear = placeholders
    .flatMap(({ kind, control }) => (kind === "value" ? nearest(target, control) : []))
    .find((each) => each._problem);
  if (!unclear || type === "release" || type === "up") return false; // the server is owed those
  if ((type === "click" || type === "submit") && unclear._live) {
    contextOf(unclear).focus.select(unclear);
    contextOf(unclear).focus.reveal(unclear);
  }
  return true;
}

/**
 * @param {Placeholder} placeholder
 * @param {Event} event
 */
function fill({ kind, control, axis }, event) {
  const { target, dragged } = event;
  if (kind === "value") return nearest(target, control).value;
  if (kind === "point") return axis === undefined ? event.point : event.point[axis];
  if (kind === "cell") {
    const { cell } = nearestCell(event);
    return axis === undefined ? cell : cell[axis];
  }
  if (kind === "member") return event.member;
  if (kind === "dragged" && dragged) {
    return dragged.node.props.drag_data.isItem ? dragged._scope.handle : dragged.props.drag_data;
  }
  return kind === "this" ? target._scope.entity : target._scope.handle;
}

/**
 * Find the nearest control of that name, so that each row of a list has its own.
 * @param {Widget} widget
 * @param {string | undefined} name
 */
function nearest(widget, name) {
  if (name === undefined) return widget;
  for (const ancestor of lineage(widget)) {
    const found = ancestor.find(name);
    if (found) return found;
  }
  throw new Error(`no node of this tree is named ${JSON.stringify(name)}`);
}
