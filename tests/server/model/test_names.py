"""A game's names and ours, today and after we add more."""

import pytest

from thinkwheel import Entity, Player, Spatial, World, ui
from thinkwheel.model.names import TAKEN
from thinkwheel.testing import Simulation
from thinkwheel_protocol import BadValue


def define(base, *mixins, **body):
    return type(base)("Made", (*mixins, base), body | {"__module__": __name__})


def test_a_field_wins_over_a_name_that_a_later_release_adds(monkeypatch):
    monkeypatch.setattr(Entity, "speed", property(lambda self: "ours"), raising=False)
    monkeypatch.setattr(Entity, "stop", property(lambda self: "ours"), raising=False)

    class Car(Spatial):
        speed: int = 3

        def stop(self):
            self.speed = 0

    sim = Simulation(World)
    car, client = sim.world.spawn(Car()), sim.join()
    assert client.entities[car.id].speed == 3
    car.stop()
    sim.step()
    assert client.entities[car.id].speed == 0


def test_our_private_names_are_taken_or_out_of_any_games_way():
    ours = {name for cls in (World, Player, Spatial) for name in dir(cls) if name[0] == "_"}
    apart = ("__", "_field_", "_thinkwheel_", "_is_protocol")
    assert {name for name in ours - TAKEN if not name.startswith(apart)} == set()


@pytest.mark.parametrize("name", ["_reschedule", "_context", "_scope", "_order"])
def test_a_private_method_cannot_replace_ours_unnoticed(name):
    mixin = type("Mixin", (), {"__slots__": (), name: lambda self: None})
    with pytest.raises(TypeError, match=rf"Made\.{name}: that name is taken"):
        define(Entity, **{name: lambda self: None})
    with pytest.raises(TypeError, match=rf"Made\.{name}: that name is taken"):
        define(Entity, mixin)


def test_a_name_is_taken_only_where_we_use_it():
    assert define(Entity, __annotations__={"name": str}, name="Ann")().name == "Ann"
    with pytest.raises(TypeError, match=r"Made\.name: that name is taken"):
        define(World, __annotations__={"name": str})


def test_a_game_may_name_a_class_as_we_name_a_hidden_base():
    class Actor(Spatial):
        line: str = "Hark"

    class Stage(World):
        lead: Actor | None = None

        def on_join(self, player):
            player.show("cue", ui.Canvas(ui.Text(ui.bind(self, "lead.line"))))

    sim = Simulation(Stage)
    prop, sim.world.lead = sim.world.spawn(Spatial()), sim.world.spawn(Actor())
    assert [actor.id for actor in sim.join().entities.of("Actor")] == [sim.world.lead.id]
    with pytest.raises(BadValue):
        sim.world.lead = prop


@pytest.mark.parametrize(
    ("base", "written", "meant"),
    [
        (World, "onJoin", "on_join"),
        (World, "on_joined", "on_join"),
        (World, "on_created", "on_create"),
        (World, "on_disconnect", "on_drop"),
        (World, "tickrate", "tick_rate"),
        (World, "max_player", "max_players"),
        (Entity, "on_spwan", "on_spawn"),
    ],
)
def test_a_misspelt_hook_or_setting_is_pointed_out(base, written, meant):
    with pytest.warns(UserWarning, match=rf"Made\.{written} .*'{meant}'") as caught:
        define(base, **{written: 1})
    assert caught[0].filename == __file__


def test_a_games_own_names_draw_no_warning(recwarn):
    define(Entity, on_respawn=1, on_joined=1, on_spawned=1, on_spawn=lambda self: None)
    define(World, on_lose=1, min_players=2, TICK_RATE=20)
    assert not recwarn


def test_a_worlds_hook_on_a_player_is_pointed_out():
    with pytest.warns(UserWarning, match=r"Made\.on_leave runs only on a World"):
        define(Player, on_leave=lambda self: None)


def test_a_hook_must_take_what_it_will_be_given():
    with pytest.raises(TypeError, match=r"Made\.on_join must take \(self, player\)"):
        define(World, on_join=lambda self: None)
    with pytest.raises(TypeError, match=r"Made\.think must take \(self\)"):
        define(Entity, think=lambda self, dt: None)
