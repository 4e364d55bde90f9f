import signal

from hypothesis import HealthCheck, settings

from tests.support.postgres import postgres, postgres_url  # noqa: F401 - fixtures

# A shell's background job ignores Ctrl-C, and so would the servers that the tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
