"""What release 0.2's client and server said with each feature that it added, played to today's."""

import pytest
from msgspec import msgpack

from tests.released.exchange import HELLO, replay_client, replay_server
from tests.released.protocol_0_2.scenes import SCENES, recording, simulation
from thinkwheel_protocol.wire.messages import FEATURES

USED_IN = {
    "tiles": "tiles heat_maps",
    "swarms": "swarms",
    "prediction": "prediction",
    "moments": "riders wrapping emit sound sheets",
    "time": "time withdraw",
    "pieces": "pieces downloads",
    "controls": "controls actions hints lazy charts",
}
HELLOS_FEATURES = 12


@pytest.mark.parametrize("name", SCENES)
def test_todays_server_answers_the_released_client_as_it_did(name):
    replay_client(recording(name), simulation(name))


@pytest.mark.parametrize("name", SCENES)
def test_todays_client_understands_the_released_server(name):
    replay_server(recording(name), simulation(name), SCENES[name])


@pytest.mark.parametrize("feature", FEATURES)
def test_each_feature_makes_a_difference_to_a_recording(feature):
    def without_it(data):
        message = msgpack.decode(data)
        if message[0] == HELLO:
            message[HELLOS_FEATURES].remove(feature)
        return msgpack.encode(message)

    [name] = (name for name, used in USED_IN.items() if feature in used.split())
    with pytest.raises(AssertionError):
        replay_client(recording(name), simulation(name), edit=without_it)
