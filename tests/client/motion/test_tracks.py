from itertools import pairwise
from typing import Annotated

import pytest

from tests.support.screens import seated, texts
from thinkwheel import FunctionHandler, OwnerOnly, Smooth, Spatial, World, rpc, ui, wraps_at

FRAME = 1 / 60


class Ball(Spatial):
    heat: Smooth[int] = 0
    fuel: OwnerOnly[Smooth[float]] = 0
    laps: int = 0
    spin: Annotated[float, wraps_at(360)] = 350
    look = ui.Image(ui.Text(ui.bind(ui.this, "heat")), name="ball", size=(10, 10))

    def roll(self) -> None:
        self.set_next_think(self.world.time)

    def think(self) -> None:
        self.x += 5  # 100 a second
        self.roll()


class Table(World):
    @rpc(who="anyone")
    def nothing(self) -> None: ...


@pytest.fixture
def game():
    sim, client, player = seated(Table, latency=0.04)
    ball = sim.world.spawn(Ball(), owner=player)
    player.show("view", ui.Camera())
    sim.advance(1)
    client.entities[ball.id].interpolated("x")
    return sim, client, ball, client.entities[ball.id]


def film(sim, read, seconds):
    frames = []
    for _ in range(round(seconds / FRAME)):
        sim.advance(FRAME)
        frames.append(read())
    return frames


def steps(frames):
    return [after - before for before, after in pairwise(frames)]


@pytest.mark.parametrize(("jitter", "tolerance"), [(0, 1e-6), (0.04, 0.11)])
def test_steady_movement_is_even(game, jitter, tolerance):
    sim, client, ball, seen = game
    sim.network(client).jitter = jitter
    ball.roll()
    sim.advance(1)
    frames = film(sim, lambda: seen.interpolated("x"), 10)
    assert steps(frames) == pytest.approx([100 * FRAME] * 599, rel=tolerance)
    assert 0 < seen.x - frames[-1] < 15


def test_replies_between_ticks_do_not_disturb_it(game):
    sim, client, ball, seen = game
    ball.roll()
    sim.advance(1)

    def call_and_read():
        client.submit(FunctionHandler.of(Table.nothing))
        return seen.interpolated("x")

    assert steps(film(sim, call_and_read, 3)) == pytest.approx([100 * FRAME] * 179)


@pytest.mark.parametrize("rest", [0.2, 3.33, 3600.01])
def test_a_start_after_a_rest_neither_jumps_nor_crawls(game, rest):
    sim, _, ball, seen = game
    ball.x = 50
    sim.advance(rest)
    ball.roll()
    frames = film(sim, lambda: seen.interpolated("x"), 1)
    moves = [step for step in steps(frames) if step]
    assert frames[0] == 50
    assert 0 < moves[0] <= 100 * FRAME * 1.11
    assert moves[1:] == pytest.approx([100 * FRAME] * len(moves[1:]), rel=0.11)
    assert len(moves) > 45


@pytest.mark.parametrize("how", ["spawned", "revealed", "let out"])
def test_what_has_just_appeared_moves_as_soon_as_a_second_place_is_known(game, how):
    sim, client, holder, _ = game
    ball = sim.world.spawn(Ball())
    ball.roll()
    if how != "spawned":
        ball.audience, ball.parent = ([], None) if how == "revealed" else (None, holder)
        sim.advance(1)
        ball.audience = ball.parent = None

    def drawn_x():
        found = client.ui.update() and client.ui.find_all("ball", ball.id)
        return found[0].screen_center[0] if found else None

    moves = steps([x for x in film(sim, drawn_x, 0.5) if x is not None])
    assert moves.count(0) * FRAME <= 1.01 / Table.tick_rate
    assert 0 <= min(moves) <= max(moves) <= 100 * FRAME * 1.11


def test_an_angle_that_wraps_turns_the_short_way(game):
    sim, _, ball, seen = game
    ball.spin = 20
    frames = film(sim, lambda: seen.interpolated("spin"), 0.5)
    assert len(set(frames)) >= 4
    assert [angle for angle in frames if not (350 <= angle < 360 or 0 <= angle <= 20)] == []


def test_a_stop_ends_exactly_and_leaves_nothing_to_redraw(game):
    sim, client, ball, seen = game
    ball.roll()
    film(sim, client.ui.update, 1)
    ball.clear_think()
    assert max(film(sim, lambda: seen.interpolated("x"), 1)) == ball.x
    drawn = client.ui.update()
    assert client.ui.find("ball").screen_center == (400 + ball.x, 300)
    sim.advance(1)
    assert client.ui.update() is drawn


def test_a_teleport_snaps(game):
    sim, client, ball, _ = game
    ball.roll()
    film(sim, client.ui.update, 0.5)
    ball.teleport(-300, 0)

    def drawn_x():
        client.ui.update()
        return client.ui.find("ball").screen_center[0] - 400

    frames = film(sim, drawn_x, 0.5)
    assert sum(step < 0 for step in steps(frames)) == 1
    assert [x for x in frames if -250 < x < 30] == []


def test_a_resume_snaps(game):
    sim, client, ball, seen = game
    sim.network(client).drop(1)
    ball.x = 500
    assert set(film(sim, lambda: seen.interpolated("x"), 5)) == {0, 500}


def test_smooth_fields_glide_in_bindings_and_others_do_not(game):
    sim, client, ball, seen = game
    ball.heat = ball.laps = 900
    frames = film(sim, lambda: (int(texts(client)[0]), seen.interpolated("laps")), 0.5)
    heats, laps = zip(*frames, strict=True)
    assert list(heats) == sorted(heats)
    assert len(set(heats)) >= 4
    assert heats[-1] == 900
    assert set(laps) == {0, 900}
    with pytest.raises(AttributeError, match="no field 'z'"):
        seen.interpolated("z")


def test_a_field_that_is_concealed_or_not_finite_snaps(game):
    sim, _, ball, seen = game
    ball.fuel = float("inf")
    assert set(film(sim, lambda: seen.interpolated("fuel"), 0.5)) == {0, float("inf")}
    ball.owner = None
    assert set(film(sim, lambda: seen.interpolated("fuel"), 0.5)) == {float("inf"), None}


def test_history_stays_short_though_nobody_reads_it(game):
    sim, client, ball, seen = game
    ball.roll()
    sim.advance(60)
    assert len(client._session._tracks._moving[seen]["x"]) <= 4
    ball.despawn()
    sim.advance(1)
    assert client._session._tracks._moving == {}


def test_a_client_that_draws_nothing_keeps_no_tree_and_no_history():
    sim, client, player = seated(Table)
    sim.world.spawn(Ball()).roll()
    player.show("hud", ui.Text("Hello"))
    sim.advance(1)
    assert (client._session.presenter, client._session._tracks) == (None, None)
    assert texts(client) == ["0", "Hello"]
