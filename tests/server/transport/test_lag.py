"""`--lag`: players' connections are delayed, in order, and nothing else is."""

import asyncio
import re
import sys
from asyncio.subprocess import PIPE
from time import perf_counter

import pytest

from tests.server.inspector.support import TOKEN, visit
from tests.support.cli import thinkwheel
from thinkwheel import World
from thinkwheel.scheduling.clock import Clock
from thinkwheel.serving.server import Server
from thinkwheel.testing.loop import VirtualLoop
from thinkwheel.transport.lag import Lagged
from thinkwheel.transport.settings import Settings
from thinkwheel_client import FunctionHandler, connect

GAME = """\
from thinkwheel import World, rpc

class Echo(World):
    @rpc(who="anyone")
    def echo(self, number: int) -> int:
        return number
"""


class End:
    """A socket or a connection, which notes when each of its methods is called."""

    def __init__(self, loop):
        self.loop, self.heard = loop, []

    def __getattr__(self, name):
        def note(*arguments, **keywords):
            self.heard.append((round(self.loop.now, 6), name, *arguments, *keywords.values()))

        return note


def test_each_way_takes_half_and_keeps_its_order():
    loop = VirtualLoop()
    socket, connection = End(loop), End(loop)
    lagged = Lagged(lambda link: connection, Clock(loop, loop.time), 0.15, socket)
    for number in range(50):
        lagged.receive([number])
        lagged.send(number)
    lagged.lost(on_purpose=True)
    lagged.close()
    lagged.set_reading(False)
    loop.run(1)
    assert connection.heard == [
        *((0.075, "receive", [n]) for n in range(50)),
        (0.075, "lost", True),
    ]
    sent = [(0.075, "send", n) for n in range(50)]
    assert socket.heard == [(0, "set_reading", False), *sent, (0.075, "close")]


@pytest.mark.parametrize("flags", [["--dev"], ["--workers", "2"]])
async def test_a_served_game_says_so_and_answers_that_late(tmp_path, flags):
    (tmp_path / "game.py").write_text(GAME)
    command = "-m", "thinkwheel", "serve", "game.py", "--port", "0", "--lag", "200", *flags
    server = await asyncio.create_subprocess_exec(
        sys.executable, *command, cwd=tmp_path, stdin=PIPE, stdout=PIPE
    )
    try:
        async with asyncio.timeout(60):
            banner = (await server.stdout.readuntil(b"Running")).decode()
            assert "Adding 200 ms to each player's round trip" in banner
            async with connect(re.search(r"ws://\S+", banner)[0]) as client:
                began = perf_counter()
                calls = [FunctionHandler("Echo", "echo", {"number": n}) for n in range(20)]
                assert await asyncio.gather(*map(client.call, calls)) == list(range(20))
                assert perf_counter() - began > 0.19
    finally:
        server.terminate()
        await server.communicate()


async def test_the_inspector_is_not_delayed():
    settings = Settings(port=0, admin_token=TOKEN, lag=3600)
    async with Server([World], settings) as server, visit(server.port, TOKEN) as page:
        assert (await page.poll())["worlds"] == []


@pytest.mark.parametrize("lag", ["-1", "2001", "nan", "150ms"])
def test_a_lag_that_is_no_fit_number_is_refused(lag):
    outcome = thinkwheel("demo", f"--lag={lag}")
    assert outcome.code == 2
    assert "expected a number from 0 to 2000" in outcome.err
