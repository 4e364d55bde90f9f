"""From a predicted method's syntax tree to the code that clients run.

What is outside the subset is refused, with its place and the way out. A local's kinds are all those
that are ever assigned to it, so the methods are read again until no more are learned.
"""

from __future__ import annotations

import ast
import builtins
import inspect
import math
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from types import FunctionType, MethodType
from typing import Any

from thinkwheel_protocol.errors import nearest
from thinkwheel_protocol.prediction.arithmetic import MATH
from thinkwheel_protocol.prediction.program import Code

from ..classes.rpc import is_server_only
from . import kinds as k
from . import operations as op
from .kinds import BOOL, FLOAT, INT, NONE, Kinds
from .operations import ON_THE_SERVER, Fault, Missing, Value, applied, codes, constant
from .reach import Outer, Reach, is_the_games
from .source import Source

MOST_DIGITS = 15
LONGEST_NAME = 64

_OPERATORS = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%",
    ast.Pow: "**", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.Invert: "~",
    ast.USub: "neg", ast.UAdd: "pos", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
}  # fmt: skip
_BUILTINS = ("min", "max", "abs", "round", "int", "float", "bool")
_FUNCTIONS = {n: getattr(builtins, n) for n in _BUILTINS} | {n: getattr(math, n) for n in MATH}
_INSTEAD = {
    ast.While: "use `for` over a constant range, with `break`",
    ast.For: "write `for i in range(3):`, with no `else`",
    ast.Match: "use `if` and `elif`",
    ast.Assert: "use `if`, and `return`",
    ast.Raise: "use `return`",
    ast.NamedExpr: "assign it on a line of its own",
    ast.List: "use a tuple",
    ast.Global: "keep what changes in a field",
    ast.Nonlocal: "keep what changes in a field",
    ast.FunctionDef: "define it outside the method",
    ast.Lambda: "define it with `def`, outside the method",
    ast.Import: "import it at the top of the file",
    ast.ImportFrom: "import it at the top of the file",
}


class Incomplete(NameError, TypeError):
    """A step needs something that the rest of its module, or a subclass, may yet define."""


class Reading:
    """A predicted method, and those that it calls."""

    def __init__(self, reach: Reach, step: FunctionType, parameters: list[Kinds]) -> None:
        """Raises TypeError."""
        self.reach, self.title = reach, f"{reach.cls.__name__}.{step.__name__}"
        self.methods: dict[tuple[FunctionType, bool], Method] = {}
        self.callers: list[Method] = []
        self.faults: dict[ast.AST, TypeError] = {}  # by statement
        self.has_learned = True
        while self.has_learned:
            self.has_learned = False
            for method in self.methods.values():
                method.code = None
            self.method(step).read(parameters)
        if faults := list(self.faults.values()):
            if not isinstance(faults[0], Incomplete):  # what is missing may yet be defined
                faults = [fault for fault in faults if not isinstance(fault, Incomplete)]
            raise type(faults[0])("\n".join(map(str, faults)))

    def method(self, function: FunctionType, is_static: bool = False) -> Method:
        if (key := (function, is_static)) not in self.methods:
            self.methods[key] = Method(self, Source.of(function), len(self.methods), is_static)
        return self.methods[key]


class Method:
    def __init__(self, reading: Reading, source: Source, number: int, is_static: bool) -> None:
        self._reading, self._reach = reading, reading.reach
        self.source, self.number = source, number
        self.code: Code = None
        self._kinds: defaultdict[str, Kinds] = defaultdict(frozenset)  # by local, and "return"
        self._slots: dict[object, int] = {}
        given = source.tree.args
        names = [each.arg for each in (*given.posonlyargs, *given.args, *given.kwonlyargs)]
        if given.vararg or given.kwarg or not (names or is_static):
            way_out = "name each, and use no decorator that wraps it"
            raise self._located(Fault(source.tree, "must take named parameters", way_out))
        self._self: str = "" if is_static else names.pop(0)
        self._parameters = names

    def read(self, arguments: Sequence[Kinds]) -> Kinds:
        """Returns the kinds of its result."""
        for name, kinds in zip(self._parameters, arguments, strict=True):
            self._slot(name)
            self._learn(name, kinds)
        if self.code is None:
            self._reading.callers.append(self)
            self.code = self._block(self.source.tree.body)
            self._reading.callers.pop()
            if not _always_returns(self.source.tree.body):
                self._learn("return", NONE)
        return self._kinds["return"]

    def _located(self, fault: Fault) -> TypeError:
        node: Any = fault.node
        is_def = isinstance(node, ast.FunctionDef)
        text = f"def {node.name}" if is_def else ast.unparse(node).partition("\n")[0].rstrip(":")
        return (Incomplete if isinstance(fault, Missing) else TypeError)(
            f"{self.source.function.__code__.co_filename}, line {node.lineno}: "
            f"{self._reading.title} is predicted, and `{text}` {fault}"
        )

    def _learn(self, name: str, kinds: Kinds) -> None:
        self._reading.has_learned |= not kinds <= self._kinds[name]
        self._kinds[name] |= kinds

    def _slot(self, key: object) -> int:
        """Of a local by its name, or of a temporary by its node."""
        return self._slots.setdefault(key, len(self._slots))

    def _kept(self, node: ast.AST, value: Value) -> tuple[Value, Value]:
        """For a value that is needed twice: the first use, and any later one."""
        if value.constant is not op.VARIES:
            return value, value
        slot = self._slot(node)
        return Value(["set", slot, value.code], value.kinds), Value(["local", slot], value.kinds)

    # Statements.

    def _block(self, body: list[ast.stmt]) -> Code:
        lines = []
        for node in body:
            try:
                if (code := self._statement(node)) is not None:
                    lines.append(code)
            except Fault as fault:  # read on, so that one refusal names them all
                self._reading.faults.setdefault(node, self._located(fault))
                if isinstance(node, ast.If | ast.For | ast.While):
                    self._block(node.body + node.orelse)
        return lines[0] if len(lines) == 1 else ["do", *lines]

    def _statement(self, node: ast.stmt) -> Code:
        match node:
            case ast.Pass() | ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
                return None
            case ast.Expr(ast.Call() as call):
                return self._noted(call, self._call(call, is_statement=True)).code
            case ast.Expr(value):
                return self._value(value).code
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                return self._assign(target, self._value(value))
            case ast.Assign(targets, value):
                first, later = self._kept(node, self._value(value))
                return ["do", first.code, *(self._assign(each, later) for each in targets)]
            case ast.If(test, body, otherwise):
                return ["if", self._test(test).code, self._block(body), self._block(otherwise)]
            case ast.For(ast.Name(name), numbers, body, []):
                span = self._range(numbers)
                self._learn(name, INT)
                return [
                    "for",
                    self._slot(name),
                    span.start,
                    span.step,
                    len(span),
                    self._block(body),
                ]
            case ast.Break() | ast.Continue():
                return [type(node).__name__.lower()]
            case ast.Return(result):
                returned = self._value(result) if result else Value(None, NONE)
                self._learn("return", returned.kinds)
                return ["return", returned.code]
            case ast.Raise(
                ast.Name("NotImplementedError") | ast.Call(ast.Name("NotImplementedError"))
            ):
                raise Missing(node, "can be reached", "override that method")
        raise _outside(node)

    def _assign(self, target: ast.expr, value: Value) -> Code:
        match target:
            case ast.Name(name) if name != self._self:
                self._learn(name, value.kinds)
                return ["set", self._slot(name), value.code]
            case ast.Attribute(ast.Name(self._self), name):
                return self._reach.write(target, self.source.mangled(name), value)
            case ast.Tuple(parts) | ast.List(parts):
                op.require_length(target, value, len(parts), f"{len(parts)} values")
                first, later = self._kept(target, value)
                items = (op.item(target, later, constant(target, n)) for n in range(len(parts)))
                return ["do", first.code, *map(self._assign, parts, items)]
        way_out = f"to change it, {ON_THE_SERVER}"
        raise Fault(target, "is neither a local nor a field of its own", way_out)

    def _range(self, node: ast.expr) -> range:
        match node:
            case ast.Call(ast.Name() as name, arguments, []) if self._lookup(name)[0] is range:
                values = [self._value(each) for each in arguments]
                if not all(value.kinds for value in values):
                    return range(0)
                with suppress(TypeError, ValueError):
                    return range(*(value.constant for value in values))
                way_out = "loop over the most that it can be, as in `range(8)`, and `break` early"
                raise Fault(node, "is not a range of constant ints", way_out)
        raise Fault(node, "is not a range of constant ints")

    # Expressions.

    def _value(self, node: ast.expr) -> Value:
        return self._noted(node, self._expression(node))

    def _noted(self, node: ast.expr, value: Value) -> Value:
        if value.needs_check:
            self.source.check(node)
        return value

    def _test(self, node: ast.expr) -> Value:
        value = self._value(node)
        if not all(map(k.has_truth, value.kinds)):
            raise Fault(node, "may be a value that is always true", "compare it with something")
        return value

    def _expression(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(thing):
                return constant(node, thing)
            case ast.Name() | ast.Attribute():
                found = self._lookup(node)
                return constant(node, found.thing) if isinstance(found, Outer) else found
            case ast.Call():
                return self._call(node)
            case ast.UnaryOp(ast.Not(), operand):
                return applied("not", BOOL, self._test(operand))
            case ast.UnaryOp(operator, operand):
                return op.calculation(node, _OPERATORS[type(operator)], self._value(operand))
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                name = _OPERATORS[type(operator)]
                return op.calculation(node, name, self._value(left), self._value(right))
            case ast.BinOp(op=ast.LShift() | ast.RShift()):
                raise Fault(node, "is a shift", "use `*` or `//` with a power of 2")
            case ast.BoolOp(operator, operands):
                values = [*map(self._test, operands[:-1]), self._value(operands[-1])]
                return Value([type(operator).__name__.lower(), *codes(values)], op.union(values))
            case ast.IfExp(test, body, otherwise):
                values = [self._test(test), self._value(body), self._value(otherwise)]
                return Value(["if", *codes(values)], op.union(values[1:]))
            case ast.Compare():
                return self._chain(node)
            case ast.Tuple(items):
                values = [self._value(item) for item in items]
                if any(map(k.is_tuple, op.union(values))):
                    raise Fault(node, "has a tuple inside it", "make it a constant, or flatten it")
                return op.tuple_of(values)
            case ast.Subscript(whole, index):
                return op.item(node, self._value(whole), self._value(index))
        raise _outside(node)

    def _chain(self, node: ast.Compare) -> Value:
        left, links = self._value(node.left), []
        for operator, operand in zip(node.ops, node.comparators, strict=True):
            right = later = self._value(operand)
            if operand is not node.comparators[-1]:
                right, later = self._kept(operand, right)
            link = self._comparison(node, operator, left, right)
            is_negated = isinstance(operator, ast.IsNot | ast.NotEq | ast.NotIn)
            links.append(applied("not", BOOL, link) if is_negated else link)
            left = later
        return links[0] if len(links) == 1 else Value(["and", *codes(links)], BOOL)

    def _comparison(self, node: ast.expr, operator: ast.cmpop, left: Value, right: Value) -> Value:
        if type(operator) in _OPERATORS:
            return op.calculation(node, _OPERATORS[type(operator)], left, right)
        if not isinstance(operator, ast.In | ast.NotIn):
            is_identity = isinstance(operator, ast.Is | ast.IsNot)
            return op.equality(node, left, right, is_identity=is_identity)
        if not any(map(k.is_flag, right.kinds)):
            return op.membership(node, left, right)
        first, later = self._kept(operator, left)
        return applied("==", BOOL, first, op.calculation(node, "&", later, right))

    def _lookup(self, node: ast.expr) -> Value | Outer:
        match node:
            case ast.Name(self._self):
                raise Fault(node, "can only be followed by a field or a method")
            case ast.Name(name) if self.source.is_local(name):
                return Value(["local", self._slot(name)], self._kinds[name])
            case ast.Name(name):
                try:
                    return Outer(self.source.outer(name))
                except NameError:
                    raise Missing(node, "is not defined", "define it in the module") from None
            case ast.Attribute(ast.Name(self._self), name):
                name = self.source.mangled(name)
                member = inspect.getattr_static(self._reach.cls, name, None)
                if isinstance(member, property) and is_the_games(member.fget):
                    return self._helper(node, member.fget, [], [])
                return self._reach.own(node, name)
            case ast.Attribute(holder, name):
                return self._reach.attribute(node, self._lookup(holder), self.source.mangled(name))
        return self._value(node)

    # Calls.

    def _call(self, node: ast.Call, is_statement: bool = False) -> Value:
        bases = self._reach.cls.__mro__
        match node.func:
            case ast.Attribute(ast.Name(self._self), name):
                return self._own_call(node, name, bases, is_statement)
            case ast.Attribute(ast.Call(ast.Name("super"), [], []), name):
                after = bases.index(self.source.outer("__class__")) + 1
                return self._own_call(node, name, bases[after:], is_statement)
            case ast.Attribute(holder, name) if isinstance(found := self._lookup(holder), Value):
                self._reach.require_map_method(node.func, found, name)
                return self._map_call(node, found, name)
        callee = self._lookup(node.func)
        thing: Any = callee.thing if isinstance(callee, Outer) else None
        if k.is_flag(thing) and [self._value(each).constant for each in node.args] == [0]:
            return constant(node, thing(0))
        for name, function in _FUNCTIONS.items():
            if function is thing:
                return self._function(node, name)
        if thing is ord:
            return self._ord(node)
        if is_server_only(thing):
            return _skipped(node, is_statement)
        package = str(getattr(thing, "__module__", None)).partition(".")[0]
        if isinstance(thing, FunctionType) and package not in sys.stdlib_module_names:
            return self._helper(node, staticmethod(thing), node.args, node.keywords)
        way_out = ""
        if package == "math":
            way_out = f"of `math` they have {', '.join(sorted(MATH))}; use those, or "
        elif thing is chr:
            way_out = 'compare the number, as in `cell == ord("#")`, or '
        raise Fault(node.func, "is not a function that clients have", way_out + ON_THE_SERVER)

    def _arguments(self, node: ast.Call, count: int, wanted: str) -> list[Value]:
        if len(node.args) != count or node.keywords:
            way_out = f"give it {wanted}, by position"
            raise Fault(node, "has arguments that clients do not take", way_out)
        return [self._value(each) for each in node.args]

    def _pair(self, node: ast.Call, wanted: str) -> list[Value]:
        match node:
            case ast.Call(_, [ast.Starred(pair)], []):
                op.require_length(node, whole := self._value(pair), 2, wanted)
                uses = enumerate(self._kept(pair, whole))
                values = [op.item(node, use, constant(node, n)) for n, use in uses]
            case _:
                values = self._arguments(node, 2, wanted)
        op.require(node, op.union(values), k.is_number, "numbers")
        return values

    def _ord(self, node: ast.Call) -> Value:
        """A map from text holds these. It is worked out now, so clients need no such function."""
        ((_, kinds, text, _),) = self._arguments(node, 1, "one character")
        if not kinds:
            return Value(None, k.UNKNOWN)
        if not (isinstance(text, str) and len(text) == 1):
            raise Fault(node, "needs a constant", 'give one character, as in ord("#")')
        return constant(node, ord(text))

    def _function(self, node: ast.Call, name: str) -> Value:
        if name in ("min", "max"):
            values = self._arguments(node, max(len(node.args), 2), "two or more numbers")
        elif name == "round" and len(node.args) == 2:
            _, digits = values = self._pair(node, "a number and its digits")
            if digits.kinds - INT or (
                digits.kinds and digits.constant not in range(MOST_DIGITS + 1)
            ):
                way_out = f"give a constant from 0 to {MOST_DIGITS}"
                raise Fault(node, "has digits that clients cannot round to", way_out)
        elif MATH.get(name) == 2:
            values = self._pair(node, "two numbers")
        else:
            values = self._arguments(node, 1, "one number")
        if name == "bool":
            return applied(name, BOOL, self._test(node.args[0]))
        return op.calculation(node, name, *values)

    def _map_call(self, node: ast.Call, holder: Value, name: str) -> Value:
        if name == "cell_at":
            code = [name, holder.code, *codes(self._pair(node, "x and y"))]
            return Value(code, k.tuple_of(INT, INT), needs_check=True)
        (cell,) = self._arguments(node, 1, "a cell")
        op.require_cell(node, cell)
        return Value([name, holder.code, cell.code], k.tuple_of(FLOAT, FLOAT))

    def _own_call(self, node: ast.Call, name: str, bases: Any, is_statement: bool) -> Value:
        name, cls = self.source.mangled(name), self._reach.cls
        members = [vars(base)[name] for base in bases if name in vars(base)]
        if not members:
            raise Missing(
                node.func, f"is not in {cls.__name__}{nearest(name, dir(cls))}", "define it"
            )
        if is_server_only(members[0]):
            return _skipped(node, is_statement)
        if any(map(is_server_only, members)):
            raise Fault(node.func, "overrides a @server_only method", "mark the override too")
        if is_the_games(getattr(members[0], "__func__", members[0])):
            return self._helper(node, members[0], node.args, node.keywords)
        if name == "slide" and isinstance(members[0], FunctionType):
            return self._reach.slide(node, self._pair(node, "dx and dy"))
        if name == "teleport" and isinstance(members[0], FunctionType):
            return self._reach.teleport(self._pair(node, "x and y"))
        if name == "emit" and isinstance(members[0], FunctionType):
            ((code, kinds, text, _),) = self._arguments(node, 1, "a name")
            if kinds and not (isinstance(text, str) and 0 < len(text) <= LONGEST_NAME):
                way_out = f'give 1 to {LONGEST_NAME} characters, as in emit("shot")'
                raise Fault(node, "needs a constant name", way_out)
            return Value(["emit", code], NONE)
        raise Fault(node.func, "is not `slide`, `teleport`, `emit` or a method of the game's own")

    def _helper(
        self, node: ast.expr, member: Any, given: list[ast.expr], named: list[ast.keyword]
    ) -> Value:
        is_static = isinstance(member, staticmethod)
        function = member.__func__ if is_static else member
        if not isinstance(function, FunctionType):
            raise Fault(node, "is a classmethod", "make it a plain method")
        if inspect.iscoroutinefunction(function):
            raise Fault(node, "is async", "start it from a @server_only method")
        method = self._reading.method(function, is_static)
        if method in self._reading.callers:
            raise Fault(node, "leads back to itself", "use `for` over a constant range")
        values = {each: self._value(each) for each in (*given, *(each.value for each in named))}
        earlier = []
        for each in values if named else ():  # they run in the order that they are written in
            first, values[each] = self._kept(each, values[each])
            earlier.append(first.code)
        as_called = function if is_static else MethodType(function, self)
        signature = inspect.signature(as_called, follow_wrapped=False)
        try:
            bound = signature.bind(*given, **{each.arg or "**": each.value for each in named})
        except TypeError as error:
            raise Fault(node, f"does not fit the method ({error})", "correct the call") from None
        bound.apply_defaults()
        arguments = [
            values[each] if isinstance(each, ast.expr) else constant(node, each)
            for each in bound.arguments.values()
        ]
        kinds = method.read([each.kinds for each in arguments])
        code = ["call", method.number, *codes(arguments)]
        return Value(["do", *earlier, code] if earlier else code, kinds)


def _skipped(node: ast.Call, is_statement: bool) -> Value:
    """A call of a @server_only method. Clients skip its arguments too, so they may be anything."""
    if not is_statement:
        way_out = "call it on a line of its own, and have it put its result in a field"
        raise Fault(node, "is @server_only, so clients have no result from it", way_out)
    if any(isinstance(part, ast.NamedExpr) for part in ast.walk(node)):
        raise Fault(node, "assigns a local, which clients would miss", _INSTEAD[ast.NamedExpr])
    return Value(["server"], NONE)


def _outside(node: ast.AST) -> Fault:
    way_out = _INSTEAD.get(type(node), ON_THE_SERVER)
    return Fault(node, "is not something that clients can run", way_out)


def _always_returns(body: list[ast.stmt]) -> bool:
    return any(
        all(map(_always_returns, (node.body, node.orelse)))
        if isinstance(node, ast.If)
        else isinstance(node, ast.Return)
        for node in body
    )
