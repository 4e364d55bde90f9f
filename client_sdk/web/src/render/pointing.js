/** Feeds a tree the mouse, the wheel, fingers and pens. */

import { claimsWheel } from "../ui/claims.js";
import { MOUSE as BUTTON_NAMES } from "../ui/nodes/keys.js";
import { binds, scrollTarget } from "../ui/tree.js";

/** @import {UiTree} from "../ui/tree.js" */
/** @import {Locate} from "./placing.js" */

const MOUSE = 0;
const BUTTON_BITS = [1, 4, 2, 8, 16]; // in `buttons`, for left, middle, right, back and forward
const LINE = 40; // CSS pixels that a wheel's line scrolls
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
    if (event.type === "pointerdown") canvas.setPointerCapture(event.pointerId);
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
  on("pointerleave", (event) => tree.pointerCancel(idOf(event)));
  on("mousedown", (event) => event.preventDefault()); // or it would take the focus from a field
  on("mouseup", (event) => {
    // The buttons at the side would go back or forward.
    if (event.button > 2 && binds(tree, BUTTON_NAMES[event.button] ?? "")) event.preventDefault();
  });
  on("contextmenu", (event) => event.preventDefault());
  on("wheel", (event) => {
    const [x, y] = locate(event);
    // Anywhere but on a camera that zooms, Ctrl and the wheel zoom the page.
    if (event.ctrlKey && scrollTarget(tree, x, y)?.node.type !== "Camera") return;
    const isLatched = event.timeStamp - wheelUsedAt < WHEEL_LATCH;
    if (!isLatched && !claimsWheel(tree, x, y, [event.deltaX, event.deltaY])) return;
    wheelUsedAt = event.timeStamp;
    const unit = [tree.density, LINE * tree.density, canvas.height][event.deltaMode];
    const scale = event.ctrlKey && Math.abs(event.deltaY) < LINE ? unit * PINCH_GAIN : unit;
    if (tree.wheel(x, y, event.deltaX * scale, event.deltaY * scale)) event.preventDefault();
  });
}

/** @param {PointerEvent} event */
function idOf({ pointerType, pointerId }) {
  return pointerType === "mouse" ? MOUSE : pointerId + 1;
}
