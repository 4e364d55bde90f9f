"""A client that lacks a feature is spared its decoration, and turned away from the rest."""

from typing import Annotated

import pytest
from msgspec import msgpack

from tests.support.wire import RawClient
from thinkwheel import Spatial, Transient, World, rpc, ui, wraps_at
from thinkwheel.testing import Simulation
from thinkwheel_protocol.ui import features
from thinkwheel_protocol.ui.node import OURS
from thinkwheel_protocol.ui.wire import from_wire
from thinkwheel_protocol.wire.messages import (
    FEATURES,
    SCHEMA_KEYS,
    Feature,
    Hide,
    Need,
    Resume,
    Show,
    Welcome,
)
from thinkwheel_protocol.wire.schema import ClassSchema, FieldSchema

KEY = "0123456789abcdef"
NEEDED, DECORATION = Need(Feature.PIECES), Need(Feature.PIECES, is_decoration=True)
CONFETTI = ui.Node(OURS + "Confetti")
UNREADABLE = {
    "a node": ui.Column(ui.Node(OURS + "Novel")),
    "a property": ui.Column(ui.Node("Text", {"text": "a", "novel": 1})),
    "a property of one type": ui.Node("Image", {"novel_crop": 1}),
    "a key": ui.Node("Key", {"keys": ["a", "NovelKey"]}),
}
each_unreadable = pytest.mark.parametrize("tree", UNREADABLE.values(), ids=UNREADABLE)


@pytest.fixture(autouse=True)
def additions(monkeypatch):
    monkeypatch.setitem(features.NODES, OURS + "Novel", NEEDED)
    monkeypatch.setitem(features.NODES, OURS + "Confetti", DECORATION)
    monkeypatch.setitem(features.PROPERTIES, "novel", NEEDED)
    monkeypatch.setitem(features.PROPERTIES, "Image.novel_crop", NEEDED)
    monkeypatch.setitem(features.PROPERTIES, "glitter", DECORATION)
    monkeypatch.setitem(features.KEYS, "novelkey", NEEDED)


class Hall(World):
    welcome: Transient[ui.Node | None] = None
    left: int = 0

    def on_join(self, player):
        if self.welcome:
            player.show("hud", self.welcome)

    def on_leave(self, player):
        self.left += 1


def old_client(sim, **hello):
    return RawClient(sim).join(guest_key=KEY, name=sim.world.name, **hello)


def player_of(sim, client):
    return sim.world.players[client.messages[0].player_id]


def assert_turned_away(client):
    assert client.is_closed and client.messages[-1] is client.goodbye
    assert (client.goodbye.code, client.goodbye.retry) == ("version_mismatch", False)
    assert '"pieces"' in client.goodbye.reason
    assert b"novel" not in msgpack.encode(client.messages).lower()


def shown(client):
    return [from_wire(event.tree) for event in client.events if isinstance(event, Show)]


@pytest.mark.parametrize(
    ("tree", "plain"),
    [
        (ui.Column(CONFETTI, ui.Node("Box", {"glitter": 1})), ui.Column(ui.Box())),
        (CONFETTI, ui.Box(visible=False)),
        (ui.List([1], CONFETTI), ui.List([1], ui.Box(visible=False))),
        (ui.Node("Box", {"novel_crop": 1}),) * 2,
        (ui.Custom("Novel", data={"novel": 1, "glitter": 2}),) * 2,
    ],
)
def test_only_decoration_is_left_out_and_only_for_those_who_lack_it(tree, plain):
    sim = Simulation(Hall)
    sim.world.welcome = tree
    old, new = old_client(sim), RawClient(sim).join(features=[*FEATURES, "from the future"])
    assert (shown(old), shown(new), old.goodbye) == ([plain], [tree], None)


def test_a_patch_is_for_the_tree_that_the_client_has():
    sim = Simulation(Hall)
    client = old_client(sim)
    for tree in (ui.Row(CONFETTI, "a"), ui.Row("a", CONFETTI), ui.Row(CONFETTI, "a", "b")):
        player_of(sim, client).show("hud", tree)
    player_of(sim, client).hide("hud")
    sim.step()
    _joined, _show, amend, hide = client.events
    assert amend.patch == {"children": [["keep", 0, 1], ["new", ["Text", {"text": "b"}]]]}
    assert hide == Hide("hud")


@each_unreadable
def test_a_tree_at_the_join_turns_it_away_and_frees_the_seat(tree):
    sim = Simulation(Hall)
    sim.world.welcome = tree
    new = RawClient(sim).join(features=FEATURES)
    assert_turned_away(old_client(sim))
    assert (shown(new), list(sim.world.players.values())) == ([tree], [player_of(sim, new)])


@each_unreadable
def test_a_later_tree_turns_it_away_once_the_games_code_has_returned(tree):
    sim = Simulation(Hall)
    client = old_client(sim)
    player_of(sim, client).show("hud", ui.Column())
    player_of(sim, client).show("hud", tree)
    assert sim.world.left == 0
    sim.step()
    assert_turned_away(client)
    assert sim.world.left == 1


@pytest.mark.parametrize("is_still_shown", [True, False])
def test_a_tree_shown_while_it_was_away_matters_only_if_it_still_is(is_still_shown):
    sim = Simulation(Hall)
    first = old_client(sim)
    welcome, player = first.messages[0], player_of(sim, first)
    first.connection.lost()
    player.show("hud", UNREADABLE["a node"])
    if not is_still_shown:
        player.show("hud", ui.Column())
    second = old_client(sim, resume=Resume(welcome.world_uid, welcome.session, 0))
    if is_still_shown:
        assert_turned_away(second)
    else:
        assert (second.messages[0].session, shown(second)) == (welcome.session, [ui.Column()])


def test_it_does_not_take_the_seat_from_a_client_that_can_play():
    sim = Simulation(Hall)
    sim.world.welcome = UNREADABLE["a node"]
    new = sim.join(guest_key=KEY)
    assert_turned_away(old_client(sim))
    assert (new.status, sim.world.left) == ("connected", 0)


def test_a_newer_client_in_the_same_seat_gets_the_decoration():
    sim = Simulation(Hall)
    sim.world.welcome = ui.Row(CONFETTI)
    assert shown(old_client(sim)) == [ui.Row()]
    assert shown(old_client(sim, features=FEATURES)) == [ui.Row(CONFETTI)]


@each_unreadable
@pytest.mark.parametrize("is_late", [False, True])
def test_a_look_turns_it_away_before_the_class_or_its_rows(tree, is_late):
    class Novelty(Spatial):
        look = tree

    sim = Simulation(Hall)
    client = old_client(sim) if is_late else None
    sim.world.spawn(Novelty())
    sim.step(2)
    client = client or old_client(sim)
    assert_turned_away(client)
    assert (len(client.messages), sim.world.left) == ((3, 1) if is_late else (1, 0))


def test_a_class_loses_its_decoration_and_a_key_that_is_needed_turns_it_away(monkeypatch):
    class Kite(Spatial):
        look = ui.Row("kite", CONFETTI)

    class Glider(Spatial):
        @rpc(latest=True)
        def steer(self) -> None: ...

    monkeypatch.setitem(SCHEMA_KEYS, (FieldSchema, "smooth"), DECORATION)
    monkeypatch.setitem(SCHEMA_KEYS, (ClassSchema, "latest"), NEEDED)
    sim = Simulation(Hall)
    sim.world.spawn(Kite())
    client = old_client(sim)
    assert isinstance(client.messages[0], Welcome)
    kite = client.messages[0].schema.classes[-1]
    assert (from_wire(kite.look), any(f.smooth for f in kite.fields)) == (ui.Row("kite"), False)
    sim.world.spawn(Glider())
    sim.step(2)
    assert_turned_away(client)


def test_sound_crispness_and_wrapping_are_decoration_and_a_sheet_is_not():
    class Bee(Spatial):
        heading: Annotated[float, wraps_at(360)] = 0
        look = ui.Image(ui.Sound("buzz.wav"), sprite="bee.png", crisp=True)

    sim = Simulation(Hall)
    client = old_client(sim)
    sim.world.play_sound("buzz.wav", at=sim.world.spawn(Bee()))
    sim.step(2)
    sent = msgpack.encode(client.messages)
    assert [w for w in (b"bee.png", b"buzz", b"crisp", b"wraps") if w in sent] == [b"bee.png"]
    player_of(sim, client).show("hud", ui.Image(sprite="bee.png", flip_x=True))
    sim.step()
    assert '"sheets"' in client.goodbye.reason
