"""Firefox and WebKit, as Debian builds them. Selenium drives them, as Playwright cannot.

Each driver is given by its path, which keeps Selenium from downloading one.
"""

import asyncio
import os
import shutil
import subprocess
import warnings
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

PATIENCE_SECONDS = 30


class Tab:
    """A page. Selenium blocks, and the server shares the test's loop, so calls take a thread."""

    def __init__(self, driver):
        self.driver = driver

    async def do(self, action):
        """Whatever else Selenium can do: `await tab.do(lambda driver: driver.refresh())`."""
        return await asyncio.to_thread(action, self.driver)

    async def open(self, server, path="/"):
        await self.do(lambda driver: driver.get(f"http://127.0.0.1:{server.port}{path}"))

    async def evaluate(self, expression):
        """Its value, or what it promises. So `joined` and `until` in support.py take a Tab too."""
        return await self.do(lambda driver: driver.execute_script(f"return ({expression})"))

    async def wait_for(self, expression):
        """Wait until it is truthy."""
        await self._wait(
            lambda driver: driver.execute_script(f"return !!({expression})"), expression
        )

    async def click(self, selector):
        """On the first match that is shown and enabled, once there is one."""

        def usable(driver):
            found = driver.find_elements(By.CSS_SELECTOR, selector)
            return next((each for each in found if each.is_displayed() and each.is_enabled()), None)

        await asyncio.to_thread((await self._wait(usable, selector)).click)

    async def click_at(self, x, y):
        actions = webdriver.ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(x, y).click()
        await asyncio.to_thread(actions.perform)

    async def type(self, text, holding=None):
        """With real keys, into whatever has the focus. Selenium's `Keys` has the special ones."""
        actions = webdriver.ActionChains(self.driver)
        if holding:
            actions.key_down(holding).send_keys(text).key_up(holding)
        else:
            actions.send_keys(text)
        await asyncio.to_thread(actions.perform)

    async def _wait(self, condition, what):
        wait = WebDriverWait(self.driver, PATIENCE_SECONDS, poll_frequency=0.05)
        return await asyncio.to_thread(wait.until, condition, f"waited in vain for {what}")


@contextmanager
def firefox(folder):
    options = webdriver.FirefoxOptions()
    options.binary_location = _program("firefox-esr", "firefox", package="firefox-esr")
    options.add_argument("-headless")
    # A test cannot reach the menu in which Firefox asks before a page reads the clipboard.
    options.set_preference("dom.events.testing.asyncClipboard", True)
    path = _program("geckodriver", package="geckodriver (conda-forge)")
    service = _service(webdriver.FirefoxService, path, _environment(folder))
    with webdriver.Firefox(options, service) as driver:
        yield driver


@contextmanager
def webkit(folder):
    path = _program("WebKitWebDriver", package="webkit2gtk-driver")
    with _display() as display:
        environment = _environment(folder) | {
            "DISPLAY": display,
            "WEBKIT_DISABLE_COMPOSITING_MODE": "1",  # there is no GPU
        }
        service = _service(webdriver.WebKitGTKService, path, environment)
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # Selenium's
            driver = webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service)
        with driver:
            yield driver


ENGINES = {"firefox": firefox, "webkit": webkit}


def _service(kind, path, environment):
    """Neither driver has the /shutdown that Selenium asks for, and it leaves the refusal unclosed.

    It ends the driver with a signal in any case.
    """
    service = kind(path, env=environment)
    service.send_remote_shutdown_command = lambda: None
    return service


@contextmanager
def _display():
    """WebKitGTK has no headless mode. Xvfb picks a free display, and prints it when it is ready."""
    command = [_program("Xvfb", package="xvfb"), "-displayfd", "1", "-screen", "0", "1440x1080x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as xvfb:
        try:
            yield f":{int(xvfb.stdout.readline())}"
        finally:
            xvfb.terminate()


def _environment(folder):
    """Caches and downloads go into the folder."""
    ours = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    return ours | {"HOME": str(folder)}


def _program(*names, package):
    path = next(filter(None, map(shutil.which, names)), None)
    return path or pytest.skip(f"needs {names[0]} on PATH, from the package {package}")
