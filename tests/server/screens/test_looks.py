import pytest

from tests.support.screens import click, seated, texts
from thinkwheel import (
    Entity,
    FunctionHandler,
    OwnerOnly,
    Player,
    ServerOnly,
    Spatial,
    World,
    rpc,
    ui,
)
from thinkwheel.testing import Simulation

of = FunctionHandler.of


class Cow(Spatial):
    milk: int = 0
    mood: OwnerOnly[str] = "calm"

    @rpc
    def feed(self, amount: int) -> None:
        self.milk += amount

    look = ui.Column(
        ui.bind(ui.this, "milk"),
        ui.bind(ui.this, "mood"),
        ui.bind(ui.this, "owner.nick"),
        ui.Image(name="feed", on_click=of(feed, 2)),
        ui.Image(name="sell", on_click=FunctionHandler("Farm", "sell", {"cow": ui.this})),
        ui.Image(name="pick", on_click=FunctionHandler("Farmer", "pick", {"cow": ui.this})),
    )


class Calf(Cow):
    pass


class Farmer(Player):
    nick: str = "Moss"
    favourite: Cow | None = None

    @rpc
    def pick(self, cow: Cow) -> None:
        self.favourite = cow


class Farm(World[Farmer]):
    @rpc(who="anyone")
    def sell(self, cow: Cow) -> None:
        cow.despawn()


def test_a_look_is_inherited_bound_and_clicked():
    sim, client, farmer = seated(Farm)
    assert texts(client) == []
    calf = sim.world.spawn(Calf(), owner=farmer)
    sim.step()
    for name in ("feed", "pick"):
        click(client, name, calf.id)
    sim.step()
    assert texts(client) == ["2", "calm", "Moss"]
    assert farmer.favourite is calf
    click(client, "sell", calf.id)
    sim.step()
    assert not calf.alive
    assert texts(client) == []


def test_others_see_no_private_field_and_who_applies():
    sim, _, farmer = seated(Farm)
    cow = sim.world.spawn(Cow(), owner=farmer)
    stranger, heard = sim.join(), []
    stranger.on_refusal(heard.append)
    click(stranger, "feed", cow.id)
    sim.step()
    assert texts(stranger) == ["0", "Moss"]
    assert [error.code for error in heard] == ["forbidden"]


def test_what_is_inside_something_is_not_drawn():
    sim, client, farmer = seated(Farm)
    cow = sim.world.spawn(Cow(), parent=farmer)
    for parent, drawn in [(farmer, []), (None, ["0"]), (farmer, [])]:
        cow.parent = parent
        sim.step()
        assert cow.id in client.entities
        assert texts(client) == drawn


@pytest.mark.parametrize(
    ("node", "problem"),
    [
        (ui.Text(ui.bind(ui.this, "helth")), "no field 'helth'; did you mean 'health'"),
        (ui.Text(ui.bind(ui.this, "plan")), "never sent"),
        (ui.Image(on_click=FunctionHandler("Wolf", "howl")), "must be an @rpc"),
        (ui.Image(on_click=FunctionHandler("Wolf", "bite")), "needs a value for 'force'"),
        (ui.Image(on_click=FunctionHandler("Wolf", "bite", {"force": "x"})), "expected an int"),
        (ui.Image(on_click=FunctionHandler("Wolf", "bite", {"force": 1}, 7)), "bound to one"),
        (ui.Image(on_click=print), "needs a FunctionHandler"),
    ],
)
def test_a_wrong_look_fails_at_class_definition(node, problem):
    with pytest.raises(TypeError, match=rf"^Wolf.look: Box > \w+\[0\]: .*{problem}"):

        class Wolf(Spatial):
            health: int = 1
            plan: ServerOnly[str] = ""
            look = ui.Box(node)

            def howl(self) -> None: ...
            @rpc
            def bite(self, force: int) -> None: ...


def test_only_a_spatial_has_a_look():
    with pytest.raises(TypeError, match="only a Spatial"):

        class Ghost(Entity):
            look = ui.Image()


@pytest.mark.parametrize(
    ("node", "problem"),
    [
        (ui.Text(ui.bind(ui.this, "owner.nickk")), "no Player has a field 'nickk'"),
        (ui.Image(on_click=FunctionHandler("Farm", "close")), "must be an @rpc"),
        (ui.Image(on_click=FunctionHandler("Cow", "feed")), "an rpc of Fox, a world or a player"),
    ],
)
def test_what_a_look_says_of_other_classes_is_checked_before_any_client_gets_it(node, problem):
    class Fox(Spatial):
        look = node

    with pytest.raises(TypeError, match=problem):
        Simulation(Farm).world.spawn(Fox())
