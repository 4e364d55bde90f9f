"""The savanna, on the stock page: a teacher with a mouse, and a pupil with a phone."""

import pytest

from tests.browser.support import click, drawn_text, joined, swipe, until
from thinkwheel.examples.savanna import FENCE, Savanna

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_a_class(start_server, open_page):
    server = await start_server(Savanna, seed=1)
    world = await server.open(Savanna)
    world.set_pace(True, 1)
    day = world.day
    teacher = await open_page(server)
    await joined(teacher)
    phone = {"viewport": {"width": 390, "height": 700}, "has_touch": True, "is_mobile": True}
    pupil = await open_page(server, **phone)
    await joined(pupil)

    await until(pupil, "client.entities.of('Grazers')[0].ids.length > 0")
    await pupil.touchscreen.tap(195, 520)
    await until(pupil, "client.player.tag")
    texts = await drawn_text(pupil)
    assert {"Paused", "Let go"} <= {*texts} and "Step" not in texts

    await click(pupil, "Fence")
    await until(pupil, "client.player.tool === 'Fence'")
    await swipe(pupil, [(195, 520)], [(250, 520)])
    await until(teacher, f"client.world.tileMap.cover.get(128, 106) === {FENCE}")

    await click(teacher, "Step")
    await until(pupil, f"client.world.day === {day + 1}")
    async with teacher.expect_download() as offered:
        await click(teacher, "Download CSV")
    lines = (await (await offered.value).path()).read_text().splitlines()
    assert lines[0].startswith("day,grazers,hunters,") and lines[1:] == [*world.log]
