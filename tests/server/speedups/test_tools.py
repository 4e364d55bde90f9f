"""Debuggers, mocks, `inspect` and the inspector see the same game in both builds."""

import inspect
import io
import pdb
import pydoc
import subprocess
import sys
from typing import Annotated
from unittest.mock import PropertyMock, create_autospec, patch

import pytest
from msgspec import Meta

from thinkwheel import U8, Entity, FunctionHandler, World, rpc
from thinkwheel.inspector.forms import describe_classes
from thinkwheel.testing import Simulation


class Crab(Entity):
    health: U8 = 0
    far: Annotated[float, Meta(ge=2**53 + 1)] = 1e20

    def think(self):
        self.world.debug()
        self.health += 1
        self.set_next_think(self.world.time + 9)


class Beach(World):
    def debug(self):
        """A test puts a debugger here."""

    @rpc(who="anyone")
    def wave(self, height: int) -> None:
        self.debug()
        self.spawn(Crab(health=height))


def test_a_classs_dict_holds_properties_and_functions():
    crab, health = Crab(), vars(Crab)["health"]
    assert isinstance(health, property) and isinstance(vars(World)["time"], property)
    health.fset(crab, 7)
    assert health.fget(crab) == 7
    kinds = {member.name: member.kind for member in inspect.classify_class_attrs(Beach)}
    assert (kinds["time"], kinds["set_next_think"]) == ("property", "method")
    method = inspect.getattr_static(Crab, "set_next_think")
    assert list(inspect.signature(method).parameters) == ["self", "time"]
    assert "Seconds. It is a whole number of ticks" in pydoc.render_doc(Beach)


def test_the_inspector_offers_set_next_think():
    [runtime] = Simulation(Beach)._host.runtimes.values()
    [beach] = [each for each in describe_classes(runtime) if each["name"] == "Beach"]
    [offered] = [each for each in beach["functions"] if each["name"] == "set_next_think"]
    assert offered["listed"] and [each["name"] for each in offered["parameters"]] == ["time"]


def test_mocks_replace_and_imitate_them():
    create_autospec(Crab, instance=True).set_next_think(1.0)
    sim = Simulation(Beach)
    crab = sim.world.spawn(Crab())
    with (
        patch.object(World, "time", new_callable=PropertyMock, return_value=1.0),
        patch.object(Crab, "health", new_callable=PropertyMock, return_value=4) as health,
        patch.object(Crab, "set_next_think", autospec=True) as set_next_think,
    ):
        crab.think()
    health.assert_called_with(5)
    set_next_think.assert_called_once_with(crab, 10.0)
    crab.think()
    assert crab.health == 1


def test_a_debugger_steps_through_a_think_and_an_rpc():
    def debug(world):
        commands = io.StringIO("next\nnext\nwhere\ncontinue\n")
        pdb.Pdb(stdin=commands, stdout=shown, nosigint=True, readrc=False).set_trace(
            sys._getframe(1)
        )

    sim, shown = Simulation(Beach), io.StringIO()
    client = sim.join()
    with patch.object(Beach, "debug", debug):
        sim.world.spawn(Crab()).set_next_think(sim.world.time)
        sim.call(client, FunctionHandler.of(Beach.wave, height=3))
        sim.step(2)
    assert "-> self.set_next_think(" in shown.getvalue() and "-> self.spawn(" in shown.getvalue()


def test_an_error_names_the_time():
    with pytest.raises(AttributeError, match="'time'"):
        Simulation(Beach).world.time = 3.0


def test_a_bound_that_no_float_equals_is_kept_exactly():
    with pytest.raises(ValueError, match="9007199254740993"):
        Crab().far = 2.0**53


def test_the_package_can_be_imported_afresh():
    program = (
        "import sys, thinkwheel\n"
        "for name in [n for n in sys.modules if 'thinkwheel' in n]: del sys.modules[name]\n"
        "import thinkwheel\n"
        "assert thinkwheel.Spatial(x=1.5).x == 1.5"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
