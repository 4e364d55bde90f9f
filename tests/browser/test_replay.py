"""The page of `thinkwheel replay`."""

import asyncio
import re
import shutil
from contextlib import AsyncExitStack

import pytest
import pytest_asyncio
from playwright.async_api import expect

from tests.browser.support import drag
from tests.server.replay.heist import MARKUP, Heist, record_heist
from thinkwheel import Recording
from thinkwheel.replay.serving import ReplayServer
from thinkwheel.replay.timeline import Timeline
from thinkwheel.testing import Simulation

pytestmark = pytest.mark.asyncio(loop_scope="session")

DESKTOP = {"viewport": {"width": 900, "height": 560}}
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def heist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("heist")
    return folder, *record_heist(folder)


@pytest_asyncio.fixture(loop_scope="session")
async def serve_replay():
    async def start(folder, **changes):
        timeline = Timeline(Recording.open(folder))
        vars(timeline).update(changes)
        return await stack.enter_async_context(ReplayServer(timeline, 0))

    async with AsyncExitStack() as stack:
        yield start


async def until(page, condition):
    """Of the SDK's `client`, the `texts` that it draws, and the playback's `status`."""
    await page.wait_for_function(f"""() => {{
        window.replay?.ready.then((client) => (window.client = client));
        if (!window.client) return false;
        const {{ status }} = replay.remote;
        const texts = client.ui.update().flatMap((command) => command.text ?? []);
        return {condition};
    }}""")


async def test_it_plays_and_the_keys_and_the_timeline_move_it(heist, serve_replay, open_page):
    page = await open_page(await serve_replay(heist[0]), **DESKTOP)
    await until(page, "client.entities.of('Thief').length > 0")  # by itself
    await page.keyboard.press("End")
    await until(page, "client.world.said === 'bye' && !status.isPlaying")
    await page.keyboard.press("Home")
    await until(page, "client.world.said === '' && status.position === 0")

    slider = page.get_by_role("slider", name="Position")
    await slider.click()  # in the middle
    await until(page, "client.entities.of('Thief').length === 2 && client.tick === status.tick")
    tick = await page.evaluate("client.tick")
    for key, ticks in (("ArrowRight", 1), ("ArrowRight", 2), ("ArrowLeft", 1)):
        await page.keyboard.press(key)
        await expect(page.get_by_text(f"tick {tick + ticks}", exact=True)).to_be_visible()
        await until(page, f"client.tick === {tick + ticks}")
    await expect(slider).to_have_attribute("aria-valuetext", re.compile(f"tick {tick + 1}$"))
    for kind, count in (("joins", 2), ("leaves", 1), ("calls", 2), ("refusals", 1)):
        assert (await page.locator(f"path.{kind}").get_attribute("d")).count("M") == count

    for key in "++ ":
        await page.keyboard.press(key)
    await expect(page.get_by_label("Speed")).to_have_value("4")
    await until(page, "client.world.said === 'bye' && !status.isPlaying")
    await page.keyboard.press("j")
    await until(page, "status.position === 0")


async def test_a_link_opens_a_moment_through_a_players_eyes(heist, serve_replay, open_page):
    folder, ann, bob = heist
    server, sent, received = await serve_replay(folder), [], []
    page = await open_page(server, f"/#at=1.20&eyes={ann}", **DESKTOP)
    await until(page, "texts.includes('Ann on screen') && status.moment === '1.20'")
    assert await page.evaluate("client.entities.of('Thief').map((t) => t.label)") == [
        "Ann in sight"
    ]
    await page.keyboard.press("e")
    await until(page, "texts.includes('Bob on screen') && !texts.includes('Ann on screen')")
    await expect(page).to_have_url(re.compile(f"#at=1.20&eyes={bob}$"))

    # Markup is text: on the canvas, among the inputs, and among the entities.
    await until(page, "texts.some((text) => text.includes('<img'))")
    await expect(page.get_by_role("listitem").filter(has_text=MARKUP)).to_contain_text("Bob #")
    await expect(page.get_by_text("refused: crooks are not polite")).to_be_visible()
    await page.get_by_role("button", name="Entities").click()
    await page.get_by_text("Heist", exact=False).last.click()
    await expect(page.get_by_role("definition")).to_contain_text(["<img src=x"])
    assert await page.locator("img").count() == 0

    # The link is sent no secret of Ann's. Its screen scrolls, and fires nothing.
    other = await open_page(server, "/#at=1.1&eyes=everything")
    page.on("websocket", lambda socket: socket.on("framesent", lambda data: sent.append(data)))
    page.on("websocket", lambda socket: socket.on("framereceived", lambda f: received.append(f)))
    await page.reload()
    await until(page, "texts.includes('Bob on screen')")
    assert b"Bob in pocket" in b"".join(received)
    assert not re.search(b"Ann (in|as|on)", b"".join(received))
    box = await page.locator("canvas").first.bounding_box()
    for name in ("hi", "scroll"):
        x, y = await page.evaluate("(name) => client.ui.find(name).screenCenter", name)
        await page.mouse.click(box["x"] + x, box["y"] + y)
    await page.mouse.wheel(0, 100)
    await until(page, "client.ui.find('scroll').offset[1] > 0")
    assert sent and not any(data[1:2] == b"\1" for data in sent)  # no Call

    await page.keyboard.press("Home")
    await expect(page.get_by_text(f"Bob #{bob} is not in the world now.")).to_be_visible()
    await page.get_by_role("button", name="Go to the join").click()
    await until(page, "status.presence === 'here'")
    await until(other, "status.moment === '1.1' && status.eyes === null")


async def test_a_question_and_the_lists_follow_the_eyes(heist, serve_replay, open_page):
    folder, ann, _ = heist
    page = await open_page(await serve_replay(folder), f"/#at=1.9999&eyes={ann}", **DESKTOP)
    await expect(page.get_by_role("note", name="Open question")).to_have_text(MARKUP * 2)
    await page.get_by_label("Which inputs").select_option("player")
    rows = page.locator(".inputs button")
    await expect(rows).to_contain_text(["joined", "bye"])
    await expect(rows).to_have_count(2)
    await rows.first.click()
    await expect(page.get_by_role("note", name="Open question")).to_be_hidden()
    await page.keyboard.press(" ")  # which is not for the row that was clicked
    await until(page, "status.position > 0.3")

    await page.get_by_role("button", name="Entities").click()
    await page.get_by_label("Find entities").fill("thief")
    await expect(page.locator("summary")).to_have_text([re.compile("Thief")])


async def test_what_a_crash_undid_is_marked(serve_replay, open_page, tmp_path):
    sim = Simulation(Heist, record=tmp_path, saves=True)
    ann = sim.join()
    sim.run(ann.player.call("say", text="kept"))
    sim.advance(2)
    sim.store.commit_seconds = 99
    sim.advance(2)
    sim.run(ann.player.call("say", text="lost"))
    sim.step()
    sim.store.commit_seconds = 0
    sim.crash()
    sim.advance(1)
    page = await open_page(await serve_replay(tmp_path), "/#at=1.1", **DESKTOP)
    undone = page.get_by_role("listitem").filter(has_text="undone")
    await expect(undone).to_have_text([re.compile("lost")])
    await undone.click()
    await expect(page.get_by_text("Undone: a crash took the world back")).to_be_visible()


async def test_the_view_of_everything_pans_and_zooms_and_stays_so(heist, serve_replay, open_page):
    page = await open_page(await serve_replay(heist[0]), "/#at=1.20", **DESKTOP)
    place = "client.ui.find('thief', client.entities.of('Thief')[0].id).screenCenter[0]"
    await until(page, "client.entities.of('Thief').length === 2")
    start = await page.evaluate(place)
    assert 0 < start < 300
    await drag(page, (300, 300), (400, 300))
    await until(page, f"Math.abs({place} - {start} - 100) < 2")
    await page.keyboard.press("ArrowLeft")  # which takes a new snapshot
    await until(page, "status.moment === '1.19' && client.tick === status.tick")
    assert await page.evaluate(place) == pytest.approx(start + 100, abs=2)
    await page.mouse.wheel(0, -400)
    await until(page, f"{place} < {start}")
    await page.get_by_role("button", name="Center").click()
    await until(page, f"Math.abs({place} - {start}) < 2")


async def test_on_a_phone_it_fits_and_tells_of_what_is_missing(
    heist, serve_replay, open_page, tmp_path
):
    [part] = shutil.copytree(heist[0], tmp_path / "cut").glob("*/*.twr")
    await asyncio.to_thread(part.write_bytes, part.read_bytes()[:-5])
    server = await serve_replay(part.parent, assets=f"/elsewhere/{MARKUP}")
    page = await open_page(server, "/#at=1.20", **PHONE)
    await expect(page.get_by_text("This recording is damaged")).to_contain_text("is cut off")
    await expect(page.get_by_text("No images or sounds")).to_contain_text(MARKUP)
    await until(page, "texts.includes('sheet.png')")  # in place of the image
    assert await page.evaluate("document.documentElement.scrollWidth") == 360
    await page.get_by_role("button", name="Step forward").tap()
    await until(page, "status.moment === '1.21'")
    await server.__aexit__()
    await expect(page.get_by_text("The replay has stopped.")).to_be_visible()
    page.errors[:] = [each for each in page.errors if not re.search("404|WebSocket", each)]
