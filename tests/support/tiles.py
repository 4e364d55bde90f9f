"""Holding a client's layers to the server's."""

from itertools import product

from thinkwheel_protocol.space.chunks import CHUNK, chunks_along


def held(layer):
    """The (across, down) of each chunk that a client's layer has."""
    every = product(range(chunks_along(layer.columns)), range(chunks_along(layer.rows)))
    return {place for place in every if layer.chunk(*place) is not None}


def assert_current(copy, layer, *, is_whole=True):
    """Each cell that a client holds has the bits of the server's."""
    assert (copy.columns, copy.rows) == (layer.columns, layer.rows)
    chunks, cells = held(copy), layer.cells
    assert not is_whole or len(chunks) == layer.chunk_count
    for across, down in chunks:
        width = min(CHUNK, layer.columns - across * CHUNK)
        for row in range(min(CHUNK, layer.rows - down * CHUNK)):
            start = (down * CHUNK + row) * layer.columns + across * CHUNK
            theirs = copy.chunk(across, down)[row * CHUNK : row * CHUNK + width]
            assert theirs.tobytes() == cells[start : start + width].tobytes(), (across, down)
