"""Playing on the page that the server offers."""

import asyncio

import pytest
from playwright.async_api import expect

from tests.browser.games import Square, Tower
from tests.browser.support import click, cut_connections, drawn_text, frame_where, joined, until
from thinkwheel import FunctionHandler, Prompts, RpcError, Spatial, World, rpc, ui
from thinkwheel_client import connect

pytestmark = pytest.mark.asyncio(loop_scope="session")


def story(world):
    return " ".join(world.story)


async def test_two_pages_and_a_python_client_see_each_others_clicks(start_server, open_page):
    server = await start_server(Square)
    pages = [await open_page(server), await open_page(server, device_scale_factor=2)]
    assert len({await joined(page) for page in pages}) == 2
    async with connect(server.url) as client:
        (tower,) = client.entities.of(Tower)
        for page in pages:
            await click(page, "click")
            await click(page, "bell", tower.id)
        client.ui.resize(800, 600)
        client.ui.update()
        client.ui.pointer_down(*client.ui.find("click").screen_center)
        client.ui.pointer_up(*client.ui.find("click").screen_center)
        await frame_where(client, lambda: (client.world.clicks, tower.rings) == (3, 2))
        for page in pages:
            await until(
                page, f"client.world.clicks == 3 && client.entities.get({tower.id}).rings > 1"
            )
            assert {"Clicks 3", "Rung 2"} <= set(await drawn_text(page))


async def test_a_key_that_is_held_through_a_drop_is_pressed_again(start_server, open_page):
    class Track(World):
        story: list[str] = []

        def note(self, what: str) -> None:
            self.story.append(what)

        def on_join(self, player):
            down, up = (FunctionHandler.of(self.note, what) for what in ("down", "up"))
            player.show("keys", ui.Key("d", on_press=down, on_release=up))

    server = await start_server(Track)
    page = await open_page(server)
    await joined(page)
    await page.keyboard.down("d")
    await until(page, "client.world.story.length == 1")
    cut_connections(server)
    await until(page, "client.world.story.length == 3")
    await page.keyboard.up("d")
    await until(page, "client.world.story.length == 4")
    assert story(server.worlds[0]) == "down up down up"


async def test_a_refused_click_is_shown_as_text(start_server, open_page):
    page = await open_page(await start_server(Square))
    await joined(page)
    await click(page, "buy")
    await expect(page.get_by_text("No <b>gold</b>")).to_be_visible()


async def test_a_reload_resumes_and_leaving_does_not_wait(start_server, open_page):
    server = await start_server(Square)
    page = await open_page(server)
    player_id = await joined(page)
    await page.reload()
    assert await joined(page) == player_id
    await click(page, "click")
    await until(page, "client.world.clicks === 1")
    async with connect(server.url) as watcher:
        await page.evaluate("game.destroy()")
        await frame_where(watcher, lambda: player_id not in watcher.entities)
        assert story(watcher.world).replace(" drop", "") == "join resume join leave"
    await expect(page.locator("#game")).to_be_empty()


class Flaky(Square):
    """Its gate holds back a client that is coming back."""

    gate = None

    async def authenticate(self, token, options):
        if self.gate:
            await self.gate.wait()
        return super().authenticate(token, options)

    @rpc(who="anyone")
    def click_and_cut(self) -> int:
        self.click()
        self.caller._seat.session.connection.link.abort()
        return self.clicks


async def test_after_a_cut_it_says_so_resumes_and_runs_each_call_once(
    start_server, open_page, monkeypatch
):
    server = await start_server(Flaky)
    page = await open_page(server)
    player = await joined(page)
    (world,) = server.worlds
    monkeypatch.setattr(Flaky, "gate", asyncio.Event())

    await page.evaluate("window.call = game.client.world.call('click_and_cut'); 0")
    await expect(page.get_by_text("Reconnecting")).to_be_visible()
    await click(page, "click")  # it waits for the connection
    world.players[player].show("news", ui.Text("While you were away"))
    Flaky.gate.set()

    assert await page.evaluate("call") == 1
    await until(page, "client.world.clicks === 2")
    await expect(page.get_by_text("Reconnecting")).to_be_hidden()
    assert {"Clicks 2", "While you were away"} <= set(await drawn_text(page))
    assert (story(world), world.clicks) == ("join drop resume", 2)


async def test_after_the_grace_period_it_starts_afresh(start_server, open_page, monkeypatch):
    monkeypatch.setattr(Square, "grace_period", 0)
    server = await start_server(Flaky)
    page = await open_page(server)
    first = await joined(page)
    async with connect(server.url) as watcher:
        server.worlds[0].players[first].show("old", ui.Text("For the first player"))
        await until(page, "game.ui.update().some(({text}) => text === 'For the first player')")
        monkeypatch.setattr(Flaky, "gate", asyncio.Event())
        await page.evaluate(
            "window.call = game.client.world.call('click_and_cut').catch(e => e); 0"
        )
        await frame_where(watcher, lambda: first not in watcher.entities)
        Flaky.gate.set()
        assert await page.evaluate("call.then((error) => error.code)") == "outcome_unknown"
        await until(page, f"client.playerId !== {first}")
    assert sorted(await drawn_text(page)) == ["Buy", "Click", "Clicks 1", "Rung 0"]


async def test_the_page_answers_a_games_questions(start_server, open_page):
    server = await start_server(Square)
    page = await open_page(server)
    player_id = await joined(page)
    player = server.worlds[0].players[player_id]

    answer = player.call(FunctionHandler.of(Prompts.choose, "Next?", ["<i>sea</i>", "sky"]))
    await expect(page.get_by_role("dialog", name="Next?")).to_be_visible()
    cut_connections(server)
    await page.get_by_role("button", name="<i>sea</i>").click()
    assert await answer == "<i>sea</i>"

    answer = player.call(FunctionHandler.of(Prompts.confirm, "Again?", 60))
    await page.get_by_role("button", name="No", exact=True).click()
    assert await answer is False

    answer = player.call(FunctionHandler.of(Prompts.prompt, "Name?"))
    await expect(page.get_by_role("textbox", name="Name?")).to_be_focused()
    await page.keyboard.type("Zoë 🙂\n")
    assert await answer == "Zoë 🙂"

    with pytest.raises(RpcError, match="not answered"):
        await player.call(FunctionHandler.of(Prompts.confirm, "Too slow?", 0.01))
    await expect(page.get_by_role("dialog")).to_have_count(0)


HIDDEN_TAB = """
    const [frame, timer] = [requestAnimationFrame.bind(window), setTimeout.bind(window)];
    const waiting = [];
    let isHidden = false;
    const held = (callback) => (time) => isHidden ? waiting.push(callback) : callback(time);
    window.requestAnimationFrame = (callback) => frame(held(callback));
    window.setTimeout = (callback, delay) => timer(held(callback), delay);
    window.setHidden = (value) => {
        isHidden = value;
        for (const callback of waiting.splice(0)) callback(performance.now());
    };
"""


class Runner(Spatial):
    look = ui.Text(ui.bind(ui.this, "x", format="at {:.0f}"), name="runner")


class Race(World):
    """Each of its ticks stands for one of 50 ms."""

    tick_rate = 1000
    steps: int = 0
    until: int = 0

    def on_create(self) -> None:
        self.spawn(Runner())

    def think(self) -> None:
        self.steps += 1
        runner, *passers = (e for e in self.entities.values() if isinstance(e, Runner))
        runner.x = self.steps / 100
        for passer in passers:
            passer.despawn()
        if self.steps < self.until:
            self.spawn(Runner())
            self.set_next_think(self.time)
        for player in self.players.values():
            player.show("steps", ui.Column(ui.Text(f"step {self.steps}", name=str(self.steps))))


async def test_five_minutes_in_a_hidden_tab(start_server, open_page):
    """No animation frame or timer runs during 6,000 frames and 60 pings."""
    server = await start_server(Race)
    page = await open_page(server, init_script=HIDDEN_TAB)
    await joined(page)
    (world,), (connection,) = server.worlds, server._host.connections
    devtools = await page.context.new_cdp_session(page)

    async def heap_after(pings):
        for _ in range(pings):
            world.until += 100
            world.set_next_think(world.time)
            connection.ping()
            await until(page, f"client.world.steps === {world.until}")
        await devtools.send("HeapProfiler.collectGarbage")
        return (await devtools.send("Runtime.getHeapUsage"))["usedSize"]

    await page.evaluate("setHidden(true)")
    early, late = await heap_after(20), await heap_after(40)
    assert connection.is_open
    # Compiled code adds some 350 kB. Keeping each frame's dead widgets would add 7 MB.
    assert late - early < 1_500_000

    await page.evaluate("setHidden(false)")
    position, step = await drawn_text(page)
    assert step == "step 6000"
    assert int(position.removeprefix("at ")) > 50, "it is within a second of the present"
