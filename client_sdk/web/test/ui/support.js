import { FixedMetrics } from "../../src/ui/index.js";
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
  log = [];
  #entities = new Map();

  read(entity, field) {
    return this.#revive(this.fields.get(entity)?.[field] ?? null);
  }

  #revive(value) {
    const revive = (each) => this.#revive(each);
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map(revive);
    if (value.$set) return new Set(value.$set.map(revive));
    if (value.$dict) return new Map(value.$dict.map(revive));
    if (!value.$ref) return Object.fromEntries(Object.entries(value).map(revive));
    if (!this.#entities.has(value.$ref)) this.#entities.set(value.$ref, new FakeEntity(value.$ref));
    return this.fields.has(value.$ref) ? this.#entities.get(value.$ref) : null;
  }

  entityId = (value) => (value instanceof FakeEntity ? value.id : null);
  positions = () => this.moved.splice(0);
  worldTime = () => this.time;
  localTime = () => this.time;
  fire = (token, values) => this.log.push(["fire", token, values]);
  call = (handler) => this.log.push(["call", handler.target, handler.function, handler.parameters]);
}

/** Every sprite is 40 x 20, clear in its left half and opaque in its right. */
export class SpriteMetrics extends FixedMetrics {
  spriteSize = () => [40, 20];
  spriteAlpha = (_name, u) => (u < 0.5 ? 0 : 1);
}
