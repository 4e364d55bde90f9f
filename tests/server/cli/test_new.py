import subprocess
import sys

from tests.support.cli import thinkwheel


def test_a_new_game_passes_its_test_and_the_checks(tmp_path):
    folder = tmp_path / "my game"
    made = thinkwheel("new", folder)
    assert made.code == 0
    assert f"cd '{folder}'" in made.out
    assert thinkwheel("check", folder / "game.py").code == 0

    def run(*command):
        done = subprocess.run([sys.executable, "-m", *command], cwd=folder, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.decode()

    assert "2 passed" in run("pytest", "--disable-plugin-autoload")
    run("ruff", "check", "--ignore", "RUF012")  # a field's mutable default is copied


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "game.py").write_text("mine")
    outcome = thinkwheel("new", tmp_path)
    assert outcome.code == 1
    assert "game.py exists already" in outcome.err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("game.py", "mine")]


def test_a_name_that_cannot_be_a_folder_is_one_line(tmp_path):
    (tmp_path / "taken").write_text("")
    [line] = thinkwheel("new", tmp_path / "taken").err.splitlines()
    assert "cannot write" in line


def test_a_blank_name_is_not_taken_for_this_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("", " "):
        assert "expected a folder's name" in thinkwheel("new", name).err
    assert list(tmp_path.iterdir()) == []
