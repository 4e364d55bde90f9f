"""In a real page, through lag: shots meet what is drawn, and emissions show."""

import pytest

from tests.browser.support import joined, until
from thinkwheel import Circle, Spatial, World, rpc, server_only, ui
from thinkwheel.serving.server import Server
from thinkwheel.transport.settings import Settings

pytestmark = pytest.mark.asyncio(loop_scope="session")


class Duck(Spatial):
    shape = Circle(12)
    look = ui.Flash("quack", on="hit", seconds=1)

    def think(self):
        self.x += 7 if self.world.tick // 20 % 2 else -7
        self.set_next_think(self.world.time)


class Gun(Spatial):
    hits: int = 0
    shots: int = 0

    @rpc(predicted=True)
    def step(self, aim: float, fire: bool) -> None:
        if fire:
            self.emit("shot")
            self.shoot(aim)

    @server_only
    def shoot(self, aim: float) -> None:
        self.shots += 1
        if hit := self.world.raycast((aim, -50), (aim, 50), seen_by=self.owner):
            self.hits += 1
            hit.entity.emit("hit")


class Booth(World):
    tick_rate = 30

    def on_create(self):
        self.spawn(Duck()).think()

    def on_join(self, player):
        self.spawn(Gun(), owner=player)


FIRE = """(beside) => {
    const [[duck], [gun]] = ["Duck", "Gun"].map((kind) => game.client.entities.of(kind));
    let left = 20;
    game.client.steer(gun, () => ({ fire: left-- > 0, aim: duck.interpolated("x") + beside }));
}"""
COUNT = """window.emitted = { shot: 0, hit: 0 };
    game.client.onEmit((entity, name) => {
        emitted[name]++;
        window.isShown ||= game.ui.update().some(({ text }) => text === "quack");
    }); null"""


async def test_shots_at_what_is_drawn_hit_and_those_beside_it_miss(open_page):
    async with Server([Booth], Settings(port=0, lag=0.15)) as server:
        world, page = await server.open(Booth), await open_page(server)
        await joined(page)
        await page.evaluate(COUNT)
        [gun] = world.entities.of(Gun)
        await until(page, f"client.tick > {world.tick + 10}")
        for beside, least, most in ((10, 0.8, 1), (14, 0, 0.2)):  # a busy machine drops frames
            gun.hits = gun.shots = 0
            shots = await page.evaluate("emitted.shot")
            await page.evaluate(FIRE, beside)
            await until(page, f"emitted.shot === {shots + 20}")
            await until(page, f"client.tick > {world.tick + 15}")
            assert least <= gun.hits / gun.shots <= most
        assert await page.evaluate("[emitted.shot, isShown]") == [40, True]
        await page.close()
