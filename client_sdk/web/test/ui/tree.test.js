/** What is particular to JavaScript: the constructors, and values that Python has no twin of. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { FunctionHandler } from "../../src/handler.js";
import { draw, Need, UiTree, ui, Widget } from "../../src/ui/index.js";
import { fromWire } from "../../src/ui/nodes/wire.js";
import { FakeHost } from "./support.js";

const ENTITY = { id: 1 };

function showing(node, fields = {}) {
  const host = new FakeHost();
  host.fields.set(ENTITY.id, fields);
  const tree = new UiTree()._attach(host);
  tree.show("a", node);
  return tree;
}

const texts = (tree) => tree.update().flatMap((command) => command.text ?? []);

test("constructors build what the server would send", () => {
  const built = ui.Column("a", [null, false, ui.Text(2, { fontSize: 9 })], {
    size: [5, ui.bind(ENTITY, "h")],
    name: null,
  });
  const height = { $: "bind", source: 1, path: ["h"] };
  const children = [
    ["Text", { text: "a" }],
    ["Text", { text: 2, font_size: 9 }],
  ];
  assert.deepEqual(built, fromWire(["Column", { width: 5, height }, children]));
});

test("a mistake in a constructor is named", () => {
  assert.throws(
    () => ui.Button({ on_click() {} }),
    /ui.Button has no property on_click; did you mean onClick/,
  );
  assert.throws(() => ui.Box({ constructor: 1 }), /no property constructor/);
  assert.throws(() => ui.Box({ width: Number.NaN }), /bad width NaN/);
  assert.throws(() => ui.Box({ position: 3 }), /expected a pair/);
  assert.throws(() => ui.Box({ anchor: "middle" }), /expected one of top-left/);
  assert.throws(() => ui.Box({ color: "red" }), /a color is #rgb/);
  assert.throws(() => ui.Box({ onClick: "go" }), /expected a function/);
  assert.throws(() => ui.Box(3), /a child must be/);
  assert.throws(() => ui.Key({}), /at least one key/);
  assert.throws(() => ui.Key("a", "b"), /and then its properties/);
  assert.throws(() => ui.Key("Esc", {}), /neither one character nor/);
  assert.throws(() => ui.Box({ onClick: [() => {}, () => {}] }), /at most one other handler/);
  assert.throws(() => ui.show(ui.Box()), /takes the name of a node/);
  assert.throws(() => ui.Box({ color: ui.bind(ENTITY, "a", { table: [[1, "red"]] }) }), /a color/);
  assert.throws(() => ui.bind(ENTITY, "a", { format: "{:x}" }), /exactly one field/);
});

test("findAll gives each row's widget", () => {
  const tree = showing(ui.List(["a", "b"], ui.Button(ui.item, { name: "row" })));
  assert.deepEqual(
    tree.findAll("row").map((row) => row.text),
    ["a", "b"],
  );
});

test("a handler is a function or a FunctionHandler", () => {
  const chosen = [];
  const row = ui.Button(ui.item, { name: "row", onClick: (event) => chosen.push(event.item) });
  const hit = new FunctionHandler("Blob", "hit", { damage: 2 }, 7);
  const tree = showing(ui.Column(ui.List(["a", "b"], row), ui.Key("h", { onPress: hit })));
  tree.activate(tree.find("row"));
  tree.keyDown("H");
  assert.deepEqual(chosen, ["a"]);
  assert.deepEqual(tree._context.host.log, [["call", 7, "hit", { damage: 2 }]]);
});

test("a player's text is never looked up in an object", () => {
  for (const word of ["__proto__", "constructor", "toString"]) {
    const said = ui.bind(ENTITY, "word");
    const tree = showing(
      ui.Column(
        ui.Text(said, { color: said, anchor: said, align: said }),
        ui.InputField({ content: said, value: "typed" }),
        ui.Text(ui.bind(ENTITY, "word", { table: [["x", 1]], default: "none" })),
        ui.List(ui.bind(ENTITY, "scores"), ui.Text(ui.bind(ui.item, "key")), {
          keyBy: said,
          sortBy: said,
        }),
      ),
      {
        word,
        scores: {
          $dict: [
            [word, 1],
            ["10", 2],
            ["9", 3],
          ],
        },
      },
    );
    assert.deepEqual(texts(tree), [word, "typed", "none", word, "10", "9"]);
  }
});

test("64-bit numbers are shown exactly, and small ones can be used", () => {
  const small = ui.bind(ENTITY, "small", { scale: 2, format: "{:,}" });
  const tree = showing(ui.Column(ui.bind(ENTITY, "huge"), small), {
    huge: 2n ** 63n + 1n,
    small: 600n,
  });
  assert.deepEqual(texts(tree), ["9223372036854775809", "1,200"]);
});

test("text is sorted by code point, as the server sorts it", () => {
  const tree = showing(ui.List(["😀", "\uff21", "a"], ui.Text(ui.item), { sortBy: "" }));
  assert.deepEqual(texts(tree), ["a", "\uff21", "😀"]);
});

test("a registered type takes over the nodes already shown", ({ mock }) => {
  mock.method(console, "warn", () => {});
  class Badge extends Widget {
    contentSize = () => new Need(30, 30);
    shapes = () => [draw.Text(0, 0, `${this.props.rank} in ${this.size}`, draw.WHITE, 10)];
  }
  const tree = showing(ui.Custom("Badge", { data: { rank: 3 } }));
  assert.deepEqual(texts(tree), []);
  tree.register("Badge", Badge);
  assert.deepEqual(texts(tree), ["3 in 30,30"]);
});

test("a custom widget is measured and drawn again for a property that ours only hold", () => {
  for (const name of ["value", "items", "label"]) {
    class Gauge extends Widget {
      contentSize = () => new Need(0, this.props[name].length);
      shapes = () => [draw.Text(0, 0, `${this.props[name]} in ${this.size}`, draw.WHITE, 10)];
    }
    const tree = new UiTree();
    tree.register("Gauge", Gauge);
    for (const text of ["low", "full"]) {
      tree.show("a", ui.Custom("Gauge", { data: { [name]: text } }));
      assert.deepEqual(texts(tree), [`${text} in ${text.length},${text.length}`]);
    }
  }
});

test("a page's own tree takes actions and hints", () => {
  const [tree, clicks] = [new UiTree(), []];
  const onClick = [() => clicks.push("open"), ui.toggle("map")];
  const button = ui.Button("Map", { name: "open", cursor: "help", onClick });
  tree.show("a", ui.Column(button, ui.Stick({ name: "map", startHidden: true })));
  assert.equal(tree.find("map").visible, false);
  tree.pointerDown(...tree.find("open").screenCenter);
  tree.pointerUp(...tree.find("open").screenCenter);
  assert.deepEqual([clicks, tree.find("map").visible, tree.cursor], [["open"], true, "help"]);
});
