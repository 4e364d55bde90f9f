// Usage: node run.mjs WORKLOAD [seconds]. Prints one line of JSON.
import { fork } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { pack } from "msgpackr";
import WebSocket from "ws";

const JOIN = 10, DATA = 13, PATCH = 15, REQUEST = 21, RESPONSE = 22;
const CLIENTS = { crowd: 100, station: 200, matches: 1000, "matches-half": 500, "matches-double": 2000, calls: 16 };
const clients = CLIENTS[process.argv[2]], seconds = Number(process.argv[3] ?? 8);
if (!clients) throw new Error(`usage: node run.mjs ${Object.keys(CLIENTS).join("|")} [seconds]`);
const [workload] = process.argv[2].split("-");

const probe = createServer().listen(0, "127.0.0.1");
await once(probe, "listening");
const { port } = probe.address();
probe.close();
const server = fork(new URL("server.mjs", import.meta.url), [port, workload]);
await once(server, "message");

const seen = { bytes: 0, patches: 0, replies: 0 };
const move = Buffer.concat([Buffer.from([DATA]), pack("move"), pack([0.5, -0.25])]);
const add = Buffer.concat([Buffer.from([REQUEST, 1]), pack("add"), pack([20, 22])]);

let callMs = [];
function call(socket) {
  socket.sentAt.push(performance.now());
  socket.send(add);
}

async function join() {
  const reply = await fetch(`http://127.0.0.1:${port}/matchmake/joinOrCreate/${workload}`, {
    method: "POST", headers: { "content-type": "application/json" }, body: "{}",
  });
  const seat = await reply.json();
  const socket = new WebSocket(`ws://127.0.0.1:${port}/${seat.processId}/${seat.roomId}?sessionId=${seat.sessionId}`);
  socket.sentAt = [];
  await once(socket, "message");
  socket.send(Buffer.from([JOIN]));
  socket.on("message", (frame) => {
    const code = frame[0] & 31;
    seen.bytes += frame.length;
    if (code === PATCH) seen.patches++;
    if (code === RESPONSE) seen.replies++, callMs.push(performance.now() - socket.sentAt.shift()), call(socket);
  });
  return socket;
}

const sockets = [];
while (sockets.length < clients) sockets.push(await join());
if (workload === "matches") setInterval(() => sockets.forEach((socket) => socket.send(move)), 50);
if (workload === "calls") sockets.forEach((socket) => { for (let i = 0; i < 8; i++) call(socket); });

async function sample() {
  server.send("usage");
  const [usage] = await once(server, "message");
  return { ...usage, ...seen, at: performance.now() };
}
await sleep(3000);
const first = await sample();
callMs = [];
await sleep(seconds * 1000);
const last = await sample();
const delta = (key) => last[key] - first[key], round = (v) => Number(v.toPrecision(4));
const ticks = delta("patches") / clients, elapsed = delta("at") / 1000;
function spread(name, values) {
  const sorted = Float64Array.from(values).sort(), at = (share) => round(sorted[Math.floor(share * sorted.length)]);
  return { [`${name}_p50`]: at(0.5), [`${name}_p99`]: at(0.99) };
}
const figures = workload === "calls"
  ? { cpu_us_per_call: round(delta("cpuMicros") / delta("replies")), calls_per_s: round(delta("replies") / elapsed), ...spread("call_ms", callMs) }
  : {
      cpu_ms_per_tick: round(delta("cpuMicros") / 1000 / ticks),
      ticks_per_s: round(ticks / elapsed),
      bytes_per_client_tick: round(delta("bytes") / delta("patches")),
      ...spread("tick_ms", last.tickMs),
    };
console.log(JSON.stringify({ peer: "colyseus", ...figures, rss_mb: round(last.rss / 2 ** 20) }));
process.exit();
