import re
import subprocess
import sys
from pathlib import Path

import pytest

GAME = Path(__file__).with_name("game.py")
CHECKERS = {"mypy": ["--strict"], "pyright": ["--pythonpath", sys.executable]}


@pytest.mark.parametrize("checker", CHECKERS)
def test_typos_are_rejected_and_right_code_is_not(checker):
    command = [sys.executable, "-m", checker, *CHECKERS[checker], str(GAME)]
    run = subprocess.run(command, capture_output=True, text=True, cwd=GAME.parents[2], timeout=110)
    rejected = {int(line) for line in re.findall(r"game\.py:(\d+)\S* (?:- )?error", run.stdout)}
    lines = enumerate(GAME.read_text().splitlines(), 1)
    assert rejected == {n for n, line in lines if line.endswith("# wrong")}, run.stdout + run.stderr
