import asyncio
import sys

import pytest

from tests.support.workers import PATIENCE


@pytest.fixture(params=["asyncio", "uvloop"][: 1 if sys.platform == "win32" else 2])
def run(request):
    def run(coroutine):
        with asyncio.Runner(loop_factory=__import__(request.param).new_event_loop) as runner:
            runner.run(asyncio.wait_for(coroutine, PATIENCE))

    return run
