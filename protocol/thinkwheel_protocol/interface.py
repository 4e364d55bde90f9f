"""Declaring what the server may call on a client."""

from types import FunctionType

from .signature import Signature, signature_of

_INTERFACE = "__thinkwheel_interface__"


class ClientInterface:
    """Subclass it and declare methods with `...` for a body: the client supplies the code."""

    def __init_subclass__(cls) -> None:
        for member in vars(cls).values():
            if isinstance(member, FunctionType):
                vars(member)[_INTERFACE] = cls


def interface_of(function: object) -> type[ClientInterface] | None:
    return getattr(function, _INTERFACE, None)


def declared_functions(interface: type[ClientInterface]) -> dict[str, Signature]:
    return {
        name: signature_of(function)
        for base in reversed(interface.__mro__)
        for name, function in vars(base).items()
        if isinstance(function, FunctionType) and not name.startswith("_")
    }
