import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.support.postgres import postgres, postgres_url  # noqa: F401 - fixtures
from thinkwheel import speedups

# A shell's background job ignores Ctrl-C, and so would the servers that the tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "compiled: it tests the C, so `make test-plain` omits it")


def pytest_runtest_setup(item):
    if item.get_closest_marker("compiled") and not speedups.IS_COMPILED:
        pytest.skip("needs the compiled build")
