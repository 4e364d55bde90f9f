"""A Controller, from `show` to the server's steps. tests/conformance/ui has what it samples."""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from typing import Annotated

import pytest
from msgspec import Meta, msgpack

from tests.support.steps import STRIDE, Axis, Plain, Runner, record_steps
from tests.support.wire import RawClient
from thinkwheel import Entity, FunctionHandler, Spatial, World, rpc, ui
from thinkwheel.testing import Simulation
from thinkwheel_client.ui import UiTree

EDITED = """
from tests.support.steps import Axis
from thinkwheel import FunctionHandler, Spatial, World, rpc, ui

class Cart(Spatial):
    @rpc(predicted=True)
    def step(self, STEP) -> None:
        self.x += dx

class Track(World):
    def on_join(self, player):
        step = self.spawn(Cart(), owner=player).step
        player.show("keys", ui.Controller(FunctionHandler.of(step, dx=ui.axis("a", "d"))))
"""


def controls(runner, **changes):
    sources = {
        "dx": ui.axis("KeyA", "KeyD", "LeftStick.x"),
        "dy": ui.axis("KeyW", "KeyS", "LeftStick.y"),
        "aim": ui.aim(runner, "RightStick"),
        "fire": ui.held("MouseLeft", "Space"),
    }
    return ui.Controller(FunctionHandler.of(runner.step, **sources | changes))


class Field(Plain):
    def on_join(self, player):
        runner = self.spawn(Runner(x=64, y=64 * len(self.players)), owner=player)
        player.show("controls", ui.Canvas(controls(runner), ui.Camera(follow=runner)))


class Game:
    def __init__(self, **settings):
        self.sim = Simulation(Field, latency=0.06, **settings)
        self.client = self.sim.join()
        self.ui = self.client.ui
        self.play(0.3)

    @property
    def player(self):
        return self.sim.world.players[self.client.player_id]

    @property
    def runner(self):
        return next(iter(self.sim.world.entities.of(Runner)))

    def play(self, seconds):
        for _ in range(round(seconds * 60)):
            self.sim.advance(1 / 60)
            self.ui.update()

    def tap(self, *keys):
        for key in keys:
            self.ui.key_down(key)
            self.ui.key_up(key)


@pytest.fixture
def game(caplog):
    yield Game()
    assert not [record for record in caplog.get_records("call") if record.levelname == "ERROR"]


def test_a_key_moves_the_character_before_the_server_has_heard(game):
    mine = game.client.entities[game.runner.id]
    game.ui.key_down("d")
    game.play(0.05)
    assert mine.interpolated("x") > 64 == game.runner.x
    game.play(0.45)
    game.ui.key_up("d")
    game.play(0.5)
    assert mine.interpolated("x") == game.runner.x == pytest.approx(64 + 15 * STRIDE, abs=STRIDE)


@pytest.mark.parametrize("phase", [0.002, 0.012, 0.022])
def test_from_rest_a_press_does_not_wait_for_a_tick(game, phase):
    mine = game.client.entities[game.runner.id]
    game.sim.advance(0.5 + phase)
    game.ui.key_down("d")
    game.sim.advance(0.005)
    assert mine.interpolated("x") > 64


def test_taps_from_rest_each_take_one_step_however_they_fall(game):
    for gap in (0.001, 0.02, 0.034, 0.05, 0.067, 0.07, 0.1, 0.3):
        game.tap("d")
        game.sim.advance(gap)
    game.play(1)
    mine = game.client.entities[game.runner.id]
    assert mine.interpolated("x") == game.runner.x == pytest.approx(64 + 8 * STRIDE)


def test_a_bot_that_never_draws_can_play():
    sim = Simulation(Field)
    screen = sim.join().ui
    screen.key_down("s")
    sim.advance(1)
    assert next(iter(sim.world.entities.of(Runner))).y > 64 + 20 * STRIDE


def test_each_short_press_reaches_the_server_in_order(game):
    steps = record_steps(game.sim)
    game.tap("a", "d", "d", " ")
    game.play(1)
    moves = [arguments[0] for _, _, arguments, was_sent in steps if was_sent]
    assert moves[:4] == [-1, 1, 0, 1] and not any(moves[4:])
    assert game.runner.shots == 1


def test_a_still_pointer_lets_the_client_rest(game):
    game.ui.pointer_move(500, 400)
    game.ui.key_down("d")
    game.play(0.5)
    game.ui.key_up("d")
    game.play(0.5)
    steps = record_steps(game.sim)
    game.play(1)
    assert game.runner.angle == 45 and not steps


def test_a_key_stays_held_from_one_life_to_the_next(game):
    game.ui.key_down("d")
    game.play(0.2)
    game.runner.despawn()
    game.tap(" ")
    game.play(1)
    game.player.hide("controls")
    game.play(0.2)
    again = game.sim.world.spawn(Runner(), owner=game.player)
    game.player.show("controls", controls(again))
    game.play(0.5)
    assert again.x > 0 and again.shots == 0


def test_it_steers_only_what_its_player_owns(game):
    runner = game.runner
    runner.owner = None
    game.play(0.2)
    game.ui.key_down("d")
    game.play(0.5)
    assert runner.x == 64
    runner.owner = game.player
    game.play(0.5)
    assert runner.x > 64


def test_it_is_no_grant(game):
    assert [screen.grants for screen in game.player._seat.screens] == [{}]


def test_a_key_stays_held_through_a_drop(game):
    game.ui.key_down("d")
    game.sim.network(game.client).drop(1)
    game.play(4)
    before = game.runner.x
    game.play(0.2)
    assert game.runner.x == pytest.approx(before + 6 * STRIDE, abs=STRIDE)


def test_it_outlasts_a_restart():
    game = Game(saves=True)
    game.sim.restart()
    game.play(3)
    game.ui.key_down("d")
    game.play(0.5)
    assert game.runner.x > 64


def test_it_outlasts_a_restart_that_adds_a_parameter(monkeypatch, tmp_path, caplog):
    def edition(name, step):
        (tmp_path / name).write_text(EDITED.replace("STEP", step))
        spec = spec_from_file_location("track", tmp_path / name)
        monkeypatch.setitem(sys.modules, "track", module := module_from_spec(spec))
        spec.loader.exec_module(module)
        return module.Track

    sim = Simulation(edition("old.py", "dx: Axis"), saves=True)
    client = sim.join()
    sim.restart(world=edition("new.py", "dash: bool, dx: Axis, lean: float"))
    sim.advance(3)
    client.ui.key_down("d")
    sim.advance(0.5)
    assert client.entities.of("Cart")[0].x > 5
    assert "gives Cart.step no 'dash'; show it again in on_resume" in caplog.text


def test_an_entity_that_nobody_owns_gets_one_warning(game, caplog):
    stray = game.sim.world.spawn(Runner())
    for _ in range(2):
        game.player.show("stray", controls(stray))
    assert caplog.text.count("nobody owns the Runner") == 1


def test_a_client_that_cannot_predict_is_turned_away():
    class Gallery(World):
        def on_join(self, player):
            player.show("hud", steer(self.spawn(Probe())))

    client = RawClient(Simulation(Gallery)).join()
    assert client.goodbye.code == "version_mismatch" and '"prediction"' in client.goodbye.reason
    assert b"Controller" not in msgpack.encode(client.messages)


def test_a_constant_goes_with_every_input(game):
    game.player.show("controls", controls(game.runner, aim=30, dx=-1))
    game.play(0.5)
    assert game.runner.angle == 30 and game.runner.x < 64


class Probe(Spatial):
    @rpc(predicted=True)
    def step(
        self,
        axis: Axis = 0,
        whole: Annotated[int, Meta(ge=-1, le=1)] = 0,
        throttle: Annotated[float, Meta(ge=0, le=1)] = 0,
        turn: Annotated[float, Meta(ge=0, le=360)] = 0,
        free: float = 0,
        on: bool = False,
    ) -> None:
        self.x += axis

    def plain(self, speed: float = 0) -> None:
        pass


def show(build):
    sim = Simulation(Plain)
    player = sim.world.players[sim.join().player_id]
    probe = sim.world.spawn(Probe(), owner=player)
    thumbs = ui.Stick(name="move"), ui.Button("A", name="jump"), ui.Text("3", name="score")
    player.show("hud", ui.Canvas(build(probe), thumbs))


def steer(probe, **sources):
    return ui.Controller(FunctionHandler.of(probe.step, **sources))


def test_what_fits_is_shown():
    show(
        lambda probe: steer(
            probe,
            axis=ui.axis(["a", "ArrowLeft"], "jump", "move.x", "LeftStick.x"),
            whole=ui.axis("GamepadUp", "GamepadDown"),
            throttle=ui.axis([], "GamepadRightTrigger"),
            turn=90,
            free=ui.point.x,
            on=ui.held("jump", "move", "RightStick", "MouseRight"),
        )
    )


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda p: steer(p, axis=ui.axis("KeyA", "KeyDD")), "'KeyDD' is neither.*mean 'KeyD'"),
        (lambda p: steer(p, on=ui.held("jmup")), "'on': 'jmup' is neither.*mean 'jump'"),
        (lambda p: steer(p, on=ui.held("score")), "the name of a Button or a Stick"),
        (lambda p: steer(p, axis=ui.axis("mvoe.x")), "'mvoe' is not 'LeftStick'.*mean 'move'"),
        (lambda p: steer(p, axis=ui.axis("a", "move")), "give 'move.x' or 'move.y'"),
        (lambda p: steer(p, free=ui.aim(p, "GamepadRightStick")), "is not 'LeftStick', 'Right"),
        (lambda p: steer(p, free=ui.aim(p.world)), "is not a Spatial"),
        (lambda p: steer(p, on=ui.axis("a", "d")), "gives a number from -1 to 1"),
        (lambda p: steer(p, throttle=ui.axis("s", "w")), "gives a number from -1 to 1"),
        (lambda p: steer(p, free=ui.axis("a", "d")), "an axis needs bounds"),
        (lambda p: steer(p, whole=ui.axis("move.x")), "gives fractions"),
        (lambda p: steer(p, whole=ui.axis([], "GamepadLeftTrigger")), "gives fractions"),
        (lambda p: steer(p, axis=ui.held("a")), "ui.held gives a bool"),
        (lambda p: steer(p, turn=ui.aim(p)), "from -180 to 180"),
        (lambda p: steer(p, turn=ui.point.x), "a float with no bounds"),
        (lambda p: steer(p, free=ui.point), "takes only ui.axis"),
        (lambda p: steer(p, free=ui.value("move")), "takes only ui.axis"),
        (lambda p: steer(p.world.spawn(Runner()), dx=0, dy=0, aim=0), "needs a value for 'fire'"),
        (lambda p: ui.Box(ui.Modal(exclusive=True), touch_only=True), "cannot be touch_only"),
        (lambda p: ui.Controller(FunctionHandler.of(p.plain)), "Probe.plain is not predicted"),
        (lambda p: ui.Key("w", on_press=FunctionHandler.of(p.step)), "give it to a ui.Controller"),
        (
            lambda p: ui.Key("w", on_press=FunctionHandler.of(p.plain, ui.axis("a", "d"))),
            "ui.axis works only in a ui.Controller",
        ),
    ],
)
def test_show_refuses_a_mistake(build, message):
    with pytest.raises(ValueError, match=message):
        show(build)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ui.axis("KeyA"), "in pairs"),
        (lambda: ui.axis(), "in pairs"),
        (lambda: ui.axis("a", 1), "names of keys"),
        (lambda: ui.held(), "at least one"),
        (lambda: ui.aim("RightStick"), "a spawned entity"),
        (lambda: ui.aim(Entity()), "a spawned entity"),
        (lambda: ui.Controller(FunctionHandler.of(Probe.step)), "of one entity"),
        (lambda: ui.Controller(print), "of one entity"),
    ],
)
def test_a_constructor_refuses_a_mistake(build, message):
    with pytest.raises(TypeError, match=message):
        build()


def test_a_client_reports_an_unknown_name_in_its_own_tree(caplog):
    step = FunctionHandler("Probe", "step", {"on": ui.held("Space", "jump", "Spcae")}, 5)
    UiTree().show("mine", ui.Canvas(ui.Controller(step), ui.Button(name="jump")))
    assert caplog.messages == ["ui.Controller: no key, button or stick is named spcae"]


def test_a_look_cannot_hold_one():
    with pytest.raises(TypeError, match="show it to the entity's owner"):

        class Puppet(Probe):
            look = ui.Controller(FunctionHandler("Probe", "step", target=5))
