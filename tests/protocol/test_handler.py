from enum import Enum
from math import inf, nan
from typing import Annotated, NamedTuple

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Meta, Struct

from tests.support.calls import fails
from thinkwheel_protocol import F32, FunctionHandler, HandlerError


class Colour(Enum):
    RED = "red"
    BLUE = "blue"


class Spot(Struct, frozen=True):
    x: float
    y: float = 0.0


class Split(NamedTuple):
    whole: int
    rest: int


class Lamp:
    switch = print

    def dim(self, level: Annotated[int, Meta(ge=0, le=9)], colour: Colour = Colour.RED) -> str:
        return f"{colour.name} {level}"

    def divide(self, number: int, by: int) -> Split:
        return Split(*divmod(number, by))

    def take(
        self,
        data: bytes,
        spots: dict[int, Spot],
        tags: set[str],
        pair: tuple[F32, str | None],
        then: FunctionHandler | None = None,
    ) -> None: ...

    def _rewire(self) -> None: ...


class Torch(Lamp):
    def dim(self, level: int, colour: Colour = Colour.BLUE) -> str:
        return f"torch {colour.name} {level}"


DIM = FunctionHandler.of(Lamp.dim, level=3)


def test_it_is_frozen_data():
    assert (DIM.target_class, DIM.function, DIM.target) == ("Lamp", "dim", None)
    assert DIM.parameters == {"level": 3}
    assert {DIM} == {FunctionHandler("Lamp", "dim", {"level": 3})}
    with pytest.raises(AttributeError):
        DIM.function = "divide"


def test_parameters_are_read_as_declared_and_set_on_a_copy():
    blue = DIM.with_parameters(colour=Colour.BLUE, level=4)
    assert blue.parameters == {"level": 4, "colour": "blue"}
    assert blue.get_parameter("colour") is Colour.BLUE
    assert DIM.get_parameters() == {"level": 3, "colour": Colour.RED}


def test_an_override_and_its_defaults_win():
    assert DIM.execute(Lamp()) == "RED 3"
    assert DIM.execute(Torch()) == "torch BLUE 3"


def test_several_outputs_are_read_by_name():
    assert FunctionHandler.of(Lamp.divide, number=7, by=2).execute(Lamp()).rest == 1


@given(
    data=st.binary(),
    spots=st.dictionaries(
        st.integers(-(2**63), 2**63 - 1),
        st.builds(Spot, st.floats(allow_nan=False, allow_infinity=False)),
    ),
    tags=st.sets(st.text()),
    pair=st.tuples(st.floats(-1e9, 1e9, width=32), st.none() | st.text()),
    then=st.sampled_from([None, DIM]),
)
def test_it_equals_itself_after_any_round_trip(**parameters):
    handler = FunctionHandler.of(Lamp.take, **parameters)
    from_json = FunctionHandler.from_json(handler.to_json(), [Lamp])
    assert from_json == FunctionHandler.from_msgpack(handler.to_msgpack(), [Lamp]) == handler
    assert from_json.get_parameters() == parameters
    for codec in (msgspec.json, msgspec.msgpack):
        assert codec.decode(codec.encode(handler), type=FunctionHandler) == handler


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
def test_it_loads_from_toml_as_an_editor_saves_it(start):
    text = b'target_class = "Lamp"\r\nfunction = "dim"\r\n[parameters]\r\nlevel = 3\r\n'
    assert FunctionHandler.from_toml(start + text, [Lamp]) == DIM


@pytest.mark.parametrize(
    ("parameters", "code", "name"),
    [
        ({"level": 1, "color": "red"}, "unknown_parameter", "color"),
        ({}, "missing_parameter", "level"),
        *[({"level": bad}, "invalid_parameter", "level") for bad in ("3", 3.0, True, None, 10)],
        ({"level": 1, "colour": "green"}, "invalid_parameter", "colour"),
    ],
)
def test_an_error_names_function_and_parameter(parameters, code, name):
    with fails(code, rf"Lamp\.dim.*{name}", HandlerError) as caught:
        FunctionHandler("Lamp", "dim", parameters).execute(Lamp())
    assert (caught.value.function, caught.value.parameter) == ("Lamp.dim", name)


@pytest.mark.parametrize("bad", [nan, inf, 2**64, object(), "\ud800"])
def test_what_could_not_be_saved_is_refused_when_it_is_built(bad):
    with fails("invalid_parameter", "level", HandlerError):
        FunctionHandler("Lamp", "dim", {"level": [bad]})


def test_a_target_of_another_class_is_refused():
    with fails("wrong_target", r"Torch\.dim", HandlerError):
        FunctionHandler.of(Torch.dim, level=1).execute(Lamp())


@pytest.mark.parametrize("name", ["_rewire", "__init__", "switch", "dim.__globals__", "mro"])
def test_data_can_name_only_a_public_method(name):
    with fails("unknown_function", kind=HandlerError):
        FunctionHandler.from_json(FunctionHandler("Lamp", name).to_json(), [Lamp])


@pytest.mark.parametrize("name", ["Torch", "object", "os.path"])
def test_loading_knows_only_the_classes_that_it_is_given(name):
    with fails("unknown_class", kind=HandlerError):
        FunctionHandler.from_json(FunctionHandler(name, "dim").to_json(), [Lamp])


@pytest.mark.parametrize(
    "text",
    [b"", b"\xff", b"[]", b"[" * 5000, b'{"target_class":"Lamp","function":"dim","params":{}}'],
    ids=lambda text: text[:9],
)
def test_a_broken_file_is_a_typed_error(text):
    for load in (FunctionHandler.from_json, FunctionHandler.from_toml):
        with fails("malformed", kind=HandlerError):
            load(text, [Lamp])


@pytest.mark.parametrize("data", [b"", b"\x81\x80\x01", b"\x91" * 5000, b"\xd5\x01ab"], ids=len)
def test_broken_messagepack_is_a_typed_error(data):
    with fails("malformed", kind=HandlerError):
        FunctionHandler.from_msgpack(data, [Lamp])


@pytest.mark.parametrize("method", [lambda self: 0, print, Lamp._rewire, Lamp])
def test_only_a_public_method_makes_a_handler(method):
    with pytest.raises(TypeError):
        FunctionHandler.of(method)


def test_parameters_cannot_be_edited_in_place_at_any_depth():
    handler = FunctionHandler("Lamp", "paint", {"spots": [{"x": 1}]})
    spots = handler.parameters["spots"]
    for collection in (handler.parameters, spots, spots[0]):
        with pytest.raises(TypeError, match="read-only"):
            collection.clear()
    handler.get_parameter("spots").clear()
    assert handler.parameters == {"spots": [{"x": 1}]}


@pytest.mark.parametrize("thing", [Colour.RED, Spot(1), [Spot(1)], {1}, b"x"])
def test_a_value_that_only_an_annotation_could_restore_needs_one(thing):
    class Tray:
        def hold(self, thing):
            return thing

    with fails("invalid_parameter", "annotate 'thing'", HandlerError):
        FunctionHandler.of(Tray.hold, thing=thing)
    assert FunctionHandler.of(Tray.hold, thing=[1, "a"]).execute(Tray()) == [1, "a"]
