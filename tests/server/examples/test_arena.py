import runpy
import shutil
from collections import Counter
from math import dist

import pytest

from tests.server.examples.keys import press
from tests.support.screens import texts
from thinkwheel.examples.arena import (
    DASH,
    DASHING,
    GOAL,
    HEALTH,
    MAP,
    MUZZLE,
    RUN,
    WADE,
    Arena,
    Bot,
    Soldier,
)
from thinkwheel.testing import Simulation

pytestmark = pytest.mark.usefixtures("no_errors")
MIDDLE = 320, 208


@pytest.fixture
def no_errors(caplog):
    yield
    assert [r.getMessage() for r in caplog.get_records("call") if r.levelname == "ERROR"] == []


@pytest.fixture
def sim():
    return Simulation(Arena, seed=1, latency=0.075, saves=True)


def enter(sim, at=None):
    """With a place, the bots stand still."""
    client = sim.join()
    sim.network(client).jitter = 0.02
    [soldier] = sim.world.players[client.player_id].owned(Soldier)
    if at:
        soldier.teleport(*at)
        for bot in sim.world.entities.of(Bot):
            bot.set_next_think(None)
    client.ui.update()
    sim.advance(0.4)
    return client, soldier


def hold(sim, client, keys, seconds):
    press(sim, client, keys, seconds)
    sim.advance(0.4)


def drawn(client, soldier):
    return tuple(map(client.entities[soldier.id].interpolated, "xy"))


def shoot_at(sim, client, soldier):
    client.ui.update()
    place = client.ui.world_to_screen(*drawn(client, soldier))
    client.ui.pointer_down(*place)
    client.ui.pointer_up(*place)


def bot_of(sim, squad):
    return next(bot for bot in sim.world.entities.of(Bot) if bot.squad is squad)


def seats(sim):
    return [sorted(each.is_bot for each in squad.members) for squad in sim.world.squads]


def test_people_take_the_seats_of_bots_on_each_team_in_turn_and_give_them_back():
    sim = Simulation(Arena)
    clients = [sim.join() for _ in range(3)]
    assert seats(sim) == [[False, False, True, True], [False, True, True, True]]
    sim.leave(clients.pop(1))
    assert seats(sim) == [[False, False, True, True], [True] * 4]
    clients += [sim.join() for _ in range(6)]
    assert seats(sim) == [[False] * 4] * 2
    assert len({player.name for player in sim.world.players.values()}) == 8
    for client in clients:
        sim.leave(client)
    assert seats(sim) == [[True] * 4] * 2 and len(sim.world.entities.of(Soldier)) == 8


@pytest.mark.parametrize(
    ("start", "keys", "far"),
    [
        (MIDDLE, ["a"], 6 * RUN),
        (MIDDLE, ["a", "Space"], DASHING * DASH + RUN),
        ((136, 328), ["a"], 6 * WADE),
    ],
)
def test_running_dashing_and_wading_are_drawn_before_the_server_has_them(sim, start, keys, far):
    client, soldier = enter(sim, start)
    for key in keys:
        client.ui.key_down(key)
    sim.advance(0.07)
    assert drawn(client, soldier)[0] < soldier.x == start[0]
    hold(sim, client, keys, 0.13)
    assert drawn(client, soldier) == (soldier.x, soldier.y)
    assert start[0] - soldier.x == pytest.approx(far, abs=0.01)
    assert soldier.owner._seat.session.steering.corrections == 0


def test_shots_hit_a_runner_where_it_is_drawn_and_pass_through_friends(sim):
    client, soldier = enter(sim, (250, 208))
    friend, foe = (bot_of(sim, squad) for squad in sim.world.squads)
    friend.teleport(262, 208)
    foe.teleport(350, 180)
    for tick in range(15 + 10 * HEALTH):
        foe.step(0, 1 if tick % 40 < 20 else -1, 0, False, False)
        if tick >= 10 and tick % 10 == 0 and tick <= 10 * HEALTH:
            shoot_at(sim, client, foe)
        client.ui.update()
        sim.step()
    assert (foe.health, friend.health) == (0, HEALTH)
    assert (soldier.squad.score, soldier.fighter.kills, foe.fighter.deaths) == (1, 1, 1)
    sim.advance(3)
    assert foe.health == HEALTH and foe.x > 540


def test_a_wall_hides_a_foe_and_stops_the_beam(sim):
    client, soldier = enter(sim, (468, 224))
    foe = bot_of(sim, sim.world.squads[1])
    foe.teleport(550, 224)
    sim.advance(0.6)
    assert foe.id not in client.entities
    client.ui.move_stick("right", 1, 0)
    sim.advance(0.07)
    assert client.entities[soldier.id].interpolated("beam") == 496 - 468 - MUZZLE
    sim.advance(0.5)
    assert foe.health == HEALTH


def test_the_fallen_cannot_move_and_the_last_point_wins_the_round(sim):
    client, soldier = enter(sim, MIDDLE)
    blue = sim.world.squads[1]
    blue.score, soldier.health = GOAL - 1, 1
    soldier.hurt(by=bot_of(sim, blue))
    hold(sim, client, ["a"], 0.5)
    assert dist(drawn(client, soldier), MIDDLE) < 0.01 and "Blue wins!" in texts(client)
    sim.advance(5.5)
    assert (blue.score, soldier.health, soldier.fighter.deaths) == (0, HEALTH, 0)
    assert "Blue wins!" not in texts(client) and drawn(client, soldier)[0] < 100


def test_chat_stays_text_and_reaches_a_spectator_who_sees_everyone(sim):
    (client, soldier), fan = enter(sim, MIDDLE), sim.join(spectate=True)
    for line in ("  ", "<b>{0}</b> %s 🤖"):
        hold(sim, client, ["Enter"], 0)
        client.ui.type_text(line)
        hold(sim, client, ["Enter"], 0)
    assert [line.name for line in sim.world.log[1:]] == [soldier.fighter.name]
    assert "“<b>{0}</b> %s 🤖”" in texts(fan)
    assert all(each.id in fan.entities for each in sim.world.entities.of(Soldier))
    assert "Kills" not in texts(fan)
    fan.ui.key_down("Tab")
    assert "Kills" in texts(fan)


def test_bots_roam_and_both_teams_score():
    sim, idle = Simulation(Arena, seed=2), Counter()
    bots = sim.world.entities.of(Bot)
    for _ in range(30):
        before = [(bot.x, bot.y) for bot in bots]
        sim.advance(1)
        for bot, place in zip(bots, before, strict=True):
            idle[bot] = idle[bot] + 1 if dist(place, (bot.x, bot.y)) < 4 else 0
        assert max(idle.values()) <= 4  # they lie for 3 s when they are down
    assert all(squad.score >= 2 for squad in sim.world.squads)


def test_play_goes_on_through_a_drop_and_a_crash(sim):
    client, soldier = enter(sim)
    client.ui.key_down("s")
    sim.network(client).drop(0.5)
    sim.advance(1)
    soldier.health = 1
    soldier.hurt(by=bot_of(sim, sim.world.squads[1]))
    sim.advance(1.2)
    sim.crash(downtime=0.5)
    places = {bot: (bot.x, bot.y) for bot in sim.world.entities.of(Bot)}
    client.ui.key_up("s")
    sim.advance(3)
    soldier = sim.world.entities[soldier.id]
    assert soldier.health and soldier.fighter.deaths == 1
    assert len(places) == 7 and all((bot.x, bot.y) != place for bot, place in places.items())
    start = soldier.x
    hold(sim, client, ["d"], 0.2)
    assert drawn(client, soldier) == (soldier.x, soldier.y) and soldier.x > start


def test_the_assets_are_what_their_script_makes(tmp_path):
    runpy.run_path(shutil.copy(MAP.with_name("make.py"), tmp_path), run_name="__main__")
    assert (tmp_path / MAP.name).read_text() == MAP.read_text()
    kept = {path.name for path in MAP.parent.iterdir() if path.is_file()}
    assert {path.name for path in tmp_path.iterdir()} == kept
