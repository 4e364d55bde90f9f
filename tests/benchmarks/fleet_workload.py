"""What spreading over workers costs: CPU on one host, and statements on PostgreSQL."""

import asyncio
import os
import re
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

from figures import rounded
from games import WORKLOADS, Idle, Match
from load import WARM_UP_SECONDS, Totals, join_all, steer

from tests.support.postgres import running_postgres
from tests.support.workers import Workers
from thinkwheel import World, serve
from thinkwheel_client import connect

WORLDS, JOINS = 50, 200


async def spread(seconds):
    return [await _matches_on(count, seconds) for count in (1, 2)]


async def _matches_on(count, seconds):
    """The CPU of every process of `thinkwheel serve --workers N`, the supervisor's included."""
    _, worlds, players = WORKLOADS["matches"]
    totals = Totals()
    with redirect_stdout(StringIO()):
        async with Workers(Path(__file__).with_name("games.py"), "--workers", count) as workers:
            server = await workers.start_one()
            pids = [server.pid, *re.findall(r"is process (\d+)", server.log)]
            clients = await join_all(server.port, Match, worlds, players, totals)
            steering = asyncio.create_task(steer(clients))
            await asyncio.sleep(WARM_UP_SECONDS)
            before, totals.frames = _cpu_seconds(pids), 0
            await asyncio.sleep(seconds)
            used, ticks = _cpu_seconds(pids) - before, totals.frames / players
            steering.cancel()
            assert not totals.faults, totals.faults[:3]
            assert len({client.query for client in clients} - {""}) == (count if count > 1 else 0)
            for client in clients:
                client.transport.abort()
    figures = {"cpu_ms_per_tick": 1000 * used / ticks, "ticks_per_s": ticks / seconds}
    return {"peer": f"workers-{count}"} | rounded(figures)


def _cpu_seconds(pids):
    stats = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids]
    return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")


class UnsavedMatch(Match):
    saved = False


class Table(World):
    max_players, close_when_empty = 4, True


async def statements(seconds):
    """BEGIN and COMMIT count, and so does each row of a batch."""
    with running_postgres() as postgres:
        classes = (UnsavedMatch, Idle, Match, Table)
        async with serve(*classes, port=0, store=postgres.new_database()) as server:
            database = server._host.worker.database

            async def rate():
                await asyncio.sleep(WARM_UP_SECONDS)
                before = database.statements
                await asyncio.sleep(seconds)
                return (database.statements - before) / seconds

            total = await rate()
            figures = {"worker_per_s": total}
            before, began = database.statements, asyncio.get_running_loop().time()
            clients = await asyncio.gather(*(connect(server.url, "Table") for _ in range(JOINS)))
            figures["joins_per_s"] = JOINS / (asyncio.get_running_loop().time() - began)
            for client in clients:
                await client.close()
            await asyncio.sleep(1)
            figures["per_matchmade_player"] = (database.statements - before) / JOINS
            for kind, cls in [("unsaved", UnsavedMatch), ("asleep", Idle), ("busy", Match)]:
                for index in range(WORLDS):
                    await server.open(cls, str(index))
                earlier, total = total, await rate()
                figures[f"{kind}_world_per_s"] = (total - earlier) / WORLDS
    return [{"peer": "thinkwheel"} | rounded(figures)]
