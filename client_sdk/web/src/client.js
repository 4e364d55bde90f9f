import { CloseCode, ConnectionClosed } from "./errors.js";
import { stateOf, withStep } from "./replica/entity.js";

/**
 * @import {Session, Status} from "./session.js"
 * @import {RpcError} from "./errors.js"
 * @import {FunctionHandler} from "./handler.js"
 * @import {AnyEntity} from "./replica/entity.js"
 * @import {Departure} from "./replica/replica.js"
 * @typedef {() => void} Unsubscribe
 */

/** A replica, calls both ways, and callbacks. Made by `connect`. */
export class Client {
  #session;

  /**
   * @internal
   * @param {Session} session
   */
  constructor(session) {
    this.#session = session;
    this.entities = session.replica.entities;
    this.clock = session.clock;
    /** @type {(callback: () => unknown) => Unsubscribe} Call back when the status changes. */
    this.subscribe = (callback) => this.onStatus(() => callback());
    /** @type {() => Status} */
    this.snapshot = () => this.status;
  }

  get status() {
    return this.#session.status;
  }

  /** Why the connection ended, once it has. */
  get closed() {
    return this.#session.closed;
  }

  /** The tick of the last frame. */
  get tick() {
    return this.#session.tick;
  }

  /** The world's own fields and rpcs. */
  get world() {
    const { replica } = this.#session;
    return /** @type {AnyEntity} */ (replica.find(replica.worldId));
  }

  get worldName() {
    return this.#session.current.worldName;
  }

  get tickRate() {
    return this.#session.current.tickRate;
  }

  /** Whether it only watches, and so has no `player`. */
  get isSpectator() {
    return Boolean(this.#session.line.hello.spectate);
  }

  /** For a spectator, 0. */
  get playerId() {
    return this.#session.current.playerId;
  }

  /** For a spectator, undefined. */
  get player() {
    return /** @type {AnyEntity} */ (this.entities.get(this.playerId));
  }

  /** The bytes of the messages sent, over all connections, without websocket framing. */
  get bytesSent() {
    return this.#session.line.bytesSent;
  }

  get bytesReceived() {
    return this.#session.line.bytesReceived;
  }

  /** How many frames have shown that a step of this client's was predicted wrongly. */
  get corrections() {
    return this.#session.predictions?.corrections ?? 0;
  }

  /**
   * Where the server offers a file of the world's `assets` folder.
   * @param {string} name
   */
  assetUrl(name) {
    const { origin, pathname } = new URL(this.#session.line.joinedUrl.replace(/^ws/, "http"));
    const path = [stateOf(this.world).kind.name, ...name.split("/")]
      .map(encodeURIComponent)
      .join("/");
    return `${origin}${pathname.replace(/\/$/, "")}/assets/${path}`;
  }

  /**
   * Send a call now. With no target, it is for the world. When it resolves, the replica shows what
   * it did. Rejects with RpcError.
   * @param {FunctionHandler} handler
   * @param {{timeout?: number}} [settings] In seconds.
   */
  call(handler, settings) {
    return this.#session.call(handler, settings?.timeout);
  }

  /**
   * Send a call that wants no reply.
   * @param {FunctionHandler} handler
   */
  send(handler) {
    this.#session.send(handler);
  }

  /**
   * Step a predicted entity on every tick while it is ours, with what `sample` returns. Unlike
   * `entity.predict`, it keeps to the pace that the server asks for.
   * @param {AnyEntity} entity
   * @param {() => Record<string, unknown>} sample
   * @returns {Unsubscribe}
   */
  steer(entity, sample) {
    const { id, alive } = withStep(entity);
    if (!alive) return () => {};
    const stop = () => {
      stopSteering();
      stopListening();
    };
    const stopSteering = this.#session.startPredicting().steer(id, sample);
    const stopListening = this.#session.onDespawn.add((gone) => gone === entity && stop());
    return stop;
  }

  /**
   * Let the server call this object's methods, as far as a ClientInterface declares them. Each gets
   * one object of parameters and an `Asked`, and may return a promise.
   * @param {object} provider
   * @returns {Unsubscribe}
   */
  provide(provider) {
    return this.#session.providers.provide(provider);
  }

  /**
   * Call back with each entity that is in view now, and each that comes into view.
   * @param {(entity: AnyEntity) => unknown} callback
   * @param {string} [kind]
   */
  onSpawn(callback, kind = "Entity") {
    // If this runs inside a frame's callbacks, that frame may have yet to announce these.
    const present = new WeakSet(this.entities.of(kind));
    for (const entity of this.entities.of(kind)) callback(entity);
    return this.#session.onSpawn.add(
      (entity) => isA(entity, kind) && !present.has(entity) && callback(entity),
    );
  }

  /**
   * Call back with an entity, or the world, and the old values of the fields that changed.
   * @param {(entity: AnyEntity, before: Readonly<Record<string, any>>) => unknown} callback
   * @param {string} [kind]
   */
  onChange(callback, kind) {
    return this.#session.onChange.add(
      (entity, before) => (!kind || isA(entity, kind)) && callback(entity, before),
    );
  }

  /**
   * Call back with an entity, and whether it "died" or only "left" the view.
   * @param {(entity: AnyEntity, departure: Departure) => unknown} callback
   * @param {string} [kind]
   */
  onDespawn(callback, kind = "Entity") {
    return this.#session.onDespawn.add(
      (entity, departure) => isA(entity, kind) && callback(entity, departure),
    );
  }

  /**
   * Call back as each later call ends, with the seconds that it took and any error.
   * @param {(handler: FunctionHandler, seconds: number, error: RpcError | null) => unknown} callback
   */
  onReply(callback) {
    return this.#session.onReply.add(callback);
  }

  /**
   * Call back after each frame, and after its other callbacks.
   * @param {() => unknown} callback
   */
  onFrame(callback) {
    return this.#session.onFrame.add(callback);
  }

  /**
   * Call back with each sound that the server plays.
   * @param {(name: string, manner: {volume: number, at: number[] | null, reach: number | null}) => unknown} callback
   */
  onSound(callback) {
    return this.#session.onSound.add(callback);
  }

  /**
   * Call back with the plain name and the bytes of each file that the server offers. The last 16
   * that came while there was no callback are given to it at once.
   * @param {(name: string, data: Uint8Array) => unknown} callback
   */
  onDownload(callback) {
    return this.#session.downloads.listen(callback);
  }

  /**
   * Call back with an entity and a name that it emitted, as it is drawn at that moment.
   * @param {(entity: AnyEntity, name: string) => unknown} callback
   */
  onEmit(callback) {
    return this.#session.emissions.listeners.add(callback);
  }

  /** @param {(status: Status) => unknown} callback */
  onStatus(callback) {
    return this.#session.onStatus.add(callback);
  }

  /**
   * Call back with true when the connection stops delivering, and false when that ends.
   * @param {(isStalled: boolean) => unknown} callback
   */
  onStall(callback) {
    return this.#session.stalls.listen(callback);
  }

  /**
   * Call back after a reconnection that could not resume, with whether the player is new.
   * @param {(isNewPlayer: boolean) => unknown} callback
   */
  onSessionLost(callback) {
    return this.#session.onSessionLost.add(callback);
  }

  /**
   * Call back when a handler that the UI fired fails, as by `raise RpcError("No gold")`.
   * @param {(error: RpcError) => unknown} callback
   */
  onRefusal(callback) {
    return this.#session.onRefusal.add(callback);
  }

  /** Leave the world at once. It resolves when the server has heard. */
  close() {
    return this.#session.line.end(new ConnectionClosed(CloseCode.LEFT, ""));
  }

  /** @returns {Promise<ConnectionClosed>} */
  waitClosed() {
    return new Promise((resolve) => {
      const check = () => this.closed && resolve(this.closed);
      if (this.closed) check();
      else this.onStatus(check);
    });
  }
}

/** @type {(entity: AnyEntity, kind: string) => boolean} */
const isA = (entity, kind) => stateOf(entity).kind.names.includes(kind);
