"""Compiles server/thinkwheel/speedups into the wheel. With no compiler, the wheel is plain."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from setuptools import Distribution, Extension
from setuptools.errors import CCompilerError, ExecError, PlatformError


class CompileSpeedups(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = TemporaryDirectory()
        server = Path(self.root, "server")
        target = server if version == "editable" else Path(self._scratch.name)
        sources = sorted(map(str, server.glob("thinkwheel/speedups/*.c")))
        extension = Extension("thinkwheel.speedups.native", sources)
        build = Distribution({"ext_modules": [extension]}).get_command_obj("build_ext")
        build.build_lib, build.build_temp, build.force = str(target), self._scratch.name, True
        build.ensure_finalized()
        try:
            build.run()
        except (CCompilerError, ExecError, PlatformError) as error:
            if "CIBUILDWHEEL" in os.environ:
                raise
            self.app.display_warning(f"Thinkwheel will run in plain Python: {error}")
            return
        if version != "editable":
            [built] = build.get_outputs()
            build_data["force_include"][built] = Path(built).relative_to(target).as_posix()
            build_data |= {"pure_python": False, "infer_tag": True}

    def finalize(self, *_: object) -> None:
        self._scratch.cleanup()
