"""The load of a network workload: clients that only count frames, and one real SDK client."""

import asyncio
import json
import sys
import time
from collections import deque
from contextlib import nullcontext
from pathlib import Path

from figures import rounded, spread
from games import TICK, WORKLOADS, Match, PredictedMatch
from msgspec import msgpack
from websockets.client import ClientProtocol
from websockets.uri import parse_uri

from thinkwheel_client import connect
from thinkwheel_protocol.wire import messages as wire

WARM_UP_SECONDS = 3
CALLS_IN_FLIGHT = 8
HEADER = b"\x82%c\0\0\0\0"  # binary, final, and masked with zeros

decode = msgpack.Decoder(wire.ServerMessage).decode


class Totals:
    def __init__(self):
        self.bytes = self.frames = self.restarts = 0
        self.call_ms = []
        self.faults = []


class CountingClient(asyncio.Protocol):
    """Like the peer's load, it writes each call to the socket by itself."""

    def __init__(self, hello, totals, query):
        self.hello, self.totals, self.query = hello, totals, query
        self.joined = asyncio.get_running_loop().create_future()
        self.buffer, self.is_upgraded = b"", False
        self.serial = self.events_heard = self.player_id = 0
        self.sent_at = deque()

    def connection_made(self, transport):
        self.transport = transport
        handshake = ClientProtocol(parse_uri(f"ws://127.0.0.1/{self.query}"))
        transport.write(handshake.connect().serialize())

    def connection_lost(self, error):
        if not (self.joined.done() and self.joined.result()):  # else it was redirected
            self.totals.faults.append("a connection was lost")

    def send(self, message):
        payload = msgpack.encode(message)
        self.transport.write(HEADER % (0x80 | len(payload)) + payload)

    def add(self):
        self.serial += 1
        self.sent_at.append(time.perf_counter())
        self.send(wire.Call(self.serial, "Calls", "add", {"a": 20, "b": 22}, None, True))

    def move(self):
        self.serial += 1
        move = {"dx": 0.5, "dy": -0.25}
        self.send(wire.Call(self.serial, "Avatar", "move", move, self.player_id + 1, False))

    def data_received(self, data):
        data = self.buffer + data
        if not self.is_upgraded:
            _, self.is_upgraded, rest = data.partition(b"\r\n\r\n")
            if not self.is_upgraded:
                self.buffer = data
                return
            data = rest
            self.send(self.hello)
        at = 0
        while len(data) - at >= 2:
            extra = {126: 2, 127: 8}.get(data[at + 1], 0)
            start = at + 2 + extra
            end = start + (int.from_bytes(data[at + 2 : start]) if extra else data[at + 1])
            if end > len(data):
                break
            if data[at] == 0x82:
                self.totals.bytes += end - start
                self.handle(decode(data[start:end]))
            at = end
        self.buffer = data[at:]

    def handle(self, message):
        if isinstance(message, wire.Frame):
            self.totals.frames += 1
            for event in message.events:
                self.handle_event(event)
        elif isinstance(message, wire.Welcome):
            self.player_id = message.player_id
        elif isinstance(message, wire.Redirect):
            self.joined.set_result(message)
        elif isinstance(message, wire.Ping):
            self.send(wire.Ack(self.events_heard))
        elif isinstance(message, wire.Goodbye):
            self.totals.faults.append(message)

    def handle_event(self, event):
        if isinstance(event, wire.Joined):
            self.joined.set_result(None)
            return
        self.events_heard += 1
        if not isinstance(event, wire.Reply) or event.result != 42:
            self.totals.faults.append(event)
        if self.events_heard % wire.ACK_EVERY == 0:
            self.send(wire.Ack(self.events_heard))
        self.totals.call_ms.append(1000 * (time.perf_counter() - self.sent_at.popleft()))
        self.add()


class PredictingClient(CountingClient):
    """Its moves are inputs. It keeps to the load's clock, whatever pace the server asks for."""

    run, number = 1, 0

    def move(self):
        shown = (self.serial + self.number) * wire.TICK_PARTS
        self.send(wire.Step(self.player_id + 1, self.run, self.number, shown, [0.5, -0.25]))
        self.number += 1

    def handle_event(self, event):
        if not isinstance(event, wire.Stepped | wire.Pace):
            super().handle_event(event)
            return
        self.events_heard += 1
        if self.events_heard % wire.ACK_EVERY == 0:
            self.send(wire.Ack(self.events_heard))
        if event == wire.Pace(event.entity, self.run, None):
            self.serial, self.run, self.number = self.serial + self.number, self.run + 1, 0
            self.totals.restarts += 1


async def join_all(port, world_class, worlds, count, totals, features=()):
    predicts = world_class is PredictedMatch
    client_class = PredictingClient if predicts else CountingClient
    at_once = asyncio.Semaphore(200)

    async def join(name, query=""):
        hello = wire.Hello(wire.PROTOCOL_VERSION, world_class.__name__, name)
        hello.features = [*features, *[wire.Feature.PREDICTION] * predicts]
        async with at_once:
            _, client = await asyncio.get_running_loop().create_connection(
                lambda: client_class(hello, totals, query), "127.0.0.1", port
            )
            redirect = await client.joined
        return await join(name, redirect.url) if redirect else client

    return await asyncio.gather(*(join(str(index % worlds)) for index in range(count)))


class ServerProcess:
    async def start(self, workload, settings, script="serving.py"):
        self.process = await asyncio.create_subprocess_exec(
            *(sys.executable, Path(__file__).with_name(script)),
            *(workload, json.dumps(settings)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            limit=2**24,
        )
        self.port = json.loads(await self.process.stdout.readline())

    async def ask(self, *command):
        self.process.stdin.write(json.dumps(command).encode() + b"\n")
        return json.loads(await self.process.stdout.readline())


async def measure(workload, seconds, *, is_bare=False, **settings):
    server = ServerProcess()
    try:
        await server.start(workload, settings, "bare.py" if is_bare else "serving.py")
        async with asyncio.timeout(seconds + 120):
            return await _measure(server, workload, seconds, is_bare)
    finally:
        server.process.kill()
        await server.process.wait()


async def _measure(server, workload, seconds, is_bare=False):
    world_class, worlds, count = WORKLOADS[workload]
    totals = Totals()
    clients = await join_all(server.port, world_class, worlds, count, totals)
    try:
        url = f"ws://127.0.0.1:{server.port}"
        async with nullcontext() if is_bare else connect(url, name="0") as witness:
            steering = asyncio.create_task(steer(clients if issubclass(world_class, Match) else []))
            for client in clients * CALLS_IN_FLIGHT * (workload == "calls"):
                client.add()
            await asyncio.sleep(WARM_UP_SECONDS)
            first = await server.ask("usage", False)
            totals.bytes, totals.frames, totals.restarts, totals.call_ms = 0, 0, 0, []
            await asyncio.sleep(seconds)
            figures = _figures(workload, first, await server.ask("usage", True), totals)
            steering.cancel()
            if not is_bare:
                await _compare(server, witness)
            assert not totals.faults, totals.faults[:3]
            return figures
    finally:
        for client in clients:
            client.transport.abort()


async def steer(clients):
    began = time.monotonic()
    for tick in range(1, 10**5):
        await asyncio.sleep(began + tick * TICK - time.monotonic())
        for client in clients:
            client.move()


async def _compare(server, witness):
    await server.ask("freeze")
    await asyncio.sleep(1)  # for the last frames
    held = [[m.id, m.x, m.y, m.health, m.name] for m in witness.entities.of("Mob")]
    truth = await server.ask("truth", witness.player_id, [mob[0] for mob in held])
    assert held == truth, "the SDK client's replica differs from the server"


def _figures(workload, first, last, totals):
    cpu, ticks, elapsed = (last[key] - first[key] for key in ("cpu", "ticks", "at"))
    if workload == "idle":
        figures = {"cpu_percent": 100 * cpu / elapsed}
    elif workload == "calls":
        calls = len(totals.call_ms)
        figures = {"cpu_us_per_call": 1e6 * cpu / calls, "calls_per_s": calls / elapsed}
        figures |= spread("call_ms", totals.call_ms)
    else:
        figures = {
            "cpu_ms_per_tick": 1000 * cpu / ticks,
            "ticks_per_s": ticks / elapsed,
            "bytes_per_client_tick": totals.bytes / totals.frames,
        }
        if workload.endswith("predicted"):  # each is a client whose inputs came too late to run
            figures["restarts"] = totals.restarts
        if "tick_ms" not in last:  # the bare loop
            return rounded(figures)
        figures |= spread("tick_ms", last["tick_ms"]) | {"longest_gc_ms": last["gc_ms"]}
    return rounded(figures | {"rss_mb": last["rss"] / 2**20})
