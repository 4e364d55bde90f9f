"""The placeholders that a `ui.Controller` fills in on each tick, from keys, buttons and sticks."""

from collections.abc import Sequence
from typing import Any

from thinkwheel_protocol.ui.keys import key_name
from thinkwheel_protocol.ui.values import Aim, Axis, Held, Source

STICK_AXES = (".x", ".y")


def axis(*controls: str | Sequence[str]) -> Any:
    """In a Controller, a number from -1 to 1: `ui.axis("KeyA", "KeyD", "LeftStick.x")`.

    Keys and buttons come in pairs, the negative first, and either half may be a list.
    A stick's axis stands alone.
    """
    sticks = [each for each in controls if isinstance(each, str) and each.endswith(STICK_AXES)]
    sides = [_names("axis", [each]) for each in controls if each not in sticks]
    if len(sides) % 2 or not (sticks or any(sides)):
        raise TypeError(
            'ui.axis takes keys in pairs, the negative first, as in ui.axis("KeyA", "KeyD"), '
            f'and the axes of sticks, such as "LeftStick.x", not {controls!r}'
        )
    return Axis(_names("axis", sides[::2]), _names("axis", sides[1::2]), _names("axis", sticks))


def held(*controls: str | Sequence[str]) -> Any:
    """In a Controller, whether any of these keys or buttons is down, or of these sticks pushed."""
    if not (names := _names("held", controls)):
        raise TypeError("ui.held needs the name of at least one key, button or stick")
    return Held(names)


def aim(entity: Source, *sticks: str) -> Any:
    """In a Controller, the angle from an entity to the pointer, or along the stick last used.

    It is in degrees from -180 to 180: 0 is to the right, and 90 is down.
    """
    identity = getattr(entity, "id", None)
    if not (isinstance(identity, int) and identity > 0):
        raise TypeError(f"ui.aim takes a spawned entity, and then names of sticks, not {entity!r}")
    return Aim(identity, _names("aim", sticks))


def names_in(placeholder: object) -> list[str]:
    """The keys, buttons and sticks that a placeholder listens to, in lower case."""
    match placeholder:
        case Axis():
            sticks = (name[:-2] for name in placeholder.sticks)
            return [*map(key_name, (*placeholder.negative, *placeholder.positive, *sticks))]
        case Held():
            return [*map(key_name, placeholder.controls)]
        case Aim():
            return [*map(key_name, placeholder.sticks)]
    return []


def _names(title: str, given: Sequence[Any]) -> tuple[str, ...]:
    names = [n for each in given for n in (each if isinstance(each, list | tuple) else [each])]
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"ui.{title} takes the names of keys, buttons and sticks, not {name!r}")
    return tuple(map(str.__str__, names))
