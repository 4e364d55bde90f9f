import json
from enum import Enum
from typing import Annotated

import pytest
from msgspec import Meta, Struct

from thinkwheel_protocol import FunctionHandler, HandlerFileError, load_handlers
from thinkwheel_protocol.values.plain import Referent


class Element(Enum):
    FIRE = "fire"
    ICE = "ice"


class Area(Struct, frozen=True):
    radius: float
    falloff: float = 0


class Foe(Referent):
    pass


class Mage:
    def heal(self, amount: Annotated[int, Meta(ge=1, le=100)] = 5, words: str = ""):
        return amount, words

    def blast(self, element: Element, area: Area):
        return element, area

    def curse(self, foe: Foe): ...
    def chain(self, then: FunctionHandler): ...
    def _secret(self): ...


TOML = """\
[potion]
target_class = "Mage"
function = "heal"
parameters = { amount = 25, words = '''Santé
à tous''' }

[nova]
target_class = "Mage"
function = "blast"
parameters = { element = "ice", area = { radius = 3 } }
"""
ENTRIES = {
    "potion": FunctionHandler.of(Mage.heal, 25, "Santé\nà tous"),
    "nova": FunctionHandler.of(Mage.blast, Element.ICE, Area(3.0)),
}
JSON = json.dumps(
    {name: json.loads(handler.to_json()) for name, handler in ENTRIES.items()},
    indent=2,
    ensure_ascii=False,
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(content, name="spells.json"):
    with open(name, "wb") as file:
        file.write(content if isinstance(content, bytes) else json.dumps(content).encode())
    return load_handlers(name, [Mage])


def problems(content, name="spells.json"):
    with pytest.raises(HandlerFileError) as caught:
        load(content, name)
    assert all(problem.startswith(f"{name}: ") for problem in caught.value.problems)
    return [problem.removeprefix(f"{name}: ") for problem in caught.value.problems]


def entry(function, **parameters):
    return {"target_class": "Mage", "function": function, "parameters": parameters}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"), [("a.toml", TOML), ("A.JSON", JSON)], ids=["toml", "json"]
)
def test_a_file_loads_the_same_however_an_editor_saved_it(name, text, encoding, newline):
    handlers = load(text.replace("\n", newline).encode(encoding), name)
    assert list(handlers.items()) == list(ENTRIES.items())
    assert handlers["nova"].execute(Mage()) == (Element.ICE, Area(3.0))
    assert handlers["nova"].get_parameter("area") == Area(3.0)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (entry("heal") | {"target_class": "Mag"}, "no such class 'Mag'; did you mean 'Mage'?"),
        (entry("heal") | {"target_class": "os"}, "no such class 'os'; it may name Mage"),
        (entry("hael"), "Mage.hael: no such function; did you mean 'heal'?"),
        (entry("_secret"), "Mage._secret: no such function"),
        (entry("heal", amont=1), "has no parameter 'amont'; did you mean 'amount'?"),
        (entry("heal", amount="1"), "parameter amount: expected an int, got '1'"),
        (entry("blast", element="ice"), "needs a value for 'area'"),
        (entry("blast", element="ice", aera={}), "did you mean 'area'?"),
        (entry("blast", element="icy", area={"radius": 1}), "expected one of 'fire', 'ice'"),
        (entry("blast", element="ice", area={"radios": 1}), "did you mean 'radius'?"),
        (entry("blast", element="ice", area={"radius": float("nan")}), "area.radius: expected a"),
        (entry("curse", foe=7), "parameter foe: a file cannot name an entity"),
        (entry("heal") | {"target": 7}, "target: a file cannot name an entity"),
        (entry("chain", then=entry("hael")), "parameter then: Mage.hael: no such function"),
        (entry("chain", then=entry("x") | {"target_class": "os"}), "then: no such class 'os'"),
        (entry("heal") | {"paramters": {}}, "unknown key 'paramters'; did you mean 'parameters'?"),
        (entry("heal") | {"amount": 3}, "a parameter goes inside 'parameters'"),
        (entry("heal") | {"parameters": [3]}, "parameters: expected a table"),
        (entry("heal") | {"filled_later": ["amont"]}, "did you mean 'amount'?"),
        ({"target_class": "Mage"}, "needs a 'function'"),
        ({"small": entry("heal")}, "entries do not nest, as 'small' does"),
        ("heal", "expected a table with target_class"),
    ],
)
def test_a_problem_names_file_entry_and_cause(wrong, message):
    [problem] = problems({"fine": entry("heal"), "spell": wrong})
    assert problem.startswith("entry 'spell': ")
    assert message in problem


def test_every_problem_is_listed_at_once():
    found = problems({"a": entry("heal", amount=0, words=1), "b": entry("fly")})
    assert [problem.partition(":")[0] for problem in found] == ["entry 'a'"] * 2 + ["entry 'b'"]


def test_a_required_parameter_may_be_left_for_the_game():
    nova = load({"nova": entry("blast", element="ice") | {"filled_later": ["area"]}})["nova"]
    assert nova.with_parameters(area=Area(2)).execute(Mage()) == (Element.ICE, Area(2.0))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", b'{"a": {},\n oops}', "line 2"),
        ("a.toml", b"[a]\nfunction = heal", "line 2"),
        ("a.json", b'{"a": {}, "a": {}}', "'a' appears twice"),
        ("a.toml", TOML.encode("cp1252"), "line 4 is not UTF-8"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.toml", "[a]\nfunction =\xa0'heal'".encode(), "function =\\xa0"),
        ("a.json", b"{\n  // old\n}", "'// old'"),
        ("a.toml", b"\r\n", "the file is empty"),
        ("a.json", b"[]", "expected handlers by name"),
        ("a.json", ENTRIES["nova"].to_json().encode(), "one handler with no name"),
        ("a.toml.txt", b"", "ends in .json or .toml"),
        ("a.toml", TOML.replace("25", "2024-01-02").encode(), "parameter amount: expected an int"),
    ],
    ids=range(12),
)
def test_a_file_that_cannot_be_read_says_why(name, content, message):
    [problem] = problems(content, name)
    assert message in problem


def test_a_missing_file_is_the_same_kind_of_error():
    with pytest.raises(HandlerFileError, match=r"^absent\.toml: No such file"):
        load_handlers("absent.toml", [Mage])
