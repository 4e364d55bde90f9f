"""Asks the player about each file that the game offers, and saves it."""

from collections import deque
from itertools import count
from pathlib import Path

from thinkwheel_protocol import ui

from ..client import Client, session_of

_KEY = "thinkwheel:download"
_ABOVE_ALL = 1_000_000


class Offers:
    """One is shown at a time, in a corner. It takes no focus, so play goes on."""

    def __init__(self, client: Client) -> None:
        self._ui = client.ui
        self._files: deque[tuple[str, bytes]] = deque()
        session_of(client).downloads.on_progress.add(self._follow_progress)
        client.on_download(self._add)

    @property
    def are_waiting(self) -> bool:
        return bool(self._files)

    def _add(self, name: str, data: bytes) -> None:
        self._files.append((name, data))
        if len(self._files) == 1:
            self._ask()

    def _follow_progress(self, name: str, share: float | None) -> None:
        if self._files:
            return
        if share is None:
            self._tell(f"{name} did not arrive.")
        else:
            self._show(f"Receiving {name}…", ui.ProgressBar(share))

    def _ask(self, news: str = "") -> None:
        name, data = self._files[0]
        size = f"{len(data) / 1e6:.1f} MB" if len(data) >= 1e6 else f"{-(-len(data) // 1000)} kB"
        buttons = ui.Row(
            ui.Button("Save", name="thinkwheel:save", on_click=lambda _: self._save()),
            ui.Button("Discard", name="thinkwheel:discard", on_click=lambda _: self._next()),
        )
        self._show(news or None, f"Save {name} ({size}) in {download_folder()}?", buttons)

    def _save(self) -> None:
        try:
            path = save_as_new(download_folder(), *self._files[0])
        except OSError as error:
            self._ask(f"It could not be saved: {error.strerror}.")
        else:
            self._next(f"Saved as {path}")

    def _next(self, news: str = "") -> None:
        self._files.popleft()
        if self._files:
            self._ask(news)
        elif news:
            self._tell(news)
        else:
            self._ui.hide(_KEY)

    def _tell(self, news: str) -> None:
        self._show(news, ui.Button("OK", on_click=lambda _: self._ui.hide(_KEY)))

    def _show(self, *content: ui.Child) -> None:
        panel = ui.Panel(*content, anchor="top-right", width=340, border_color="accent")
        self._ui.show(_KEY, ui.Canvas(panel, order=_ABOVE_ALL))


def download_folder() -> Path:
    downloads = Path.home() / "Downloads"
    return downloads if downloads.is_dir() else Path.home()


def save_as_new(folder: Path, name: str, data: bytes) -> Path:
    """If the name is taken, even by a link that leads nowhere, it gets a number."""
    first = path = folder / name
    numbers = count(1)
    while True:
        try:
            path.touch(exist_ok=False)
            break
        except FileExistsError:
            path = first.with_stem(f"{first.stem} ({next(numbers)})")
    try:
        path.write_bytes(data)
    except OSError:
        path.unlink()
        raise
    return path
