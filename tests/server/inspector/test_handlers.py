import json

import pytest

from tests.server.inspector.support import Refused
from tests.server.inspector.tower import Area, Spot, Wizard
from tests.support.logs import errors
from thinkwheel import FunctionHandler, Player, Spatial, World
from thinkwheel.inspector import forms
from thinkwheel_client import connect

of = FunctionHandler.of


def spelled(function, target_class="Wizard", **parameters):
    return json.dumps(
        {"target_class": target_class, "function": function, "parameters": parameters}
    )


async def test_functions_are_listed_without_hooks_or_plumbing(page):
    classes = {each["name"]: each for each in await page.ask("classes")}
    listed = {name for name, each in classes.items() if each["listed"]}
    assert {"Tower", "Wizard", "Goblin", "Player"} <= listed
    assert "Actor" not in listed
    functions = {f["name"]: f for f in classes["Wizard"]["functions"] if f["listed"]}
    assert {"blast", "despawn"} <= functions.keys()
    assert not {"on_spawn", "start_task", "is_a"} & functions.keys()
    assert "cannot be passed by name" in functions["juggle"]["problem"]
    assert functions["ponder"]["tags"] == ["rpc", "async"]


async def test_results_are_typed(page, world):
    outcome = await page.execute(spelled("blast", victim=4, power=10))
    assert outcome["type"] == "Hit"
    shown = [(name, value["text"]) for name, value in outcome["value"]["items"]]
    assert shown == [("damage", "10"), ("victim", "Goblin#4"), ("element", "Element.FROST")]
    assert world.entities[4].health == 90
    assert (await page.execute(of(Wizard.ponder)))["value"]["text"] == '"eureka"'
    assert "expected an int" in (await page.execute(of(Wizard.boast)))["warning"]


async def test_a_player_may_stand_as_the_caller_for_one_run(server, page, world):
    async def caller_in(handler, **fields):
        outcome = await page.ask("execute", handler=handler.to_json(), target=2, **fields)
        return outcome["value"].get("id")

    async with connect(server.url) as client:
        for handler in (of(Wizard.greet), of(Wizard.greet_later)):
            assert await caller_in(handler, caller=client.player_id) == client.player_id
            assert await caller_in(handler) is None
        with pytest.raises(Refused, match="there is no player 3"):
            await caller_in(of(Wizard.greet), caller=3)


def test_the_built_ins_that_are_offered_exist():
    offered = {name for cls in (Spatial, Player, World) for name in dir(cls)}
    assert forms._USEFUL_BUILT_INS - offered == set()


async def test_failures_are_told(page, caplog):
    refusal = await page.execute(of(Wizard.ponder, fail=True))
    assert refusal["error"] == "RpcError (refused): no idea"
    assert errors(caplog) == []
    assert "1 / 0" in (await page.execute(of(Wizard.fumble)))["traceback"]
    assert errors(caplog) == ["Wizard.fumble on Wizard#2 failed"]


@pytest.mark.parametrize(
    ("handler", "target", "problem"),
    [
        ("{", 2, "handler: "),
        (spelled("meditate", "Wizzard"), 2, "did you mean 'Wizard'"),
        (spelled("_retire"), 2, "no such function"),
        (spelled("blast", victim=3, power=11), 2, "from 1 to 10"),
        (spelled("blast", victim=2), 2, "expected a Goblin"),
        (spelled("blast"), 2, "needs a value for 'victim'"),
        (spelled("meditate"), 3, "cannot run on a Goblin"),
        (spelled("meditate"), 99, "no entity 99"),
    ],
)
async def test_a_bad_handler_runs_nothing(page, wizard, caplog, handler, target, problem):
    with pytest.raises(Refused, match=problem):
        await page.execute(handler, target)
    assert (wizard.mana, wizard.foe, errors(caplog)) == (50, None, [])


async def test_one_that_lacks_a_parameter_can_be_kept_but_not_run(page):
    checked = await page.ask("check", handler="\ufeff" + spelled("blast", power=2))
    assert (json.loads(checked["json"])["parameters"], checked["parameter"]) == (
        {"power": 2},
        "victim",
    )


async def test_a_stored_handler_is_replaced_only_if_it_is_still_there(page, wizard):
    old, new = of(Wizard.meditate, gain=3), of(Wizard.enchant, area=Area(Spot(2)))
    wizard.spells = {"first": [], "rest": [old, old]}
    place = {"entity": 2, "field": "spells", "path": [1, 1], "was": old.to_json()}
    await page.ask("store", handler=new.to_json(), **place)
    assert wizard.spells == {"first": [], "rest": [old, new]}
    for stale in ({}, {"path": [0, 0]}, {"path": [1, 0, 0]}, {"path": []}):
        with pytest.raises(Refused, match="has changed"):
            await page.ask("store", handler=old.to_json(), **place | stale)
    with pytest.raises(Refused, match="expected a Goblin"):
        await page.ask("store", handler=old.to_json(), entity=2, field="foe", path=[], was=None)
    assert wizard.spells == {"first": [], "rest": [old, new]}
