import { FixedMetrics } from "../../src/ui/index.js";
import { MapData } from "../../src/ui/maps/cells.js";
import { SENT_AS } from "../../src/values/plain.js";

class FakeEntity {
  constructor(id) {
    this.id = id;
  }

  [SENT_AS]() {
    return this.id;
  }
}

/** Entities are objects of fields. What the tree sends is appended to `log`. */
export class FakeHost {
  fields = new Map();
  moved = [];
  time = 0;
  paused = false;
  log = [];
  samples = new Map();
  #entities = new Map();

  read(entity, field) {
    return this.#revive(this.fields.get(entity)?.[field] ?? null);
  }

  #revive(value) {
    const revive = (each) => this.#revive(each);
    if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return value;
    if (Array.isArray(value)) return value.map(revive);
    if (value.$set) return new Set(value.$set.map(revive));
    if (value.$layer) return fakeLayer(value.$layer);
    if (value.$dict) return new Map(value.$dict.map(revive));
    if (!value.$ref) return Object.fromEntries(Object.entries(value).map(revive));
    if (!this.#entities.has(value.$ref)) this.#entities.set(value.$ref, new FakeEntity(value.$ref));
    return this.fields.has(value.$ref) ? this.#entities.get(value.$ref) : null;
  }

  entityId = (value) => (value instanceof FakeEntity ? value.id : null);
  positions = () => this.moved.splice(0);
  worldTime = () => this.time;
  sendRate = () => 5;
  localTime = () => this.time;
  worldSpeed = () => (this.paused ? 0 : 1);
  fire = (token, values) => this.log.push(["fire", token, values]);
  call = (handler) => this.log.push(["call", handler.target, handler.function, handler.parameters]);
  hurry = () => {};
  steer = (entity, sample) => {
    this.samples.set(entity, sample);
    return () => this.samples.delete(entity);
  };
}

function fakeLayer(rows) {
  const cells = rows.flatMap((row) => [...row, ...Array(32 - row.length).fill(0)]);
  return { columns: rows[0].length, rows: rows.length, chunk: () => cells };
}

const LAYER = { offset_x: 0, offset_y: 0, opacity: 1, visible: true, over: false };
const TILESET = { margin: 0, spacing: 0, offset_x: 0, offset_y: 0, fit: "none" };

/** Each of `fields` that is a list of rows is a layer, of at most one chunk. */
export function fakeMap({ layers = [], tilesets = [], ...rest }, fields) {
  const { tile_size: width = 32, tile_height: height = width, ...grids } = fields;
  const art = {
    render_order: "right-down",
    ...rest,
    layers: layers.map((each) => ({ ...LAYER, ...each })),
    tilesets: tilesets.map((each) => ({ ...TILESET, images: [], animations: [], ...each })),
  };
  const byName = new Map(Object.entries(grids).map(([name, rows]) => [name, fakeLayer(rows)]));
  const [{ columns, rows }] = byName.values();
  return new MapData(columns, rows, [width, height], art, byName, byName.get("opaque") ?? null);
}

/** By the nonzero rule, as a canvas fills them. */
export function isInHoles(holes, [x, y]) {
  let winding = 0;
  for (const hole of holes) {
    for (const [index, [x0, y0]] of hole.entries()) {
      const [x1, y1] = hole[(index + 1) % hole.length];
      if (y0 <= y !== y1 <= y && x < x0 + ((x1 - x0) * (y - y0)) / (y1 - y0))
        winding += Math.sign(y1 - y0);
    }
  }
  return winding !== 0;
}

/** Every sprite is 40 x 20, clear in its left half and opaque in its right. */
export class SpriteMetrics extends FixedMetrics {
  spriteSize = () => [40, 20];
  spriteAlpha = (_name, u) => (u < 0.5 ? 0 : 1);
}
