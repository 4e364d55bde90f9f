"""Options from `THINKWHEEL_*` variables."""

import argparse
import os
from collections.abc import Iterable
from typing import Any

PREFIX = "THINKWHEEL_"
_SWITCH = {"1": True, "true": True, "yes": True, "on": True}
_SWITCH |= {"0": False, "false": False, "no": False, "off": False}


class Parser(argparse.ArgumentParser):
    """With `from_environment`, an option that the command line leaves out has a variable."""

    def __init__(self, *, from_environment: bool = False, **settings: Any) -> None:
        if from_environment:
            settings["epilog"] = (
                f"Each option is also a variable: --log-level is {PREFIX}LOG_LEVEL. "
                "The command line wins."
            )
        super().__init__(**settings)
        self._from_environment = from_environment

    def parse_known_args(  # type: ignore[override]
        self, args: Iterable[str] | None = None, namespace: argparse.Namespace | None = None
    ) -> tuple[argparse.Namespace, list[str]]:
        options = namespace or argparse.Namespace()
        unsettled = [
            action
            for action in self._actions
            if self._from_environment and action.option_strings
            if action.default is not argparse.SUPPRESS
            and os.environ.get(_variable(action), "").strip()
        ]
        for action in unsettled:  # argparse sets no default over this, so it shows what was given
            setattr(options, action.dest, None)
        options, rest = super().parse_known_args(None if args is None else list(args), options)
        for action in unsettled:
            if getattr(options, action.dest) is None:
                self._read(action, options)
        return options, rest

    def _read(self, action: argparse.Action, options: argparse.Namespace) -> None:
        variable = _variable(action)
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


def _variable(action: argparse.Action) -> str:
    flag = next((f for f in action.option_strings if f.startswith("--")), action.dest)
    return PREFIX + flag.removeprefix("--").replace("-", "_").upper()
