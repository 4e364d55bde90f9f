/** Ties a UI tree to a client: the replica feeds it, and its handlers become calls. */

import { ErrorCode, RpcError } from "./errors.js";
import { FunctionHandler } from "./handler.js";
import { Entity, stateOf } from "./replica/entity.js";
import { Screens } from "./screens.js";
import {
  hostedTree,
  pressAgain,
  showEmission,
  showMap,
  showWatches,
  silence,
} from "./ui/internal.js";
import { MapData } from "./ui/maps/cells.js";
import { fromWire, typesAdded, typesIn } from "./ui/nodes/wire.js";
import { MAPS, NODE_PARTS } from "./ui/parts.js";
import { EventTag, GRANT } from "./wire/messages.js";

/**
 * @import {Part} from "./parts.js"
 * @import {Session} from "./session.js"
 * @import {EntityState} from "./replica/state.js"
 * @import {Kind} from "./replica/kind.js"
 * @import {Changes} from "./replica/replica.js"
 */

/** A tree keeps its pending work until it is updated, and in a hidden tab no renderer does that. */
const MAX_FRAMES_UNDRAWN = 32;

/** The tree's Host, and the session's Presenter. */
export class UiPresenter {
  #session;
  #replica;
  #tracks;
  /** A tree only writes numbers out, so it can be given one that a number cannot hold. */
  #scope;
  /** @type {WeakMap<Kind, ReturnType<typeof fromWire>>} */
  #lookNodes = new WeakMap();
  #looks;
  #framesUndrawn = 0;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    this.#replica = session.replica;
    this.#tracks = session.tracks;
    this.#scope = { keepsHuge: true, find: (/** @type {number} */ id) => this.#replica.find(id) };
    const { tree, looks } = hostedTree(this);
    this.tree = tree;
    this.#looks = looks;
    session.presenter = this;
    this.screens = new Screens(this.tree);
    session.onSound.add((name, manner) => tree.playSound(name, manner));
    session.emissions.listeners.add((entity, name) => {
      const isMine = stateOf(entity).stored("owner") === session.current.playerId;
      showEmission(tree, entity.id, name, isMine);
    });
    session.onStatus.add((status) => {
      if (status === "connected") pressAgain(tree);
      else if (status === "closed") silence(tree);
    });
  }

  /** @type {(classes: Map<string, any>[], events: any[][]) => Part<unknown>[]} */
  partsFor(classes, events) {
    const looks = classes.map((schema) => schema.get("look")).filter(Boolean);
    const shown = events.flatMap(([tag, , data]) => {
      if (tag === EventTag.SHOW) return typesIn(data);
      return tag === EventTag.AMEND ? typesAdded(data) : [];
    });
    const types = [...looks.flatMap(typesIn), ...shown];
    const parts = types.flatMap((type) => NODE_PARTS.get(type) ?? []);
    return classes.some((schema) => schema.get("is_map")) ? [...parts, MAPS] : parts;
  }

  /** @type {(changes: Changes, events: any[][], isSnapshot: boolean) => void} */
  follow(changes, events, isSnapshot) {
    for (const { id } of changes.despawned.keys()) this.#looks.left(id);
    // After a snapshot all are placed, since the server may have restarted with other looks.
    for (const state of isSnapshot ? this.#replica.states.values() : changes.spawned)
      this.#place(state);
    for (const [state, before] of changes.changed) {
      for (const { index, name } of state.kind.fields) {
        if (Object.is(before[index], state.values[index])) continue;
        this.#looks.changed(state.id, [name]);
        if (name === "owner" || name === "parent") this.#place(state);
      }
    }
    this.#followSpace();
    this.screens.handle(events);
    if (++this.#framesUndrawn > MAX_FRAMES_UNDRAWN) this.tree.update();
  }

  /**
   * @param {number} id
   * @param {string} name
   */
  read(id, name) {
    const state = this.#replica.states.get(id);
    const field = state?.kind.byName.get(name);
    if (!state || !field) return null;
    const drawn =
      field.isSmooth || state.kind.step ? this.#session.interpolate(state, field) : null;
    if (typeof drawn === "number" && field.isInteger) return Math.round(drawn);
    return drawn ?? field.present(state.values[field.index], this.#scope, state);
  }

  /** @param {unknown} value */
  entityId(value) {
    return value instanceof Entity ? value.id : null;
  }

  positions() {
    this.#framesUndrawn = 0;
    const shown = this.#tracks.shownTick();
    /** @type {[number, number, number][]} */
    const moved = [];
    this.#tracks.takeMoving(shown, (track) => {
      const { id, kind, values } = track.state;
      this.#looks.changed(id, kind.smoothNames);
      if (!kind.axes) return;
      const x = track.read(kind.axes[0], shown) ?? values[kind.axes[0].index];
      const y = track.read(kind.axes[1], shown) ?? values[kind.axes[1].index];
      moved.push([id, x, y]);
    });
    const { predictions } = this.#session;
    predictions?.stepDue();
    for (const state of predictions?.takeDrawn() ?? []) {
      const { id, kind, values } = state;
      this.#looks.changed(id, ["x", "y", ...(kind.step?.writes ?? [])]);
      const [x, y] = (kind.axes ?? []).map(
        (axis) => predictions?.read(state, axis, shown) ?? values[axis.index],
      );
      if (kind.axes) moved.push([id, x, y]);
    }
    return moved;
  }

  /** @type {(id: number, sample: () => Record<string, unknown>) => () => void} */
  steer(id, sample) {
    return this.#session.startPredicting().steer(id, sample);
  }

  /** @param {number} id */
  hurry(id) {
    this.#session.startPredicting().hurry(id);
  }

  worldSpeed() {
    const { paused, timeScale } = this.#session.clock;
    return paused ? 0 : timeScale;
  }

  worldTime() {
    return this.#session.clock.now();
  }

  /** @param {number} swarm */
  sendRate(swarm) {
    return this.#replica.states.get(swarm)?.kind.sendRate ?? 1;
  }

  localTime() {
    return this.#session.sync.localTime();
  }

  /**
   * @param {number | string} token Empty while its node is switched off.
   * @param {Record<string, unknown>} values
   */
  fire(token, values) {
    if (token) this.#post(new FunctionHandler(GRANT, String(token), values));
  }

  /**
   * A handler with no target, or a look's that is of another class, is for the world or for our own
   * player.
   * @param {FunctionHandler} handler
   */
  call({ targetClass, function: name, parameters, target }) {
    const candidates = [target ?? 0, this.#replica.worldId, this.#session.current.playerId];
    const fitting = candidates.find((id) =>
      this.#replica.states.get(id)?.kind.names.includes(targetClass),
    );
    this.#post(new FunctionHandler(targetClass, name, parameters, fitting ?? target));
  }

  /**
   * Asks for a reply only if someone would hear of a refusal.
   * @param {FunctionHandler} handler
   */
  async #post(handler) {
    const session = this.#session;
    try {
      if (session.onRefusal.size) await session.call(handler);
      else session.send(handler);
    } catch (error) {
      if (!(error instanceof RpcError)) throw error;
      if (error.code !== ErrorCode.SUPERSEDED) session.onRefusal.emit(error);
    }
  }

  #followSpace() {
    const { carriers } = this.#replica.riders;
    this.#looks.carried(new Map(Array.from(carriers, ([rider, carrier]) => [rider.id, carrier])));
    /** @type {any} */
    const found = this.#replica.tileMap;
    if (!found) return showMap(this.tree, null);
    const { columns, rows, tile_size: width, tile_height: height, art, layers, opaque } = found;
    showMap(this.tree, new MapData(columns, rows, [width, height], art, layers, opaque));
    showWatches(this.tree, this.#session.watches);
  }

  /** @param {EntityState} state */
  #place(state) {
    const { kind } = state;
    if (kind.look && !this.#lookNodes.has(kind)) this.#lookNodes.set(kind, fromWire(kind.look));
    if (kind.columns.length) return this.#looks.swarmAppeared(state.id, this.#lookNodes.get(kind));
    if (!kind.axes) return this.#looks.appeared(state.id);
    const look = state.stored("parent") ? null : (this.#lookNodes.get(kind) ?? null);
    const mine = state.stored("owner") === this.#session.current.playerId;
    const [x, y] = kind.axes.map(({ name }) => Number(this.read(state.id, name)));
    this.#looks.appeared(state.id, look, x, y, mine);
  }
}
