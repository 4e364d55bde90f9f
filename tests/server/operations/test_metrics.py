import asyncio
import sys
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from prometheus_client.exposition import choose_encoder, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.workers import eventually
from thinkwheel import RpcError, World, rpc, serve
from thinkwheel.testing import Simulation
from thinkwheel_client import connect


class Plant(World):
    is_started: bool = False

    def think(self):
        raise ValueError("a fault")

    @rpc(who="anyone")
    def start(self) -> None:
        self.set_next_think(self.time)
        self.is_started = True  # so the reply waits for the tick

    @rpc(who="anyone")
    def refuse(self, code: str) -> None:
        raise RpcError("no", code)

    @rpc(who="anyone")
    def crash(self) -> None:
        raise KeyError


def fetch(server, path):
    with urlopen(f"http://127.0.0.1:{server.port}{path}") as response:
        return response.read().decode()


async def scrape(server):
    families = text_string_to_metric_families(await asyncio.to_thread(fetch, server, "/metrics"))
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


async def test_play_shows_in_the_metrics(tmp_path):
    async with serve(Plant, port=0, metrics=True, store=tmp_path / "saves.db") as server:
        before = await scrape(server)
        async with connect(server.url, name="a name that a client chose") as client:
            await client.world.call("start")
            for function, parameters in [("crash", {}), ("refuse", {"code": "made up"})]:
                with pytest.raises(RpcError):
                    await client.world.call(function, **parameters)
            after = await scrape(server)
            assert after["thinkwheel_sent_bytes_total",] == client.bytes_received
            assert after["thinkwheel_received_bytes_total",] == client.bytes_sent
    assert after.keys() == before.keys()  # nothing that a client does adds a series
    assert after["thinkwheel_players", "Plant"] == after["thinkwheel_worlds", "Plant"] == 1
    assert after["thinkwheel_calls_total",] == 3
    assert after["thinkwheel_thinks_total",] == after["thinkwheel_errors_total", "think"] == 1
    assert after["thinkwheel_errors_total", "call"] == 1
    assert after["thinkwheel_refusals_total", "refused"] == 1
    ticks = after["thinkwheel_tick_seconds_count",]
    assert ticks == after["thinkwheel_tick_lateness_seconds_count",] >= 2
    assert after["thinkwheel_save_lag_seconds",] > 0


async def test_a_world_that_cannot_be_saved_shows_until_it_can(tmp_path):
    async def readiness():
        return await asyncio.to_thread(fetch, server, "/readyz")  # any status but 200 raises

    async def count_is(count):
        return (await scrape(server))["thinkwheel_unsaved_worlds", "Plant"] == count

    async with serve(Plant, port=0, metrics=True, store=tmp_path / "saves.db") as server:
        *broken, _ = [await server.open(Plant, name) for name in ("eu", "~secret", "sound")]
        for world in broken:
            options, world.options = world.options, object()
        await eventually(lambda: count_is(2))
        assert [line.partition(" cannot")[0] for line in (await readiness()).splitlines()] == [
            "Plant 'eu'",
            "A private Plant",
        ]
        for world in broken:
            world.options = options
        await eventually(lambda: count_is(0))
        assert await readiness() == "ok\n"


def test_the_save_lag_is_that_of_the_world_that_is_furthest_behind():
    sim = Simulation(Plant, saves=True)
    sim.advance(30)
    assert sim._host.worker.save_lag < 1
    sim.world.options = object()
    sim.advance(30)
    assert sim._host.worker.save_lag == pytest.approx(30, abs=1)


async def test_the_content_type_is_that_of_the_format_sent():
    async with serve(Plant, port=0, metrics=True) as server:
        with await asyncio.to_thread(urlopen, f"http://127.0.0.1:{server.port}/metrics") as reply:
            assert (generate_latest, reply.headers["Content-Type"]) == choose_encoder("")


async def test_metrics_are_off_by_default_and_health_is_not():
    async with serve(Plant, port=0) as server:
        for path in ("/healthz", "/readyz"):
            assert await asyncio.to_thread(fetch, server, path) == "ok\n"
        with pytest.raises(HTTPError, match="404") as refusal:
            await asyncio.to_thread(fetch, server, "/metrics")
        refusal.value.close()


async def test_a_missing_extra_gives_its_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "prometheus_client", None)
    monkeypatch.delitem(sys.modules, "thinkwheel.operations.metrics", raising=False)
    with pytest.raises(ValueError, match=r"pip install .thinkwheel\[metrics\]"):
        await serve(Plant, port=0, metrics=True)
