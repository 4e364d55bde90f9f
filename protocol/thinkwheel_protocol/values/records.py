"""A game's Struct as a client holds it."""

from msgspec import Struct, structs


class Record(Struct, frozen=True):
    """It equals any Record with the same fields and values.

    A client makes a class for each place where the schema has a Struct, and generated code has its
    own, so comparing classes would tell equal values apart.
    """

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Record):
            return NotImplemented
        same_fields = self.__struct_fields__ == other.__struct_fields__
        return same_fields and structs.astuple(self) == structs.astuple(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(structs.astuple(self))
