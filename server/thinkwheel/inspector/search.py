"""Finding entities, a slice of time at once, so that ticks go on meanwhile.

A query is terms that must all hold: `Blob`, `Blob#12`, `health<10`, `name="Old Tom"`, `name~tom`.
"""

from __future__ import annotations

import asyncio
import operator
import re
from collections.abc import Callable
from enum import Enum
from functools import cache
from typing import Any

from thinkwheel_protocol.errors import nearest, shown
from thinkwheel_protocol.values.composites import ColumnType, OptionalType, not_optional
from thinkwheel_protocol.values.scalars import (
    AnyType,
    BaseType,
    BoolType,
    EntityType,
    EnumType,
    FloatType,
    IntType,
    StrType,
)

from ..classes.layout import layout_of
from ..hosting.runtime import Runtime
from ..model.actor import Actor
from .messages import Problem, Search
from .views import entity_row

SLICE_SECONDS = 0.001
CHUNK = 128

Test = Callable[[Actor], bool]
Term = Callable[[type[Actor]], Test | bool]
"""Decides for a whole class where it can."""

_TERM = re.compile(r'(?:(\w+)\s*(<=|>=|!=|==?|[<>~])\s*)?(?:"([^"]*)"?|(\S+))?')
_REFERENCE = re.compile(r"(?:(?P<kind>\w*)#)?(?P<id>[0-9]+)")
_EQUALITIES = ("=", "==", "!=")
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq, "==": operator.eq, "!=": operator.ne, "~": operator.contains,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
_BUILT_IN: dict[str, BaseType] = {
    "id": IntType(1, 2**53),
    "owner": OptionalType(EntityType("Player")),
    "parent": OptionalType(EntityType("Entity")),
    "identity": StrType(),
}


async def search(runtime: Runtime, request: Search) -> dict[str, Any]:
    """One page of the matches, oldest first, and how many there are."""
    terms = _parse(request.query, runtime)

    @cache
    def tests_for(cls: type[Actor]) -> list[Test] | None:
        verdicts = [request.kind in (None, *cls._kinds), *(term(cls) for term in terms)]
        return [test for test in verdicts if callable(test)] if all(verdicts) else None

    now = runtime.ticker.clock.now
    began, busy = now(), 0.0
    actors: list[Actor] = [runtime.world, *runtime.registry.entities.values()]
    found: list[Actor] = []
    total, end = 0, request.offset + request.limit
    for start in range(0, len(actors), CHUNK):
        for actor in actors[start : start + CHUNK]:
            tests = tests_for(type(actor))
            if tests is not None and (not tests or all(test(actor) for test in tests)):
                if request.offset <= total < end:
                    found.append(actor)
                total += 1
        if now() - began > SLICE_SECONDS:
            busy += now() - began
            await asyncio.sleep(0)
            began = now()
    rows = [entity_row(actor) for actor in found if actor.alive]
    return {"rows": rows, "total": total, "seconds": busy + now() - began}


def _parse(query: str, runtime: Runtime) -> list[Term]:
    terms = []
    for match in _TERM.finditer(query):
        name, sign, quoted, bare = match.groups()
        text = bare if quoted is None else quoted
        if name and text is None:
            raise Problem(f"{name}{sign} needs a value")
        if name:
            _require_fit(name, sign, text, runtime)
            terms.append(_comparison(name, sign, text))
        elif bare and (reference := _REFERENCE.fullmatch(bare)):
            terms.append(_comparison("id", "=", reference["id"]))
            terms += [_word(reference["kind"].casefold())] if reference["kind"] else []
        elif text:
            terms.append(_word(text.casefold()))
    return terms


def _require_fit(name: str, sign: str, text: str, runtime: Runtime) -> None:
    """Refuse a comparison that makes sense for no class's field of that name."""
    classes = runtime.registry.catalog.enter_headers
    fields: list[tuple[str, BaseType]] = [*_BUILT_IN.items()]
    fields += [(f.name, f.type) for cls in classes for f in layout_of(cls).fields.values()]
    needs = [_lack(of, sign, text) for each, of in fields if each == name]
    if not needs:
        raise Problem(f"no entity has a field {name!r}{nearest(name, dict(fields))}")
    if all(needs):
        raise Problem(f"{name}{sign} needs {needs[0]}")


def _lack(of: BaseType, sign: str, text: str) -> str | None:
    """What a comparison with a field of this type needs, if it does not have that."""
    word, is_number = text.casefold(), _number(text) is not None
    match of:
        case OptionalType():
            return None if word == "none" and sign in _EQUALITIES else _lack(of.item, sign, text)
        case ColumnType():
            return "a field, and not a swarm's column"
        case StrType() | AnyType():
            return None
        case EnumType():
            names = [each.strip("'").casefold() for each in of.members]
            fits = sign == "~" or is_number or of.flags or word.rpartition(".")[2] in names
            return None if fits or word in names else f"one of {', '.join(of.members)}"
        case _ if sign == "~":
            return "a field that holds text"
        case BoolType():
            return None if word in ("true", "false") else "true or false"
        case EntityType():
            return None if is_number else f"an id such as #12, not {shown(text)}"
    return None if is_number else f"a number, not {shown(text)}"


def _word(word: str) -> Term:
    """Part of the name of a class or base class, or of a text field."""

    def for_class(cls: type[Actor]) -> Test | bool:
        if word in cls.__name__.casefold() or word in map(str.casefold, cls._kinds):
            return True
        names = [
            name
            for name, field in cls._layout.fields.items()
            if isinstance(not_optional(field.type), StrType)
        ]
        names += ["identity"] if "Player" in cls._kinds else []
        return bool(names) and (
            lambda actor: any(word in (getattr(actor, name) or "").casefold() for name in names)
        )

    return for_class


def _comparison(name: str, sign: str, text: str) -> Term:
    compare, word, number = _COMPARISONS[sign], text.casefold(), _number(text)

    def for_class(cls: type[Actor]) -> Test | bool:
        field, wanted = cls._layout.fields.get(name), None if sign == "~" else number
        if field is None and not (name in _BUILT_IN and hasattr(cls, name)):
            return False
        if field and field.column:
            return False
        if field and isinstance(field.type, FloatType) and wanted and abs(wanted) < 1e38:
            wanted = field.type.rounded(wanted)  # so that x=0.1 finds the F32 nearest to it

        def test(actor: Actor) -> bool:
            value = getattr(actor, name, None)
            if type(value) not in (int, float):
                if isinstance(value, Actor):
                    value = value.id
                elif isinstance(value, Enum) and (wanted is None or type(value.value) is str):
                    member = word.removeprefix(f"{type(value).__name__}.".casefold())
                    return compare((value.name or "").casefold(), member)
                elif isinstance(value, str):
                    return compare(value.casefold(), word)
                elif value is None or isinstance(value, bool):
                    return sign in _EQUALITIES and compare(str(value).casefold(), word)
                elif isinstance(value, Enum):
                    value = value.value
                elif isinstance(value, list | tuple | set | frozenset | dict):
                    value = len(value)
                else:
                    return False
            return sign == "!=" if wanted is None else compare(value, wanted)

        return test

    return for_class


def _number(text: str) -> int | float | None:
    """A reference, such as `Goblin#12`, is its id."""
    try:
        if reference := _REFERENCE.fullmatch(text):
            return int(reference["id"])
        return int(text) if text.removeprefix("-").isdecimal() else float(text)
    except ValueError:
        return None
