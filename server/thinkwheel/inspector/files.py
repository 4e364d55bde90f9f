"""Handler files in the editor. The page holds the file, and the server's disk is never touched."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Iterator, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from thinkwheel_protocol import HandlerFileError
from thinkwheel_protocol.handler import handler_from_plain
from thinkwheel_protocol.handler_files import FileScope, entry_problems, read_entries, read_text

from ..hosting.runtime import Runtime
from .forms import named_classes
from .messages import File, Problem


def edit(runtime: Runtime, request: File) -> dict[str, Any]:
    """Its entries after the changes, each with what `thinkwheel check` would say of it."""
    path, scope = Path(request.name), FileScope(named_classes(runtime).values())
    try:
        entries = {} if request.data is None else read_entries(path, request.data)
        for name, text in request.changes:
            if text is None:
                entries.pop(name, None)
            else:
                entries[name] = json.loads(text)
    except (HandlerFileError, ValueError, RecursionError) as error:
        raise Problem(str(error)) from None
    told: dict[str, Any] = {
        "entries": [
            {"name": name, "json": _json(entry), "problems": entry_problems(entry, scope)}
            for name, entry in entries.items()
        ]
    }
    if request.write == "json":
        told["text"] = _json(entries) + "\n"
    elif request.write == "toml":
        is_toml = request.data is not None and path.suffix.lower() == ".toml"
        for name, entry in entries.items():
            _leave_out_nones(name, entry, scope)
        told["text"] = _toml(entries, read_text(path, request.data) if is_toml else "")
    return told


def read_pasted(text: str) -> tuple[str | None, str, list[str]]:
    """One entry in JSON or TOML, named or not: its name, its handler's JSON, and `filled_later`."""
    text = text.removeprefix("\ufeff").strip()
    readings = [(json.loads, text), (json.loads, f"{{{text.rstrip(',')}}}"), (tomllib.loads, text)]
    for parse, spelling in readings:
        with suppress(ValueError, RecursionError):
            name, entry = None, parse(spelling)
            if isinstance(entry, dict) and all(isinstance(each, dict) for each in entry.values()):
                if len(entry) > 1:
                    raise Problem(f"that is {len(entry)} handlers; paste one, or open their file")
                name, entry = next(iter(entry.items()), (None, entry))
            match entry:
                case {"filled_later": list(later), **handler}:
                    return name, _json(handler), list(map(str, later))
            return name, _json(entry), []
    return None, text, []  # loading it will say what is wrong


def _json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, default=str)  # TOML has dates


def _toml(entries: dict[str, Any], original: str) -> str:
    """What has not changed keeps its comments and layout."""
    try:
        import tomlkit
    except ImportError:
        raise Problem("writing TOML needs the dev extra: pip install 'thinkwheel[dev]'") from None
    document = tomlkit.parse(original.replace("\r\n", "\n"))
    for name in document.keys() - entries.keys():
        del document[name]
    for name, entry in entries.items():
        if isinstance(entry, dict):
            _update(document.setdefault(name, tomlkit.table()), entry)
    text = tomlkit.dumps(document) or "# No handlers yet.\n"
    return text.replace("\n", "\r\n") if "\r\n" in original else text


def _update(table: MutableMapping[str, Any], wanted: dict[str, Any]) -> None:
    import tomlkit

    for key in table.keys() - wanted.keys():
        del table[key]
    for key, value in wanted.items():
        if isinstance(value, dict) and isinstance(table.get(key), MutableMapping):
            _update(table[key], value)
        elif key not in table or repr(tomlkit.item(table[key]).unwrap()) != repr(value):
            table[key] = tomlkit.value(_inline(value))


def _inline(value: object) -> str:
    """Left to itself, tomlkit gives a dict a header, or runs its members together."""
    import tomlkit

    if isinstance(value, dict):
        pairs = (f"{tomlkit.key(key).as_string()} = {_inline(item)}" for key, item in value.items())
        return f"{{ {', '.join(pairs)} }}" if value else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return tomlkit.item(value).as_string()


def _leave_out_nones(name: str, entry: Any, scope: FileScope) -> None:
    """TOML has no None. A default can go, and so can an inner handler's lack of a target."""
    meant = _meaning(entry, scope)
    for place, holder, key in list(_nones({name: entry}, "")):
        if meant is not None and isinstance(holder, dict):
            del holder[key]
            if _meaning(entry, scope) == meant:
                continue
        raise Problem(f"TOML cannot spell None, as in {place}; change it, or download JSON")


def _meaning(entry: Any, scope: FileScope) -> str | None:
    """What its method would be given, as text, since NaN equals nothing. None if it is wrong."""
    if entry_problems(entry, scope):
        return None
    plain = {key: value for key, value in entry.items() if key != "filled_later"}
    return repr(sorted(handler_from_plain(plain, scope).get_parameters().items()))


def _nones(holder: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    """Each one's place in words, the dict or list that it is in, and its key there."""
    for key, item in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if item is None:
            yield f"{path}{key}", holder, key
        elif isinstance(item, dict | list):
            yield from _nones(item, f"{path}{key}.")
