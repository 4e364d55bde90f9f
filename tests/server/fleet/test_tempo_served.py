"""Pause and speed on a real loop: neighbours, the inspector, a move and a reload."""

from math import inf

from tests.server.inspector.support import visit
from tests.support.dev import dev_server, edit
from tests.support.workers import eventually
from thinkwheel import Entity, Limits, World, rpc, serve


class Mill(Entity):
    def think(self):
        self.world.turns += 1
        self.set_next_think(self.world.time)


class Race(World):
    tick_rate = 50
    turns: int = 0
    naps: int = 0

    def on_create(self):
        for _ in range(20):
            self.spawn(Mill()).set_next_think(self.time)

    async def doze(self):
        while True:
            await self.sleep(1)
            self.naps += 1

    @rpc(who="anyone")
    def halt(self) -> int:
        self.paused = True
        return self.tick


async def test_a_world_at_full_speed_leaves_room_for_its_neighbour_and_its_clients(crowd):
    async with serve(Race, port=0, dev=True) as server:
        fast, steady = await server.open(Race), await server.open(Race, "steady")
        client = await crowd.join(server, "Race", name="main")
        async with visit(server.port) as page:
            frames = []
            client.on_frame(lambda: frames.append(client.tick))
            fast.start_task(fast.doze())
            first, began, fast.time_scale = fast.tick, steady.tick, inf
            await eventually(lambda: client.world.naps > 40 and steady.tick > began + 10)
            tick = await client.world.call("halt")
            assert len(frames) < (tick - first) / 2 and fast.tick == tick
            assert (fast.turns, fast.naps) == (20 * (tick - 1), (tick - first) // 50)
            await page.until(lambda view: view["tempo"] == "paused by the game, full speed")


async def test_a_world_moves_to_another_worker_at_full_speed_and_while_paused(postgres_url):
    limits = Limits(tick_seconds=1e-9)  # every tick yields, and so a drain must wait for its end
    async with serve(Race, port=0, store=postgres_url, limits=limits) as old:
        fast, still = await old.open(Race), await old.open(Race, "still")
        async with serve(Race, port=0, store=postgres_url) as new:
            fast.time_scale, still.paused, tick = inf, True, still.tick
            await eventually(lambda: fast.tick > 200)
            await old.close()
            await eventually(lambda: len(new.worlds) == 2)
            fast, still = sorted(new.worlds, key=lambda world: world.name)
            assert (old.unsaved, fast.time_scale, still.paused, still.tick) == ([], inf, True, tick)
            await eventually(lambda: fast.tick > 1000)
            await fast.sleep(0)
            assert fast.turns == 20 * (fast.tick - 1)


GAME = """
from thinkwheel import World

class Lesson(World):
    version: int = 1

    def on_create(self):
        self.paused, self.time_scale = True, 3
        self.run_ticks(41)

    def on_restore(self):
        self.version = 1
"""


async def test_a_pause_outlasts_a_reload(tmp_path, crowd):
    (game := tmp_path / "lesson.py").write_text(GAME)
    async with dev_server(game) as dev:
        client = await crowd.join(dev, "Lesson")
        await eventually(lambda: client.tick == 42)
        edit(game, "self.version = 1", "self.version = 2")
        await eventually(lambda: client.world.version == 2)
        assert (client.clock.paused, client.clock.time_scale, client.tick) == (True, 3, 42)
