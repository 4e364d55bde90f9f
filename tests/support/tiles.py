"""Holding a client's layers to the server's, and a game that edits them at random."""

from itertools import product

import numpy

from thinkwheel import (
    F32,
    I16,
    U8,
    U16,
    U64,
    OwnerOnly,
    ServerOnly,
    Spatial,
    TileLayer,
    TileMap,
    World,
)
from thinkwheel.classes.tiles import chunk_count
from thinkwheel_protocol.space.chunks import CHUNK, chunks_along

LAYER_FIELDS = ("solid", "opaque", "moisture", "heat", "ore", "deck", "hold", "grass")
NAMES = ("Ground", "7", "")


def held(layer):
    """The (across, down) of each chunk that a client's layer has."""
    every = product(range(chunks_along(layer.columns)), range(chunks_along(layer.rows)))
    return {place for place in every if layer.chunk(*place) is not None}


def assert_current(copy, layer, *, is_whole=True):
    """Each cell that a client holds has the bits of the server's."""
    assert (copy.columns, copy.rows) == (layer.columns, layer.rows)
    chunks, cells = held(copy), layer.cells
    assert not is_whole or len(chunks) == chunk_count(layer)
    for across, down in chunks:
        width = min(CHUNK, layer.columns - across * CHUNK)
        for row in range(min(CHUNK, layer.rows - down * CHUNK)):
            start = (down * CHUNK + row) * layer.columns + across * CHUNK
            theirs = copy.chunk(across, down)[row * CHUNK : row * CHUNK + width]
            assert theirs.tobytes() == cells[start : start + width].tobytes(), (across, down)


class Farm(TileMap):
    moisture: TileLayer[U8]
    heat: TileLayer[F32] | None = None
    ore: ServerOnly[TileLayer[U16]]


class Raft(Spatial):
    deck: TileLayer[I16] = TileLayer(40, 3, fill=-1)
    hold: OwnerOnly[TileLayer[U64]] = TileLayer(2, 33)


class Valley(World):
    """A chunk is about as big as a cell of the grid."""

    cell_size = 60
    moves: int = 0
    grass: TileLayer[float] = TileLayer(33, 34)

    def on_create(self):
        self.spawn(Farm(columns=130, rows=70, tile_size=2, tile_height=3))

    def on_join(self, player):
        player.watch(self.spawn(Raft(), owner=player), 20)


def layers_of(entity):
    """By field and name, on the server or in a replica."""
    values = {field: getattr(entity, field, None) for field in LAYER_FIELDS}
    named = {("layers", name): layer for name, layer in getattr(entity, "layers", {}).items()}
    return {(field, None): layer for field, layer in values.items() if layer is not None} | named


def edit_at_random(world, random):
    """One change to a Valley."""
    rafts = [entity for entity in world.entities.values() if isinstance(entity, Raft)]
    raft, player = random.choice(rafts), random.choice(list(world.players.values()))
    farm = world.tile_map or world.spawn(Farm(columns=random.randint(1, 99), rows=50, tile_size=2))
    layer = random.choice(list(layers_of(random.choice([world, raft, farm, farm])).values()))
    column, row = random.randrange(layer.columns), random.randrange(layer.rows)
    area = column, row, random.randint(0, layer.columns - column), layer.rows - row
    rng = numpy.random.default_rng(random.getrandbits(32))

    def values(count):
        """Of any bits, or of a few kinds."""
        dtype = numpy.asarray(layer).dtype
        if dtype.kind == "b":
            return rng.random(count) < 0.5
        kinds = numpy.frombuffer(rng.bytes(dtype.itemsize * random.choice([2, count])), dtype)
        return rng.choice(kinds, count)

    def scatter():
        cells = rng.integers(layer.columns, size=50), rng.integers(layer.rows, size=50)
        layer[cells] = values(50)

    def rewrite():
        with layer.edit() as cells:
            cells[column:, :] = values(cells[column:, :].size).reshape(-1, layer.rows)

    def assign(entity, name, *choices):
        return lambda: setattr(entity, name, random.choice(choices))

    often = [
        lambda: layer.__setitem__((column, row), values(1).item()),
        lambda: layer.fill(values(1).item(), area),
        scatter,
        rewrite,
        lambda: raft.teleport(random.uniform(-50, 300), random.uniform(-50, 250)),
        assign(raft, "x", raft.x + 25, raft.x - 25),
    ]
    seldom = [
        assign(farm, "heat", None, TileLayer(fill=-0.0)),
        assign(farm, "solid", farm.opaque),
        assign(raft, "deck", TileLayer(column + 1, 2, fill=7), random.choice(rafts).deck),
        assign(raft, "hold", random.choice(rafts).hold),
        assign(raft, "shared_with", [], [player]),
        assign(farm, "audience", None, None, [player]),
        assign(player, "sees_all", False, False, True),
        lambda: farm.layers.update({random.choice(NAMES): TileLayer(fill=row)}),
        lambda: farm.layers.pop(random.choice(NAMES), None),
        lambda: world.spawn(Raft(x=raft.x)),
        lambda: raft.owner or raft.despawn(),
        lambda: random.random() < 0.3 and farm.despawn(),
    ]
    random.choice(often * 3 + seldom)()
