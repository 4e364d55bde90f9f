from hypothesis import HealthCheck, settings

from tests.support.postgres import postgres, postgres_url  # noqa: F401 - fixtures

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
