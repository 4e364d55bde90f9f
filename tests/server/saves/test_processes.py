"""Real servers on a real file: killed, stopped, out of disk, and started twice."""

import asyncio
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from itertools import count
from random import Random
from subprocess import PIPE, STDOUT

import pytest

from tests.server.saves import vault
from tests.support.calls import fails
from tests.support.workers import PATIENCE, ROOT, Worker, Workers, eventually
from thinkwheel import ErrorCode, RpcError, serve
from thinkwheel_client import connect

resource = pytest.importorskip("resource")


@pytest.fixture
def store(tmp_path):
    return tmp_path / "vault.db"


@pytest.fixture
async def workers(store):
    async with Workers(vault.__name__, "--store", store) as workers:
        yield workers


def join(server):
    return connect(server.url, name="main", reconnect_seconds=0)


async def receipts_in(server):
    async with join(server) as client:
        gold, receipts = await client.world.call("audit")
    assert gold == vault.GOLD
    return receipts


@pytest.fixture
async def server(store):
    """A server after another, all with one log."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "tests.server.saves.executioner"),
        *("serve", vault.__name__, "--port=0", f"--store={store}"),
        cwd=ROOT,
        stdin=PIPE,
        stdout=PIPE,
        stderr=STDOUT,
    )
    yield (server := Worker(process))
    process.stdin.close()
    await server.end(0)


async def test_no_acknowledged_durable_call_is_lost_in_50_rounds_of_kill_9(server, store):
    random, numbers, acknowledged, ids = Random(1), count(), set(), []

    async def deposit_until_killed(client, enough, is_time):
        with suppress(RpcError):
            for receipt in numbers:
                await client.world.call("deposit", receipt=receipt)
                acknowledged.add(receipt)
                if len(acknowledged) >= enough:
                    is_time.set()

    async def kill(is_time):
        await is_time.wait()
        await asyncio.sleep(random.choice([0, random.uniform(0, 0.02)]))  # anywhere in a commit
        server.process.stdin.write(b"\n")

    for round_number in range(1, 52):  # the last is there to audit the one before
        server.url = (await server.logged(r"Serving .* at (ws\S+)\n", round_number))[1]
        clients = await asyncio.gather(*(join(server) for _ in range(3)))
        ids += [client.player_id for client in clients]
        gold, receipts = await clients[0].world.call("audit")
        assert acknowledged <= set(receipts), f"lost in round {round_number}"
        assert (gold, len(receipts)) == (vault.GOLD, len(set(receipts)))
        enough, is_time = len(acknowledged) + random.randint(1, 30), asyncio.Event()
        depositing = (deposit_until_killed(client, enough, is_time) for client in clients * 3)
        async with asyncio.timeout(PATIENCE):
            await asyncio.gather(kill(is_time), *depositing)
        await server.logged(f"ended with {-signal.SIGKILL}", round_number)
    assert "ERROR" not in server.log
    assert len(set(ids)) == len(ids)
    with closing(sqlite3.connect(store)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


async def test_sigterm_tells_clients_and_saves_what_no_call_waited_for(workers):
    server = await workers.start_one()
    client = await join(server)
    await client.world.call("scribble", receipt=7)
    assert await server.end(signal.SIGTERM) == 0
    assert (await client.wait_closed()).code == "shutdown"
    assert await receipts_in(await workers.start_one()) == [7]


async def test_sigterm_exits_by_its_deadline_with_a_locked_store_and_a_stuck_thread(workers, store):
    server = await workers.start_one("--limit", "shutdown_seconds=0.5")
    client = await join(server)
    await client.world.call("deposit", receipt=1)
    await client.world.call("hang_a_thread")
    with closing(sqlite3.connect(store)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert await server.end(signal.SIGTERM) == 1
    assert "Vault 'main' was not saved" in server.log
    assert (await client.wait_closed()).code == "shutdown"
    assert await receipts_in(await workers.start_one()) == [1]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="it limits another process's files")
@pytest.mark.parametrize("is_freed", [True, False])
async def test_a_full_disk_is_logged_and_retried_and_spares_the_last_save(workers, store, is_freed):
    def allow(size):
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    server = await workers.start_one()
    async with join(server) as client:
        await client.world.call("deposit", receipt=1)
        allow(store.with_suffix(".db-wal").stat().st_size + 500_000)  # the write stops half way
        with fails(ErrorCode.OUTCOME_UNKNOWN):
            await client.world.call("deposit", receipt=2, padding=1_000_000)
        with fails(ErrorCode.UNAVAILABLE):
            await client.world.call("deposit", receipt=3)
        await server.logged("ERROR .* cannot be written, and will be tried again")
        assert (await client.world.call("audit"))[1] == [1, 2]
        if is_freed:
            allow(resource.RLIM_INFINITY)
            await server.logged("the store works again")
            await client.world.call("deposit", receipt=4)
        await server.end(signal.SIGKILL)
    assert await receipts_in(await workers.start_one()) == ([1, 2, 4] if is_freed else [1])


async def test_a_second_process_runs_the_world_only_once_the_first_is_dead(workers, store):
    first = await workers.start_one()
    assert await receipts_in(first) == []
    async with serve(vault.Vault, port=0, store=store) as second:
        with pytest.raises(ValueError, match="running in another process"):
            await second.open(vault.Vault)
        async with join(second) as client:
            await client.world.call("deposit", receipt=1)
        assert second.worlds == []
        await first.end(signal.SIGKILL)
        await eventually(lambda: second.worlds)
        assert await receipts_in(second) == [1]


async def test_the_file_stops_growing(store):
    async with serve(vault.Vault, port=0, store=store) as server, join(server) as client:
        for receipt in range(60):
            await client.world.call("deposit", receipt=receipt, padding=400_000 + receipt)
        # Of 24 MB written. The file holds 2 to 4, and SQLite's log 4 to 7, as the saves fall.
        assert store.stat().st_size < 6_000_000
        assert store.with_name("vault.db-wal").stat().st_size < 9_000_000


LATE_USER = """
import asyncio, sys, thinkwheel

class Camp(thinkwheel.World):
    def on_create(self):
        from thinkwheel.swarm import Swarm
        for entity in (thinkwheel.Team(), thinkwheel.TileMap.from_text("#"), Swarm()):
            self.spawn(entity)

async def main():
    async with thinkwheel.serve(Camp, port=0, store=sys.argv[1]) as server:
        print(*(await server.open(Camp)).entities.of(thinkwheel.Entity))

asyncio.run(main())
"""


def test_a_new_process_loads_classes_of_ours_that_its_game_has_yet_to_touch(tmp_path):
    for _ in range(2):
        command = [sys.executable, "-c", LATE_USER, tmp_path / "saves.db"]
        assert subprocess.check_output(command, text=True) == "Team#2 TileMap#3 Swarm#4\n"
