"""`thinkwheel npm`: the browser SDK that this package serves, as an npm package."""

import argparse
import json
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Callable
from importlib.metadata import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

from ..transport.page import sdk_directory
from .failure import Failure

TYPESCRIPT = "typescript@7.1.2"
_DECLARE = (
    "tsc --allowJs --declaration --emitDeclarationOnly --stripInternal --strict --target es2022"
    " --module nodenext --lib es2023,dom,dom.iterable --rootDir src --outDir types"
    " src/index.js src/browser.js"
)


def register(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_command("npm", help="write the browser SDK as a package for `npm install`")
    add = parser.add_argument
    add("--output", type=Path, default="thinkwheel.tgz", metavar="FILE", help="the file to write")
    add("--no-types", action="store_true", help="leave out the declarations, which npm must make")
    parser.set_defaults(run=lambda options: _write(options.output, not options.no_types))


def _write(output: Path, with_types: bool) -> None:
    with TemporaryDirectory() as scratch:
        package = Path(scratch, "package")
        shutil.copytree(sdk_directory(), package / "src")
        manifest = json.dumps(_manifest(with_types), indent=2)
        (package / "package.json").write_text(manifest + "\n", encoding="utf-8")
        if with_types:
            _declare_types(package)
        packed = Path(scratch, "packed.tgz")
        with tarfile.open(packed, "w:gz") as archive:
            archive.add(package, "package")
        try:
            shutil.copyfile(packed, output)
        except OSError as error:
            raise Failure(f"cannot write {output}: {error.strerror}") from None
    print(f"Wrote {output}. Next, in your project: npm install {output.resolve()}")


def _manifest(with_types: bool) -> dict[str, object]:
    def entry(name: str) -> dict[str, str]:
        types = {"types": f"./types/{name}.d.ts"} if with_types else {}
        return types | {"default": f"./src/{name}.js"}

    ours = metadata("thinkwheel")
    return {
        "name": "thinkwheel",
        "version": ours["Version"],
        "license": ours["License-Expression"],
        "type": "module",
        "sideEffects": False,
        "exports": {".": entry("index"), "./browser": entry("browser")},
    }


def _declare_types(package: Path) -> None:
    """They come from the sources' JSDoc. A wheel that held them would need Node to be built."""
    way_out = "for a package without them, pass --no-types"
    if (npm := shutil.which("npm")) is None:
        raise Failure(f"the type declarations need npm, which is not on PATH; {way_out}")
    print(f"Making the type declarations with {TYPESCRIPT}...", file=sys.stderr)
    command = [npm, "exec", "--yes", "--prefer-offline", f"--package={TYPESCRIPT}", "--"]
    done = subprocess.run(command + _DECLARE.split(), cwd=package, capture_output=True, text=True)
    if done.returncode:
        raise Failure(f"cannot make the type declarations; {way_out}", done.stdout + done.stderr)
