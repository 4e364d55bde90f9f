import asyncio
from contextlib import asynccontextmanager
from pathlib import Path

from tests.support.workers import PATIENCE

WEB = Path(__file__).parents[2] / "client_sdk" / "web"


async def frame_where(client, condition):
    """Wait for the frame after which a Python client's replica meets the condition."""
    met = asyncio.Event()
    stop = client.on_frame(lambda: condition() and met.set())
    try:
        if not condition():
            await asyncio.wait_for(met.wait(), PATIENCE)
    finally:
        stop()


def cut_connections(server):
    """As a network fault would: no close frame, and whatever is unsent is lost."""
    for connection in list(server._host.connections):
        connection.link.abort()


async def joined(page):
    """Wait until the server's own page has joined. Returns its player's id."""
    waiting = """new Promise(function check(resolve) {
        // Until the page's script has set it, `game` is the element of that id.
        if (window.game?.ready) resolve(game.ready.then((client) => client.playerId));
        else setTimeout(check, 10, resolve);
    })"""
    return await asyncio.wait_for(page.evaluate(waiting), PATIENCE)


def _promise_of(condition):
    return f"""new Promise((resolve) => {{
        const client = window.client ?? game.client;
        const check = () => ({condition}) && resolve();
        client.onFrame(check); client.onStatus(check); check();
    }})"""


async def until(page, condition):
    """Wait for the frame or status that makes an expression true. It needs no timer in the page."""
    await asyncio.wait_for(page.evaluate(_promise_of(condition)), PATIENCE)


@asynccontextmanager
async def for_a_moment(page, condition):
    """As `until`, for a state that the block brings about, and that may be over when it ends."""
    await page.evaluate(f"void (window.moment = {_promise_of(condition)})")
    yield
    await asyncio.wait_for(page.evaluate("moment"), PATIENCE)


async def click(page, name, entity=None):
    """With the real mouse, on a UI node of this name."""
    x, y = await page.evaluate(
        """([name, entity]) => {
            game.ui.update();
            const [x, y] = game.ui.find(name, entity ?? undefined).screenCenter;
            return [x / devicePixelRatio, y / devicePixelRatio];
        }""",
        [name, entity],
    )
    await page.mouse.click(x, y)


async def drawn_text(page):
    """Every piece of text in the page's draw list."""
    return await page.evaluate("game.ui.update().flatMap((command) => command.text ?? [])")


async def center(page, name):
    found = "(name) => game.ui.find(name).screenCenter.map((pixels) => pixels / devicePixelRatio)"
    return await page.evaluate(found, name)


async def drag(page, start, end):
    await page.mouse.move(*start)
    await page.mouse.down()
    await page.mouse.move(*end, steps=3)
    await page.mouse.up()


async def swipe(page, *stages):
    """Each stage is a list of points, one for each finger."""
    session = await page.context.new_cdp_session(page)
    kinds = ["touchStart", *["touchMove"] * (len(stages) - 1), "touchEnd"]
    for kind, fingers in zip(kinds, [*stages, []], strict=True):
        points = [{"id": n, "x": x, "y": y} for n, (x, y) in enumerate(fingers)]
        await session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


def text_of(page, name):
    return page.evaluate("(name) => game.ui.find(name).text", name)
