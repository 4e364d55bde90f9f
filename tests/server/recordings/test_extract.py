"""`thinkwheel extract`."""

import csv
import json
import tracemalloc
from contextlib import suppress
from math import inf

import pytest

from tests.server.recordings.market import Kiosk, Market, Stall, bustle, call, parts_in
from tests.support.cli import thinkwheel
from tests.support.recordings import PINNED
from thinkwheel import RpcError
from thinkwheel.testing import Simulation

FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "\n=1", "  =1", "\uff1d1", "'quoted"]
PLAIN = ["a=1", 'say "hi", =1', "two\nlines", "洞 🏆", "nul\0"]


@pytest.fixture
def extract(tmp_path):
    def extract(recording, *flags):
        outcome = thinkwheel("extract", recording, *flags, tmp_path / "out.csv")
        assert outcome.code == 0, outcome.err
        with open(tmp_path / "out.csv", encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        assert outcome.out.startswith(f"Wrote {len(rows):,} row")
        return rows

    return extract


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_calls_say_who_did_what_and_what_came_of_it(tmp_path, extract):
    sim = Simulation(Market, record=tmp_path / "r")
    ann, bo = sim.join(token="ann"), sim.join(token="bo")
    for client, function, arguments in [
        (ann, Market.open_stall, {"sign": "figs"}),
        (bo, Market.open_stall, {"sign": "banned"}),
        (ann, Market.haggle, {"price": -1}),
        (bo, Market.haggle, {"price": 1}),
    ]:
        with suppress(RpcError):
            call(sim, client, function, **arguments)
    rows = extract(tmp_path / "r", "--calls")
    assert columns(rows, "player", "identity", "name", "outcome", "message") == [
        ("2", "ann", "open_stall", "ok", ""),
        ("3", "bo", "open_stall", "refused", "not here"),
        ("2", "ann", "haggle", "refused", "too low"),
        ("3", "bo", "haggle", "ok", ""),
    ]
    assert json.loads(rows[2]["arguments"]) == {"price": -1}
    assert rows[0]["time"].startswith("1970-01-01T00:00:00.")
    assert (tmp_path / "out.csv").stat().st_mode & 0o777 == 0o600
    kinds = [row["kind"] for row in extract(tmp_path / "r", "--inputs")]
    assert kinds[:4] == ["create", "join", "join", "call"]


def test_text_stays_text_and_negative_numbers_stay_numbers(tmp_path, extract):
    sim = Simulation(Market, record=tmp_path / "r")
    ann = sim.join(token="=HYPERLINK(1)")
    for sign in FORMULAS + PLAIN:
        call(sim, ann, Market.open_stall, sign=sign, takings=-5)
    with suppress(RpcError):
        sim.run(ann.world.call("=cmd"))

    rows = extract(tmp_path / "r", "--entities", "Stall")
    signs = list(dict(columns(rows, "id", "sign")).values())
    assert signs == [f"'{text}" for text in FORMULAS] + PLAIN
    assert (tmp_path / "out.csv").read_bytes().count(b",-5,") == len(rows)
    last = extract(tmp_path / "r", "--calls")[-1]
    assert (last["identity"], last["name"]) == ("'=HYPERLINK(1)", "'=cmd")


def test_entities_have_a_row_a_tick_and_the_columns_of_every_subclass(tmp_path, extract):
    sim = Simulation(Market, record=tmp_path / "r")
    stall = sim.world.spawn(Stall(sign="figs"))
    sim.step(5)
    sim.world.spawn(Kiosk(stock=["-", "é"]))
    sim.step()
    stall.despawn()
    sim.step()
    extract(tmp_path / "r", "--entities", "Stall")
    assert (tmp_path / "out.csv").read_text(encoding="utf-8").replace('"', "").splitlines() == [
        "tick,id,class,owner,sign,takings,Stall.tick,stock",
        "2,2,Stall,,figs,0,,",
        "7,2,Stall,,figs,0,,",
        "7,3,Kiosk,,,0,-0.5,[-,é]",
        "8,3,Kiosk,,,0,-0.5,[-,é]",
    ]


def test_states_are_those_that_survived_and_calls_say_if_they_were_undone(extract):
    rows = extract(PINNED, "--entities", "Visitor")
    anns = [row for row in rows if row["identity"] == "ann"]
    assert {row["tickets"] for row in anns} == {"0", "1"}
    ticks = [int(row["tick"]) for row in anns]
    assert ticks == sorted(set(ticks))
    undone = [row["arguments"] for row in extract(PINNED, "--calls") if row["undone"] == "True"]
    assert undone == ['{"count":100}']
    ticks = [row["tick"] for row in extract(PINNED, "--every", 50, "--entities", "Fair")]
    assert ticks == ["1", "50", "100"]


def test_a_swarm_has_a_row_for_each_member_when_its_columns_are_current(extract):
    rows = extract(PINNED, "--entities", "Wasps")
    assert columns(rows[:2], "id", "member", "x", "y", "count") == [
        ("3", "1", "1.5", "0.0", "2"),
        ("3", "2", "-2.0", "4.0", "2"),
    ]
    assert len(rows) > 40 and all(int(row["age"]) == int(row["tick"]) - 1 for row in rows)


def test_an_infinity_in_an_argument_is_kept(tmp_path, extract):
    sim = Simulation(Market, record=tmp_path / "r")
    sim.world.time_scale = inf
    sim.step()
    [tempo] = [row for row in extract(tmp_path / "r", "--inputs") if row["kind"] == "tempo"]
    assert json.loads(tempo["arguments"]) == {"paused": False, "time_scale": inf}


def test_it_streams(tmp_path):
    sim = Simulation(Market, record=tmp_path / "r")
    for _ in range(10):
        sim.world.spawn(Stall(sign="x" * 2000))
    bustle(sim, 15)
    tracemalloc.start()
    try:
        thinkwheel("extract", tmp_path / "r", "--entities", "Stall", tmp_path / "out.csv")
        assert tracemalloc.get_traced_memory()[1] < (tmp_path / "out.csv").stat().st_size / 3
    finally:
        tracemalloc.stop()


def test_a_recording_that_is_cut_off_gives_what_it_has_and_says_so(tmp_path, extract, caplog):
    bustle(Simulation(Market, record=tmp_path / "r"), 3)
    (part,) = parts_in(tmp_path / "r")
    part.write_bytes(part.read_bytes()[:-5])
    assert 30 < len(extract(tmp_path / "r", "--entities", "Market")) < 60
    assert "is cut off" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "code", "why"),
    [
        ([PINNED], 2, "say what to write"),
        ([PINNED, "--entities", "Walkr", "old.csv"], 1, "no class 'Walkr'; did you mean 'Walker'"),
        ([PINNED, "--calls", "old.csv", "--inputs", "./old.csv"], 2, "is given twice"),
        ([PINNED, "--calls", "0001-000001.twr"], 2, "would overwrite a recording"),
        ([PINNED, "--calls", "absent/calls.csv"], 1, "cannot write absent/calls.csv"),
        (["old.csv", "--calls", "new.csv"], 1, "old.csv is not a recording"),
    ],
)
def test_a_mistake_is_named_and_costs_no_file(tmp_path, monkeypatch, arguments, code, why):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.csv").write_text("kept")
    outcome = thinkwheel("extract", *arguments)
    assert outcome.code == code and why in outcome.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]
