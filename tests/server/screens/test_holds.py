"""A key or a button that went down comes up once, whatever happens to its client or the server."""

import pytest

from tests.support.logs import errors
from tests.support.screens import refusal, token_of, use
from thinkwheel import FunctionHandler, Player, World, rpc, ui
from thinkwheel.testing import Simulation
from thinkwheel_protocol.ui.values import ENDS

KEY = "0123456789abcdef"


class Driver(Player):
    log: list[str] = []

    def note(self, what: str) -> None:
        assert self.world.caller is self
        self.log.append(what)

    @rpc(latest=True)
    def steer(self, what: str) -> None:
        self.note(what)

    def touch(self, what: str, row: str, x: float) -> None:
        self.note(f"{what} {row} at {x:g}")

    def bind_keys(self, method, release="up"):
        press, release = FunctionHandler.of(method, "down"), FunctionHandler.of(method, release)
        self.show("keys", ui.Canvas(ui.Key("d", name="d", on_press=press, on_release=release)))


class Track(World[Driver]):
    keep_players = True

    def on_join(self, player):
        player.bind_keys(player.note)


@pytest.fixture
def sim(caplog):
    yield Simulation(Track, saves=True)
    assert errors(caplog) == []


@pytest.fixture
def client(sim):
    """It uses grants directly, so that nothing here depends on what an SDK repeats."""
    client = sim.join(guest_key=KEY)
    client.ui.update()
    return client


def grant(client, event):
    return FunctionHandler("", client.ui.find("d").props[event].token)


def driver(sim):
    return next(iter(sim.world.players.values()))


LOSSES = {
    "drop": lambda sim, client: sim.network(client).drop(1),
    "leave": lambda sim, client: sim.leave(client),
    "kick": lambda sim, client: driver(sim).kick(),
    "takeover": lambda sim, client: sim.join(guest_key=KEY),
    "restart": lambda sim, client: sim.restart(),
    "crash": lambda sim, client: sim.crash(),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_the_server_lets_go_for_a_client_that_is_lost(sim, client, loss):
    sim.call(client, grant(client, "on_press"))
    sim.advance(2)
    LOSSES[loss](sim, client)
    sim.advance(5)
    assert driver(sim).log == ["down", "up"]


@pytest.mark.parametrize("loss", ["drop", "restart", "crash"])
@pytest.mark.parametrize("is_held_throughout", [True, False])
def test_a_client_that_returns_presses_what_is_still_down(sim, client, loss, is_held_throughout):
    client.ui.key_down("d")
    sim.advance(2)
    LOSSES[loss](sim, client)
    if not is_held_throughout:
        client.ui.key_up("d")
    sim.advance(5)
    assert driver(sim).log == ["down", "up", "down"][: 2 + is_held_throughout]
    client.ui.key_up("d")
    sim.step()
    assert driver(sim).log == ["down", "up"] * (1 + is_held_throughout)


def test_a_release_that_the_server_has_run_is_not_run_again(sim, client):
    sim.call(client, grant(client, "on_press"))
    sim.network(client).drop(1)
    sim.advance(5)
    assert sim.call(client, grant(client, "on_release")) is None
    assert driver(sim).log == ["down", "up"]


def test_a_release_that_a_crash_lost_is_run_again(sim, client):
    sim.call(client, grant(client, "on_press"))
    sim.advance(2)
    sim.call(client, grant(client, "on_release"))
    sim.crash()
    assert driver(sim).log == ["down", "up"]


def test_a_key_that_came_up_is_owed_nothing(sim, client):
    sim.call(client, grant(client, "on_press"))
    sim.advance(2)
    sim.call(client, grant(client, "on_release"))
    sim.restart()
    assert driver(sim).log == ["down", "up"]


def test_a_release_outlives_its_key(sim, client):
    release = grant(client, "on_release")
    sim.call(client, grant(client, "on_press"))
    driver(sim).hide("keys")
    sim.call(client, release)
    assert driver(sim).log == ["down", "up"]


def test_a_press_gets_the_release_that_was_shown_with_it(sim, client):
    sim.call(client, grant(client, "on_press"))
    driver(sim).bind_keys(driver(sim).note, release="another")
    sim.step()
    client.ui.update()
    sim.call(client, grant(client, "on_release"))
    assert driver(sim).log == ["down", "up"]


def test_a_press_that_waits_for_the_tick_comes_before_its_release(sim, client):
    driver(sim).bind_keys(driver(sim).steer)
    sim.step()
    client.ui.update()
    client.send(grant(client, "on_press"))
    sim.advance(0.001)
    sim.network(client).drop(1)
    sim.advance(5)
    assert driver(sim).log == ["down", "up"]


def test_a_key_has_no_point_to_fill_in(sim, client):
    with pytest.raises(ValueError, match="pressed at no point"):
        driver(sim).show("k", ui.Key("f", on_press=FunctionHandler.of(Driver.note, ui.point.x)))


def test_a_key_that_went_down_while_offline_comes_up_as_often(sim, client):
    sim.network(client).drop(1)
    sim.advance(0.5)
    client.ui.key_down("d")
    sim.advance(5)
    assert driver(sim).log == ["down", "up", "down"]


def show_pad(sim, start, end):
    begin, finish = (FunctionHandler.of(Driver.note, what) for what in ("down", "up"))
    driver(sim).show("pad", ui.Button(x=0, y=0, size=100, **{start: begin, end: finish}))
    sim.step()


def grab(client, **finger):
    client.ui.pointer_down(10, 10, **finger)
    client.ui.pointer_move(50, 50, **finger)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("start", "end"), ENDS.items())
def test_what_a_pointer_began_ends_with_its_client(sim, client, loss, start, end):
    show_pad(sim, f"on_{start}", f"on_{end}")
    grab(client)
    sim.advance(2)
    LOSSES[loss](sim, client)
    sim.advance(5)
    comes_back = loss in ("drop", "restart", "crash")
    assert driver(sim).log == ["down", "up", "down"][: 2 + comes_back]
    if comes_back:
        client.ui.blur()
        client.ui.select(None)
        sim.step()
        assert driver(sim).log == ["down", "up"] * 2


def test_each_finger_is_owed_a_release_though_the_button_has_gone(sim, client):
    show_pad(sim, "on_down", "on_up")
    for finger in (1, 2):
        grab(client, pointer=finger, touch=True)
    sim.step()
    driver(sim).hide("pad")
    sim.step()
    client.ui.blur()
    sim.step()
    assert driver(sim).log == ["down", "down", "up", "up"]


@pytest.fixture
def rows(sim, client):
    """The tokens of a List's rows, which note their item and the pointer."""
    down, up = (FunctionHandler.of(Driver.touch, w, ui.item, ui.point.x) for w in ("down", "up"))
    driver(sim).show("rows", ui.List(["a", "b"], ui.Button(name="row", on_down=down, on_up=up)))
    sim.step()
    return token_of(client, "row", "on_down"), token_of(client, "row", "on_up")


@pytest.mark.parametrize("loss", ["drop", "crash"])
def test_the_server_lets_go_of_a_row_where_it_was_pressed(sim, client, rows, loss):
    down, up = rows
    use(sim, client, down, row="a", x=1)
    use(sim, client, down, row="b", x=2)
    use(sim, client, up, row="b", x=3)
    sim.advance(2)
    LOSSES[loss](sim, client)
    sim.advance(5)
    assert driver(sim).log == ["down a at 1", "down b at 2", "up b at 3", "up a at 1"]


def test_a_release_is_of_the_row_that_was_pressed_and_at_a_real_point(sim, client, rows):
    down, up = rows
    use(sim, client, down, row="a", x=1)
    use(sim, client, up, row="never offered", x=2)
    assert driver(sim).log == ["down a at 1", "up a at 2"]
    use(sim, client, down, row="a", x=1)
    assert refusal(sim, client, up, row="a", x="far") == "invalid_parameter"


def test_a_release_that_needs_more_than_its_press_told_is_an_ordinary_grant(sim, client):
    down = FunctionHandler.of(Driver.note, "down")
    up = FunctionHandler.of(Driver.touch, "up", "pad", ui.point.x)
    driver(sim).show("pad", ui.Button(x=0, y=0, size=100, on_down=down, on_up=up))
    sim.step()
    grab(client)
    sim.step()
    sim.network(client).drop(1)
    sim.advance(5)
    client.ui.pointer_up(60, 50)
    sim.step()
    assert driver(sim).log == ["down", "up pad at 60"]
