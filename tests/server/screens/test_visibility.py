"""The server works out bindings by itself. It must agree with the client on what is offered."""

from random import Random

import pytest
from msgspec import Struct

from tests.support.screens import seated, use
from thinkwheel import FunctionHandler, OwnerOnly, RpcError, Spatial, World, ui


class Stats(Struct, frozen=True):
    rank: int = 0
    title: str = ""


class Unit(Spatial):
    stats: Stats = Stats()
    is_ready: OwnerOnly[bool] = True
    leader: "Unit | None" = None


class Army(World):
    line: list[Unit] = []
    crowd: set[Unit] = set()
    kills: dict[Unit, int] = {}

    def pick(self, unit: Unit) -> None: ...


PATHS = ["stats.rank", "stats.title", "is_ready", "leader", "leader.is_ready", "owner.connected"]
STEPS = [{}, {"default": True}, {"table": {0: True, True: True}}, {"format": "{}"}, {"table": {}}]


def random_list(random, army):
    field = random.choice(["line", "crowd", "kills"])
    prefix = "key." if field == "kills" else ""

    def switches():
        return {
            name: ui.bind(ui.item, prefix + random.choice(PATHS), **random.choice(STEPS))
            for name in ("visible", "enabled")
            if random.random() < 0.3
        }

    button = ui.Button(
        name="pick",
        on_click=FunctionHandler.of(army.pick, ui.item),
        ignore_parent_groups=random.random() < 0.3,
        **switches(),
    )
    return ui.List(
        ui.bind(army, field),
        ui.Row(button, **switches()),
        name="list",
        sort_by=random.choice([None, prefix + random.choice(PATHS)]),
        descending=random.random() < 0.5,
        limit=random.choice([None, 3, 5]),
    )


def shuffle_army(random, army, units, player):
    for unit in units:
        unit.stats = Stats(random.randrange(3), random.choice(["", "a", "b"]))
        unit.is_ready, unit.leader = random.random() < 0.7, random.choice([None, *units])
        unit.owner = random.choice([player, player, None])
        unit.audience = random.choice([None, None, None, []])
    army.line, army.crowd = random.sample(units, 6), set(random.sample(units, 6))
    army.kills = dict.fromkeys(random.sample(units, 6), 1)


@pytest.mark.parametrize("seed", range(4))
def test_the_rows_that_the_server_accepts_are_those_that_the_client_offers(seed):
    random = Random(seed)
    sim, client, player = seated(Army)
    units = [sim.world.spawn(Unit()) for _ in range(8)]
    offers = 0

    def is_accepted(token, unit):
        try:
            use(sim, client, token, unit=unit.id)
        except RpcError:
            return False
        return True

    for _ in range(50):
        shuffle_army(random, sim.world, units, player)
        player.show("army", random_list(random, sim.world))
        sim.advance(0.2)
        rows = client.ui.find("list")
        buttons = [w for w in rows.walk() if w.name == "pick" and w.visible and w.enabled]
        token = rows.node.children[0].children[0].props["on_click"].token
        accepted = {unit.id for unit in units if is_accepted(token, unit)}
        assert accepted == {button._scope.handle.id for button in buttons}
        offers += len(accepted)
    assert 0 < offers < 50 * 6
