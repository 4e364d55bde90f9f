/** Feeds a tree the mouse, the wheel, fingers and pens. */

import { claimsWheel, isOverField, pageOf } from "../ui/claims.js";
import { binds, scrollTarget } from "../ui/internal.js";
import { MOUSE as BUTTON_NAMES } from "../ui/nodes/keys.js";

/** @import {UiTree} from "../ui/tree.js" */
/** @import {Locate} from "./placing.js" */

const MOUSE = 0;
const BUTTON_BITS = [1, 4, 2, 8, 16]; // in `buttons`, for left, middle, right, back and forward
const LINE = 20; // CSS pixels that a wheel's line scrolls
const NOTCH = 100; // and a wheel's page, on what has no pages
const LONGEST_PINCH = 40;
const PINCH_GAIN = 4; // a touchpad's pinch comes as a wheel with Ctrl, in far smaller steps
const WHEEL_LATCH = 250; // milliseconds in which a wheel that ran a list to its end spares the page

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Locate} locate
 * @param {UiTree} tree
 * @param {AbortSignal} signal
 * @param {(event: PointerEvent) => void} afterButton
 */
export function listenToPointers(canvas, locate, tree, signal, afterButton) {
  /** @type {<Type extends keyof HTMLElementEventMap>(type: Type, listener: (event: HTMLElementEventMap[Type]) => void) => void} */
  const on = (type, listener) =>
    canvas.addEventListener(type, listener, { signal, passive: false });
  let wheelUsedAt = -Infinity;

  /** @param {PointerEvent} event */
  function follow(event) {
    const { button } = event;
    const [x, y] = locate(event);
    const pointer = idOf(event);
    const options = { button, pointer, touch: pointer !== MOUSE };
    // A right click on a field is for the element that it puts there, which has the menu.
    const captures = event.isTrusted && !(button === 2 && isOverField(tree, x, y));
    if (event.type === "pointerdown" && captures) canvas.setPointerCapture(event.pointerId);
    // While one button is held, another's press or release comes as a move.
    if (button < 0) tree.pointerMove(x, y, options);
    else if (event.buttons & BUTTON_BITS[button]) tree.pointerDown(x, y, options);
    else tree.pointerUp(x, y, options);
    if (button >= 0) afterButton(event);
  }

  on("pointerdown", follow);
  on("pointermove", follow);
  on("pointerup", follow);
  on("pointercancel", (event) => tree.pointerCancel(idOf(event)));
  on("pointerleave", (event) => {
    const isOnField = event.relatedTarget && event.relatedTarget === canvas.nextSibling;
    if (!isOnField) tree.pointerCancel(idOf(event));
  });
  on("mousedown", (event) => event.preventDefault()); // or it would take the focus from a field
  on("mouseup", (event) => {
    // The buttons at the side would go back or forward.
    if (event.button > 2 && binds(tree, BUTTON_NAMES[event.button] ?? "")) event.preventDefault();
  });
  on("contextmenu", (event) => event.preventDefault());
  on("wheel", (event) => {
    // Firefox gives pixels, by its own measure, unless it is asked for the mode first.
    const { deltaX, deltaY, deltaMode, ctrlKey } = event;
    const [x, y] = locate(event);
    const target = scrollTarget(tree, x, y);
    // Anywhere but on a camera that zooms, Ctrl and the wheel zoom the page.
    if (ctrlKey && target?.node.type !== "Camera") return;
    const isLatched = event.timeStamp - wheelUsedAt < WHEEL_LATCH;
    if (!isLatched && !claimsWheel(tree, x, y, [deltaX, deltaY])) return;
    wheelUsedAt = event.timeStamp;
    const isPinch = ctrlKey && deltaMode === 0 && Math.abs(deltaY) < LONGEST_PINCH;
    const page = (target && pageOf(target)) || NOTCH * tree.density;
    const unit = [tree.density * (isPinch ? PINCH_GAIN : 1), LINE * tree.density, page][deltaMode];
    if (tree.wheel(x, y, deltaX * unit, deltaY * unit)) event.preventDefault();
  });
}

/**
 * Have the tree hear what lands on an element over its canvas, which also does as it will with it.
 * @type {(element: HTMLElement, canvas: HTMLCanvasElement) => void}
 */
export function relayPointers(element, canvas) {
  for (const type of /** @type {const} */ (["down", "move", "up", "cancel", "leave"])) {
    element.addEventListener(`pointer${type}`, (event) => {
      const isStillOurs = type === "leave" && event.relatedTarget === canvas;
      if (!isStillOurs) canvas.dispatchEvent(new PointerEvent(event.type, event));
    });
  }
  /** @param {WheelEvent} event */
  function onWheel(event) {
    const { deltaX, deltaY, deltaMode, ctrlKey, clientX, clientY } = event;
    if (element.scrollHeight > element.clientHeight) return;
    const copy = { deltaX, deltaY, deltaMode, ctrlKey, clientX, clientY, cancelable: true };
    if (!canvas.dispatchEvent(new WheelEvent("wheel", copy))) event.preventDefault();
  }
  element.addEventListener("wheel", onWheel, { passive: false });
}

/** @param {PointerEvent} event */
function idOf({ pointerType, pointerId }) {
  return pointerType === "mouse" ? MOUSE : pointerId + 1;
}
