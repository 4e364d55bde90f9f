"""What a client of 0.2 makes of a server's bytes, as far as these scenes need.

It stands for the clients that have been released, so it imports nothing of ours and never changes.
It fails on what they could not read, and keeps only the meaning of the rest. How that was split
into frames, paced, numbered or compressed is the server's choice.
"""

import struct
import zlib
from copy import deepcopy
from io import BytesIO
from itertools import accumulate

from msgspec import msgpack

MESSAGES = {0: "welcome", 1: "frame", 2: "schema", 3: "goodbye", 4: "ping", 7: "piece"}
EVENTS = {
    0: "reply", 1: "failure", 2: "request", 3: "joined", 4: "show", 7: "play", 8: "withdraw",
    9: "watching", 10: "stepped", 11: "pace", 12: "predicting", 20: "file_part",
}  # fmt: skip
ROWS = "enter leave die conceal teleport chunk diff forget attach emit block"
CODES = dict(zip("i8 u8 i16 u16 i32 u32 i64 u64 f32 f64".split(), "bBhHiIqQfd", strict=True))  # noqa: SIM905
PACKED = "none str bytes enum optional list set tuple dict struct handler layer"


def layout_of(kind):
    """None unless its values have a fixed size."""
    if kind["kind"] == "bool":
        return struct.Struct("?")
    name = kind.get("format", "f64" if kind["kind"] == "float" else None)
    return name and struct.Struct("<" + CODES[name])


def signed(number):
    return ~(number >> 1) if number & 1 else number >> 1


def operations_in(code):
    if not isinstance(code, list):
        return set()
    return {code[0]}.union(*map(operations_in, code[1:]))


class Rows(BytesIO):
    def varint(self):
        [byte] = self.read(1)
        return byte if byte < 128 else byte - 128 + (self.varint() << 7)

    def sized(self):
        return self.read(self.varint())

    def value(self, kind, old=None):
        if layout := layout_of(kind):
            return layout.unpack(self.read(layout.size))[0] * kind.get("step", 1)
        if kind["kind"] == "int":
            return signed(self.varint())
        if (kind["item"] if kind["kind"] == "optional" else kind)["kind"] == "entity":
            return self.varint()
        assert kind["kind"] in PACKED.split()
        length, is_edits = divmod(self.varint(), 2)
        plain = msgpack.decode(self.read(length))
        if not is_edits:
            return plain
        for path, edit, start, count, items in plain:
            assert (path, edit) == ([], 0)
            old[start : start + count] = items
        return old

    def run(self, count):
        numbers = [0] * count
        for place in range(self.varint() if count else 0):
            plane = zlib.decompress(data, -15) if (data := self.sized()) else self.read(count)
            numbers = [n | byte << 8 * place for n, byte in zip(numbers, plane, strict=True)]
        return numbers

    def gaps(self, count):
        return list(accumulate(self.run(count)))


class Entity:
    def __init__(self, schema):
        self.schema, self.fields = schema, schema.get("fields", [])
        self.values, self.chunks, self.members, self.ride = {}, {}, {}, None

    def read(self, rows, fields):
        for field in fields:
            name = field["name"]
            self.values[name] = rows.value(field["type"], self.values.get(name))
            self.chunks = {key: cells for key, cells in self.chunks.items() if key[0] != name}
            if name in ("x", "y"):
                self.ride = None

    def read_chunk(self, rows, row):
        field, layer, number = self.fields[rows.varint()], rows.varint(), rows.varint()
        kind, name, packed = field["type"], field["name"], rows.sized()
        kind = kind["item"] if kind["kind"] == "optional" else kind
        key = name, list(self.values[name])[layer] if kind.get("by_name") else "", number
        size = layout_of(kind["item"]).size
        cells = bytearray(1024 * size)
        if packed:
            first, planes = int.from_bytes(packed[:2], "little"), zlib.decompress(packed[2:], -15)
            count = len(planes) // size
            for place in range(size):
                plane = planes[place * count : (place + 1) * count]
                cells[first * size + place : (first + count) * size : size] = plane
        if row == "diff":
            cells = [(a + b) % 256 for a, b in zip(self.chunks[key], cells, strict=True)]
        if row == "forget":
            del self.chunks[key]
        else:
            self.chunks[key] = bytes(cells)

    def read_block(self, rows):
        """A member's values are kept as their bits."""
        flags, self.values["count"] = rows.varint(), rows.varint()
        assert flags < 4
        held = [] if flags & 1 else sorted(self.members)
        dropped, added = set(rows.gaps(rows.varint())), rows.gaps(rows.varint())
        stay = [member for row, member in enumerate(held) if row not in dropped]
        self.members = {each: self.members[each] for each in stay} | {each: {} for each in added}
        for column in self.schema["columns"]:
            if column.get("owner_only") and not flags & 2:
                continue
            name, count = column["name"], rows.varint()
            changed = stay if count == len(stay) else [stay[row] for row in rows.gaps(count)]
            wrap = 256 ** layout_of(column["type"]["item"]).size
            differences = rows.run(count) + rows.run(len(added))
            for member, difference in zip(changed + added, differences, strict=True):
                values = self.members[member]
                values[name] = (values.get(name, 0) + signed(difference)) % wrap

    def meaning(self):
        """The tests compare a program by running it, since other code may do the same."""
        schema = self.schema | {"shapes": None}
        for part in ("fields", "columns"):
            schema[part] = {each["name"]: each for each in schema.get(part, [])}
        if "step" in schema:
            schema["step"] = schema["step"] | {"functions": None}
        return [schema, self.values, sorted(self.chunks.items()), sorted(self.members.items())]


class Reader:
    """Each message and event has a method, whose last parameter takes what later releases add."""

    def __init__(self, send=lambda message: None):
        self.send = send
        self.state = {"happenings": [], "entities": {}}
        self.secrets, self.kinds, self.operations = {}, set(), set()
        self.after_step = {}
        """By entity, run and number: the fields in the first frame that included that step."""

    def meaning(self):
        state = self.state | {"entities": sorted(self.state["entities"].items())}
        state["entities"] = [(number, *each.meaning()) for number, each in state["entities"]]
        state["happenings"] = sorted(state["happenings"], key=lambda each: each[0])
        return deepcopy(state)

    def read(self, data):
        self.handle(MESSAGES, *msgpack.decode(data))

    def handle(self, names, tag, *items):
        assert tag in names, f"a client of 0.2 does not expect the tag {tag} here"
        self.kinds.add(names[tag])
        getattr(self, names[tag])(*items)

    def note(self, *happening):
        self.state["happenings"].append(happening)

    def welcome(self, version, name, rate, world, player, schema, uid, session, last_call, *later):
        peers, features, *_ = later
        assert (type(uid), type(session), peers) == (str, str, [])
        self.note("welcome", version, name, rate, world, player, last_call)
        self.state |= {"entities": {}, "features": dict.fromkeys(features), "screens": {}}
        self.state |= {"shapes": {}, "is_joined": False}
        self.classes, self.interfaces, self.lags = [], {}, {}
        self.pieces, self.file, self.heard, self.acknowledged = b"", b"", 0, 0
        self.tick_rate = rate
        self.handle(MESSAGES, *schema)

    def schema(self, classes, interfaces, *_):
        self.classes += classes
        self.interfaces |= {each["name"]: each for each in interfaces}
        for each in classes:
            self.operations.update(*map(operations_in, each.get("step", {}).get("functions", [])))
            for number, shape in each.get("shapes", []):
                self.state["shapes"][self.classes[number]["name"]] = shape

    def goodbye(self, code, reason, retry, moved_to, *_):
        assert isinstance(reason, str)
        self.note("goodbye", code, retry, moved_to and moved_to[:3])
        self.secrets["transfer"] = moved_to and moved_to[3]

    def ping(self, seconds, peers, *_):
        assert seconds >= 0 and peers == []
        self.acknowledge()

    def acknowledge(self):
        self.acknowledged = self.heard
        self.send([3, self.heard])

    def piece(self, data, is_last, *_):
        self.pieces += data
        if is_last:
            whole, self.pieces = self.pieces, b""
            self.read(whole)

    def frame(self, tick, last_call, data, events, timing=None, *_):
        self.beat, paused, scale, fraction, *_ = timing or (tick, False, 1, 0)
        assert type(tick) is type(self.beat) is int and (fraction is None or 0 <= fraction <= 1)
        self.state |= {"last_call": last_call, "paused": paused, "scale": scale}
        rows, entities = Rows(data), self.state["entities"]
        while rows.tell() < len(data):
            self.row(rows, entities)
        for rider in entities.values():
            if rider.ride:
                carrier, dx, dy = rider.ride
                rider.values |= {"x": carrier.values["x"] + dx, "y": carrier.values["y"] + dy}
        for event in events:
            assert self.state["is_joined"] or event[0] == 3
            self.heard += event[0] != 3
            self.handle(EVENTS, *event)
        for number, (run, lag) in self.lags.items():
            self.after_step.setdefault((number, run, tick - lag), dict(entities[number].values))
        if self.heard - self.acknowledged >= 64:
            self.acknowledge()

    def row(self, rows, entities):
        number, mask = rows.varint(), rows.varint()
        entity = entities.get(number)
        if mask:
            assert mask >> len(entity.fields) == 0
            entity.read(rows, [each for bit, each in enumerate(entity.fields) if mask >> bit & 1])
            return
        self.kinds.add(row := ROWS.split()[rows.varint()])
        match row:
            case "enter":
                entity = entities[number] = Entity(self.classes[rows.varint()])
                entity.read(rows, [each for each in entity.fields if not each.get("owner_only")])
            case "leave" | "die":
                del entities[number]
            case "chunk" | "diff" | "forget":
                entity.read_chunk(rows, row)
            case "block":
                entity.read_block(rows)
            case "attach":
                entity.ride = entities[rows.varint()], *struct.unpack("<dd", rows.read(16))
            case "emit":
                self.note(row, number, rows.sized())
            case _:
                self.note(row, number)

    def joined(self, *_):
        self.state["is_joined"] = True

    def reply(self, serial, result, *_):
        self.note("reply", serial, result)

    def failure(self, serial, code, message, *_):
        assert isinstance(message, str)
        self.note("failure", serial, code)

    def request(self, serial, interface, function, parameters, asked_at, expires_at, *_):
        signature = self.interfaces.get(interface, {}).get("functions", {}).get(function)
        seconds = round(expires_at - asked_at)
        self.note("request", serial, interface, function, signature, parameters, seconds)

    def withdraw(self, serial, *_):
        self.note("withdraw", serial)

    def show(self, key, tree, *_):
        self.state["screens"][key] = self.without_tokens(tree, (key,))

    def without_tokens(self, part, path):
        if isinstance(part, list):
            return [self.without_tokens(each, (*path, n)) for n, each in enumerate(part)]
        if not isinstance(part, dict):
            return part
        if part.get("$") == "grant":
            self.secrets[path] = part["token"]
            return part | {"token": "latest" if part["token"].startswith("~") else "ordinary"}
        return {key: self.without_tokens(each, (*path, key)) for key, each in part.items()}

    def play(self, beat, sound, volume, at, reach, *_):
        assert 0 <= self.beat - beat <= 0.5 * self.tick_rate
        self.note("play", sound, volume, at, reach)

    def watching(self, watches, *_):
        self.state["watches"] = watches

    def stepped(self, entity, run, lag, *_):
        self.lags[entity] = run, lag

    def pace(self, entity, run, ticks, *_):
        assert "step" in self.state["entities"][entity].schema and type(run) is int and run >= 1
        assert ticks is None or isinstance(ticks, int | float)

    def predicting(self, is_on, *_):
        self.state["is_predicting"], self.lags = is_on, {}

    def file_part(self, name, size, data, *_):
        self.file += data
        if len(self.file) >= size:
            self.note("file", name, size, self.file)
            self.file = b""
