"""A recording's files: where they go, how they are bounded, and what a failing disk does."""

import errno
import os
import shutil
import subprocess
import sys
import time

import pytest

from tests.server.recordings.market import Market, bustle, call, parts_in, size_of
from tests.support.logs import errors
from thinkwheel import Limits, Recording, RecordingError, World
from thinkwheel.recordings import recorder, writer
from thinkwheel.testing import Simulation

DAY = 86400


def test_the_files_are_up_to_date_whenever_a_simulation_returns(tmp_path):
    sim = Simulation(Market, record=tmp_path / "made" / "for it")
    sim.world.bustle()
    for _ in range(3):
        sim.step()
        recording = Recording.open(tmp_path / "made" / "for it")
        assert recording.ticks == range(1, sim.world.tick + 1)
        assert recording.state_at(sim.world.tick).world.fields["count"] == sim.world.count
        assert recording.problems == []


def test_a_closed_world_has_an_end_and_no_later_ticks(tmp_path):
    sim = Simulation(Market, record=tmp_path)
    ann = sim.join()
    sim.advance(5)
    assert Recording.open(tmp_path).state_at(sim.world.tick).world.class_name == "Market"
    call(sim, ann, Market.finish)

    recording = Recording.open(tmp_path)
    end = recording.runs[0].end
    assert recording.runs[0].end_reason == "sold out"
    assert (end.reason, end.is_final, end.tick) == ("sold out", True, recording.ticks[-1])
    for tick in (0, end.tick + 1):
        with pytest.raises(RecordingError, match=f"has ticks 1 to {end.tick}, and not {tick}"):
            recording.state_at(tick)


def test_it_goes_on_across_a_restart_and_shows_where_a_crash_took_the_world_back(tmp_path):
    sim = Simulation(Market, saves=True, record=tmp_path)
    ann = sim.join(token="ann")
    bustle(sim, 2)
    call(sim, ann, Market.open_stall, sign="kept")
    sim.restart()
    sim.advance(3)
    sim.store.is_failing = True
    sim.advance(1)
    call(sim, ann, Market.open_stall, sign="lost")
    sim.step(2)
    reached, sim.store.is_failing = sim.world.tick, False
    sim.crash()
    restored = sim.world.tick
    sim.advance(3)

    recording = Recording.open(tmp_path)
    assert [(run.number, run.end is None) for run in recording.runs] == [
        (1, False), (2, True), (3, True),
    ]  # fmt: skip
    assert recording.rollbacks == [(2, reached, restored)] and restored < reached
    assert f"taken back from tick {reached} to {restored}" in repr(recording)
    assert [stall.fields["sign"] for stall in recording.state_at(reached).of("Stall")] == ["kept"]
    calls = [(c.arguments["sign"], recording.was_undone(c)) for c in recording.inputs("call")]
    assert calls == [("kept", False), ("lost", True)]


def test_it_says_when_the_save_outlived_the_last_write(tmp_path):
    sim = Simulation(Market, saves=True, record=tmp_path)
    bustle(sim, 2)
    (part,) = parts_in(tmp_path)
    written = part.read_bytes()
    sim.advance(3)
    sim.crash()
    assert "may be missing" not in repr(Recording.open(tmp_path))
    part.write_bytes(written)
    recording = Recording.open(tmp_path)
    killed, restored = recording.runs
    assert (killed.end_reason, killed.last_tick, recording.rollbacks) == (None, 41, [])
    assert f"its save reached tick {restored.first_tick}, so its last" in repr(recording)


def test_a_renamed_class_keeps_its_recording(tmp_path):
    class Bazaar(Market):
        migrations = {"Market": "Bazaar"}

    sim = Simulation(Market, saves=True, record=tmp_path)
    sim.restart(world=Bazaar)
    assert [run.header.world for run in Recording.open(tmp_path).runs] == ["Market", "Bazaar"]


def test_a_store_put_back_from_a_backup_overwrites_no_run(tmp_path):
    sim = Simulation(Market, saves=True, record=tmp_path)
    sim.restart()
    sim.restart()
    sim.store._database._connection.execute("UPDATE thinkwheel_worlds SET epoch = 1")
    sim.crash()
    sim.restart()
    assert [run.number for run in Recording.open(tmp_path).runs] == [1, 2, 3, 4, 5]


def test_a_world_that_fails_to_open_leaves_nothing(tmp_path):
    class Faulty(World):
        def on_create(self):
            raise ValueError

    with pytest.raises(ValueError):
        Simulation(Faulty, record=tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_any_name_gives_a_private_folder_inside_the_one_asked_for(tmp_path):
    root = tmp_path / "recordings"
    sim = Simulation(Market, record=root)
    names = ["../../up", "/etc/x", "a\\b:c", "..", "CON", "*", "-rf", "洞" * 64, "A", "a"]
    for name in names:
        sim.join(name=name)
    key = sim.join(create={}).world_name

    assert {each.name for each in Recording.all_in(root)} == {*names, "main", key}
    assert list(tmp_path.iterdir()) == [root]
    for path in (root, *root.rglob("*")):
        assert path.stat().st_mode & 0o777 == (0o700 if path.is_dir() else 0o600)
        assert path.name.isascii() and key[1:5] not in path.name
    with pytest.raises(RecordingError, match=r"holds 12 recordings(?s:.*)Market-_up-"):
        Recording.open(root)


def test_an_idle_world_writes_nothing_and_is_not_woken(tmp_path):
    sim = Simulation(Market, record=tmp_path)
    bustle(sim, 1)
    sim.world.bustle(False)
    sim.advance(2)
    size, woken = size_of(tmp_path), []
    sim._host.counters.on_tick = lambda *times: woken.append(times)
    sim.advance(7 * DAY)
    assert (size_of(tmp_path), woken) == (size, [])
    assert [timer for *_, timer in sim._loop._timers if not timer.cancelled()] == []


def test_the_oldest_parts_go_even_of_a_world_that_never_ends(tmp_path):
    sim = Simulation(Market, record=tmp_path, limits=Limits(recorded_bytes=400_000))
    sim.world.bustle()
    sizes = [sim.advance(10) or size_of(tmp_path) for _ in range(30)]
    assert sizes[-1] > 200_000 and max(sizes) <= 400_000

    recording = Recording.open(tmp_path)
    assert not recording.runs[0].has_start and recording.check() == []
    assert recording.ticks[0] > 1000 and recording.ticks[-1] == sim.world.tick
    for tick in (recording.ticks[0], recording.ticks[-1]):
        assert recording.state_at(tick).world.fields["count"] == tick


def test_the_log_says_once_that_a_run_will_lose_its_beginning_and_once_that_it_has(
    tmp_path, caplog
):
    caplog.set_level("INFO")
    bustle(Simulation(Market, record=tmp_path / "roomy"), 200)
    assert len(parts_in(tmp_path / "roomy")) > 1 and "recording" not in caplog.text

    sim = Simulation(Market, record=tmp_path / "tight", limits=Limits(recorded_bytes=600_000))
    bustle(sim, 100)
    assert Recording.open(tmp_path / "tight").runs[0].has_start
    assert "'main' grows by 9 MB an hour, so its folder can hold only its last 3 min" in caplog.text
    assert "lost" not in caplog.text
    sim.advance(200)
    lines = ["grows by", "deleting the oldest recordings", "'main' has lost its beginning"]
    assert [caplog.text.count(line) for line in lines] == [1, 1, 1]


def test_servers_that_share_a_folder_keep_it_within_one_limit(tmp_path):
    limits = Limits(recorded_bytes=600_000)
    sims = [Simulation(Market, record=tmp_path, limits=limits, seed=n) for n in range(3)]
    for sim in sims * 20:
        bustle(sim, 8)
        assert size_of(tmp_path) <= 600_000
    ends = [each.ticks[-1] for each in Recording.all_in(tmp_path)]
    assert ends == [sim.world.tick for sim in sims]


def test_age_deletes_old_recordings_and_nothing_else(tmp_path):
    root = tmp_path / "recordings"
    Simulation(Market, record=root)
    (old,) = root.iterdir()
    (part,) = old.iterdir()
    outside = shutil.copytree(old, tmp_path / "outside")
    shutil.copytree(old, root / "kept by hand")
    shared = shutil.copytree(old, root / "Market-shared-0123456789abcdef")
    (root / "Market-linked-0123456789abcdef").symlink_to(outside)
    (shared / "notes.txt").write_text("mine")
    (shared / "0002-000001.twr").write_text("named as a part is, and none")
    (shared / "0003-000001.twr").symlink_to(outside / part.name)
    shutil.copy(part, root / part.name)
    before = set(tmp_path.rglob("*"))
    for path in before:
        os.utime(path, (0, time.time() - 31 * DAY), follow_symlinks=False)

    Simulation(Market, record=root, limits=Limits(recorded_days=32))
    assert before <= set(tmp_path.rglob("*"))
    Simulation(Market, record=root)
    assert before - set(tmp_path.rglob("*")) == {old, part, shared / part.name}


def test_a_slow_world_begins_new_parts_so_that_the_old_can_go(tmp_path):
    sim = Simulation(Market, record=tmp_path)
    for _ in range(6):
        sim.advance(2 * DAY)
        sim.world.count += 1
    assert len(parts_in(tmp_path)) == 3


def test_a_world_whose_files_are_deleted_begins_again(tmp_path):
    sim = Simulation(Market, record=tmp_path / "recordings")
    ann = sim.join(token="ann")
    shutil.rmtree(tmp_path / "recordings")
    call(sim, ann, Market.open_stall, sign="after")
    bustle(sim, 2)

    recording = Recording.open(tmp_path / "recordings")
    assert [each.arguments["sign"] for each in recording.inputs("call")] == ["after"]
    assert recording.state_at(recording.ticks[0]).of("Stall")[0].fields["sign"] == "after"


def plays_on(sim):
    bustle(sim, 2)
    ann = sim.join()
    call(sim, ann, Market.open_stall, sign="open")
    sim.step()
    return ann.world.count == sim.world.tick


def test_a_full_disk_ends_the_recording_with_one_line(tmp_path, caplog, monkeypatch):
    sim = Simulation(Market, record=tmp_path)
    bustle(sim, 1)
    last, room, write = sim.world.tick, [50], os.write

    def write_what_fits(descriptor, data):
        if not room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(descriptor, data[: room.pop()])

    with monkeypatch.context() as patch:
        patch.setattr(os, "write", write_what_fits)
        bustle(sim, 3)
    assert plays_on(sim)
    (line,) = errors(caplog)
    assert "Market 'main' ends here" in line and "No space left on device" in line
    recording = Recording.open(tmp_path)
    assert recording.ticks[-1] == last and "is cut off" in recording.problems[0]


@pytest.mark.parametrize(
    ("target", "name", "value", "why"),
    [
        (recorder, "QUEUED_BYTES", 500, "the disk does not keep up"),
        (recorder, "MAX_ENTRY_BYTES", 50, "one of its entries would take"),
        (recorder.Recorder, "end_frame", None, "a fault in the recorder"),
        (writer, "pack_block", None, "a fault in the recorder"),
    ],
)
def test_any_other_failure_does_too(tmp_path, caplog, monkeypatch, target, name, value, why):
    sim = Simulation(Market, record=tmp_path)
    monkeypatch.setattr(target, name, value)
    assert plays_on(sim)
    (line,) = errors(caplog)
    assert why in line
    assert sim._recorders.writer.queued == sim._recorders.writer.taken
    recording = Recording.open(tmp_path)
    assert recording.check() == []
    assert target is writer or why in recording.runs[0].end.reason


def test_ticks_that_a_failed_recording_missed_are_refused(tmp_path, monkeypatch):
    sim = Simulation(Market, saves=True, record=tmp_path)
    bustle(sim, 1)
    with monkeypatch.context() as patch:
        patch.setattr(recorder, "QUEUED_BYTES", -1)
        sim.advance(2)
    sim.restart()
    recording = Recording.open(tmp_path)
    assert [recording.state_at(tick).world.fields["count"] for tick in (20, 61)] == [20, 61]
    with pytest.raises(RecordingError, match="tick 40 is in a part"):
        recording.state_at(40)


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ({"record": ""}, "empty text"),
        ({"record_rate": 5}, "needs record"),
        ({"record": "unused", "record_rate": 0}, "above 0"),
        ({"record": "unused", "record_rate": float("nan")}, "above 0"),
    ],
)
def test_wrong_arguments_are_refused(arguments, why):
    with pytest.raises(ValueError, match=why):
        Simulation(Market, **arguments)


def test_a_program_that_records_nothing_imports_none_of_it():
    program = """
import sys, thinkwheel, thinkwheel.cli, thinkwheel.testing
thinkwheel.cli.build_parser()
thinkwheel.testing.Simulation(type("Plain", (thinkwheel.World,), {})).join()
print([name for name in sys.modules if name.startswith("thinkwheel.recordings")])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
