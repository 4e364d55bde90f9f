import asyncio

import pytest

from tests.support.screens import texts
from thinkwheel import FunctionHandler, RpcError
from thinkwheel.examples.blob import Core, Dish
from thinkwheel.examples.blob.dish import CHAT_LINES, MAPS, ROUND_SECONDS, VOTE_SECONDS
from thinkwheel.examples.blob.life import MOURNING_SECONDS, PRICES, UPGRADES, distance
from thinkwheel.testing import Simulation


class Voter:
    def __init__(self, choice):
        self.choice, self.questions = choice, []

    def choose(self, question, options, seconds):
        self.questions.append((question, options))
        return self.choice


@pytest.fixture(autouse=True)
def no_errors(caplog):
    yield
    assert [record.message for record in caplog.get_records("call")] == []


@pytest.fixture
def sim():
    return Simulation(Dish, seed=1)


@pytest.fixture
def client(sim):
    """The only player, in a dish where nothing moves unless it is told to."""
    client = sim.join()
    client.ui.resize(1280, 800)
    for core in sim.world.cores:
        core.remove_think_ctx("scheme")
        core.remove_think_ctx("expand")
    return client


def core_of(sim, client):
    return sim.world.players[client.player_id].owned(Core)[0]


def click(sim, client, x, y):
    client.ui.pointer_down(x, y)
    client.ui.pointer_up(x, y)
    sim.step()


def end_round(sim):
    sim.world.set_next_think_ctx("finish", sim.world.time)
    sim.step(3)


def reach(sim, core, target, seconds):
    core.energy = 100
    core.aim(target.x, target.y)
    sim.advance(seconds)


def test_a_click_on_the_dish_grows_an_arm_to_it(sim, client):
    core, [middle] = core_of(sim, client), sim.world.near(0, 0, 1)
    click(sim, client, *client.ui.find("dish").screen_center)
    assert core.goal is middle
    sim.advance(3)
    assert middle in core.body() and core.goal is None
    assert client.entities[middle.id].core.name == core.name


def test_cells_that_are_cut_off_wither_and_come_free(sim, client):
    core, [middle] = core_of(sim, client), sim.world.near(0, 0, 1)
    reach(sim, core, middle, 8)
    assert middle.strength == core.skin
    rival = next(other for other in sim.world.cores if other is not core)
    for cell in middle.neighbors:
        cell.join(rival)
    sim.advance(6)
    assert middle.core is None


def test_a_swallowed_core_loses_its_body_and_starts_again(sim, client):
    core = core_of(sim, client)
    rival = sorted(sim.world.cores, key=lambda other: distance(core, other))[1]
    home, core.bite = rival.home, 2
    reach(sim, core, rival, 8)
    assert home.core is core and rival.home is not home and rival.size >= 4
    assert client.world.chat[-1].text == f"swallowed {rival.name}!"


def test_being_eaten_is_announced_for_a_while(sim, client):
    core = core_of(sim, client)
    rival = next(other for other in sim.world.cores if other is not core)
    rival.swallow(core)
    sim.advance(1)
    assert {f"Eaten by {rival.name}!", f"{core.name}: {core.size} cells"} <= set(texts(client))
    sim.advance(MOURNING_SECONDS)
    assert f"Eaten by {rival.name}!" not in texts(client)


def test_a_double_tap_buys_once_and_is_not_refused(sim, client):
    refusals = []
    client.on_refusal(refusals.append)
    core_of(sim, client).energy = 100
    sim.advance(0.3)
    for _ in range(2):
        click(sim, client, *client.ui.find("Eat faster").screen_center)
    sim.advance(3)
    assert (core_of(sim, client).levels["Eat faster"], refusals) == (1, [])


def test_a_tie_is_a_tie_and_whoever_joins_the_vote_is_told(sim, client):
    class Ditherer:
        async def choose(self, **_):
            await asyncio.Event().wait()

    client.provide(Ditherer())
    first, second, *_ = sim.world.cores
    for core in (first, second):
        core.border()[0].join(core)
    end_round(sim)
    late = sim.join()
    said = " ".join(texts(late))
    assert f"{first.name} and {second.name} tie with 8 cells!" in said
    assert "voting on the next. It starts within 0:15." in said
    assert not late.ui.find("Eat faster").enabled
    sim.advance(VOTE_SECONDS)
    assert "voting" not in " ".join(texts(late))


@pytest.mark.parametrize("name", UPGRADES)
def test_a_button_buys_the_handler_of_its_name(sim, client, name):
    core = core_of(sim, client)
    before = {trait: getattr(core, trait) for trait in UPGRADES[name].parameters}
    sim.advance(0.1)
    click(sim, client, *client.ui.find(name).screen_center)
    assert core.energy < PRICES[0]
    sim.advance(1.1)
    assert {t: round(getattr(core, t) - before[t], 6) for t in before} == UPGRADES[name].parameters
    assert not client.ui.find(name).enabled
    for refused in (name, "Wings"):
        with pytest.raises(RpcError, match="cannot buy"):
            sim.call(client, FunctionHandler.of(core.buy, refused))


def test_chat_reaches_everyone_and_keeps_only_its_end(sim, client):
    other = sim.join()
    for number in range(CHAT_LINES):
        sim.world.post("Moss", str(number))
    click(sim, client, *client.ui.find("chat").screen_center)
    client.ui.type_text("good luck")
    client.ui.key_down("Enter")
    sim.step(2)
    last = other.world.chat[-1]
    assert (last.name, last.text) == (core_of(sim, client).name, "“good luck”")
    assert len(other.world.chat) == CHAT_LINES


def test_the_vote_picks_the_next_dish_and_players_keep_their_colors(sim):
    voters = [Voter("Feast"), Voter("Reef"), Voter("Feast"), *(Voter("Lava") for _ in range(3))]
    clients = [sim.join(provide=[voter]) for voter in voters]
    names = [core_of(sim, client).name for client in clients]
    end_round(sim)
    [(question, options)] = voters[0].questions
    assert "cells! Which dish next?" in question and options == list(MAPS)
    assert sim.world.round == 2 and sum(cell.food for cell in sim.world.cells) == MAPS["Feast"][1]
    assert [core_of(sim, client).name for client in clients] == names


def test_bots_fill_the_dish_and_a_silent_player_holds_nothing_up(sim):
    sim.join()
    sim.advance(ROUND_SECONDS - 1)
    bots = [core for core in sim.world.cores if core.owner is None]
    assert sum(core.size for core in bots) > 0.7 * len(sim.world.cells)
    assert any(any(core.levels.values()) for core in bots)
    sim.advance(VOTE_SECONDS + 2)
    assert sim.world.round == 2


def test_a_bot_takes_over_from_a_leaver_and_an_empty_dish_rests(sim):
    client = sim.join()
    core = core_of(sim, client)
    sim.leave(client)
    assert core.alive and core.owner is None
    end_round(sim)
    sim.advance(3600)
    assert (sim.world.round, sim.world.playing) == (1, False)
    sim.join()
    assert (sim.world.round, sim.world.playing) == (2, True)


def test_nobody_acts_between_rounds(sim):
    client = sim.join()
    core = core_of(sim, client)
    end_round(sim)
    sim.call(client, FunctionHandler.of(core.aim, 0, 0))
    assert core.goal is None and not core.can_buy("Eat faster")


@pytest.mark.parametrize("seed", range(3))
def test_every_cell_of_a_reef_can_be_reached(seed):
    dish = Simulation(Dish, seed=seed).world
    dish.start_round("Reef")
    assert sum(len(cell.neighbors) < 6 for cell in dish.cells) > 150
    for cell in dish.cells:
        cell.core = dish.cores[0]
    assert len(dish.cores[0].body()) == len(dish.cells)


@pytest.mark.parametrize("size", [(320, 568), (360, 640), (844, 390), (800, 600), (1920, 1080)])
def test_the_controls_fit_the_screen_and_hide_no_cell(sim, client, size):
    sim.world.post("Coral", "W" * 120)
    sim.step()
    client.ui.resize(*size)
    for name in ("size", "clock", "leaderboard", "chat", *UPGRADES):
        left, top, right, bottom = client.ui.find(name).screen_box
        assert 0 <= left < right <= size[0] and 0 <= top < bottom <= size[1]
        assert bottom - top >= 44 or name in ("size", "clock")
    for cell in sim.world.cells:
        hits = client.ui.raycast(*client.ui.world_to_screen(cell.x, cell.y))
        assert hits and not any(str(hit.name).endswith("panel") for hit in hits)


def test_a_round_and_its_vote_outlive_restarts():
    sim = Simulation(Dish, seed=1, saves=True)
    client = sim.join()
    client.ui.resize(1280, 800)
    sim.advance(20)
    core_of(sim, client).buy("Bite harder")
    held = [cell.core and cell.core.name for cell in sim.world.cells]
    sim.restart()
    assert [cell.core and cell.core.name for cell in sim.world.cells] == held
    sim.advance(5)
    assert core_of(sim, client).bite == 1.5
    click(sim, client, *client.ui.find("Eat faster").screen_center)
    assert core_of(sim, client).mutation == "Eat faster"

    end_round(sim)
    sim.restart()
    client.provide(Voter("Feast"))
    sim.advance(5)
    assert client.world.round == 2
    assert sum(cell.food for cell in client.entities.of("Cell")) == MAPS["Feast"][1]
