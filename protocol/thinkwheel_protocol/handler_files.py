"""Named handlers in a JSON or TOML file: abilities, loot, scripted events."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from .errors import BadValue, HandlerError, nearest, shown
from .handler import FunctionHandler, handler_from_plain, resolve_function
from .signature import signature_of
from .values.plain import Scope

_KEYS: dict[str, tuple[type, str]] = {
    "target_class": (str, "text"),
    "function": (str, "text"),
    "parameters": (dict, "a table of values by name"),
    "filled_later": (list, "a list of parameter names"),
}
_REQUIRED_KEYS = ("target_class", "function")
_NO_IDS = "a file cannot name an entity, since ids differ from world to world"


class HandlerFileError(ValueError):
    """A file of handlers cannot be used. Each of `problems` is a line that starts with its path."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


def load_handlers(
    path: str | PathLike[str], classes: Iterable[type]
) -> dict[str, FunctionHandler[Any]]:
    """A file's handlers by name, in its order, checked against the only classes it may name."""
    scope = FileScope(classes)
    handlers, problems = {}, []
    for name, entry in read_entries(Path(path)).items():
        found = entry_problems(entry, scope)
        problems += [f"{path}: entry {name!r}: {problem}" for problem in found]
        if not found:
            entry.pop("filled_later", None)
            handlers[name] = handler_from_plain(entry, scope)
    if problems:
        raise HandlerFileError(*problems)
    return handlers


class FileScope(Scope):
    """It also holds a handler inside another's parameters to the given classes."""

    def __init__(self, classes: Iterable[type]) -> None:
        self._classes = {cls.__name__: cls for cls in classes}

    def find(self, entity_id: int) -> Any:
        raise BadValue(_NO_IDS)

    def find_class(self, name: str) -> type:
        if name not in self._classes:
            hint = nearest(name, self._classes) or f"; it may name {', '.join(self._classes)}"
            raise BadValue(f"no such class {shown(name)}{hint}")
        return self._classes[name]


def entry_problems(entry: Any, scope: FileScope) -> list[str]:
    return list(_shape_problems(entry)) or list(_call_problems(entry, scope))


def _shape_problems(entry: object) -> Iterator[str]:
    if not isinstance(entry, dict):
        yield f"expected a table with target_class, function and parameters, got {shown(entry)}"
        return
    inner = [key for key, value in entry.items() if key != "parameters" and _is_entry(value)]
    if inner and not _is_entry(entry):
        yield f'entries do not nest, as {shown(inner[0])} does; in TOML, quote a dot: ["a.b"]'
        return
    for key, value in entry.items():
        if key == "target":
            yield f"target: {_NO_IDS}"
        elif key not in _KEYS:
            hint = nearest(key, _KEYS) or "; a parameter goes inside 'parameters'"
            yield f"unknown key {shown(key)}{hint}"
        elif not isinstance(value, _KEYS[key][0]):
            yield f"{key}: expected {_KEYS[key][1]}, got {shown(value)}"
    yield from (f"needs a {key!r}" for key in _REQUIRED_KEYS if key not in entry)


def _is_entry(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("target_class"), str)


def _call_problems(entry: dict[str, Any], scope: FileScope) -> Iterator[str]:
    try:
        empty = FunctionHandler[Any](entry["target_class"], entry["function"])
        signature = signature_of(resolve_function(empty, scope.find_class(empty.target_class)))
    except (HandlerError, BadValue) as error:
        yield str(error)
        return
    given, later = entry.get("parameters", {}), entry.get("filled_later", [])
    for name, value in given.items():
        try:
            signature.load({name: value}, scope, partial=True)
        except HandlerError as error:
            is_entity = error.problem.endswith(_NO_IDS)
            yield f"{error}{'; list it in filled_later' * is_entity}"
    for name in map(str, later):
        if name not in signature.types:
            yield f"filled_later: {signature.unknown(name)}"
    if given.keys() <= signature.types.keys():  # else what is missing is likely just misspelt
        for parameter in signature.parameters:
            if parameter.required and parameter.name not in (*given, *later):
                yield f"{signature.missing(parameter.name)}; set it, or list it in filled_later"


def read_entries(path: Path, data: bytes | None = None) -> dict[str, Any]:
    """As they were written, and not yet checked. With `data`, the path is only a name."""
    parsers: dict[str, Callable[[str], object]] = {".json": _parse_json, ".toml": tomllib.loads}
    parse = parsers.get(path.suffix.lower())
    if parse is None:
        raise HandlerFileError(f"{path}: the name of a handler file ends in .json or .toml")
    text = read_text(path, data)
    if not text.strip():
        raise HandlerFileError(f"{path}: the file is empty")
    try:
        entries = parse(text)
    except RecursionError:
        raise HandlerFileError(f"{path}: it is nested too deeply") from None
    except ValueError as error:
        problem = f"not valid {path.suffix[1:].upper()}: {error}{_line_at(error, text)}"
        raise HandlerFileError(f"{path}: {problem}") from None
    if not isinstance(entries, dict):
        raise HandlerFileError(f"{path}: expected handlers by name, got {shown(entries)}")
    if _is_entry(entries):
        advice = 'write {"a_name": {...}}' if parse is _parse_json else "put [a_name] above it"
        problem = f"expected handlers by name, got one handler with no name; {advice}"
        raise HandlerFileError(f"{path}: {problem}")
    return entries


def read_text(path: Path, data: bytes | None) -> str:
    try:
        data = path.read_bytes() if data is None else data
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise HandlerFileError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise HandlerFileError(f"{path}: line {line} is not UTF-8; save it as UTF-8") from None


def _line_at(error: ValueError, text: str) -> str:
    """Escaped, which shows up a no-break space or a curly quote. tomllib only words the place."""
    place = re.search(r"line (\d+),? column \d+(\)| \(char \d+\))$", str(error))
    line = text.split("\n")[int(place[1]) - 1].strip(" \t\r") if place else ""
    return f": {shown(line)}" if line else ""


def _parse_json(text: str) -> object:
    return json.loads(text, object_pairs_hook=_without_repeats)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON lets the last of two equal keys win, which would lose an entry without a word."""
    members = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key {key!r} appears twice in one object")
        members[key] = value
    return members
