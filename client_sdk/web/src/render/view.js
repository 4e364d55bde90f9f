/** A canvas that fills an element and shows a UI tree. */

import { Controls } from "./controls.js";
import { Fonts } from "./fonts.js";
import { MuteButton } from "./mute_button.js";
import { Painter } from "./painter.js";
import { fill, locator, occupy } from "./placing.js";
import { Speaker } from "./speaker.js";
import { Sprites } from "./sprites.js";
import { surface } from "./surface.js";

/** @import {Command} from "../ui/draw.js" */
/** @import {Voice} from "../ui/sounds.js" */
/** @import {Metrics} from "../ui/text.js" */
/** @import {UiTree} from "../ui/tree.js" */

/**
 * @typedef {object} ViewOptions
 * @property {(name: string) => string} [assetUrl] A sprite's or a sound's address. By default, its name.
 * @property {string} [font] A CSS font family.
 * @property {boolean} [muteButton] Whether to show one, once there is a sound. True by default.
 * @property {string} [label] What a screen reader calls the canvas.
 * @property {boolean} [transparent] No background or map, and pointers that hit nothing pass through.
 */

export class CanvasView {
  #root;
  #placing;
  #life = new AbortController();
  #observer;
  #painter;
  /** @type {Metrics} */
  #metrics;
  #sprites;
  #speaker;
  #mute;
  #wantsMuteButton;
  /** @type {{tree: UiTree, controls: Controls} | null} */
  #attached = null;
  /** @type {readonly Command[] | null} What the canvas shows. */
  #painted = null;
  /** In CSS pixels. */
  #size = [0, 0];
  #metricsChanged = false;
  #request = 0;

  /**
   * @param {HTMLElement} parent
   * @param {ViewOptions} [options]
   */
  constructor(parent, options = {}) {
    const { assetUrl = String, font = "system-ui, sans-serif", label = "Game" } = options;
    const { transparent = false, muteButton = true } = options;
    const { signal } = this.#life;
    this.#speaker = new Speaker(assetUrl, signal);
    this.#mute = new MuteButton(this.#speaker);
    this.#wantsMuteButton = muteButton;
    const context = surface(0, 0, { alpha: transparent });
    const fonts = new Fonts(font);
    const remeasure = () => {
      this.#metricsChanged = true;
    };
    const sprites = new Sprites(assetUrl, remeasure);
    this.#sprites = sprites;
    this.#painter = new Painter(context, fonts, sprites);
    this.#metrics = {
      textWidth: (text, size, bold) => fonts.width(text, size, bold),
      spriteSize: (name) => sprites.size(name),
      spriteAlpha: (name, u, v) => sprites.alpha(name, u, v),
    };

    this.canvas = Object.assign(context.canvas, {
      tabIndex: 0,
      role: "application",
      ariaLabel: label,
    });
    const style = `position: absolute; outline: 0; touch-action: pan-x pan-y;
      -webkit-user-select: none; user-select: none; -webkit-tap-highlight-color: transparent;`;
    fill(this.canvas, style);
    this.#root = occupy(parent, transparent, signal);
    this.#root.style.fontFamily = font; // for the input element
    this.#root.append(this.canvas);
    this.#placing = { locate: locator(this.#root, this.canvas), transparent };

    this.#observer = new ResizeObserver(([{ contentRect }]) => {
      this.#size = [contentRect.width, contentRect.height];
      this.#frame(); // now, or this frame would show the last one stretched
    });
    this.#observer.observe(this.#root);
    const onFontLoad = () => {
      fonts.forget();
      remeasure();
    };
    document.fonts.addEventListener("loadingdone", onFontLoad, { signal });
    this.canvas.addEventListener("contextrestored", remeasure, { signal });
  }

  /** Whether sound is off. The browser remembers it. */
  get muted() {
    return this.#speaker.muted;
  }

  set muted(muted) {
    this.#mute.set(muted);
  }

  /**
   * Show a tree, in place of any other, and feed it input.
   * @param {UiTree} tree
   */
  attach(tree) {
    if (this.#life.signal.aborted) throw new Error("this CanvasView has been destroyed");
    this.#detach();
    this.#attached = { tree, controls: new Controls(this.#root, this.canvas, tree, this.#placing) };
    this.#size = [this.#root.clientWidth, this.#root.clientHeight];
    tree.metrics = this.#metrics;
    if (this.#placing.transparent) tree.showsMap = false; // it would cover the scene below
    tree.acceptCommands("Tiles", "Shade", "Line", "Points");
    const loop = () => {
      this.#request = requestAnimationFrame(loop);
      this.#frame();
    };
    loop();
  }

  /** Stop, and take the canvas out of the page. */
  destroy() {
    this.#detach();
    this.#life.abort();
    this.#observer.disconnect();
    this.#painter.destroy();
  }

  #detach() {
    cancelAnimationFrame(this.#request);
    this.#attached?.controls.destroy();
    this.#attached = this.#painted = null;
  }

  #frame() {
    if (!this.#attached) return;
    const { tree, controls } = this.#attached;
    const { canvas } = this;
    // The ratio changes with the page's zoom and from screen to screen, with no event to say so.
    const width = Math.round(this.#size[0] * devicePixelRatio);
    const height = Math.round(this.#size[1] * devicePixelRatio);
    if (width !== canvas.width || height !== canvas.height)
      Object.assign(canvas, { width, height });
    tree.resize(width, height, devicePixelRatio);
    this.#sprites.forgetNames();
    if (this.#metricsChanged) tree.invalidate();
    this.#metricsChanged = false;

    controls.beforeFrame();
    const commands = tree.update();
    const changed = commands !== this.#painted;
    this.#painted = commands;
    const background = this.#placing.transparent ? null : tree.background;
    if (changed && width && height) this.#painter.paint(commands, background);
    controls.afterFrame(changed);
    this.#play(tree.takeVoices());
    if (this.#mute.element.parentNode) this.#mute.keepClearOf(tree);
  }

  /** @param {readonly Voice[]} voices */
  #play(voices) {
    const { element } = this.#mute;
    if (voices.length && this.#wantsMuteButton && !element.parentNode) this.#root.append(element);
    this.#speaker.play(voices);
  }
}
