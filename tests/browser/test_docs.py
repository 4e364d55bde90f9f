"""Every ```js and ```html block of the manual runs in Chromium, against the game that it is about.

A page's js blocks run in order, as one module. An import map stands in for a bundler.
"""

import json
import re
import sys
from types import ModuleType

import pytest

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
// What React asks of a store.
window.useSyncExternalStore = (subscribe, snapshot) => {
  subscribe(() => {})();
  if (snapshot() !== snapshot()) throw new Error("the snapshot is not stable");
  return snapshot();
};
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
