/** Plays a tree's voices with Web Audio. It is silent until the player has clicked or typed. */

import { LATEST, MAX_VOICES } from "../ui/sounds.js";

/** @import {Voice} from "../ui/sounds.js" */

const EASING = 0.02; // seconds; a volume that changed in one step would click
const DECODING_RATE = 48_000;

/** One voice, from when it is asked for until it ends. */
class Channel {
  /** @type {{source: AudioBufferSourceNode, gain: GainNode, panner: StereoPannerNode} | null} */
  #nodes = null;

  /** @param {Voice} voice */
  constructor(voice) {
    this.voice = voice;
  }

  /** @type {(context: AudioContext, buffer: AudioBuffer, onended: () => void) => void} */
  start(context, buffer, onended) {
    const { volume, pan, loop } = this.voice;
    const source = Object.assign(new AudioBufferSourceNode(context, { buffer, loop }), { onended });
    const gain = new GainNode(context, { gain: volume });
    const panner = new StereoPannerNode(context, { pan });
    source.connect(gain).connect(panner).connect(context.destination);
    source.start();
    this.#nodes = { source, gain, panner };
  }

  /** @param {Voice} voice */
  follow(voice) {
    const isSame = voice.volume === this.voice.volume && voice.pan === this.voice.pan;
    this.voice = voice;
    if (isSame || !this.#nodes) return;
    const { gain, panner } = this.#nodes;
    gain.gain.setTargetAtTime(voice.volume, gain.context.currentTime, EASING);
    panner.pan.setTargetAtTime(voice.pan, gain.context.currentTime, EASING);
  }

  stop() {
    this.follow({ ...this.voice, volume: 0 });
    const source = this.#nodes?.source;
    source?.stop(source.context.currentTime + 5 * EASING);
  }
}

export class Speaker {
  muted = false;
  /** @type {AudioContext | null} A game with no sound never makes one. */
  #context = null;
  /** @type {Map<string, Promise<AudioBuffer | null>>} By URL. */
  #buffers = new Map();
  /** @type {Map<number, Channel>} */
  #channels = new Map();
  #urlOf;

  /**
   * @param {(name: string) => string} urlOf
   * @param {AbortSignal} signal It ends the speaker's life.
   */
  constructor(urlOf, signal) {
    this.#urlOf = urlOf;
    // Safari starts a context only inside a gesture, and a hidden tab has no frames to end a loop.
    const follow = () => (document.hidden ? this.#context?.suspend() : this.#context?.resume());
    for (const type of ["pointerup", "touchend", "keydown", "visibilitychange"])
      document.addEventListener(type, follow, { signal, capture: true, passive: true });
    signal.addEventListener("abort", () => this.#context?.close());
  }

  /** @param {readonly Voice[]} voices One frame's. */
  play(voices) {
    for (const [id, channel] of this.#channels) {
      const voice = voices.find((each) => each.id === id);
      if (this.muted || (channel.voice.loop && !voice)) {
        this.#channels.delete(id);
        channel.stop();
      } else if (voice) channel.follow(voice);
    }
    for (const voice of this.muted ? [] : voices) {
      const hasRoom = voice.loop || this.#channels.size < 2 * MAX_VOICES;
      if (hasRoom && !this.#channels.has(voice.id)) this.#start(voice);
    }
  }

  /** @param {Voice} voice */
  async #start(voice) {
    const loading = this.#load(this.#urlOf(voice.name));
    if (navigator.userActivation?.hasBeenActive === false) return;
    this.#context ??= new AudioContext();
    const [context, channel, askedAt] = [this.#context, new Channel(voice), performance.now()];
    const forget = () =>
      this.#channels.get(voice.id) === channel && this.#channels.delete(voice.id);
    this.#channels.set(voice.id, channel);
    const [buffer] = await Promise.all([loading, context.resume().catch(() => {})]);
    if (this.#channels.get(voice.id) !== channel || context.state === "closed") return;
    const isInTime = voice.loop || performance.now() - askedAt <= 1000 * LATEST;
    if (buffer && isInTime) channel.start(context, buffer, forget);
    else if (!voice.loop) forget();
  }

  /** @param {string} url */
  #load(url) {
    if (!this.#buffers.has(url)) this.#buffers.set(url, download(url));
    return this.#buffers.get(url);
  }
}

/** @param {string} url */
async function download(url) {
  try {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    // An offline context needs no gesture, so a sound is ready by the time that one comes.
    const decoder = new OfflineAudioContext(1, 1, DECODING_RATE);
    return await decoder.decodeAudioData(await response.arrayBuffer());
  } catch (error) {
    console.warn(`thinkwheel: the sound at ${url} did not load`, error);
    return null;
  }
}
