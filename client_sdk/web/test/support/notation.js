/** The JSON notation of tests/conformance/wire/README.md. */

import { readFileSync } from "node:fs";
import { Entity, FunctionHandler, TileLayer } from "../../src/index.js";

export const VECTORS = new URL("../../../../tests/conformance/wire/", import.meta.url);

export const readVectors = (file) => JSON.parse(readFileSync(new URL(file, VECTORS), "utf8"));

export const hex = (text) => new Uint8Array(Buffer.from(text.replaceAll(" ", ""), "hex"));

const FLOATS = { nan: NaN, inf: Infinity, "-inf": -Infinity, "-0.0": -0 };

/** The plain value that some notation stands for. */
export function plain(json) {
  if (Array.isArray(json)) return json.map(plain);
  if (json === null || typeof json !== "object") return json;
  if ("$hex" in json) return hex(json.$hex);
  if ("$int" in json) return BigInt(json.$int);
  if ("$float" in json) return FLOATS[json.$float];
  return new Map((json.$map ?? Object.entries(json)).map(plain));
}

/** The notation for a value that a program has read. */
export function described(value) {
  if (typeof value === "bigint") {
    return Number.isSafeInteger(Number(value)) ? Number(value) : { $int: String(value) };
  }
  const special = Object.keys(FLOATS).find((name) => Object.is(FLOATS[name], value));
  if (special) return { $float: special };
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(described);
  if (value instanceof Uint8Array) return { $hex: Buffer.from(value).toString("hex") };
  if (ArrayBuffer.isView(value)) return Array.from(value, described);
  if (value instanceof Entity) return { $ref: value.id };
  if (value instanceof FunctionHandler) return { $handler: JSON.parse(value.toJson()) };
  if (value instanceof TileLayer) {
    return { $layer: Array.from({ length: value.rows }, (_, row) => runsOf(value, row)) };
  }
  if (value instanceof Map) return { $map: described([...value]) };
  if (value instanceof Set) return { $set: described([...value]) };
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, described(item)]));
}

function runsOf(layer, row) {
  const runs = [];
  for (let column = 0; column < layer.columns; column++) {
    const cell = layer.get(column, row);
    if (column && Object.is(cell, layer.get(column - 1, row))) runs.at(-1)[0]++;
    else runs.push([1, described(cell)]);
  }
  return runs;
}

/** With each set in one order. */
export function ordered(json) {
  const byText = (a, b) => (JSON.stringify(a) < JSON.stringify(b) ? -1 : 1);
  return JSON.parse(JSON.stringify(json), (key, item) =>
    key === "$set" ? item.sort(byText) : item,
  );
}
