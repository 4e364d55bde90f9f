"""`thinkwheel new`: a small game to start from."""

import argparse
import shlex
from collections.abc import Callable
from pathlib import Path

from ..failure import Failure

STARTER = Path(__file__).with_name("starter")


def register(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_command("new", help="make a small working game, with a test")
    parser.add_argument("folder", type=_folder, metavar="NAME", help="the folder to make")
    parser.set_defaults(run=lambda options: _make(options.folder))


def _folder(name: str) -> Path:
    if not name.strip():  # as from a shell variable that is not set
        raise argparse.ArgumentTypeError("expected a folder's name, or . for this folder")
    return Path(name)


def _make(folder: Path) -> None:
    copies = {folder / template.stem: template for template in sorted(STARTER.glob("*.template"))}
    try:
        if taken := [copy for copy in copies if copy.exists() or copy.is_symlink()]:
            raise Failure(f"{taken[0]} exists already; choose another name")
        folder.mkdir(parents=True, exist_ok=True)
        for copy, template in copies.items():
            copy.write_bytes(template.read_bytes())
    except OSError as error:
        raise Failure(f"cannot write {error.filename}: {error.strerror}") from None
    print(f"Made {folder}: {', '.join(copy.name for copy in copies)}. Next:\n")
    print(f"  cd {shlex.quote(str(folder))}")
    print("  pip install 'thinkwheel[dev]' pytest")
    print("  thinkwheel serve game.py --dev")
    print("  pytest")
