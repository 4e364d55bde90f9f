import pytest

from tests.server.inspector.support import visit
from tests.server.inspector.tower import Tower
from thinkwheel import serve


@pytest.fixture
async def server():
    async with serve(Tower, port=0, dev=True) as server:
        yield server


@pytest.fixture
async def world(server):
    return await server.open(Tower)


@pytest.fixture
async def wizard(world):
    return world.entities[2]


@pytest.fixture
async def page(server, world):
    async with visit(server.port) as page:
        yield page
