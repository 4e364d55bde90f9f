"""The functions of a predicted method. They are Python's own, but for `power`."""

import math
import operator
from collections.abc import Callable
from sys import float_info
from typing import Any

LARGEST_INT = 2**53
MOST_FACTORS = 16


def exact(value: Any) -> Any:
    """A value that a browser can hold too."""
    if type(value) is tuple:
        for item in value:
            exact(item)
    elif isinstance(value, int) and abs(value) > LARGEST_INT:
        raise OverflowError("a predicted method cannot hold an integer past 2**53")
    return value


def is_same(old: Any, new: Any) -> bool:
    """Whether a field is unchanged. As to its setter, -0.0 is 0.0 and one NaN is another."""
    return bool(old == new or (old != old and new != new))


def power(base: Any, exponent: Any) -> Any:
    """`**`. No two platforms' `pow` agree on the last bit, so the usual powers do without it."""
    if isinstance(base, int) and isinstance(exponent, int) and exponent >= 0:
        return exact(base ** (min(exponent, 54) if abs(base) > 1 else exponent))
    if exponent == 0.5 and base > 0:
        return math.sqrt(base)
    if abs(exponent) <= MOST_FACTORS and exponent == int(exponent):
        product = 1.0
        for _ in range(int(abs(exponent))):
            product *= base
        if float_info.min <= abs(product) < math.inf:
            return product if exponent >= 0 else 1 / product
    return math.pow(base, exponent)


MATH = {
    "sqrt": 1, "floor": 1, "ceil": 1, "trunc": 1, "fabs": 1, "copysign": 2, "fmod": 2, "hypot": 2,
    "radians": 1, "degrees": 1, "isfinite": 1, "isinf": 1, "isnan": 1,
    "sin": 1, "cos": 1, "tan": 1, "asin": 1, "acos": 1, "atan": 1, "atan2": 2, "exp": 1, "log": 1,
}  # fmt: skip
"""With the number of arguments that each takes."""

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv,
    "//": operator.floordiv, "%": operator.mod, "**": power,
    "&": operator.and_, "|": operator.or_, "^": operator.xor, "~": lambda a: -1 ^ a,
    "neg": operator.neg, "pos": operator.pos, "not": operator.not_,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq,
    "is_none": lambda value: value is None, "in": lambda value, among: value in among,
    "tuple": lambda *items: items, "item": operator.getitem,
    "min": min, "max": max, "abs": abs, "round": round, "int": int, "float": float, "bool": bool,
    **{name: getattr(math, name) for name in MATH},
}  # fmt: skip
"""By the name of their operation. Pass each result through `exact`."""
