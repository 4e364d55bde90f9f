import pytest

from tests.server.fleet.support import Crowd


@pytest.fixture
async def crowd():
    crowd = Crowd()
    yield crowd
    await crowd.close()
