"""Long work, a little in each turn of the loop, so that other worlds tick on through it.

Such work is a generator, which yields wherever it can pause.
"""

import asyncio
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from heapq import merge
from itertools import islice
from typing import Any, TypeVar

from .clock import Clock

T = TypeVar("T")
Work = Generator[None, None, T]

TURN_SECONDS = 0.005
BATCH = 128
"""Entities, or items of a collection, between two chances to pause."""
SORTED_AT_ONCE = 4096


def in_turns(
    clock: Clock, work: Work[T], then: Callable[[], object] = lambda: None
) -> asyncio.Future[T]:
    """Its first turn is now, so short work is done on return. Cancelling abandons the rest."""
    outcome: asyncio.Future[T] = clock.loop.create_future()
    _take_turn(clock, work, outcome, then)
    return outcome


def _take_turn(
    clock: Clock, work: Work[T], outcome: asyncio.Future[T], then: Callable[[], object]
) -> None:
    if outcome.cancelled():
        return
    until = clock.now() + TURN_SECONDS
    try:
        next(work)
        while clock.now() < until:
            next(work)
    except StopIteration as done:
        outcome.set_result(done.value)
    except (Exception, asyncio.CancelledError) as error:
        outcome.set_exception(error)
    else:
        clock.call_later(0, partial(_take_turn, clock, work, outcome, then))
        return
    then()


def at_once(work: Work[T]) -> T:
    try:
        while True:
            next(work)
    except StopIteration as done:
        result: T = done.value
        return result


def batches(items: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def emptying(items: list[T]) -> Iterator[T]:
    """Take the items out, in order. Freeing a million of them together would be a long turn."""
    items.reverse()
    while items:
        yield items.pop()


def discard(items: list[Any]) -> Work[None]:
    while items:
        del items[-BATCH:]
        yield


def in_order(items: list[T], key: Callable[[T], Any]) -> Work[Iterator[T]]:
    """A stable sort, which empties the list."""
    runs = []
    for run in batches(emptying(items), SORTED_AT_ONCE):
        run.sort(key=key)
        runs.append(emptying(run))
        yield
    return merge(*runs, key=key)
