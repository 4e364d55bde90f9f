"""The recording in recording_1/ must open for good, with the same values. Never make it again."""

import json
import re
import secrets

import pytest

from tests.released.recording_1 import make
from tests.support.cli import thinkwheel
from tests.support.recordings import PINNED, blocks_in
from thinkwheel import Recording
from thinkwheel.hosting.endings import Stamp
from thinkwheel.recordings.state import Cursor

VALUES = json.loads((make.HERE / "values.json").read_text())
TAGS = {0, 1, 2, *range(10, 24), 40, 41, 42}
KINDS = """answer call close create create_world drop edit execute grant hold join leave mail
release restore resume rewind spectate step suspend task tempo timeout"""


@pytest.fixture(scope="module")
def recording():
    return Recording.open(PINNED)


def entries_in(parts):
    return [entry for part in parts for *_, entries in blocks_in(part) for entry in entries]


def test_it_is_whole_and_has_every_kind_of_entry(recording):
    assert recording.check() == []
    assert {entry[1] for entry in entries_in(PINNED.iterdir())} == TAGS
    assert sorted({each.kind for each in recording.inputs()}) == KINDS.split()


def test_its_runs(recording):
    assert (recording.world, recording.name, recording.ticks) == ("Fair", "main", range(1, 126))
    assert [(run.header.tick, run.last_tick, len(run.parts)) for run in recording.runs] == [
        (1, 64, 1),
        (64, 101, 2),
        (87, 125, 1),
    ]
    endings = [run.end and (run.end.reason, run.end.is_final) for run in recording.runs]
    assert endings == [("the server is shutting down", False), None, ("the fair is over", True)]
    assert recording.rollbacks == [(2, 101, 87)]


@pytest.mark.parametrize("tick", VALUES)
def test_its_states_are_what_the_live_world_held(recording, tick):
    state = recording.state_at(int(tick))
    world = state.world.fields
    assert VALUES[tick] == {
        **{name: world[name] for name in ("clock", "weather", "notes")},
        "draws": world["draws"][198:],
        "tickets": {p.ties.seat.identity: p.fields["tickets"] for p in state.of("Visitor")},
        "walkers": [[w.id, w.fields["x"], w.fields["hits"]] for w in state.of("Walker")],
    }


def test_its_arrays_ties_and_happenings(recording):
    state = recording.state_at(30)
    (coconut,), (wasps,), (family,) = map(state.of, ("Coconut", "Wasps", "Family"))
    assert coconut.fields == {"x": 12, "y": 60, "prize": {"title": "goldfish", "worth": -3}}
    assert state.world.fields["ground"].tolist() == [0, 0, 0, 0, 0, 9]
    assert wasps.fields["x"].tolist() == [1.5, -2] and wasps.fields["age"].tolist() == [25, 25]
    assert family.fields["members"] == [5, 7] and state.entities[6].ties.owner == 5
    seat = state.entities[5].ties.seat
    assert (seat.options, seat.watches, seat.screens[0][0]) == ({"hat": "straw"}, [(6, 200)], "hud")
    assert (state.settings.labels, state.settings.options) == ({"town": "Ely"},) * 2

    (wasps,) = recording.state_at(125).of("Wasps")
    assert (wasps.fields["x"].tolist(), wasps.fields["y"].tolist()) == ([-2, 7], [4, 0])
    (question,) = recording.state_at(15).questions[7]
    assert (question.function, question.arguments["question"]) == ("confirm", "Again?")

    steps = list(iter(Cursor(recording).step, None))
    assert [step.emitted for step in steps if step.emitted] == [[(coconut.id, "thud")]] * 2
    sounds = [(each.name, each.volume, each.entity) for step in steps for each in step.sounds]
    assert sounds == [("bell.wav", 0.5, coconut.id)] * 2
    assert [step.teleported for step in steps if step.teleported] == [[coconut.id]] * 2


def test_who_did_what(recording):
    purchases = [
        (c.tick, c.kind, c.identity[:5], c.arguments["count"], c.outcome, recording.was_undone(c))
        for c in recording.inputs("call", "grant")
        if c.name == "buy"
    ]
    assert purchases == [
        (4, "call", "ann", 1, "ok", False),
        (5, "call", "ann", -1, "refused", False),
        (5, "call", "ann", "many", "invalid_parameter", False),
        (6, "grant", "guest", 2, "ok", False),
        (98, "call", "ann", 100, "ok", True),
    ]


def test_it_runs_again():
    outcome = thinkwheel("rerun", "tests.released.recording_1.game", PINNED)
    assert outcome.code == 0 and "in 3 runs" in outcome.out, outcome.err


def test_no_credential_is_in_its_bytes_nor_in_those_of_one_made_today(tmp_path, monkeypatch):
    issued = {}

    def note(holder, name):
        def noting(*arguments):
            issued.setdefault(name, []).append(value := make_one(*arguments))
            return value

        make_one = getattr(holder, name)
        monkeypatch.setattr(holder, name, noting)

    note(secrets, "token_urlsafe")  # the tokens of grants
    note(Stamp, "__str__")  # the ids of sessions, which start with a seat's secret
    note(secrets, "token_bytes")
    make.play(tmp_path)

    store_secrets = [each for each in issued["token_bytes"] if len(each) == 32]
    seats = [stamp.partition("-")[0] for stamp in issued["__str__"]]
    assert store_secrets and len(set(seats)) >= 4 and len(issued["token_urlsafe"]) >= 6
    texts = [make.TOKEN[4:], make.GUEST_KEY, *seats, *issued["token_urlsafe"]]
    texts += [each.hex() for each in store_secrets]
    data = b"".join(entries_in([*PINNED.iterdir(), *tmp_path.glob("*/*")]))
    assert b"goldfish" in data and re.search(b"guest:[0-9a-f]{32}", data)
    assert [each for each in [*map(str.encode, texts), *store_secrets] if each in data] == []
