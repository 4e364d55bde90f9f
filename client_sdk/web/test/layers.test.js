/** Which file may import which. An import of types counts like any other. */

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import test from "node:test";

/** By folder, its files and folders from the top down. Only those joined by ":" share a layer. */
const LAYERS = {
  "": `browser index page render ui_client presenter listing connecting client session screens ui
    prediction motion playback replica network load handler wire values stores parts listeners options time errors`,
  "ui/": `index builders claims internal tree content parts corner accessibility controller controls hints sounds
    sticks looks pointers keyboard focus scene rebuild raycast camera events grid
    widget:context:canvas:reconcile:layout:dirty maps palette bindings host props nodes text materials dots draw theme geometry`,
};
const LARGEST_CYCLE = 6;

const SOURCE = new URL("../src/", import.meta.url);
const texts = new Map(
  readdirSync(SOURCE, { recursive: true })
    .filter((file) => file.endsWith(".js"))
    .map((file) => [file.replaceAll("\\", "/"), readFileSync(new URL(file, SOURCE), "utf8")]),
);

const matches = (text, pattern) => Array.from(text.matchAll(pattern), (found) => found[1]);
const importsOf = (file) =>
  matches(texts.get(file), /(?:from |import ?\(?)"(\.[^"]+)"/g).map((path) =>
    posix.join(posix.dirname(file), path),
  );

for (const [folder, order] of Object.entries(LAYERS)) {
  test(`src/${folder} imports only downward`, () => {
    const layers = order.split(/\s+/).map((layer) => layer.split(":"));
    const depth = (file) => {
      const [name] = file.slice(folder.length).split(/[/.]/);
      const index = layers.findIndex((layer) => layer.includes(name));
      assert.notEqual(index, -1, `${file} is in no layer`);
      return index;
    };
    const inside = (file) => file.startsWith(folder);
    const upward = [...texts.keys()].filter(inside).flatMap((file) => {
      const own = depth(file);
      const above = importsOf(file).filter((other) => inside(other) && depth(other) < own);
      return above.map((other) => `${file} -> ${other}`);
    });
    assert.deepEqual(upward, []);
  });
}

test("no cycle of imports is large", () => {
  const reach = new Map();
  for (const file of texts.keys()) {
    const found = new Set(importsOf(file));
    for (const each of found) for (const next of importsOf(each)) found.add(next);
    reach.set(file, found);
  }
  for (const [file, found] of reach) {
    const cycle = [...found].filter((other) => reach.get(other).has(file));
    assert.ok(cycle.length <= LARGEST_CYCLE, cycle.join(" "));
  }
});

test("a folder uses only its own private names, and the hooks that it overrides", () => {
  const declared = new Set();
  for (const [file, text] of texts) {
    for (const name of matches(text, /^ {2}(?:get )?(_\w+)/gm)) {
      declared.add(`${posix.dirname(file)} ${name}`);
    }
  }
  const foreign = [...texts].flatMap(([file, text]) =>
    matches(text, /(?:\.|[{,] )(_[a-z]\w*)(?=[^\w,)]|(?<=\.\w+)\W)/g)
      .filter((name) => !declared.has(`${posix.dirname(file)} ${name}`))
      .map((name) => `${file} ${name}`),
  );
  assert.deepEqual(foreign, []);
});
