"""What reaches Web Audio's output in the served page."""

import asyncio

import pytest
import pytest_asyncio

from tests.support.workers import PATIENCE
from thinkwheel import Spatial, World, ui
from thinkwheel.examples import pond

pytestmark = pytest.mark.asyncio(loop_scope="session")

# Puts a meter on each channel of the output, and counts the sources that start and end.
METERS = """{
  const Real = AudioContext, meters = [];
  Object.assign(window, { contexts: 0, started: 0, ended: 0 });
  window.AudioContext = class extends Real {
    constructor() {
      super();
      contexts++;
      const splitter = new ChannelSplitterNode(this, { numberOfOutputs: 2 });
      for (const side of [0, 1]) meters[side] = splitter.connect(new AnalyserNode(this), side);
      Object.defineProperty(this, "destination", { value: splitter });
    }
  };
  const { start } = AudioBufferSourceNode.prototype;
  AudioBufferSourceNode.prototype.start = function () {
    started++;
    this.addEventListener("ended", () => ended++);
    start.call(this);
  };
  window.isLoud = (side) => {
    const samples = new Float32Array(2048);
    meters[side]?.getFloatTimeDomainData(samples);
    return Math.max(...samples) > 0.01;
  };
}"""
LEFT_ONLY, RIGHT_ONLY = "isLoud(0) && !isLoud(1)", "!isLoud(0) && isLoud(1)"
SILENT = "!isLoud(0) && !isLoud(1)"


class Bee(Spatial):
    look = ui.Sound("buzz.wav", reach=200)


class Garden(World):
    assets = pond.__file__.removesuffix(".py") + "_assets"


@pytest_asyncio.fixture(loop_scope="session")
async def game(start_server, open_page):
    server = await start_server(Garden)
    world = await server.open(Garden)
    page = await open_page(server, init_script=METERS)
    devtools = await page.context.new_cdp_session(page)

    async def until(condition):
        """Playwright's own `evaluate` would count as a gesture."""
        waiting = f"""new Promise(function check(resolve) {{
            if (window.game?.ui && ({condition})) resolve();
            else requestAnimationFrame(() => check(resolve));
        }})"""
        asking = devtools.send("Runtime.evaluate", {"expression": waiting, "awaitPromise": True})
        assert "exceptionDetails" not in await asyncio.wait_for(asking, PATIENCE)

    await until("true")
    return world, page, until


async def test_it_waits_for_a_gesture_and_then_a_loop_follows_its_entity(game):
    world, page, until = game
    await until("!document.querySelector('[aria-label=Mute]')")
    bee = world.spawn(Bee(x=-120))
    world.play_sound("croak.wav")
    await until("performance.getEntries().filter(({name}) => name.endsWith('.wav')).length === 2")
    await until("contexts === 0")
    await page.mouse.click(5, 5)
    await until(LEFT_ONLY)
    bee.x = 120
    await until(f"{RIGHT_ONLY} && started === 1")
    bee.despawn()
    await until(f"{SILENT} && ended === 1")
    world.play_sound("croak.wav", at=(-120, 0), reach=200)
    await until(f"started === 2 && ended === 2 && {SILENT}")


async def test_the_mute_is_remembered_and_leaves_the_keys_to_the_game(game):
    world, page, until = game
    world.spawn(Bee(x=120))
    await page.mouse.click(5, 5)
    await until(RIGHT_ONLY)
    mute = page.get_by_role("button", name="Mute")
    await mute.click()
    await until(f"{SILENT} && document.activeElement.matches('canvas')")
    await page.reload()
    assert await mute.get_attribute("aria-pressed") == "true"
    await mute.press("Enter")
    await until(f"{RIGHT_ONLY} && started === 1")
    world.close()
    await until(f"{SILENT} && ended === 1")


async def test_the_mute_keeps_clear_of_the_controls_in_its_corner(game):
    world, _, until = game
    world.spawn(Bee())
    (player,) = world.players.values()
    fire = ui.Button("Fire", name="fire", anchor="bottom-right", x=-16, y=-150)
    player.show("pad", ui.Canvas(ui.Stick(anchor="bottom-right"), fire))
    bottom = "document.querySelector('[aria-label=Mute]')?.getBoundingClientRect().bottom"
    await until(f"{bottom} === game.ui.findAll('fire')[0]?.screenBox[1] - 8")
    player.hide("pad")
    await until(f"{bottom} === innerHeight - 8")
