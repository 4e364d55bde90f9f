"""`thinkwheel worlds`."""

import json
import re
from asyncio import to_thread

import pytest

from tests.support.cli import thinkwheel
from thinkwheel import World, serve


class Match(World):
    score: int = 0


class Lobby(World):
    pass


@pytest.fixture(params=["sqlite", "postgres"])
async def store(request, tmp_path):
    is_file = request.param == "sqlite"
    store = tmp_path / "saves.db" if is_file else request.getfixturevalue("postgres_url")
    async with serve(Match, Lobby, port=0, store=store) as server:
        await server.open(Lobby)
        for name in ("a", "b", "~c"):
            (await server.open(Match, name)).score = 7
    return store


async def worlds(store, *arguments):
    return await to_thread(thinkwheel, "worlds", *arguments, "--store", store)


async def states(store, *world):
    listed = json.loads((await worlds(store, "list", *world, "--json")).out)
    return {entry["name"]: entry["state"] for entry in listed}


async def test_every_world_is_listed(store):
    async with serve(Match, port=0, store=store) as server:
        await server.create_world(Match, name="d", labels={"map": "\x1b[2J"}, seats=["ann"])
        assert await states(store, "Match") == {
            **dict.fromkeys(["a", "b", "~c"], "unloaded"),
            "d": "running",
        }
        head, lobby, *others, total = (await worlds(store, "list")).out.splitlines()
    assert head.split() == ["world", "name", "state", "players", "bytes", "mail", "labels"]
    assert re.fullmatch(r"Lobby +main +unloaded +0 +\d,\d{3} +0", lobby)
    [running] = [line for line in others if "running" in line]
    assert running.split()[3] == "1" and running.endswith(r"{'map': '\x1b[2J'}")
    assert total == "5 worlds"


async def test_a_deleted_world_starts_afresh(store):
    outcome = await worlds(store, "delete", "Match", "--name=a", "--name=~c")
    assert outcome == (0, "Deleted 2 Match worlds\n", "")
    assert (await states(store)).keys() == {"main", "b"}
    async with serve(Match, port=0, store=store) as server:
        assert [(await server.open(Match, name)).score for name in "ab"] == [0, 7]


async def test_a_running_world_is_never_deleted(store):
    async with serve(Match, port=0, store=store) as server:
        await server.open(Match, "b")
        outcome = await worlds(store, "delete", "Match", "--name=a", "--name=b")
        assert outcome.code == 1 and "Match 'b' is running" in outcome.err
        outcome = await worlds(store, "delete", "Match", "--all")
        assert outcome.out == "Deleted 2 Match worlds, and left 1 running\n"
        assert await states(store) == {"main": "unloaded", "b": "running"}


async def test_a_slip_deletes_nothing(store):
    for arguments, problem in [
        (["Match"], "one of the arguments --name --all is required"),
        (["Mach", "--all"], "did you mean 'Match'?"),
        (["Match", "--name=a", "--name=c"], "no Match 'c'; did you mean '~c'?"),
    ]:
        outcome = await worlds(store, "delete", *arguments)
        assert outcome.code and problem in outcome.err
    assert len(await states(store)) == 4


@pytest.mark.parametrize("action", [["list"], ["delete", "Match", "--all"]])
async def test_no_store_is_made_at_a_wrong_path(action, tmp_path):
    assert (await worlds(tmp_path / "typo.db", *action)).code == 1
    assert not list(tmp_path.iterdir())
