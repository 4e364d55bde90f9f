"""Every shell example of the README and the manual runs, or is listed here with the reason why not.

A block runs in a folder of its own, which has the page's game if the page begins by defining
one, and a stand-in for every other file. Servers take a free port on loopback and last until the
block ends. A client that the block starts no server for gets one.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from ast import Assert, AsyncWith, Expr, For, parse
from contextlib import ExitStack
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import pygame
import pytest

from tests.support.cli import commands, thinkwheel
from thinkwheel.cli import build_parser

ROOT = Path(__file__).parents[1]
STARTER = ROOT / "server/thinkwheel/cli/new/starter/README.md.template"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), STARTER]
FENCE = re.compile(r"^ *```(\S*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
ADDRESS = "ws://127.0.0.1:8765"

SHELL, DATA = {"sh", "console"}, {"json", "toml"}
DIAGRAMS = {"", "text"}
SCRIPTS = {"python", "js", "jsx", "html", "ts"}
"""Run by test_docs.py, by the browser tests and by test_codegen.py."""

RUN_ELSEWHERE = {
    r"make demo": "tests/test_install.py",
    r"make (test|lint)|pytest\b.*": ".ci/run",
    r"pip install .*": "tests/test_install.py",
    r"npm .*": "tests/browser/test_package.py",
}
NOT_RUN = {
    r"docker .*": "needs a Docker engine; tests/test_docker.py runs its nginx and checks its pins",
    r"make (bench|churn|fuzz)|python tests/(benchmarks|soak)/.*": "takes minutes, on idle cores",
    r"git clone .*|python3? -m venv .*|(source|\.) \S+/activate": "sets up a machine",
}

GAME = """\
from thinkwheel import Entity, World

class Hero(Entity):
    def heal(self, amount: int = 5) -> None: ...

class Arena(World):
    pass
"""
STAND_INS = {
    "bot.py": "async def play(client, number): pass",
    "loot.toml": 'herb = {target_class = "Hero", function = "heal", parameters = {amuont = 3}}',
}


class Block(NamedTuple):
    page: Path
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"


def blocks_of(page, languages=None):
    text = page.read_text(encoding="utf-8")
    found = (
        Block(page, text.count("\n", 0, f.start()) + 1, *f.groups()) for f in FENCE.finditer(text)
    )
    return [block for block in found if languages is None or block.language in languages]


def all_blocks(languages=None):
    return [block for page in PAGES for block in blocks_of(page, languages)]


def game_of(page):
    def only_defines(source):
        acts = any(isinstance(node, Expr | Assert | AsyncWith | For) for node in parse(source).body)
        return not acts and not re.search(r"^\S.*\bawait ", source, re.MULTILINE)

    source = "\n".join(takewhile(only_defines, (b.text for b in blocks_of(page, {"python"}))))
    return source if re.search(r"^class \w+\(World\b", source, re.MULTILINE) else GAME


def steps_of(block):
    """Each command's words, with the output that a console block shows for it."""
    text = block.text.replace("\\\n", "")
    if block.language == "console":
        steps = [step.partition("\n")[::2] for step in re.split(r"^\$ ", text, flags=re.M)[1:]]
        assert text.startswith("$ "), "a console block starts with a command"
    else:
        steps = [(part, None) for line in text.splitlines() for part in line.split(" && ")]
    return [(words, out) for line, out in steps if (words := shlex.split(line, comments=True))]


def check_without_running(words):
    line = " ".join(words)
    accounts = [pattern for pattern in RUN_ELSEWHERE | NOT_RUN if re.fullmatch(pattern, line)]
    assert accounts, f"no test runs `{line}`: add it to RUN_ELSEWHERE or NOT_RUN"
    if words[0] == "make":
        assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text()
    if words[:2] == ["docker", "run"] and (inside := words[words.index("thinkwheel") + 1 :]):
        build_parser().parse_args(inside)
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    for listed in re.findall(r"(?:thinkwheel|\.)\[(.*?)\]", line):
        assert set(listed.split(",")) <= extras.keys()
    for path in re.findall(r"(?<= )(?:tests|docker)/\S+", line):
        assert (ROOT / path).exists()


class Shell:
    def __init__(self, page, stack, request):
        self._page, self._stack, self._request = page, stack, request
        self._monkeypatch = request.getfixturevalue("monkeypatch")
        self._url = None

    def run(self, words, shown):
        words = words[words[0] == "export" : len(words) - (words[-1] == "&")]
        while words and (variable := re.fullmatch(r"([A-Z_]+)=(.*)", words[0])):
            self._monkeypatch.setenv(variable[1], self._local(variable[2]))
            words = words[1:]
        match words:
            case []:
                pass
            case ["cd", folder] if Path(folder).is_dir():
                self._monkeypatch.chdir(folder)
            case ["thinkwheel", *arguments]:
                self._thinkwheel(arguments, shown)
            case _:
                check_without_running(words)

    def _thinkwheel(self, arguments, shown):
        options, command = build_parser().parse_args(arguments), arguments[0]
        self._write_files(arguments)
        if command in ("play", "loadtest") and self._url is None:
            self._serve("serve", "game.py")
        arguments = [self._local(word) for word in arguments]
        if command in ("serve", "demo"):
            return self._serve(*arguments)
        if command == "replay":  # of what the block's server has recorded
            loaded = thinkwheel("loadtest", self._url, "--clients=1", "--seconds=0.5")
            assert loaded.code == 0
            return self._start([*arguments, "--port=0"], "Watch at ")
        if command == "play":
            self._close_window_after_a_frame()
        elif command == "loadtest":
            assert options.address.url == ADDRESS
            arguments += ["--clients=3", "--ramp=0", "--seconds=0.5"]
        elif command == "export":
            self._serve("serve", "game.py", "--store", options.store)
            join = ["--world", options.world, "--name", options.name]
            assert (
                thinkwheel("loadtest", self._url, *join, "--clients=1", "--seconds=0.5").code == 0
            )
            self._stack.close()
        outcome = thinkwheel(*arguments)
        if shown is None:
            assert outcome.code == 0, outcome.err
        else:
            assert outcome.out + outcome.err == shown
        return None

    def _write_files(self, arguments):
        named = arguments[1:2] if arguments[0] != "new" else []
        games = {name: game_of(self._page) for name in ["game.py", *named] if name.endswith(".py")}
        for name, text in (games | STAND_INS).items():
            if not Path(name).exists():
                Path(name).write_text(text, encoding="utf-8")

    def _local(self, word):
        """No example reaches beyond this test's own servers."""
        if word.startswith("postgresql://"):
            return self._request.getfixturevalue("postgres_url")
        return self._url if word == ADDRESS else word

    def _serve(self, *arguments):
        self._url = self._start([*arguments, "--host=127.0.0.1", "--port=0"], "Serving ").split()[
            -1
        ]

    def _start(self, arguments, greeting):
        self._stack.close()  # as the reader must, since the two would want one port
        command = [sys.executable, "-m", "thinkwheel", *arguments]
        env = os.environ | {"BROWSER": "true"}
        server = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)
        self._stack.callback(self._stop, server)
        banner = server.stdout.readline()
        assert banner.startswith(greeting)
        return banner

    def _stop(self, server):
        server.terminate()
        server.communicate(timeout=30)
        assert server.returncode == 0

    def _close_window_after_a_frame(self):
        self._monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
        quit_event = pygame.event.Event(pygame.QUIT)
        self._monkeypatch.setattr(pygame.display, "flip", lambda: pygame.event.post(quit_event))


@pytest.fixture
def run(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(block):
        with ExitStack() as stack:
            shell = Shell(block.page, stack, request)
            for words, shown in steps_of(block):
                shell.run(words, shown)

    return run


def load_data(block):
    {"json": json.loads, "toml": tomllib.loads}[block.language](block.text)
    if "target_class" in block.text:
        Path("game.py").write_text(game_of(block.page), encoding="utf-8")
        Path(f"handlers.{block.language}").write_text(block.text, encoding="utf-8")
        outcome = thinkwheel("check", "game.py", f"handlers.{block.language}")
        assert outcome.code == 0, outcome.err


@pytest.mark.parametrize("block", all_blocks(SHELL | DATA), ids=str)
def test_the_example_works(block, run):
    (run if block.language in SHELL else load_data)(block)


def test_every_block_is_in_a_language_that_some_test_covers():
    known = SHELL | DATA | DIAGRAMS | SCRIPTS
    assert [str(block) for block in all_blocks() if block.language not in known] == []
    commands_in_disguise = re.compile(r"^(\$ )?(thinkwheel|make|pip) \w", re.MULTILINE)
    assert [str(b) for b in all_blocks(DIAGRAMS) if commands_in_disguise.search(b.text)] == []
    assert all((ROOT / test).exists() for test in RUN_ELSEWHERE.values())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_command_in_running_text_parses(page):
    text = FENCE.sub("", page.read_text(encoding="utf-8"))
    for line in re.findall(r"`thinkwheel ([a-z][^`]*)`", text):
        words = shlex.split(line)
        length = 2 if " ".join(words[:2]) in commands() else 1
        command, rest = " ".join(words[:length]), words[length:]
        if rest and not re.search(r"\b[A-Z]{2,}\b|\.\.\.| --\S+$", line):
            assert callable(build_parser().parse_args(words).run), line
        flags = {word.partition("=")[0] for word in rest if word.startswith("--")}
        assert flags <= commands()[command]._option_string_actions.keys(), line


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("sh", "thinkwheel serve game.py --prot 1"),
        ("sh", "thinkwheel check game.py loot.toml"),
        ("sh", "docker run thinkwheel serve"),
        ("sh", "pip install 'thinkwheel[speed]'"),
        ("sh", "curl example.com"),
        ("console", "$ thinkwheel check game.py\nall is well\n"),
        ("toml", STAND_INS["loot.toml"]),
        ("json", '{"a": 1,}'),
    ],
)
def test_a_wrong_example_fails(language, text, run):
    with pytest.raises((AssertionError, SystemExit, ValueError)):
        (run if language in SHELL else load_data)(Block(STARTER, 1, language, text))
