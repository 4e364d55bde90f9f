"""Writing a file that a command was asked for."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def replacing(output: Path, mode: int = 0o666) -> Iterator[Path]:
    """Where to write. A write that fails, as on a full disk, spares what `output` held."""
    if output.exists() and not output.is_file():  # a device or a pipe
        yield output
        return
    target = output.resolve()
    with TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder, target.name)
        draft.touch(mode)
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
