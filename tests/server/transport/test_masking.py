import runpy
import sys

import pytest
from websockets.frames import Frame, Opcode

from thinkwheel.transport import masking


@pytest.mark.parametrize("has_speedups", [True, False])
def test_unmasking_needs_no_private_name_of_the_library(has_speedups, monkeypatch):
    if not has_speedups:
        monkeypatch.setitem(sys.modules, "websockets.speedups", None)
    unmask = runpy.run_path(masking.__file__)["unmask"]
    for size in range(126):
        data = bytes(range(size))
        frame = Frame(Opcode.BINARY, data).serialize(mask=True)
        assert unmask(frame[6:], frame[2:6]) == data
