"""The server's half of editing a handler file."""

import json
import sys
import tomllib
from base64 import b64encode

import pytest

from tests.server.inspector.support import Refused

REST = {"target_class": "Wizard", "function": "meditate", "parameters": {"gain": 3}}
REST_TOML = 'target_class = "Wizard"\nfunction = "meditate"\nparameters = { gain = 3 }\n'


async def written(page, format, entries, name="a.toml", data=None):
    changes = [(name, entry and json.dumps(entry)) for name, entry in entries.items()]
    data = data and b64encode(data).decode()
    return (await page.ask("file", name=name, data=data, changes=changes, write=format))["text"]


@pytest.mark.parametrize(("format", "parse"), [("json", json.loads), ("toml", tomllib.loads)])
async def test_any_name_and_value_is_written_as_it_was_given(page, format, parse):
    parameters = {
        "area": {"centre": {"x": 1e20, "y": 1.0}},
        "route": [{"x": -2.5}, {"x": 1.0}],
        "runes": [[-(2**63), '"\\\n\x1b\x7f🙂']],
        "seed": 2**64 - 1,
        "then": REST,
        "extra": {"a.b": [True, {"": {}}, []]},
    }
    entry = {"target_class": "Wizard", "function": "enchant", "parameters": parameters}
    entries = {'a "b".c\n': entry, "ü": REST}
    assert parse(await written(page, format, entries)) == entries


@pytest.mark.parametrize(
    "layout",
    [
        f"[a]\n{REST_TOML}",
        f"[a]\n{REST_TOML}".replace("parameters = { gain = 3 }", "[a.parameters]\ngain = 3"),
        f"[a]\n{REST_TOML}".replace("parameters = { gain = 3 }", "parameters.gain = 3"),
        'a = { target_class = "Wizard", function = "meditate", parameters = { gain = 3 } }\n',
    ],
)
async def test_a_toml_file_of_any_layout_keeps_its_comments_and_line_ends(page, layout):
    original = f"# naïve\n{layout}\n[b]\n{REST_TOML}".replace("\n", "\r\n")
    data = original.encode("utf-16")
    changed = await written(page, "toml", {"a": REST | {"parameters": {"gain": 4}}}, data=data)
    assert changed == original.replace("3", "4", 1)
    other = REST | {"function": "enchant", "parameters": {"then": REST}, "filled_later": ["area"]}
    changed = await written(page, "toml", {"a": other, "b": None, "c": REST}, data=data)
    assert tomllib.loads(changed) == {"a": other, "c": REST}


async def test_a_new_entry_is_laid_out_as_the_manual_writes_one(page):
    assert await written(page, "toml", {"a": REST}) == f"[a]\n{REST_TOML}"


async def test_toml_leaves_out_a_none_only_where_that_means_the_same(page):
    async def saved(**parameters):
        """By way of the server's spelling, as the page does it."""
        parameters["area"] = {"centre": {"x": 1.0}}
        entry = {"target_class": "Wizard", "function": "enchant", "parameters": parameters}
        spelled = json.loads((await page.ask("check", handler=json.dumps(entry)))["json"])
        return tomllib.loads(await written(page, "toml", {"a": spelled}))["a"]["parameters"]

    parameters = await saved(then=REST, note=None)
    assert parameters["then"] == REST and "note" not in parameters
    for extra, place in (({"key": None}, "extra.key"), ([1, None], "extra.1")):
        with pytest.raises(Refused, match=f"cannot spell None, as in a.parameters.{place};"):
            await saved(then=REST, extra=extra)


async def test_what_cannot_be_read_or_written_says_why(page, monkeypatch):
    with pytest.raises(Refused, match=r"a\.toml: not valid TOML"):
        await written(page, "json", {}, data=b"[a")
    with pytest.raises(Refused, match=r"cannot spell None, as in a\.parameters\.note"):
        await written(page, "toml", {"a": REST | {"parameters": {"note": None}}})
    monkeypatch.setitem(sys.modules, "tomlkit", None)
    with pytest.raises(Refused, match="needs the dev extra"):
        await written(page, "toml", {"a": REST})


async def test_an_entry_can_be_pasted_however_it_was_cut(page):
    entry = json.dumps(REST)
    cuts = {
        entry: None,
        REST_TOML: None,
        f'{{"rest": {entry}}}': "rest",
        f'  "rest": {entry},\n': "rest",
        f"[rest]\n{REST_TOML}": "rest",
    }
    for text, name in cuts.items():
        checked = await page.ask("check", handler=text)
        assert (checked["name"], json.loads(checked["json"])) == (name, REST)
    with pytest.raises(Refused, match="that is 2 handlers"):
        await page.ask("check", handler=json.dumps({"a": REST, "b": REST}))
    misspelt = await page.ask("check", handler=json.dumps(REST | {"filled_later": ["gian"]}))
    assert "did you mean 'gain'" in misspelt["problem"]
