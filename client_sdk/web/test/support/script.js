/** Runs one scripted conversation of tests/conformance/wire/. */

import assert from "node:assert/strict";
import { once } from "node:events";
import { FEATURES } from "../../src/wire/messages.js";
import { described, ordered, plain } from "./notation.js";
import { Rig } from "./rig.js";

export async function runScript(t, steps, schema, spectate = false) {
  const rig = await new Rig(t).start({ spectate });
  const callbacks = [];
  const outcomes = {};
  const held = new Map();
  let dialsChecked = 0;
  const note = (...values) => callbacks.push(values);
  const expect = (actual, expected) =>
    assert.deepEqual(ordered(described(actual)), ordered(expected));
  const entity = (id) => rig.client.entities.get(Number(id)) ?? rig.client.world;
  const readAll = (wanted, read) =>
    Object.fromEntries(
      Object.entries(wanted).map(([id, fields]) => [
        id,
        Object.fromEntries(Object.keys(fields).map((name) => [name, read(entity(id), name)])),
      ]),
    );

  const actions = {
    note() {},
    receive(message) {
      const whole = Array.isArray(message) && message.map((m) => (m === "$schema" ? schema : m));
      return rig.receive(plain(whole || message));
    },
    cut: () => rig.cut(),
    advance: (seconds) => rig.advance(seconds),
    close: () => rig.client.close(),
    listen() {
      rig.client.onSpawn((e) => note("spawn", e.id));
      rig.client.onChange((e, before) => note("change", e.id, before));
      rig.client.onDespawn((e, departure) => note("despawn", e.id, departure));
      rig.client.onDownload((name, data) => note("download", name, new TextDecoder().decode(data)));
      rig.client.onSound((name, { volume, at, reach }) => note("sound", name, volume, at, reach));
      rig.client.onEmit((e, name) => note("emit", e.id, name));
      rig.client.onStatus((status) => note("status", status));
    },
    listen_for_trouble() {
      rig.client.onStall((isStalled) => note("stall", isStalled));
      rig.client.onSessionLost((isNew) => note("session lost", isNew));
    },
    ponder(name) {
      const neverAnswer = async (_, { signal }) => {
        await once(signal, "abort");
        note("withdrawn");
      };
      rig.client.provide({ [name]: neverAnswer });
    },
    call([label, id, name, parameters]) {
      entity(id)
        .call(name, plain(parameters))
        .then(
          (result) => Object.assign(outcomes, { [label]: { result } }),
          (error) => Object.assign(outcomes, { [label]: { error: error.code } }),
        );
    },
    send: ([id, name, parameters]) => entity(id).send(name, plain(parameters)),
    listen_for_emits: () => rig.client.onEmit((e, name) => note("emit", e.id, name)),
    predict: ([id, parameters, ran]) => expect(entity(id).predict(parameters), ran),
    steer([id, parameters]) {
      if (!held.has(id)) rig.client.steer(entity(id), () => held.get(id));
      held.set(id, parameters);
    },
    provide([name, result]) {
      rig.client.provide({ [name]: (parameters) => note(name, parameters) && plain(result) });
    },
    sent(messages) {
      const whole = messages.map((items) => items.map((m) => (m === "$features" ? FEATURES : m)));
      assert.deepEqual(rig.takeSent(), plain(whole));
    },
    callbacks: (expected) => expect(callbacks.splice(0), expected),
    outcomes: (expected) => expect(outcomes, expected),
    ids: (expected) =>
      expect(
        rig.client.entities.of("Entity").map((e) => e.id),
        expected,
      ),
    fields: (wanted) =>
      expect(
        readAll(wanted, (e, name) => e[name]),
        wanted,
      ),
    shown(wanted) {
      expect(
        readAll(wanted, (e, name) => {
          const value = e.interpolated(name);
          return typeof value === "number" ? +value.toFixed(6) : value; // a swarm's column
        }),
        wanted,
      );
    },
    clock(wanted) {
      const { clock } = rig.client;
      expect([+clock.now().toFixed(6), clock.paused, Math.min(clock.timeScale, 1000)], wanted);
    },
    tile_map(wanted) {
      const map = rig.client.world.tileMap;
      const cell = map?.cellAt(...wanted[1]);
      expect(map ? [map.id, wanted[1], cell, map.centerOf(cell)] : [], wanted);
    },
    status: (expected) => expect(rig.client?.status ?? "connecting", expected),
    closed: (code) => expect((rig.failure ?? rig.client.closed)?.code, code),
    dialled(paths) {
      expect(
        rig.sockets.slice(dialsChecked).map(({ url }) => new URL(url).pathname),
        paths,
      );
      dialsChecked = rig.sockets.length;
    },
    left: (expected) => expect(rig.sockets[0].closedWith === 1000, expected),
  };
  for (const [index, step] of steps.entries()) {
    for (const [action, value] of Object.entries(step)) {
      try {
        await actions[action](value);
      } catch (error) {
        t.diagnostic(`step ${index}, ${action}`);
        throw error;
      }
      await rig.advance(0);
    }
  }
}
