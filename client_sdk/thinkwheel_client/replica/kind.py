"""One of the server's classes, as a replica needs it."""

from collections.abc import Iterator

from thinkwheel_protocol.space.shapes import Shape
from thinkwheel_protocol.wire.schema import ClassSchema

from .decoding import Reader, reader_for
from .entity import entity_class


class Kind:
    """How to read one class's rows."""

    def __init__(self, schema: ClassSchema, world_uid: str) -> None:
        self.entity_class = entity_class(schema, world_uid)
        self.readers = [(field.name, reader_for(field.type)) for field in schema.fields]
        self.private = [field.name for field in schema.fields if field.owner_only]
        self.public = [reader for reader in self.readers if reader[0] not in self.private]
        self.columns = schema.columns
        self.place_bits = sum(1 << n for n, f in enumerate(schema.fields) if f.name in ("x", "y"))
        self.shape: Shape | None = None
        """Known only if a predicted `slide` needs it."""
        self.has_shape_field = False

    def readers_for(self, mask: int) -> Iterator[tuple[str, Reader]]:
        while mask:
            lowest = mask & -mask
            yield self.readers[lowest.bit_length() - 1]
            mask ^= lowest
