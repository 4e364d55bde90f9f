"""Recording real servers, with the writer's thread."""

import asyncio
import os
import sqlite3
import threading
from contextlib import closing, suppress
from signal import SIGKILL

import pytest

from tests.server.fleet.support import pid_of
from tests.server.recordings.market import Market
from tests.support.cli import thinkwheel
from tests.support.logs import errors
from tests.support.workers import PATIENCE, Workers, eventually
from thinkwheel import Recording, RecordingError, asgi, serve
from thinkwheel.recordings import recorder, writer

MARKET = "tests.server.recordings.market"


async def recorded(folder, condition):
    def look():
        with suppress(RecordingError):
            return condition(Recording.open(folder))

    await eventually(look)


def signs_in(recording):
    return [
        each.arguments["sign"] for each in recording.inputs("call") if each.name == "open_stall"
    ]


async def test_one_recording_follows_a_move_and_a_kill(crowd, tmp_path, monkeypatch):
    folder, store = tmp_path / "recordings", tmp_path / "saves.db"
    monkeypatch.setenv("THINKWHEEL_RECORD", str(folder))

    async def join(living):
        ann = await crowd.join_patiently(living[0], "Market", name="main", token=str(len(living)))
        living.remove(owner := workers.with_pid(await pid_of(ann)))
        return ann, owner

    async with Workers(MARKET, "--store", store) as workers:
        living = await workers.start(3)
        ann, owner = await join(living)
        await ann.world.call("bustle")
        await ann.world.call("open_stall", sign="moved")
        assert await owner.end() == 0
        end = Recording.open(folder).runs[0].end
        assert (end.reason, end.is_final) == ("the server is shutting down", False)

        ann, owner = await join(living)
        with closing(sqlite3.connect(store, timeout=PATIENCE)) as lock:
            lock.execute("BEGIN IMMEDIATE")
            count = ann.world.count
            await eventually(lambda: ann.world.count > count + 2)
            await ann.world.call("open_stall", sign="lost")
            await recorded(folder, lambda recording: "lost" in signs_in(recording))
            await owner.end(SIGKILL)
        ann, owner = await join(living)
        assert await owner.end() == 0

    recording = Recording.open(folder)
    first, second, third = recording.runs
    assert second.header.tick == first.end.tick and second.end is None
    assert recording.rollbacks == [(second.number, second.last_tick, third.header.tick)]
    assert signs_in(recording) == ["moved", "lost"]
    last = recording.state_at(recording.ticks[-1])
    assert [stall.fields["sign"] for stall in last.of("Stall")] == ["moved"]


async def test_a_server_leaves_its_recordings_whole_and_no_thread(tmp_path):
    threads = set(threading.enumerate())
    async with serve(Market, port=0, record=tmp_path, record_rate=5) as server:
        market = await server.open(Market)
        market.count = 7
    recording = Recording.open(tmp_path)
    assert recording.runs[0].end.is_final
    assert recording.state_at(recording.ticks[-1]).world.fields["count"] == 7
    assert not [t for t in set(threading.enumerate()) - threads if "recorder" in t.name]


async def test_an_asgi_app_records_too(tmp_path):
    app = asgi(Market, record=tmp_path)
    async with app.lifespan():
        await app.open(Market, "east")
    assert Recording.open(tmp_path).name == "east"


async def test_a_disk_that_hangs_holds_up_neither_ticks_nor_the_shutdown(
    tmp_path, monkeypatch, caplog
):
    is_back, threads, write = threading.Event(), [], os.write

    def hang(descriptor, data):
        if threading.current_thread().name == "thinkwheel-recorder":
            threads.append(threading.current_thread())
            is_back.wait()
        return write(descriptor, data)

    monkeypatch.setattr(os, "write", hang)
    monkeypatch.setattr(writer, "CLOSE_SECONDS", 0.01)
    try:
        async with serve(Market, port=0, record=tmp_path) as server:
            market = await server.open(Market)
            await eventually(lambda: threads)
            monkeypatch.setattr(recorder, "QUEUED_BYTES", 500)
            market.bustle()
            assert "the disk does not keep up" in (await eventually(lambda: errors(caplog)))[0]
            tick = market.count
            await eventually(lambda: market.count > tick)
        assert "lack their ends" in errors(caplog)[0]
    finally:
        is_back.set()
    await asyncio.to_thread(threads[0].join)
    assert "the disk does not keep up" in Recording.open(tmp_path).runs[0].end.reason


async def test_a_folder_that_cannot_be_made_stops_the_start(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(NotADirectoryError):
        await serve(Market, port=0, record=tmp_path / "file" / "below")


def test_the_command_names_a_mistake(tmp_path):
    (tmp_path / "file").touch()
    outcome = thinkwheel("demo", "cards", "--port=0", "--record", tmp_path / "file")
    assert outcome.code == 1 and "file: it is not a folder" in outcome.err
    outcome = thinkwheel("demo", "cards", "--record-rate", 5)
    assert outcome.code == 2 and "--record-rate needs --record" in outcome.err
