"""The errors that both ends share, and their stable codes."""

from collections.abc import Iterable
from difflib import SequenceMatcher, get_close_matches
from enum import StrEnum


class ErrorCode(StrEnum):
    """Why a call failed. Compares equal to its text."""

    REFUSED = "refused"
    INTERNAL = "internal"
    FORBIDDEN = "forbidden"
    NO_TARGET = "no_target"
    WRONG_TARGET = "wrong_target"
    UNKNOWN_CLASS = "unknown_class"
    UNKNOWN_FUNCTION = "unknown_function"
    UNKNOWN_PARAMETER = "unknown_parameter"
    MISSING_PARAMETER = "missing_parameter"
    INVALID_PARAMETER = "invalid_parameter"
    INVALID_RESULT = "invalid_result"
    MALFORMED = "malformed"
    NOT_PROVIDED = "not_provided"
    SUPERSEDED = "superseded"
    CANCELLED = "cancelled"
    OVER_LIMIT = "over_limit"
    UNAVAILABLE = "unavailable"
    TIMEOUT = "timeout"
    DISCONNECTED = "disconnected"
    OUTCOME_UNKNOWN = "outcome_unknown"


class RpcError(Exception):
    """A call was refused. Raise it in a handler to tell the caller why."""

    def __init__(self, message: str, code: str = ErrorCode.REFUSED) -> None:
        super().__init__(message)
        self.message = str(message)
        self.code = str(code)


class HandlerError(Exception):
    """A FunctionHandler does not fit its function or its target.

    Not an RpcError: one that escapes from game code is a fault, and its text stays on the server.
    """

    def __init__(
        self, code: ErrorCode, function: str, problem: str, parameter: str | None = None
    ) -> None:
        super().__init__(code, function, problem, parameter)
        self.code = code
        self.function = function
        self.problem = problem
        self.parameter = parameter

    def __str__(self) -> str:
        return f"{self.function}: {self.problem}"


class BadValue(ValueError, TypeError):
    """A value does not fit its declared type."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.problem = problem
        self.path = ""

    def __str__(self) -> str:
        return f"{self.path}: {self.problem}" if self.path else self.problem


def located(error: BadValue, step: str) -> BadValue:
    """Put one more step in front of the path to the bad value."""
    error.path = step + error.path
    return error


def shown(value: object) -> str:
    """A value as a message may quote it: escaped and short, since a client may have sent it."""
    if isinstance(value, str | bytes):
        return ascii(value) if len(value) <= 40 else f"{value[:40]!a}..."
    if isinstance(value, int) and value.bit_length() > 128:
        return "a huge int"
    if value is None or isinstance(value, int | float):
        return repr(value)
    return f"a value of type {type(value).__name__}"


def nearest(name: str, known: Iterable[str]) -> str:
    """A suggestion to end a message with, if one of the known names is close."""
    typed, spellings = name[:64].casefold(), {each.casefold(): each for each in known}
    meant = next((m for m in get_close_matches(typed, spellings) if _is_slip(typed, m)), None)
    return "" if meant is None else f"; did you mean {spellings[meant]!r}?"


def _is_slip(typed: str, meant: str) -> bool:
    """A short form or a longer one, or about one wrong letter in six."""
    if meant.startswith(typed) or typed.startswith(meant):
        return True
    shared = sum(block.size for block in SequenceMatcher(None, meant, typed).get_matching_blocks())
    return max(len(typed), len(meant)) - shared <= 1 + len(meant) // 7
