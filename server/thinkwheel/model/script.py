"""JavaScript of a game's own, for the page that the server offers."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike


@dataclass(frozen=True)
class Script:
    """A module that the server's page runs. Name it on a World: `script = Script("client.js")`."""

    path: str | PathLike[str]
    """Relative to the file that defines the world."""
    imports: Sequence[str] = ()
    """Patterns, such as `"widgets/*.js"`, for the other files that it needs from its own folder."""

    def __post_init__(self) -> None:
        if isinstance(self.imports, str):
            raise TypeError(f"imports is a list, as in [{self.imports!r}]")
