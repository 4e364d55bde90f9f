"""Declaring what the server may call on a client."""

from types import FunctionType

from .signature import Signature, signature_of


class ClientInterface:
    """Subclass it and declare methods with `...` for a body: the client supplies the code."""


def declared_functions(interface: type[ClientInterface]) -> dict[str, Signature]:
    return {
        name: signature_of(function)
        for base in reversed(interface.__mro__)
        for name, function in vars(base).items()
        if isinstance(function, FunctionType) and not name.startswith("_")
    }
