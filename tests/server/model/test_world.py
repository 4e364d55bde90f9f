import pytest

from thinkwheel import Entity, FunctionHandler, Player, Spatial, World
from thinkwheel.testing import Simulation


class Crate(Spatial):
    pass


class Chest(Crate):
    pass


class Yard(World):
    dropped: list[int] = []

    def drop(self, number: int) -> None:
        self.dropped.append(number)


def test_entities_of_a_class_can_be_despawned_in_a_loop():
    sim = Simulation(Yard, saves=True)
    ids = [sim.world.spawn(cls()).id for cls in (Chest, Entity, Crate, Chest)]
    sim.restart()
    assert [each.id for each in sim.world.entities.of(Crate)] == [ids[0], *ids[2:]]
    for chest in sim.world.entities.of(Chest):
        chest.despawn()
    assert list(sim.world.entities) == ids[1:3]


def test_a_think_once_survives_a_restart_and_leaves_nothing():
    sim = Simulation(Yard, saves=True)
    for number in (2, 1):
        sim.world.add_think_once(FunctionHandler.of(Yard.drop, number), sim.world.time + number)
    sim.restart()
    sim.world.add_think_once(FunctionHandler.of(Yard.drop, 3), sim.world.time + 3)
    sim.advance(10)
    sim.restart()
    assert sim.world.dropped == [1, 2, 3]
    assert not sim.world._contexts


MISTAKES = {
    "by keyword": lambda world, player: Crate(1, 2),
    "pass it to spawn": lambda world, player: Crate(owner=player),
    "not its name 'Crate'": lambda world, player: world.near(0, 0, 1, "Crate"),
    "entity class, not Crate#": lambda world, player: world.entities.of(world.spawn(Crate())),
    "no place to watch from": lambda world, player: player.watch(player, 1),
    "to put a Player on the map": lambda world, player: type(Player)(
        "Both", (Player, Spatial), {"__module__": __name__}
    ),
    "needs a world time": lambda world, player: world.add_think_once(world.think, 0),
}


@pytest.mark.parametrize("advice", MISTAKES)
def test_a_mistake_is_told_its_remedy(advice):
    sim = Simulation(Yard)
    player = sim.world.players[sim.join().player_id]
    with pytest.raises((TypeError, ValueError), match=advice):
        MISTAKES[advice](sim.world, player)
