/** A client's state, and what each message from the server does to it. `Client` is its front. */

import { ErrorCode, RpcError } from "./errors.js";
import { FunctionHandler } from "./handler.js";
import { Listeners } from "./listeners.js";
import { load } from "./load.js";
import { ClockSync, followFrame, WorldClock } from "./motion/clock.js";
import { Emissions } from "./motion/emissions.js";
import { Tracks } from "./motion/tracks.js";
import { Downloads } from "./network/downloads.js";
import { Line } from "./network/line.js";
import { Outbox } from "./network/outbox.js";
import { Providers } from "./network/providers.js";
import { Stalls } from "./network/stalls.js";
import { Part } from "./parts.js";
import { Replica } from "./replica/replica.js";
import { localTime } from "./time.js";
import {
  ACK_EVERY,
  EventTag,
  GRANT,
  LATEST_MARK,
  STALE_SOUND_SECONDS,
  ToClient,
  ToServer,
} from "./wire/messages.js";
import { classSchema, withObjects } from "./wire/schema.js";

export const PREDICTION = new Part("prediction", () => import("./prediction/predictions.js"));
const ANSWERS_REMEMBERED = 32;
const MOVED = "the player moved to another world";

/** @type {Welcome} */
const NO_WELCOME = {
  worldName: "",
  tickRate: 0,
  playerId: 0,
  worldUid: "",
  session: "",
  peers: [],
};

/**
 * @import {ConnectionClosed} from "./errors.js"
 * @import {LineSettings} from "./network/line.js"
 * @import {Awaited} from "./network/outbox.js"
 * @import {Predictions} from "./prediction/predictions.js"
 * @import {AnyEntity} from "./replica/entity.js"
 * @import {EntityState} from "./replica/state.js"
 * @import {Changes, Departure, ReplicaHost} from "./replica/replica.js"
 *
 * @typedef {"connecting" | "connected" | "reconnecting" | "closed"} Status
 *
 * @typedef {object} Welcome
 * @property {string} worldName
 * @property {number} tickRate
 * @property {number} playerId
 * @property {string} worldUid
 * @property {string} session
 * @property {string[]} peers
 *
 * @typedef {object} Presenter The UI half, where there is one.
 * @property {(classes: Map<string, any>[], events: any[][]) => Part<unknown>[]} partsFor
 * @property {(changes: Changes, events: any[][], isSnapshot: boolean) => void} follow
 * @property {{loseSession(): void, hideAll(): void}} screens
 */

/** It outlasts a connection. It is the line's Listener, and host to replica and predictions. */
export class Session {
  /** @type {Status} */
  status = "connecting";
  /** @type {ConnectionClosed | null} */
  closed = null;
  tick = 0;
  beat = 0;
  /** @type {Welcome} Of the connection that the replica came from. */
  current = NO_WELCOME;
  sync = new ClockSync(localTime);
  clock = new WorldClock(this.sync);
  emissions = new Emissions(this.clock);
  /** @type {Replica} */
  replica = new Replica(this);
  providers = new Providers(
    this.replica,
    (answer) => this.#answer(answer),
    () => this.sync.now(),
  );
  downloads = new Downloads();
  /** @type {Presenter | null} */
  presenter = null;
  /** @type {Predictions | null} */
  predictions = null;
  /** @type {[number, number, boolean][] | null} As the last WATCHING had them. Null is no fog. */
  watches = null;

  /** @type {Listeners<[AnyEntity]>} */
  onSpawn = new Listeners();
  /** @type {Listeners<[AnyEntity, Readonly<Record<string, any>>]>} */
  onChange = new Listeners();
  /** @type {Listeners<[AnyEntity, Departure]>} */
  onDespawn = new Listeners();
  /** @type {Listeners<[]>} */
  onFrame = new Listeners();
  /** @type {Listeners<[Status]>} */
  onStatus = new Listeners();
  /** @type {Listeners<[RpcError]>} */
  onRefusal = new Listeners();
  /** @type {Listeners<[FunctionHandler, number, RpcError | null]>} */
  onReply = new Listeners();
  /** @type {Listeners<[boolean]>} */
  onSessionLost = new Listeners();
  /** @type {Listeners<[string, {volume: number, at: number[] | null, reach: number | null}]>} */
  onSound = new Listeners();

  #outbox = new Outbox();
  /** @type {Tracks | null} */
  #tracks = null;
  #welcome = NO_WELCOME;
  #isMoving = false;
  /** @type {Uint8Array[] | null} Its rows so far, while it streams in. */
  #snapshot = null;
  #eventsHeard = 0;
  #eventsAcknowledged = 0;
  /** @type {unknown[][]} Sent again on a resume. The server ignores those that it has. */
  #answers = [];

  /** @param {LineSettings & {callTimeout: number}} settings */
  constructor(settings) {
    this.callTimeout = settings.callTimeout;
    this.line = new Line(settings, this);
    this.stalls = new Stalls(this.line, this.#outbox);
  }

  /** Made on first use, so that a client that draws nothing records nothing. */
  get tracks() {
    this.#tracks ??= new Tracks(this.clock);
    return this.#tracks;
  }

  /** @type {ReplicaHost["interpolate"]} */
  interpolate(state, field) {
    return (this.predictions ?? this.tracks).read(state, field, this.tracks.shownTick());
  }

  /** @type {ReplicaHost["interpolateMembers"]} */
  interpolateMembers(swarm, axis) {
    return this.tracks.readMembers(swarm, axis);
  }

  startPredicting() {
    this.predictions ??= new PREDICTION.module.Predictions(this);
    return this.predictions;
  }

  /** @type {ReplicaHost["predict"]} */
  predict(state, parameters) {
    return this.startPredicting().predict(state, parameters);
  }

  get isOnline() {
    return this.status === "connected";
  }

  /** @param {EntityState} state */
  owns(state) {
    return state.alive && state.stored("owner") === this.current.playerId;
  }

  /** @param {unknown[]} step */
  sendStep(step) {
    this.line.send(step);
  }

  /** @type {(state: EntityState, name: string) => void} */
  playEmit(state, name) {
    this.emissions.play(state, name);
  }

  /**
   * @param {FunctionHandler} handler
   * @param {number} [timeout]
   * @returns {Promise<any>}
   */
  call(handler, timeout = this.callTimeout) {
    const outcome = new Promise((resolve, reject) => {
      this.#post(handler, { timeout, resolve, reject });
    });
    if (!this.onReply.size) return outcome;
    const sentAt = localTime();
    /** @param {RpcError | null} error */
    const report = (error) => this.onReply.emit(handler, localTime() - sentAt, error);
    outcome.then(() => report(null), report);
    return outcome.then(); // a promise of its own, so that a rejection is still an unhandled one
  }

  /** @param {FunctionHandler} handler */
  send(handler) {
    this.#post(handler, null);
  }

  /** @type {(handler: FunctionHandler, awaited: Awaited | null) => void} */
  #post(handler, awaited) {
    if (this.closed) {
      const problem = `the connection has ended (${this.closed.message})`;
      throw new RpcError(problem, ErrorCode.DISCONNECTED);
    }
    if (!(handler instanceof FunctionHandler)) throw new TypeError("expected a FunctionHandler");
    const { replica } = this;
    const name = handler.function;
    if (handler.targetClass === GRANT) {
      this.#outbox.post(handler, name.startsWith(LATEST_MARK), awaited);
      return;
    }
    const kind = replica.states.get(handler.target ?? replica.worldId)?.kind;
    const type = kind?.rpcs.get(name)?.result;
    /** @param {unknown} result */
    const resolve = (result) => awaited?.resolve(type ? load(type, result, replica) : result);
    const isLatest = kind?.latest.has(name) ?? false;
    this.#outbox.post(handler, isLatest, awaited && { ...awaited, resolve });
  }

  resumePoint() {
    const { worldUid, session } = this.#welcome;
    return worldUid ? [worldUid, session, this.#eventsHeard] : null;
  }

  /** @type {(message: any[]) => Part<unknown>[]} The code that it takes to receive a message. */
  partsFor(message) {
    const [tag] = message;
    if (tag === ToClient.WELCOME) return this.partsFor(message[6]);
    /** @type {Map<string, any>[]} */
    const classes = tag === ToClient.SCHEMA ? message[1] : [];
    const parts = this.presenter?.partsFor(classes, tag === ToClient.FRAME ? message[4] : []) ?? [];
    return classes.some((schema) => schema.get("step")) ? [...parts, PREDICTION] : parts;
  }

  /** @param {any[]} message */
  receive(message) {
    const [tag] = message;
    if (tag === ToClient.FRAME) this.#receiveFrame(message);
    else if (tag === ToClient.WELCOME) this.#receiveWelcome(message);
    else if (tag === ToClient.SCHEMA) {
      this.replica.declare(message[1].map(classSchema));
      this.providers.declare(withObjects(message[2]));
    } else if (tag === ToClient.PING) {
      this.sync.observe(message[1], false);
      this.#acknowledge();
    }
  }

  dropped() {
    this.#outbox.goOffline();
    this.#setStatus("reconnecting");
  }

  /** The player has been sent to another world, where nothing from this one means anything. */
  moved() {
    this.#outbox.close(MOVED);
    this.#welcome = NO_WELCOME;
    this.#isMoving = true;
    this.providers.forgetRequests();
    this.dropped();
  }

  /** @param {ConnectionClosed} why */
  ended(why) {
    this.closed = why;
    this.#outbox.close(why.message);
    this.downloads.abandon();
    this.providers.forgetRequests();
    this.predictions?.close();
    this.#setStatus("closed");
  }

  /** @param {any[]} message */
  #receiveWelcome([, , worldName, tickRate, worldId, playerId, schema, ...rest]) {
    const [worldUid, session, lastCall, peers = []] = rest;
    if (session !== this.#welcome.session) {
      this.#outbox.loseSession();
      this.providers.forgetRequests();
      this.presenter?.screens.loseSession();
      this.downloads.abandon();
      this.watches = null;
      if (this.predictions) this.predictions.isOn = true;
      this.#answers = [];
      this.#eventsHeard = this.#eventsAcknowledged = 0;
    }
    this.#welcome = { worldName, tickRate, playerId, worldUid, session, peers };
    this.#snapshot = [];
    this.#outbox.confirm(lastCall);
    this.replica.restart(worldId, worldUid);
    this.receive(schema);
  }

  /** @param {any[]} message */
  #receiveFrame([, tick, lastCall, rows, events, timing]) {
    const isSnapshot = this.#snapshot !== null;
    const frames = this.#snapshot ?? [];
    frames.push(rows);
    if (isSnapshot && !events.length) return; // the first is Joined
    this.#snapshot = null;
    const changes = this.replica.apply(frames, isSnapshot);
    this.tick = tick;
    this.#outbox.confirm(lastCall);
    const before = this.#isMoving ? NO_WELCOME : this.current;
    if (isSnapshot) {
      this.current = this.#welcome;
      this.sync.restart(this.current.tickRate);
    }
    if (this.#isMoving) {
      this.#isMoving = false;
      this.#outbox.close(MOVED); // calls made on the way were meant for the old world's ids
      this.presenter?.screens.hideAll();
    }
    // What is drawn comes up to date before any callback can look at it.
    this.beat = timing?.[0] ?? tick;
    const time = this.beat / this.current.tickRate;
    this.sync.observe(time, rows.length > 0);
    followFrame(this.clock, tick, timing, isSnapshot);
    this.#tracks?.record(tick, changes, isSnapshot);
    this.predictions?.follow(tick, events, changes, isSnapshot);
    for (const event of events) if (event[0] === EventTag.WATCHING) this.watches = event[1];
    this.emissions.record(time, changes, this.current.playerId, isSnapshot);
    this.presenter?.follow(changes, events, isSnapshot);
    if (isSnapshot) this.#join(before);
    this.#announce(changes);
    for (const event of events) if (!this.closed) this.#handle(event);
    if (this.#eventsHeard - this.#eventsAcknowledged >= ACK_EVERY) this.#acknowledge();
    this.replica.stores.notify();
    this.onFrame.emit();
  }

  /** @param {Welcome} before Of the last connection to this world. */
  #join(before) {
    this.line.joined(this.current.worldName, this.current.peers);
    for (const answer of this.#answers) this.line.send(answer);
    this.#outbox.goOnline((message) => this.line.send(message));
    this.#setStatus("connected");
    if (before.session && before.session !== this.current.session) {
      this.onSessionLost.emit(before.playerId !== this.current.playerId);
    }
  }

  /** @param {Changes} changes */
  #announce({ despawned, spawned, changed }) {
    for (const [state, departure] of despawned) this.onDespawn.emit(state.entity, departure);
    for (const state of spawned) this.onSpawn.emit(state.entity);
    if (!this.onChange.size) return;
    for (const [state, before] of changed)
      this.onChange.emit(state.entity, state.differences(before));
  }

  /** @param {any[]} event */
  #handle([tag, serial, ...rest]) {
    if (tag !== EventTag.JOINED) this.#eventsHeard++;
    if (tag === EventTag.REPLY) this.#outbox.resolve(serial, rest[0]);
    else if (tag === EventTag.FAILURE) this.#outbox.reject(serial, rest[0], rest[1]);
    else if (tag === EventTag.FILE_PART) this.downloads.receive(serial, rest[0], rest[1]);
    else if (tag === EventTag.REQUEST) {
      const [interfaceName, name, parameters, askedAt = null, expiresAt = null] = rest;
      this.providers.handle({ serial, interfaceName, name, parameters, askedAt, expiresAt });
    } else if (tag === EventTag.WITHDRAW) this.providers.forgetRequest(serial);
    else if (tag === EventTag.PLAY) this.#play(serial, rest);
  }

  /** @type {(beat: number, sound: any[]) => void} */
  #play(beat, [name, volume, at, reach]) {
    if (this.beat - beat <= STALE_SOUND_SECONDS * this.current.tickRate)
      this.onSound.emit(name, { volume, at, reach });
  }

  /** @param {unknown[]} answer */
  #answer(answer) {
    if (this.#answers.push(answer) > ANSWERS_REMEMBERED) this.#answers.shift();
    if (this.status === "connected") this.line.send(answer);
  }

  #acknowledge() {
    this.#eventsAcknowledged = this.#eventsHeard;
    this.line.send([ToServer.ACK, this.#eventsHeard]);
  }

  /** @param {Status} status */
  #setStatus(status) {
    this.status = status;
    if (status === "connected") this.stalls.start(this.current.tickRate);
    else this.stalls.stop();
    this.onStatus.emit(status);
  }
}
