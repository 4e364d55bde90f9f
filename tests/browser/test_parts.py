"""A page fetches the code for prediction, maps, swarms and charts only if its game uses them."""

import re
import shutil
import subprocess

import pytest
from playwright.async_api import expect

from tests.browser.support import WEB, joined, until
from thinkwheel import Spatial, World, rpc, ui

pytestmark = pytest.mark.asyncio(loop_scope="session")

LATE = re.compile(r"prediction/|maps/(?!cells)|controls/(chart|tiles|points)")
CHART = ui.Chart([1, 2], name="plot")


class Track(World):
    pass


class Runner(Spatial):
    @rpc(predicted=True)
    def step(self, go: bool) -> None:
        self.x += go


async def fetched(page):
    urls = await page.evaluate("performance.getEntriesByType('resource').map(({name}) => name)")
    return {url.partition("/thinkwheel/")[2] for url in urls if url.endswith(".js")}


def world_without_prediction():
    """A world declares the classes of its module, and this one has none."""
    return type("Bare", (World,), {"__module__": "tests.browser.support"})


async def test_the_page_preloads_what_it_runs_and_fetches_a_part_when_it_is_shown(
    start_server, open_page
):
    server = await start_server(world_without_prediction())
    page = await open_page(server)
    player = await joined(page)
    hints = await page.evaluate("[...document.querySelectorAll('link')].map(({href}) => href)")
    first = await fetched(page)
    assert first == {url.partition("/thinkwheel/")[2] for url in hints if url.endswith(".js")}
    assert "session.js" in first and not any(map(LATE.search, first))

    server.worlds[0].players[player].show("a", CHART)
    await until(page, "client.ui.findAll('plot').length")
    late = {"ui/controls/chart.js", "ui/controls/chart_data.js", "ui/palette.js"}
    assert await fetched(page) - first == late


async def test_a_part_that_cannot_be_fetched_is_named_and_a_reload_resumes(start_server, open_page):
    server = await start_server(world_without_prediction())
    page = await open_page(server)
    player = await joined(page)
    await page.route("**/chart_data.js", lambda route: route.abort())
    server.worlds[0].players[player].show("a", CHART)
    await expect(page.get_by_role("status")).to_contain_text(
        "the code for charts did not load; reload the page"
    )
    page.errors.clear()
    await page.unroute("**/chart_data.js")
    await page.reload()
    assert await joined(page) == player
    assert await page.evaluate("game.ui.find('plot').constructor.name") == "Chart"


@pytest.mark.usefixtures("node")
async def test_a_bundler_splits_the_parts_off_and_the_page_finds_them(
    start_server, open_page, tmp_path
):
    entry = f"import {{ mount }} from {(WEB / 'src/browser.js').as_posix()!r};"
    (tmp_path / "app.js").write_text(entry + "window.game = mount(document.body, {url: '/'});")
    esbuild = shutil.which("esbuild", path=WEB / "node_modules/.bin")
    flags = "--bundle", "--splitting", "--format=esm", "--outdir=out"
    subprocess.run([esbuild, "app.js", *flags], cwd=tmp_path, check=True)  # noqa: ASYNC221
    sources = set()

    async def send(route):
        file = tmp_path / "out" / route.request.url.rpartition("/")[2]
        sources.update(re.findall(r"^// .*/src/(.+\.js)$", file.read_text("utf-8"), re.MULTILINE))
        await route.fulfill(path=file)

    server = await start_server(Track)
    page = await open_page(server, "/blank")
    await page.route("**/out/*", send)
    await page.evaluate("import('/out/app.js').then(() => {})")
    player_id = await joined(page)
    player = server.worlds[0].players[player_id]
    assert {name.partition("/")[0] for name in sources if LATE.search(name)} == {"prediction"}
    runner = player.world.spawn(Runner(), owner=player)
    player.show("a", CHART)
    await until(page, f"client.ui.findAll('plot').length && client.entities.get({runner.id})")
    assert await page.evaluate(f"game.client.entities.get({runner.id}).predict({{go: true}})")
    assert "ui/controls/chart.js" in sources
