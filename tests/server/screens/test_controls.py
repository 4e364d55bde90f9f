"""Sticks, mouse buttons, a client's own actions and exclusive dialogs, from client to handler."""

import pytest

from tests.support.logs import errors
from tests.support.screens import click, refusal, seated, texts, token_of, use
from tests.support.wire import RawClient
from thinkwheel import FunctionHandler, Player, World, ui
from thinkwheel.testing import Simulation
from thinkwheel_protocol.ui.wire import from_wire
from thinkwheel_protocol.wire.messages import Show

of = FunctionHandler.of


class Pilot(Player):
    heading: tuple[float, float] = (0, 0)
    moves: int = 0
    log: list[str] = []
    is_asked: bool = False

    def steer(self, to: tuple[float, float]) -> None:
        self.heading = to
        self.moves += 1

    async def steer_later(self, to: tuple[float, float]) -> None: ...

    def note(self, what: str) -> None:
        self.log.append(what)


class Sky(World[Pilot]):
    keep_players = True


def stick(**props):
    return ui.Stick(name="stick", on_change=of(Pilot.steer, ui.value()), dead_zone=0, **props)


def button(name, **props):
    return ui.Button(name=name, on_click=of(Pilot.note, name), **props)


def pilot(sim):
    return next(iter(sim.world.players.values()))


@pytest.fixture
def flight(caplog):
    sim = Simulation(Sky, saves=True)
    client = sim.join(guest_key="0123456789abcdef")
    pilot(sim).show("stick", stick())
    sim.step()
    yield sim, client
    assert errors(caplog) == []


@pytest.mark.parametrize("loss", ["drop", "restart", "crash"])
def test_a_stick_rests_while_its_client_is_away(flight, loss):
    sim, client = flight
    for tilt in (0.5, 1):
        client.ui.move_stick("left", 0, tilt)
        sim.advance(2)
    assert (pilot(sim).heading, pilot(sim).moves) == ((0, 1), 2)
    sim.network(client).drop(5)
    if loss != "drop":
        getattr(sim, loss)()
    for step in range(20):  # none of these is kept for later
        client.ui.move_stick("left", 1 - step % 2 / 2, 0)
        sim.advance(0.1)
    assert (pilot(sim).heading, pilot(sim).moves) == ((0, 0), 3)
    sim.advance(15)
    assert (pilot(sim).heading, pilot(sim).moves) == ((0.5, 0), 4)


@pytest.mark.parametrize("tree", [ui.Box(), stick(enabled=False)], ids=["gone", "disabled"])
def test_a_stick_that_is_taken_away_can_only_come_to_rest(flight, tree):
    sim, client = flight
    token = token_of(client, "stick", "on_change")
    client.ui.move_stick("left", 1, 0)
    sim.step()
    pilot(sim).show("stick", tree)
    assert refusal(sim, client, token, to=[0, 1]) == "forbidden"
    client.ui.update()
    sim.step()
    assert (pilot(sim).heading, pilot(sim).moves) == ((0, 0), 2)


@pytest.mark.parametrize("value", [[1, 1], [2, 0], [0], [0, 0, 0], ["1", 0], [True, 0], None])
def test_a_stick_is_never_longer_than_one(flight, value):
    sim, client = flight
    token = token_of(client, "stick", "on_change")
    assert refusal(sim, client, token, to=value) == "invalid_parameter"


def test_a_mouse_button_gives_its_point_and_is_let_go_on_a_drop(flight):
    sim, client = flight
    press, release = of(Pilot.steer, ui.point), of(Pilot.steer, (0, 0))
    pilot(sim).show("gun", ui.Key("MouseLeft", on_press=press, on_release=release))
    sim.step()
    client.ui.pointer_down(430, 340)
    sim.step()
    assert pilot(sim).heading == (30, 40)
    sim.network(client).drop(5)
    sim.step()
    assert pilot(sim).heading == (0, 0)


def test_what_a_client_shows_by_itself_has_its_grants_and_outlives_a_restart(flight):
    sim, client = flight
    buy = ui.Button("Buy", name="buy", on_click=[of(Pilot.note, "bought"), ui.hide("shop")])
    shop = ui.Panel(buy, name="shop", start_hidden=True)
    pilot(sim).show("stick", ui.Canvas(shop, ui.Key("b", on_press=ui.toggle("shop"))))
    sim.restart()
    sim.advance(5)
    assert texts(client) == []
    client.ui.key_down("b")
    assert texts(client) == ["Buy"]
    click(client, "buy")
    assert texts(client) == []
    sim.step()
    assert pilot(sim).log == ["bought"]


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        (ui.Box(name="map", on_click=ui.show("mop")), "named 'mop'; did you mean 'map'"),
        (ui.Stick(on_change=of(Pilot.note, ui.value())), "cannot take a Stick's pair"),
        (ui.Stick(on_change=of(Pilot.steer_later, ui.value())), "Stick: on_change: it cannot be"),
        (ui.Key("MouseLeft", "f", on_press=of(Pilot.steer, ui.point)), "pressed at no point"),
        (ui.Box(ui.Modal(exclusive=True), start_hidden=True), "only the server may hide it"),
        (ui.Modal(name="m", exclusive=True, on_close=ui.hide("m")), "only the server may hide it"),
    ],
)
def test_mistakes_are_named(tree, message):
    with pytest.raises(ValueError, match=message):
        seated(Sky)[2].show("hud", tree)


def test_an_exclusive_modal_ends_just_the_grants_that_a_click_cannot_reach():
    sim, client, me = seated(Sky)
    places = iter(range(0, 800, 50))

    def at(name):
        return button(name, anchor="top-left", x=next(places), y=0, size=40)

    def modal(*children, **props):
        return ui.Modal(*children, anchor="bottom", **props)

    names = ["before", "early", "inside", "beside", "high", "level", "after", "world"]
    me.show("a", ui.Canvas(at("before"), modal(button("early"))))
    dialog = modal(button("inside"), exclusive=ui.bind(me, "is_asked"))
    me.show("b", ui.Canvas(dialog, at("beside"), ui.Canvas(at("high"), order=25000)))
    me.show("c", ui.Canvas(at("level"), order=20000))
    me.show("d", ui.Canvas(at("after"), ui.Canvas(button("world"), world=True, order=30000)))
    sim.step()
    for name in names:
        use(sim, client, token_of(client, name))
    assert me.log == names

    me.is_asked, me.log = True, []
    for name in ("inside", "high", "level"):
        click(client, name)
    for name in set(names) - {"inside", "high", "level"}:
        assert refusal(sim, client, token_of(client, name)) == "forbidden", name
    assert me.log == ["inside", "high", "level"]


def test_an_exclusive_modal_counts_while_it_is_visible_and_lets_holds_end():
    sim, client, me = seated(Sky)
    key = ui.Key("w", on_press=of(Pilot.note, "down"), on_release=of(Pilot.note, "up"))
    dialog = ui.Modal(exclusive=True, enabled=False, visible=ui.bind(me, "is_asked"))
    me.show("hud", ui.Canvas(key, stick(), button("behind"), dialog))
    sim.step()
    client.ui.key_down("w")
    client.ui.move_stick("left", 1, 0)
    sim.step()
    me.is_asked = True
    assert refusal(sim, client, token_of(client, "behind")) == "forbidden"
    client.ui.blur()
    sim.step()
    assert (me.log, me.heading, me.moves) == (["down", "up"], (0, 0), 2)
    me.is_asked = False
    use(sim, client, token_of(client, "behind"))
    assert me.log[-1] == "behind"


def old_client(tree):
    sim = Simulation(Sky)
    client = RawClient(sim).join(name=sim.world.name)
    pilot(sim).show("hud", tree)
    sim.step()
    return client


@pytest.mark.parametrize(
    ("tree", "feature"),
    [
        (ui.Stick(), "controls"),
        *((ui.Key(name), "controls") for name in ("KeyW", "mouseleft", "GamepadA")),
        (ui.Box(start_hidden=True), "actions"),
        (ui.Custom("Dial", on_click=ui.focus()), "actions"),
    ],
)
def test_a_client_of_the_first_release_is_told_what_it_lacks(tree, feature):
    goodbye = old_client(tree).goodbye
    assert goodbye.code == "version_mismatch" and f'"{feature}"' in goodbye.reason


def test_a_client_of_the_first_release_plays_without_hints():
    def tree(**hints):
        return ui.Row(ui.Key("w"), ui.Custom("Dial", data={"tooltip": 1}, **hints), **hints)

    client = old_client(tree(tooltip="Hi", cursor="help"))
    assert [from_wire(e.tree) for e in client.events if isinstance(e, Show)] == [tree()]
