from thinkwheel_client.ui import FixedMetrics


class FakeEntity:
    def __init__(self, id):
        self.id = id


class FakeHost:
    """Entities are dicts of fields. What the tree sends is appended to `log`."""

    def __init__(self):
        self.fields = {}
        self.moved = []
        self.time = 0.0
        self.log = []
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

    def local_time(self):
        return self.time

    def fire(self, token, values):
        self.log.append(["fire", token, values])

    def call(self, handler):
        self.log.append(["call", handler.target, handler.function, handler.parameters])


class SpriteMetrics(FixedMetrics):
    """Every sprite is 40 x 20, clear in its left half and opaque in its right."""

    def sprite_size(self, name):
        return 40, 20

    def sprite_alpha(self, name, u, v):
        return 0 if u < 0.5 else 1
