"""A whole game: a think, a replicated field, an rpc, and a click that runs a handler."""

import asyncio
from typing import Annotated

from msgspec import Meta

from tests.support.workers import PATIENCE
from thinkwheel import FunctionHandler, OwnerOnly, Player, Spatial, World, rpc, serve, ui
from thinkwheel.testing import Simulation
from thinkwheel_client import connect
from thinkwheel_client.ui import draw


class Blob(Spatial):
    health: int = 100
    energy: OwnerOnly[int] = 0
    look = ui.Image(color="#3c6", size=(24, 24))

    def on_spawn(self) -> None:
        self.set_next_think(self.world.time)
        self.add_think_ctx("heal", self.heal, self.world.time + 5)

    def think(self) -> None:
        self.energy += 1
        self.set_next_think(self.world.time + 1)

    def heal(self) -> None:
        self.health = min(100, self.health + 10)
        self.set_next_think_ctx("heal", self.world.time + 5)

    @rpc(who="anyone")
    def hit(self, damage: Annotated[int, Meta(ge=1, le=10)] = 1) -> int:
        self.health -= damage
        return self.health


class Arena(World):
    tick_rate = 20

    def on_join(self, player: Player) -> None:
        blob = self.spawn(Blob(x=self.random.uniform(0, 500)), owner=player)
        player.show("hud", ui.Canvas(ui.Column(
            ui.Text(ui.bind(blob, "health")),
            ui.Button("Ouch", name="ouch", on_click=FunctionHandler.of(blob.hit, damage=3)),
        )))  # fmt: skip


async def test_over_websockets():
    async with serve(Arena, port=0) as server, connect(server.url, world="Arena") as client:
        blob = client.entities.of("Blob")[0]
        left = await blob.call("hit", damage=2)
        assert blob.health == left == 98
        client.ui.resize(800, 600)
        client.ui.update()
        x, y = client.ui.find("ouch").screen_center
        client.ui.pointer_down(x, y)
        client.ui.pointer_up(x, y)

        was_hurt = asyncio.Event()
        client.on_change(lambda _, before: "health" in before and was_hurt.set())
        await asyncio.wait_for(was_hurt.wait(), PATIENCE)
        assert blob.health == server.worlds[0].entities[blob.id].health == 95
        drawn = client.ui.update()
        assert [each.text for each in drawn if isinstance(each, draw.Text)] == ["95", "Ouch"]
        (body,) = [each for each in drawn if getattr(each, "color", 0) == (0x33, 0xCC, 0x66, 255)]
        assert (body.width, body.height) == (24, 24)


def test_in_virtual_time():
    sim = Simulation(Arena, seed=1)
    client = sim.join()
    sim.advance(3600)
    blob = client.entities.of("Blob")[0]
    assert blob.energy == 3601
    assert sim.call(client, FunctionHandler.of(sim.world.entities[blob.id].hit, damage=2)) == 98
