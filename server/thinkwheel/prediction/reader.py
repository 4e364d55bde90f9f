"""From a predicted method's syntax tree to the code that clients run.

What is outside the subset is refused, with its place and the way out. A local's kinds are all those
that are ever assigned to it, so the methods are read again until no more are learned.
"""

from __future__ import annotations

import ast
import builtins
import inspect
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import Enum
from functools import reduce
from operator import or_
from types import FunctionType, ModuleType, NoneType
from typing import Any, NamedTuple

from thinkwheel_protocol.errors import nearest
from thinkwheel_protocol.prediction.arithmetic import FUNCTIONS, LARGEST_INT, MATH, exact
from thinkwheel_protocol.prediction.program import Code
from thinkwheel_protocol.space.shapes import Contact

from ..classes.fields import Field
from ..classes.layout import layout_of
from ..classes.rpc import is_server_only
from . import kinds as k
from .kinds import BOOL, FLOAT, INT, NONE, UNKNOWN, Kinds
from .source import Source

MOST_DIGITS = 15
ON_THE_SERVER = "move it to a @server_only method"

_VARIES: Any = object()
_ABSENT: Any = object()

_OPERATORS = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%",
    ast.Pow: "**", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.Invert: "~",
    ast.USub: "neg", ast.UAdd: "pos", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
}  # fmt: skip
_BUILTINS = ("min", "max", "abs", "round", "int", "float", "bool")
_CALLABLE = {getattr(builtins, n): n for n in _BUILTINS} | {getattr(math, n): n for n in MATH}
_RESULTS = {
    **dict.fromkeys(("/", "float", *MATH), FLOAT),
    **dict.fromkeys(("int", "round", "floor", "ceil", "trunc", "~"), INT),
    **dict.fromkeys(("<", "<=", ">", ">=", "isfinite", "isinf", "isnan"), BOOL),
}
_MAY_GROW = {"+", "-", "*", "&", "|", "^", "~", "int", "round", "floor", "ceil", "trunc"}
_INSTEAD = {
    ast.While: "use `for` over a constant range, with `break`",
    ast.Match: "use `if` and `elif`",
    ast.Assert: "use `if`, and `return`",
    ast.Raise: "use `return`",
    ast.NamedExpr: "assign it on a line of its own",
    ast.List: "use a tuple",
    ast.Global: "keep what changes in a field",
    ast.Nonlocal: "keep what changes in a field",
    ast.FunctionDef: "make it a method",
    ast.Lambda: "make it a method",
    ast.Import: "import it at the top of the file",
    ast.ImportFrom: "import it at the top of the file",
}


class Value(NamedTuple):
    code: Code
    kinds: Kinds
    constant: Any = _VARIES
    """As clients hold it, if it is known now."""


class Outer(NamedTuple):
    """What a name outside the method means. It may be a constant, or only lead to one."""

    thing: Any


class Reading:
    """One class's predicted method and those that it calls, in one class of world.

    With no world, whatever depends on it is let through.
    """

    def __init__(self, cls: Any, world: Any, step: FunctionType, parameters: list[Kinds]) -> None:
        """Raises TypeError, or NameError for a name that may yet be defined."""
        self.cls, self.world = cls, world
        self.reads: set[str] = set()
        self.writes: set[str] = set()
        self.world_reads: set[str] = set()
        self.slides = self.reads_map = False
        self.methods: dict[FunctionType, Method] = {}
        self.callers: list[Method] = []
        self.has_learned = True
        while self.has_learned:
            self.has_learned = False
            for method in self.methods.values():
                method.code = None
            self.method(step).read(parameters)

    def method(self, function: FunctionType) -> Method:
        if function not in self.methods:
            self.methods[function] = Method(self, Source.of(function), len(self.methods))
        return self.methods[function]

    def maps(self, kind: k.MapOf, field: str) -> list[Any]:
        """The classes with a field that a map may be of: those that the game names, or else all."""
        root = [base for base in self.cls.__mro__ if hasattr(base, "_declarations")][-1]
        maps: list[Any] = [kind.cls] if kind.cls else list(filter(k.is_map, k.descendants(root)))
        maps = [cls for cls in maps if field in cls._declarations]
        named = [held.python_class for held in _referred_to(self.world)]
        for module in filter(None, map(inspect.getmodule, (self.cls, self.world))):
            named += vars(module).values()
        return [cls for cls in maps if any(cls is each for each in named)] or maps


class Method:
    def __init__(self, reading: Reading, source: Source, number: int) -> None:
        self._reading, self._cls, self.source, self.number = reading, reading.cls, source, number
        self.code: Code = None
        self._kinds: defaultdict[str, Kinds] = defaultdict(frozenset)  # by local, and "return"
        self._slots: dict[object, int] = {}
        given = source.tree.args
        names = [each.arg for each in (*given.posonlyargs, *given.args, *given.kwonlyargs)]
        if given.vararg or given.kwarg or not names:
            problem = "must take `self` and named parameters"
            raise self._fault(source.tree, problem, "name each, and use no decorator that wraps it")
        self._self, *self.parameters = names

    def read(self, arguments: Sequence[Kinds]) -> Kinds:
        """Returns the kinds of its result."""
        for name, kinds in zip(self.parameters, arguments, strict=True):
            self._slot(name)
            self._learn(name, kinds)
        if self.code is None:
            self._reading.callers.append(self)
            body = self.source.tree.body
            self.code = self._block(body)
            if not _always_returns(body):
                self._learn("return", NONE)
            self._reading.callers.pop()
        return self._kinds["return"]

    def _fault(
        self, node: Any, problem: str, way_out: str, error: type[Exception] = TypeError
    ) -> Exception:
        code = self.source.function.__code__
        text = ast.unparse(node).partition("\n")[0].removesuffix(":")
        text = f"def {node.name}" if isinstance(node, ast.FunctionDef) else text
        step = layout_of(self._cls).step
        return error(
            f"{code.co_filename}, line {node.lineno}: {self._cls.__name__}.{step and step.name} is "
            f"predicted, and `{text}` {problem}; {way_out}"
        )

    def _outside(self, node: Any) -> Exception:
        return self._fault(
            node, "is not something that clients can run", _INSTEAD.get(type(node), ON_THE_SERVER)
        )

    def _learn(self, name: str, kinds: Kinds) -> None:
        self._reading.has_learned |= not kinds <= self._kinds[name]
        self._kinds[name] |= kinds

    def _slot(self, key: object) -> int:
        """Of a local by its name, or of a temporary by its node."""
        return self._slots.setdefault(key, len(self._slots))

    def _kept(self, node: ast.AST, value: Value) -> tuple[Value, Value]:
        """For a value that is needed twice: the first use, and any later one."""
        if value.constant is not _VARIES:
            return value, value
        slot = self._slot(node)
        return Value(["set", slot, value.code], value.kinds), Value(["local", slot], value.kinds)

    # Statements.

    def _block(self, body: list[ast.stmt]) -> Code:
        codes = [code for node in body if (code := self._statement(node)) is not None]
        return codes[0] if len(codes) == 1 else ["do", *codes]

    def _statement(self, node: ast.stmt) -> Code:
        match node:
            case ast.Pass() | ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
                return None
            case ast.Expr(ast.Call() as call):
                return self._call(call, is_statement=True).code
            case ast.Expr(value):
                return self._value(value).code
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                return self._assign(target, self._value(value))
            case ast.Assign(targets, value):
                first, later = self._kept(node, self._value(value))
                return ["do", first.code, *(self._assign(each, later) for each in targets)]
            case ast.If(test, body, otherwise):
                return ["if", self._test(test).code, self._block(body), self._block(otherwise)]
            case ast.For(ast.Name() as target, numbers, body, []):
                span = self._range(numbers)
                self._assign(target, Value(None, INT))
                return [
                    "for",
                    self._slot(target.id),
                    span.start,
                    span.step,
                    len(span),
                    self._block(body),
                ]
            case ast.For():
                raise self._fault(
                    node, "is not a plain loop", "write `for i in range(3):`, with no `else`"
                )
            case ast.Break() | ast.Continue():
                return [type(node).__name__.lower()]
            case ast.Return(result):
                returned = self._value(result) if result else Value(None, NONE)
                self._learn("return", returned.kinds)
                return ["return", returned.code]
        raise self._outside(node)

    def _assign(self, target: ast.expr, value: Value) -> Code:
        match target:
            case ast.Name(name) if name != self._self:
                self._learn(name, value.kinds)
                return ["set", self._slot(name), value.code]
            case ast.Attribute(ast.Name(self._self), name):
                return self._write(target, self.source.mangled(name), value)
            case ast.Tuple(parts) | ast.List(parts):
                self._require(target, value, _is_tuple_of(len(parts)), f"{len(parts)} values")
                first, later = self._kept(target, value)
                items = (
                    self._item(target, later, self._constant(target, n)) for n in range(len(parts))
                )
                return ["do", first.code, *map(self._assign, parts, items)]
        raise self._fault(
            target, "is neither a local nor a field of its own", f"to change it, {ON_THE_SERVER}"
        )

    def _write(self, node: ast.expr, name: str, value: Value) -> Code:
        fields = layout_of(self._cls).fields
        if name not in fields:
            raise self._fault(
                node, f"is not a field{nearest(name, fields)}", f"declare it, or {ON_THE_SERVER}"
            )
        kinds = self._kinds_of(node, fields[name])
        if not all(map(k.is_scalar, kinds)):
            raise self._fault(node, "can only be read", f"to change it, {ON_THE_SERVER}")
        if hasattr(fields[name].type, "members"):
            self._require(node, value, kinds.__contains__, f"a {k.name_of(*kinds)}")
        else:
            self._require(node, value, k.is_number, "a number or a bool")
        self._reading.writes.add(name)
        return ["write", name, value.code]

    def _range(self, node: ast.expr) -> range:
        match node:
            case ast.Call(ast.Name() as name, arguments, []) if self._lookup(name) == Outer(range):
                values = [self._value(each) for each in arguments]
                if not all(value.kinds for value in values):
                    return range(0)
                with suppress(TypeError, ValueError):
                    return range(*(value.constant for value in values))
        way_out = "loop over the most that it can be, as in `range(8)`, and `break` early"
        raise self._fault(node, "is not a range of constant ints", way_out)

    # Expressions.

    def _value(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(constant):
                return self._constant(node, constant)
            case ast.Name() | ast.Attribute():
                found = self._lookup(node)
                return self._constant(node, found.thing) if isinstance(found, Outer) else found
            case ast.Call():
                return self._call(node)
            case ast.UnaryOp(ast.Not(), operand):
                return _applied("not", BOOL, self._test(operand))
            case ast.UnaryOp(operator, operand):
                return self._operation(node, _OPERATORS[type(operator)], [operand])
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return self._operation(node, _OPERATORS[type(operator)], [left, right])
            case ast.BinOp(op=ast.LShift() | ast.RShift()):
                raise self._fault(node, "is a shift", "use `*` or `//` with a power of 2")
            case ast.BoolOp(operator, operands):
                values = [*map(self._test, operands[:-1]), self._value(operands[-1])]
                return Value([type(operator).__name__.lower(), *_codes(values)], _union(values))
            case ast.IfExp(test, body, otherwise):
                values = [self._test(test), self._value(body), self._value(otherwise)]
                return Value(["if", *_codes(values)], _union(values[1:]))
            case ast.Compare():
                return self._chain(node)
            case ast.Tuple(items):
                values = [self._value(item) for item in items]
                for item, value in zip(items, values, strict=True):
                    self._require(
                        item, value, lambda kind: not isinstance(kind, k.TupleOf), "one value"
                    )
                return _tuple(values)
            case ast.Subscript(whole, index):
                return self._item(node, self._value(whole), self._value(index))
        raise self._outside(node)

    def _require(self, node: Any, value: Value, test: Callable[[Any], bool], wanted: str) -> None:
        if wrong := sorted(k.name_of(kind) for kind in value.kinds if not test(kind)):
            problem = f"needs {wanted}, and may get {'' if wrong[0] == 'None' else 'a '}{wrong[0]}"
            raise self._fault(
                node, problem, "keep to one kind of value in each local and each result"
            )

    def _test(self, node: ast.expr) -> Value:
        value = self._value(node)
        if not all(map(k.has_truth, value.kinds)):
            raise self._fault(
                node, "may be a value that is always true", "compare it with something"
            )
        return value

    def _constant(self, node: ast.expr, thing: Any) -> Value:
        if isinstance(thing, tuple):
            return _tuple([self._constant(node, item) for item in thing])
        plain = thing.value if isinstance(thing, Enum) else thing
        if type(plain) is int and abs(plain) > LARGEST_INT:
            raise self._fault(node, "is an integer past 2**53", "use a float")
        if type(plain) not in (
            (int, str) if plain is not thing else (bool, int, float, str, NoneType)
        ):
            problem = f"is a {type(thing).__name__}, which clients cannot be sent"
            raise self._fault(
                node, problem, f"use numbers, bools, enums and tuples, or {ON_THE_SERVER}"
            )
        return Value(_literal(plain), frozenset({type(thing)}), plain)

    def _operation(self, node: ast.expr, name: str, operands: list[ast.expr]) -> Value:
        values = [self._value(operand) for operand in operands]
        kinds = _union(values)
        if name in ("&", "|", "^", "~") and any(map(k.is_flag, kinds)):
            if len(kinds) > 1:
                raise self._fault(
                    node, "mixes a flag with something else", "use members of one Flag"
                )
            if name == "~":
                (flag,) = kinds
                values = [self._constant(node, ~flag(0)), _applied("~", INT, *values)]
            return _applied("&" if name == "~" else name, kinds, *values)
        for value in values:
            self._require(node, value, k.is_number, "numbers")
        each = [value.kinds for value in values]
        if not all(each):
            kinds = UNKNOWN
        elif name in ("&", "|", "^"):
            kinds = INT | (BOOL if all(bool in kinds for kinds in each) else UNKNOWN)
        elif name == "round" and len(values) == 2:
            kinds = k.arithmetic_on(each[0])
        elif name not in ("min", "max"):
            kinds = _RESULTS.get(name) or k.arithmetic_on(*each) | (
                FLOAT if name == "**" else UNKNOWN
            )
        result = _applied(name, kinds, *values)
        if name == "**" or (name in _MAY_GROW and int in kinds and result.constant is _VARIES):
            self.source.check(node)
        return result

    def _chain(self, node: ast.Compare) -> Value:
        left, links = self._value(node.left), []
        for operator, operand in zip(node.ops, node.comparators, strict=True):
            right = later = self._value(operand)
            if operand is not node.comparators[-1]:
                right, later = self._kept(operand, right)
            links.append(self._comparison(node, operator, left, right))
            left = later
        return links[0] if len(links) == 1 else Value(["and", *_codes(links)], BOOL)

    def _comparison(self, node: ast.expr, operator: ast.cmpop, left: Value, right: Value) -> Value:
        kinds = left.kinds | right.kinds
        match operator:
            case ast.Is() | ast.IsNot() | ast.Eq() | ast.NotEq() if right.constant is None:
                result = _applied("is_none", BOOL, left)
            case ast.Is() | ast.IsNot():
                if len(kinds) > 1 or not all(kind is bool or k.is_enum(kind) for kind in kinds):
                    raise self._fault(
                        node, "is only for None, bools or members of one enum", "use `==`"
                    )
                result = _applied("==", BOOL, left, right)
            case ast.Eq() | ast.NotEq():
                self._require_comparable(node, kinds)
                result = _applied("==", BOOL, left, right)
            case ast.In() | ast.NotIn() if len(kinds) <= 1 and all(map(k.is_flag, kinds)):
                first, later = self._kept(operator, left)
                result = _applied("==", BOOL, first, _applied("&", kinds, later, right))
            case ast.In() | ast.NotIn():
                among = right.constant if right.kinds else ()
                if not isinstance(among, tuple) or any(each != each for each in among):
                    raise self._fault(
                        node, "looks in neither a flag nor a tuple of constants", "use `==` or `<`"
                    )
                self._require_comparable(node, left.kinds.union(*_items(right.kinds)))
                result = _applied("in", BOOL, left, right)
            case _:
                for value in (left, right):
                    self._require(node, value, k.is_number, "numbers")
                return _applied(_OPERATORS[type(operator)], BOOL, left, right)
        is_negated = isinstance(operator, ast.IsNot | ast.NotEq | ast.NotIn)
        return _applied("not", BOOL, result) if is_negated else result

    def _require_comparable(self, node: ast.expr, kinds: Kinds) -> None:
        if not k.are_comparable(kinds):
            names = " and ".join(sorted({k.name_of(kind) for kind in kinds}))
            raise self._fault(node, f"compares {names}", "compare numbers, or members of one enum")

    def _item(self, node: ast.expr, whole: Value, index: Value) -> Value:
        kinds = whole.kinds - NONE
        if kinds and all(isinstance(kind, k.LayerOf) for kind in kinds):
            self._require_cell(node, index)
            cells = reduce(or_, (kind.cell for kind in kinds))
            return self._stored(
                node, ["cell", whole.code, index.code], cells, any(kind.is_wide for kind in kinds)
            )
        if kinds and all(isinstance(kind, k.LayersOf) for kind in kinds):
            self._require(node, index, k.is_text, "a layer's name")
            return Value(["layer", whole.code, index.code], frozenset(kind.layer for kind in kinds))
        self._require(
            node, Value(None, kinds), lambda kind: isinstance(kind, k.TupleOf), "a tuple or a layer"
        )
        if kinds:
            self._require(node, index, k.is_number, "an int")
        items = _items(kinds)
        if isinstance(index.constant, int):
            with suppress(IndexError):
                items = [kind.items[index.constant] for kind in kinds]
        return _applied("item", UNKNOWN.union(*items), whole, index)

    def _require_cell(self, node: ast.expr, cell: Value) -> None:
        self._require(node, cell, _is_tuple_of(2), "a column and a row")
        self._require(node, Value(None, UNKNOWN.union(*_items(cell.kinds))), k.is_number, "ints")

    # Names and fields.

    def _lookup(self, node: ast.expr) -> Value | Outer:
        match node:
            case ast.Name(self._self):
                raise self._fault(
                    node, "can only be followed by a field or a method", ON_THE_SERVER
                )
            case ast.Name(name) if self.source.is_local(name):
                return Value(["local", self._slot(name)], self._kinds[name])
            case ast.Name(name):
                try:
                    return Outer(self.source.outer(name))
                except NameError:
                    raise self._fault(
                        node, "is not defined", "define it in the module", NameError
                    ) from None
            case ast.Attribute(ast.Name(self._self), name):
                return self._own(node, self.source.mangled(name))
            case ast.Attribute(holder, name):
                found, name = self._lookup(holder), self.source.mangled(name)
                if isinstance(found, Value):
                    return self._attribute(node, found, name)
                if not _is_fixed(found.thing):
                    problem = f"is part of a {type(found.thing).__name__}, which could change"
                    raise self._fault(
                        node, problem, f"use a constant or a field, or {ON_THE_SERVER}"
                    )
                if not hasattr(found.thing, name):
                    raise self._fault(node, "is not defined", "check its spelling", NameError)
                return Outer(getattr(found.thing, name))
        return self._value(node)

    def _own(self, node: ast.expr, name: str) -> Value | Outer:
        if name == "world":
            return Value(["world"], frozenset({k.TheWorld}))
        if field := layout_of(self._cls).fields.get(name):
            self._reading.reads.add(name)
            return self._read(node, ["own", name], [field])
        member = inspect.getattr_static(self._cls, name, None)
        if isinstance(member, property) and _is_the_games(member.fget):
            return self._helper(node, member.fget, [], [])
        return self._class_constant(node, self._cls, name)

    def _class_constant(self, node: ast.expr, cls: Any, name: str) -> Outer:
        member = inspect.getattr_static(cls, name, _ABSENT)
        if member is _ABSENT:
            problem = f"is not in {cls.__name__}{nearest(name, dir(cls))}"
            raise self._fault(node, problem, "declare it as a field or a constant")
        if hasattr(type(member), "__get__"):
            way_out = "count ticks in a field" if name in ("time", "tick") else ON_THE_SERVER
            raise self._fault(node, "is neither a field nor a constant", way_out)
        return Outer(member)

    def _attribute(self, node: ast.expr, holder: Value, name: str) -> Value | Outer:
        kinds = holder.kinds - NONE
        if not kinds:
            return Value(["field", holder.code, name], UNKNOWN)
        if holder.kinds == {k.TheWorld} and holder.code[0] in ("world", "local"):
            return self._of_world(node, name)
        if kinds == {Contact} and name in ("x", "y"):
            return Value(["side", holder.code, name], INT)
        if all(isinstance(kind, k.MapOf) for kind in kinds):
            fields = [field for kind in kinds for field in self._map_fields(kind, name)]
            if not fields:
                raise self._fault(
                    node, "is not a field of any TileMap", f"declare it, or {ON_THE_SERVER}"
                )
            return self._read(node, ["field", holder.code, name], fields)
        if name == "value" and all(map(k.is_enum, holder.kinds)):
            plain = frozenset(int if k.is_whole(kind) else str for kind in kinds)
            return holder._replace(kinds=plain)
        raise self._fault(node, "is not known to clients", f"{ON_THE_SERVER}, or pass it to one")

    def _of_world(self, node: ast.expr, name: str) -> Value | Outer:
        reading = self._reading
        if reading.world is None:
            return Value(None, UNKNOWN)
        if field := layout_of(reading.world).fields.get(name):
            reading.world_reads.add(name)
            return self._read(node, ["field", ["world"], name], [field])
        if name == "tile_map":
            reading.reads_map = True
            return Value(["map"], frozenset({k.MapOf(None)}) | NONE)
        return self._class_constant(node, reading.world, name)

    def _map_fields(self, kind: k.MapOf, name: str) -> list[Field]:
        return [layout_of(cls).fields[name] for cls in self._reading.maps(kind, name)]

    def _read(self, node: ast.expr, code: Code, fields: list[Field]) -> Value:
        kinds = UNKNOWN.union(*(self._kinds_of(node, field) for field in fields))
        if any(isinstance(kind, k.MapOf) for kind in kinds):  # a world has only one
            self._reading.reads_map = True
            return Value(["if", code, ["map"], None], kinds)
        return self._stored(node, code, kinds, any(k.is_wide(field.type) for field in fields))

    def _stored(self, node: ast.expr, code: Code, kinds: Kinds, is_wide: bool) -> Value:
        """A browser's replica cannot tell 1 from 1.0, so the code says which it is."""
        if len(kinds - NONE) > 1 and any(map(k.is_scalar, kinds)):
            way_out = "reach the map through a field of the world, as in `level: Farm | None`"
            raise self._fault(node, "differs from one class of map to another", way_out)
        if is_wide:
            self.source.check(node)
        return Value(["int", code] if any(map(k.is_whole, kinds)) else code, kinds)

    def _kinds_of(self, node: ast.expr, field: Field) -> Kinds:
        self._require_sent(node, field, "is")
        kinds = k.kinds_of(field.type)
        if kinds is None:
            problem = "is not a number, a bool, an enum, a Literal or a layer"
            raise self._fault(node, problem, f"make it one, or {ON_THE_SERVER}")
        return kinds

    def _require_sent(self, node: ast.expr, field: Field, subject: str) -> None:
        if marker := {"server": "ServerOnly", "transient": "Transient"}.get(field.visibility):
            problem = f"{subject} {marker}, so the owner's client does not have it"
            raise self._fault(node, problem, f"let the owner receive it, or {ON_THE_SERVER}")

    # Calls.

    def _call(self, node: ast.Call, is_statement: bool = False) -> Value:
        match node.func:
            case ast.Attribute(ast.Name(self._self), name):
                return self._own_call(node, name, self._cls.__mro__, is_statement)
            case ast.Attribute(ast.Call(ast.Name("super"), [], []), name):
                bases = self._cls.__mro__
                after = bases[bases.index(self.source.outer("__class__")) + 1 :]
                return self._own_call(node, name, after, is_statement)
            case ast.Attribute(holder, name) if isinstance(found := self._lookup(holder), Value):
                return self._map_call(node, found, name)
        callee = self._lookup(node.func)
        thing = callee.thing if isinstance(callee, Outer) else None
        if k.is_flag(thing) and [self._value(each).constant for each in node.args] == [0]:
            return self._constant(node, thing(0))  # type: ignore[misc]
        function = next((name for known, name in _CALLABLE.items() if known is thing), None)
        if function is None:
            way_out = "make it a method, or " if isinstance(thing, FunctionType) else ""
            if getattr(thing, "__module__", None) == "math":
                way_out = f"of `math` they have {', '.join(sorted(MATH))}; use those, or "
            raise self._fault(
                node.func, "is not a function that clients have", way_out + ON_THE_SERVER
            )
        return self._function(node, function)

    def _function(self, node: ast.Call, name: str) -> Value:
        count = len(node.args)
        if name in ("min", "max"):
            self._require_arguments(node, max(count, 2), "two or more numbers")
        elif name == "round" and count == 2 and not node.keywords:
            digits = self._value(node.args[1])
            if digits.kinds and not (
                digits.kinds == INT and digits.constant in range(MOST_DIGITS + 1)
            ):
                raise self._fault(
                    node,
                    "has digits that clients cannot round to",
                    f"give a constant from 0 to {MOST_DIGITS}",
                )
        else:
            self._require_arguments(
                node, MATH.get(name, 1), ("one number", "two numbers")[MATH.get(name, 1) - 1]
            )
        if name == "bool":
            return _applied(name, BOOL, self._test(node.args[0]))
        return self._operation(node, name, node.args)

    def _require_arguments(self, node: ast.Call, count: int, wanted: str) -> None:
        if len(node.args) != count or node.keywords:
            raise self._fault(
                node, "has arguments that clients do not take", f"give it {wanted}, by position"
            )

    def _numbers(self, node: ast.Call, arguments: list[ast.expr]) -> list[Code]:
        values = [self._value(each) for each in arguments]
        for value in values:
            self._require(node, value, k.is_number, "numbers")
        return _codes(values)

    def _map_call(self, node: ast.Call, holder: Value, name: str) -> Value:
        kinds = holder.kinds - NONE
        if name not in ("cell_at", "center_of") or not all(
            isinstance(kind, k.MapOf) for kind in kinds
        ):
            raise self._fault(node.func, "is not a function that clients have", ON_THE_SERVER)
        for kind in kinds:
            for cls in self._reading.maps(kind, "tile_size"):
                if _is_the_games(getattr(cls, name)):
                    raise self._fault(
                        node.func,
                        f"is overridden by {cls.__name__}",
                        "give that method another name",
                    )
        if name == "center_of":
            self._require_arguments(node, 1, "a cell")
            self._require_cell(node, cell := self._value(node.args[0]))
            return Value([name, holder.code, cell.code], frozenset({k.TupleOf((FLOAT, FLOAT))}))
        self._require_arguments(node, 2, "x and y")
        self.source.check(node)
        return Value(
            [name, holder.code, *self._numbers(node, node.args)], frozenset({k.TupleOf((INT, INT))})
        )

    def _own_call(
        self, node: ast.Call, name: str, bases: Sequence[type], is_statement: bool
    ) -> Value:
        name = self.source.mangled(name)
        member, *overridden = [vars(base)[name] for base in bases if name in vars(base)] or [None]
        if is_server_only(member):
            if not is_statement:
                way_out = "call it on a line of its own, and have it put its result in a field"
                raise self._fault(
                    node, "is @server_only, so clients have no result from it", way_out
                )
            if any(isinstance(part, ast.NamedExpr) for part in ast.walk(node)):
                raise self._fault(
                    node, "assigns a local, which clients would miss", _INSTEAD[ast.NamedExpr]
                )
            return Value(["server"], NONE)
        if any(map(is_server_only, overridden)):
            raise self._fault(node.func, "overrides a @server_only method", "mark the override too")
        if _is_the_games(member):
            return self._helper(node, member, node.args, node.keywords)
        if name == "slide" and isinstance(member, FunctionType):
            return self._slide(node)
        if name == "emit" and isinstance(member, FunctionType | NoneType):
            self._require_arguments(node, 1, "a name")
            event = self._value(node.args[0])
            if event.kinds and not (
                isinstance(event.constant, str) and 0 < len(event.constant) <= 64
            ):
                raise self._fault(
                    node, "needs a constant name", 'give 1 to 64 characters, as in emit("shot")'
                )
            return Value(["emit", event.code], NONE)
        if member is None:
            problem = f"is not in {self._cls.__name__}{nearest(name, dir(self._cls))}"
            raise self._fault(node.func, problem, "define it")
        raise self._fault(
            node.func, "is not a plain method of the game's own", f"make it one, or {ON_THE_SERVER}"
        )

    def _slide(self, node: ast.Call) -> Value:
        self._require_arguments(node, 2, "dx and dy")
        reading = self._reading
        if self._cls._thinkwheel_shape is None:
            raise self._fault(
                node, "needs a shape", f"give {self._cls.__name__} one, as in `shape = Circle(12)`"
            )
        if shape := layout_of(self._cls).fields.get("shape"):
            self._require_sent(node, shape, "needs `shape`, which is")
            reading.reads.add("shape")
        for name in ("solid", "one_way") if reading.world else ():
            for field in self._map_fields(k.MapOf(None), name):
                self._require_sent(node, field, f"needs the map's `{name}`, which is")
        reading.slides = True
        reading.reads |= {"x", "y"}
        reading.writes |= {"x", "y"}
        return Value(["slide", *self._numbers(node, node.args)], frozenset({Contact}))

    def _helper(
        self, node: ast.expr, function: Any, given: list[ast.expr], named: list[ast.keyword]
    ) -> Value:
        if inspect.iscoroutinefunction(function):
            raise self._fault(node, "is async", "start it from a @server_only method")
        method = self._reading.method(function)
        if method in self._reading.callers:
            raise self._fault(node, "leads back to itself", "use `for` over a constant range")
        values = {each: self._value(each) for each in (*given, *(each.value for each in named))}
        earlier = []
        if named:  # they are worked out in the order that they are written in
            for each, value in values.items():
                first, values[each] = self._kept(each, value)
                earlier.append(first.code)
        try:
            bound = inspect.signature(function, follow_wrapped=False).bind(
                None, *given, **{each.arg or "**": each.value for each in named}
            )
        except TypeError as error:
            raise self._fault(
                node, f"does not fit the method ({error})", "correct its arguments"
            ) from None
        bound.apply_defaults()
        arguments = [
            values[each] if isinstance(each, ast.expr) else self._constant(node, each)
            for each in list(bound.arguments.values())[1:]
        ]
        kinds = method.read([each.kinds for each in arguments])
        code = ["call", method.number, *_codes(arguments)]
        return Value(["do", *earlier, code] if earlier else code, kinds)


def _applied(name: str, kinds: Kinds, *operands: Value) -> Value:
    """With constant operands it is worked out now, unless it raises."""
    if all(each.constant is not _VARIES for each in operands):
        with suppress(ArithmeticError, ValueError, TypeError, IndexError):
            result = exact(FUNCTIONS[name](*(each.constant for each in operands)))
            return Value(_literal(result), kinds, result)
    return Value([name, *_codes(operands)], kinds)


def _literal(plain: Any) -> Code:
    if isinstance(plain, tuple):
        return ["tuple", *map(_literal, plain)]
    return ["int", plain] if type(plain) is int else plain


def _tuple(items: list[Value]) -> Value:
    return _applied("tuple", frozenset({k.TupleOf(tuple(each.kinds for each in items))}), *items)


def _is_tuple_of(length: int) -> Callable[[Any], bool]:
    return lambda kind: isinstance(kind, k.TupleOf) and len(kind.items) == length


def _items(tuples: Kinds) -> list[Kinds]:
    return [item for kind in tuples for item in kind.items]


def _codes(values: Sequence[Value]) -> list[Code]:
    return [value.code for value in values]


def _union(values: Sequence[Value]) -> Kinds:
    return UNKNOWN.union(*(value.kinds for value in values))


def _always_returns(body: list[ast.stmt]) -> bool:
    return any(
        isinstance(node, ast.Return)
        or (
            isinstance(node, ast.If) and _always_returns(node.body) and _always_returns(node.orelse)
        )
        for node in body
    )


def _referred_to(cls: Any) -> list[Any]:
    return [getattr(field.type, "item", field.type) for field in layout_of(cls).references]


def _is_the_games(member: Any) -> bool:
    ours = ("thinkwheel.model.", "thinkwheel.maps.", "thinkwheel.scheduling.")
    return isinstance(member, FunctionType) and not str(member.__module__).startswith(ours)


def _is_fixed(holder: Any) -> bool:
    """Whether its attributes can be taken for constants."""
    config = getattr(holder, "__struct_config__", getattr(holder, "__dataclass_params__", None))
    return isinstance(holder, ModuleType | type | Enum | tuple) or getattr(config, "frozen", False)
