"""A method's syntax tree, and the few checks that the server adds to its code.

The server runs the author's own function. Only where an integer could pass 2**53, or `**` is used,
is its code compiled again, with the same file and lines, so tracebacks and breakpoints still work.
"""

from __future__ import annotations

import ast
import builtins
import inspect
from copy import copy, deepcopy
from types import CodeType, FunctionType
from typing import Any

from thinkwheel_protocol.prediction.arithmetic import exact, power

_CACHE = "__thinkwheel_source__"
_IS_CHECKED = "is_checked"


class Source:
    def __init__(self, function: FunctionType) -> None:
        self.function, code = function, function.__code__
        path = code.co_qualname.split(".")
        self._class_name = path[-2] if len(path) > 1 and path[-2].isidentifier() else "_"
        self.tree = _PlainAssignments().visit(self._parse())
        self._has_new_checks = False

    @staticmethod
    def of(function: FunctionType) -> Source:
        source: Source | None = vars(function).get(_CACHE)
        if source is None or source.function is not function:  # `wraps` copies a function's dict
            source = vars(function)[_CACHE] = Source(function)
        return source

    def _parse(self) -> ast.FunctionDef:
        code = self.function.__code__
        try:
            lines, first = inspect.getsourcelines(code)
            is_indented = lines[0][0].isspace()
            module = ast.parse("".join(["if True:\n"] * is_indented + lines))
            tree = ast.increment_lineno(module, first - 1 - is_indented).body[0]
            tree = tree.body[0] if isinstance(tree, ast.If) else tree
        except (OSError, SyntaxError, IndexError):
            tree = None
        if not (isinstance(tree, ast.FunctionDef) and tree.name == code.co_name):
            raise TypeError(
                f"{code.co_filename}, line {code.co_firstlineno}: cannot find the source of "
                f"{code.co_qualname}, which clients need; write it with `def` in a .py file, "
                "and ship that file"
            )
        return tree

    def mangled(self, name: str) -> str:
        is_private = name.startswith("__") and not name.endswith("__")
        prefix = self._class_name.lstrip("_")
        return f"_{prefix}{name}" if is_private and prefix else name

    def is_local(self, name: str) -> bool:
        code = self.function.__code__
        return self.mangled(name) in code.co_varnames + code.co_cellvars

    def outer(self, name: str) -> Any:
        """What a name that is not local means now. Raises NameError."""
        function, name = self.function, self.mangled(name)
        if name in function.__code__.co_freevars:
            cell = (function.__closure__ or ())[function.__code__.co_freevars.index(name)]
            try:
                return cell.cell_contents
            except ValueError:
                raise NameError(name) from None
        for names in (function.__globals__, vars(builtins)):
            if name in names:
                return names[name]
        raise NameError(name)

    def check(self, node: ast.expr) -> None:
        """Have the server check this value. Classes that share the method share its checks."""
        self._has_new_checks |= not hasattr(node, _IS_CHECKED)
        setattr(node, _IS_CHECKED, True)

    def install_checks(self) -> None:
        if not self._has_new_checks:
            return
        old = self.function.__code__
        free = ", ".join(name for name in old.co_freevars if name != "__class__")
        module: Any = ast.parse(f"def outer({free}):\n class {self._class_name}: pass")
        module.body[0].body[0].body = [_Checks().visit(deepcopy(self.tree))]
        if self._class_name not in old.co_freevars:  # or the stand-in would hide the real class
            module.body[0].body.insert(0, ast.Global([self._class_name]))
        code = compile(
            ast.fix_missing_locations(module), old.co_filename, "exec", dont_inherit=True
        )
        for name in ("outer", self._class_name, old.co_name):
            code = next(c for c in code.co_consts if isinstance(c, CodeType) and c.co_name == name)
        self.function.__globals__.update(_thinkwheel_exact=exact, _thinkwheel_power=power)
        self.function.__code__ = code.replace(co_qualname=old.co_qualname)
        self._has_new_checks = False


class _PlainAssignments(ast.NodeTransformer):
    """`a += b` becomes `a = a + b`, which for numbers is the same, and has a sum to check."""

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        old = copy(node.target)
        old.ctx = ast.Load()
        value = ast.copy_location(ast.BinOp(old, node.op, node.value), node)
        return ast.copy_location(ast.Assign([node.target], value), node)


class _Checks(ast.NodeTransformer):
    def visit(self, node: Any) -> Any:
        self.generic_visit(node)
        if not hasattr(node, _IS_CHECKED):
            return node
        is_power = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow)
        name, operands = ("power", [node.left, node.right]) if is_power else ("exact", [node])
        call = ast.Call(ast.Name(f"_thinkwheel_{name}", ast.Load()), operands, [])
        return ast.copy_location(call, node)
