"""A damaged save loads or is refused with a SaveError. Nothing else comes of it."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import msgpack

from tests.support.loading import EXPORT, SEGMENTS, Loader
from thinkwheel.saves.exchange import to_json
from thinkwheel.saves.format import SaveError, read_segments, write_segment

WORDS = ["Knight", "Lord", "Castle", "Ghost", "heal", "despawn", "__init__", "$float", "bind", "$"]
EDGES = [2**52, 2**53, 2**63, -(2**63)]
LEAVES = (
    st.none() | st.booleans() | st.integers(-1, 9) | st.floats() | st.sampled_from(WORDS + EDGES)
)
VALUES = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=2)
    ),
    max_leaves=4,
)
REMOVE = object()


@pytest.fixture(scope="module")
def loader():
    return Loader()


def places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value))[:12]:
            yield value, key
            yield from places(value[key])


def damage(plain, draw):
    for _ in range(draw(st.integers(1, 2))):
        found = list(places(plain))
        holder, key = found[draw(st.sampled_from(range(len(found))))]
        if (value := draw(st.just(REMOVE) | LEAVES | VALUES)) is REMOVE:
            del holder[key]
        else:
            holder[key] = value
    return plain


def test_the_undamaged_save_loads_and_so_does_each_prefix_of_it(loader):
    assert len(SEGMENTS) > 2 and loader.load_export(EXPORT)
    assert all(loader.load_segments(SEGMENTS[: end + 1]) for end in range(len(SEGMENTS)))


@settings(max_examples=250)
@given(st.data())
def test_an_export_with_wrong_values(loader, data):
    loader.load_export(json.dumps(damage(json.loads(EXPORT), data.draw)).encode())


@settings(max_examples=150)
@given(st.data(), st.sampled_from(range(len(SEGMENTS))))
def test_a_segment_with_wrong_values(loader, data, index):
    segments = list(SEGMENTS)
    segments[index] = msgpack.encode(damage(msgpack.decode(segments[index]), data.draw))
    loader.load_segments(segments)


@given(st.integers(0, len(SEGMENTS[-1])), st.integers(0, 3), st.binary(max_size=3))
def test_a_segment_with_wrong_bytes(loader, start, length, junk):
    *earlier, last = SEGMENTS
    loader.load_segments([*earlier, last[:start] + junk + last[start + length :]])


@given(st.integers(0, len(SEGMENTS[-1]) - 1))
def test_a_segment_that_is_cut_short_is_refused(loader, length):
    assert not loader.load_segments([*SEGMENTS[:-1], SEGMENTS[-1][:length]])


@pytest.mark.parametrize("value", [msgpack.Ext(1, b""), {1: 2}])
def test_a_value_that_no_save_holds_is_refused_by_loading_and_by_exporting(loader, value):
    world = read_segments(SEGMENTS, 0)
    world.entities[0].fields["log"] = value
    assert not loader.load_segments([write_segment(world)])
    with pytest.raises(SaveError, match="damaged"):
        to_json(world, "Castle", "main")
