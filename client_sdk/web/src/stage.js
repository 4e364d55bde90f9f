/** Ties a UI tree to a client: the replica feeds it, and its handlers become calls. */

import { ErrorCode, RpcError } from "./errors.js";
import { FunctionHandler } from "./handler.js";
import { Entity } from "./replica/entity.js";
import { Screens } from "./screens.js";
import { fromWire } from "./ui/nodes/wire.js";
import { UiTree } from "./ui/tree.js";
import { GRANT } from "./wire/messages.js";

/**
 * @import {Conversation} from "./conversation.js"
 * @import {Held} from "./replica/held.js"
 * @import {Kind} from "./replica/kind.js"
 * @import {Changes} from "./replica/replica.js"
 */

/** A tree keeps its pending work until it is updated, and in a hidden tab no renderer does that. */
const MAX_FRAMES_UNDRAWN = 32;

/** The tree's Host, and the conversation's Presenter. */
export class Stage {
  #conversation;
  #replica;
  #tracks;
  /** A tree only writes numbers out, so it can be given one that a number cannot hold. */
  #scope;
  /** @type {WeakMap<Kind, ReturnType<typeof fromWire>>} */
  #looks = new WeakMap();
  #framesUndrawn = 0;

  /** @param {Conversation} conversation */
  constructor(conversation) {
    this.#conversation = conversation;
    this.#replica = conversation.replica;
    this.#tracks = conversation.tracks;
    this.#scope = { keepsHuge: true, find: (/** @type {number} */ id) => this.#replica.find(id) };
    /** @type {UiTree} */
    this.tree = new UiTree()._attach(this);
    this.screens = new Screens(this.tree);
    conversation.onStatus.add((status) => {
      if (status !== "connected") return;
      this.tree._rebuild();
      this.tree._keyboard.pressAgain();
    });
  }

  /**
   * @param {Changes} changes
   * @param {any[][]} events
   * @param {boolean} isSnapshot
   */
  follow(changes, events, isSnapshot) {
    for (const { id } of changes.despawned.keys()) this.tree._looks.left(id);
    // After a snapshot all are placed, since the server may have restarted with other looks.
    for (const held of isSnapshot ? this.#replica.held.values() : changes.spawned)
      this.#place(held);
    for (const [held, before] of changes.changed) {
      const names = held.changedFields(before).map((field) => field.name);
      this.tree._looks.changed(held.id, names);
      if (names.includes("owner") || names.includes("parent")) this.#place(held);
    }
    this.screens.handle(events);
    if (++this.#framesUndrawn > MAX_FRAMES_UNDRAWN) this.tree.update();
  }

  /**
   * @param {number} id
   * @param {string} name
   */
  read(id, name) {
    const held = this.#replica.held.get(id);
    const field = held?.kind.byName.get(name);
    if (!held || !field) return null;
    const between = field.isSmooth
      ? this.#tracks.read(held, field, this.#tracks.shownTick())
      : null;
    if (typeof between === "number") return field.isInteger ? Math.round(between) : between;
    return field.present(held.values[field.index], this.#scope, held);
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
    for (const held of this.#tracks.takeMoving(shown)) {
      this.tree._looks.changed(held.id, held.kind.smoothNames);
      if (held.kind.axes) moved.push(this.#position(held, shown));
    }
    return moved;
  }

  worldTime() {
    return this.#conversation.clock.now();
  }

  localTime() {
    return this.#conversation.clock._localTime();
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
    const candidates = [target ?? 0, this.#replica.worldId, this.#conversation.current.playerId];
    const fitting = candidates.find((id) =>
      this.#replica.held.get(id)?.kind.names.includes(targetClass),
    );
    this.#post(new FunctionHandler(targetClass, name, parameters, fitting ?? target));
  }

  /**
   * Asks for a reply only if someone would hear of a refusal.
   * @param {FunctionHandler} handler
   */
  async #post(handler) {
    const conversation = this.#conversation;
    try {
      if (conversation.onRefusal.size) await conversation.call(handler);
      else conversation.post(handler, null);
    } catch (error) {
      if (!(error instanceof RpcError)) throw error;
      if (error.code !== ErrorCode.SUPERSEDED) conversation.onRefusal.emit(error);
    }
  }

  /** @param {Held} held */
  #place(held) {
    const { kind } = held;
    if (!kind.axes) return this.tree._looks.appeared(held.id);
    if (kind.look && !this.#looks.has(kind)) this.#looks.set(kind, fromWire(kind.look));
    const look = held.stored("parent") ? null : (this.#looks.get(kind) ?? null);
    const mine = held.stored("owner") === this.#conversation.current.playerId;
    const [id, x, y] = this.#position(held, this.#tracks.shownTick());
    this.tree._looks.appeared(id, look, x, y, mine);
  }

  /**
   * @param {Held} held
   * @param {number} shown
   * @returns {[number, number, number]}
   */
  #position(held, shown) {
    const [x, y] = held.kind.axes ?? [];
    return [
      held.id,
      this.#tracks.read(held, x, shown) ?? held.values[x.index],
      this.#tracks.read(held, y, shown) ?? held.values[y.index],
    ];
  }
}
