"""The argument parser: whole flags only, options from `THINKWHEEL_*` variables, and numbers."""

import argparse
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from thinkwheel_protocol.errors import nearest

PREFIX = "THINKWHEEL_"
_SWITCH = {"1": True, "true": True, "yes": True, "on": True}
_SWITCH |= {"0": False, "false": False, "no": False, "off": False}
_TYPO_LIKENESS = 0.8
"""High, since others set such variables too: Kubernetes has THINKWHEEL_SERVICE_HOST."""


class Parser(argparse.ArgumentParser):
    """With `from_environment`, an option that the command line leaves out has a variable."""

    def __init__(self, *, from_environment: bool = False, **settings: Any) -> None:
        if from_environment:
            settings["epilog"] = (
                f"Each option is also a variable: --log-level is {PREFIX}LOG_LEVEL. "
                "The command line wins."
            )
        # A script that relied on `--work` would break on the day that `--world` is added.
        super().__init__(allow_abbrev=False, **settings)
        self._from_environment = from_environment

    @property
    def variables(self) -> dict[str, argparse.Action]:
        return {
            PREFIX + action.option_strings[-1].removeprefix("--").replace("-", "_").upper(): action
            for action in self._actions
            if self._from_environment and action.option_strings
            if action.default is not argparse.SUPPRESS
        }

    def parse_known_args(  # type: ignore[override]
        self, args: Iterable[str] | None = None, namespace: argparse.Namespace | None = None
    ) -> tuple[argparse.Namespace, list[str]]:
        """A command refuses what it does not know, so that the usage shown is its own."""
        options = namespace or argparse.Namespace()
        present = {v: a for v, a in self.variables.items() if os.environ.get(v, "").strip()}
        for action in present.values():  # argparse sets no default over this
            setattr(options, action.dest, None)
        options, unknown = super().parse_known_args(None if args is None else list(args), options)
        if unknown:
            self._refuse(unknown)
        for variable, action in present.items():
            if getattr(options, action.dest) is None:
                self._read(variable, action, options)
        self._warn_of_typos()
        return options, []

    def _refuse(self, unknown: list[str]) -> None:
        flag = next((word.partition("=")[0] for word in unknown if word.startswith("--")), None)
        if flag is None:
            self.error(f"unexpected arguments: {' '.join(unknown)}")
        known = [known.lstrip("-") for known in self._option_string_actions if known[1] == "-"]
        hint = nearest(flag.lstrip("-"), known).replace("'", "'--", 1)
        self.error(f"there is no option {flag}{hint}")

    def _read(self, variable: str, action: argparse.Action, options: argparse.Namespace) -> None:
        text = os.environ[variable].strip()
        setattr(options, action.dest, action.default)
        if action.nargs == 0:
            if text.lower() not in _SWITCH:
                self.error(f"{variable}: expected one of {', '.join(_SWITCH)}, not {text!r}")
            if _SWITCH[text.lower()]:
                action(self, options, [], action.option_strings[0])
            return
        repeats = isinstance(action, argparse._AppendAction)
        try:
            for part in text.replace(",", " ").split() if repeats else [text]:
                value = self._get_value(action, part)
                self._check_value(action, value)
                action(self, options, value)
        except argparse.ArgumentError as error:
            self.error(f"{variable}: {error.message}")

    def _warn_of_typos(self) -> None:
        """A misspelt THINKWHEEL_STORE would otherwise show only when the saves are missed."""
        known = [variable.removeprefix(PREFIX) for variable in self.variables]
        for variable in sorted(os.environ.keys() - self.variables.keys()):
            if variable.startswith(PREFIX):
                name = variable.removeprefix(PREFIX)
                for meant in get_close_matches(name, known, 1, _TYPO_LIKENESS):
                    warning = f"{variable} has no effect; did you mean {PREFIX}{meant}?"
                    print(f"thinkwheel: {warning}", file=sys.stderr)


def between(kind: Callable[[str], float], low: float, high: float) -> Callable[[str], float]:
    """An argument's `type`."""

    def read(text: str) -> float:
        with suppress(ValueError):
            if low <= kind(text) <= high:
                return kind(text)
        number = "a whole number" if kind is int else "a number"
        raise argparse.ArgumentTypeError(f"expected {number} from {low} to {high}, not {text!r}")

    return read
