"""How a command says that it cannot go on."""

from importlib.util import find_spec


class Failure(Exception):
    """Shown as one line. `details`, such as a traceback of the user's code, come before it."""

    exit_status = 1

    def __init__(self, message: str, details: str = "") -> None:
        super().__init__(message)
        self.details = details


class UsageError(Failure):
    """Arguments that are each well formed, and wrong together. It exits as argparse does."""

    exit_status = 2


def require_extra(extra: str, module: str, needed_by: str) -> None:
    if find_spec(module) is None:
        raise Failure(f"{needed_by} needs the {extra} extra: pip install 'thinkwheel[{extra}]'")
