/** Ties a tree to the page's input, and keeps the page's focus where the tree's is. */

import { editedField, expectTouch, rebuild } from "../ui/internal.js";
import { Gamepads } from "./gamepads.js";
import { Keys } from "./keys.js";
import { listenToPointers } from "./pointing.js";
import { ScreenReader } from "./screen_reader.js";
import { passThrough, shareSwipes } from "./sharing.js";
import { Typing } from "./typing.js";

/** @import {UiTree} from "../ui/tree.js" */
/** @import {Widget} from "../ui/widget.js" */
/** @import {Locate} from "./placing.js" */

const MIRROR_INTERVAL = 250; // milliseconds
const LONGEST_TAP = 10; // CSS pixels

export class Controls {
  #root;
  #canvas;
  #tree;
  #reader;
  #gamepads;
  #life = new AbortController();
  /** @type {Typing | null} */
  #typing = null;
  /** @type {{at: number, stale: boolean, selected: Widget | null}} */
  #mirrored = { at: -Infinity, stale: true, selected: null };
  #cursor = "";
  #rearranging = false;
  /** @type {PointerEvent | null} A phone opens its keyboard only for a focus given as this lifts. */
  #finger = null;
  #lookUnderMouse;

  /**
   * @param {HTMLElement} root It holds the canvas, and takes the elements that go over it.
   * @param {HTMLCanvasElement} canvas
   * @param {UiTree} tree
   * @param {{locate: Locate, transparent: boolean}} placing
   */
  constructor(root, canvas, tree, { locate, transparent }) {
    this.#root = root;
    this.#canvas = canvas;
    this.#tree = tree;
    this.#gamepads = new Gamepads(tree);
    this.#reader = new ScreenReader(tree, () => this.#sync(this.#hasFocus()));
    root.append(this.#reader.element);
    const { signal } = this.#life;
    const keys = new Keys(tree);
    if (matchMedia("(pointer: coarse)").matches) expectTouch(tree);

    listenToPointers(canvas, locate, tree, signal, (event) => this.#afterButton(event));
    const onMove = (/** @type {PointerEvent} */ event) => this.#typing?.follow(event);
    canvas.addEventListener("pointermove", onMove, { signal });
    // Some phones lay their keyboard over the page, and leave it to us to bring the field above it.
    const showField = () => {
      if (this.#isKeyboardOpen()) this.#typing?.element.scrollIntoView({ block: "nearest" });
    };
    visualViewport?.addEventListener("resize", showField, { signal });
    const shared = { root, canvas, locate, tree, signal };
    shareSwipes(shared);
    this.#lookUnderMouse = transparent ? passThrough(shared) : null;
    const onKeyDown = (/** @type {KeyboardEvent} */ event) => {
      this.#finger = null;
      this.#typing?.sync();
      const isTyped = event.target === this.#typing?.element && this.#typing.keeps(event);
      if (isTyped && !keys.repeatsBinding(event)) return;
      if (keys.down(event)) event.preventDefault();
      this.#sync(true);
    };
    const letGo = () => {
      keys.forget();
      tree.blur();
    };
    // A phone can hide the page without taking its focus.
    document.addEventListener("visibilitychange", () => document.hidden && letGo(), { signal });
    const onFocusOut = (/** @type {FocusEvent} */ { relatedTarget }) => {
      if (this.#rearranging || root.contains(/** @type {Node | null} */ (relatedTarget))) return;
      letGo();
      // A switch to another window leaves a field as it is, to go on with later.
      if (document.hasFocus()) tree.select(null);
    };
    root.addEventListener("keydown", onKeyDown, { signal });
    root.addEventListener("keyup", (event) => keys.up(event), { signal });
    root.addEventListener("focusout", onFocusOut, { signal });
    const onStrayKey = (/** @type {KeyboardEvent} */ event) => {
      if (event.target === document.body && event.key !== "Tab" && this.#claimFocus())
        onKeyDown(event);
    };
    document.addEventListener("keydown", onStrayKey, { signal });
    this.#claimFocus();
  }

  /** Run before the tree's frame. An input element has no event for every move of its caret. */
  beforeFrame() {
    this.#typing?.sync();
    this.#gamepads.poll(this.#hasFocus() && document.hasFocus());
  }

  /** @param {boolean} changed Whether the frame had a new draw list. */
  afterFrame(changed) {
    const tree = this.#tree;
    const mirrored = this.#mirrored;
    mirrored.stale ||= changed;
    const due = mirrored.stale && performance.now() - mirrored.at >= MIRROR_INTERVAL;
    if (
      due ||
      tree.selected !== mirrored.selected ||
      editedField(tree) !== (this.#typing?.field ?? null)
    ) {
      this.#sync(this.#hasFocus());
    }
    if (changed) this.#typing?.place();
    if (changed) this.#lookUnderMouse?.();
    const cursor = tree.cursor.replace("default", "");
    if (cursor !== this.#cursor) this.#canvas.style.cursor = cursor;
    this.#cursor = cursor;
  }

  destroy() {
    const hadFocus = this.#hasFocus();
    this.#life.abort();
    this.#tree.blur();
    this.#typing?.end();
    this.#reader.element.remove();
    this.#canvas.style.cursor = "";
    if (hadFocus) this.#canvas.focus({ preventScroll: true });
  }

  /** @param {PointerEvent} event */
  #afterButton(event) {
    const start = this.#finger;
    this.#finger = event.pointerType !== "mouse" && event.buttons ? event : null;
    const swiped =
      start && !this.#finger && Math.hypot(event.x - start.x, event.y - start.y) > LONGEST_TAP;
    // A swipe that only began on a field does not ask for the keyboard.
    if (swiped && this.#tree.editing && !this.#isKeyboardOpen()) this.#tree.select(null);
    const before = this.#typing;
    this.#sync(true);
    if (this.#typing !== before || !event.buttons) this.#typing?.follow(event);
  }

  #isKeyboardOpen() {
    return this.#root.querySelector("input:focus, textarea:focus") !== null;
  }

  /** A game that is most of its page has the keys when nothing else does. A small one waits. */
  #claimFocus() {
    const { clientWidth, clientHeight } = this.#root;
    const isMostOfPage = 2 * clientWidth * clientHeight > innerWidth * innerHeight;
    const claims = isMostOfPage && document.activeElement === document.body;
    if (claims) this.#canvas.focus({ preventScroll: true });
    return claims;
  }

  #hasFocus() {
    // Not `:focus-within`, which is false while another window is in front.
    return this.#root.contains(/** @type {Document} */ (this.#root.getRootNode()).activeElement);
  }

  /**
   * Bring the elements up to date with the tree.
   * @param {boolean} takesFocus
   */
  #sync(takesFocus) {
    if (this.#rearranging || this.#life.signal.aborted) return;
    this.#rearranging = true;
    try {
      const tree = this.#tree;
      rebuild(tree);
      const [editing, selected] = [editedField(tree), tree.selected];
      const ended = this.#typing?.field === editing ? null : this.#typing;
      if (ended) this.#typing = null;
      if (editing) this.#typing ??= new Typing(editing, this.#canvas);
      this.#typing?.sync();
      const now = performance.now();
      if (
        ended ||
        selected !== this.#mirrored.selected ||
        now - this.#mirrored.at >= MIRROR_INTERVAL
      ) {
        this.#reader.update();
        this.#mirrored = { at: now, stale: false, selected };
      }
      // The next field takes the focus before the last one goes, or a phone's keyboard would blink.
      if (takesFocus) this.#focusTarget().focus({ preventScroll: true });
      ended?.end();
    } finally {
      this.#rearranging = false;
    }
  }

  #focusTarget() {
    if (this.#typing && (!this.#finger || this.#isKeyboardOpen())) return this.#typing.element;
    const mirror = this.#reader.mirrorOf(this.#tree.selected);
    return mirror?.hasAttribute("tabindex") ? mirror : this.#canvas;
  }
}
