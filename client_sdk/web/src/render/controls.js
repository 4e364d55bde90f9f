/** Ties a tree to the page's input, and keeps the page's focus where the tree's is. */

import { Keys } from "./keys.js";
import { cursorOver, listenToPointers } from "./pointing.js";
import { Reader } from "./reader.js";
import { Typing } from "./typing.js";

/** @import {UiTree} from "../ui/tree.js" */
/** @import {Widget} from "../ui/widget.js" */

const MIRROR_INTERVAL = 250; // milliseconds

export class Controls {
  #root;
  #canvas;
  #tree;
  #reader;
  #life = new AbortController();
  /** @type {Typing | null} */
  #typing = null;
  /** @type {{at: number, stale: boolean, selected: Widget | null}} */
  #mirrored = { at: -Infinity, stale: true, selected: null };
  #cursor = "";
  #rearranging = false;
  /** A phone opens its keyboard only for a focus that is given as the finger lifts. */
  #awaitsLift = false;

  /**
   * @param {HTMLElement} root It holds the canvas, and takes the elements that go over it.
   * @param {HTMLCanvasElement} canvas
   * @param {UiTree} tree
   */
  constructor(root, canvas, tree) {
    this.#root = root;
    this.#canvas = canvas;
    this.#tree = tree;
    this.#reader = new Reader(tree, () => this.#settle(this.#hasFocus()));
    root.append(this.#reader.element);
    const { signal } = this.#life;
    const keys = new Keys(tree);

    listenToPointers(canvas, tree, signal, ({ pointerType, buttons }) => {
      this.#awaitsLift = pointerType !== "mouse" && buttons !== 0;
      this.#settle(true);
    });
    const onKeyDown = (/** @type {KeyboardEvent} */ event) => {
      this.#awaitsLift = false;
      this.#typing?.sync();
      if (event.target === this.#typing?.element && this.#typing.keeps(event)) return;
      if (keys.down(event)) event.preventDefault();
      this.#settle(true);
    };
    const onFocusOut = (/** @type {FocusEvent} */ { relatedTarget }) => {
      if (this.#rearranging || root.contains(/** @type {Node | null} */ (relatedTarget))) return;
      keys.forget();
      tree.blur();
      // A switch to another window leaves a field as it is, to go on with later.
      if (document.hasFocus()) tree.select(null);
    };
    root.addEventListener("keydown", onKeyDown, { signal });
    root.addEventListener("keyup", (event) => keys.up(event), { signal });
    root.addEventListener("focusout", onFocusOut, { signal });
  }

  /** Run before the tree's frame. An input element has no event for every move of its caret. */
  beforeFrame() {
    this.#typing?.sync();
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
      tree.editing !== (this.#typing?.field ?? null)
    ) {
      this.#settle(this.#hasFocus());
    }
    const cursor = cursorOver(tree);
    if (cursor !== this.#cursor) this.#canvas.style.cursor = cursor;
    this.#cursor = cursor;
  }

  destroy() {
    const hadFocus = this.#hasFocus();
    this.#life.abort();
    this.#tree.blur();
    this.#typing?.element.remove();
    this.#reader.element.remove();
    this.#canvas.style.cursor = "";
    if (hadFocus) this.#canvas.focus({ preventScroll: true });
  }

  #hasFocus() {
    // Not `:focus-within`, which is false while another window is in front.
    return this.#root.contains(/** @type {Document} */ (this.#root.getRootNode()).activeElement);
  }

  /**
   * Bring the elements up to date with the tree.
   * @param {boolean} takesFocus
   */
  #settle(takesFocus) {
    if (this.#rearranging || this.#life.signal.aborted) return;
    this.#rearranging = true;
    try {
      const tree = this.#tree;
      tree.rebuild();
      const { editing, selected } = tree;
      const ended = this.#typing?.field === editing ? null : this.#typing;
      if (ended) this.#typing = null;
      if (editing && !this.#typing) {
        this.#typing = new Typing(editing);
        this.#root.append(this.#typing.element);
      }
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
      ended?.element.remove();
    } finally {
      this.#rearranging = false;
    }
  }

  #focusTarget() {
    const typing = this.#typing?.element;
    const isOpen = typing && this.#root.querySelector("input:focus, textarea:focus");
    if (typing && (isOpen || !this.#awaitsLift)) return typing;
    const mirror = this.#reader.mirrorOf(this.#tree.selected);
    return mirror?.hasAttribute("tabindex") ? mirror : this.#canvas;
  }
}
