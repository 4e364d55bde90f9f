/** A whole game in one element. */

import { CONNECT_OPTIONS, join, prepare } from "../connecting.js";
import { CloseCode, ConnectionClosed, ErrorCode } from "../errors.js";
import { Listeners } from "../listeners.js";
import { checkOptions } from "../options.js";
import { CanvasView } from "../render/index.js";
import { UiClient } from "../ui_client.js";
import { element } from "./dom.js";
import { Memory } from "./memory.js";
import { Notice } from "./notice.js";
import { Dialog } from "./prompts.js";

/** @type {string[]} After these, the seat may still be ours. */
const INTERRUPTIONS = [
  CloseCode.LOST,
  CloseCode.REPLACED,
  CloseCode.UNAVAILABLE,
  CloseCode.SHUTDOWN,
];
const SHUT = [CloseCode.FULL, CloseCode.LOCKED];
/** A remembered world that answers so has no place for us any more. */
const GONE = [CloseCode.UNKNOWN_WORLD, CloseCode.WORLD_CLOSED, ...SHUT];

/**
 * @import {ConnectOptions} from "../connecting.js"
 * @import {Seat} from "./memory.js"
 * @typedef {ConnectOptions & {url?: string | URL}} MountOptions
 */

/**
 * Fill an element, which needs a size of its own, with a game. `url` is the server's, by default
 * the page's own folder.
 * @param {HTMLElement} parent
 * @param {MountOptions} [options]
 */
export function mount(parent, options = {}) {
  checkOptions("mount", options, `url ${CONNECT_OPTIONS}`);
  return new Game(parent, options);
}

export class Game {
  /** @type {UiClient | null} Null until it has joined. Joining again makes a new one. */
  client = null;
  /** @type {Promise<UiClient>} Of the latest attempt to join. A failure is also shown in words. */
  ready;

  #options;
  #memory;
  #root;
  #view;
  #notice = new Notice();
  #dialog = new Dialog();
  #life = new AbortController();
  /** @type {Listeners<[UiClient]>} */
  #onJoin = new Listeners();

  /**
   * @internal
   * @param {HTMLElement} parent
   * @param {MountOptions} options
   */
  constructor(parent, options) {
    this.#memory = new Memory(new URL(options.url ?? ".", location.href).host, options);
    const surface = element("div", "position: absolute; inset: 0");
    const style = "position: relative; height: 100%; overflow: hidden; background: #12151d";
    this.#root = element("div", style, surface, this.#dialog.element, this.#notice.element);
    parent.append(this.#root);
    this.#options = options;
    this.#view = new CanvasView(surface, { assetUrl: (name) => this.client?.assetUrl(name) ?? "" });
    if (options.signal?.aborted) this.destroy();
    options.signal?.addEventListener("abort", () => this.destroy(), { signal: this.#life.signal });
    const reword = () => this.client?.status === "reconnecting" && this.#notice.reconnecting();
    for (const type of ["online", "offline"]) {
      addEventListener(type, reword, { signal: this.#life.signal });
    }
    this.ready = this.#join();
  }

  get ui() {
    return this.client?.ui ?? null;
  }

  /**
   * Call back with the client now if there is one, and with each new one.
   * @param {(client: UiClient) => unknown} callback
   */
  onJoin(callback) {
    if (this.client) callback(this.client);
    return this.#onJoin.add(callback);
  }

  /** Leave the world, and take the game out of the page. */
  destroy() {
    if (this.#life.signal.aborted) return;
    this.#life.abort();
    this.#dialog.dismiss();
    this.#notice.clear();
    this.#view.destroy();
    this.#root.remove();
  }

  /** @param {ConnectOptions} [choice] What to ask for otherwise than the options do. */
  #join(choice) {
    this.#notice.connecting();
    const { place, seat } = this.#memory.recall();
    const ready = this.#connect(place ?? choice, seat).catch((error) => {
      if (place && isAmong(GONE, error)) return this.#connect(choice, seat);
      throw error;
    });
    ready.catch((error) => this.#ended(error));
    return ready;
  }

  /**
   * @param {ConnectOptions} [place]
   * @param {Seat} [seat] The one that this tab had.
   */
  async #connect(place, seat) {
    const {
      url = ".",
      provide = [],
      guestKey = this.#memory.guestKey(),
      ...options
    } = this.#options;
    const { signal } = this.#life;
    const triesWhileSeen = options.reconnectSeconds === undefined;
    const session = prepare(url, { ...options, ...place, guestKey }, triesWhileSeen);
    const client = new UiClient(session);
    client.onStatus((status) => {
      const code = client.closed?.code;
      // As React's StrictMode does with each game, before it mounts the one that stays.
      const wasCalledOff = code === CloseCode.LEFT && this.client !== client;
      if (status === "connected") this.#memory.keepPlace(session.line.hello, session.current);
      else if (code && !wasCalledOff && !INTERRUPTIONS.includes(code)) this.#memory.forgetPlace();
    });
    client.provide({ Prompts: this.#dialog.functions });
    await join(session, client, { provide, signal });
    signal.throwIfAborted();
    if (client.closed) throw client.closed;
    this.client = client;
    this.#notice.clear();
    this.#view.attach(client.ui);
    const { worldUid, playerId } = session.current;
    if (seat && (seat.worldUid !== worldUid || seat.playerId !== playerId)) {
      this.#notice.newPlayer(seat.worldUid === worldUid);
    }
    this.#narrate(client);
    this.#onJoin.emit(client);
    return client;
  }

  /** @param {UiClient} client */
  #narrate(client) {
    client.onStatus((status) => {
      if (status === "connected") this.#notice.clear();
      else if (status === "reconnecting") this.#notice.reconnecting();
      else this.#ended(client.closed);
    });
    client.onStall((isStalled) => (isStalled ? this.#notice.stalled() : this.#notice.clear()));
    client.onSessionLost((isNewPlayer) => isNewPlayer && this.#notice.newPlayer(true));
    client.onRefusal(({ code, message }) => {
      if (code === ErrorCode.REFUSED) this.#notice.flash(message);
    });
  }

  /** @param {unknown} why */
  #ended(why) {
    const joinWith = (/** @type {ConnectOptions} */ choice) => () => {
      this.ready = this.#join(choice);
    };
    /** @type {Record<string, () => void>} */
    const ways = {};
    const isNamed = this.#options.name != null;
    const isShut = isAmong(SHUT, why);
    if (isNamed || !isShut) ways["Join again"] = joinWith({});
    if (isNamed ? isAmong(GONE, why) : isShut) {
      ways["Join another world"] = joinWith({ name: undefined });
    }
    this.#dialog.dismiss();
    this.#notice.ended(why, ways);
  }
}

/** @type {(codes: string[], why: unknown) => boolean} */
function isAmong(codes, why) {
  return why instanceof ConnectionClosed && codes.includes(why.code);
}
