import pytest

from tests.support.screens import click, texts
from thinkwheel import FunctionHandler, RpcError
from thinkwheel.examples.cards import (
    AWAY_TURN_SECONDS,
    HAND_SIZE,
    LAST_CALL_SECONDS,
    RANKS,
    RELOAD_SECONDS,
    SEATS,
    SUITS,
    TURN_SECONDS,
    Card,
    Table,
)
from thinkwheel.testing import Simulation
from thinkwheel_client.ui import draw


@pytest.fixture(autouse=True)
def nothing_is_logged_as_an_error(caplog):
    yield
    assert [each for each in caplog.get_records("call") if each.levelname == "ERROR"] == []


@pytest.fixture
def sim():
    return Simulation(Table, seed=1, saves=True)


def cards(text):
    return [Card(each[:-1], each[-1]) for each in text.split()]


def guest(sim, client):
    return sim.world.players[client.player_id]


def press(sim, client, name):
    click(client, name)
    sim.step(3)


def deal(sim, count=2):
    """The clients of a new round, in the order of their turns."""
    clients = [sim.join() for _ in range(count)]
    for client in clients:
        press(sim, client, "ready")
    first = sim.world.seats.index(sim.world.turn)
    return clients[first:] + clients[:first]


def rig(sim, client, hand, top):
    guest(sim, client).hold(cards(hand))
    [sim.world.top] = cards(top)
    sim.step()


def state(table):
    hands = [list(each.hand) for each in table.seats]
    return hands, list(table.stock), table.top, table.turn.id, table.turn_ends_at


def test_a_round_starts_when_everyone_present_is_ready(sim):
    ann = sim.join()
    press(sim, ann, "ready")
    bob, cy = sim.join(), sim.join()
    press(sim, bob, "ready")
    assert sim.world.turn is None
    sim.leave(cy)
    sim.step(2)
    assert sim.world.seats == [guest(sim, ann), guest(sim, bob)]
    assert len(ann.player.hand) == len(bob.player.hand) == HAND_SIZE


def test_an_idle_guest_only_delays_the_deal(sim):
    idle, ann, bob = (sim.join() for _ in range(3))
    for client in (ann, bob, bob):
        press(sim, client, "ready")
    sim.advance(LAST_CALL_SECONDS + 1)
    press(sim, bob, "ready")
    assert sim.world.turn is None and "Dealing in 0:15" in texts(idle)
    sim.advance(LAST_CALL_SECONDS)
    assert sim.world.seats == [guest(sim, ann), guest(sim, bob)]


@pytest.mark.parametrize("was_ready", [True, False])
def test_a_reload_in_the_lobby_deals_nobody_out(sim, was_ready):
    key = "0123456789abcdef"
    ann, bob, cy = sim.join(guest_key=key), sim.join(), sim.join()
    for client in [bob, ann] if was_ready else [bob, cy]:
        press(sim, client, "ready")
    sim.network(ann).drop(1000)
    sim.advance(2)
    ann = sim.join(guest_key=key)
    sim.advance(RELOAD_SECONDS)
    press(sim, cy if was_ready else ann, "ready")
    assert len(sim.world.seats) == 3


def test_a_guest_who_stays_away_is_no_longer_ready(sim):
    ann = sim.join()
    press(sim, ann, "ready")
    sim.network(ann).drop(1000)
    sim.advance(RELOAD_SECONDS + 1)
    assert not guest(sim, ann).ready


@pytest.mark.parametrize("size", [(320, 568), (568, 320)])
def test_thirty_cards_can_be_read_on_a_phone_and_off_turn(sim, size):
    _, bob = deal(sim)
    guest(sim, bob).hold([Card(rank, suit) for suit in SUITS for rank in RANKS][:30])
    sim.step()
    bob.ui.resize(*size)
    held = bob.ui.find_all("card")
    assert len(held) == 30 and not any(card.enabled for card in held)
    for card in held:
        left, _, right, bottom = card.screen_box
        assert right - left > 26 and bottom < size[1]
        assert card in bob.ui.raycast(*card.screen_center)
    drawn = [each for each in bob.ui.update() if isinstance(each, draw.Text)]
    assert {each.color[3] for each in drawn if each.text in RANKS} == {255}


def test_a_full_table_starts_without_the_rest(sim):
    idle = sim.join()
    deal(sim, SEATS)
    assert len(sim.world.seats) == SEATS and idle.player.hand == []


def test_a_late_comer_watches_and_plays_in_the_next_round(sim):
    ann, bob = deal(sim)
    late = sim.join()
    assert "You can join the next round." in texts(late)
    assert "You can join the next round." not in texts(bob)
    rig(sim, ann, "5♥", top="5♣")
    press(sim, ann, "card")
    assert f"{ann.player.name} wins!" in texts(late) and ann.player.wins == 1
    assert {"The winning card", "5", "♥"} <= set(texts(late))
    for client in (ann, bob, late):
        assert sim.world.turn is None
        press(sim, client, "ready")
    assert [each.hand_size for each in late.world.seats] == [HAND_SIZE] * 3


def test_an_eight_names_the_suit(sim):
    ann, bob = deal(sim)
    rig(sim, ann, "8♠ K♦", top="5♣")
    press(sim, ann, "card")
    assert "Name a suit" in texts(ann) and "Name a suit" not in texts(bob)
    press(sim, ann, "cancel")
    assert "Name a suit" not in texts(ann) and len(ann.player.hand) == 2
    press(sim, ann, "card")
    press(sim, ann, "♦")
    assert f"{ann.player.name} played 8♠ and named ♦" in texts(bob)
    assert (sim.world.top, sim.world.turn) == (Card("8", "♦"), guest(sim, bob))
    assert "Name a suit" not in texts(ann)


def test_a_client_that_skips_the_ui_cannot_cheat(sim):
    ann, bob = deal(sim)
    rig(sim, ann, "2♥ 3♣", top="5♣")
    rig(sim, bob, "5♥ 6♥", top="5♣")
    hers, his, before = guest(sim, ann), guest(sim, bob), state(sim.world)
    for client, move, why in [
        (ann, FunctionHandler.of(hers.play, Card("2", "♥")), "Match the suit"),
        (ann, FunctionHandler.of(hers.play, Card("5", "♥")), "Match the suit"),
        (ann, FunctionHandler.of(hers.name_suit, "♥"), "an eight first"),
        (bob, FunctionHandler.of(his.play, Card("5", "♥")), "not your turn"),
        (bob, FunctionHandler.of(his.draw), "not your turn"),
    ]:
        with pytest.raises(RpcError, match=why):
            sim.call(client, move)
    with pytest.raises(RpcError) as refusal:
        sim.call(bob, FunctionHandler.of(hers.draw))
    assert refusal.value.code == "forbidden"
    assert state(sim.world) == before


def test_no_hidden_card_reaches_another_client(sim, monkeypatch):
    marked = (b"in-hand", b"drawn", b"in-stock")  # ranks that can be searched for in the bytes
    ann, bob = deal(sim)
    monkeypatch.setattr("thinkwheel.examples.cards.RANKS", (*RANKS, "in-hand", "drawn"))
    received = {client: [] for client in (ann, bob)}
    for client, messages in received.items():
        sim.network(client).received = messages
    guest(sim, ann).hold(cards("in-hand♥ 3♣"))
    sim.world.stock += cards("in-stock♥ drawn♥")
    sim.step()
    press(sim, ann, "draw")
    sim.crash()  # for a snapshot too, and not only changes
    sim.advance(5)
    hers, his = (b"".join(messages) for messages in received.values())
    assert [rank in hers for rank in marked] == [True, True, False]
    assert [rank in his for rank in marked] == [False] * 3
    seen = bob.entities[ann.player_id]
    assert (bob.status, seen.hand, seen.hand_size) == ("connected", None, 3)


def test_the_timer_plays_for_an_idle_player_and_sooner_for_a_dropped_one(sim):
    ann, bob = deal(sim)
    rig(sim, ann, "2♥ 3♣", top="5♣")
    guest(sim, bob).hold(cards("2♦ 4♦"))
    sim.network(bob).drop(TURN_SECONDS + AWAY_TURN_SECONDS + 1)
    sim.advance(TURN_SECONDS - 1)
    assert sim.world.turn is guest(sim, ann)
    sim.advance(1)
    assert f"Out of time: {ann.player.name} played 3♣" in texts(ann)
    sim.advance(AWAY_TURN_SECONDS)
    assert sim.world.turn is guest(sim, ann)
    sim.advance(10)
    assert bob.status == "connected" and len(bob.player.hand) == 3


def test_a_round_goes_on_without_a_leaver_until_one_player_is_left(sim):
    ann, bob, cy = deal(sim, 3)
    sim.leave(ann)
    assert sim.world.turn is guest(sim, bob)
    assert len(sim.world.stock + sim.world.discards) == 52 - 2 * HAND_SIZE
    sim.leave(cy)
    assert sim.world.turn is None and guest(sim, bob).wins == 1


def test_drawing_reshuffles_the_discards_and_then_passes(sim):
    deal(sim)
    table = sim.world
    table.discards[:0] = table.take(10)
    for _ in range(60):
        table.turn.draw()
    assert (table.stock, table.discards) == ([], [table.top])
    assert len({card for each in table.seats for card in each.hand}) == 51


@pytest.mark.parametrize("seed", range(5))
def test_the_timer_alone_finishes_a_round_and_loses_no_card(seed):
    sim = Simulation(Table, seed=seed)
    deal(sim, SEATS)
    table = sim.world
    while table.turn:
        held = [card for each in table.seats for card in each.hand]
        deck = held + table.stock + table.discards
        assert len(deck) == len(set(deck)) == 52 and table.time < 10_000
        sim.advance(TURN_SECONDS)
    assert sum(each.wins for each in table.guests) == 1


@pytest.mark.parametrize("stop", [Simulation.restart, Simulation.crash])
def test_a_move_outlives_the_server(sim, stop):
    ann, bob = deal(sim)
    sim.call(ann, FunctionHandler.of(guest(sim, ann).draw))
    before = state(sim.world)
    stop(sim, downtime=2)
    sim.advance(8)
    assert state(sim.world) == before
    press(sim, bob, "draw")
    assert len(bob.player.hand) == HAND_SIZE + 1


def test_a_restart_in_the_lobby_deals_nobody_out(sim):
    _, *eager = [sim.join() for _ in range(3)]
    for client in eager:
        press(sim, client, "ready")
    sim.restart()
    sim.advance(8)
    assert sim.world.turn is None
