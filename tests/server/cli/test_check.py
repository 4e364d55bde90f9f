import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cli import thinkwheel

GAME = """\
import monsters
from thinkwheel import World

class Cave(World):
    def flood(self, depth: int) -> None: ...
"""
MONSTERS = """\
from thinkwheel import Entity

class Orc(Entity):
    def rage(self, seconds: float) -> None: ...
"""
EVENTS = """\
flood = { target_class = "Cave", function = "flood", parameters = { depth = 2 } }
rage = { target_class = "Orc", function = "rage", parameters = { seconds = 2 } }
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"cave.py": GAME, "monsters.py": MONSTERS, "events.toml": EVENTS}.items():
        Path(name).write_text(text)


def test_a_file_may_name_a_class_of_any_of_the_games_modules():
    outcome = thinkwheel("check", "cave.py", "events.toml")
    assert outcome == (0, "cave.py: ok, serves Cave\nevents.toml: ok, 2 handlers\n", "")


@pytest.mark.parametrize("member", ["paused: bool = True", "time_scale = 2"])
def test_a_worlds_own_paused_or_time_scale_gets_a_note_and_is_no_problem(member):
    Path("cave.py").write_text(f"{GAME}    {member}\n")
    outcome = thinkwheel("check", "cave.py")
    [_, note] = outcome.out.splitlines()
    name = member.split()[0].rstrip(":")
    assert outcome.code == 0 and note.startswith(f"cave.py: note: Cave.{name} is the game's own")


def test_every_problem_of_every_file_is_listed():
    Path("bad.toml").write_text(EVENTS.replace("depth", "detph").replace('"Orc"', '"Ork"'))
    outcome = thinkwheel("check", "cave.py", "bad.toml", "absent.json", "events.toml")
    assert outcome.code == 1
    assert outcome.err.splitlines() == [
        "bad.toml: entry 'flood': Cave.flood: has no parameter 'detph'; did you mean 'depth'?",
        "bad.toml: entry 'rage': no such class 'Ork'; did you mean 'Orc'?",
        "absent.json: No such file or directory",
        "thinkwheel: found 3 problems",
    ]
    assert "events.toml: ok" in outcome.out


def test_a_file_that_the_game_loads_is_checked_without_being_named():
    loads = "from thinkwheel import load_handlers\nload_handlers('events.toml', [Cave])\n"
    Path("cave.py").write_text(GAME + loads)
    outcome = thinkwheel("check", "cave.py")
    assert outcome.code == 1
    assert "\nevents.toml: entry 'rage': no such class 'Orc'" in outcome.err


@pytest.mark.parametrize(
    ("file", "addition", "cause"),
    [
        ("monsters.py", '    friend: "Goblin | None" = None\n', "Orc.friend"),
        ("cave.py", "    depth: int\n", "Cave.depth needs a default"),
        ("cave.py", "    assets = 'sprites'\n", "sprites"),
    ],
)
def test_a_mistake_that_importing_does_not_show_is_found(file, addition, cause):
    Path(file).write_text(Path(file).read_text() + addition)
    outcome = thinkwheel("check", "cave.py")
    assert outcome.code == 1
    assert cause in outcome.err


def test_a_missing_script_is_found_but_does_not_stop_the_types_that_it_is_built_from():
    game = GAME.replace("import World", "import Script, World")
    Path("cave.py").write_text(f"{game}    script = Script('web/main.js')\n")
    outcome = thinkwheel("check", "cave.py")
    assert outcome.code == 1 and "Cave.script: there is no JavaScript file" in outcome.err
    assert thinkwheel("codegen", "cave.py", "--typescript", "cave.ts").code == 0


def test_output_that_its_encoding_lacks_is_escaped():
    Path("cave.py").write_text(GAME.replace("Cave", "Café洞"), encoding="utf-8")
    run = subprocess.run(
        [sys.executable, "-m", "thinkwheel", "check", "cave.py"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        encoding="cp1252",
    )
    assert (run.returncode, run.stdout) == (0, "cave.py: ok, serves Café\\u6d1e\n")


@pytest.mark.parametrize("file", ["cave.py", "monsters.py"])
@pytest.mark.parametrize(
    ("encoding", "cause"),
    [("utf-16", "saved as UTF-16"), ("utf-16-be", "saved as UTF-16"), ("cp1252", "is not UTF-8")],
)
def test_code_in_another_encoding_is_told_so(file, encoding, cause):
    Path(file).write_text(Path(file).read_text() + "NAME = 'café'\n", encoding=encoding)
    outcome = thinkwheel("check", "cave.py")
    assert outcome.code == 1
    assert outcome.err.endswith(f"{cause}, so save it as UTF-8\n")
    assert file.removesuffix(".py") in outcome.err
