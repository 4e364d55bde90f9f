// The four network workloads as Colyseus rooms, written the fastest way we know.
import { Room, Server } from "@colyseus/core";
import { Encoder, StateView, schema, t } from "@colyseus/schema";
import { WebSocketTransport } from "@colyseus/ws-transport";

const [port, workload] = process.argv.slice(2);
// Allocated per room, so raised only where one room holds the whole state.
if (workload === "crowd" || workload === "station") Encoder.BUFFER_SIZE = 8 * 1024 * 1024;
const TICK_MS = 50, SIZE = 1000, CELL = 32, COLUMNS = Math.ceil(SIZE / CELL);

const Mob = schema({ x: t.float32(), y: t.float32(), health: t.uint8(), name: t.string() }, "Mob");
const Everything = schema({ mobs: t.map(Mob) }, "Everything");
const Filtered = schema({ mobs: t.map(Mob).view() }, "Filtered");

let tickMs = [];

const clamp = (v) => Math.min(SIZE - 1, Math.max(0, v));
const cellOf = (mob) => Math.floor(mob.y / CELL) * COLUMNS + Math.floor(mob.x / CELL);
const around = (cell) => {
  const cells = [], x = cell % COLUMNS, y = Math.floor(cell / COLUMNS);
  for (let j = Math.max(0, y - 1); j <= Math.min(COLUMNS - 1, y + 1); j++)
    for (let i = Math.max(0, x - 1); i <= Math.min(COLUMNS - 1, x + 1); i++) cells.push(j * COLUMNS + i);
  return cells;
};

class Base extends Room {
  nextId = 0;
  spawn() {
    const mob = new Mob({ x: Math.random() * SIZE, y: Math.random() * SIZE, health: 100, name: `mob${this.nextId}` });
    this.state.mobs.set(String(this.nextId++), mob);
    return mob;
  }
  wander(mob) {
    mob.x = clamp(mob.x + Math.random() * 2 - 1);
    mob.y = clamp(mob.y + Math.random() * 2 - 1);
  }
  // Fixed buckets stand in for a scheduler, so scheduling costs this peer nothing.
  populate(count, period, eachTick = () => {}) {
    const buckets = Array.from({ length: period }, () => []);
    for (let i = 0; i < count; i++) buckets[i % period].push(this.spawn());
    let tick = 0;
    this.patchRate = null;
    this.setTimestep(() => {
      const began = performance.now();
      for (const mob of buckets[tick++ % period]) this.wander(mob);
      eachTick();
      this.broadcastPatch();
      tickMs.push(performance.now() - began);
    }, TICK_MS);
  }
}

class Crowd extends Base {
  onCreate() {
    this.state = new Everything();
    this.populate(10_000, 5);
  }
}

class Station extends Base {
  members = Array.from({ length: COLUMNS * COLUMNS }, () => new Set());
  watchers = Array.from({ length: COLUMNS * COLUMNS }, () => new Set());
  onCreate() {
    this.state = new Filtered();
    this.populate(100_000, 50, () => this.clients.forEach((client) => client.userData && this.walk(client)));
  }
  spawn() {
    const mob = super.spawn();
    this.members[cellOf(mob)].add(mob);
    return mob;
  }
  wander(mob) {
    const from = cellOf(mob);
    super.wander(mob);
    const to = cellOf(mob);
    if (from === to) return;
    this.members[from].delete(mob);
    this.members[to].add(mob);
    for (const view of this.watchers[from]) if (!this.watchers[to].has(view)) view.remove(mob);
    for (const view of this.watchers[to]) if (!this.watchers[from].has(view)) view.add(mob);
  }
  walk(client) {
    this.wander(client.userData.avatar);
    this.refocus(client);
  }
  refocus({ view, userData }) {
    const centre = cellOf(userData.avatar);
    if (centre === userData.centre) return;
    const before = userData.centre === undefined ? [] : around(userData.centre), after = around(centre);
    userData.centre = centre;
    for (const cell of before.filter((c) => !after.includes(c))) {
      this.watchers[cell].delete(view);
      for (const mob of this.members[cell]) view.remove(mob);
    }
    for (const cell of after.filter((c) => !before.includes(c))) {
      this.watchers[cell].add(view);
      for (const mob of this.members[cell]) view.add(mob);
    }
  }
  onJoin(client) {
    client.view = new StateView();
    client.userData = { avatar: this.spawn() };
    this.refocus(client);
  }
}

class Match extends Base {
  maxClients = 4;
  onCreate() {
    this.state = new Everything();
    this.populate(16, 1);
    this.onMessage("move", ({ userData: avatar }, [dx, dy]) => {
      avatar.x = clamp(avatar.x + dx);
      avatar.y = clamp(avatar.y + dy);
    });
  }
  onJoin(client) {
    client.userData = this.spawn();
  }
}

class Calls extends Room {
  onCreate() {
    this.onMessage("add", (_client, [a, b]) => a + b);
  }
}

const server = new Server({ transport: new WebSocketTransport({ pingInterval: 0 }), greet: false });
for (const [name, room] of Object.entries({ crowd: Crowd, station: Station, matches: Match, calls: Calls }))
  server.define(name, room);
await server.listen(Number(port), "127.0.0.1");
process.send("ready");
process.on("disconnect", () => process.exit());
process.on("message", () => {
  const { user, system } = process.cpuUsage();
  process.send({ cpuMicros: user + system, rss: process.memoryUsage.rss(), tickMs });
  tickMs = [];
});
