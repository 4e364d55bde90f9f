"""What release 0.2's client and server said with each feature that it added, played to today's."""

import pytest

from tests.released.protocol_0_2.reader import EVENTS, MESSAGES
from tests.released.protocol_0_2.replay import read, replay_client, replay_server
from tests.released.protocol_0_2.scenes import SCENES, recording, simulation
from thinkwheel_protocol.wire.messages import FEATURES

USED_IN = {
    "tiles": "tiles heat_maps",
    "swarms": "swarms",
    "prediction": "prediction",
    "moments": "wrapping emit sound sheets",
    "time": "time withdraw",
    "pieces": "downloads",
    "controls": "controls actions hints lazy charts",
}
ONLY_ANOTHER_FORM = ("pieces", "riders")
WITH_PROGRAMS = ("prediction", "pacing")


@pytest.fixture(scope="module")
def operations():
    return set().union(*(read(recording(name)).operations for name in WITH_PROGRAMS))


@pytest.mark.parametrize("name", SCENES)
def test_todays_server_tells_the_released_client_the_same(name, operations):
    assert replay_client(recording(name), simulation(name)).operations <= operations


@pytest.mark.parametrize("name", SCENES)
def test_todays_client_understands_the_released_server(name):
    replay_server(recording(name), simulation(name), SCENES[name])


@pytest.mark.parametrize("name", WITH_PROGRAMS)
def test_todays_programs_do_what_the_released_ones_did(name):
    """The test above holds the interpreter to what each operation meant."""
    SCENES[name](simulation(name))


def test_the_recordings_hold_every_addition(operations):
    kinds = set().union(*(read(recording(name)).kinds for name in SCENES))
    rows = {"teleport", "chunk", "diff", "forget", "attach", "emit", "block"}
    assert kinds >= {*MESSAGES.values(), *EVENTS.values(), *rows}
    assert {"teleport", "slide", "emit", "server"} <= operations


@pytest.mark.parametrize("feature", [each for each in FEATURES if each not in ONLY_ANOTHER_FORM])
def test_each_feature_makes_a_difference_to_a_recording(feature):
    [name] = (name for name, used in USED_IN.items() if feature in used.split())
    with pytest.raises(AssertionError):
        replay_client(recording(name), simulation(name), without=feature)
