"""Unmasking a client's frame: RFC 6455, section 5.3."""

from collections.abc import Callable
from contextlib import suppress


def _unmask(data: bytes, mask: bytes) -> bytes:
    size = len(data)
    return (int.from_bytes(data) ^ int.from_bytes((mask * (size // 4 + 1))[:size])).to_bytes(size)


unmask: Callable[[bytes, bytes], bytes] = _unmask

# The same in C, 4 to 80 times as fast. It is not public, so any release of websockets may drop it.
with suppress(ImportError):
    from websockets.speedups import apply_mask

    unmask = apply_mask
