"""The inspector's page, driven as a developer would."""

import json
import re
import time

import pytest
from playwright.async_api import expect

from tests.browser.inspecting import DESK, choose, control, field, forgive_restarts, press, select
from tests.server.inspector.support import TOKEN
from tests.server.inspector.tower import Area, Element, Goblin, Spot, Tower, Ward, Wizard
from tests.support.ports import reserved_port
from tests.support.workers import Workers
from thinkwheel import Entity, FunctionHandler, World
from thinkwheel_client import connect

pytestmark = pytest.mark.asyncio(loop_scope="session")

MARKUP = '<img src=x onerror="throw 1"></b>&amp;'


async def test_looking_pausing_and_stepping(start_server, open_page):
    server = await start_server(Tower, dev=True)
    page = await open_page(server, "/inspector", **DESK)
    await expect(page.get_by_text("No world is running here")).to_be_visible()
    world = await server.open(Tower, MARKUP)
    wizard, goblin = world.entities[2], world.spawn(Goblin(name=MARKUP, health=3))
    for _ in range(150):
        world.spawn(Goblin())
    await expect(page.get_by_role("heading", level=1)).to_have_text(f"Tower {MARKUP}")

    await select(page, wizard)
    await expect(field(page, "seed")).to_contain_text("18446744073709551615ServerOnly")
    await expect(page.locator(".think").first).to_contain_text("meditate(gain=2)")
    async with connect(server.url, name=MARKUP) as client:
        await client.entities[2].call("meditate", gain=27)
        await expect(control(page, "Costliest calls")).to_contain_text("Wizard.meditate")
        await expect(field(page, "mana")).to_contain_text("77")
        await expect(page.locator(".players")).to_contain_text(f"#{client.player_id}")
        await expect(control(page, "Costliest thinks")).to_contain_text("Goblin.wander")

    await control(page, "Search entities").fill("goblin")
    await expect(control(page, "Entities")).to_contain_text("100 of 154")
    await press(page, "Next page")
    await expect(page.locator(".rows > button")).to_have_count(54)
    await control(page, "Search entities").fill("health<abc")
    await expect(page.get_by_text("health< needs a number")).to_be_visible()
    await control(page, "Search entities").fill(repr(goblin))
    await expect(page.locator(".rows > button")).to_have_count(1)
    await select(page, goblin)
    await expect(field(page, "name")).to_contain_text(json.dumps(MARKUP))
    assert await page.locator("img").count() == 0

    await press(page, "Pause")
    await expect(page).to_have_title(re.compile("^Paused"))
    tick = world.tick
    await press(page, "Step")
    await press(page, "+10")
    await expect(page.locator(".clock").first).to_have_text(f"tick {tick + 11:,}")
    goblin.despawn()
    await expect(control(page, "Details")).to_contain_text("has despawned")
    await page.reload()  # which lets the world go
    await expect(page.locator(".clock").first).not_to_have_text(f"tick {tick + 11:,}")


async def test_each_widget_gives_its_value(start_server, open_page):
    server = await start_server(Tower, dev=True)
    world = await server.open(Tower)
    wizard, page = world.entities[2], await open_page(server, "/inspector/", **DESK)
    await expect(control(page, "target")).to_have_value("Tower#1")
    await control(page, "class").select_option("Wizard")
    await choose(page, "function", "bolt", "blast")
    await choose(page, "target", "", "Wizard#2")
    await expect(control(page, "power")).to_have_value("3")
    await expect(control(page, "element")).to_have_value("FROST")
    await expect(control(page, "color swatch")).to_have_value("#ff8800")
    await expect(page.get_by_text("victim: choose a Goblin")).to_be_visible()
    await choose(page, "victim", "snag", "Goblin#4")
    await control(page, "power").fill("11")
    await expect(page.get_by_text("power: expected 1 to 10")).to_be_visible()
    await expect(page.get_by_role("button", name="Execute")).to_be_disabled()
    await control(page, "power slider").fill("6")
    await control(page, "power").press("ArrowUp")
    await control(page, "element").select_option("STORM")
    await control(page, "loud").uncheck()
    await control(page, "color swatch").fill("#102030")
    await press(page, "Execute")
    await expect(control(page, "Result")).to_contain_text(
        f"damage7victimGoblin#4element{Element.STORM}"
    )
    assert (world.entities[4].health, wizard.scratch) == (93, (False, "#102030"))

    await choose(page, "function", "ench", "enchant")
    await control(page, "area.centre.x").fill("1e20")
    await control(page, "area.shape").select_option("'cone'")
    await press(page, "Add to route")
    await control(page, "route[1].x").fill("-2.5")
    await press(page, "Raise route[1]")
    await press(page, "Add to runes")
    await control(page, "runes[0][0]").fill("-9223372036854775807")
    await control(page, "runes[0][1]").fill(f"{MARKUP}\n🙂")
    await control(page, "VOID").check()
    await control(page, "seed").press("ArrowDown")
    await control(page, "chance").fill("0.5")
    await press(page, "Reset chance")
    await control(page, "then is set").check()
    await control(page, "then.class").select_option("Wizard")
    await choose(page, "then.function", "med", "meditate")
    await control(page, "extra").fill('{"__proto__": [9007199254740993, 1.0]}')
    await press(page, "Execute")
    await expect(control(page, "Result")).to_contain_text("18446744073709551614")
    expected = {
        "area": Area(Spot(1e20), "cone"),
        "route": [Spot(-2.5), Spot(1)],
        "runes": {-(2**63) + 1: f"{MARKUP}\n🙂"},
        "wards": Ward.HEAT | Ward.VOID,
        "seed": 2**64 - 2,
        "then": FunctionHandler.of(Wizard.meditate),
        "extra": {"__proto__": [2**53 + 1, 1.0]},
    }
    defaults = {"chance": 0.25, "reach": float("inf"), "note": None}
    assert wizard.scratch == expected | defaults

    await press(page, "Copy JSON")
    await expect(page.get_by_text("Copied")).to_be_visible()
    copied = await page.evaluate("navigator.clipboard.readText()")
    handler = FunctionHandler.of(Wizard.enchant, **expected)
    assert FunctionHandler.from_json(copied, [Wizard]) == handler
    await choose(page, "function", "", "fumble")
    await press(page, "Paste")
    await expect(control(page, "seed")).to_have_value("18446744073709551614")
    await control(page, "note is set").check()
    await press(page, "Execute")
    await expect(control(page, "Result")).to_contain_text("18446744073709551614")
    assert wizard.scratch == expected | defaults | {"note": ""}

    async with connect(server.url) as client:
        await choose(page, "function", "later", "greet_later")
        await control(page, "caller is set").check()
        await press(page, "Execute")
        await expect(control(page, "Result")).to_contain_text("caller: choose a Player")
        await choose(page, "caller", "", f"Player#{client.player_id}")
        await press(page, "Execute")
        await expect(control(page, "Result")).to_contain_text(f"Player#{client.player_id}")


async def test_editing_stored_handlers_with_a_token_across_a_restart(
    start_server, open_page, caplog
):
    server = await start_server(Tower, admin_token=TOKEN, port=reserved_port())
    wizard = (await server.open(Tower)).entities[2]
    page = await open_page(server, "/inspector/", **DESK)
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.on("websocket", lambda socket: urls.append(socket.url))
    await page.get_by_label("Admin token").fill("a guess")
    await press(page, "Open")
    await expect(page.get_by_text("That is not the admin token")).to_be_visible()
    await page.get_by_label("Admin token").fill(TOKEN)
    await press(page, "Open")

    await select(page, wizard)
    await field(page, "spells").get_by_role("button", name="Edit").click()
    await expect(control(page, "gain")).to_have_value("3")
    await control(page, "gain").fill("9007199254740993")
    await press(page, "Save to field")
    await expect(page.get_by_text("Saved")).to_be_visible()
    assert wizard.spells == {"rest": [FunctionHandler.of(Wizard.meditate, gain=2**53 + 1)]}

    await control(page, "Handler JSON").fill('{"target_class": "Wizard", "function": "meditat"}')
    await expect(page.get_by_text("did you mean 'meditate'")).to_be_visible()
    handler = FunctionHandler.of(wizard.meditate, gain=5)
    await control(page, "Handler JSON").fill(handler.to_json())
    await field(page, "on_hurt").get_by_role("button", name="Set").click()
    await expect(field(page, "on_hurt")).to_contain_text("Wizard.meditate on #2")
    assert wizard.on_hurt == handler

    await server.close()
    await expect(page.get_by_text("Reconnecting")).to_be_visible()
    await press(page, "Execute")
    await control(page, "gain").fill("6")
    await expect(page.get_by_text("Not connected.")).to_have_count(2)
    again = await start_server(Tower, admin_token=TOKEN, port=server.port)
    (await again.open(Tower)).entities[2].mana = 1234
    await expect(page.locator(".rows")).to_contain_text("1234")
    await expect(page.get_by_text("Not connected.")).to_have_count(0)
    forgive_restarts(page)
    assert any(url.startswith("ws:") for url in urls)
    assert not any("horse" in text for text in [*urls, caplog.text])


class Archer(Entity):
    def find_path(self) -> None:
        time.sleep(0.01)
        self.add_think_once(self.find_path, self.world.time + 0.5)


class Ant(Entity):
    is_slow: bool = False

    def think(self) -> None:
        if self.is_slow:
            time.sleep(0.2)


class Moor(World):
    def think(self) -> None:
        self.set_next_think(self.time)


async def test_costs_name_the_function_and_the_entity_of_an_outlier(start_server, open_page):
    server = await start_server(Moor, dev=True)
    world = await server.open(Moor)
    ants = [world.spawn(Ant()) for _ in range(20_000)]
    page = await open_page(server, "/inspector/", **DESK)
    thinks = control(page, "Costliest thinks")
    await expect(thinks).to_contain_text("Every think is counted")
    world.think()
    for _ in range(10):
        world.spawn(Archer()).find_path()
    await expect(thinks.get_by_role("listitem")).to_have_text(
        [re.compile("^Archer.find_path"), re.compile("^Moor.think")]
    )

    slow = ants[12_345]
    slow.is_slow = True
    for ant in ants:
        ant.set_next_think(world.time)
    await expect(thinks).to_contain_text("1 in 20 is sampled")
    await thinks.get_by_role("button", name=repr(slow)).click()
    await expect(page.get_by_role("heading", name=repr(slow))).to_be_visible()


CRAMPED = """[
    ...document.querySelectorAll("html, header, header > *, .panel, .legend, .legend > *")]
    .filter((each) => each.scrollWidth > each.clientWidth + 1)
    .map((each) => each.outerHTML.slice(0, 60))"""


async def test_nothing_overflows_on_a_laptop_or_a_phone(start_server, open_page):
    server = await start_server(Tower, dev=True)
    page = await open_page(server, "/inspector/", **DESK)
    await select(page, (await server.open(Tower)).entities[2])
    await choose(page, "function", "", "enchant")
    await expect(control(page, "Costliest thinks")).to_contain_text("Goblin.wander")
    for width in (1280, 1100, 760, 320):
        await page.set_viewport_size({"width": width, "height": 720})
        assert await page.evaluate(CRAMPED) == [], width


async def test_each_worker_of_two_can_be_inspected(open_page):
    async with Workers("tests.server.inspector.tower", "--admin-token", TOKEN) as workers:
        door = await workers.start_one("--workers", 2)
        page = await open_page(door, "/inspector/", **DESK)
        await page.get_by_label("Admin token").fill(TOKEN)
        await press(page, "Open")
        async with connect(door.url, name="a") as a, connect(door.url, name="b") as b:
            seen = []
            for process in (0, 1):
                await page.goto(f"http://127.0.0.1:{door.port}/inspector/?process={process}")
                await page.locator('.rows [data-entity="2"]').click()
                await choose(page, "function", "", "meditate")
                await press(page, "Execute")
                await expect(control(page, "Result")).to_contain_text("51")
                seen.append(await page.get_by_role("heading", level=1).inner_text())
            assert sorted(seen) == ["Tower a", "Tower b"]
            assert [await client.entities[2].call("meditate") for client in (a, b)] == [52, 52]
        await page.goto("about:blank")
