"""Grants: what a client may fire, and with which values."""

import asyncio
from enum import Enum
from typing import Any

import pytest
from msgspec import Struct

from tests.support.screens import click, refusal, seated, token_of, use
from thinkwheel import Entity, FunctionHandler, Limits, Player, RpcError, Spatial, World, rpc, ui

of = FunctionHandler.of


class Offer(Struct, frozen=True):
    name: str
    price: int
    in_stock: bool = True


class Phase(Enum):
    OPEN = "open"
    SHUT = "shut"


class Card(Entity):
    is_playable: bool = True


class Crate(Spatial):
    look = ui.Image(name="crate", size=(20, 20), drag_data=ui.this)


class Buyer(Player):
    def wave(self) -> None:
        self.world.got.append(self.id)


class Shop(World[Buyer]):
    is_open: bool = True
    phase: Phase = Phase.OPEN
    ready_at: float = 0
    most: int = 5
    offers: list[Offer] = [Offer("axe", 9), Offer("bow", 5), Offer("cap", 1, in_stock=False)]
    prices: dict[str, int] = {"axe": 9, "bow": 5, "cap": 1}
    shelves: list[list[str]] = [["a", "b"], ["c"]]
    hand: list[Card] = []

    def on_create(self) -> None:
        self.labels["got"] = []

    @property
    def got(self) -> list:
        return self.labels["got"]

    def take(self, value: Any = None, other: Any = None) -> Any:
        self.got.append(value)
        return value

    def buy(self, offer: Offer) -> None:
        self.got.append(offer)

    def play(self, card: Entity) -> None:
        self.got.append(card)

    def refuse(self) -> None:
        raise RpcError("No gold")

    async def slowly(self) -> None:
        await asyncio.sleep(1)
        self.got.append(self.caller)

    @rpc(who=lambda shop, player: shop.is_open)
    def guarded(self) -> None:
        self.got.append("guarded")

    @rpc(who="anyone", latest=True)
    def steer(self, at: tuple[float, float]) -> None:
        self.got.append(at)


class Game:
    def __init__(self, **options):
        self.sim, self.client, self.player = seated(Shop, **options)
        self.shop = self.sim.world

    def show(self, *nodes, handler="on_click"):
        """Returns the token on the node called "it"."""
        self.player.show("ui", ui.Column(*nodes))
        self.sim.advance(0.5)
        return token_of(self.client, "it", handler)

    def use(self, token, **filled):
        return use(self.sim, self.client, token, **filled)

    def refusal(self, token, **filled):
        before = list(self.shop.got)
        code = refusal(self.sim, self.client, token, **filled)
        assert self.shop.got == before
        return code

    def check(self, token, good, bad, name="value"):
        for value in good:
            self.use(token, **{name: value})
        assert [self.refusal(token, **{name: v}) for v in bad] == ["invalid_parameter"] * len(bad)


@pytest.fixture
def game():
    return Game()


def button(handler, **props):
    return ui.Button("It", name="it", on_click=handler, **props)


def test_a_grant_needs_no_rpc_and_keeps_its_secrets(game):
    received = game.sim.network(game.client).received = []
    token = game.show(button(of(game.shop.take, "swordfish")))
    click(game.client, "it")
    assert game.use(token) is None
    assert game.shop.got == ["swordfish"] * 2
    assert not any(word in message for word in (b"swordfish", b"take") for message in received)
    with pytest.raises(RpcError, match="no rpc 'take'"):
        game.sim.call(game.client, of(game.shop.take))


def test_forged_altered_and_borrowed_grants_are_refused(game):
    token = game.show(button(of(game.shop.take, 1)))
    assert game.refusal(token[:-1]) == game.refusal("") == "forbidden"
    assert game.refusal(token, value=99) == game.refusal(token, other=1) == "unknown_parameter"
    other = game.sim.join()
    game.shop.players[other.player_id].show("ui", ui.Column(button(of(game.shop.take, 1))))
    assert refusal(game.sim, other, token) == "forbidden"


def test_a_token_lasts_as_long_as_its_handler_stays_in_place(game):
    first = game.show(button(of(game.shop.take, 1)))
    assert game.show("A new neighbour", button(of(game.shop.take, 1), color="danger")) == first
    second = game.show(button(of(game.shop.take, 2)))
    assert game.refusal(first) == "forbidden"
    game.player.hide("ui")
    assert game.refusal(second) == "forbidden"
    game.show(button(of(game.shop.take, 2)))
    assert game.refusal(second) == "forbidden"


@pytest.mark.parametrize("switch", ["visible", "enabled"])
def test_a_grant_ends_when_an_ancestor_is_switched_off(game, switch):
    token = game.show(ui.Row(button(of(game.shop.take))))
    unusable = game.show(ui.Row(button(of(game.shop.take)), **{switch: False}))
    assert game.refusal(token) == game.refusal(unusable) == "forbidden"


def test_ignoring_parent_groups_undoes_only_enabled(game):
    free = button(of(game.shop.take), ignore_parent_groups=True)
    game.use(game.show(ui.Row(free, enabled=False)))
    assert game.refusal(game.show(ui.Row(free, visible=False))) == "forbidden"


@pytest.mark.parametrize("switch", ["visible", "enabled"])
@pytest.mark.parametrize(
    ("field", "options", "off"),
    [
        ("is_open", {}, False),
        ("offers", {}, []),
        ("prices.axe", {}, {}),
        ("offers.0.in_stock", {}, [Offer("axe", 9, False)]),
        ("phase", {"table": {Phase.OPEN: True}}, Phase.SHUT),
        ("ready_at", {"countdown": True, "table": {0: True}, "default": False}, 100),
    ],
)
def test_a_bound_switch_is_judged_as_the_client_judges_it(game, switch, field, options, off):
    def client_allows():
        widget = game.client.ui.find("it")
        return bool(widget.visible and widget.enabled)

    binding = ui.bind(game.shop, field, **options)
    token = game.show(ui.Row(button(of(game.shop.take)), **{switch: binding}))
    assert client_allows()
    game.use(token)
    setattr(game.shop, field.partition(".")[0], off)
    assert game.refusal(token) == "forbidden"  # before the client has heard
    game.sim.step()
    assert not client_allows()


def test_a_switch_bound_to_what_went_out_of_view_is_off(game):
    card = game.shop.spawn(Card())
    token = game.show(button(of(game.shop.take), enabled=ui.bind(card, "is_playable")))
    game.use(token)
    card.audience = []
    assert game.refusal(token) == "forbidden"


def test_a_bound_entity_may_be_secret_and_stays_so_when_it_is_gone(game):
    card = game.shop.spawn(Card(), audience=[])
    token = game.show(button(of(game.shop.play, card)))
    game.use(token)
    assert game.shop.got == [card]
    card.despawn()
    with pytest.raises(RpcError, match=r"^what that control acts on is gone$"):
        game.use(token)


def test_an_unbound_handler_is_for_the_world_or_the_player(game):
    game.use(game.show(button(of(Shop.take, "world"))))
    game.use(game.show(button(of(Buyer.wave))))
    assert game.shop.got == ["world", game.player.id]


def test_who_applies(game):
    token = game.show(button(of(game.shop.guarded)))
    game.use(token)
    game.shop.is_open = False
    assert game.refusal(token) == "forbidden"


def test_an_async_handler_replies_when_it_ends(game):
    game.use(game.show(button(of(game.shop.slowly))))
    assert game.shop.got == [game.player]


def test_steering_keeps_the_newest_and_is_not_sent_after_a_drop(game):
    game.player.show("ui", ui.Camera(on_click=of(game.shop.steer, ui.point)))
    game.sim.step()

    def click_ground(x):
        game.client.ui.pointer_down(x, 300)
        game.client.ui.pointer_up(x, 300)

    for x in (410, 420, 430):
        click_ground(x)
    game.sim.step(2)
    game.sim.network(game.client).drop(1)
    game.sim.advance(0.1)
    click_ground(440)
    game.sim.advance(5)
    assert game.client.status == "connected"
    assert game.shop.got == [(30, 0)]


@pytest.mark.parametrize("cut_after", [0.05, 0.15])
def test_a_click_that_meets_a_drop_runs_once(cut_after):
    game = Game(latency=0.1)
    game.show(button(of(game.shop.take, "once")))
    click(game.client, "it")
    game.sim.advance(cut_after)
    game.sim.network(game.client).drop(1)
    game.sim.advance(8)
    assert game.shop.got == ["once"]


def test_grants_share_the_rate_limit():
    game = Game(limits=Limits(calls_per_second=10))
    game.show(button(of(game.shop.take)))
    for _ in range(30):
        click(game.client, "it")
    game.sim.step()
    assert len(game.shop.got) == 10


def test_a_refusal_reaches_whoever_listens(game):
    heard = []
    game.client.on_refusal(heard.append)
    game.show(button(of(game.shop.refuse)))
    click(game.client, "it")
    game.sim.step()
    assert [(error.code, error.message) for error in heard] == [("refused", "No gold")]


def radios(**props):
    toggles = [ui.Toggle(name="a"), ui.Toggle(), ui.Toggle(name="c", enabled=False)]
    return ui.ToggleGroup(toggles, name="control", **props)


def control(kind, *arguments, **props):
    return kind(*arguments, name="control", **props)


@pytest.mark.parametrize(
    ("node", "good", "bad"),
    [
        (control(ui.Toggle), [True, False], [1, None, "yes"]),
        (control(ui.Slider, min=2, max=4), [2, 3.5, 4], [1.99, 4.01, True, "3", None]),
        (control(ui.Slider, max=4, whole=True), [0, 4], [2.5, 5, -1]),
        (control(ui.Scrollbar, steps=3), [0, 0.5, 1], [0.25, 1.5]),
        (control(ui.Dropdown, ["a", "b"]), ["a", "b"], ["c", 0, None, ["a"]]),
        (control(ui.InputField, max_length=3), ["", "a😀c"], ["abcd", "a\n", "\0", 1, None]),
        (control(ui.InputField), ["x" * 1000], ["x" * 1001]),
        (control(ui.InputField, multiline=True), ["a\nb"], ["a\rb"]),
        (control(ui.InputField, content="integer", max_length=2), [99, -9, None], [100, 1.5, "1"]),
        (control(ui.InputField, content="decimal"), [1.5, 2, None], ["1.5", False]),
        (radios(), ["a", 1], ["c", 0, 2, True, None]),
        (radios(allow_off=True), [None], ["d"]),
        (radios(enabled=False), ["a"], [1]),
        (control(ui.Toggle, enabled=False), [False], [True]),
        (control(ui.Slider, value=0.5, visible=False), [0.5], [0.6]),
        (control(ui.Dropdown, ["a", "b"], value=1, enabled=False), ["b"], ["a"]),
        (control(ui.InputField, value="set", enabled=False), ["set"], ["other"]),
    ],
)
def test_a_value_must_be_one_that_the_control_offers(game, node, good, bad):
    token = game.show(node, button(of(game.shop.take, ui.value("control"))))
    click(game.client, "it")  # what the real control holds is accepted
    game.sim.step()
    assert len(game.shop.got) == 1
    game.check(token, good, bad)
    assert game.refusal(token) == "missing_parameter"


def test_a_control_that_was_once_enabled_keeps_what_the_player_put_there(game):
    submit = button(of(game.shop.take, ui.value("control")))
    game.show(control(ui.InputField), submit)
    game.use(game.show(control(ui.InputField, visible=False), submit), value="from page one")


def test_a_bound_range_is_the_current_one(game):
    slider = ui.Slider(
        name="it", max=ui.bind(game.shop, "most"), on_change=of(Shop.take, ui.value())
    )
    token = game.show(slider, handler="on_change")
    game.check(token, [5], [6])
    game.shop.most = 2
    game.check(token, [2], [5])


def test_an_item_must_be_an_enabled_row(game):
    row = button(of(game.shop.buy, ui.item), enabled=ui.bind(ui.item, "in_stock"))
    token = game.show(ui.List(ui.bind(game.shop, "offers"), row))
    click(game.client, "it")
    game.sim.step()
    assert game.shop.got == [Offer("axe", 9)]
    bad = [Offer("axe", 0), Offer("cap", 1, False), Offer("cap", 1), "axe"]
    game.check(token, [Offer("bow", 5)], bad, "offer")
    del game.shop.offers[1]
    game.check(token, [], [Offer("bow", 5)], "offer")


@pytest.mark.parametrize(
    ("order", "shown"),
    [
        ({}, ["axe", "bow"]),
        ({"descending": True}, ["cap", "bow"]),
        ({"sort_by": "value"}, ["cap", "bow"]),
        ({"sort_by": "value", "descending": True}, ["axe", "bow"]),
    ],
)
def test_a_row_past_the_limit_was_not_offered(game, order, shown):
    rows = ui.List(ui.bind(game.shop, "prices"), button(of(Shop.take, ui.item)), limit=2, **order)
    token = game.show(rows)
    click(game.client, "it")
    game.check(token, shown, game.shop.prices.keys() - set(shown))
    assert game.shop.got == [shown[0], *shown]


def test_lists_nest_and_need_not_be_bound(game):
    row = button(of(Shop.take, ui.item))
    game.check(game.show(ui.List(ui.bind(game.shop, "shelves"), ui.List(ui.item, row))), "abc", "d")
    game.check(game.show(ui.List([1, 2], row)), [1, 2], [3, True])


def test_an_entity_row_must_be_in_the_list_and_in_view(game):
    held, hidden, loose = (game.shop.spawn(Card()) for _ in range(3))
    game.shop.hand, hidden.audience = [held, hidden], []
    token = game.show(ui.List(ui.bind(game.shop, "hand"), button(of(game.shop.play, ui.item))))
    click(game.client, "it")
    game.check(token, [held.id], [hidden.id, loose.id, None], "card")
    assert game.shop.got == [held, held]


def test_an_item_and_a_value_must_come_from_one_row(game):
    row = ui.Row(
        control(ui.Slider, max=ui.bind(ui.item, "value")),
        button(of(Shop.take, ui.item, ui.value("control"))),
    )
    token = game.show(ui.List(ui.bind(game.shop, "prices"), row))
    game.use(token, value="axe", other=9)
    assert game.refusal(token, value="bow", other=9) == "invalid_parameter"


def test_what_is_dropped_must_be_something_that_can_be_dragged(game):
    crate, unseen = game.shop.spawn(Crate()), game.shop.spawn(Crate(), audience=[])
    tray = ui.List(ui.bind(game.shop, "prices"), ui.Image(drag_data=ui.item), limit=1)
    game.player.show("tray", ui.Row(tray, ui.Image(drag_data="locked", enabled=False)))
    slot = ui.Image(name="it", size=(50, 50), on_drop=of(Shop.take, ui.dragged))
    token = game.show(slot, handler="on_drop")
    game.check(token, ["axe", crate.id], ["bow", "locked", unseen.id, None])


def test_a_look_may_offer_a_field_to_drag(game):
    class Ore(Spatial):
        metal: str
        look = ui.Image(drag_data=ui.bind(ui.this, "metal"))

    game.shop.spawn(Ore(metal="tin"))
    game.shop.spawn(Ore(metal="gold"), audience=[])
    slot = ui.Image(name="it", on_drop=of(Shop.take, ui.dragged))
    game.check(game.show(slot, handler="on_drop"), ["tin"], ["gold"])


def test_a_point_is_two_numbers(game):
    token = game.show(button(of(Shop.take, ui.point)))
    game.check(token, [[1, -2.5]], [[1], [1, 2, 3], ["1", 2], [1e300, 0], 3])
