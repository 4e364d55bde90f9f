"""Old saves under new code."""

from contextlib import nullcontext

import pytest

from tests.support.logs import errors
from tests.support.saves import stored, version
from tests.support.screens import click, texts
from thinkwheel import Entity, SaveError, World
from thinkwheel.testing import Simulation

FIRST = """
class Gem(Struct, frozen=True):
    carats: int

class Blob(Entity):
    hp: int = 100
    gems: list[Gem] = []
    action: FunctionHandler | None = None

    def heal(self, by: int = 1) -> None:
        self.hp += by

class Coin(Entity):
    pass

class Arena(World):
    champion: Blob | None = None
    home: WorldAddress | None = None
    #MORE

    def authenticate(self, token, options):
        return "ann"

    def on_join(self, player):
        blob = self.champion = self.spawn(Blob(hp=7, gems=[Gem(3)]), owner=player)
        self.spawn(Coin(), parent=blob)
        self.home = self.address
        blob.action = FunctionHandler.of(blob.heal, by=1000)
        blob.add_think_ctx("method", blob.heal, 20)
        blob.add_think_ctx("handler", FunctionHandler.of(blob.heal, by=10), 20)
        player.show("title", ui.Canvas(ui.Text("Arena")))
        player.show("hud", ui.Canvas(ui.Column(
            ui.Text(ui.bind(blob, "hp")),
            ui.Text(ui.bind(self, "champion.hp")),
            ui.Button("Heal", name="more", on_click=FunctionHandler.of(blob.heal, by=100)),
        )))
"""


class History:
    def __init__(self, monkeypatch):
        self.monkeypatch, self.beside = monkeypatch, None
        self.sim = Simulation(version(monkeypatch, FIRST).Arena, saves=True)
        self.sim.join(reconnect_seconds=0)
        self.sim.advance(1)

    def upgrade(self, *edits, world="Arena", **settings):
        source = FIRST
        for old, new in edits:
            assert old in source
            source = source.replace(old, new)
        source = source.replace("#MORE", "; ".join(f"{k} = {v!r}" for k, v in settings.items()))
        self.sim.crash(world=getattr(version(self.monkeypatch, source, self.beside), world))
        return self.sim.world

    def client(self):
        client = self.sim.join()
        client.ui.resize(800, 600)
        return client


@pytest.fixture
def history(monkeypatch):
    return History(monkeypatch)


def added(field):
    return "    gems:", f"    {field}\n    gems:"


def test_an_added_field_takes_its_default(history):
    blob = history.upgrade(added("mana: int = 5; bag: list[int] = [1]")).champion
    assert (blob.hp, blob.mana, blob.bag) == (7, 5, [1])


RENAMES = [("Blob", "Slime"), ("hp", "health"), ("heal(", "mend("), (".heal,", ".mend,")]


@pytest.mark.parametrize(
    "migrations",
    [
        {"Blob": "Slime", "Slime.hp": "health", "Slime.heal": "mend"},
        {"Blob.hp": "health", "Blob.heal": "mend", "Blob": "Slime"},
        {"Blob": "Goo", "Goo.hp": "life", "Goo.heal": "mend", "Goo": "Slime"}
        | {"Slime.life": "health"},
    ],
)
def test_renames_reach_fields_thinks_handlers_and_shown_ui(history, migrations, caplog):
    world = history.upgrade(*RENAMES, migrations=migrations)
    client = history.client()
    click(client, "more")
    world.execute(world.champion.action)
    history.sim.advance(25)
    assert type(world.champion).__name__ == "Slime"
    assert texts(client) == ["Arena", "1118", "1118", "Heal"]
    assert errors(caplog) == []


@pytest.mark.parametrize("migrations", [{"Arena": "Pit"}, {"Arena": "Ring", "Ring": "Pit"}])
def test_a_renamed_world_keeps_its_save_and_its_address(history, migrations):
    world = history.upgrade(("class Arena", "class Pit"), world="Pit", migrations=migrations)
    assert (world.champion.hp, world.home) == (7, world.address)


@pytest.mark.parametrize(
    ("edits", "migrations", "problem"),
    [
        ([("    hp: int = 100\n", "")], {"Blob.hp": "gems"}, "both 'hp' and 'gems' into gems"),
        ([], {"Blob.hp": "gems", "Blob.gems": "hp"}, "Blob.hp, Blob.gems go round in a circle"),
        ([], {"Blob": "Coin", "Coin": "Blob", "Ghost": None}, "go round in a circle"),
    ],
)
def test_migrations_that_would_lose_or_mix_up_a_value_are_refused(
    history, edits, migrations, problem
):
    with pytest.raises(SaveError, match=problem):
        history.upgrade(*edits, migrations=migrations)


@pytest.mark.parametrize("has_a_world", [False, True])
def test_a_class_may_move_to_another_file_but_another_games_class_is_not_taken_for_it(
    history, has_a_world
):
    elsewhere = {"__name__": f"elsewhere_{has_a_world}", "Entity": Entity, "World": World}
    exec("class Coin(Entity): pass" + "\nclass Other(World): pass" * has_a_world, elsewhere)
    history.beside = elsewhere["__name__"]
    with pytest.raises(SaveError, match="Coin: unknown") if has_a_world else nullcontext():
        [coin] = history.upgrade(("Coin", "Cash")).champion.children
        assert type(coin) is elsewhere["Coin"]


def test_a_field_of_a_struct_can_be_renamed(history):
    world = history.upgrade(("carats", "size"), migrations={"Gem.carats": "size"})
    assert world.champion.gems[0].size == 3


def test_a_parameter_can_be_renamed(history):
    world = history.upgrade(("by", "amount"), migrations={"Blob.heal.by": "amount"})
    world.execute(world.champion.action)
    assert world.champion.hp == 1007


def test_a_migration_applies_once_so_an_old_name_can_be_used_again(history):
    edits, migrations = [("hp", "health"), added("hp: int = 1")], {"Blob.hp": "health"}
    for _ in range(2):
        blob = history.upgrade(*edits, migrations=migrations).champion
        assert (blob.health, blob.hp) == (7, 1)


def test_a_dropped_field_or_function_takes_along_what_cannot_work_without_it(history):
    edits = [("def heal", "def rest"), ("    gems: list[Gem] = []\n", "")]
    world = history.upgrade(*edits, migrations={"Blob.gems": None, "Blob.heal": None})
    history.sim.advance(25)
    assert (world.champion.hp, world.champion.action) == (7, None)
    assert texts(history.client()) == ["Arena"]


def test_a_dropped_class_goes_as_if_despawned_with_what_is_inside_it(history):
    edits = [("class Blob", "class Other"), ("Blob | None", "Other | None")]
    world = history.upgrade(*edits, migrations={"Blob": None})
    assert world.champion is None
    assert [type(entity).__name__ for entity in world.entities.values()] == ["Player"]


def test_a_new_tick_rate_keeps_world_time(history):
    history.sim.advance(9)
    world = history.upgrade(tick_rate=7)
    assert world.time == pytest.approx(10, abs=1)
    history.sim.advance(19.8 - world.time)
    assert world.champion.hp == 7
    history.sim.advance(0.4)
    assert world.champion.hp == 18


@pytest.mark.parametrize(
    ("edits", "names"),
    [
        ([("Blob", "Slime"), ("Coin", "Cash")], ["Blob: unknown class", "Coin: unknown class"]),
        ([("hp", "health"), ("gems", "jewels")], ["Blob.hp: unknown", "Blob.gems: unknown field"]),
        ([("def heal", "def mend")], ["unknown function Blob.heal", "Blob.action"]),
        ([("by: int = 1", "amount: int = 1")], ["has no parameter 'by'"]),
        ([("carats", "size")], ["Gem has no field 'carats'"]),
        ([("hp: int = 100", "hp: str = ''")], ["Blob.hp: expected"]),
        ([added("mana: int")], ["Blob.mana: a new field needs a default"]),
        ([("    def heal", "    def on_restore(self): 1 / 0\n    def heal")], ["ZeroDivision"]),
    ],
)
def test_a_save_that_the_code_cannot_load_is_refused_by_name_and_left_untouched(
    history, edits, names, caplog
):
    before = stored(history.sim)
    with pytest.raises(SaveError) as refusal:
        history.upgrade(*edits)
    assert all(name in str(refusal.value) for name in names), refusal.value
    assert str(refusal.value) in errors(caplog)[-1]
    history.sim.advance(10)
    assert stored(history.sim) == before
    assert history.upgrade().champion.hp == 7


def test_a_newer_format_is_refused_and_left_untouched(history):
    newer = b"\x82\xa6format\x63\xa6header\xc0"
    history.sim.store._database._connection.execute(
        "UPDATE thinkwheel_segments SET data = ?", [newer]
    )
    before = stored(history.sim)
    with pytest.raises(SaveError, match="its format is 99, and this Thinkwheel reads up to 1"):
        history.upgrade()
    assert stored(history.sim) == before
