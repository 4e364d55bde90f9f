/** Runs the vectors that every SDK shares. tests/conformance/README.md has their format. */

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { inspect } from "node:util";
import { eachWithin } from "../../src/ui/dots.js";
import { UiTree, ui } from "../../src/ui/index.js";
import { pressAgain, showEmission, showMap, showWatches } from "../../src/ui/internal.js";
import { measure } from "../../src/ui/layout.js";
import { formatValue } from "../../src/ui/nodes/formatting.js";
import { fromWire, patch } from "../../src/ui/nodes/wire.js";
import { MAPS, NODE_PARTS } from "../../src/ui/parts.js";
import { FakeHost, fakeMap, isInHoles, SpriteMetrics } from "./support.js";

await Promise.all([MAPS, ...NODE_PARTS.values()].map((part) => part.load()));

const FOLDER = new URL("../../../../tests/conformance/ui/", import.meta.url);

const camel = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());

const rectOf = ({ screenBox: [left, top, right, bottom] }) => [
  left,
  top,
  right - left,
  bottom - top,
];

function matches(given, expected) {
  const actual = given instanceof Map ? Object.fromEntries(given) : given;
  if (typeof expected === "number")
    return typeof actual === "number" && Math.abs(actual - expected) <= 0.002;
  if (typeof expected !== "object" || expected === null || !actual) return actual === expected;
  if (Array.isArray(expected) !== Array.isArray(actual)) return false;
  const entries = Object.entries(expected);
  const exact = Array.isArray(expected) || !entries.length;
  if (exact && Object.keys(actual).length !== entries.length) return false;
  return entries.every(([key, value]) => matches(actual[key], value));
}

class Run {
  host = new FakeHost();
  tree = new UiTree({ metrics: new SpriteMetrics() })._attach(this.host);
  shown = {};
  stencils = {};
  failures = 0;
  drawn = null;

  /** Puts functions in place of the words that stand for them. */
  revive({ type, props, children }) {
    const revived = { ...props };
    for (const [name, value] of Object.entries(props)) {
      if (name.startsWith("on_") && typeof value === "string")
        revived[name] = (event) => this.handle(value, event);
      if (name === "raycast_filter") revived[name] = (x) => x < value;
      if (name === "modifiers" && value === "record")
        revived[name] = [(material) => this.record(props.name, material)];
    }
    return new ui.Node(
      type,
      revived,
      children.map((child) => this.revive(child)),
    );
  }

  show(key, node) {
    this.shown[key] = node;
    this.tree.show(key, node);
  }

  record(name, material) {
    this.stencils[name] = material.stencil;
    return material;
  }

  handle(action, event) {
    const entry = `${event.target.name ?? "None"} ${event.type}`;
    this.host.log.push(action === "clicks" || action === "value" ? [entry, event[action]] : entry);
    if (action === "decline") event.decline();
    if (action === "immediate") event.immediate = true;
    if (action === "unselect") this.tree.select(null);
    if (action === "throw") {
      this.failures++;
      throw new Error("thrown by a vector");
    }
  }

  step(op, ...given) {
    const { host, tree } = this;
    const steps = {
      expect: () => {
        const query = given.slice(0, -1);
        const actual = this.observe(tree.update(), ...query);
        const [seen, wanted] = [actual, given.at(-1)].map((each) => inspect(each, { depth: 5 }));
        assert(matches(actual, given.at(-1)), `${query}: ${seen} is not ${wanted}`);
      },
      show: (key, data) => this.show(key, this.revive(fromWire(data))),
      patch: (key, changes) => this.show(key, patch(this.shown[key], changes)),
      appear: (id, fields, look, x, y, mine) => {
        host.fields.set(id, { ...fields });
        tree._looks.appeared(id, look && this.revive(fromWire(look)), x, y, mine);
      },
      set: (id, fields) => {
        Object.assign(host.fields.get(id), fields);
        tree._looks.changed(id, Object.keys(fields));
      },
      swarm: (id, columns, look) => {
        host.fields.set(id, {});
        this.step("block", id, columns);
        tree._looks.swarmAppeared(id, this.revive(fromWire(look)));
      },
      block: (id, columns) => {
        const typed = Object.entries(columns).map(([name, each]) => [name, new Float64Array(each)]);
        this.step("set", id, Object.fromEntries(typed));
      },
      pause: (paused) => Object.assign(host, { paused }),
      walk: () => host.moved.push(given),
      emit: () => showEmission(tree, ...given),
      leave: (id) => {
        host.fields.delete(id);
        tree._looks.left(id);
      },
      map: (art, fields) => showMap(tree, fields && fakeMap(art, fields)),
      carry: (pairs) => tree._looks.carried(new Map(pairs)),
      watches: (watches) => showWatches(tree, watches),
      frames: (count, seconds) => {
        tree.update();
        for (let frame = 0; frame < count; frame++) {
          host.time += seconds;
          tree.update();
        }
      },
      click: (name) => this.step("tap", ...tree.find(name).screenCenter),
      tap: () => {
        this.step("pointer_down", ...given);
        this.step("pointer_up", ...given);
      },
      press: (key, _shift, _ctrl, code) => {
        this.step("key_down", ...given);
        tree.keyUp(key, { code });
      },
      pointer_move: (x, y, pointer, touch) => tree.pointerMove(x, y, { pointer, touch }),
      pointer_down: (x, y, button, pointer, touch) =>
        tree.pointerDown(x, y, { button, pointer, touch }),
      pointer_up: (x, y, button, pointer, touch) =>
        tree.pointerUp(x, y, { button, pointer, touch }),
      key_down: (key, shift, ctrl, code, alt) => tree.keyDown(key, { shift, ctrl, code, alt }),
      key_up: (key, code) => tree.keyUp(key, { code }),
      reconnect: () => pressAgain(tree),
      play_sound: (name, volume, at, reach) => tree.playSound(name, { volume, at, reach }),
      select: (name) => tree.select(tree.find(name)),
      activate: (name) => tree.activate(tree.find(name)),
      scroll_to: (name, axis, offset) => tree.find(name).scrollTo(axis, offset),
      reset: () => {
        tree.update();
        tree._takeWork();
        host.log.length = 0;
      },
    };
    (steps[op] ?? tree[camel(op)].bind(tree))(...given);
  }

  observe(drawn, query, ...given) {
    const { host, tree } = this;
    const textures = drawn.flatMap((command) => command.texture ?? []);
    const queries = {
      rect: (name) => rectOf(tree.find(name)),
      tooltip: () => rectOf(tree._scene.layers.at(-1).children[0]),
      cursor: () => tree.cursor,
      need: (name) => [0, 1].map((axis) => Object.values(measure(tree.find(name), axis))),
      get: (name, attribute) => {
        const widget = tree.find(name);
        return widget[camel(attribute)] ?? widget[`_${attribute}`] ?? null;
      },
      hits: (x, y) => tree.raycast(x, y).flatMap((widget) => widget.name ?? []),
      world: (x, y) => tree.screenToWorld(x, y),
      format: formatValue,
      inputs: (entity, length) => Array.from({ length }, () => host.samples.get(entity)()),
      values: (entity, name, count) =>
        queries.inputs(entity, count).map((each) => each[name] ?? null),
      steered: () => [...host.samples.keys()].sort(),
      uses: (key) => tree.keyDown(key),
      log: () => host.log.splice(0),
      selected: () => tree.selected?.name ?? null,
      draw: () => drawn,
      redrawn: () => {
        const before = this.drawn;
        this.drawn = drawn;
        return drawn !== before;
      },
      reds: () => drawn.filter(({ op }) => op === "Rect").map(({ color }) => color[0]),
      points: () => {
        const points = [];
        for (const each of drawn.filter(({ op }) => op === "Points")) {
          eachWithin(each, [-1e9, -1e9, 1e9, 1e9], (row, x, y) =>
            points.push([x, y, ...each.colors.slice(4 * each.levels[row]).slice(0, 4)]),
          );
        }
        return points;
      },
      places: () => queries.points().map((point) => point.slice(0, 2)),
      stamps: () =>
        textures.map((each) => each.stamps.map(([tile, ...box]) => [tile.region, ...box])),
      mosaics: () =>
        textures.flatMap((each) => each.mosaics.map(({ cells }) => [...cells].filter(Boolean))),
      texels: () =>
        textures.map(({ pixels }) =>
          [...pixels].flatMap((alpha, n) =>
            n % 4 === 3 && alpha ? [[...pixels.slice(n - 3, n + 1)]] : [],
          ),
        ),
      lines: () => drawn.filter(({ op }) => op === "Line").map(({ points }) => points),
      lit: (points) => points.map((point) => isInHoles(drawn.at(-1).holes, point)),
      sprites: () => drawn.filter(({ op }) => op === "Sprite").map(({ uv }) => uv),
      voices: () => tree.takeVoices().map((v) => [v.name, v.volume, v.pan, v.loop]),
      texts: () => drawn.flatMap((command) => command.text ?? []),
      work: () => tree._takeWork(),
      stencils: () => this.stencils,
      controls: () => tree.controls().map((c) => [c.role, c.label, c.value, c.enabled, c.selected]),
    };
    return queries[query](...given);
  }
}

const files = readdirSync(FOLDER);
assert(files.length > 0);
for (const file of files) {
  for (const { name, steps } of JSON.parse(readFileSync(new URL(file, FOLDER), "utf8"))) {
    test(`${file}: ${name}`, ({ mock }) => {
      const logged = mock.method(console, "error", () => {});
      mock.method(console, "warn", () => {});
      const run = new Run();
      for (const step of steps) run.step(...step);
      assert.equal(logged.mock.callCount(), run.failures, inspect(logged.mock.calls[0]?.arguments));
    });
  }
}
