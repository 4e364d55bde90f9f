/** Leaves to the page the swipes and pointers that a tree has no use for. */

import { claimOnSwipe, claimsPointer } from "../ui/claims.js";

/** @import {UiTree} from "../ui/tree.js" */
/** @import {Locate} from "./placing.js" */

/**
 * @typedef {object} Shared
 * @property {HTMLElement} root
 * @property {HTMLCanvasElement} canvas
 * @property {Locate} locate
 * @property {UiTree} tree
 * @property {AbortSignal} signal
 */

/** @param {Shared} shared The browser scrolls the page, unless the tree claims the swipe. */
export function shareSwipes({ root, locate, tree, signal }) {
  const options = { signal, capture: true, passive: false };
  /** @type {Map<number, {start: number[], claims: ReturnType<typeof claimOnSwipe>}>} */
  const fingers = new Map();
  let isClaimed = false;

  /** @param {TouchEvent} event */
  function onTouchStart({ touches, changedTouches }) {
    if (touches.length === changedTouches.length) {
      fingers.clear();
      isClaimed = false;
    }
    for (const touch of changedTouches) {
      const { scrollWidth, scrollHeight, clientWidth, clientHeight } = /** @type {Element} */ (
        touch.target
      );
      if (scrollWidth > clientWidth || scrollHeight > clientHeight) continue; // a field's long text
      const start = locate(touch);
      fingers.set(touch.identifier, { start, claims: claimOnSwipe(tree, ...start) });
    }
  }

  /** @param {TouchEvent} event */
  function onTouchMove(event) {
    isClaimed ||= [...event.touches].some((touch) => {
      const [finger, at] = [fingers.get(touch.identifier), locate(touch)];
      return finger?.claims([at[0] - finger.start[0], at[1] - finger.start[1]]);
    });
    if (isClaimed && event.cancelable) event.preventDefault();
  }

  root.addEventListener("touchstart", onTouchStart, options);
  root.addEventListener("touchmove", onTouchMove, options);
}

/**
 * For a canvas that lies over a scene. It lets the pointer through, so that the scene gets real
 * events, and takes it only over something of the tree's. A finger does not hover first, so its
 * press may be on its way to the wrong side, and is caught and handed over.
 * @param {Shared} shared
 * @returns {() => void} To call when what is under a resting mouse may have changed.
 */
export function passThrough({ root, canvas, locate, tree, signal }) {
  /** @type {<Type extends keyof WindowEventMap>(type: Type, listener: (event: WindowEventMap[Type]) => void) => void} */
  const intercept = (type, listener) =>
    addEventListener(type, listener, { signal, capture: true, passive: false });
  /** @type {PointerEvent | null} */
  let mouse = null;
  let tookLastPress = false;
  /** @type {PointerEvent | null} The last event of the pointer that aims there. */
  let overScene = null;
  /** @type {Set<number>} */
  const ourTouches = new Set();

  /** @param {MouseEvent} event */
  function isInside(event) {
    const [x, y] = locate(event);
    return x >= 0 && y >= 0 && x < canvas.width && y < canvas.height;
  }

  /**
   * A Controller aims at the mouse or the first finger, though the scene has its events. To the
   * tree either is a mouse that hovers, so it presses nothing.
   * @param {PointerEvent} event
   */
  function followOverScene(event) {
    const [isMouse, isFollowed] = [
      event.pointerType === "mouse",
      event.pointerId === overScene?.pointerId,
    ];
    if (!isFollowed && overScene?.pointerType === "touch") return;
    const [[x, y], isOurs] = [locate(event), event.composedPath().includes(root)];
    const isGone = event.type === "pointercancel" || (event.type === "pointerup" && !isMouse);
    if (!isGone && !isOurs && isInside(event) && !claimsPointer(tree, x, y, isMouse)) {
      overScene = event;
      tree.pointerMove(x, y);
    } else if (isFollowed) {
      overScene = null;
      if (!(isOurs && isMouse)) tree.pointerCancel();
    }
  }

  /** @param {PointerEvent} event Return the element that it is for, which may be in front of ours. */
  function aim(event) {
    const isClaimed = claimsPointer(tree, ...locate(event), event.pointerType === "mouse");
    canvas.style.pointerEvents = isClaimed ? "auto" : "none";
    const top = /** @type {Document} */ (root.getRootNode());
    return top.elementFromPoint(event.clientX, event.clientY);
  }

  /** @param {PointerEvent} event */
  function onPointer(event) {
    if (!event.isTrusted) return;
    const isMouse = event.pointerType === "mouse";
    const isPress = event.type === "pointerdown";
    mouse = isMouse ? event : null;
    const isHover = isMouse && event.type === "pointermove" && !event.buttons;
    if (!isPress && !isHover) return; // a drag stays with whoever it began on
    const [[target], due] = [event.composedPath(), aim(event)];
    if (!isMouse) canvas.style.pointerEvents = "none";
    tookLastPress = isPress && due === canvas && target !== canvas;
    if (!due || (due === canvas) === (target === canvas)) return;
    event.stopImmediatePropagation();
    if (tookLastPress) event.preventDefault(); // and no mouse events follow
    if (isPress) due.setPointerCapture(event.pointerId);
    due.dispatchEvent(new PointerEvent(event.type, event));
  }

  /** @param {TouchEvent} event These go on coming to the element that the finger landed on. */
  function onTouch(event) {
    const ids = Array.from(event.changedTouches, (touch) => touch.identifier);
    if (event.type === "touchstart") {
      for (const id of ids) ourTouches[tookLastPress ? "add" : "delete"](id);
    }
    if (!ids.every((id) => ourTouches.has(id))) return;
    event.stopImmediatePropagation();
    if (event.cancelable) event.preventDefault();
  }

  /** @param {MouseEvent} event A click on the scene must not take the keys, or let go of them. */
  function onMouseDown(event) {
    const [target] = event.composedPath();
    if (!(isInside(event) && target instanceof HTMLCanvasElement && target.tabIndex < 0)) return;
    event.preventDefault();
    tree.select(null);
    canvas.focus({ preventScroll: true });
  }

  /** @param {MouseEvent} event A scene of SVG or HTML keeps its press, which may select text. */
  function onClick(event) {
    const isIdle = document.activeElement === document.body && getSelection()?.type !== "Range";
    if (isIdle && isInside(event)) canvas.focus({ preventScroll: true });
  }

  intercept("click", onClick);
  intercept("pointerdown", followOverScene);
  intercept("pointermove", followOverScene);
  intercept("pointerup", followOverScene);
  intercept("pointercancel", followOverScene);
  intercept("pointerdown", onPointer);
  intercept("pointermove", onPointer);
  intercept("pointerup", onPointer);
  intercept("touchstart", onTouch);
  intercept("touchmove", onTouch);
  intercept("touchend", onTouch);
  // Only after the scene has had it: Phaser ignores a press whose default has been prevented.
  addEventListener("mousedown", onMouseDown, { signal });
  return () => void (mouse && !mouse.buttons && aim(mouse));
}
