"""Marking the methods that clients may call."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from inspect import iscoroutinefunction
from types import FunctionType
from typing import Any, Literal, TypeVar, cast, overload

from thinkwheel_protocol.signature import Signature, signature_of
from thinkwheel_protocol.values.composites import Convert, ValueType
from thinkwheel_protocol.values.plain import Scope
from thinkwheel_protocol.values.scalars import BoolType, FloatType, IntType, NoneType, StrType

from .barrier import quick_test, quick_values

Method = TypeVar("Method", bound=Callable[..., Any])
Who = Literal["owner", "anyone", "granted"] | Callable[[Any, Any], bool]

_POLICY = "__thinkwheel_rpc__"
_SERVER_ONLY = "__thinkwheel_server_only__"


@dataclass(frozen=True, slots=True)
class Policy:
    who: Who | None
    latest: bool
    durable: bool
    predicted: bool


@dataclass(frozen=True, slots=True)
class Rpc:
    """One class's version of a callable method."""

    function: Callable[..., Any]
    signature: Signature
    who: Who
    latest: bool
    durable: bool
    is_async: bool
    has_plain_result: bool
    # The signature's, at hand: a Struct's attributes are slow to read, and calls are hot.
    name: str
    load: Callable[[dict[str, Any], Scope], dict[str, Any]]
    invoke: Callable[[Any, dict[str, Any]], Any]
    check_result: Callable[[Any, Scope], Any]
    predicted: bool

    @classmethod
    def of(
        cls,
        function: Callable[..., Any],
        signature: Signature,
        who: Who,
        latest: bool = False,
        durable: bool = False,
        predicted: bool = False,
    ) -> Rpc:
        plain = isinstance(signature.result, NoneType | BoolType | IntType | FloatType | StrType)
        return cls(
            function, signature, who, latest, durable, iscoroutinefunction(function), plain,
            signature.name, _loader(signature), _invoker(function, signature),
            _result_checker(signature), predicted,
        )  # fmt: skip


def _loader(signature: Signature) -> Convert:
    """Parameters that are all there, and would load as they are, skip `Signature.load`."""
    tests = [
        _test_as_is(value_type, f"value := given.get({name!r})")
        for name, value_type in signature.types.items()
    ]
    return _skipping(signature.load, f"len(given) == {len(tests)}", *tests)


def _invoker(function: Callable[..., Any], signature: Signature) -> Callable[..., Any]:
    """It is `function(target, **given)`, which is several times slower than giving each."""
    names, code = tuple(signature.types), function.__code__
    is_in_order = names == code.co_varnames[1 : code.co_argcount]
    each = "".join(f", {'' if is_in_order else f'{name}='}given[{name!r}]" for name in names)
    quick = f"function(target{each}) if len(given) == {len(names)}"
    return _compiled(f"lambda target, given: {quick} else function(target, **given)", function)


def _result_checker(signature: Signature) -> Convert:
    return _skipping(signature.result.check, _test_as_is(signature.result, "value := given"))


def _test_as_is(value_type: ValueType, first_use: str) -> str:
    quick = quick_values(value_type)
    return "" if quick is None or quick.is_rounded else quick_test(quick, first_use)


def _skipping(convert: Convert, *tests: str) -> Convert:
    """What passes the tests needs no converting. Nothing passes an empty one."""
    if not all(tests):
        return convert
    source = f"lambda given, scope: given if {' and '.join(tests)} else function(given, scope)"
    return _compiled(source, convert)


def _compiled(source: str, function: Callable[..., Any]) -> Callable[..., Any]:
    names = {"__name__": __name__, "function": function}
    return cast("Callable[..., Any]", eval(compile(source, "<rpc>", "eval"), names))


@overload
def rpc(method: Method, /) -> Method: ...
@overload
def rpc(
    *, who: Who | None = None, latest: bool = False, durable: bool = False, predicted: bool = False
) -> Callable[[Method], Method]: ...
def rpc(
    method: Any = None,
    /,
    *,
    who: Who | None = None,
    latest: bool = False,
    durable: bool = False,
    predicted: bool = False,
) -> Any:
    """Let clients call a method.

    `who` is "owner" (the default), "anyone", or a predicate of the entity and the player.
    With "granted", only a handler that the server has put on a player's screen reaches it.
    With `latest`, only a client's newest call in each tick runs, as that tick starts.
    With `durable`, in a saved world, the reply waits until the call's effects are committed.
    With `predicted`, it is the entity's step: it runs once a tick with the owner's input, and the
    owner's client runs it too, at once. It must keep to the subset in docs/prediction.md.
    """
    is_predicate = callable(who) and not iscoroutinefunction(who)
    if not (who in (None, "owner", "anyone", "granted") or is_predicate):
        raise TypeError(f'who is "owner", "anyone", "granted" or a plain predicate, not {who!r}')
    if isinstance(method, str):
        raise TypeError(f'@rpc takes its options by name, as in @rpc(who="{method}")')
    if latest and durable:
        raise TypeError("an rpc cannot be both latest and durable: a newer call would discard it")
    if predicted and (latest or durable or who not in (None, "owner")):
        raise TypeError(
            "a predicted method runs once for each of its owner's inputs, "
            "so it takes no `latest`, `durable` or `who`"
        )

    def mark(function: Any) -> Any:
        if not isinstance(function, FunctionType) or function.__name__.startswith("_"):
            raise TypeError(f"@rpc goes on a public method, not on {function!r}")
        vars(function)[_POLICY] = Policy(who, latest, durable, predicted)
        return function

    return mark if method is None else mark(method)


class ServerOnlyCalls:
    """Of the methods marked `@server_only`, in this process."""

    begun = 0
    running = 0


server_only_calls = ServerOnlyCalls()


def server_only(method: Method, /) -> Method:
    """Mark a method that a predicted one may call. Clients skip it, and never see its code."""
    if not isinstance(method, FunctionType) or iscoroutinefunction(method):
        raise TypeError(f"@server_only goes on a method that is not async, not on {method!r}")

    @wraps(method)
    def on_the_server(*arguments: Any, **named: Any) -> Any:
        server_only_calls.begun += 1
        server_only_calls.running += 1
        try:
            return method(*arguments, **named)
        finally:
            server_only_calls.running -= 1

    vars(on_the_server)[_SERVER_ONLY] = True
    return on_the_server  # type: ignore[return-value]


def is_server_only(member: object) -> bool:
    return isinstance(member, FunctionType) and _SERVER_ONLY in vars(member)


def in_server_only() -> bool:
    """Whether the running code is under a call that clients skip."""
    return server_only_calls.running > 0


def take_step(cls: type, rpcs: dict[str, Rpc]) -> Rpc | None:
    """Take the predicted method out of a class's rpcs, so that no call or grant reaches it."""
    steps = {name: rpcs.pop(name) for name in list(rpcs) if rpcs[name].predicted}
    if len(steps) > 1:
        raise TypeError(
            f"{cls.__name__} has more than one predicted method ({', '.join(steps)}); "
            "keep one, and have it call the others"
        )
    for name, step in steps.items():
        if step.is_async or is_server_only(step.function):
            raise TypeError(
                f"{cls.__name__}.{name} is predicted, so it cannot be async or @server_only"
            )
        return step
    return None


def collect_rpcs(cls: type, *, has_owner: bool) -> dict[str, Rpc]:
    """A class's rpcs. An override is still an rpc, under the same rules unless it states others."""
    marked = {
        name: member
        for base in reversed(cls.__mro__)
        for name, member in vars(base).items()
        if isinstance(member, FunctionType) and _POLICY in vars(member)
    }
    rpcs = {}
    for name, declared in marked.items():
        function, policy = getattr(cls, name), vars(declared)[_POLICY]
        if not isinstance(function, FunctionType):
            continue  # `hit = None` withdraws it
        if not has_owner and policy.predicted:
            raise TypeError(f"{cls.__name__}.{name}: a world has no owner to predict it")
        if not has_owner and policy.who in (None, "owner"):
            raise TypeError(f'{cls.__name__}.{name}: a world has no owner; say who="anyone"')
        if bare := _unannotated(declared):
            raise TypeError(f"{cls.__name__}.{name}: annotate {bare[0]!r}, so it can be validated")
        signature = signature_of(declared if _unannotated(function) else function)
        rpcs[name] = Rpc.of(
            function,
            signature,
            policy.who or "owner",
            policy.latest,
            policy.durable,
            policy.predicted,
        )
    return rpcs


def _unannotated(function: FunctionType) -> list[str]:
    return [name for name in signature_of(function).types if name not in function.__annotations__]
