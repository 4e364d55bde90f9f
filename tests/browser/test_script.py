"""A game's own script, on the page that the server offers."""

import pytest
from playwright.async_api import expect

from tests.browser.support import drawn_text, joined
from tests.browser.test_page import fetch
from thinkwheel import FunctionHandler, Prompts, Script, World, ui

pytestmark = pytest.mark.asyncio(loop_scope="session")

FILES = {
    "web/my game.js": """
        import { Stars } from "./widgets/stars.js";
        const Prompts = { confirm: () => true };
        export const options = { widgets: { Stars }, provide: [{ Prompts }], token: "Ada" };
        export default (game) => game.onJoin((client) => (document.title = client.worldName));
    """,
    "web/widgets/stars.js": """
        import { ui, Widget } from "thinkwheel/browser";
        export class Stars extends Widget {
          compose() { return [ui.Text("*".repeat(this.props.count))]; }
        }
    """,
    "web/widgets/notes.py": "",
    "web/secret.js": "",
    "web/broken.js": "export default () => { throw new Error('<b>oops</b>'); };",
}


@pytest.fixture
def web(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path / "web"


async def test_it_gives_widgets_providers_and_a_token_before_the_join(start_server, open_page, web):
    class Review(World):
        script = Script(web / "my game.js", imports=["widgets/*"])
        assets = web

        def authenticate(self, token, options):
            return token

        def on_join(self, player):
            player.ask(FunctionHandler.of(Prompts.confirm, "Sure?"), then=self.answered)

        def answered(self, is_sure: bool | None) -> None:
            self.caller.show(self.caller.identity, ui.Custom("Stars", data={"count": 3 * is_sure}))

    server = await start_server(Review)
    page = await open_page(server)
    await expect(page).to_have_title("main")
    await page.wait_for_function("() => game.ui.update().length")
    assert await drawn_text(page) == ["***"]
    assert server.worlds[0].players[await joined(page)].identity == "Ada"

    for path in ("secret.js", "widgets/notes.py", "widgets/../secret.js"):
        assert (await fetch(server, f"/thinkwheel/game/Review/{path}"))[0] == 404
    assert (await fetch(server, "/assets/Review/my%20game.js"))[0] == 404
    (web / "my game.js").write_text("// edited")
    assert (await fetch(server, "/thinkwheel/game/Review/my%20game.js"))[2] == b"// edited"
    (web / "my game.js").unlink()
    assert (await fetch(server, "/thinkwheel/game/Review/my%20game.js"))[0] == 404


async def test_its_failure_is_shown_as_text(start_server, open_page, web):
    class Broken(World):
        script = Script(web / "broken.js")

    page = await open_page(await start_server(Broken))
    await expect(page.locator("#game")).to_have_text("The game cannot start: <b>oops</b>")
    page.errors.clear()


@pytest.mark.parametrize(
    ("path", "imports", "problem"),
    [
        ("missing.js", [], "there is no JavaScript file"),
        ("widgets/notes.py", [], "there is no JavaScript file"),
        ("secret.js", ["widgets/*.py"], "no script or style sheet matches"),
        ("widgets/stars.js", ["../*.js"], "'../.*' is not inside the script's folder"),
    ],
)
async def test_a_wrong_one_stops_the_server_starting(start_server, web, path, imports, problem):
    class Wrong(World):
        script = Script(web / path, imports)

    with pytest.raises(ValueError, match=f"Wrong.script: {problem}"):
        await start_server(Wrong)


async def test_a_game_keeps_a_script_of_its_own_meaning(start_server, caplog):
    class Theatre(World):
        script: list[str] = ["To be"]

    class Mistaken(World):
        script = "client.js"

    server = await start_server(Theatre, Mistaken)
    assert b'data-script=""' in (await fetch(server, "/?world=Theatre"))[2]
    warnings = [each.getMessage() for each in caplog.records if each.levelname == "WARNING"]
    assert warnings == ["Mistaken.script is not served; did you mean Script('client.js')?"]
