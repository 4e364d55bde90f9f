import enum
from datetime import datetime
from math import inf, nan
from typing import Annotated, Any, ClassVar

import msgspec
import pytest
from msgspec import Meta, Struct

from tests.support.calls import call, seat
from thinkwheel import (
    F32,
    U8,
    BadValue,
    Entity,
    FunctionHandler,
    OwnerOnly,
    Player,
    ServerOnly,
    Spatial,
    Transient,
    World,
    fixed_point,
    rpc,
)
from thinkwheel.testing import Simulation


class Loose(Struct):
    size: int


class Mood(enum.Enum):
    CALM = 1


class Crate(Spatial):
    count: int = 0
    level: U8 = 0
    ratio: float = 0.0
    weight: F32 = 0.0
    depth: Annotated[float, fixed_point(0.25, bits=8)] = 0.0
    label: Annotated[str, Meta(max_length=5)] = ""
    sealed: bool = False
    mood: Mood = Mood.CALM
    items: list[int] = []
    pair: tuple[int, int] = (0, 0)
    keeper: Player | None = None
    twin: "Crate | None" = None
    action: FunctionHandler | None = None
    serial: ServerOnly[int] = 0
    cache: Transient[dict] = {}
    limit: ClassVar[int] = 3


class Yard(World):
    cell_size = 10


def define(base=Entity, default=msgspec.NODEFAULT, **annotations):
    defaults = {} if default is msgspec.NODEFAULT else dict.fromkeys(annotations, default)
    body = {"__annotations__": annotations, "__module__": __name__}
    return type(base)("Made", (base,), body | defaults)


@pytest.fixture
def sim():
    return Simulation(Yard)


@pytest.mark.parametrize(
    "annotation",
    [
        *(object, Any, list, dict, complex, datetime, Loose, int | str, list[Loose]),
        *(set[list[int]], dict[list[int], int], list[OwnerOnly[int]], OwnerOnly[int] | None),
        OwnerOnly[ServerOnly[int]],
        ServerOnly[datetime],
    ],
    ids=str,
)
def test_an_unsupported_type_fails_at_class_definition(annotation):
    with pytest.raises(TypeError, match=r"Made\.cargo"):
        define(cargo=annotation)


def test_a_bad_default_fails_at_class_definition():
    with pytest.raises(TypeError, match=r"Made\.level"):
        define(level=U8, default=256)


@pytest.mark.parametrize(
    ("base", "name"),
    [
        *[(Entity, n) for n in ("id", "world", "owner", "think", "audience", "call", "send")],
        *[(Player, n) for n in ("identity", "watch", "options")],
        *[(World, n) for n in ("time", "players", "name", "spawn", "tick_rate")],
    ],
)
def test_a_name_that_the_framework_uses_is_refused(base, name):
    with pytest.raises(TypeError, match=rf"Made\.{name}"):
        define(base, 1, **{name: int})


@pytest.mark.parametrize(
    ("base", "name"), [(Entity, "id"), (Entity, "owner"), (World, "name"), (World, "locked")]
)
def test_a_class_attribute_cannot_hide_the_frameworks_own(base, name):
    with pytest.raises(TypeError, match=rf"Made\.{name}"):
        type(base)("Made", (base,), {name: 1, "__module__": __name__})


def test_an_annotated_setting_is_told_how_to_be_written():
    with pytest.raises(TypeError, match="without an annotation"):
        define(World, 30, tick_rate=int)


def test_a_mistyped_name_fails(sim):
    with pytest.raises(AttributeError, match="cuont"):
        Crate().cuont = 1
    with pytest.raises(AttributeError, match="scoer"):
        sim.world.scoer = 1
    with pytest.raises(TypeError, match="did you mean 'count'"):
        Crate(cuont=1)
    with pytest.raises(TypeError, match="cargo"):
        define(cargo=int)()


@pytest.mark.parametrize(
    ("name", "bad"),
    [
        *[("count", bad) for bad in (1.0, True, "1", None, 2**63)],
        *[("level", bad) for bad in (-1, 256)],
        *[("x", bad) for bad in (nan, inf, 1e39)],
        *[("depth", bad) for bad in (32, nan, 1e308)],
        *[("label", bad) for bad in (b"a", "longer", "\ud800")],
        *[("items", bad) for bad in ([1, "2"], "12", {1})],
        *[("twin", bad) for bad in (3, Crate())],
        ("ratio", 10**400),
        ("weight", 1e39),
        ("sealed", 1),
        ("mood", 1),
        ("pair", (1,)),
        ("action", print),
        ("serial", "1"),
    ],
    ids=lambda value: ascii(value)[:12],
)
def test_a_bad_value_fails_at_the_assignment(sim, name, bad):
    client, player = seat(sim)
    crate = sim.world.spawn(Crate(), owner=player)
    before = getattr(crate, name)
    with pytest.raises(BadValue, match=rf"Crate#{crate.id}\.{name}"):
        setattr(crate, name, bad)
    assert getattr(crate, name) is before
    crate.count = 5
    sim.step()
    assert client.entities[crate.id].count == 5


def test_a_reference_must_be_of_its_class_and_world(sim):
    crate, foreign = sim.world.spawn(Crate()), Simulation(Yard).world.spawn(Crate())
    with pytest.raises(BadValue, match="Player"):
        crate.keeper = crate
    with pytest.raises(BadValue, match="another world"):
        crate.twin = foreign
    with pytest.raises(BadValue, match="another world"):
        sim.world.spawn(Crate(twin=foreign))


def test_a_reference_to_the_dead_reads_as_none(sim):
    twin = sim.world.spawn(Crate())
    crate = sim.world.spawn(Crate(twin=twin))
    twin.despawn()
    assert crate.twin is None


@pytest.mark.parametrize("number", [0.1, -1e-40, 1e-50, 16777217, 16777217.0, 3.4e38, 1 + 2**-24])
def test_f32_rounds_at_assignment(sim, number):
    client, player = seat(sim)
    crate = sim.world.spawn(Crate(weight=number, depth=1.3), owner=player)
    sim.step()
    single = memoryview(bytearray(4)).cast("f")
    single[0] = float(number)
    assert crate.weight == client.entities[crate.id].weight == single[0]
    assert crate.depth == client.entities[crate.id].depth == 1.25


def test_defaults_are_not_shared_and_can_be_overridden():
    class Chest(Crate):
        count = 9

    first, second = Chest(), Chest()
    first.items.append(1)
    first.cache[1] = object()
    assert (second.items, second.cache, second.count, Crate().count) == ([], {}, 9, 0)


def test_an_entity_with_a_length_of_zero_is_still_there(sim):
    class Deck(Entity):
        def __len__(self):
            return 0

        @rpc(who="anyone")
        def size(self) -> int:
            return len(self)

    deck = sim.world.spawn(Deck())
    assert call(sim, sim.join(), deck.size) == 0


def test_an_async_hook_is_refused_even_from_a_mixin():
    class Lazy:
        __slots__ = ()

        async def on_spawn(self): ...

    with pytest.raises(TypeError, match="async"):

        class Made(Lazy, Entity):
            pass
