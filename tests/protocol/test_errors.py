import pytest

from thinkwheel_protocol.errors import nearest

KNOWN = ["name", "health", "reveal", "despawn", "on_join", "Orc", "workers", "message_bytes"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("nmae", "name"),
        ("HEALTH", "health"),
        ("Ork", "Orc"),
        ("work", "workers"),
        ("mesage-bytes", "message_bytes"),
    ],
)
def test_a_slip_gets_a_suggestion(typed, meant):
    assert nearest(typed, KNOWN) == f"; did you mean {meant!r}?"


@pytest.mark.parametrize("typed", ["damage", "revive", "on_death", "heat_up", "message_count"])
def test_another_word_gets_none(typed):
    assert nearest(typed, KNOWN) == ""
