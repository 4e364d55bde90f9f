import compileall
import gc
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.postgres import postgres, postgres_url  # noqa: F401 - fixtures
from thinkwheel import speedups

ROOT = Path(__file__).parents[1]

# By default, a worker would spend a tenth of its time in collections that find next to nothing.
gc.set_threshold(20_000)

# A shell's background job ignores Ctrl-C, and so would the servers that the tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "compiled: it tests the C, so `make test-plain` omits it")
    if sys.dont_write_bytecode and not hasattr(config, "workerinput"):
        # As in many containers. Each of hundreds of processes would compile the packages again.
        for folder in ("protocol", "server", "client_sdk/thinkwheel_client"):
            compileall.compile_dir(ROOT / folder, quiet=2)


def pytest_runtest_setup(item):
    if item.get_closest_marker("compiled") and not speedups.IS_COMPILED:
        pytest.skip("needs the compiled build")
