import json
import re

import pytest
from msgspec import Struct

from tests.support.screens import click, refusal, seated, texts, token_of
from thinkwheel import (
    Entity,
    FunctionHandler,
    Limits,
    OwnerOnly,
    Player,
    RpcError,
    ServerOnly,
    Spatial,
    World,
    rpc,
    ui,
)
from thinkwheel.testing import Simulation

of = FunctionHandler.of


class Stats(Struct, frozen=True):
    power: int = 3


class Keeper(Player):
    nick: str = "Moss"


class Chest(Spatial):
    gold: int = 5
    code: OwnerOnly[int] = 1234
    trap: ServerOnly[bool] = True
    stats: Stats = Stats()
    loot: list[Stats] = []

    def take(self, amount: int) -> None:
        self.gold -= amount


class Gem(Entity):
    carats: int = 2


class Vault(World[Keeper]):
    title: str = "Vault"

    def ring(self) -> None:
        self.title = "Rung"


@pytest.fixture
def game():
    sim, client, player = seated(Vault)
    return sim, client, player, sim.world.spawn(Chest(), owner=player)


def test_a_tree_follows_its_bindings_until_it_is_hidden(game):
    sim, client, player, chest = game
    paths = ("gold", "code", "stats.power", "owner.nick")
    player.show("hud", ui.Column(ui.bind(sim.world, "title"), [ui.bind(chest, p) for p in paths]))
    sim.step()
    assert texts(client) == ["Vault", "5", "1234", "3", "Moss"]
    chest.gold, player.nick = 6, "Fern"
    sim.step()
    assert texts(client) == ["Vault", "6", "1234", "3", "Fern"]
    player.hide("hud")
    player.hide("never shown")
    sim.step()
    assert texts(client) == []


def test_showing_again_sends_only_the_difference(game):
    sim, client, player, chest = game

    def page(first):
        rows = [ui.Button(f"Row {n}", on_click=of(chest.take, n)) for n in range(200)]
        return ui.Column(first, rows)

    player.show("page", page("One"))
    sim.step()
    received = sim.network(client).received = []
    player.show("page", page("One"))
    sim.step()
    assert received == []
    player.show("page", page("Two"))
    sim.step()
    assert 0 < sum(map(len, received)) < 80
    assert texts(client)[:2] == ["Two", "Row 0"]


def half_type(sim, client, player):
    player.show("form", ui.Column("Before", ui.InputField(name="field")))
    sim.step()
    click(client, "field")
    client.ui.type_text("half")


def test_showing_again_keeps_focus_and_half_typed_text(game):
    sim, client, player, _ = game
    half_type(sim, client, player)
    player.show("form", ui.Column("After", "More", ui.InputField(name="field")))
    sim.step()
    client.ui.type_text("way")
    assert texts(client) == ["After", "More", "halfway"]


@pytest.mark.parametrize("replayed_events", [1024, 2], ids=["resumed", "fresh session"])
def test_what_changed_during_a_drop_is_right_after_it(replayed_events):
    sim, client, player = seated(Vault, limits=Limits(replayed_events=replayed_events))
    player.show("old", ui.Text("Old"))
    half_type(sim, client, player)
    sim.network(client).drop(2)
    sim.advance(1)
    player.hide("old")
    for count in range(5):
        player.show("new", ui.Button(f"New {count}", name="new", on_click=of(sim.world.ring)))
    sim.advance(8)
    assert texts(client) == ["Before", "half", "New 4"]
    click(client, "new")
    sim.step()
    assert sim.world.title == "Rung"


def test_a_second_client_of_one_identity_is_shown_everything():
    sim, _, _ = seated(Vault)
    first = sim.join(guest_key="k" * 16)
    sim.world.players[first.player_id].show("hud", ui.Text("Hello"))
    sim.step()
    assert texts(sim.join(guest_key="k" * 16)) == ["Hello"]


def test_callbacks_find_the_ui_of_their_own_frame(game):
    sim, client, player, chest = game
    sim.step()
    seen = []
    client.on_change(lambda *_: seen.append(texts(client)))
    chest.gold = 9
    player.show("hud", ui.Text(ui.bind(chest, "gold")))
    sim.step()
    assert seen == [["9"]]


def nested(depth):
    return ui.Box(nested(depth - 1)) if depth > 1 else ui.Box()


WRONG = {
    "no field 'gol'; did you mean 'gold'": lambda c: ui.Text(ui.bind(c, "gol")),
    "Chest.trap is never sent": lambda c: ui.Text(ui.bind(c, "trap")),
    "Stats has no field 'powr'": lambda c: ui.Text(ui.bind(c, "stats.powr")),
    "type int has no part 'x'": lambda c: ui.Text(ui.bind(c, "gold.x")),
    "no Player has a field 'nik'": lambda c: ui.Text(ui.bind(c, "owner.nik")),
    "need a number": lambda c: ui.Text(ui.bind(c, "stats", countdown=True)),
    "no entity 0": lambda c: ui.Text(ui.bind(Chest(), "gold")),
    "ui.this means nothing": lambda c: ui.Text(ui.bind(ui.this, "gold")),
    "ui.item means nothing": lambda c: ui.Text(ui.item),
    "'gold' is not a list": lambda c: ui.List(ui.bind(c, "gold"), ui.Text("")),
    "no field 'might'": lambda c: ui.List(ui.bind(c, "loot"), ui.Text(ui.bind(ui.item, "might"))),
    "no field 'rank'": lambda c: ui.List(ui.bind(c, "loot"), ui.Text(""), sort_by="rank"),
    "needs a FunctionHandler": lambda c: ui.Button(on_click=c.take),
    "callable cannot be sent": lambda c: ui.Box(raycast_filter=lambda x, y: True),
    "needs a value for 'amount'": lambda c: ui.Button(on_click=of(c.take)),
    "has no target": lambda c: ui.Button(on_click=of(Chest.take, 1)),
    "no such function": lambda c: ui.Button(on_click=FunctionHandler("Vault", "rong")),
    "a Button has no value": lambda c: ui.Button(on_click=of(c.take, ui.value())),
    "no node is named 'n'": lambda c: ui.Button(on_click=of(c.take, ui.value("n"))),
    "whole=True": lambda c: ui.Slider(on_change=of(c.take, ui.value())),
    "cannot take a coordinate": lambda c: ui.Button(on_click=of(c.take, ui.point.x)),
    "nested more than 32 deep": lambda c: nested(32),
    "more than 10,000 nodes": lambda c: ui.List(range(10_000), ui.Box()),
    "over 1,048,576 bytes": lambda c: ui.Text("x" * 2**20),
}


@pytest.mark.parametrize("problem", WRONG)
def test_a_wrong_tree_fails_with_its_path_and_changes_nothing(game, problem):
    sim, client, player, chest = game
    player.show("hud", ui.Text("Kept"))
    expected = rf"^show\('hud'\): Column 'side' > \w+\[1\].*{re.escape(problem)}"
    with pytest.raises(ValueError, match=expected):
        player.show("hud", ui.Column("Fine", WRONG[problem](chest), name="side"))
    sim.step()
    assert texts(client) == ["Kept"]


def test_a_tree_at_the_limits_is_shown(game):
    sim, client, player, _ = game
    player.show("big", ui.Box(nested(31), [ui.Box()] * (10_000 - 33), "Last"))
    sim.step()
    assert texts(client) == ["Last"]


def test_a_tree_that_repeats_itself_is_refused_without_being_walked(game):
    tree = ui.Box()
    for _ in range(30):
        tree = ui.Box(tree, tree, tree)
    with pytest.raises(ValueError, match="more than 10,000 nodes"):
        game[2].show("bomb", tree)


def test_a_player_has_only_so_many_trees(game):
    player = game[2]
    for number in range(64):
        player.show(str(number), ui.Box())
    player.show("0", ui.Text("Again"))
    with pytest.raises(ValueError, match="has 64 trees"):
        player.show("one more", ui.Box())


def test_a_player_cannot_be_bound_to_what_it_may_not_see(game):
    sim, _, owner, chest = game
    other = sim.world.players[sim.join().player_id]
    gem, secret = sim.world.spawn(Gem(), parent=chest), sim.world.spawn(Gem(), audience=[owner])
    for binding in (ui.bind(chest, "code"), ui.bind(gem, "carats"), ui.bind(secret, "carats")):
        owner.show("hud", ui.Text(binding))
        with pytest.raises(ValueError, match=r"Text: text: .*may not see"):
            other.show("hud", ui.Text(binding))
    chest.shared_with.add(other)
    other.show("hud", ui.Row(ui.bind(chest, "code"), ui.bind(gem, "carats")))


def test_trees_survive_as_plain_data(game):
    sim, client, player, chest = game
    gone = sim.world.spawn(Chest())
    slider = ui.Slider(name="amount", whole=True, max=9, value=2)
    take = ui.Button("Take", name="take", on_click=of(chest.take, ui.value("amount")))
    stale = ui.Button(ui.bind(gone, "gold"), name="gone", on_click=of(gone.take, 1))
    player.show("hud", ui.Column(ui.bind(chest, "gold"), slider, take, stale))
    gone.despawn()
    saved = json.dumps(player._seat.screens.export())
    player.hide("hud")

    player._seat.screens.restore(json.loads(saved))
    player._seat.greet_new_client()
    sim.step()
    click(client, "take")
    sim.step()
    assert texts(client) == ["3", "Take"]
    assert refusal(sim, client, token_of(client, "gone")) == "no_target"
    for old, new in [('"function": "take"', '"function": "steal"'), ('"gold"', '"steal"')]:
        with pytest.raises(ValueError, match="steal"):
            player._seat.screens.restore(json.loads(saved.replace(old, new)))


def test_a_row_needs_an_annotated_parameter_to_arrive_as_itself():
    class Table(World):
        seats: list[Player] = []

        def pick(self, seat):
            pass

    sim = Simulation(Table)
    player = sim.world.players[sim.join().player_id]
    row = ui.Button("Pick", on_click=FunctionHandler.of(sim.world.pick, seat=ui.item))
    with pytest.raises(ValueError, match="annotate 'seat'"):
        player.show("seats", ui.List(ui.bind(sim.world, "seats"), row))


def test_a_granted_rpc_has_its_options_and_no_other_way_in():
    class Vault(World):
        gold: int = 0

        @rpc(who="granted", durable=True)
        def deposit(self, amount: int) -> int:
            self.gold += amount
            return self.gold

    sim, client, player = seated(Vault, saves=True)
    player.show("hud", ui.Button(name="pay", on_click=FunctionHandler.of(Vault.deposit, 5)))
    sim.step()
    with pytest.raises(RpcError, match="has no rpc 'deposit'"):
        sim.call(client, FunctionHandler.of(Vault.deposit, 1000))
    assert sim.call(client, FunctionHandler("", token_of(client, "pay"))) == 5
    sim.crash()
    assert sim.world.gold == 5
