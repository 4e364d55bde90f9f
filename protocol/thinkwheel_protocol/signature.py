"""What a method takes and returns, read once from its annotations."""

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, get_type_hints

from msgspec import Struct

from .errors import BadValue, ErrorCode, HandlerError, located, nearest, shown
from .values.annotations import call_type
from .values.composites import Convert, Member, ValueType
from .values.plain import Placeholder, Scope, to_canonical

_CACHE = "__thinkwheel_signature__"
_LOCAL_NAMES = "__thinkwheel_names__"


class Signature(Struct, dict=True):
    """A method's entry in the schema. It converts parameters to and from their plain form."""

    owner: str
    name: str
    parameters: tuple[Member, ...]
    result: ValueType

    @property
    def title(self) -> str:
        return f"{self.owner}.{self.name}"

    @cached_property
    def types(self) -> dict[str, ValueType]:
        return {parameter.name: parameter.type for parameter in self.parameters}

    @cached_property
    def _loaders(self) -> dict[str, Convert]:
        return {name: value_type.load for name, value_type in self.types.items()}

    def load(self, plain: Mapping[str, Any], scope: Scope, partial: bool = False) -> dict[str, Any]:
        """Keyword arguments for the method. What is left out takes the method's own default."""
        loaders = self._loaders
        arguments = {}
        for name, value in plain.items():
            if name not in loaders:
                raise self.unknown(name)
            try:
                arguments[name] = loaders[name](value, scope)
            except BadValue as error:
                raise invalid_parameter(self.title, name, error) from None
        if len(arguments) < len(loaders) and not partial:
            for parameter in self.parameters:
                if parameter.required and parameter.name not in arguments:
                    raise self.missing(parameter.name)
        return arguments

    def normalize(self, given: Mapping[str, Any], scope: Scope) -> dict[str, Any]:
        """Check Python or plain values, and return them in canonical form."""
        plain = canonical_parameters(self.title, given)
        if unknown := [name for name in plain if name not in self.types]:
            raise self.unknown(unknown[0])
        for name, value in given.items():
            if isinstance(value, Placeholder):
                continue
            try:
                loaded = self.types[name].check(value, scope)
            except BadValue:
                loaded = self.load({name: plain[name]}, scope, partial=True)[name]
            plain[name] = to_canonical(loaded)
        return plain

    def unknown(self, name: str) -> HandlerError:
        problem = f"has no parameter {shown(name)}{nearest(name, self.types)}"
        return HandlerError(ErrorCode.UNKNOWN_PARAMETER, self.title, problem, name)

    def missing(self, name: str) -> HandlerError:
        problem = f"needs a value for {name!r}"
        return HandlerError(ErrorCode.MISSING_PARAMETER, self.title, problem, name)


def invalid_parameter(function: str, name: str, error: BadValue) -> HandlerError:
    problem = f"parameter {located(error, name)}"
    return HandlerError(ErrorCode.INVALID_PARAMETER, function, problem, name)


def canonical_parameters(function: str, given: Mapping[str, Any]) -> dict[str, Any]:
    plain = {}
    for name, value in given.items():
        try:
            plain[name] = to_canonical(value)
        except BadValue as error:
            raise invalid_parameter(function, name, error) from None
    return plain


def class_and_name(function: object) -> tuple[str, str]:
    path, _, name = str(getattr(function, "__qualname__", "")).rpartition(".")
    return path.rpartition(".")[2], name


def lend_names(function: Callable[..., Any], names: Mapping[str, Any]) -> None:
    """Give string annotations names that the function's module lacks, such as its own class."""
    vars(function)[_LOCAL_NAMES] = names


def signature_of(function: Callable[..., Any]) -> Signature:
    """The signature of a method, given unbound. Raises TypeError if data cannot call it."""
    signature: Signature | None = vars(function).get(_CACHE)
    if signature is None:
        signature = vars(function)[_CACHE] = _read_signature(function)
    return signature


def _read_signature(function: Callable[..., Any]) -> Signature:
    owner, name = class_and_name(function)
    names = vars(function).get(_LOCAL_NAMES)
    hints = get_type_hints(function, localns=names, include_extras=True)

    def read(key: str) -> ValueType:
        try:
            return call_type(hints.get(key, Any), finite=key != "return")
        except TypeError as error:
            raise TypeError(f"{owner}.{name}, {key}: {error}") from None

    members = []
    for parameter in list(inspect.signature(function).parameters.values())[1:]:
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"{owner}.{name}: {parameter} cannot be passed by name")
        required = parameter.default is parameter.empty
        members.append(Member(parameter.name, read(parameter.name), required))
    return Signature(owner, name, tuple(members), read("return"))
