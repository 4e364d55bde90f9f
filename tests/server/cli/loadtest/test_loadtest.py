import asyncio
import json
import re
import signal
import socket
import sys
from asyncio.subprocess import PIPE
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.cli import thinkwheel
from thinkwheel import RpcError, World, rpc, serve
from thinkwheel.cli.loadtest import bots


class Hall(World):
    knocks: int = 0
    names: list[str] = []

    def authenticate(self, token, options):
        return None if token == "banned" else token or super().authenticate(token, options)

    def on_join(self, player):
        self.names.append(player.identity)

    @rpc(who="anyone")
    def knock(self) -> None:
        self.knocks += 1

    @rpc(who="anyone")
    def beg(self) -> None:
        raise RpcError("no\x1b[2J")

    @rpc(who="anyone")
    async def hang(self) -> None:
        await asyncio.Event().wait()

    @rpc(who="anyone")
    def insult(self) -> None:
        self.caller.kick("manners")


@pytest.fixture
async def server():
    async with serve(Hall, port=0) as running:
        yield running


@pytest.fixture
def load(server, tmp_path):
    async def run(body, *flags, extra=""):
        """With clients that leave once their script is done, so that no test waits for the time."""
        lines = ["async def play(client, number):", *body, "await client.close()"]
        (tmp_path / "bot.py").write_text("\n    ".join(lines) + f"\n{extra}\n")
        common = ["--clients", 3, "--seconds", 30, "--script", tmp_path / "bot.py"]
        return await asyncio.to_thread(thinkwheel, "loadtest", server.url, *common, *flags)

    return run


def errors(outcome):
    return {(e["where"], e["code"]): e["count"] for e in json.loads(outcome.out)["errors"]}


async def test_the_report_counts_what_the_server_saw(server, load):
    outcome = await load(
        ["for _ in range(4): await client.world.call('knock')"],
        *("--json", "--name", "east"),
        extra="def settings(number): return {'token': f'bot{number}'}",
    )
    report, [world] = json.loads(outcome.out), server.worlds
    assert (outcome.code, report["errors"]) == (0, [])
    assert (world.name, sorted(world.names)) == ("east", ["bot0", "bot1", "bot2"])
    assert report["joins"]["count"] == 3
    assert report["calls"] == report["calls_by_function"]["Hall.knock"]
    assert report["calls"]["count"] == world.knocks == 12
    assert 0 < report["calls"]["p50_ms"] <= report["calls"]["p99_ms"] <= report["calls"]["max_ms"]
    assert report["frame_gaps"]["count"] >= 12
    assert report["bytes_received"] > report["bytes_sent"] > 12 * len("Hallknock")
    assert "calls 12" in outcome.err


async def test_a_refusal_is_listed_as_text_and_is_no_fault(load):
    outcome = await load(["try: await client.world.call('beg')", "except Exception: pass"])
    assert outcome.code == 0
    assert "3 of 3 clients joined" in outcome.out
    assert r"3 x Hall.beg: refused, such as 'no\x1b[2J'" in outcome.out


async def test_faults_are_counted_by_kind_and_fail_the_run(load):
    body = [
        "if number == 1: await client.world.call('insult'); await client.wait_closed()",
        "try: await client.world.call('hang', timeout=0.05)",
        "except Exception: pass",
    ]
    banned = "def settings(number): return {'token': None if number else 'banned'}"
    outcome = await load(body, "--json", extra=banned)
    assert outcome.code == 1
    expected = {("join", "refused"): 1, ("connection", "kicked"): 1, ("Hall.hang", "timeout"): 1}
    assert errors(outcome).items() >= expected.items()
    assert json.loads(outcome.out)["calls"]["max_ms"] >= 45


async def test_a_server_that_stalls_just_before_the_end_does_not_pass(server, monkeypatch):
    monkeypatch.setattr(bots, "GRACE_SECONDS", 0.2)
    with ThreadPoolExecutor() as thread:
        flags = ["--clients", 1, "--seconds", 1.5, "--json"]
        running = thread.submit(thinkwheel, "loadtest", server.url, *flags)
        monkeypatch.setattr(Hall, "think", lambda world: running.result(), raising=False)
        monkeypatch.setattr(Hall, "on_join", lambda w, _: w.set_next_think(w.time + 0.1))
        outcome = await asyncio.wrap_future(running)
    assert outcome.code == 1
    assert errors(outcome) == {("connection", "stalled"): 1}


@pytest.mark.parametrize(("join_seconds", "grace"), [(0.3, 30), (3600, 0.1)])
async def test_the_end_waits_a_while_for_a_slow_join(server, monkeypatch, join_seconds, grace):
    monkeypatch.setattr(bots, "GRACE_SECONDS", grace)
    monkeypatch.setattr(Hall, "authenticate", lambda *_: asyncio.sleep(join_seconds, "ada"))
    flags = ["--clients", 1, "--seconds", 0.1, "--json"]
    outcome = await asyncio.to_thread(thinkwheel, "loadtest", server.url, *flags)
    assert errors(outcome) == ({} if join_seconds < grace else {("join", "unfinished"): 1})


async def test_a_script_that_crashes_shows_its_own_line(load):
    outcome = await load(
        ["try: 1 / 0", "finally: asyncio.create_task(client.close())"],
        "--json",
        extra="import asyncio",
    )
    assert outcome.code == 1
    assert errors(outcome) == {("script", "ZeroDivisionError"): 3}
    assert 'bot.py", line 2' in outcome.err


async def test_with_no_script_it_probes_and_ctrl_c_still_reports(server):
    command = ["-m", "thinkwheel", "loadtest", server.url, "--clients", "2", "--seconds", "60"]
    run = await asyncio.create_subprocess_exec(sys.executable, *command, stdout=PIPE, stderr=PIPE)
    async for progress in run.stderr:
        if re.search(rb"connected 2/2  calls [1-9]", progress):
            break
    run.send_signal(signal.SIGINT)
    table, _ = await run.communicate()
    assert run.returncode == 0
    assert b"(probe)" in table
    assert b"No errors." in table


def test_a_server_that_is_down_ends_the_run_at_once():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"ws://127.0.0.1:{unheard.getsockname()[1]}"
        outcome = thinkwheel("loadtest", url, "--clients", 2, "--seconds", 3600)
    assert outcome.code == 1
    assert "0 of 2 clients joined" in outcome.out
    assert "cannot connect" in outcome.err
    assert "several testers" not in outcome.out


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--clients 0", "from 1 to"),
        ("--clients 1 --seconds inf", "from 0.1 to"),
        ("--clients 1 --script absent.py", "no such file"),
        ("--clients 1 --script json", "must define `async def play"),
    ],
)
async def test_a_mistake_is_refused_before_any_client_connects(server, flags, cause):
    outcome = thinkwheel("loadtest", server.url, *flags.split())
    assert outcome.code != 0
    assert cause in outcome.err
    assert outcome.out == ""
