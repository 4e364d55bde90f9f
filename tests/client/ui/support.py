import msgspec

from thinkwheel_client.ui import FixedMetrics
from thinkwheel_client.ui.maps.cells import MapData
from thinkwheel_protocol.space.art import MapArt


class FakeEntity:
    def __init__(self, id):
        self.id = id


class FakeHost:
    """Entities are dicts of fields. What the tree sends is appended to `log`."""

    def __init__(self):
        self.fields = {}
        self.moved = []
        self.time = 0.0
        self.paused = False
        self.log = []
        self.samples = {}
        self._entities = {}

    def entity(self, id):
        return self._entities.setdefault(id, FakeEntity(id))

    def read(self, entity, field):
        return self._revive(self.fields.get(entity, {}).get(field))

    def _revive(self, value):
        match value:
            case {"$ref": id}:
                return self.entity(id) if id in self.fields else None
            case {"$set": items}:
                return {self._revive(item) for item in items}
            case {"$layer": rows}:
                return FakeLayer(rows)
            case {"$dict": pairs}:
                return {key: self._revive(item) for key, item in pairs}
            case dict():
                return {key: self._revive(item) for key, item in value.items()}
            case list():
                return [self._revive(item) for item in value]
        return value

    def entity_id(self, value):
        return value.id if isinstance(value, FakeEntity) else None

    def positions(self):
        moved, self.moved = self.moved, []
        return moved

    def world_time(self):
        return self.time

    def world_speed(self):
        return 0 if self.paused else 1

    def send_rate(self, swarm):
        return 5

    def local_time(self):
        return self.time

    def fire(self, token, values):
        self.log.append(["fire", token, values])

    def call(self, handler):
        self.log.append(["call", handler.target, handler.function, handler.parameters])

    def hurry(self, entity):
        pass

    def steer(self, entity, sample):
        assert entity not in self.samples
        self.samples[entity] = sample
        return lambda: self.samples.pop(entity)


class FakeLayer:
    """It is at most one chunk."""

    def __init__(self, rows):
        self.columns, self.rows = len(rows[0]), len(rows)
        self._cells = [cell for row in rows for cell in row + [0] * (32 - len(row))]

    def chunk(self, column, row):
        return self._cells


def fake_map(art, fields):
    """Each of `fields` that is a list of rows is a layer."""
    layers = {name: FakeLayer(rows) for name, rows in fields.items() if isinstance(rows, list)}
    first, width = next(iter(layers.values())), fields.get("tile_size", 32)
    size = first.columns, first.rows, width, fields.get("tile_height", width)
    return MapData(*size, msgspec.convert(art, MapArt), layers, layers.get("opaque"))


def is_in_holes(holes, x, y):
    """By the nonzero rule, as a canvas fills them."""
    return bool(
        sum(
            1 if y1 > y0 else -1
            for hole in holes
            for (x0, y0), (x1, y1) in zip(hole, [*hole[1:], *hole[:1]], strict=True)
            if (y0 <= y) != (y1 <= y) and x < x0 + (x1 - x0) * (y - y0) / (y1 - y0)
        )
    )


class SpriteMetrics(FixedMetrics):
    """Every sprite is 40 x 20, clear in its left half and opaque in its right."""

    def sprite_size(self, name):
        return 40, 20

    def sprite_alpha(self, name, u, v):
        return 0 if u < 0.5 else 1
