"""A rolling upgrade from an earlier release and back, on SQLite and on PostgreSQL.

    python -m tests.soak.upgrade.run OLD_PYTHON

OLD_PYTHON has that release, with its `postgres` extra. Clients of both releases play throughout,
while workers of both are drained and killed. It fails if a player loses its seat, if a durable
call is lost, if mail does not arrive once and in order, or if a worker logs an error.
"""

import asyncio
import json
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.soak.upgrade.players import BANKS, after
from tests.support.postgres import running_postgres
from tests.support.workers import Workers, eventually
from thinkwheel_client import connect

HERE = Path(__file__).parent

# Each step starts a worker of a release, or ends the oldest one of it.
STEPS = [
    *("start new", "drain old", "start new", "drain old"),  # the upgrade
    *("start old", "drain new", "start old", "drain new"),  # and back
    *("start new", "kill old", "kill old"),  # the same with crashes
    *("start old", "kill new"),
]


class Crowd:
    """The players of one release, in a process of their own."""

    async def start(self, python, label, url):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "limit": 2**24}
        command = python, HERE / "players.py", label, url
        self.process = await asyncio.create_subprocess_exec(*command, **pipes)
        return self

    async def has_played(self):
        self.process.stdin.write(b"\n")
        return json.loads(await self.process.stdout.readline())

    async def stop(self):
        self.process.stdin.close()
        return await self.process.wait()


async def roll(store, pythons):
    flags = "--store", store, "--lease-seconds", "6"
    old, new = (Workers(HERE / "game.py", *flags, python=python) for python in pythons.values())
    async with old, new:
        releases, running = {"old": old, "new": new}, {"old": await old.start(2), "new": []}
        url = running["old"][0].url
        crowds = [await Crowd().start(python, label, url) for label, python in pythons.items()]
        try:
            sat, has_crashed = 0, False
            for step in ["play old", *STEPS]:
                verb, release = step.split()
                if verb == "start":
                    running[release].append(await releases[release].start_one())
                elif verb == "drain":
                    assert await running[release].pop(0).end() == 0
                elif verb == "kill":
                    await running[release].pop(0).end(signal.SIGKILL)
                    has_crashed = True
                states, sat = await asyncio.gather(*(each.has_played() for each in crowds)), sat + 1
                assert has_crashed or [state["sat"] for state in states] == [sat, sat], states
                of_pid = {w.pid: name for name, workers in releases.items() for w in workers.all}
                hosts = [of_pid[pid] for _, pid in sorted(states[0]["hosts"].items())]
                print(f"{step:10} the banks run on: {' '.join(hosts)}", flush=True)
        finally:
            codes = [await crowd.stop() for crowd in crowds]
        assert codes == [0, 0]
        acknowledged = {note for state in states for note in state["acknowledged"]}
        await audit(running["old"][0].url, acknowledged)
        for worker in (*old.all, *new.all):
            assert "ERROR" not in worker.log and "Traceback" not in worker.log


async def audit(url, acknowledged):
    books = {}

    async def all_has_arrived():
        for bank in BANKS:
            async with connect(url, "Bank", name=bank) as client:
                books[bank] = await client.world.call("books")
        return all(books[bank][0] == books[after(bank)][1] for bank in BANKS)

    await eventually(all_has_arrived)
    sent = [note for bank in BANKS for note in books[bank][0]]
    assert acknowledged <= set(sent) and len(set(sent)) == len(sent)
    assert all(notes == ledger for notes, _, ledger, _ in books.values())
    moves = sum(len(pids) - 1 for *_, pids in books.values())
    print(f"{len(sent)} handlers arrived once and in order, through {moves} moves of a world.")


if __name__ == "__main__":
    pythons = {"old": sys.argv[1], "new": sys.executable}
    with TemporaryDirectory() as folder:
        asyncio.run(roll(f"{folder}/saves.db", pythons))
    with running_postgres() as postgres:
        asyncio.run(roll(postgres.new_database(), pythons))
