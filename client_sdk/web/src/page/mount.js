/** A whole game in one element. */

import { CONNECT_OPTIONS, join, prepare } from "../connecting.js";
import { CloseCode, ConnectionClosed, ErrorCode } from "../errors.js";
import { Listeners } from "../listeners.js";
import { checkOptions } from "../options.js";
import { CanvasView } from "../render/index.js";
import { fill, occupy } from "../render/placing.js";
import { UiClient } from "../ui_client.js";
import { Offers } from "./downloads.js";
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
 * @import {Widget} from "../ui/widget.js"
 *
 * @typedef {object} PageOptions
 * @property {string | URL} [url] The server's. By default, the page's own folder.
 * @property {Record<string, typeof Widget>} [widgets] The classes of `ui.Custom` nodes, by type.
 * @property {boolean} [transparent] No background or map, and pointers that hit nothing pass through.
 * @property {boolean} [muteButton] Whether to show one, once there is a sound. True by default.
 *
 * @typedef {ConnectOptions & PageOptions} MountOptions
 */

/**
 * Fill an element with a game.
 * @param {HTMLElement} parent
 * @param {MountOptions} [options]
 */
export function mount(parent, options = {}) {
  checkOptions("mount", options, `url widgets transparent muteButton ${CONNECT_OPTIONS}`);
  if (!(parent instanceof Element)) throw new TypeError(`mount needs an element, not ${parent}`);
  return new Game(parent, options);
}

export class Game {
  /** @type {UiClient | null} Null until it has joined. Joining again makes a new one. */
  client = null;
  /** @type {Promise<UiClient>} Of the latest attempt to join. A failure is also shown in words. */
  ready;

  #options;
  #memory;
  #view;
  #notice = new Notice();
  #dialog = new Dialog();
  #offers = new Offers();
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
    const { transparent = false, muteButton } = options;
    const root = occupy(parent, transparent, this.#life.signal);
    const surface = document.createElement("div");
    fill(surface, "position: absolute;");
    if (!transparent) root.style.background = "#12151d";
    root.append(surface, this.#dialog.element, this.#notice.element, this.#offers.element);
    this.#options = options;
    const assetUrl = (/** @type {string} */ name) => this.client?.assetUrl(name) ?? "";
    this.#view = new CanvasView(surface, { assetUrl, transparent, muteButton });
    if (options.signal?.aborted) this.destroy();
    options.signal?.addEventListener("abort", () => this.destroy(), { signal: this.#life.signal });
    const reword = () => this.client?.status === "reconnecting" && this.#notice.reconnecting();
    for (const type of ["online", "offline"]) {
      addEventListener(type, reword, { signal: this.#life.signal });
    }
    this.ready = this.#join();
  }

  /** Whether sound is off. The browser remembers it. */
  get muted() {
    return this.#view.muted;
  }

  set muted(muted) {
    this.#view.muted = muted;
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
      widgets = {},
      transparent: _,
      guestKey = this.#memory.guestKey(),
      muteButton: _muteButton,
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
    for (const [type, kind] of Object.entries(widgets)) client.ui.register(type, kind);
    client.provide({ Prompts: this.#dialog.functions });
    session.downloads.onProgress.add((name, share) => this.#offers.progress(name, share));
    session.downloads.listen((name, data) => this.#offers.offer(name, data));
    await join(session, client, { provide, signal });
    signal.throwIfAborted();
    if (client.closed) throw client.closed;
    this.client = client;
    this.#notice.clear();
    this.#view.attach(client.ui);
    const { worldUid, playerId } = session.current;
    const isNew = seat && (seat.worldUid !== worldUid || seat.playerId !== playerId);
    if (isNew && !client.isSpectator) this.#notice.newPlayer(seat.worldUid === worldUid);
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
    const { spectate = false } = this.#options;
    const verb = spectate ? "Watch" : "Join";
    // Asked for any world, the server sends a player elsewhere, but a spectator to the same one.
    const isShut = !spectate && isAmong(SHUT, why);
    if (isNamed || !isShut) ways[`${verb} again`] = joinWith({});
    if (isNamed ? isAmong(GONE, why) : isShut) {
      ways[`${verb} another world`] = joinWith({ name: undefined });
    }
    this.#dialog.dismiss();
    this.#notice.ended(why, ways, spectate);
  }
}

/** @type {(codes: string[], why: unknown) => boolean} */
function isAmong(codes, why) {
  return why instanceof ConnectionClosed && codes.includes(why.code);
}
