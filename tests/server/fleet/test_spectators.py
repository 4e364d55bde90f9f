"""Spectators and bots, on real workers that share a store."""

import pytest

from tests.server.fleet.ring import Ring
from tests.server.fleet.support import comes_to_list
from tests.server.inspector.support import get, visit
from tests.support.cli import commands, thinkwheel
from tests.support.screens import token_of
from tests.support.workers import eventually
from thinkwheel import FunctionHandler, Spectators, serve
from thinkwheel.cli.joining import connector
from thinkwheel_client import ConnectionClosed


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    is_file = request.param == "sqlite"
    return tmp_path / "saves.db" if is_file else request.getfixturevalue("postgres_url")


def nicks(client):
    return [boxer.nick for boxer in client.entities.of("Boxer")]


async def cheer(client):
    await client.call(FunctionHandler("", token_of(client, "cheer"), {}))


async def test_a_spectator_is_sent_to_the_busiest_world_and_follows_it(store, crowd):
    async with serve(Ring, port=0, store=store) as door:
        async with serve(Ring, port=0, store=store) as owner:
            await door.open(Ring, "empty")
            bout = await owner.open(Ring, "watched")
            await crowd.join(owner, "Ring", name="watched")
            await comes_to_list(door, "Ring", {"empty": 0, "watched": 1})
            fan = await crowd.join(door, "Ring", spectate=True)
            await cheer(fan)
            assert (fan.world_name, nicks(fan), bout.cheers) == ("watched", ["Bot", "Person"], 1)
        await eventually(lambda: fan.statuses == ["reconnecting", "connected"])
        await cheer(fan)
        [moved] = [world for world in door.worlds if world.name == "watched"]
        assert (nicks(fan), moved.cheers, len(moved.spectators)) == (["Bot", "Person"], 2, 1)
        second = await crowd.join(door, "Ring")
        assert (second.world_name, nicks(second)) == ("watched", ["Person", "Person"])
        await crowd.close()


async def test_a_spectator_goes_from_worker_to_worker_for_a_place(store, crowd, monkeypatch):
    monkeypatch.setattr(Ring, "spectators", Spectators(max=1))
    async with serve(Ring, port=0, store=store) as door, serve(Ring, port=0, store=store) as other:
        for server, name in (other, "a"), (door, "b"), (other, "c"):
            await server.open(Ring, name)
        fans = [await crowd.join(door, "Ring", spectate=True) for _ in "abc"]
        assert [fan.world_name for fan in fans] == ["a", "b", "c"]
        with pytest.raises(ConnectionClosed, match="no Ring has a place left"):
            await crowd.join(door, "Ring", spectate=True)
        await crowd.close()


async def test_metrics_and_the_inspector_tell_people_bots_and_spectators_apart(crowd):
    async with serve(Ring, port=0, metrics=True, dev=True) as server:
        await crowd.join(server, "Ring")
        for _ in range(2):
            await crowd.join(server, "Ring", spectate=True)
        _, metrics = await get(server.port, "/metrics")
        assert 'thinkwheel_players{world_class="Ring"} 1.0' in metrics
        assert 'thinkwheel_spectators{world_class="Ring"} 2.0' in metrics
        async with visit(server.port) as page:
            view = (await page.poll())["world"]
        assert [player["isBot"] for player in view["players"]] == [True, False]
        assert [spectator["connected"] for spectator in view["spectators"]] == [True, True]


async def test_play_spectates_by_a_flag_or_by_the_pages_address():
    async with serve(Ring, port=0) as server:
        await server.open(Ring)
        for typed in ([server.url, "--spectate"], [f"{server.url}/?spectate"], [server.url]):
            async with connector(commands()["play"].parse_args(typed))() as client:
                assert client.is_spectator == (typed != [server.url])
        outcome = thinkwheel("loadtest", server.url, "--clients=1", "--spectate", "--create={}")
        assert "a spectator cannot create a world" in outcome.err
