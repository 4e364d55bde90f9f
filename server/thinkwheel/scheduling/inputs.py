"""The one door to game code. All that starts any, but for thinks, is an Input and passes here.

A world is its first state and its inputs, in order. A Witness records them, or runs them again.
"""

import logging
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, Token
from enum import Enum, auto
from time import perf_counter
from typing import Any, Protocol, TypeVar

from msgspec import Struct

from thinkwheel_protocol import RpcError

from ..speedups import shared_with_c, with_shortcut
from .faults import Stuck, game_faults, is_from_signal
from .ticker import ASLEEP, Ticker

logger = logging.getLogger("thinkwheel")

R = TypeVar("R")


class Kind(Enum):
    CREATE = auto()
    RESTORE = auto()
    CLOSE = auto()
    AUTHENTICATE = auto()
    JOIN = auto()
    SPECTATE = auto()
    DROP = auto()
    LEAVE = auto()
    CALL = auto()
    ANSWER = auto()
    MAIL = auto()
    TASK = auto()
    """Each waking of one."""
    INSPECTOR = auto()
    STEP = auto()
    TIMEOUT = auto()
    """Once a world has been paused or has changed its speed. Until then, it is a think."""
    # These start no game code, so only a Witness hears of them.
    TEMPO = auto()
    HOLD = auto()
    SUSPEND = auto()


# Reading an Enum's member is slow, and these are hot.
CALL, TASK, STEP = Kind.CALL, Kind.TASK, Kind.STEP


class Cause(Struct):
    caller: Any
    """The player that `world.caller` gives, or None."""


@shared_with_c
class Input(Cause):
    kind: Kind
    target: Any = None
    """The entity, player or world that it is for."""
    name: str = ""
    """Of the rpc, function or field; for a join, the identity."""
    arguments: Any = None
    began: float = 0
    """Set only while there are observers."""


class StepInput(Input):
    """One step of a predicted entity. Its arguments are a list, in the parameters' order."""

    shown: float | None = None
    """The tick that its client claims to have been showing. None if the server filled it in."""


class Nested(Cause):
    """Of game code that runs within an input or a think, as a hook does."""

    subjects: tuple[Any, ...]
    """A player among these is the one that its log lines are about."""
    outer: Cause | None


class JoinInput(Input):
    features: list[str] = []
    """Those of its client."""


class Witness(Protocol):
    """What records a world's inputs, or runs them again.

    Where what game code gets depends on the network or on real time, it is asked for that.
    """

    def begin(self, input: Input) -> None:
        """It is about to run."""

    def end(self) -> None:
        """It has run. A call or a step is too hot for this, and has run once it has no caller."""

    def fail(self, error: BaseException, *, is_hook: bool = False) -> None:
        """The running input, if there is one, has raised this."""

    def note(self, input: Input) -> None:
        """It does not pass the door."""

    def refused(self, input: Input, code: str, message: str) -> None:
        """It was turned down short of the door. Its target is an id, and it is as it was sent."""

    def follow(self, steps: Coroutine[Any, Any, Any], input: Input) -> Coroutine[Any, Any, Any]:
        """What a new task is to run."""

    def releases(self, member: Any, owed: list[Any]) -> list[Any]:
        """The callbacks to run for the keys that a lost client held."""

    def past(self, player: Any, past: Any, shown: float | None) -> Any:
        """What a ray is to be tested against."""


class NotRun(RpcError):
    """A call was refused at the door, by no code of the game's."""


# A context variable, so that what an async call awaits, as in `gather`, has its caller too.
_cause: ContextVar[Cause] = ContextVar("cause", default=Cause(None))  # noqa: B039 - never changed


def current_caller() -> Any:
    return _cause.get().caller


def current_step() -> StepInput | None:
    cause = _cause.get()
    return cause if type(cause) is StepInput and cause.caller is not None else None


def run_as(caller: Any, action: Callable[..., R], *arguments: Any) -> R:
    """Within an input or a think, run game code for a player, or with None for the server."""
    outer = _cause.set(cause := Nested(caller, arguments, _cause.get()))
    try:
        return action(*arguments)
    finally:
        _cause.reset(outer)
        cause.caller, cause.subjects, cause.outer = None, (), None


@contextmanager
def about(*subjects: Any) -> Iterator[None]:
    """What is logged within is about the first of these that is a player. Nobody is the caller."""
    outer = _cause.set(cause := Nested(None, subjects, _cause.get()))
    try:
        yield
    finally:
        _cause.reset(outer)
        cause.subjects, cause.outer = (), None


def subjects_of(cause: Cause | None = None) -> Iterator[Any]:
    """Whatever may be the player that the running code is for, the likeliest first."""
    cause = cause or _cause.get()
    yield cause.caller
    if isinstance(cause, Nested) and cause.outer is not None:
        yield from cause.subjects
        yield from subjects_of(cause.outer)
    elif isinstance(cause, Input) and cause.kind is TASK:
        yield cause.target


@shared_with_c
class Inputs:
    __slots__ = ("_errors", "_ticker", "_world", "observers", "witness")

    def __init__(self, world: object, ticker: Ticker, errors: Counter[str]) -> None:
        self.observers: list[Callable[[Input, float], object]] = []
        """Each takes an input that has just run, and the seconds that it took."""
        self.witness: Witness | None = None
        self._world, self._ticker, self._errors = world, ticker, errors

    def run(self, input: Input, action: Callable[..., R], *arguments: Any) -> R:
        """Run an input now, which must be between ticks. It raises what the action raises."""
        outer = self.enter(input)
        try:
            return action(*arguments)
        except SystemExit as error:  # which asyncio lets through, to end every world
            if is_from_signal(error):
                raise
            self.fail(error)
            raise RuntimeError("game code cannot exit; to end its world, call close()") from error
        except Stuck as error:  # from here on, it is a fault like any other
            self.fail(error)
            raise RuntimeError(str(error)) from error
        except BaseException as error:
            self.fail(error)
            raise
        finally:
            self.leave(input, outer)
            if self.witness is not None:
                self.witness.end()

    @with_shortcut
    def enter(self, input: Input) -> Token[Cause]:
        """With `leave`, it is `run` for calls, which are too hot to pass through a callback."""
        if self._ticker.state is ASLEEP:
            self._ticker.wake()
        if self.observers:
            input.began = perf_counter()
        if self.witness is not None:
            self.witness.begin(input)
        return _cause.set(input)

    @with_shortcut
    def leave(self, input: Input, outer: Token[Cause]) -> None:
        _cause.reset(outer)
        if self.observers and input.began:
            for observe in self.observers:
                observe(input, perf_counter() - input.began)
        if input.kind is not TASK:
            input.caller = None  # what it has left with asyncio is not the caller's doing

    def fail(self, error: BaseException) -> None:
        """Give the running input its outcome."""
        if self.witness is not None:
            self.witness.fail(error)

    def run_hook(self, hook: Callable[..., object], *arguments: Any, caller: Any = None) -> None:
        """Within an input or a think, run game code whose failure must not stop the rest."""
        try:
            run_as(caller, hook, *arguments)
        except game_faults() as error:
            if self.witness is not None:
                self.witness.fail(error, is_hook=True)
            self._errors["hook"] += 1
            with about(caller, *arguments):
                logger.exception("%s failed in %r", hook.__qualname__, self._world)
