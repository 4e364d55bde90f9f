"""The handler editor: its files and fields, what it runs on, and the work that it keeps."""

import json

import pytest
import pytest_asyncio
from playwright.async_api import expect
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By

from tests.browser.inspecting import DESK, choose, control, field, press, select
from tests.server.inspector import tower
from tests.server.inspector.tower import Tower, Wizard
from tests.support.cli import thinkwheel
from thinkwheel import FunctionHandler, load_handlers

pytestmark = pytest.mark.asyncio(loop_scope="session")

of = FunctionHandler.of
SPELLS = """\
# Balanced for two players.
[rest]
target_class = "Wizard"
function = "meditate"
parameters = { gain = 3 }  # or nobody blasts

[zap]
target_class = "Wizard"
function = "blast"
filled_later = ["victim"]

[old]
target_class = "Wizard"
function = "levitate"
"""


@pytest_asyncio.fixture(loop_scope="session")
async def server(start_server):
    return await start_server(Tower, dev=True)


@pytest_asyncio.fixture(loop_scope="session")
async def wizard(server):
    return (await server.open(Tower)).entities[2]


@pytest_asyncio.fixture(loop_scope="session")
async def page(server, wizard, open_page):
    """With `meditate(gain=33)` built."""
    page = await open_page(server, "/inspector/", **DESK)
    await select(page, wizard)
    await choose(page, "function", "", "meditate")
    await control(page, "gain").fill("33")
    return page


async def download(page, format, folder, *answers):
    async with page.expect_download() as arriving:
        for name in (f"Download {format}", *answers):
            await press(page, name)
    file = await arriving.value
    await file.save_as(path := folder / file.suggested_filename)
    outcome = thinkwheel("check", tower.__name__, path)
    assert outcome.code == 0, outcome.err
    return path


async def test_from_the_editor_to_a_file_and_back(page, wizard, tmp_path):
    path = await download(page, "JSON", tmp_path)
    assert load_handlers(path, [Wizard]) == {"meditate": of(Wizard.meditate, gain=33)}

    path.with_name("spells.toml").write_text(SPELLS)
    await page.locator("[type=file]").set_input_files(path.with_name("spells.toml"))
    await press(page, "old")
    await expect(page.get_by_text("Wizard.levitate: no such function")).to_be_visible()
    await press(page, "Remove old")
    await press(page, "Remove")
    await press(page, "zap")
    await expect(control(page, "victim is filled later")).to_be_checked()
    await control(page, "victim is filled later").uncheck()
    await choose(page, "victim", "snag", "Goblin#4")
    await control(page, "power").fill("9")
    await control(page, "Name in the file").fill("big zap")
    await press(page, "Save to file")
    await expect(control(page, "victim is filled later")).to_be_checked()
    await press(page, "Execute")  # on the victim that the file leaves out
    await expect(control(page, "Result")).to_contain_text("damage9victimGoblin#4")

    await press(page, "rest")
    await control(page, "gain").fill("4")
    await expect(control(page, "Result")).to_be_empty()
    text = (await download(page, "TOML", tmp_path, "Save it first")).read_text()
    assert text.startswith(SPELLS.replace("3", "4").partition("[old]")[0])
    assert load_handlers(path.with_name("spells.toml"), [Wizard]) == {
        "rest": of(Wizard.meditate, gain=4),
        "zap": FunctionHandler("Wizard", "blast"),
        "big zap": FunctionHandler("Wizard", "blast", {"power": 9}),
    }

    await control(page, "Handler JSON").fill(text[text.index('["big zap"]') :])
    await expect(control(page, "power")).to_have_value("9")
    await expect(control(page, "victim is filled later")).to_be_checked()
    await expect(control(page, "Name in the file")).to_have_value("big zap")


async def test_set_and_add_store_what_was_built(page, wizard):
    async def press_in(name, verb):
        await field(page, name).get_by_role("button", name=verb).first.click()

    await press_in("on_hurt", "Set")
    await press_in("combo", "Add")
    await expect(field(page, "combo")).to_contain_text("Wizard.meditate")
    await control(page, "gain").fill("34")
    await press(page, "Save to field")  # which replaces the one just added
    await press_in("spells", "Add")
    await control(page, "Key").fill("nap")
    await page.keyboard.press("Enter")
    await expect(field(page, "spells")).to_contain_text("nap")
    assert wizard.on_hurt == of(Wizard.meditate, gain=33)
    assert wizard.combo == wizard.spells["nap"] == [of(Wizard.meditate, gain=34)]


async def test_work_is_kept_or_asked_about(page, server, wizard):
    await control(page, "gain").fill("3x")
    await choose(page, "function", "", "fumble")
    await choose(page, "function", "", "meditate")
    await expect(control(page, "gain")).to_have_value("3x")
    await field(page, "spells").get_by_role("button", name="Edit").click()
    await press(page, "Cancel")
    async with page.expect_event("dialog") as leaving:
        await page.evaluate("setTimeout(() => location.reload())")
    await (await leaving.value).dismiss()

    other = await server.open(Tower, "other")
    await page.get_by_role("button", name="Tower other").click()
    await expect(page.get_by_role("heading", level=1)).to_have_text("Tower other")
    await expect(control(page, "target")).to_have_attribute("aria-invalid", "true")
    await expect(control(page, "gain")).to_have_value("3x")
    await control(page, "gain").fill("30")
    await press(page, "Execute")
    await expect(control(page, "Result")).to_contain_text("that is in another world")
    await select(page, other.entities[2])
    await press(page, "Execute")
    await expect(control(page, "Result")).to_contain_text("80")
    assert (wizard.mana, other.entities[2].mana) == (50, 80)

    await control(page, "Handler JSON").fill("{ half a thought")
    await press(page, "Discard this text")
    await expect(control(page, "gain")).to_have_value("30")


async def test_it_runs_on_what_is_shown_or_not_at_all(page, wizard):
    second = wizard.world.spawn(Wizard())
    target, result = control(page, "target"), control(page, "Result")
    await select(page, second)
    for key, mana in (("Control+Enter", "83"), ("Meta+Enter", "116")):
        await target.click()
        await expect(page.get_by_role("option", name="Wizard#2")).to_be_visible()
        await page.keyboard.press(key)
        await expect(result).to_contain_text(mana)
    await target.fill("Wizard#2")
    await page.keyboard.press("Control+Enter")
    await expect(result).to_contain_text("choose a Wizard from the list")
    await press(page, "Execute")  # which takes the focus from the box
    await expect(result).to_contain_text("choose a Wizard from the list")
    await target.press("Escape")
    await expect(target).to_have_value(repr(second))
    assert (wizard.mana, second.mana) == (50, 116)


async def test_a_search_that_outruns_the_selection_goes_on(server, wizard, open_page):
    page = await open_page(server, "/inspector/", **DESK)
    function = control(page, "function")
    await expect(control(page, "target")).to_have_value(repr(wizard.world))
    await function.evaluate(  # in one go, so that the server cannot answer the click first
        """(box, row) => {
            row.click();
            box.focus();
            document.execCommand("insertText", false, "med");
        }""",
        await page.locator(f'.rows [data-entity="{wizard.id}"]').element_handle(),
    )
    await expect(control(page, "target")).to_have_value(repr(wizard))
    await page.keyboard.type("it")
    await expect(function).to_have_value("medit")
    await page.keyboard.press("Enter")
    await expect(control(page, "gain")).to_be_visible()


async def test_the_main_path_in_other_engines(server, wizard, tab, tmp_path):
    def labelled(label):
        return f'[aria-label="{label}"]'

    async def press(text):
        button = f"//button[.='{text}' and not(@disabled)]"
        await tab.wait_for(f'document.evaluate("{button}", document, null, 3).booleanValue')
        await tab.do(lambda driver: driver.find_element(By.XPATH, button).click())

    async def shows(selector, text):
        found = f"document.querySelector('{selector}')"
        await tab.wait_for(f"({found}?.value || {found}?.textContent)?.includes('{text}')")

    gain = 2**53 + 1
    await tab.open(server, "/inspector/")
    await tab.click('.rows [data-entity="2"]')
    await shows(labelled("target"), "Wizard#2")
    await tab.click(labelled("function"))
    await tab.type(f"medit{Keys.ENTER}")
    await tab.click(labelled("gain"))
    await tab.type(f"{Keys.END}{Keys.BACKSPACE}{gain}")
    await shows(".json", gain)
    await tab.type(Keys.ENTER, holding=Keys.CONTROL)
    await shows(".result", gain + 50)
    await press("Copy JSON")
    await shows(".editor h2", "Copied")

    (tmp_path / "spells.toml").write_text(SPELLS)
    chooser = await tab.do(lambda driver: driver.find_element(By.CSS_SELECTOR, "[type=file]"))
    await tab.do(lambda _: chooser.send_keys(str(tmp_path / "spells.toml")))
    await press("zap")
    await shows(".json", "filled_later")
    await press("Paste")
    await shows(".json", gain)
    await press("Set")
    await shows('[data-key="on_hurt"]', "Wizard.meditate")
    assert wizard.on_hurt == of(Wizard.meditate, gain=gain)

    # Each browser has its own way with a download, so the file is taken as it is handed over.
    await tab.evaluate("void (URL.createObjectURL = (blob) => (window.blob = blob) && '#')")
    await tab.evaluate("void (HTMLAnchorElement.prototype.click = () => {})")
    await tab.click(labelled("Download JSON"))
    await press("Save it first")
    await tab.wait_for("window.blob")
    assert json.loads(await tab.evaluate("blob.text()"))["meditate"]["parameters"] == {"gain": gain}
