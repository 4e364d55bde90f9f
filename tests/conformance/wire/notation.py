"""The JSON notation that README.md describes."""

import json
from array import array
from itertools import groupby

from msgspec import Struct, structs

from thinkwheel_client import Entity, FunctionHandler, TileLayer


def plain(notation):
    match notation:
        case list():
            return [plain(item) for item in notation]
        case {"$hex": text}:
            return bytes.fromhex(text)
        case {"$int": text}:
            return int(text)
        case {"$float": text}:
            return float(text)
        case dict():
            return {plain(k): plain(item) for k, item in notation.get("$map", notation.items())}
    return notation


def described(value):
    """The notation for a value that a program has read."""
    match value:
        case int() if abs(value) >= 2**53:
            return {"$int": str(value)}
        case float() if repr(value) in ("nan", "inf", "-inf", "-0.0"):
            return {"$float": repr(value)}
        case bytes():
            return {"$hex": value.hex()}
        case array(typecode="B"):
            return {"$hex": value.tobytes().hex()}
        case list() | tuple() | array():
            return [described(item) for item in value]
        case set() | frozenset():
            return {"$set": sorted(map(described, value), key=json.dumps)}
        case dict():
            return {"$map": described(list(value.items()))}
        case Entity():
            return {"$ref": value.id}
        case TileLayer():
            return {"$layer": [runs_of(value, row) for row in range(value.rows)]}
        case FunctionHandler():
            return {"$handler": json.loads(value.to_json())}
        case Struct():
            return described_fields(structs.asdict(value))
    return value


def runs_of(layer, row):
    cells = (json.dumps(described(layer[column, row])) for column in range(layer.columns))
    return [[len(list(run)), json.loads(text)] for text, run in groupby(cells)]


def described_fields(values):
    return {name: described(value) for name, value in values.items()}
