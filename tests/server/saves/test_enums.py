"""A saved enum keeps its meaning when the code renumbers it."""

import pytest
from msgspec import msgpack

from tests.server.saves.test_mail import until_stored
from tests.support.logs import errors
from tests.support.saves import saved_world, stored, version
from tests.support.screens import click
from thinkwheel import FunctionHandler, SaveError
from thinkwheel.saves import capture, exchange
from thinkwheel.saves.format import read_segments, write_segment
from thinkwheel.testing import Simulation
from thinkwheel_protocol.handler import handler_from_plain

GAME = """
from enum import Enum, Flag, auto

{enums}

class Slot(Struct, frozen=True):
    item: Item

class Menu(ClientInterface):
    def pick(self, among: list[Item]) -> Item: ...

class Shop(World):
    migrations = {migrations}
    heard: list[str] = []
    {body}

    def authenticate(self, token, options):
        return "ann"

    def hear(self, item: Item) -> None:
        self.heard.append(item.name)

    def relay(self, handler: FunctionHandler) -> None:
        self.execute(handler)
"""
OLD = "Item = Enum('Item', 'POTION SWORD SHIELD')"
INSERTED = "Item = Enum('Item', 'POTION AXE SWORD SHIELD')"


@pytest.fixture
def game(monkeypatch):
    def load(enums, body="", migrations=None):
        source = GAME.format(enums=enums, body=body, migrations=migrations or {})
        return version(monkeypatch, source)

    return load


def after_change(game, old, new, kind, value, migrations=None):
    """A field's value, in a world that was saved with the old enums and loaded with the new."""
    body = f"kept: {kind} | None = None"
    first = game(old, body)
    sim = Simulation(first.Shop, saves=True)
    sim.world.kept = eval(value, vars(first))
    second = game(new, body, migrations)
    sim.restart(world=second.Shop)
    return sim.world.kept, vars(second)


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("Item", "Item.SWORD"),
        ("list[Item | None]", "[Item.SHIELD, None, Item.POTION]"),
        ("list[Item]", "[Item.SWORD, Item.SHIELD] * 200"),
        ("set[Item]", "{Item.SWORD, Item.SHIELD}"),
        ("dict[Item, list[Item]]", "{Item.SWORD: [Item.SHIELD], Item.SHIELD: []}"),
        ("dict[Slot, tuple[int, Item]]", "{Slot(Item.SWORD): (2, Item.SWORD)}"),
        ("FunctionHandler", "FunctionHandler.of(Shop.hear, item=Item.SWORD)"),
        ("list[FunctionHandler]", "[FunctionHandler.of(Shop.hear, item=Item.SWORD)] * 200"),
        (
            "FunctionHandler",
            "FunctionHandler.of(Shop.relay, FunctionHandler.of(Shop.hear, item=Item.SWORD))",
        ),
    ],
)
def test_a_member_keeps_its_name_wherever_a_field_holds_it(game, kind, value):
    kept, names = after_change(game, OLD, INSERTED, kind, value)
    assert kept == eval(value, names)


@pytest.mark.parametrize(
    ("new", "migrations", "expected"),
    [
        ("Item = Enum('Item', 'POTION BLADE SHIELD')", {}, "POTION BLADE"),
        ("Item = Enum('Item', 'SWORD POTION')", {}, "POTION SWORD"),
        ("Item = Enum('Item', dict(SWORD='s', POTION='p'))", {}, "POTION SWORD"),
        ("Item = Enum('Gear', 'AXE POTION SWORD')", {}, "POTION SWORD"),
        ("Item = Enum('Item', 'POTION AXE SHIELD BLADE')", {"Item.SWORD": "BLADE"}, "POTION BLADE"),
        ("Item = Enum('Item', 'POTION SWORD BLADE')", {"Item.SWORD": "BLADE"}, "POTION BLADE"),
        ("Item = Enum('Item', 'POTION AXE SHIELD')", {"Item.SWORD": None}, "POTION"),
        (
            "Item = Enum('Gear', 'A B C')",
            {"Item": "Gear", "Gear.SWORD": "A", "Item.POTION": "C"},
            "C A",
        ),
    ],
)
def test_a_known_name_wins_then_a_kept_value_and_a_migration_over_both(
    game, new, migrations, expected
):
    kept, _ = after_change(game, OLD, new, "list[Item]", "[Item.POTION, Item.SWORD]", migrations)
    assert " ".join(item.name for item in kept) == expected


def test_a_rename_that_is_only_guessed_is_logged_once(game, caplog):
    new = "Item = Enum('Item', 'POTION AXE BLADE SHIELD')"
    after_change(game, OLD, new, "list[Item]", "[Item.SWORD, Item.SHIELD, Item.SWORD]")
    assert (
        caplog.text.count(" is gone") == caplog.text.count("SWORD is gone, and loads as AXE") == 1
    )


@pytest.mark.parametrize(
    ("members", "migrations", "problem"),
    [
        ("POTION SHIELD", {}, "Item no longer has SWORD"),
        ("POTION", {}, "Item no longer has SWORD"),
        ("POTION SHIELD BLADE", {}, "Item no longer has SWORD"),
        ("POTION GUARD", {"Item.SHIELD": "GUARD"}, "Item no longer has SWORD"),
        ("POTION AXE SHIELD", {"Item.SWORD": "BLADE"}, "Item no longer has BLADE"),
        ("POTION SHIELD", {"Item.SWORD": "POTION"}, "two of its keys have become one"),
    ],
)
def test_any_other_change_refuses_the_save(game, members, migrations, problem):
    new, value = f"Item = Enum('Item', {members!r})", "{Item.SWORD: 1, Item.POTION: 2}"
    with pytest.raises(SaveError, match=f"Shop.kept: {problem}"):
        after_change(game, OLD, new, "dict[Item, int]", value, migrations)


@pytest.mark.parametrize(
    ("members", "migrations", "expected"),
    [
        ("NEW=1, A=2, B=4, ALL=7, PAIR=24", {}, [0, 2, 6, 4 | 24]),
        ("A=1, BEE=2, PAIR=12", {}, [0, 1, 3, 2 | 12]),
        ("B=1, PAIR=6", {"Item.A": None}, [0, 0, 1, 1 | 6]),
    ],
)
def test_flags_are_followed_bit_by_bit(game, members, migrations, expected):
    old = "Item = Flag('Item', dict(A=1, B=2, ALL=3, PAIR=12))"
    new, value = f"Item = Flag('Item', dict({members}))", "list(map(Item, [0, 1, 3, 2 | 12]))"
    kept, _ = after_change(game, old, new, "list[Item]", value, migrations)
    assert [flags.value for flags in kept] == expected


@pytest.mark.parametrize(("qualname", "new"), [("Orc.Item", INSERTED), ("Item", OLD)])
def test_two_enums_of_one_name_are_kept_apart(game, qualname, new):
    other = f"\nOther = Enum('Item', 'SHIELD POTION SWORD', qualname={qualname!r})"
    value = "(Item.SWORD, Other.SWORD)"
    kept, names = after_change(game, OLD + other, new + other, "tuple[Item, Other]", value)
    assert kept == eval(value, names)


class Picking:
    def pick(self, among):
        return among[0]


def show_button(first, world, player):
    ui, hear = first.ui, FunctionHandler.of(world.hear, item=first.Item.SWORD)
    player.show("hud", ui.Canvas(ui.Button("Buy", name="buy", on_click=hear)))


def think_later(first, world, player):
    world.add_think_once(FunctionHandler.of(world.hear, item=first.Item.SWORD), 5)


def ask(first, world, player):
    question = FunctionHandler.of(first.Menu.pick, among=[first.Item.SWORD])
    player.ask(question, then=world.hear, timeout=5, default=first.Item.SWORD)


@pytest.mark.parametrize(
    ("arrange", "provide"), [(show_button, []), (think_later, []), (ask, []), (ask, [Picking()])]
)
def test_a_member_keeps_its_name_in_what_is_to_be_called(game, caplog, arrange, provide):
    first = game(OLD)
    sim = Simulation(first.Shop, saves=True)
    gone = sim.join(reconnect_seconds=0)
    sim.network(gone).drop(1000)
    arrange(first, sim.world, *sim.world.players.values())
    sim.restart(world=game(INSERTED).Shop)
    if provide or arrange is show_button:
        client = sim.join(provide=provide)
    if arrange is show_button:
        client.ui.resize(800, 600)
        click(client, "buy")
    sim.advance(6)
    assert (sim.world.heard, errors(caplog)) == (["SWORD"], [])


def test_a_member_keeps_its_name_in_options_and_after_sweeps(game, monkeypatch):
    monkeypatch.setattr(capture, "SMALLEST_SWEEP", 0)
    body = "Options = JoinOptions = Slot"
    first = game(OLD, body)
    sim = Simulation(first.Shop, saves=True, options=first.Slot(first.Item.SWORD))
    sim.join(options=first.Slot(first.Item.SHIELD), reconnect_seconds=0)
    oldest = stored(sim).segments[0]
    while oldest in stored(sim).segments:
        sim.world.random.random()
        sim.advance(1)
    sim._options = None
    sim.crash(world=game(INSERTED, body).Shop)
    [player] = sim.world.players.values()
    assert (sim.world.options.item.name, player.options.item.name) == ("SWORD", "SHIELD")


def with_mail_waiting(game):
    first = game(OLD, "kept: Item = Item.POTION")
    sim = Simulation(first.Shop, saves=True)
    sim.world.send_to(sim.world.address, FunctionHandler.of(first.Shop.hear, item=first.Item.SWORD))
    until_stored(sim)
    return sim


@pytest.mark.parametrize(
    ("members", "migrations", "heard"),
    [
        ("POTION AXE SWORD", {}, ["SWORD"]),
        ("POTION AXE BLADE", {"Item.SWORD": "BLADE"}, ["BLADE"]),
        ("POTION BLADE SWORD", {"Item.SWORD": "BLADE"}, ["SWORD"]),
        ("POTION AXE", {"Item.SWORD": None}, []),
    ],
)
def test_a_member_keeps_its_name_in_mail(game, caplog, members, migrations, heard):
    sim = with_mail_waiting(game)
    new = game(f"Item = Enum('Item', {members!r})", "kept: Item = Item.POTION", migrations)
    sim.crash(world=new.Shop)
    sim.advance(2)
    assert (sim.world.heard, stored(sim).mail, errors(caplog)) == (heard, [], [])


def test_mail_with_enums_is_still_a_plain_handler_as_the_first_release_reads_it(game):
    [data] = stored(with_mail_waiting(game)).mail
    assert handler_from_plain(msgpack.decode(data)) == FunctionHandler("Shop", "hear", {"item": 2})


def test_an_export_keeps_the_names(game):
    sim = with_mail_waiting(game)
    saved, letters = saved_world(sim), stored(sim).mail
    export = exchange.from_json(exchange.to_json(saved, "Shop", "main", letters).encode())
    [enum] = read_segments([write_segment(export.saved)], 0).enums
    assert (enum.members, export.packed_mail) == ({"POTION": 1, "SWORD": 2, "SHIELD": 3}, letters)
