/** After any edits, an incremental rebuild equals a fresh one, and indexed hits equal a scan. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { UiTree, ui } from "../../src/ui/index.js";
import { isHit } from "../../src/ui/raycast.js";
import { FakeHost, SpriteMetrics } from "./support.js";

const bound = (field) => ui.bind({ id: 1 }, field);

const CONTAINERS = [
  "Box",
  "Row",
  "Column",
  "Panel",
  "Grid",
  "Image",
  "Button",
  "Canvas",
  "ScrollView",
];
const LEAVES = ["Text", "Text", "Text", "Image", "Spacer", "Slider", "ProgressBar", "InputField"];
const RARE = ["Modal", "List", "Toggle", "Dropdown"];
const CHOICES = {
  text: ["", "a", "several words that wrap", bound("word")],
  items: [[1, 2], bound("items")],
  width: [0, 40, 130, bound("size")],
  height: [25, 90],
  x: [-30, 45],
  y: [10, 200],
  anchor: ["fill", "center", "bottom-right", "fill-top"],
  pivot: [[0, 1]],
  margin: [4],
  padding: [3, [9, 1]],
  spacing: [0, 13],
  align: ["center", "bottom-right"],
  visible: [false, bound("flag")],
  enabled: [false],
  ignore_layout: [true],
  ignore_parent_groups: [true],
  min_width: [70],
  max_width: [50],
  flex_width: [1],
  flex_height: [2],
  fit_width: ["min", "preferred"],
  fit_height: ["preferred"],
  expand_width: [true],
  control_height: [false],
  reverse: [true],
  use_scale: [true],
  vertical: [true],
  direction: ["horizontal", "both"],
  cell: [[30, 20]],
  columns: [2],
  rows: [3],
  scale: [0.5, 2],
  rotation: [30],
  yaw: [60, 150],
  opacity: [0, 0.5],
  color: ["#f00", "accent"],
  sprite: ["a.png"],
  radius: [6],
  fill: [0.5],
  clip: [true],
  clip_padding: [5],
  mask: [true, "hidden"],
  maskable: [false],
  order: [-1, 3],
  world: [true],
  raycast_padding: [-15],
  modifiers: [[["shadow", "#000", 1, 1]]],
  key: [1, 2],
};
const FIELDS = {
  word: ["x", "a much longer text"],
  items: [[], [3], [2, 3, 1]],
  size: [10, 300],
  flag: [true, false],
};

class Dice {
  constructor(seed) {
    this.state = seed;
  }

  below(limit) {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.state / 2 ** 32) * limit);
  }

  pick(choices) {
    return choices[this.below(choices.length)];
  }

  props(count) {
    const names = Array.from({ length: count }, () => this.pick(Object.keys(CHOICES)));
    return Object.fromEntries(names.map((name) => [name, this.pick(CHOICES[name])]));
  }

  node(depth) {
    const props = { text: this.pick(CHOICES.text), ...this.props(this.below(4)) };
    if (depth === 0) return new ui.Node(this.pick(LEAVES), props);
    const length = depth === 1 && this.below(20) === 0 ? 20 : this.below(4);
    const children = Array.from({ length }, () => this.node(this.below(depth)));
    return new ui.Node(this.pick(this.below(8) ? CONTAINERS : RARE), props, children);
  }

  /** A copy with one node changed. The rest is shared, as after a patch. */
  edited(root) {
    const all = (node) => [node, ...node.children.flatMap(all)];
    const old = this.pick(all(root));
    const [props, children] = [{ ...old.props }, [...old.children]];
    const action = this.below(7);
    const anywhere = () => this.below(children.length + 1);
    if (action === 0) delete props[this.pick(Object.keys(props))];
    else if (action === 1 && !LEAVES.includes(old.type))
      children.splice(anywhere(), 0, this.node(2));
    else if (action === 2) children.splice(anywhere(), 1);
    else if (action === 3) children.unshift(...children.splice(anywhere()));
    else Object.assign(props, this.props(1));
    const copy = (node) => {
      if (node === old) return new ui.Node(old.type, props, children);
      return all(node).includes(old)
        ? new ui.Node(node.type, node.props, node.children.map(copy))
        : node;
    };
    return copy(root);
  }
}

function scan(tree, x, y) {
  return tree._scene.layers.toReversed().flatMap((layer) =>
    layer
      .walk()
      .reverse()
      .filter(
        (each) =>
          each.visible && each._layer === layer && isHit(each, ...layer._space.fromScreen(x, y)),
      ),
  );
}

test("an incremental rebuild equals a fresh one", ({ mock }) => {
  const logged = mock.method(console, "error");
  let [commands, hits] = [0, 0];
  for (let seed = 0; seed < 40; seed++) {
    const dice = new Dice(seed);
    const host = new FakeHost();
    const fields = Object.fromEntries(
      Object.entries(FIELDS).map(([name, [first]]) => [name, first]),
    );
    host.fields.set(1, fields);
    let root = new ui.Node("Canvas", {}, [dice.node(3), dice.node(3), dice.node(3)]);
    const tree = new UiTree({ metrics: new SpriteMetrics() })._attach(host);
    for (let round = 0; round < 25; round++) {
      for (let edits = dice.below(3); edits >= 0; edits--) {
        root = dice.edited(root);
        tree.show("a", root);
      }
      const field = dice.pick(Object.keys(FIELDS));
      fields[field] = dice.pick(FIELDS[field]);
      tree._looks.changed(1, [field]);
      if (dice.below(10) === 0) tree.resize(dice.pick([200, 800]), dice.pick([150, 600]));

      const fresh = new UiTree({ metrics: new SpriteMetrics() })._attach(host);
      fresh.resize(...tree.screen);
      fresh.show("a", root);
      const where = `seed ${seed}, round ${round}`;
      assert.equal(JSON.stringify(tree.update()), JSON.stringify(fresh.update()), where);
      commands += tree.update().length;
      for (let ray = 0; ray < 3; ray++) {
        const at = [dice.below(2000) / 10 + 0.013, dice.below(1500) / 10 + 0.013];
        const [indexed, scanned] = [tree.raycast(...at), scan(tree, ...at)];
        assert(
          indexed.length === scanned.length && indexed.every((hit, i) => hit === scanned[i]),
          where,
        );
        hits += indexed.length;
      }
    }
  }
  assert(commands > 1000 && hits > 1000);
  assert.equal(logged.mock.callCount(), 0);
});
