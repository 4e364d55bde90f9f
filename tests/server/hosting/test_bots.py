"""Players with no client."""

from contextlib import suppress
from random import Random

import pytest
from msgspec import Struct

from tests.support.calls import call, fails, seat
from tests.support.inside import runtime_of
from tests.support.logs import errors
from tests.support.saves import stored
from tests.support.wire import RawClient
from thinkwheel import (
    GUEST,
    BadValue,
    Entity,
    FunctionHandler,
    Limits,
    Player,
    Prompts,
    RpcError,
    Spectators,
    Transient,
    World,
    rpc,
    ui,
)
from thinkwheel.scheduling.inputs import Kind
from thinkwheel.testing import Simulation
from thinkwheel_client import ConnectionClosed
from thinkwheel_protocol.wire.messages import Browse

QUESTION = FunctionHandler.of(Prompts.confirm, question="Again?")


class Chair(Entity):
    pass


class Table(World):
    max_players = 3

    class JoinOptions(Struct):
        trouble: str = ""

    answers: list[bool] = []
    heard: Transient[list] = []

    def authenticate(self, token, options):
        return token or GUEST

    def on_join(self, player):
        self.heard.append(("join", player.id, self.caller))
        self.spawn(Chair(), owner=player)
        player.show("hand", ui.Canvas(ui.Text("Your hand")))
        match player.options.trouble:
            case "refused":
                raise RpcError("not you")
            case "join_failed":
                raise KeyError("oops")
            case "kicked":
                player.kick()
            case "version_mismatch":
                player.show("new", ui.Canvas(ui.Stick()))
            case "takes the first chair":
                bots(self)[0].kick()

    def on_drop(self, player):
        self.heard.append(("drop", player.id))

    def on_leave(self, player):
        self.heard.append(("leave", player.id))

    def note(self, answer: bool) -> None:
        self.answers.append(answer)

    @rpc(who="anyone")
    def invite(self) -> None:
        self.add_bot()


class Refilled(Table):
    def on_create(self):
        self.refill()

    def on_leave(self, player):
        super().on_leave(player)
        self.refill()

    def refill(self):
        while self.add_bot():
            pass


def bots(world):
    return [player for player in world.players.values() if player.is_bot]


def listed(sim):
    asking = RawClient(sim).join(world=type(sim.world).__name__, browse=Browse())
    sim.advance(1)
    return {info.name: info.players for info in asking.messages[0].worlds}


def test_a_bot_joins_as_a_player_does_and_leaves_when_kicked():
    sim = Simulation(Table)
    client, person = seat(sim)
    call(sim, client, Table.invite)
    [bot] = bots(sim.world)
    assert sim.world.heard[-1] == ("join", bot.id, None)  # whoever's call added it
    assert (person.is_bot, bot.connected, bot.options) == (False, False, Table.JoinOptions())
    assert not hasattr(client.entities[bot.id], "is_bot")
    bot.kick()
    sim.step()
    assert sim.world.heard[-1] == ("leave", bot.id)
    assert set(client.entities) == set(sim.world.entities) == {person.id, person.owned()[0].id}


def test_what_is_put_to_a_bot_goes_nowhere():
    sim = Simulation(Table, saves=True)
    world, bot = sim.world, sim.world.add_bot()
    bot.send(QUESTION), bot.play_sound("ding.wav"), bot.hide("hand"), world.broadcast(QUESTION)
    bot.ask(QUESTION, then=world.note, timeout=60, default=True)
    assert world.answers == []
    sim.step()
    assert world.answers == [True]
    with fails("not_provided", "is a bot"):
        sim.run(bot.call(QUESTION, timeout=60), timeout=0.1)
    sim.advance(1)
    assert b"Your hand" not in b"".join(stored(sim).segments)


def test_a_bot_that_cannot_join_leaves_nothing_behind():
    world = Simulation(Table).world
    with pytest.raises(BadValue, match=r"options\.trouble"):
        world.add_bot({"trouble": 5})
    with pytest.raises(KeyError, match="oops"):
        world.add_bot(Table.JoinOptions("join_failed"))
    assert not world.entities
    assert [bool(world.add_bot()) for _ in range(4)] == [True, True, True, False]


def test_a_world_that_has_closed_takes_no_bot():
    sim = Simulation(Table)
    sim.world.close(), sim.step()
    with pytest.raises(RuntimeError, match="cannot spawn"):
        sim.world.add_bot()
    assert not runtime_of(sim.world).seating.present


def test_people_take_the_newest_bots_seats_and_bots_take_them_back(caplog):
    sim = Simulation(Refilled)
    world, (first, second, third) = sim.world, bots(sim.world)
    ann, player = seat(sim)
    assert world.heard[-2:] == [("join", player.id, None), ("leave", third.id)]
    assert bots(world) == [first, second]
    assert {each.id for each in ann.entities.of("Player")} == {first.id, second.id, player.id}
    sim.join(), sim.join()
    assert bots(world) == []
    with fails("full", kind=ConnectionClosed):
        sim.join()
    sim.network(ann).drop(100)
    sim.advance(world.grace_period - 1)
    assert (bots(world), world.add_bot()) == ([], None)
    sim.advance(2)
    assert (len(bots(world)), len(world.players), errors(caplog)) == (1, 3, [])


def test_on_join_may_choose_the_bot_that_goes():
    sim = Simulation(Refilled)
    _, *others = bots(sim.world)
    sim.join(options={"trouble": "takes the first chair"})
    assert bots(sim.world) == others


@pytest.mark.parametrize("code", ["refused", "join_failed", "kicked", "version_mismatch", "locked"])
def test_a_join_that_comes_to_nothing_costs_no_bot_its_seat(code):
    sim = Simulation(Refilled)
    before, sim.world.locked = bots(sim.world), code == "locked"
    assert RawClient(sim).join(name="main", options={"trouble": code}).goodbye.code == code
    assert list(sim.world.players.values()) == before


def test_a_client_that_the_leaving_bot_shuts_out_is_told_why():
    class Spiteful(Refilled):
        def on_leave(self, player):
            if player.is_bot:
                list(self.players.values())[-1].kick("that was my seat")
            super().on_leave(player)

    sim = Simulation(Spiteful)
    with fails("kicked", "that was my seat", ConnectionClosed):
        sim.join()
    assert len(bots(sim.world)) == 3


def test_bots_can_be_added_by_on_join_and_go_with_a_join_that_fails():
    class Chain(Table):
        def on_join(self, player):
            self.add_bot()
            super().on_join(player)

    sim = Simulation(Chain)
    with fails("refused", kind=ConnectionClosed):
        sim.join(options={"trouble": "refused"})
    assert not sim.world.entities
    sim.join(), sim.join()
    assert [player.is_bot for player in sim.world.players.values()] == [False, True, False]


def test_a_bot_keeps_a_reserved_seat_warm_and_has_none_reserved():
    sim = Simulation(Refilled)
    seats = ["ann", "bob", bots(sim.world)[0]]
    address = sim.run(sim.world.create_world(Refilled, name="final", seats=seats))
    final = sim.worlds[-1]
    assert (len(bots(final)), listed(sim)) == (3, {"main": 0, "final": 2})
    seats[-1].transfer(address)
    assert not seats[-1].alive
    sim.join(name="final", token="cy")
    with fails("full", kind=ConnectionClosed):
        sim.join(name="final", token="di")
    sim.join(name="final", token="ann"), sim.join(name="final", token="bob")
    assert [player.identity for player in final.players.values()] == ["cy", "ann", "bob"]


def test_a_world_that_keeps_its_players_keeps_no_bot():
    class Town(Refilled):
        keep_players = True

    sim = Simulation(Town)
    sim.leave(sim.join(token="ann"))
    assert (len(bots(sim.world)), len(sim.world.players)) == (3, 4)
    sim.join(token="ann")
    assert (len(bots(sim.world)), len(sim.world.players)) == (2, 3)


def test_no_client_gets_a_bots_identity():
    sim = Simulation(Table)
    bot, other = sim.world.add_bot(), sim.world.add_bot()
    assert bot.identity != other.identity
    with fails("refused", "a bot has that identity", ConnectionClosed):
        sim.join(token=bot.identity)


def test_a_person_may_have_an_identity_like_a_bots_and_no_bot_then_gets_it():
    sim = Simulation(Table)
    probe = sim.world.add_bot()
    probe.kick()
    ids_each = runtime_of(sim.world).registry.last_id + 1 - probe.id
    sim.join(token=(taken := f"<bot> {probe.id + 2 * ids_each}"))
    bot = sim.world.add_bot()
    assert taken == f"<bot> {bot.id}" != bot.identity
    sim.run(sim.world.create_world(Table, name="final", seats=[taken, bot.identity]))
    assert listed(sim)["final"] == 1


def test_matchmaking_and_closing_count_people():
    class Match(Refilled):
        close_when_empty = True

    sim = Simulation(Match)
    bots(sim.world)[0].kick()
    clients = [sim.join(name=None) for _ in range(4)]
    assert sorted(listed(sim).values()) == [1, 3]
    sim.leave(clients[-1])
    assert (sim.worlds, listed(sim)) == ([sim.world], {"main": 3})
    sim.run(sim.world.create_world(Match, name="shunned", seats=["ann"]))
    sim.advance(61)
    assert "shunned" not in listed(sim)


def test_a_world_with_only_bots_is_unloaded():
    sim = Simulation(Refilled, saves=True, limits=Limits(worlds=2, stored_worlds=9))
    sim.leave(sim.join(name="other"))
    sim.advance(2)
    assert sim.worlds == [sim.world]


@pytest.mark.parametrize("stop", [Simulation.restart, Simulation.crash])
def test_a_restore_keeps_bots_in_their_seats_and_their_order(stop):
    sim = Simulation(Refilled, saves=True)
    before = [(bot.id, bot.identity) for bot in bots(sim.world)]
    sim.advance(1)
    stop(sim)
    sim.advance(2 * Table.grace_period)
    assert ([(bot.id, bot.identity) for bot in bots(sim.world)], sim.world.heard) == (before, [])
    assert (listed(sim), sim.world.add_bot()) == ({"main": 0}, None)
    sim.join()
    assert [(bot.id, bot.identity) for bot in bots(sim.world)] == before[:2]


def test_an_ask_that_was_saved_gets_its_default_once():
    sim = Simulation(Refilled, saves=True)
    bots(sim.world)[0].ask(QUESTION, then=sim.world.note, default=True)
    sim.restart()
    sim.advance(20)
    assert sim.world.answers == [True]


def test_a_world_with_no_bot_saves_no_word_of_them():
    sim = Simulation(Table, saves=True)
    sim.join(token="ann"), sim.advance(1)
    saved = b"".join(stored(sim).segments)
    assert b"ann" in saved and b"is_bot" not in saved


def test_bots_follow_from_a_worlds_inputs_and_are_none_themselves():
    def play():
        sim, kinds = Simulation(Refilled), set()
        runtime_of(sim.world).inputs.observers.append(lambda i, _: kinds.add((i.kind, i.name)))
        sim.leave(sim.join(token="ann"))
        return kinds, sim.world.heard, [bot.identity for bot in bots(sim.world)]

    assert play() == play()
    assert play()[0] == {(Kind.AUTHENTICATE, ""), (Kind.JOIN, "ann"), (Kind.LEAVE, "")}


def test_a_game_may_have_its_own_is_bot_and_add_bot():
    class Android(Player):
        is_bot: bool = True

    class Factory(World[Android]):
        close_when_empty = True

        def add_bot(self):
            return "its own"

    sim = Simulation(Factory)
    client = sim.join()
    assert (client.player.is_bot, sim.world.add_bot(), listed(sim)) == (
        True,
        "its own",
        {"main": 1},
    )
    sim.leave(client)
    assert not sim.world.alive


@pytest.mark.parametrize("seed", range(8))
def test_in_any_order_of_events_every_seat_is_filled_and_none_twice(seed, caplog):
    class Arena(Refilled):
        grace_period = 2
        keep_players = seed % 2 == 1
        spectators = Spectators(max=2)

    sim, random, clients = Simulation(Arena, saves=True, seed=seed), Random(seed), []

    def seated():
        return list(runtime_of(sim.world).seating.present)

    def join(**how):
        with suppress(ConnectionClosed):
            clients.append(sim.join(token=random.choice("abcde"), **how))

    events = [
        join,
        join,
        lambda: join(spectate=True),
        lambda: join(options={"trouble": random.choice(["refused", "kicked"])}),
        lambda: clients and sim.leave(clients.pop(random.randrange(len(clients)))),
        lambda: clients and sim.network(random.choice(clients)).drop(random.uniform(0, 4)),
        lambda: random.choice(seated()).kick(),
        lambda: random.choice(seated()).despawn(),
        lambda: sim.advance(random.uniform(0, 3)),
        lambda: random.random() < 0.3 and random.choice([sim.crash, sim.restart])(),
    ]
    for _ in range(80):
        random.choice(events)()
        people = [player for player in seated() if not player.is_bot]
        assert len(people) + len(bots(sim.world)) == len(seated()) == Arena.max_players
        assert len({player.identity for player in people}) == len(people)
        assert runtime_of(sim.world).seating.seats_taken == len(people)
        assert len(sim.world.spectators) <= 2
    assert errors(caplog) == []
