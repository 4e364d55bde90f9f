"""Searching, and looking at what is found."""

import asyncio
import json

import pytest

from tests.server.inspector.support import Refused
from tests.server.inspector.tower import Element, Goblin, Pebble
from tests.support.inside import runtime_of
from thinkwheel.inspector import search
from thinkwheel.inspector.display import display
from thinkwheel.inspector.messages import Search
from thinkwheel.scheduling.ticker import ASLEEP
from thinkwheel_client import connect

QUERIES = {
    "": [1, 2, 3, 4, 5],
    "gob": [3, 4, 5],
    "spatial": [2, 3, 4, 5],
    "#4": [4],
    "4": [4],
    "SNAG": [4],
    '"old sn': [4],
    'name="old snag"': [4],
    "name~i": [5],
    "goblin name != nib": [3, 4],
    "health<10": [5],
    "health>=10 grub": [3],
    "Goblin#4": [4],
    "Wizard#4": [],
    "foe=Goblin#3": [2],
    "weakness=Element.STORM": [5],
    "weakness=storm": [5],
    "seed=18446744073709551615": [2],
    "seed=18446744073709551614": [],
    "y=0.1": [2],
    "foe=#3": [2],
    "on_hurt=none": [2],
    "spells>0": [2],
    "owner=none id>3": [4, 5],
    "(.*": [],
    "y=1e999 y<nan": [],
}


async def test_queries(page, world, wizard):
    world.entities[5].health, world.entities[5].weakness = 9, Element.STORM
    wizard.foe, wizard.y = world.entities[3], 0.1
    for query, ids in QUERIES.items():
        found = await page.ask("search", query=query)
        assert ([row["id"] for row in found["rows"]], found["total"]) == (ids, len(ids)), query
    found = await page.ask("search", kind="Goblin", offset=1, limit=1)
    assert ([row["id"] for row in found["rows"]], found["total"]) == ([4], 3)


@pytest.mark.parametrize(
    ("query", "problem"),
    [
        ("helth<3", "did you mean 'health'"),
        ("damage<3", "no entity has a field 'damage'$"),
        ("health<", "needs a value"),
        ("health<abc", "health< needs a number, not 'abc'"),
        ("y=²", "needs a number"),
        ("health~1", "needs a field that holds text"),
        ("foe=grub", "needs an id such as #12"),
        ("weakness=fyre", "needs one of FIRE, FROST, STORM"),
    ],
)
async def test_a_bad_query_says_why(page, query, problem):
    with pytest.raises(Refused, match=problem):
        await page.ask("search", query=query)


async def test_a_search_lets_the_world_change_under_it(world, monkeypatch):
    monkeypatch.setattr(search, "SLICE_SECONDS", 0)
    pebbles = [world.spawn(Pebble(weight=1)) for _ in range(1000)]
    searching = asyncio.create_task(search.search(runtime_of(world), Search("", "weight=1", id=1)))
    await asyncio.sleep(0)
    assert not searching.done()
    pebbles[0].despawn()
    world.spawn(Goblin())
    assert (await searching)["rows"][0]["id"] == pebbles[1].id


async def test_an_entity_shows_every_field_and_its_thinks(page, wizard):
    wizard.scratch = "\ud800"
    entity = (await page.poll(entity=2))["world"]["entity"]
    fields = {f["name"]: (f["visibility"], f["value"]["text"]) for f in entity["fields"]}
    assert fields["seed"] == ("server", "18446744073709551615")
    assert fields["scratch"] == ("transient", '"\ud800"')
    assert entity["thinks"] == [
        {"name": "rest", "runs": "meditate(gain=2)", "due": 1 + 60 * 50},
        {"name": "think", "runs": "", "due": 1 + 600 * 50},
        {"name": "nap", "runs": "meditate()", "due": 0},
    ]
    wizard.despawn()
    view = (await page.poll(entity=2, rows=[2, 3]))["world"]
    assert (view["entity"], [row["id"] for row in view["rows"]]) == (None, [3])


async def test_players_are_listed_and_a_closed_world_is_not(server, page, world):
    async with connect(server.url) as client:
        view = (await page.poll(entity=client.player_id))["world"]
        assert [(p["id"], p["connected"]) for p in view["players"]] == [(client.player_id, True)]
        assert [f["name"] for f in view["entity"]["builtIn"]] == ["identity", "owned", "owner"]
    world.close()
    await page.until(lambda view: view is None)
    with pytest.raises(Refused, match="no longer running"):
        await page.ask("search")


async def test_looking_does_not_wake_a_world(page, world):
    for goblin in list(world.entities.values())[1:]:
        goblin.despawn()
    await page.until(lambda _: runtime_of(world).ticker.state is ASLEEP)
    ticks = len(runtime_of(world).ticker.durations)
    await page.ask("search", query="mana>1")
    await page.poll(entity=1, rows=[1, 2])
    await page.poll(entity=2, at_once=False)
    assert len(runtime_of(world).ticker.durations) == ticks


class Touchy:
    def __repr__(self):
        raise RuntimeError


def test_no_value_is_too_big_or_too_odd_to_show():
    loop = []
    loop.append(loop)
    big = [[list(range(1000))] * 1000] * 1000
    for value in (loop, big, "x" * 10**6, b"x" * 10**6, 10**5000, Touchy(), {(1, 2): float("nan")}):
        assert len(json.dumps(display(value), allow_nan=False)) < 40_000
    assert display(big)["size"] == 1000
