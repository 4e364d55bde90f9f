"""A class's predicted method, ready for one class of world: to run, and to send to clients."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from operator import attrgetter
from sys import float_info
from typing import Any, NamedTuple, NoReturn

from msgspec import structs

from thinkwheel_protocol import ErrorCode, HandlerError
from thinkwheel_protocol.errors import BadValue
from thinkwheel_protocol.prediction.arithmetic import LARGEST_INT, is_same
from thinkwheel_protocol.prediction.program import Code, Program
from thinkwheel_protocol.signature import Signature
from thinkwheel_protocol.space.shapes import Shape
from thinkwheel_protocol.values.plain import NO_WORLD, to_wire
from thinkwheel_protocol.values.scalars import BoolType, EnumType, FloatType, IntType
from thinkwheel_protocol.wire.schema import ClassSchema

from ..classes.barrier import quick_values
from ..classes.fields import slot_of
from ..classes.layout import layout_of
from ..classes.rpc import server_only_calls
from .kinds import UNKNOWN, is_scalar, is_whole, kinds_of
from .reach import Reach
from .reader import Reading

MOST_SIZE = 10_000
"""Operations and literals in a program."""
MOST_WORK = 50_000
"""Of those, in the longest run of one step. A client may run a second's steps for one frame."""
MOST_DEPTH = 100
SLIDE_WORK = 500
DEFAULT_BOUND = 10**9
"""Of a parameter that has none. An I32 holds it, and an F32 its fourth power."""
_TESTS = frozenset({"<", "<=", ">", ">=", "==", "in", "call"})


class PredictedMethod:
    def __init__(self, cls: Any, world: Any) -> None:
        """Raises TypeError if clients could not run it. With no world, it only checks."""
        rpc: Any = layout_of(cls).step
        self.function = function = rpc.function
        self._signature = signature = _with_bounds(rpc.signature)
        self.first = self._first_arguments()
        kinds = [kinds_of(value_type) or UNKNOWN for value_type in signature.types.values()]
        reach = Reach(cls, world)
        try:
            reading = Reading(reach, function, kinds)
        except RecursionError:
            self._refuse("it is nested too deeply", "break it into shorter lines")
        functions = [method.code for method in reading.methods.values()]
        self._check_copies(functions[0], layout_of(cls).fields)
        whole = [n for n, each in enumerate(kinds) if any(map(is_whole, each))]
        if whole:
            functions[0] = ["do", *(["set", n, ["int", ["local", n]]] for n in whole), functions[0]]
        self._check_cost(functions)

        resting = {n: at for n, t in signature.types.items() if (at := _rest_of(t)) is not None}
        self._resting = [resting.get(name) for name in signature.types]
        self.first = self.at_rest(self.first)
        settings = {n: name for n, name in enumerate(signature.types) if name not in resting}
        kept_in = {settings[n]: field for n, field in _copies_in(functions[0]) if n in settings}
        self.program = Program(
            signature, tuple(to_wire(self.first)), resting, tuple(functions),
            tuple(sorted(reach.reads)), tuple(sorted(reach.writes)),
            tuple(sorted(reach.world_reads)), reach.slides, reach.reads_map, kept_in,
        )  # fmt: skip
        self._written = attrgetter("id", "id", *map(slot_of, self.program.writes))  # as a tuple
        self._quick = [(name, *_quick(each)) for name, each in signature.types.items()]
        if world is not None:
            for method in reading.methods.values():
                method.source.install_checks()

    def first_for(self, entity: Any) -> list[Any]:
        """The arguments before any input. They leave it facing as it was spawned, or saved."""
        arguments = dict(zip(self._signature.types, self.first, strict=True))
        for name, field in self.program.kept_in.items():
            with suppress(HandlerError):
                given = {name: to_wire(getattr(entity, field))}
                arguments |= self._signature.load(given, NO_WORLD, partial=True)
        return list(arguments.values())

    def load(self, values: Sequence[Any]) -> list[Any]:
        """An input's plain values, as arguments. Raises HandlerError."""
        if len(values) != len(self._quick):
            problem = f"takes {len(self._quick)} values, not {len(values)}"
            raise HandlerError(ErrorCode.MALFORMED, self._signature.title, problem)
        arguments = []
        value: Any
        for value, (name, kind, low, high) in zip(values, self._quick, strict=True):
            if type(value) is int and kind is float:  # as a browser sends a whole one
                value = float(value)
            if type(value) is not kind or value < low or not value <= high:
                value = self._signature.load({name: value}, NO_WORLD, partial=True)[name]
            arguments.append(value)
        return arguments

    def at_rest(self, arguments: Sequence[Any]) -> list[Any]:
        """With the axes at 0 and nothing held."""
        return [a if at is None else at for a, at in zip(arguments, self._resting, strict=True)]

    def is_idle(self, entity: Any, arguments: Sequence[Any]) -> bool:
        """Run it, and tell whether it changed no field and reached no `@server_only` call."""
        before, calls = self._written(entity), server_only_calls.begun
        self.function(entity, *arguments)
        return calls == server_only_calls.begun and all(map(is_same, before, self._written(entity)))

    def _first_arguments(self) -> list[Any]:
        parameters = list(inspect.signature(self.function).parameters.values())[1:]
        types, arguments = self._signature.types, []
        if [each.name for each in parameters] != list(types):
            self._refuse(
                "its parameters are not those of the method that it overrides", "repeat them"
            )
        for each in parameters:
            name, value_type = each.name, types[each.name]
            if each.kind is each.KEYWORD_ONLY:
                self._refuse(f"{name!r} is keyword-only", "drop the `*`")
            if not all(map(is_scalar, kinds_of(value_type) or [None])):
                problem = f"{name!r} is not a number, a bool, an enum or a Literal"
                self._refuse(problem, "send it with an ordinary @rpc")
            for value in (
                _plain_choices(value_type) if each.default is each.empty else [each.default]
            ):
                with suppress(BadValue):
                    arguments.append(value_type.load(value, NO_WORLD))
                    break
            else:
                self._refuse(f"{name!r} has no value to start from", "give it a valid default")
        return arguments

    def _check_copies(self, code: Code, fields: Mapping[str, Any]) -> None:
        """Or a changed client could make `self.angle = aim` raise, and skip the lines after it."""
        parameters = self._signature.parameters
        for number, field in _copies_in(code):
            if number >= len(parameters) or _may_be_limited(number, code):
                continue
            name = parameters[number].name
            for end in _ends_of(parameters[number].type):
                try:
                    fields[field].type.check(end, NO_WORLD)
                except BadValue as error:
                    problem = f"a client could send {end} as {name!r}, which `self.{field}` refuses"
                    self._refuse(f"{problem} ({error})", f"give {name!r} the type of that field")

    def _check_cost(self, functions: list[Code]) -> None:
        costs: dict[int, _Cost] = {}
        _, work, depth = _cost(["call", 0], functions, costs)
        if (size := sum(each.size for each in costs.values())) > MOST_SIZE:
            self._refuse(
                f"it has {size:,} operations, and the most is {MOST_SIZE:,}",
                "move some to a @server_only method",
            )
        if work > MOST_WORK:
            problem = f"one step could run {work:,} operations, and the most is {MOST_WORK:,}"
            self._refuse(problem, "shorten its loops")
        if depth > MOST_DEPTH:
            self._refuse("it is nested too deeply", "break it into shorter lines")

    def _refuse(self, problem: str, way_out: str) -> NoReturn:
        code = self.function.__code__
        raise TypeError(
            f"{code.co_filename}, line {code.co_firstlineno}: {self._signature.title} is "
            f"predicted, and {problem}; {way_out}"
        ) from None


def step_of(cls: Any, world: Any) -> PredictedMethod:
    """Raises TypeError. It is read once for each class of world, and so are its constants."""
    steps: dict[type, PredictedMethod] = layout_of(cls).steps
    if world not in steps:
        steps[world] = PredictedMethod(cls, world)
    return steps[world]


def fault_in(cls: Any, world: Any) -> TypeError | None:
    try:
        step_of(cls, world)
    except TypeError as error:
        return error
    return None


def with_prediction(
    schema: ClassSchema, classes: list[Any], world: Any, steps: dict[type, PredictedMethod]
) -> ClassSchema:
    """The schema of the last of a world's classes. Its step, if it has one, is added to `steps`.

    Clients hear of no shape until some step slides, and then of each that it may meet.
    """
    cls = classes[-1]
    did_slide = any(step.program.slides for step in steps.values())
    if layout_of(cls).step:
        steps[cls] = step_of(cls, world)
        schema = structs.replace(schema, step=steps[cls].program)
    movers = {each for each, step in steps.items() if step.program.slides}
    untold = list(enumerate(classes))[-1 if did_slide else 0 :] if movers else []
    shapes: list[tuple[int, Shape | None]] = []
    for number, each in untold:
        shape = each._thinkwheel_shape
        if isinstance(shape, Shape):
            if shape.solid or each in movers:
                shapes.append((number, shape))
        elif shape is not None and "shape" in layout_of(each).bits:
            shapes.append((number, None))
    return structs.replace(schema, shapes=tuple(shapes))


class _Cost(NamedTuple):
    size: int
    work: int
    depth: int


def _cost(code: Code, functions: list[Code], known: dict[int, _Cost]) -> _Cost:
    if not isinstance(code, list):
        return _Cost(1, 1, 0)
    name, *operands = code
    parts = [_cost(each, functions, known) for each in operands]
    work, depth = sum(part.work for part in parts), max((part.depth for part in parts), default=0)
    if name == "call":
        if (number := operands[0]) not in known:
            known[number] = _cost(functions[number], functions, known)
        work, depth = work + known[number].work, max(depth, known[number].depth)
    elif name == "for":
        work *= operands[3]
    elif name == "slide":
        work += SLIDE_WORK
    return _Cost(1 + sum(part.size for part in parts), 1 + work, 1 + depth)


def _copies_in(code: Code) -> Iterator[tuple[int, str]]:
    """The local and the field of each line like `self.angle = aim`."""
    match code:
        case ["write", field, ["local", number]]:
            yield number, field
        case ["do", ["set", held, ["tuple", *items]], *lines]:  # an assignment to a tuple
            for at, (item, line) in enumerate(zip(items, lines, strict=False)):
                if line[2:] == [["item", ["local", held], ["int", at]]]:
                    yield from _copies_in([*line[:2], item])
    for operand in code[1:] if isinstance(code, list) else ():
        yield from _copies_in(operand)


def _may_be_limited(local: int, code: Code, *, is_tested: bool = False) -> bool:
    """Whether the method compares a local, hands it to another, or assigns to it."""
    if not isinstance(code, list):
        return False
    if code[:2] == ["set", local] or (is_tested and code == ["local", local]):
        return True
    is_tested |= code[0] in _TESTS
    return any(_may_be_limited(local, each, is_tested=is_tested) for each in code[1:])


def _ends_of(value_type: Any) -> tuple[float, ...]:
    if isinstance(value_type, IntType):
        return value_type.low, value_type.high
    return value_type.bounds if isinstance(value_type, FloatType) else ()


def _with_bounds(signature: Signature) -> Signature:
    members = (structs.replace(each, type=_bounded(each.type)) for each in signature.parameters)
    return structs.replace(signature, parameters=tuple(members))


def _bounded(value_type: Any) -> Any:
    """A number with both of its bounds, and no int that a browser cannot hold."""
    if isinstance(value_type, IntType):
        low, high = _within(value_type.low, value_type.high, unbounded=2**63 - 1)
        low, high = max(low, 1 - LARGEST_INT), min(high, LARGEST_INT - 1)
        return structs.replace(value_type, low=low, high=high)
    if isinstance(value_type, FloatType):
        old = value_type.bounds
        new = zip(("ge", "le"), _within(*old, unbounded=float_info.max), old, strict=True)
        return structs.replace(value_type, **{key: float(at) for key, at, was in new if at != was})
    return value_type


def _within(low: float, high: float, *, unbounded: float) -> tuple[float, float]:
    return (
        low if low > -unbounded else min(0, high) - DEFAULT_BOUND,
        high if high < unbounded else max(0, low) + DEFAULT_BOUND,
    )


def _plain_choices(value_type: Any) -> list[Any]:
    if isinstance(value_type, EnumType):
        return [*[0] * value_type.flags, *value_type.members.values()]
    if isinstance(value_type, FloatType):
        return [0, value_type.ge, value_type.le]
    return [0, value_type.low, value_type.high] if isinstance(value_type, IntType) else [False]


def _rest_of(value_type: Any) -> Any:
    """A bool is a button, and a number that keeps within -1 and 1 is an axis. Otherwise None."""
    if isinstance(value_type, FloatType):
        low, high = value_type.bounds
        return 0.0 if -1 <= low <= 0 <= high <= 1 else None
    if isinstance(value_type, IntType):
        return 0 if -1 <= value_type.low <= 0 <= value_type.high <= 1 else None
    return False if isinstance(value_type, BoolType) else None


def _quick(value_type: Any) -> tuple[Any, float, float]:
    """The type and range of the values that need no rounding."""
    quick = quick_values(value_type)
    if quick is None or quick.is_f32 or quick.step:
        return None, 0, 0
    return quick.type, quick.low, 1 if quick.type is bool else quick.high
