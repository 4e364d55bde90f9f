"""From `thinkwheel new` to an edit that shows on a page that was left open."""

import subprocess
import sys
from contextlib import AsyncExitStack

import pytest
from playwright.async_api import expect

from tests.browser.inspecting import DESK, choose, control, field, forgive_restarts, press
from tests.browser.support import click, drawn_text, joined, until
from tests.support.cli import thinkwheel
from tests.support.dev import dev_server, edit
from tests.test_docs_commands import ROOT, blocks_of
from thinkwheel_client import connect

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_an_open_page_comes_back_with_its_score_and_the_new_code(open_page, tmp_path):
    thinkwheel("new", tmp_path)
    async with dev_server(tmp_path / "game.py") as dev:
        page = await open_page(dev)
        player_id = await joined(page)
        await click(page, "coin")
        await until(page, "client.player.score > 0")
        score = await page.evaluate("game.client.player.score")
        assert f"Your score: {score}" in await drawn_text(page)

        edit(tmp_path / "game.py", "Your score: {}", "Loot: {}")
        await until(page, f"game.ui.update().some((command) => command.text == 'Loot: {score}')")
        assert await page.evaluate("game.client.playerId") == player_id
        await page.goto("about:blank")
    forgive_restarts(page)


async def test_following_the_tutorial_with_the_page_open(open_page, tmp_path):
    first, *steps, test = (block.text for block in blocks_of(ROOT / "docs/tutorial.md", {"python"}))
    game = tmp_path / "moles.py"
    game.write_text(first)
    drawn = "game.ui.update().some((command) => command.text?.includes('{}'))".format
    results = [
        ("on_create", "client.entities.of('Mole').length == 9"),
        ("on_join", drawn("Gardener")),
        ("on_create, Garden.on_join", drawn(" left")),
    ]
    async with dev_server(game) as dev:
        page = await open_page(dev)
        await joined(page)
        for step, (hooks, result) in zip(steps, results, strict=True):
            game.write_text(f"{game.read_text()}\n\n{step}")
            assert f"already: Garden.{hooks}.\n" in await dev.said("Press r to restart")
            assert "Traceback" not in await dev.restart_worlds()
            await until(page, result)

        edit(game, "class Garden(", "class Lawn(")
        await dev.said("or press r")
        await dev.restart_worlds()
        await until(page, "client.world.className == 'Lawn'")
        await page.goto("about:blank")
    forgive_restarts(page)

    edit(game, "class Lawn(", "class Garden(")
    (tmp_path / "test_moles.py").write_text(test)
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload"]
    assert b"1 passed" in subprocess.run(command, cwd=tmp_path, capture_output=True).stdout  # noqa: ASYNC221


CLINIC = """\
from typing import Annotated
from msgspec import Meta
from thinkwheel import Entity, World

class Patient(Entity):
    pulse: int = 0

    def heal(self, amount: Annotated[int, Meta(le=100)] = 5) -> int:
        return amount

    def think(self):
        self.pulse += typo
        self.set_next_think(self.world.time)

class Clinic(World):
    def on_create(self):
        self.spawn(Patient()).set_next_think(self.time)
"""


async def test_the_inspector_keeps_its_place_its_pause_and_its_form(open_page, tmp_path):
    game = tmp_path / "game.py"
    game.write_text(CLINIC)
    async with dev_server(game) as dev, AsyncExitStack() as stack:
        for name in "cab":
            await stack.enter_async_context(connect(dev.url, name=name))
        player = await open_page(dev, "/?name=d")
        await dev.said("Patient#2 failed, and has stopped until the next reload")
        page = await open_page(dev, "/inspector/", **DESK)
        title, clock = page.get_by_role("heading", level=1), page.locator(".clock").first
        await page.get_by_role("button", name="Clinic d").click()
        await expect(title).to_have_text("Clinic d")
        await page.locator('.rows [data-entity="2"]').click()
        await page.reload()
        await expect(page.get_by_role("heading", name="Patient#2")).to_be_visible()
        await expect(title).to_have_text("Clinic d")
        await choose(page, "function", "", "heal")
        await control(page, "amount").fill("150")
        await press(page, "Pause")
        await expect(page.get_by_role("button", name="Resume")).to_be_visible()
        tick = await clock.inner_text()

        renamed = "class Ward(World):\n    migrations = {'Clinic': 'Ward'}"
        mended = CLINIC.replace("typo", "7").replace("le=100", "le=200")
        game.write_text(mended.replace("class Clinic(World):", renamed))
        await expect(title).to_have_text("Ward d")
        await until(player, "client.status == 'connected' && client.world.className == 'Ward'")
        listed = page.locator(".worlds .line:first-child")
        await expect(listed).to_have_text([f"Ward {name}" for name in "abcd"])
        await expect(page.get_by_text("≤ 200")).to_be_visible()
        await press(page, "Execute")
        await expect(control(page, "Result")).to_contain_text("150")
        await expect(clock).to_have_text(tick)
        await press(page, "+10")
        await expect(field(page, "pulse")).to_have_text("pulse70")
        await player.goto("about:blank")
    for each in (page, player):
        await each.close()
        forgive_restarts(each)
