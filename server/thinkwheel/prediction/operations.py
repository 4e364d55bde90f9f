"""Code for the subset's operators and functions, where their operands' kinds allow them."""

import ast
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import Enum
from types import NoneType
from typing import Any, NamedTuple

from thinkwheel_protocol.prediction.arithmetic import FUNCTIONS, LARGEST_INT, MATH, exact
from thinkwheel_protocol.prediction.program import Code

from . import kinds as k
from .kinds import BOOL, FLOAT, INT, UNKNOWN, Kinds

ON_THE_SERVER = "move it to a @server_only method"
VARIES: Any = object()

_BITWISE = ("&", "|", "^", "~")
_RESULTS = {
    **dict.fromkeys(("/", "float", *MATH), FLOAT),
    **dict.fromkeys(("int", "round", "floor", "ceil", "trunc", "~"), INT),
    **dict.fromkeys(("<", "<=", ">", ">=", "isfinite", "isinf", "isnan"), BOOL),
}
_MAY_GROW = {"+", "-", "*", "int", "round", "floor", "ceil", "trunc", *_BITWISE}


class Fault(Exception):
    """What is wrong with a node, to follow its text. The reader adds the file and the line."""

    def __init__(self, node: ast.AST, problem: str, way_out: str = ON_THE_SERVER) -> None:
        is_typo = problem.endswith("?")
        super().__init__(f"{problem} If not, {way_out}" if is_typo else f"{problem}; {way_out}")
        self.node = node


class Missing(Fault):
    """The rest of the module, or a subclass, may yet define it."""


class Value(NamedTuple):
    code: Code
    kinds: Kinds
    constant: Any = VARIES
    """As clients hold it, if it is known now."""
    needs_check: bool = False
    """Whether the server must take part in keeping it exact."""


def constant(node: ast.AST, thing: Any) -> Value:
    if isinstance(thing, tuple):
        return tuple_of([constant(node, each) for each in thing])
    plain = thing.value if isinstance(thing, Enum) else thing
    if type(plain) is int and abs(plain) > LARGEST_INT:
        raise Fault(node, "is an integer past 2**53", "use a float")
    if type(plain) not in ((bool, int, float, str, NoneType) if plain is thing else (int, str)):
        problem = f"is a {type(thing).__name__}, which clients cannot be sent"
        raise Fault(node, problem, f"use numbers, bools, enums and tuples, or {ON_THE_SERVER}")
    return Value(_literal(plain), frozenset({type(thing)}), plain)


def applied(name: str, kinds: Kinds, *operands: Value) -> Value:
    """With constant operands it is worked out now, unless it raises."""
    if all(each.constant is not VARIES for each in operands):
        with suppress(ArithmeticError, ValueError, TypeError, IndexError):
            result = exact(FUNCTIONS[name](*(each.constant for each in operands)))
            return Value(_literal(result), kinds, result)
    return Value([name, *codes(operands)], kinds)


def calculation(node: ast.AST, name: str, *operands: Value) -> Value:
    """An operator or a function that takes numbers, or flags."""
    kinds, each = union(operands), [operand.kinds for operand in operands]
    if name in _BITWISE and any(map(k.is_flag, kinds)):
        return _on_flags(node, name, *operands)
    require(node, kinds, k.is_number, "numbers")
    if not all(each):
        kinds = UNKNOWN
    elif name in ("&", "|", "^"):
        kinds = INT | BOOL.intersection(*each)
    elif name == "round" and len(operands) == 2:
        kinds = k.arithmetic_on(each[0])
    elif name == "**":
        kinds = k.arithmetic_on(*each) | FLOAT
    elif name not in ("min", "max"):
        kinds = _RESULTS.get(name) or k.arithmetic_on(*each)
    result = applied(name, kinds, *operands)
    may_grow = name in _MAY_GROW and int in kinds and result.constant is VARIES
    return result._replace(needs_check=may_grow or name == "**")


def _on_flags(node: ast.AST, name: str, *operands: Value) -> Value:
    flag, *others = kinds = union(operands)
    if others:
        raise Fault(node, "mixes a flag with something else", "use members of one Flag")
    if name == "~":
        return applied("&", kinds, constant(node, ~flag(0)), applied("~", INT, *operands))
    return applied(name, kinds, *operands)


def equality(node: ast.AST, left: Value, right: Value, *, is_identity: bool) -> Value:
    if right.constant is None:
        return applied("is_none", BOOL, left)
    kinds = left.kinds | right.kinds
    if is_identity and (len(kinds) > 1 or not all(map(k.is_enum, kinds - BOOL))):
        raise Fault(node, "is only for None, bools or members of one enum", "use `==`")
    _require_comparable(node, kinds)
    return applied("==", BOOL, left, right)


def membership(node: ast.AST, left: Value, right: Value) -> Value:
    """In a tuple. Python finds a NaN there by its identity, which clients do not have."""
    among = right.constant if right.kinds else ()
    if not isinstance(among, tuple) or any(each != each for each in among):
        raise Fault(node, "looks in neither a flag nor a tuple of constants", "use `==` or `<`")
    _require_comparable(node, left.kinds | k.items_of(right.kinds))
    return applied("in", BOOL, left, right)


def item(node: ast.AST, whole: Value, index: Value) -> Value:
    kinds = whole.kinds - k.NONE
    if kinds and all(isinstance(kind, k.LayerOf) for kind in kinds):
        require_cell(node, index)
        cells = UNKNOWN.union(*(kind.cell for kind in kinds))
        is_wide = any(kind.is_wide for kind in kinds)
        return stored(node, ["cell", whole.code, index.code], cells, is_wide)
    if kinds and all(isinstance(kind, k.LayersOf) for kind in kinds):
        require(node, index.kinds, k.is_text, "a layer's name")
        return Value(["layer", whole.code, index.code], frozenset(kind.layer for kind in kinds))
    require(node, kinds, k.is_tuple, "a tuple or a layer")
    if kinds:
        require(node, index.kinds, k.is_number, "an int")
    items = k.items_of(kinds)
    if isinstance(index.constant, int):
        with suppress(IndexError):
            items = UNKNOWN.union(*[kind.items[index.constant] for kind in kinds])
    return applied("item", items, whole, index)


def stored(node: ast.AST, code: Code, kinds: Kinds, is_wide: bool) -> Value:
    """A field or a cell. A browser's replica cannot tell 1 from 1.0, so the code says which."""
    if len(kinds) > 1 and any(map(k.is_scalar, kinds)):
        way_out = "reach the map through a field of the world, as in `level: Farm | None`"
        raise Fault(node, "differs from one class of map to another", way_out)
    return Value(["int", code] if any(map(k.is_whole, kinds)) else code, kinds, VARIES, is_wide)


def tuple_of(items: list[Value]) -> Value:
    return applied("tuple", k.tuple_of(*(each.kinds for each in items)), *items)


def require(node: ast.AST, kinds: Kinds, test: Callable[[Any], bool], wanted: str) -> None:
    if wrong := sorted(k.name_of(kind) for kind in kinds if not test(kind)):
        problem = f"needs {wanted}, and may get {' or '.join(wrong)}"
        raise Fault(node, problem, "a local or a result counts as all that it is ever given")


def require_length(node: ast.AST, value: Value, length: int, wanted: str) -> None:
    require(node, value.kinds, lambda kind: k.is_tuple(kind) and len(kind.items) == length, wanted)


def require_cell(node: ast.AST, cell: Value) -> None:
    require_length(node, cell, 2, "a column and a row")
    require(node, k.items_of(cell.kinds), k.is_number, "ints")


def codes(values: Sequence[Value]) -> list[Code]:
    return [value.code for value in values]


def union(values: Sequence[Value]) -> Kinds:
    return UNKNOWN.union(*(value.kinds for value in values))


def _require_comparable(node: ast.AST, kinds: Kinds) -> None:
    if not k.are_comparable(kinds):
        names = " and ".join(sorted({k.name_of(kind) for kind in kinds}))
        raise Fault(node, f"compares {names}", "compare numbers, or members of one enum")


def _literal(plain: Any) -> Code:
    if isinstance(plain, tuple):
        return ["tuple", *map(_literal, plain)]
    return ["int", plain] if type(plain) is int else plain
