"""Every public Python name, with its signature and what its docstring says first.

`python -m tests.released.surface` rewrites docs/api.md, and adds new names to `python.txt`.
"""

import importlib
import inspect
import re
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property
from inspect import Parameter
from pathlib import Path
from typing import Unpack, get_args, get_origin, get_type_hints

import griffe

ROOT = Path(__file__).parents[2]
PINNED = Path(__file__).with_name("python.txt")
REFERENCE = ROOT / "docs/api.md"

MODULES = (
    *("thinkwheel", "thinkwheel.ui", "thinkwheel.testing", "thinkwheel_client"),
    *("thinkwheel_client.ui", "thinkwheel_client.ui.draw", "thinkwheel_client.desktop"),
    *("thinkwheel_client.typed", "thinkwheel_protocol", "thinkwheel.swarm"),
    "thinkwheel.recordings",
)
MADE_BY_US = {
    *("Server", "AsgiApp", "Network", "SimulatedStore", "Entities", "Entity", "Spatial", "Player"),
    *("World", "Client", "Connecting", "WorldClock", "Widget", "Event", "Accessible", "Polled"),
    *("TypedClient", "TypedEntity", "Listing", "WorldInfo", "ClientInterface", "Prompts", "Node"),
    *("HandlerError", "HandlerFileError", "ConnectionClosed", "BadValue", "SaveError"),
    *("StoreError", "Flow", "MapObject", "TileMap", "thinkwheel_client.TileLayer", "Swarm"),
    *("thinkwheel_client.typed.Column", "thinkwheel_client.typed.TileLayer", "Team", "Spectator"),
    *("Recording", "RecordingError", "Cells", "EntityState", "RecordedInput", "Rollback", "Run"),
    *("thinkwheel.recordings.State", "Moment"),
}
"""Classes whose constructor is private, or only takes a game's own fields."""

UNLISTED = {"MapObject.properties_json", "TileMap.properties_json", "Recording.run_at"}
"""Private, though a name that is saved, or that another folder uses, can have no underscore."""
LISTED = {
    "Cells": "format columns rows data tolist",
    "EntityState": "id class_name fields owner parent identity",
    "Run": "number first_tick last_tick end_reason has_start",
    "State": "world entities of",
}
"""The public members of thinkwheel.recordings' classes that replay and rerun use far more of."""

INTRODUCTION = """\
# Python API

Everything public is listed here, and will keep working in later releases. What is not listed is
private. A class also has its bases' members. The topic pages explain each name, and the source has
the types. This page is written from the docstrings, by `python -m tests.released.surface`.
"""


@dataclass
class Name:
    module: str
    path: str
    """As in `World.spawn`."""
    value: object
    signature: inspect.Signature | None
    summary: str
    is_repeat: bool
    """An earlier module, or a public base class, lists it already."""

    @property
    def pin(self):
        if isinstance(self.value, Enum):
            return f"{self.module}.{self.path} = {self.value.value!r}"
        return f"{self.module}.{self.path}{self.signature or ''}"


class Default:
    """Stands for a default that is not a literal."""

    def __repr__(self):
        return "..."


def signature_of(value, *, is_method):
    parameters = list(inspect.signature(value).parameters.values())
    if is_method and parameters and parameters[0].name == "self":
        del parameters[0]
    if parameters and get_origin(parameters[-1].annotation) is Unpack:  # a UI node's properties
        [props] = get_args(parameters.pop().annotation)
        names = sorted(get_type_hints(props).keys() - {each.name for each in parameters})
        parameters += [Parameter(name, Parameter.KEYWORD_ONLY, default=...) for name in names]
    return inspect.Signature([_bare(parameter) for parameter in parameters])


def _bare(parameter):
    default = parameter.default
    is_literal = type(default) in (int, float, str, bool, type(None)) or default == ()
    is_kept = is_literal or default is Parameter.empty
    return parameter.replace(annotation=Parameter.empty, default=default if is_kept else Default())


def _summary(source):
    text = source.docstring.value if source is not None and source.docstring else ""
    return " ".join(text.partition("\n\n")[0].split())


def _name(module, path, value, source, listed):
    is_function = inspect.isroutine(value) and not isinstance(value, cached_property)
    is_ours = path in MADE_BY_US or f"{module}.{path}" in MADE_BY_US
    is_made = inspect.isclass(value) and not is_ours and not issubclass(value, Enum)
    has_signature = is_function or (is_made and not getattr(value, "_is_protocol", False))
    signature = signature_of(value, is_method="." in path) if has_signature else None
    origin = source.canonical_path
    is_repeat, listed[origin] = origin in listed, None
    return Name(module, path, value, signature, _summary(source), is_repeat)


def exports(module):
    """Those that `import *` gives, and those that a program must ask for by name."""
    return [*module.__all__, *getattr(module, "_LATER", ())]


@cache
def surface():
    loader = griffe.GriffeLoader(
        search_paths=[ROOT / d for d in ("protocol", "server", "client_sdk")]
    )
    for package in ("thinkwheel_protocol", "thinkwheel", "thinkwheel_client"):
        loader.load(package)
    names, listed = [], {}
    for title in MODULES:
        module = importlib.import_module(title.replace("thinkwheel.ui", "thinkwheel_protocol.ui"))
        for export in sorted(exports(module), key=lambda name: _order(module, name)):
            value, source = getattr(module, export), _exported(loader, module, export)
            names.append(_name(title, export, value, source, listed))
            for member, part in source.all_members.items() if source.is_class else ():
                if _is_listed(title, export, member):
                    held = getattr(value, member, None)
                    names.append(_name(title, f"{export}.{member}", held, part, listed))
    return names


def _is_listed(module, cls, member):
    if module == "thinkwheel.recordings" and cls in LISTED:
        return member in LISTED[cls].split()
    return not member.startswith("_") and f"{cls}.{member}" not in UNLISTED


def _order(module, name):
    """Bases come before their subclasses, and otherwise it is by name."""
    lineage = inspect.getmro(value) if inspect.isclass(value := getattr(module, name)) else ()
    public = [cls.__name__ for cls in lineage[:0:-1] if cls.__name__ in exports(module)]
    return [part.casefold() for part in (*public, name)]


def _exported(loader, module, name):
    source = loader.modules_collection[f"{module.__name__}.{name}"]
    if source.is_module and not inspect.ismodule(getattr(module, name)):
        return source[name]  # a function with the name of its module
    return source


def _cell(text):
    return text.replace("|", "\\|")


def _row(name):
    call = str(name.signature or "")
    if name.module == "thinkwheel.ui":  # docs/ui.md has the properties
        call = re.sub(r"(\*, )?(\w+=\.\.\.(, )?){5,}", "**props", call)
    waits = "await " if inspect.iscoroutinefunction(name.value) else ""
    return f"| `{waits}{name.path.rpartition('.')[2]}{_cell(call)}` | {_cell(name.summary)} |"


def reference():
    lines = [INTRODUCTION]
    for module in MODULES:
        names = [name for name in surface() if name.module == module]
        top = [name for name in names if "." not in name.path]
        members = {
            owner.path: [
                n for n in names if n.path.startswith(f"{owner.path}.") and not n.is_repeat
            ]
            for owner in top
        }
        lines.append(f"## {module}\n")
        if repeats := [f"`{name.path}`" for name in top if name.is_repeat]:
            lines.append(f"As above: {', '.join(repeats)}.\n")
        if simple := [name for name in top if not (name.is_repeat or members[name.path])]:
            lines += ["| Name | |", "|---|---|", *map(_row, simple), ""]
        for owner in (name for name in top if members[name.path] and not name.is_repeat):
            lines += _class_section(owner, members[owner.path], {name.path for name in top})
    return "\n".join(lines)


def _class_section(owner, members, public):
    bases = [cls.__name__ for cls in owner.value.__mro__[1:] if cls.__name__ in public][:1]
    lines = [f"### {owner.path}" + "".join(f" (of {base})" for base in bases) + "\n"]
    if owner.signature is not None:
        lines.append(f"`{owner.path}{owner.signature}`\n")
    lines.append(f"{owner.summary}\n")
    explained = [name for name in members if name.summary or name.signature is not None]
    if plain := [f"`{name.path.partition('.')[2]}`" for name in members if name not in explained]:
        lines.append(f"Has {', '.join(plain)}.\n")
    return lines + (["| Member | |", "|---|---|", *map(_row, explained), ""] if explained else [])


def pinned():
    """A line, once there, is never changed or removed. A name that gains arguments gains a line."""
    return set(PINNED.read_text().splitlines())


if __name__ == "__main__":
    REFERENCE.write_text(reference())
    today = {name.pin for name in surface()}
    PINNED.write_text("".join(f"{line}\n" for line in sorted(today | pinned())))
