"""Every ```python block of the README and the manual runs.

A page's blocks run in order, in one module, in an empty folder. They may use `await` at the top
level. Port 8765 becomes a free port. If a block names it but does not call `serve` itself, the
worlds that the page has defined so far are served there while the block runs.
"""

import ast
import inspect
import re
import sys
from contextlib import nullcontext
from pathlib import Path
from types import ModuleType

import pytest

import thinkwheel
from tests.support.ports import reserved_port

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)")
DEFAULT_PORT = "8765"
MODULES = {"tutorial.md": "moles"}
"""For a page whose last block imports the others."""


def blocks_of(page):
    """Each is padded, so that a traceback gives the line in the page."""
    text = page.read_text(encoding="utf-8")
    return ["\n" * text.count("\n", 0, found.start(1)) + found[1] for found in BLOCK.finditer(text)]


def worlds_in(module):
    classes = {member: None for member in vars(module).values() if isinstance(member, type)}
    return [c for c in classes if issubclass(c, thinkwheel.World) and c is not thinkwheel.World]


async def run_page(page, monkeypatch):
    module = ModuleType(MODULES.get(page.name, f"page_{page.stem.replace('-', '_')}"))
    module.__file__ = str(Path.cwd() / "game.py")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    for block in blocks_of(page):
        port = reserved_port() if DEFAULT_PORT in block else 0
        source = block.replace(DEFAULT_PORT, str(port))
        code = compile(source, str(page), "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        needs_server = DEFAULT_PORT in block and "serve(" not in block
        server = thinkwheel.serve(*worlds_in(module), port=port) if needs_server else nullcontext()
        async with server:
            if inspect.iscoroutine(running := eval(code, vars(module))):
                await running


@pytest.mark.parametrize("page", [*filter(blocks_of, PAGES)], ids=lambda page: page.name)
async def test_the_examples_run(page, monkeypatch, tmp_path, caplog):
    monkeypatch.chdir(tmp_path)
    await run_page(page, monkeypatch)
    assert [record.getMessage() for record in caplog.records if record.levelname == "ERROR"] == []


async def test_a_wrong_example_fails(monkeypatch, tmp_path):
    page = tmp_path / "wrong.md"
    page.write_text(
        "```python\nimport asyncio\n```\nThen:\n```python\nassert await asyncio.sleep(0)\n```\n"
    )
    with pytest.raises(AssertionError):
        await run_page(page, monkeypatch)


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for path, anchor in LINK.findall(page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {path for path, _ in LINK.findall(index.read_text(encoding="utf-8"))}
    assert {page.name for page in PAGES} - {index.name} - listed == set()
