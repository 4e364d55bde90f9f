// Works the playback, which runs on the server, and keeps its status.

/** @import { Line } from "../../inspector/page/line.js" */
/** @import { Outline, Status } from "./types.js" */

export const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4, 8, 16, 32];
export const JUMP_SECONDS = 10;
const POLL_MS = 100;
const OUTLINE_MS = 300;

export class Remote {
  /** @type {(status: Status) => void} */
  onStatus = () => {};
  onOutline = () => {};
  #line;
  #outlinedAt = 0;
  /** @type {{op: string, fields: (status: Status) => object}[]} */
  #waiting = [];
  #wake = () => {};
  #settle = () => {};
  /** Resolves once the first requests have been met. */
  settled = new Promise((resolve) => {
    this.#settle = () => resolve(null);
  });

  /** @param {Line} line @param {Outline} outline @param {Status} status */
  constructor(line, outline, status) {
    this.#line = line;
    this.outline = outline;
    this.status = status;
  }

  /** One request at a time, so a drag or a held key cannot outrun the server. Ends with the line. */
  async run() {
    for (;;) {
      this.onStatus(this.status);
      if (!this.#waiting.length) {
        this.#settle();
        await new Promise((resolve) => {
          this.#wake = () => resolve(null);
          const isChanging = this.status.isPlaying || this.status.isWaiting || this.isReading;
          setTimeout(resolve, isChanging ? POLL_MS : 10 * POLL_MS);
        });
      }
      if (this.isReading && Date.now() - this.#outlinedAt > OUTLINE_MS) {
        this.outline = await this.#line.ask("open").catch(() => this.outline);
        this.#outlinedAt = Date.now();
        this.onOutline();
      }
      const next = this.#waiting.shift();
      const asked = this.#line.ask(next?.op ?? "poll", next?.fields(this.status));
      const status = await asked.catch(() => null);
      if (!status) return;
      this.status = status;
    }
  }

  /** @param {boolean} [playing] By default, the opposite of what it does now. */
  play(playing) {
    this.#ask("play", ({ isPlaying, speed }) => ({ playing: playing ?? !isPlaying, speed }));
  }

  /** @param {number} speed */
  setSpeed(speed) {
    this.#ask("play", ({ isPlaying }) => ({ playing: isPlaying, speed }));
  }

  /** @param {number} notches */
  changeSpeed(notches) {
    this.#ask("play", ({ isPlaying, speed }) => ({
      playing: isPlaying,
      speed: SPEEDS[SPEEDS.indexOf(speed) + notches] ?? speed,
    }));
  }

  /** @param {number | number[]} to A position, or a moment. */
  seek(to) {
    if (this.#waiting.at(-1)?.op === "seek") this.#waiting.pop();
    this.#ask("seek", () => ({ to }));
  }

  /** @param {number | number[]} to @param {number | null} eyes */
  follow(to, eyes) {
    this.#ask("seek", () => ({ to, eyes }));
  }

  /** @param {number} seconds */
  jump(seconds) {
    this.#ask("seek", ({ position }) => ({ to: position + seconds }));
  }

  /** @param {-1 | 1} frames */
  step(frames) {
    this.#ask("step", () => ({ frames }));
  }

  /** @param {number | null} eyes */
  look(eyes) {
    this.#ask("look", () => ({ eyes }));
  }

  /** @param {string} only Which inputs to list. */
  filter(only) {
    this.#ask("filter", () => ({ only }));
  }

  /** @param {-1 | 1} way Through everything, and the players who are there now. */
  nextEyes(way) {
    this.#ask("look", ({ eyes }) => {
      const choices = [null, ...this.playersHere.map((player) => player.id)];
      return { eyes: choices.at((Math.max(0, choices.indexOf(eyes)) + way) % choices.length) };
    });
  }

  /** @param {number} at A position. Gives the crash that undid it, if one did. */
  undoing(at) {
    return this.outline.restarts.find((each) => each.undone_from <= at && at < each.position);
  }

  get playersHere() {
    const { position } = this.status;
    const count = (/** @type {number[]} */ times) => times.filter((at) => at <= position).length;
    return this.outline.players.filter(({ joins, leaves }) => count(joins) > count(leaves));
  }

  get isReading() {
    return this.outline.shareRead < 1;
  }

  get isBusy() {
    return this.#waiting.length > 0;
  }

  /** @type {(op: string, fields: (status: Status) => object) => void} */
  #ask(op, fields) {
    this.#waiting.push({ op, fields });
    this.#wake();
  }
}
