"""Game code that holds the loop, in a real one."""

import asyncio
import bdb
import gc
import sys
import threading
import time
from contextlib import asynccontextmanager
from math import inf

import pytest

from tests.server.serving.pit import Pebble, Pit, Troll
from tests.support.calls import fails
from tests.support.logs import errors
from tests.support.workers import eventually
from thinkwheel import Entity, Limits, serve
from thinkwheel.cli import build_parser
from thinkwheel.cli.running.options import settings_of
from thinkwheel.serving import watchdog
from thinkwheel_client import ConnectionClosed, connect

LIMIT = 0.1


@asynccontextmanager
async def pit(name="main", stuck_seconds=LIMIT):
    async with (
        serve(Pit, port=0, limits=Limits(stuck_seconds=stuck_seconds)) as server,
        connect(server.url, name=name) as client,
    ):
        yield server, server.worlds[0], client


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(watchdog, "LOOK_SECONDS", 0.02)
    monkeypatch.setattr(watchdog, "HELD_SECONDS", 0.05)


def wait_for_a_log(caplog, text):
    while text not in caplog.text:
        time.sleep(0.01)


async def test_by_default_a_long_think_is_logged_and_left_to_finish(impatient, caplog):
    class Sage(Entity):
        is_done: bool = False

        def think(self):
            wait_for_a_log(caplog, "held by test")
            self.is_done = True

    async with pit(stuck_seconds=inf) as (_, world, _):
        sage = world.spawn(Sage())
        sage.set_next_think(world.time)
        await eventually(lambda: sage.is_done)
    assert f"Sage.think of {sage!r} in Pit 'main', at" in caplog.text
    assert 'wait_for_a_log(caplog, "held by test")' in caplog.text
    assert errors(caplog) == []


async def test_the_host_programs_own_code_is_logged_and_never_interrupted(caplog):
    async with pit():
        wait_for_a_log(caplog, "in wait_for_a_log")
        time.sleep(3 * LIMIT)  # noqa: ASYNC251 - that is the point
    assert "held by code that is no think, call, hook or task" in caplog.text


@pytest.mark.parametrize("way", ["spin", "shrug", "churn", "regex", "script"])
async def test_a_stuck_think_is_interrupted_and_stays_stopped(way, caplog):
    async with pit() as (_, world, client):
        await client.world.call("lure", way=way)
        await eventually(lambda: "by the limit stuck_seconds" in caplog.text)
        tick = world.tick
        while world.tick < tick + 3:
            await client.world.call("earn")
        [troll] = world.entities.of(Troll)
        stopped = f"think of {troll!r} failed, and has stopped until it is scheduled again"
        assert troll.thinks == 1 and errors(caplog) == [stopped]
        assert {e.id for e in client.entities.of("Pebble")} == {
            e.id for e in world.entities.of(Pebble)
        }


async def test_an_interrupt_waits_out_a_callback_of_the_garbage_collector(impatient, caplog):
    def linger(phase, _):
        if phase == "start":
            return
        while len([r for r in caplog.records if r.levelname == "WARNING"]) < 2:  # past the limit
            pass

    class Sweeper(Entity):
        def think(self):
            gc.callbacks.append(linger)
            gc.collect(0)
            gc.callbacks.remove(linger)
            while True:
                pass

    async with pit() as (_, world, _):
        world.spawn(Sweeper()).set_next_think(world.time)
        await eventually(lambda: "by the limit stuck_seconds" in caplog.text)
    assert "in linger" not in caplog.text.rpartition("Traceback")[2]


async def test_an_interrupt_waits_out_a_finalizer_that_a_collection_runs(impatient, caplog):
    class Litter:
        def __del__(self):
            while len([r for r in caplog.records if r.levelname == "WARNING"]) < 2:
                pass
            finalized.append(True)

    class Sweeper(Entity):
        def think(self):
            litter = Litter()
            litter.cycle = litter
            del litter
            gc.collect(1)
            while True:
                pass

    finalized = []
    async with pit() as (_, world, _):
        world.spawn(Sweeper()).set_next_think(world.time)
        await eventually(lambda: "by the limit stuck_seconds" in caplog.text)
    assert finalized == [True]


@pytest.mark.parametrize("function", ["fall", "fall_later"])
async def test_a_stuck_call_fails_alone(function):
    async with pit() as (_, _, client):
        with fails("internal"):
            await client.world.call(function, way="spin")
        assert await client.world.call("earn") == 1


async def test_so_does_a_stuck_hook_or_handler(caplog):
    async with pit("sticky") as (server, world, client):
        for how in ({"name": "bottomless"}, {"name": "sticky", "token": "spin"}):
            with fails("join_failed", kind=ConnectionClosed):
                await connect(server.url, **how)
        await client.world.call("post")
        await eventually(lambda: "execute_mail failed" in caplog.text)
        await client.close()
        await eventually(lambda: not world.players)
        assert "on_leave failed" in caplog.text and server.worlds == [world]


async def test_many_thinks_that_are_each_quick_enough_are_not_interrupted(caplog):
    class Snail(Entity):
        def think(self):
            time.sleep(0.02)
            self.despawn()

    limits = Limits(stuck_seconds=0.4, tick_seconds=60)
    async with serve(Pit, port=0, limits=limits) as server:
        world = await server.open(Pit)
        for _ in range(50):
            world.spawn(Snail()).set_next_think(world.time)
        await eventually(lambda: not world.entities)
    assert "Snail.think" in caplog.text and errors(caplog) == []


class Debugger(bdb.Bdb):
    def user_line(self, frame):
        time.sleep(5 * LIMIT)  # at its prompt
        self.set_continue()


@pytest.mark.parametrize("kind", ["pdb's", "any tracer"])
async def test_nothing_is_interrupted_under_a_debugger(kind, caplog):
    class Patient(Entity):
        def think(self):
            if kind == "pdb's":
                Debugger().set_trace()
            else:
                sys.settrace(lambda *_: None)
                time.sleep(5 * LIMIT)
                sys.settrace(None)
            self.despawn()

    async with pit() as (_, world, _):
        patient = world.spawn(Patient())
        patient.set_next_think(world.time)
        await eventually(lambda: not patient.alive or "Stuck" in caplog.text)
    assert errors(caplog) == []


async def test_off_the_main_thread_the_limit_is_ignored_with_a_word_and_no_thread_is_left(caplog):
    async def play():
        async with pit() as (_, _, client):
            await client.world.call("nap", seconds=3 * LIMIT)

    before = set(threading.enumerate())
    await asyncio.to_thread(asyncio.run, play())
    assert "stuck_seconds is ignored" in caplog.text
    assert "thinkwheel-watchdog" not in [
        thread.name for thread in {*threading.enumerate()} - before
    ]


def test_an_entity_that_is_half_made_is_not_taken_for_the_culprit():
    found = []

    def look(frame, event, _):
        if event == "call" and frame.f_code.co_name == "_blank":
            found.append(watchdog.game_code_in([frame]))

    sys.setprofile(look)
    try:
        Pebble()
    finally:
        sys.setprofile(None)
    assert found == [(None, None)]


@pytest.mark.parametrize(
    ("flags", "seconds"),
    [([], inf), (["--dev"], 5), (["--dev", "--limit=stuck_seconds=inf"], inf)],
)
def test_only_dev_sets_the_limit_by_itself(flags, seconds):
    options = build_parser().parse_args(["serve", "game.py", *flags])
    assert settings_of(options).limits.stuck_seconds == seconds
