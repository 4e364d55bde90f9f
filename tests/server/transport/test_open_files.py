"""Real servers under a low limit on open files."""

import pytest

from tests.support.crowds import handshakes
from tests.support.workers import Workers

GAME = "tests.server.fleet.town"
LIMITS = "--limit=connections=300", "--limit=handshake_seconds=600"


@pytest.mark.parametrize("processes", ["1", "2"])
async def test_a_soft_limit_is_raised(processes):
    async with Workers(GAME, *LIMITS, "--workers", processes, open_files="-Sn 100") as workers:
        server = await workers.start_one()
        async with handshakes(server.port, 300) as statuses:
            assert statuses == {101: 300}
        assert await server.end() == 0
    assert "WARNING" not in server.log


async def test_a_hard_limit_is_named_and_clients_past_it_are_answered():
    async with Workers(GAME, *LIMITS, open_files="-n 100") as workers:
        server = await workers.start_one()
        await server.logged("WARNING .*300 connections need 364 open files.* room for 36; raise")
        async with handshakes(server.port, 120) as statuses:
            assert statuses == {101: 36, 503: 84}
    assert server.log.count("turning clients away: the limit on open files allows 36") == 1
