"""Real browsers, Node and servers. One Chromium serves every test, so a module that uses it says:

pytestmark = pytest.mark.asyncio(loop_scope="session")
"""

import shutil
from contextlib import AsyncExitStack

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from tests.browser.engines import ENGINES, Tab
from tests.browser.support import WEB, joined
from tests.support.workers import PATIENCE
from thinkwheel import serve
from thinkwheel.transport.site import reply

BLANK = '<!doctype html><link rel="icon" href="data:,"><body style="margin:0"></body>'
UNWANTED_FEATURES = [
    # Each new context would load pages for its address bar, and start a spare process.
    "WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "PreloadTopChromeWebUI",
    "SpareRendererForSitePerProcess",
    # From Playwright's own list, which ours replaces.
    "AimEnabled", "AvoidCorsURLLoaderRestartOnRedirect", "AvoidUnnecessaryBeforeUnloadCheckSync",
    "DestroyProfileOnBrowserClose", "HttpsFirstBalancedModeAutoEnable", "HttpsUpgrades",
    "LensOverlay", "MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints", "PaintHolding",
    "PreconnectToSearch", "SuppressFullscreenFromUnfocusedView", "ThirdPartyStoragePartitioning",
]  # fmt: skip
FLAGS = [
    "--disable-gpu",
    f"--disable-features={','.join(UNWANTED_FEATURES)}",
    "--enable-features=NetworkServiceInProcess2",
]

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="session")
def node():
    """The path of Node, once the package's development tools are installed."""
    path = shutil.which("node")
    if path is None or not (WEB / "node_modules").is_dir():
        pytest.skip("needs Node 20.10 or later and npm (https://nodejs.org), then `make test`")
    return path


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("needs chromium on PATH; on Debian: `sudo apt-get install chromium`")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield browser
        await browser.close()


@pytest_asyncio.fixture(loop_scope="session")
async def start_server():
    """`await start_server(World, ...)`. It also serves an empty page at /blank."""

    def blank(path, request):
        return reply(BLANK, "text/html; charset=utf-8") if path == "/blank" else None

    async def start(*worlds, **settings):
        server = await stack.enter_async_context(serve(*worlds, **({"port": 0} | settings)))
        server._site.routes.append(blank)
        return server

    async with AsyncExitStack() as stack:
        yield start


@pytest_asyncio.fixture(loop_scope="session")
async def open_page(browser, start_server):
    """`await open_page(server, path)`, with Playwright's context options.

    Each page is a different guest. The test fails if anything is left in `page.errors`.
    """
    pages = []

    async def open_page(server, path="/", *, init_script=None, **options):
        context = await browser.new_context(**{"viewport": {"width": 800, "height": 600}} | options)
        context.set_default_timeout(PATIENCE * 1000)
        page = await context.new_page()
        page.errors = errors = []
        pages.append(page)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        if init_script:
            await page.add_init_script(init_script)
        await page.goto(f"http://127.0.0.1:{server.port}{path}")
        return page

    yield open_page
    errors = [error for page in pages for error in page.errors]
    for page in pages:
        await page.context.close()
    assert errors == []


@pytest.fixture(scope="session", params=ENGINES)
def engine(request, tmp_path_factory):
    with ENGINES[request.param](tmp_path_factory.mktemp(request.param)) as driver:
        driver.set_window_size(1280, 960)
        yield driver


@pytest_asyncio.fixture(loop_scope="session")
async def tab(engine, start_server):
    """A test that takes this runs in Firefox, and again in WebKit: `await tab.open(server)`."""
    tab = Tab(engine)
    yield tab
    await tab.do(lambda driver: driver.get("about:blank"))


@pytest_asyncio.fixture(loop_scope="session")
async def play(start_server, open_page):
    """`await play(World)` gives a page that has joined it."""

    async def play(world, **options):
        desktop = {"viewport": {"width": 1100, "height": 720}}
        page = await open_page(await start_server(world), **desktop | options)
        await joined(page)
        return page

    return play
