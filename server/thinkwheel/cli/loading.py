"""Importing a user's game."""

import importlib
import re
import sys
import traceback
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any

import thinkwheel_client
import thinkwheel_protocol

from ..model.world import World
from .failure import Failure, UsageError

_OUR_CODE = (
    Path(__file__).parents[1],
    Path(thinkwheel_protocol.__file__).parent,
    Path(thinkwheel_client.__file__).parent,
)


def load_worlds(game: str) -> list[type[World[Any]]]:
    """The World classes that a file or module defines or, if there are none, imports."""
    module = import_code(game)
    worlds = {  # a dict, since a class may have two names
        member: None
        for name, member in vars(module).items()
        if isinstance(member, type) and issubclass(member, World)
        if member is not World and not name.startswith("_")
    }
    if not worlds and getattr(module, "__file__", None) is None and Path(game).is_dir():
        raise _folder_failure(game)  # Python imports any folder, as an empty package
    if not worlds:
        raise Failure(f"{game} has no World: define one, as in `class Arena(thinkwheel.World)`")
    return [world for world in worlds if world.__module__ == module.__name__] or list(worlds)


def user_failure(what: str, error: BaseException) -> Failure:
    """With the traceback's frames in the user's code, and none of ours."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith("<") and frame.filename != importlib.__file__
        if not any(Path(frame.filename).is_relative_to(folder) for folder in _OUR_CODE)
    ]
    lines = ["Traceback (most recent call last):\n", *traceback.format_list(frames)] * bool(frames)
    if isinstance(error, SyntaxError):
        lines += traceback.format_exception_only(error)[:-1]
    if isinstance(error, thinkwheel_protocol.HandlerFileError):
        return Failure(f"{what}: a handler file is wrong", f"{''.join(lines)}{error}\n")
    problem = f"{type(error).__name__}: {error}{_encoding_advice(error)}"
    return Failure(f"{what}: {problem}", "".join(lines))


def _encoding_advice(error: BaseException) -> str:
    """Python's own words for a source file in another encoding name neither cause nor cure."""
    if re.search("source code .*cannot contain null bytes", str(error)):
        return "; the file is probably saved as UTF-16, so save it as UTF-8"
    if isinstance(error, SyntaxError) and re.search("'utf-8' codec can't|Non-UTF-8", str(error)):
        return "; the file is not UTF-8, so save it as UTF-8"
    return ""


def file_of(game: str) -> Path | None:
    """None if it is the name of a module. Raises Failure if it is neither."""
    path = Path(game)
    if not game:
        raise UsageError("expected a file or module, and got empty text")
    if path.is_file():
        return path
    if path.name == game and path.suffix != ".py" and not game.startswith("."):
        return None
    raise _folder_failure(game) if path.is_dir() else Failure(f"{game}: no such file")


def import_code(game: str) -> ModuleType:
    file = file_of(game)
    sys.path.insert(0, str(Path.cwd() if file is None else file.resolve().parent))
    try:
        return importlib.import_module(game) if file is None else _import_file(file)
    except (Exception, SystemExit) as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        if missing and file is None and f"{game}.".startswith(f"{missing}."):
            raise Failure(f"{game}: no such file or module") from None
        raise user_failure(f"cannot load {game}", error) from None


def _folder_failure(game: str) -> Failure:
    return Failure(f"{game!r} is a folder; name a file in it, as in {Path(game, 'game.py')}")


def _import_file(path: Path) -> ModuleType:
    # Under its own name if that is free, so that its neighbours can import it.
    name = f"_game_{path.stem}" if path.stem in sys.modules else path.stem
    loader = SourceFileLoader(name, str(path.resolve()))
    spec = spec_from_loader(name, loader)
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    loader.exec_module(module)
    return module
