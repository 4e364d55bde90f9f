"""Every ```js, ```jsx and ```html block of the manual runs in Chromium, against its page's game.

A page's js blocks run in order, as one module. An import map stands in for a bundler.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from types import ModuleType

import pytest
from playwright.async_api import expect

from tests.browser.support import WEB
from tests.support.cli import thinkwheel
from tests.test_docs_commands import ROOT, all_blocks, blocks_of, game_of
from thinkwheel import World
from thinkwheel.transport.site import reply

pytestmark = pytest.mark.asyncio(loop_scope="session")

GAMES = {"browser.md": ROOT / "README.md"}
"""For a page that defines no game of its own."""
IMPORTS = {"thinkwheel": "/thinkwheel/index.js", "thinkwheel/browser": "/thinkwheel/browser.js"}
FRAME = f"""<!doctype html><link rel="icon" href="data:,">
<script type="importmap">{json.dumps({"imports": IMPORTS})}</script>"""
TAKEN_FOR_GRANTED = """
import * as sdk from "thinkwheel";
Object.assign(window, sdk, { url: "ws://127.0.0.1:8765" });
"""


@pytest.fixture
def open_example(start_server, open_page, monkeypatch):
    async def open_example(page, html):
        game = ModuleType("documented_game")
        monkeypatch.setitem(sys.modules, game.__name__, game)
        exec(game_of(GAMES.get(page.name, page)), vars(game))
        worlds = [c for c in vars(game).values() if c in World.__subclasses__()]
        server = await start_server(*worlds)
        text = re.sub(r"\b8765\b", str(server.port), FRAME + html)
        example = reply(text, "text/html; charset=utf-8")
        server._site.routes.append(lambda path, _: example if path == "/example" else None)
        return await open_page(server, "/example")

    return open_example


async def run_scripts(open_example, page, source):
    html = f"""<div id="game" style="height: 100px"></div>
        <script>ended = new Promise((...ends) => [window.done, onerror] = ends)</script>
        <script type="module">{TAKEN_FOR_GRANTED}{source}; done()</script>"""
    tab = await open_example(page, html)
    await tab.evaluate("ended")


@pytest.mark.parametrize("page", sorted({b.page for b in all_blocks({"js"})}), ids=lambda p: p.name)
async def test_the_scripts_run(open_example, page):
    await run_scripts(open_example, page, "".join(b.text for b in blocks_of(page, {"js"})))


@pytest.mark.parametrize("block", all_blocks({"html"}), ids=str)
async def test_the_pages_show_the_game(open_example, block):
    tab = await open_example(block.page, block.text)
    await tab.get_by_role("button", name="Ouch").wait_for(state="attached")


def bundled(source, folder):
    """With React's development build, in which StrictMode runs each effect twice."""
    assert thinkwheel("npm", "--no-types", "--output", str(folder / "sdk.tgz")).code == 0
    with tarfile.open(folder / "sdk.tgz") as packed:
        packed.extractall(folder / "node_modules", filter="data")
    (folder / "node_modules/package").rename(folder / "node_modules/thinkwheel")
    command = [shutil.which("esbuild", path=WEB / "node_modules/.bin"), "--bundle"]
    command += ["--loader=jsx", "--jsx=automatic"]
    environment = os.environ | {"NODE_PATH": str(WEB / "node_modules")}
    return subprocess.check_output(command, input=source, text=True, cwd=folder, env=environment)


@pytest.mark.usefixtures("node")
@pytest.mark.parametrize("block", all_blocks({"jsx"}), ids=str)
async def test_the_react_app_is_one_player_through_a_reload(open_example, block, tmp_path):
    app = bundled(block.text, tmp_path)
    tab = await open_example(block.page, f'<div id="root"></div><script>{app}</script>')
    await tab.get_by_role("button", name="Ouch").click()
    await expect(tab.get_by_role("listitem")).to_have_text(["Health 98 Ouch"])
    await tab.reload()
    await expect(tab.get_by_role("listitem")).to_have_text(["Health 98 Ouch"])
