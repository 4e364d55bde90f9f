"""A swarm's look: what is refused when it is written, and a click from end to end."""

import pytest

from thinkwheel import F32, FunctionHandler, OwnerOnly, ServerOnly, Spatial, World, rpc, ui
from thinkwheel.scheduling.lifecycle import Refusal
from thinkwheel.swarm import PerMember, Swarm
from thinkwheel.testing import Simulation
from thinkwheel.trees.features import tree_without
from thinkwheel_client.ui import draw
from thinkwheel_client.ui.dots import color_of, within
from thinkwheel_protocol import RpcError
from thinkwheel_protocol.wire.messages import Feature


class Herd(Swarm):
    energy: PerMember[F32]
    genes: ServerOnly[PerMember[F32]]
    mood: OwnerOnly[PerMember[F32]]
    picked: int = -1

    @rpc(who="anyone")
    def pick(self, member: int) -> None:
        self.picked = member

    @rpc(who="anyone")
    def rename(self, name: str) -> None:
        pass

    look = ui.Points(
        color="#00f",
        color_by="mood",
        palette=["#000", "#f00"],
        on_click=FunctionHandler.of(pick, member=ui.member),
    )


class Meadow(World):
    herd: Herd | None = None

    def on_create(self):
        self.herd = self.spawn(Herd())
        self.herd.add(2, x=[0, 100], y=0, mood=1)


def points_of(client):
    client.ui.accept_commands("Points")
    return next(each for each in client.ui.update() if isinstance(each, draw.Points))


@pytest.mark.parametrize(
    ("look", "problem"),
    [
        (ui.Points(color_by="enrgy"), "color_by: the swarm has no column 'enrgy'.*energy"),
        (ui.Points(color_by="picked"), "no column 'picked'"),
        (ui.Points(color_by="genes"), "'genes' is ServerOnly"),
        (ui.Points(on_click=FunctionHandler.of(Herd.rename, ui.member)), "cannot take ui.member"),
        (ui.Box(on_click=FunctionHandler.of(Herd.pick, ui.member)), "outside a handler of ui.Poi"),
    ],
)
def test_a_wrong_look_is_refused_with_its_class(look, problem):
    with pytest.raises(TypeError, match=f"Goats.look: .*{problem}"):
        type("Goats", (Herd,), {"look": look})


def test_points_belong_in_a_swarms_look():
    with pytest.raises(TypeError, match="only a Swarm's look"):
        type("Goat", (Spatial,), {"look": ui.Points()})
    sim = Simulation(Meadow)
    sim.join()
    with pytest.raises(ValueError, match="only a Swarm's look"):
        next(iter(sim.world.players.values())).show("hud", ui.Points())


@pytest.mark.parametrize(
    ("props", "problem"),
    [
        ({"size": 0}, "bad size 0"),
        ({"size": (1, 2)}, "bad size"),
        ({"snap": -1}, "bad snap"),
        ({"palette": ["#000", "#fff"]}, "needs color_by"),
        ({"color_by": "a", "palette": ["#000", "pink"]}, "bad palette"),
        ({"color_by": "a", "range": (1, 1)}, "is empty"),
        ({"color_by": ui.bind(ui.this, "a")}, "cannot be bound"),
    ],
)
def test_bad_properties_are_named(props, problem):
    with pytest.raises((TypeError, ValueError), match=problem):
        ui.Points(**props)


def test_an_old_client_is_refused_points_and_does_not_pan_while_it_paints():
    lacks = frozenset({Feature.SWARMS})
    with pytest.raises(Refusal, match="swarms"):
        tree_without(lacks, ui.Points())
    for pan in ("secondary", ui.bind(ui.this, "tool", table={1: "secondary"})):
        assert tree_without(lacks, ui.Camera(pan=pan)).props == {}


def test_a_click_passes_the_id_and_anything_but_an_int_is_refused():
    sim = Simulation(Meadow)
    client, herd = sim.join(), sim.world.herd
    sim.advance(1)
    at = client.ui.world_to_screen(97, 2)
    client.ui.pointer_down(*at)
    client.ui.pointer_up(*at)
    sim.advance(0.1)
    assert herd.picked == herd.ids[1]
    for forged in ("1", 1.5, None, [1]):
        with pytest.raises(RpcError, match="member"):
            sim.run(client.call(FunctionHandler("Herd", "pick", {"member": forged}, herd.id)))


def test_only_the_owner_sees_the_colors_of_its_own_column():
    sim = Simulation(Meadow)
    owner, other = sim.join(), sim.join()
    sim.world.herd.owner = next(iter(sim.world.players.values()))
    sim.advance(1)
    for client, color in ((owner, (255, 0, 0, 255)), (other, (0, 0, 255, 255))):
        points = points_of(client)
        assert color_of(points, points.levels[0]) == color


def test_a_step_of_a_paused_world_glides_to_the_true_place():
    sim = Simulation(Meadow)
    client, herd = sim.join(), sim.world.herd
    sim.world.paused = True
    sim.advance(1)
    points_of(client)
    herd.x += 10
    sim.world.run_ticks()
    places = []
    for _ in range(25):
        sim.advance(0.02)
        places.append(within(points_of(client), (-1, -1, 11, 1))[0][1])
    assert places == sorted(places)
    assert len(set(places)) > 5
    assert places[-1] == 10
