"""Real processes with a world that hangs or crashes them."""

import asyncio
import json
from asyncio import to_thread
from signal import SIGINT, SIGKILL, SIGTERM

import pytest

from tests.server.serving import pit
from tests.support.calls import fails
from tests.support.cli import thinkwheel
from tests.support.workers import Workers, eventually
from thinkwheel import serve
from thinkwheel.storage import suspects
from thinkwheel.storage.opening import database_for
from thinkwheel_client import ConnectionClosed, connect


@pytest.fixture
def mended(tmp_path, monkeypatch):
    monkeypatch.setenv("PIT_MENDED", str(path := tmp_path / "mended"))
    return path


async def call(server, name, function, **parameters):
    async with connect(server.url, name=name, reconnect_seconds=0) as client:
        return await client.world.call(function, **parameters)


async def worlds(store, *arguments):
    return await to_thread(thinkwheel, "worlds", *arguments, "--store", store)


async def states(store):
    listed = json.loads((await worlds(store, "list", "--json")).out)
    return {entry["name"]: entry["state"] for entry in listed}


async def holds(store):
    database = database_for(store, 60, only_reads=True)
    await database.open("onlooker")
    try:
        query = "SELECT holder FROM thinkwheel_suspects WHERE is_holding"
        return [holder for (holder,) in await database.transact(lambda tx: tx.run(query))]
    finally:
        await database.close()


async def test_a_signal_ends_the_process_whatever_holds_it():
    async def end(way, number):
        server = await workers.start_one()
        await call(server, "main", "lure", way=way)
        await server.logged("falling")
        code = await server.end(number)
        assert "the shutdown is stuck" in server.log
        return code, server.log

    async with Workers(pit.__name__, "--limit", "shutdown_seconds=0.1") as workers:
        slept, native = await asyncio.gather(end("sleep", SIGINT), end("native", SIGTERM))
    assert slept[0] in (1, -SIGKILL) and "held by Troll.think of Troll#3 in Pit 'main'" in slept[1]
    assert native[0] == -SIGKILL and "in think" in native[1]


async def test_a_hold_that_ends_and_a_signal_to_a_child_count_for_nothing(tmp_path):
    async with Workers(pit.__name__, "--store", store := tmp_path / "saves.db") as workers:
        server = await workers.start_one()
        assert await call(server, "main", "fork") == -SIGTERM
        await call(server, "main", "nap", seconds=3.5)

        async def is_cleared():
            return not await holds(store)

        await eventually(is_cleared)
        assert "held by Pit.nap of Pit#1" in server.log and await server.end() == 0


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
async def test_a_world_that_hangs_its_workers_is_set_aside_until_it_is_released(
    kind, tmp_path, mended, request
):
    store = tmp_path / "saves.db" if kind == "sqlite" else request.getfixturevalue("postgres_url")
    async with Workers(pit.__name__, "--store", store, "--lease-seconds", 3) as workers:
        server = await workers.start_one()
        assert await call(server, "meadow", "earn") == await call(server, "bog", "earn") == 1
        await call(server, "bog", "lure", way="sleep")
        for _ in range(suspects.MOST_HANGS):
            await server.logged("falling")
            assert await eventually(lambda: holds(store)) == ["Troll.think of Troll#4"]
            if kind == "sqlite":  # whose locks a hung worker keeps
                await server.end(SIGKILL)
            server = await workers.start_one()

        await server.logged("Pit 'bog' is set aside, since Troll.think of Troll#4 has hung 2")
        assert await call(server, "meadow", "earn") == 2
        assert await states(store) == {"bog": "set aside", "meadow": "running"}
        with fails("join_failed", "set aside", ConnectionClosed):
            await call(server, "bog", "earn")
        refusal = await worlds(store, "release", "Pit", "--name=bog", "--name=meadow")
        assert refusal.code == 1 and "Pit 'meadow' is not set aside" in refusal.err

        mended.touch()
        command = (await server.logged("thinkwheel worlds (.*) --store STORE"))[1]
        assert (await worlds(store, *command.split())).out == "Released 1 Pit world\n"
        await server.logged("restored Pit 'bog'")
        assert await call(server, "bog", "earn") == 2


async def test_a_world_that_crashes_its_workers_is_set_aside_and_its_neighbours_are_not(tmp_path):
    async with Workers(pit.__name__, "--store", store := tmp_path / "saves.db") as workers:
        server = await workers.start_one()
        for name in ("a", "z"):
            await call(server, name, "earn")
        await call(server, "mine", "lure", way="crash")
        while "set aside" not in server.log:
            assert await server.process.wait() == 70 and len(workers.all) < 20
            server = await workers.launch()
            await server.logged("falling|set aside")
        await server.logged("Pit 'mine' is set aside, since 4 workers in a row have died")
        server.url = (await server.logged(r"Serving .* at (ws\S+)\n"))[1]
        assert [await call(server, name, "earn") for name in ("a", "z")] == [2, 2]
        assert await server.end() == 0

    async with serve(pit.Pit, port=0, store=store) as server:
        with pytest.raises(ValueError, match="set aside, until you run: thinkwheel worlds release"):
            await server.open(pit.Pit, "mine")
