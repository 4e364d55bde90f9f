"""A call as data."""

from __future__ import annotations

import inspect
import tomllib
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

import msgspec

from .errors import BadValue, ErrorCode, HandlerError, nearest, shown
from .signature import Signature, canonical_parameters, class_and_name, signature_of
from .values.composites import HandlerType
from .values.plain import NO_WORLD, Placeholder, Referent, Scope, unboxed
from .values.readonly import read_only

P = ParamSpec("P")
R = TypeVar("R")
Result_co = TypeVar("Result_co", covariant=True)


class FunctionHandler(
    msgspec.Struct,
    Generic[Result_co],
    frozen=True,
    dict=True,
    omit_defaults=True,
    forbid_unknown_fields=True,
):
    """A class, one of its methods by name, parameter values, and optionally an entity to call.

    A handler made by `of`, or loaded with its classes, also remembers the method. That is no part
    of its value: it only lets the handler check and convert parameters before it has a target.
    """

    target_class: str
    function: str
    parameters: dict[str, Any] = {}
    target: int | None = None

    def __post_init__(self) -> None:
        names = (self.target_class, self.function, *self.parameters)
        if not all(isinstance(name, str) and name.isprintable() for name in names):
            raise HandlerError(ErrorCode.MALFORMED, "handler", "its names must be printable text")
        msgspec.structs.force_setattr(self, "target", unboxed(self.target))
        if self.target is not None and not (type(self.target) is int and 0 < self.target < 2**53):
            raise HandlerError(
                ErrorCode.MALFORMED, title_of(self), "its target must be an entity id"
            )
        plain = canonical_parameters(title_of(self), self.parameters)
        msgspec.structs.force_setattr(self, "parameters", read_only(plain))

    def __hash__(self) -> int:
        return hash((self.target_class, self.function, self.target))

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @overload
    @staticmethod
    def of(method: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> FunctionHandler[R]: ...
    @overload
    @staticmethod
    def of(
        method: Callable[Concatenate[Any, P], R], /, *args: P.args, **kwargs: P.kwargs
    ) -> FunctionHandler[R]: ...
    @staticmethod
    def of(method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> FunctionHandler[Any]:
        """`of(Blob.hit, damage=3)` has no target yet; `of(blob.hit, damage=3)` is bound."""
        function = getattr(method, "__func__", method)
        owner = getattr(method, "__self__", None)
        class_name, name = class_and_name(function)
        if not (isinstance(function, FunctionType) and class_name.isidentifier()):
            raise TypeError(f"a handler needs a method of a class, not {method!r}")
        if name.startswith("_") or not name.isidentifier() or isinstance(owner, type):
            raise TypeError(f"a handler needs a public instance method, not {class_name}.{name}")
        target = None
        if owner is not None:
            class_name = type(owner).__name__
        if isinstance(owner, Referent):
            target = owner.id
            if not target:
                raise HandlerError(ErrorCode.NO_TARGET, name, f"{owner!r} is not spawned")
        try:
            signature = signature_of(function)
        except TypeError as error:
            raise TypeError(
                f"a handler cannot carry the parameters or result of {class_name}.{name}, so call "
                f"it from a method of your own, and give that one ({error})"
            ) from None
        by_position = dict(zip(signature.types, args, strict=False))
        if len(args) > len(by_position) or by_position.keys() & kwargs.keys():
            raise TypeError(f"{signature.title}: too many parameters, or one given twice")
        empty = FunctionHandler[Any](class_name, name, target=target)
        return empty._revised(function, by_position | kwargs)

    @staticmethod
    def from_json(text: str | bytes, classes: Iterable[type]) -> FunctionHandler[Any]:
        """Load a handler, and check it against the only classes that it may name."""
        return _load(lambda: msgspec.json.decode(_without_bom(text)), classes)

    @staticmethod
    def from_toml(text: str | bytes, classes: Iterable[type]) -> FunctionHandler[Any]:
        """As `from_json`."""
        return _load(lambda: tomllib.loads(_without_bom(text)), classes)

    @staticmethod
    def from_msgpack(data: bytes, classes: Iterable[type]) -> FunctionHandler[Any]:
        """As `from_json`."""
        return _load(lambda: msgspec.msgpack.decode(data), classes)

    def to_json(self) -> str:
        """What `from_json` reads."""
        return msgspec.json.encode(self).decode()

    def to_msgpack(self) -> bytes:
        """What `from_msgpack` reads."""
        return msgspec.msgpack.encode(self)

    def get_parameter(self, name: str) -> Any:
        """A parameter as the method would receive it, except that an entity is its id."""
        values = self.get_parameters()
        if name in values:
            return values[name]
        signature = known_signature(self)
        if signature is None:
            problem = f"does not set {shown(name)}"
            raise HandlerError(ErrorCode.MISSING_PARAMETER, title_of(self), problem, name)
        raise signature.missing(name) if name in signature.types else signature.unknown(name)

    def get_parameters(self) -> dict[str, Any]:
        """Every parameter that is set or has a default."""
        method, placeholders = method_of(self), placeholders_of(self)
        if method is None:
            return canonical_parameters(title_of(self), self.parameters)
        declared = inspect.signature(method).parameters.values()
        defaults = {p.name: p.default for p in declared if p.default is not p.empty}
        filled = {n: value for n, value in self.parameters.items() if n not in placeholders}
        return defaults | signature_of(method).load(filled, NO_WORLD, partial=True) | placeholders

    def with_parameters(self, /, **parameters: Any) -> Self:
        """A copy with these parameters set."""
        return self._revised(method_of(self), parameters)

    def execute(self, target: object) -> Result_co:
        """Call the method on `target`, looked up by name, so that an override wins."""
        function, arguments = prepare_call(self, target)
        result: Result_co = function(target, **arguments)
        return result

    def _revised(self, method: Callable[..., Any] | None, changes: dict[str, Any]) -> Self:
        parameters = self.parameters | changes
        if method is not None:
            parameters = signature_of(method).normalize(parameters, NO_WORLD)
            for name, given in changes.items():
                if name not in method.__annotations__ and parameters[name] != given:
                    problem = f"annotate {name!r}, or it would arrive as {shown(parameters[name])}"
                    raise HandlerError(ErrorCode.INVALID_PARAMETER, title_of(self), problem, name)
        revised = type(self)(self.target_class, self.function, parameters, self.target)
        vars(revised)["method"] = method
        return revised


# For Thinkwheel's own use. As methods, these would be part of the public API.


def title_of(handler: FunctionHandler[Any]) -> str:
    names = (handler.target_class, handler.function)
    return ".".join(n if n.isidentifier() and len(n) < 80 else shown(n) for n in names)


def known_signature(handler: FunctionHandler[Any]) -> Signature | None:
    """The method's parameters and result, if the handler knows the method."""
    method = method_of(handler)
    return method and signature_of(method)


def placeholders_of(handler: FunctionHandler[Any]) -> dict[str, Placeholder]:
    """The parameters that a client is to fill in."""
    return {n: value for n, value in handler.parameters.items() if isinstance(value, Placeholder)}


def handler_from_plain(plain: object, scope: Scope = NO_WORLD) -> FunctionHandler[Any]:
    try:
        handler: FunctionHandler[Any] = msgspec.convert(plain, FunctionHandler)
    except msgspec.ValidationError as error:
        raise HandlerError(ErrorCode.MALFORMED, "handler", str(error)) from None
    cls = scope.find_class(handler.target_class)
    return handler if cls is None else handler._revised(resolve_function(handler, cls), {})


HandlerType.handler_class, HandlerType.from_plain = FunctionHandler, handler_from_plain


def prepare_call(
    handler: FunctionHandler[Any], target: object
) -> tuple[Callable[..., Any], dict[str, Any]]:
    """The function and keyword arguments that `execute` would use. Runs no game code."""
    function = resolve_function(handler, type(target))
    try:
        scope = target._scope() if isinstance(target, Referent) else NO_WORLD
    except BadValue as error:
        raise HandlerError(ErrorCode.NO_TARGET, title_of(handler), str(error)) from None
    return function, signature_of(function).load(handler.parameters, scope)


def resolve_function(handler: FunctionHandler[Any], cls: type) -> Callable[..., Any]:
    """A handler's function on a class. Only public, plain methods can be named."""
    if all(base.__name__ != handler.target_class for base in cls.__mro__):
        problem = f"cannot run on a {cls.__name__}"
        raise HandlerError(ErrorCode.WRONG_TARGET, title_of(handler), problem)
    function = _public_method(cls, handler.function)
    if function is None:
        known = [name for name in dir(cls) if _public_method(cls, name)]
        problem = f"no such function{nearest(handler.function, known)}"
        raise HandlerError(ErrorCode.UNKNOWN_FUNCTION, title_of(handler), problem)
    try:
        signature_of(function)
    except TypeError as error:
        problem = f"cannot be called by a handler ({error})"
        raise HandlerError(ErrorCode.UNKNOWN_FUNCTION, title_of(handler), problem) from None
    return function


def method_of(handler: FunctionHandler[Any]) -> Callable[..., Any] | None:
    return vars(handler).get("method")


def _public_method(cls: type, name: str) -> FunctionType | None:
    found = next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), None)
    return found if isinstance(found, FunctionType) and not name.startswith("_") else None


def _without_bom(text: str | bytes) -> str:
    return text.removeprefix("\ufeff") if isinstance(text, str) else text.decode("utf-8-sig")


def _load(decode: Callable[[], object], classes: Iterable[type]) -> FunctionHandler[Any]:
    try:
        plain = decode()
    except (ValueError, RecursionError) as error:
        raise HandlerError(ErrorCode.MALFORMED, "handler", str(error)) from None
    handler = handler_from_plain(plain)
    by_name = {cls.__name__: cls for cls in classes}
    if handler.target_class not in by_name:
        problem = f"no such class{nearest(handler.target_class, by_name)}"
        raise HandlerError(ErrorCode.UNKNOWN_CLASS, title_of(handler), problem)
    return handler._revised(resolve_function(handler, by_name[handler.target_class]), {})
