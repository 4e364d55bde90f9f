"""Running a predicted method. Its code is turned into closures once, and they run each step."""

from collections.abc import Callable, Mapping
from operator import index
from typing import Any, Protocol

from thinkwheel_protocol.prediction.arithmetic import FUNCTIONS, exact, is_same
from thinkwheel_protocol.prediction.program import Code
from thinkwheel_protocol.space.chunks import cell_at, center_of
from thinkwheel_protocol.space.shapes import Contact
from thinkwheel_protocol.space.sliding import Slid
from thinkwheel_protocol.values.plain import NO_WORLD
from thinkwheel_protocol.values.scalars import EnumType
from thinkwheel_protocol.wire.schema import ClassSchema

Fields = Mapping[str, Any]


class Host(Protocol):
    """All that a step can learn of the world."""

    @property
    def world(self) -> Fields: ...
    @property
    def map(self) -> Fields | None: ...
    def slide(self, mover: Any, x: float, y: float, dx: float, dy: float) -> Slid: ...


class Run:
    """One step of one entity."""

    def __init__(
        self, host: Host, entity: Any, state: dict[str, Any], emit: Callable[[str], object]
    ) -> None:
        self.host, self.entity, self.state, self.emit = host, entity, state, emit
        self.locals: dict[int, Any] = {}
        self.exit: str | None = None
        """The "break", "continue" or "return" that is under way."""
        self.result: Any = None
        self.has_reached_server = self.has_teleported = False


Closure = Callable[[Run], Any]


class Interpreter:
    def __init__(self, schema: ClassSchema) -> None:
        assert schema.step is not None
        self._types = {field.name: field.type for field in schema.fields}
        self._functions = [self._build(code) for code in schema.step.functions]

    def call(self, run: Run, number: int, arguments: list[Any]) -> Any:
        callers, run.locals = run.locals, dict(enumerate(arguments))
        self._functions[number](run)
        result = run.result if run.exit else None
        run.locals, run.exit = callers, None
        return result

    def _build(self, code: Code) -> Closure:
        if not isinstance(code, list):
            return lambda run: code
        name, *operands = code
        parts = [self._build(each) for each in operands]
        if function := FUNCTIONS.get(name):
            return lambda run: exact(function(*[part(run) for part in parts]))
        if action := _ACTIONS.get(name):
            return lambda run: action(run, *[part(run) for part in parts])
        if form := _FORMS.get(name):
            return lambda run: form(run, *parts)
        method: Any = {
            "call": self._call,
            "write": self._write,
            "slide": self._slide,
            "teleport": self._teleport,
        }[name]
        return lambda run: method(run, *[part(run) for part in parts])

    def _call(self, run: Run, number: int, *arguments: Any) -> Any:
        return self.call(run, number, list(arguments))

    def _accepted(self, name: str, value: Any) -> Any:
        value_type = self._types[name]
        if isinstance(value_type, EnumType) and value_type.name != "Literal":
            return value  # only a member can get here
        return value_type.check(value, NO_WORLD)

    def _write(self, run: Run, name: str, value: Any) -> None:
        if not is_same(run.state[name], value := self._accepted(name, value)):
            run.state[name] = value

    def _slide(self, run: Run, dx: float, dy: float) -> Contact:
        slid = run.host.slide(run.entity, run.state["x"], run.state["y"], float(dx), float(dy))
        self._place(run, slid.x, slid.y)
        return Contact(slid.side_x, slid.side_y)

    def _teleport(self, run: Run, x: float, y: float) -> None:
        self._place(run, x, y)
        run.has_teleported = True

    def _place(self, run: Run, x: float, y: float) -> None:
        self._accepted("y", y)  # so that both are written, or neither
        self._write(run, "x", x)
        self._write(run, "y", y)


def _do(run: Run, *statements: Closure) -> Any:
    value = None
    for statement in statements:
        value = statement(run)
        if run.exit:
            break
    return value


def _for(
    run: Run, slot: Closure, start: Closure, step: Closure, count: Closure, body: Closure
) -> None:
    for turn in range(count(run)):
        run.locals[slot(run)] = start(run) + turn * step(run)
        body(run)
        if run.exit == "return":
            return
        exit, run.exit = run.exit, None
        if exit == "break":
            return


def _first_that_is(truth: bool) -> Callable[..., Any]:
    def first(run: Run, *operands: Closure) -> Any:
        for operand in operands:
            if bool(value := operand(run)) is truth:
                break
        return value

    return first


def _set(run: Run, slot: int, value: Any) -> Any:
    run.locals[slot] = value
    return value


def _exit(kind: str) -> Callable[..., None]:
    def leave(run: Run, result: Any = None) -> None:
        run.exit, run.result = kind, result

    return leave


def _skip(run: Run) -> None:
    run.has_reached_server = True


def _cell(run: Run, layer: Any, cell: tuple[int, int]) -> Any:
    value = layer[index(cell[0]), index(cell[1])]
    if value is None:
        raise IndexError(f"the cell {cell} is outside the layer, or out of reach")
    return value


def _cell_size(tile_map: Fields) -> tuple[float, float]:
    return tile_map["tile_size"], tile_map["tile_height"]


_FORMS: dict[str, Callable[..., Any]] = {
    "do": _do,
    "if": lambda run, test, body, otherwise: body(run) if test(run) else otherwise(run),
    "for": _for,
    "and": _first_that_is(False),
    "or": _first_that_is(True),
}
"""They choose which of their operands to run."""

_ACTIONS: dict[str, Callable[..., Any]] = {
    "local": lambda run, slot: run.locals[slot],
    "set": _set,
    "own": lambda run, name: run.state[name],
    "world": lambda run: run.host.world,
    "map": lambda run: run.host.map,
    "field": lambda run, holder, name: holder[name],
    "layer": lambda run, layers, name: layers[name],
    "cell": _cell,
    "cell_at": lambda run, tile_map, x, y: exact(cell_at(x, y, *_cell_size(tile_map))),
    "center_of": lambda run, tile_map, cell: center_of(cell, *_cell_size(tile_map)),
    "side": lambda run, contact, axis: getattr(contact, axis),
    "emit": lambda run, name: run.emit(name),
    "server": _skip,
    **{kind: _exit(kind) for kind in ("break", "continue", "return")},
}
"""They are given the values of their operands."""
