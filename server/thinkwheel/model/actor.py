"""What entities and worlds have in common: fields, think contexts and tasks."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Never, TypeVar

from thinkwheel_protocol import FunctionHandler
from thinkwheel_protocol.errors import BadValue, nearest
from thinkwheel_protocol.values.plain import Scope, to_canonical

from ..classes.changes import EVERYTHING, touch
from ..classes.fields import scope_of
from ..classes.layout import Layout, layout_of
from ..scheduling.timers import IDLE, RETIRED, cancel, retire
from ..speedups import shared_with_c
from .callback import ONCE, Callback, ThinkContext
from .engine import engine_of
from .metaclass import ActorMeta
from .slots import Slots
from .views import NOBODY, NOWHERE

A = TypeVar("A", bound="Actor")

_FOR_SPAWN = ("owner", "parent", "audience")


@shared_with_c
class Actor(Slots, metaclass=ActorMeta):
    __slots__ = ("id", "world")

    id: int
    """Unique in its world, and never used again. 0 until it is spawned."""
    world: Any

    def __init__(self, *by_position: Never, **values: Any) -> None:
        layout = layout_of(type(self))
        self._blank(layout)
        if by_position:
            raise TypeError(f"{type(self).__name__} takes its fields by keyword")
        for name, value in values.items():
            if name not in layout.fields:
                advice = (
                    "; pass it to spawn" if name in _FOR_SPAWN else nearest(name, layout.fields)
                )
                raise TypeError(f"{type(self).__name__} has no field {name!r}{advice}")
            setattr(self, name, value)
        for field in layout.built:
            if field.name not in values:
                if field.required:
                    raise TypeError(f"{type(self).__name__} needs a value for {field.name!r}")
                setattr(self, field.name, field.initial())

    def _blank(self, layout: Layout) -> None:
        self.id = 0
        self.world = UNSPAWNED
        self._due = IDLE
        self._dirty = EVERYTHING
        self._group, self._zone = NOBODY, NOWHERE
        self._access = self._contexts = None
        for slot, value in layout.initial:
            setattr(self, slot, value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}#{self.id}" if self.id else type(self).__name__

    def __reduce_ex__(self, protocol: object) -> Any:
        raise TypeError(f"{self!r} cannot be copied or pickled; make a new one from its fields")

    @property
    def alive(self) -> bool:
        """True from its spawn until its despawn."""
        return bool(self.id) and self._due != RETIRED

    def on_restore(self) -> None:
        """Runs instead of `on_spawn` or `on_create` when a save is loaded, once all of it is."""

    def is_a(self, kind: str) -> bool:
        """Whether its class, or a base class, has this name."""
        return kind in self._kinds

    def add_think_ctx(
        self,
        name: str,
        callback: Callable[[], object] | FunctionHandler[Any],
        time: float | None = None,
    ) -> None:
        """Register a named callback with a deadline of its own."""
        self._require_alive("think")
        if not isinstance(name, str):
            raise TypeError(f"a think context's name must be a str, not {name!r}")
        name = to_canonical(name)  # as a save can hold it
        if self._contexts is None:
            self._contexts = {}
        if name in self._contexts:
            advice = "a context outlives its run, so use set_next_think_ctx, or add_think_once"
            raise ValueError(f"{self!r} already has a think context {name!r}; {advice}")
        context = ThinkContext(self, name, Callback(callback, self))
        context.set_next_think(time)
        self._contexts[name] = context
        touch(self)

    def add_think_once(
        self, callback: Callable[[], object] | FunctionHandler[Any], time: float
    ) -> None:
        """Run a callback once, at this world time. It needs no name, and leaves nothing behind."""
        self._require_alive("think")
        if not time:
            raise ValueError(f"{self!r} needs a world time to think once at, not {time!r}")
        self.add_think_ctx(f"{ONCE}{engine_of(self).new_id()}", callback, time)

    def set_next_think_ctx(self, name: str, time: float | None) -> None:
        """Run a context at this world time, instead of any time set before. 0 or None cancels."""
        if time or self.alive:
            self._context(name).set_next_think(time)

    def remove_think_ctx(self, name: str) -> None:
        """Cancel a context, and free its name."""
        retire(self._context(name))
        assert self._contexts is not None
        del self._contexts[name]
        touch(self)

    def clear_think(self) -> None:
        """Cancel `think`, and remove every context."""
        cancel(self)
        for context in (self._contexts or {}).values():
            retire(context)
        self._contexts = None
        touch(self)

    def start_task(self, coroutine: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Run a coroutine between ticks, until it ends or this entity does."""
        if not self.alive:
            coroutine.close()
        self._require_alive("start a task")
        return engine_of(self).start_task(self, coroutine, self.world.caller)

    def _context(self, name: str) -> ThinkContext:
        contexts = (self.alive and self._contexts) or {}
        if name not in contexts:
            self._require_alive("think")
            raise ValueError(f"{self!r} has no think context {name!r}{nearest(name, contexts)}")
        return contexts[name]

    def _require_alive(self, to: str) -> None:
        if not self.alive:
            why = "it has despawned" if self.id else "it is not spawned yet"
            raise RuntimeError(f"{self!r} cannot {to}: {why}")

    def _scope(self) -> Scope:
        if self.id and not self.alive:
            raise BadValue(f"{self!r} has despawned")
        return scope_of(self)


def without_values(cls: type[A]) -> A:
    """One whose fields are yet to be set. None of the game's code has run."""
    actor = cls.__new__(cls)
    actor._blank(layout_of(cls))
    return actor


class Unspawned:
    """Stands in for `entity.world` until there is one."""

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"no world.{name} until the entity is spawned; use on_spawn()")


UNSPAWNED = Unspawned()


def require_class(kind: Any) -> None:
    """A query's `kind` is whatever `isinstance` takes. A wrong one fails even if none is found."""
    try:
        isinstance(None, kind)
    except TypeError:
        given = f"its name {kind!r}" if isinstance(kind, str) else repr(kind)
        raise TypeError(f"expected an entity class, not {given}") from None
