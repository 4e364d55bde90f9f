import pytest

from tests.support.calls import fails, seat
from tests.support.logs import errors
from tests.support.steps import play
from thinkwheel import ClientInterface, Entity, FunctionHandler, RpcError, World, rpc
from thinkwheel.testing import Simulation


class Pet(Entity):
    hunger: int = 5
    mood: float = 0.0
    tricks: list[str] = []

    @rpc(who="anyone")
    def nap(self, timeout: int) -> int:
        return timeout


class Cat(Pet):
    pass


class Speaker(ClientInterface):
    def say(self) -> str: ...


class Park(World):
    pass


@pytest.fixture
def sim():
    return Simulation(Park)


def test_callbacks_hear_of_spawns_changes_and_despawns_of_their_kind(sim):
    cat = sim.world.spawn(Cat())
    client, heard = sim.join(), []
    client.on_spawn(lambda pet: heard.append(("spawn", pet.id)), "Pet")
    client.on_change(lambda pet, before: heard.append((before, pet.hunger)), "Pet")
    stop = client.on_despawn(lambda pet, how: heard.append((how, pet.alive)), "Pet")
    pet, _ = sim.world.spawn(Pet()), sim.world.spawn(Entity())
    cat.hunger = 6
    cat.hunger = 7
    sim.step()
    cat.despawn()
    sim.step()
    stop()
    pet.despawn()
    sim.step()
    assert heard == [("spawn", cat.id), ("spawn", pet.id), ({"hunger": 5}, 7), ("died", False)]


def test_a_callback_added_or_removed_inside_a_frame_hears_each_spawn_at_most_once(sim):
    client, added, removed = sim.join(), [], []

    def on_first_cat(cat):
        client.on_spawn(lambda pet: added.append(pet.id), "Pet")
        stop()

    client.on_spawn(on_first_cat, "Cat")
    stop = client.on_spawn(removed.append, "Pet")
    cat, pet = sim.world.spawn(Cat()), sim.world.spawn(Pet())
    sim.step()
    assert (added, removed) == ([cat.id, pet.id], [])


def test_a_send_that_the_server_would_refuse_unheard_raises(sim):
    pet = sim.world.spawn(Pet())
    replica = sim.join().entities[pet.id]
    with pytest.raises(RpcError, match="no rpc 'napp'; did you mean 'nap'"):
        replica.send("napp")
    with pytest.raises(AttributeError, match=r"is an rpc: use .call\('nap'"):
        replica.nap()


def test_a_provider_can_be_withdrawn(sim):
    class Parrot:
        def say(self):
            return "hello"

    client, player = seat(sim)
    withdraw = client.provide(Parrot())
    assert sim.run(player.call(FunctionHandler.of(Speaker.say))) == "hello"
    withdraw()
    with fails("not_provided"):
        sim.run(player.call(FunctionHandler.of(Speaker.say)))


def test_a_resume_reports_no_change_where_there_was_none(sim):
    sim.world.spawn(Pet(mood=float("nan"), tricks=["sit"]))
    client, heard = sim.join(), []
    client.on_change(lambda pet, before: heard.append(before), "Pet")
    sim.network(client).drop()
    sim.advance(2)
    assert (client.status, heard) == ("connected", [])


def test_a_callback_that_raises_is_logged_and_the_rest_run(sim, caplog):
    pet, client, heard = sim.world.spawn(Pet()), sim.join(), []
    client.on_change(lambda *_: 1 / 0)
    client.on_change(lambda pet, _: heard.append(pet.hunger))
    pet.hunger = 1
    sim.step()
    assert (heard, len(errors(caplog))) == ([1], 1)


def test_the_replica_is_read_only_and_a_value_once_read_stays(sim):
    pet = sim.world.spawn(Pet(tricks=["sit"]))
    replica = sim.join().entities[pet.id]
    tricks = replica.tricks
    pet.tricks.append("beg")
    sim.step()
    assert (tricks, replica.tricks) == (["sit"], ["sit", "beg"])
    with pytest.raises(AttributeError):
        replica.hunger = 0
    with pytest.raises(AttributeError, match="did you mean 'hunger'"):
        _ = replica.hungr


def test_a_class_from_another_module_arrives_when_it_is_first_used(sim):
    class Stray(Pet):
        fleas: int = 9

    client = sim.join()
    sim.world.spawn(Stray())
    sim.step()
    assert client.entities.of("Pet")[0].fleas == 9


def test_an_rpc_may_have_a_parameter_named_timeout(sim):
    pet = sim.world.spawn(Pet())
    assert sim.run(sim.join().entities[pet.id].call("nap", timeout=0)) == 0


def test_a_provider_with_declarations_offers_only_those(sim):
    class Other(ClientInterface):
        def listen(self) -> None: ...

    class Private(Other):
        def say(self):
            return "a secret"

    _, player = seat(sim, provide=[Private()])
    with fails("not_provided"):
        sim.run(player.call(FunctionHandler.of(Speaker.say)))


def test_a_replicas_collections_refuse_edits_that_would_misplace_the_next_delta(sim):
    class Shelf(Entity):
        rows: dict[str, list[int]] = {"a": [2, 1]}
        tags: set[int] = {1}

    shelf = sim.world.spawn(Shelf())
    replica = sim.join().entities[shelf.id]
    for number in (3, 4):  # as the snapshot gave them, and then as a delta left them
        for edit in (
            replica.rows.clear,
            replica.tags.pop,
            *(r.sort for r in replica.rows.values()),
        ):
            with pytest.raises(TypeError, match="read-only"):
                edit()
        replica.rows["a"].copy().sort()
        shelf.rows["a"].append(number)
        shelf.rows[str(number)] = []
        shelf.tags.add(number)
        sim.step()
        assert (replica.rows, replica.tags) == (shelf.rows, shelf.tags)


def test_a_call_to_a_predicted_method_says_how_to_run_it():
    _, hands = play()
    for form in hands.mine.call, hands.mine.send:
        with pytest.raises(RpcError, match="step is predicted: run it with client"):
            form("step", dx=1)
