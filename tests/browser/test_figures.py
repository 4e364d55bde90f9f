"""Charts, heat maps and downloads, on the served page."""

import random

import pytest

from tests.browser.support import click, joined, until
from tests.browser.test_maps import SET_UP, picture
from tests.support import figures

pytestmark = pytest.mark.asyncio(loop_scope="session")

NO_GESTURE = """Object.defineProperty(navigator, "userActivation", {value: {isActive: false}})"""


async def test_a_player_sees_paints_and_downloads(start_server, open_page):
    server = await start_server(figures.Paddock)
    page = await open_page(server)
    await joined(page)
    await page.evaluate(SET_UP)
    (world,) = server.worlds
    figures.check_fresh(await picture(page))
    await page.get_by_role("img", name="Sheep. Line chart. 2 values, from 5 to 5").wait_for()

    world.counts = [0, 10]
    await page.mouse.move(101, 101)
    await page.mouse.down()
    await page.mouse.move(399, 299)
    await page.mouse.up()
    await until(page, "client.world.heat.get(129, 69) && client.world.counts[1] === 10")
    figures.check_changed(await picture(page))

    async with page.expect_download() as started:
        await click(page, "export")
    file = await started.value
    assert file.suggested_filename == "_run.csv"
    assert (await file.path()).read_bytes().decode() == "day,sheep\n0,Ελλάδα\n"


async def test_a_file_that_follows_no_click_waits_for_one(start_server, open_page):
    server = await start_server(figures.Paddock)
    page = await open_page(server, init_script=NO_GESTURE)  # Playwright's scripts count as clicks
    player, data, saved = await joined(page), random.Random(1).randbytes(3_000_000), []
    page.on("download", lambda file: saved.append(file.suggested_filename))
    (world,) = server.worlds
    world.players[player].download("<b>unwanted.html", "")
    world.players[player].download("big.bin", data)
    await page.get_by_text("The game offers you big.bin.").wait_for()
    await page.get_by_role("button", name="Discard").first.click()
    async with page.expect_download() as started:
        await page.get_by_role("button", name="Save").click()
    assert (await (await started.value).path()).read_bytes() == data
    assert saved == ["big.bin"] and await page.get_by_role("log").inner_text() == ""


async def test_the_note_of_a_saved_file_keeps_off_the_corners_and_goes_at_a_press(
    start_server, open_page
):
    server = await start_server(figures.Paddock)
    page = await open_page(server)
    await joined(page)
    await click(page, "export")
    await page.get_by_text("is in your downloads").wait_for()
    note, window = await page.get_by_role("log").bounding_box(), page.viewport_size
    assert note["x"] + note["width"] / 2 == pytest.approx(window["width"] / 2, abs=1)
    assert note["y"] + note["height"] == pytest.approx(window["height"], abs=1)
    await page.mouse.click(1, 1)
    assert await page.get_by_role("log").inner_text() == ""


async def test_a_page_builds_its_own_chart(start_server, open_page):
    page = await open_page(await start_server(figures.Paddock))
    await joined(page)
    await page.evaluate(SET_UP)
    told, width, *errors = await page.evaluate("""() => {
      const chart = ui.Chart({Mine: new Float32Array([1, NaN, 3])}, {name: "c", kind: "bar"});
      const tiles = ui.Tiles(ui.bind(game.client.world, "heat"), {name: "t", tileSize: 2});
      game.ui.show("mine", ui.Column(chart, tiles));
      const errors = [
        () => ui.Chart("abc"), () => ui.Chart([], {yRange: [2, 1]}), () => ui.Tiles([]),
      ].map((make) => { try { make(); } catch (error) { return error.name; } });
      return [game.ui.find("c").text, game.ui.find("t").size[0], ...errors];
    }""")
    assert (told, width) == ("Bar chart. Mine: 1, 3.", 260)
    assert errors == ["TypeError", "RangeError", "TypeError"]
