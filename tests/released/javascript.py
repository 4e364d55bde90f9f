"""Every public JavaScript name, read from the declarations that the npm package ships.

`python -m tests.released.javascript` rewrites docs/api-javascript.md, and adds new names to
`javascript.txt`.
"""

import json
import re
import subprocess
from functools import cache
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PINNED = Path(__file__).with_name("javascript.txt")
REFERENCE = ROOT / "docs/api-javascript.md"

INTRODUCTION = """\
# JavaScript API

Everything public is listed here, and will keep working in later releases. What is not listed is
private. [The browser SDK](browser.md) explains it, and a name means what it does in the
[Python API](api.md). `?` marks an optional argument, and braces hold the keys of an options object.
A node's `...given` is its children, and then an object of its [properties](ui.md#nodes).
This page is written from the type declarations, by `python -m tests.released.javascript`.
"""
SAME_MEMBERS = {
    "AnyEntity": "An `Entity` with a game's fields",
    "Status": '`"connecting"`, `"connected"`, `"reconnecting"` or `"closed"`',
    "TileMap": "An `Entity` with `cellAt(x, y)`, `centerOf(cell)` and the map's fields",
    "UiClient": "A `Client` with `ui`",
    "ConnectOptions": "The options of `connect`",
    "MountOptions": "The options of `mount`",
    "ViewOptions": "The options of `CanvasView`",
}


class Name(NamedTuple):
    parameters: tuple[str, ...] | None
    options: frozenset[str]

    def __str__(self):
        call = "" if self.parameters is None else f"({', '.join(self.parameters)})"
        return call + (f" {{{', '.join(sorted(self.options))}}}" if self.options else "")

    def still_works_as(self, now):
        """Arguments go by position, so their names may change."""
        if self.parameters is None or now.parameters is None:
            return self.parameters == now.parameters
        required = [sum(name.isidentifier() for name in it.parameters) for it in (self, now)]
        has_room = len(now.parameters) >= len(self.parameters)
        return has_room and required[1] <= required[0] and self.options <= now.options


def parse(line):
    path, parameters, options = re.fullmatch(r"([^({]+?)(?:\((.*)\))?(?: \{(.*)\})?", line).groups()
    parameters = None if parameters is None else tuple(parameters.replace(",", " ").split())
    return path, Name(parameters, frozenset((options or "").replace(",", " ").split()))


@cache
def surface():
    """By entry and path, such as `thinkwheel/browser:Game.destroy`."""
    script = ROOT / "client_sdk/web/test/support/surface.js"
    entries = json.loads(
        subprocess.run(["node", script], stdout=subprocess.PIPE, check=True).stdout
    )
    return {
        f"{entry}:{path}": Name(
            None if parameters is None else tuple(parameters),
            frozenset(key[len(path) + 1 : -1] for key in names if key.startswith(f"{path}(")),
        )
        for entry, names in entries.items()
        for path, parameters in names.items()
        if "(" not in path
    }


def pinned():
    return dict(map(parse, PINNED.read_text().splitlines()))


def reference():
    lines, listed = [INTRODUCTION], set()
    for entry, more in (("thinkwheel", ""), ("thinkwheel/browser", "All of the above, and:\n\n")):
        names = {
            path: name
            for key, name in surface().items()
            if (path := key.removeprefix(f"{entry}:")) != key and path not in listed
        }
        listed |= names.keys()
        lines.append(f"## {entry}\n\n{more}| Name | Members |\n|---|---|")
        for owner in sorted({path.rpartition(".")[0] or path for path in names}, key=str.lower):
            members = [
                f"`{path.rpartition('.')[2]}{_shown(path, name)}`"
                for path, name in names.items()
                if path.rpartition(".")[0] == owner
            ]
            about = SAME_MEMBERS.get(owner) or ", ".join(members)
            lines.append(f"| `{owner}{_shown(owner, names[owner])}` | {about} |")
        lines.append("")
    return "\n".join(lines)


def _shown(path, name):
    """docs/ui.md has the properties of nodes."""
    return name._replace(options=frozenset()) if path.startswith("ui.") else name


if __name__ == "__main__":
    REFERENCE.write_text(reference())
    names = pinned()
    for key, name in surface().items():
        if key not in names or names[key].still_works_as(name):
            names[key] = name
    PINNED.write_text("".join(f"{key}{name}\n" for key, name in sorted(names.items())))
