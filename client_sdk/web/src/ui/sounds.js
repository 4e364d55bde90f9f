/** What can be heard: Sound nodes, and sounds that play once. The ear is the middle of the view. */

import { clamp } from "./geometry.js";
import { Widget } from "./widget.js";

/** @import {Point} from "./geometry.js" */
/** @import {Props} from "./nodes/node.js" */
/** @import {Scene} from "./scene.js" */
/** @import {Context} from "./context.js" */

/**
 * A sound for a frontend to play.
 * @typedef {object} Voice
 * @property {number} id A loop keeps it from one frame to the next.
 * @property {string} name Its file, among the world's assets.
 * @property {number} volume From 0 to 1, with the distance taken into account.
 * @property {number} pan From -1, on the left, to 1.
 * @property {boolean} loop Whether it repeats for as long as it is listed. If not, it is listed once.
 */
/** @typedef {{volume: number, at?: Point | null, reach?: number | null}} Manner */

/** Of each kind. The loudest loops are kept, and the newest of the rest. */
export const MAX_VOICES = 16;
/** Seconds after which a sound that has not started is better left out. */
export const LATEST = 0.5;

let lastId = 0;

export class Sound extends Widget {
  voice = 0;

  get defaults() {
    return { ignore_layout: true, raycast: false, volume: 1 };
  }

  /** @param {Props} before */
  changed(before) {
    if (before.sound !== this.props.sound) this.voice = ++lastId;
  }

  /** @returns {Manner} */
  get manner() {
    const { props, _space: space, _matrix: matrix } = this;
    const at = space.inWorld ? [space.at[0] + matrix[4], space.at[1] + matrix[5]] : null;
    return { volume: props.volume, at, reach: props.reach };
  }
}

export class Sounds {
  hasEnded = false;
  /** @type {{playedAt: number, name: string, manner: Manner}[]} */
  #waiting = [];
  #context;
  #scene;

  /**
   * @param {Context} context
   * @param {Scene} scene
   */
  constructor(context, scene) {
    this.#context = context;
    this.#scene = scene;
  }

  /** @type {(name: string, manner: Manner) => void} */
  play(name, manner) {
    const playedAt = this.#context.host.localTime();
    if (this.#waiting.push({ playedAt, name, manner }) > MAX_VOICES) this.#waiting.shift();
  }

  /** @type {(sound: Sound, name: string) => void} */
  takeEmission({ props, manner }, name) {
    if (props.on === name && props.sound) this.play(props.sound, manner);
  }

  /** @type {(screen: Point) => Voice[]} */
  take(screen) {
    const loops = [];
    for (const widget of this.hasEnded ? [] : this.#scene.sounds) {
      const { voice: id, node, props, manner, _space: space } = /** @type {Sound} */ (widget);
      if (!props.sound || "on" in node.props || (space.inWorld && !space.camera)) continue;
      const mix = this.#mix(screen, manner);
      if (mix.volume > 0) loops.push({ id, name: props.sound, ...mix, loop: true });
    }
    const voices = loops.sort((a, b) => b.volume - a.volume).slice(0, MAX_VOICES);
    for (const { playedAt, name, manner } of this.#waiting.splice(0)) {
      const mix = this.#mix(screen, manner);
      if (mix.volume > 0 && this.#context.host.localTime() - playedAt <= LATEST)
        voices.push({ id: ++lastId, name, ...mix, loop: false });
    }
    return voices;
  }

  /**
   * By default a sound is half as loud in the view's corner.
   * @type {(screen: Point, manner: Manner) => {volume: number, pan: number}}
   */
  #mix([width, height], { volume: given, at, reach }) {
    const volume = clamp(given, 0, 1);
    if (!at) return { volume, pan: 0 };
    const [left, top, scale] = this.#scene.camera.view;
    const [x, y] = [left + at[0] * scale - width / 2, top + at[1] * scale - height / 2];
    const pixels = Math.max(1, reach ? reach * scale : Math.hypot(width, height));
    const nearness = Math.max(0, 1 - Math.hypot(x, y) / pixels);
    return { volume: volume * nearness, pan: clamp((2 * x) / pixels, -1, 1) };
  }
}
