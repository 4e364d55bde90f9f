"""NumPy's scalars go wherever their Python kin do."""

import subprocess
import sys
from typing import Any, Literal

import numpy as np
import pytest
from msgspec import Struct

from tests.support.calls import call, seat
from tests.support.logs import errors
from thinkwheel import F32, U8, BadValue, FunctionHandler, Limits, Spatial, World, rpc, ui
from thinkwheel.testing import Simulation

KIN = {
    "flag": (np.True_, True),
    "count": (np.int64(-3), -3),
    "level": (np.uint8(200), 200),
    "share": (np.float32(0.5), 0.5),
    "speed": (np.longdouble(1.5), 1.5),
    "word": (np.str_("né"), "né"),
    "data": (np.bytes_(b"x"), b"x"),
    "side": (np.int8(-1), -1),
    "flags": ({np.int16(1): [np.False_]}, {1: [False]}),
}


class Cell(Spatial):
    flag: bool = False
    count: int = 0
    level: U8 = 0
    share: float = 0
    speed: F32 = 0
    word: str = ""
    data: bytes = b""
    side: Literal[-1, 0, 1] = 0
    flags: dict[int, list[bool]] = {}

    def grow(self) -> None:
        self.count += 1


class Dish(World):
    tick_rate, max_players = np.int64(20), np.int64(2)
    cell_size, grace_period = np.float32(64), np.float32(5)

    class Options(Struct):
        is_warm: bool = False

    def authenticate(self, token, options):
        return np.str_("ann")

    @rpc(who="anyone")
    def negate(self, flag: bool) -> bool:
        return np.logical_not(flag)

    @rpc(who="anyone")
    def halve(self, number: Any) -> Any:
        return [np.float32(number / 2)]


@pytest.fixture
def sim():
    limits, options = Limits(worlds=np.int64(5)), {"is_warm": np.True_}
    return Simulation(Dish, seed=np.int64(1), options=options, limits=limits, saves=True)


@pytest.mark.parametrize("name", KIN)
def test_a_field_holds_the_python_value(sim, name):
    cell = sim.world.spawn(Cell())
    given, stored = KIN[name]
    setattr(cell, name, given)
    assert repr(getattr(cell, name)) == repr(stored)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("flag", np.int8(1)),
        ("flag", np.array([True])),
        ("count", np.True_),
        ("count", np.float64(1)),
        ("count", np.datetime64(1, "ns")),
        ("level", np.int64(256)),
        ("share", np.complex64(1)),
        ("side", np.True_),
    ],
)
def test_what_its_kin_would_not_fit_is_refused(name, value):
    with pytest.raises(BadValue, match=f"Cell.{name}: expected"):
        Cell(**{name: value})


def test_parameters_results_and_options_take_them(sim):
    client = sim.join()
    assert sim.world.options.is_warm is True
    assert call(sim, client, Dish.negate, flag=np.True_) is False
    assert call(sim, client, Dish.halve, number=np.uint16(3)) == [1.5]
    assert FunctionHandler("Cell", "grow", target=np.int64(7)).to_json().endswith('"target":7}')


def tree(cell, yes, no, whole, real, text):
    return ui.Column(
        ui.Text(whole(3), visible=yes, color=text("#fff"), size=real(8)),
        ui.ProgressBar(real(0.5), padding=(whole(1), whole(2)), modifiers=[ui.Fade(real(0.5))]),
        ui.List([real(1.5)], ui.Text(ui.item)),
        ui.Text(ui.bind(cell, text("share"), scale=real(2), countdown=no, default=whole(0))),
        no and ui.Text("never"),
        text("words"),
    )


def test_a_ui_tree_is_the_same_with_them(sim):
    cell = sim.world.spawn(Cell())
    boxed = tree(cell, np.True_, np.False_, np.int32, np.float32, np.str_)
    assert repr(boxed) == repr(tree(cell, True, False, int, float, str))


def test_what_is_given_to_the_engine_is_sent_and_saved(sim, caplog):
    client, player = seat(sim)
    cell = sim.world.spawn(Cell(x=np.float32(10)))
    player.watch(cell, np.float32(50))
    player.show(np.str_("hud"), ui.Text("hi", name="greeting"))
    cell.add_think_ctx(np.str_("growth"), cell.grow, np.float32(3))
    sim.world.locked = np.False_
    sim.run(sim.world.create_world(Dish, name=np.str_("b"), seats=[np.str_("bo")]))
    sim.advance(np.float32(1))
    sim.restart()
    sim.advance(np.int64(5))
    assert client.entities[cell.id].count == 1 and client.ui.find("greeting")
    assert errors(caplog) == []


def test_the_server_does_not_import_it():
    code = "import sys, thinkwheel.testing; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_narrow_float_is_a_time_scale():
    world = Simulation(World).world
    world.time_scale = np.float32(2.5)  # NumPy warns if it is compared with a float it cannot hold
    assert world.time_scale == 2.5
