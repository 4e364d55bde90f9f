"""Recording real servers, with the writer's thread."""

import asyncio
import os
import threading
from contextlib import suppress
from signal import SIGKILL

import pytest

from tests.server.fleet.support import pid_of
from tests.server.recordings.market import Market
from tests.support.cli import thinkwheel
from tests.support.logs import errors
from tests.support.workers import Workers, eventually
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


async def test_one_recording_follows_a_world_through_a_move_and_a_kill(
    crowd, tmp_path, monkeypatch
):
    folder = tmp_path / "recordings"
    monkeypatch.setenv("THINKWHEEL_RECORD", str(folder))
    async with Workers(MARKET, "--store", tmp_path / "saves.db") as workers:
        first, _ = await workers.start(2)
        ann = await crowd.join(first, "Market", token="ann")
        owner = workers.with_pid(await ann.world.call("bustle"))
        await eventually(lambda: ann.world.count > 30)  # by when each knows of the other
        await ann.world.call("open_stall", sign="first")
        assert await owner.end() == 0
        (run, *_) = Recording.open(folder).runs
        assert (run.end.reason, run.end.is_final) == ("the server is shutting down", False)

        heir = workers.with_pid(await pid_of(ann))
        await ann.world.call("open_stall", sign="second")
        await recorded(folder, lambda recording: "second" in signs_in(recording))
        await heir.end(SIGKILL)

    recording = Recording.open(folder)
    first, second = recording.runs
    assert second.header.tick == first.end.tick and second.end is None
    assert signs_in(recording) == ["first", "second"] and recording.rollbacks == []
    last = recording.state_at(recording.ticks[-1])
    assert last.world.fields["count"] == recording.ticks[-1]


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
    async with Workers(MARKET, "--record", tmp_path / "file") as workers:
        server = await workers.launch()
        await server.logged("thinkwheel: cannot record to .*file: it is not a folder")


def test_a_rate_needs_a_folder():
    outcome = thinkwheel("demo", "cards", "--record-rate", 5)
    assert outcome.code == 2 and "--record-rate needs --record" in outcome.err
