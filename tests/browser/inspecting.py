"""Working the inspector's page in Chromium."""

from playwright.async_api import expect

DESK = {
    "viewport": {"width": 1440, "height": 900},
    "permissions": ["clipboard-read", "clipboard-write"],
}


def control(page, label):
    return page.get_by_label(label, exact=True)


def press(page, name):
    return page.get_by_role("button", name=name, exact=True).click()


def field(page, name):
    return page.locator(f'.field[data-key="{name}"]')


async def choose(page, label, query, option):
    await control(page, label).fill(query)
    await page.get_by_role("listbox").get_by_role("option", name=option).click()


async def select(page, entity):
    await page.locator(f'.rows [data-entity="{entity.id}"]').click()
    await expect(page.get_by_role("heading", name=repr(entity))).to_be_visible()


def forgive_restarts(page):
    """The browser logs each attempt that it made while nothing listened."""
    page.errors[:] = [e for e in page.errors if "net::ERR" not in e and "WebSocket conn" not in e]
