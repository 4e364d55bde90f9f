import copy
import heapq
from typing import Annotated

import pytest
from msgspec import Meta, Struct

from thinkwheel import BadValue, Entity, World
from thinkwheel.testing import Simulation


class Sword(Struct, frozen=True):
    runes: list[str]


class Pack(Entity):
    numbers: list[int] = []
    tags: set[int] = set()
    counts: dict[int, int] = {}
    rows: dict[str, list[int]] = {}
    few: Annotated[list[int], Meta(max_length=2)] = []
    hand: list[int] = []
    bag: list[list[int]] = []
    sword: Sword = Sword(["fire"])
    friends: Annotated[set[Entity], Meta(min_length=1)] | None = None


@pytest.fixture
def sim():
    return Simulation(World)


@pytest.fixture
def pack(sim):
    return sim.world.spawn(Pack(numbers=[1, 2, 3], tags={1, 2}))


def test_mixed_edits_in_one_tick_agree_with_a_late_joiner(sim, pack):
    early = sim.join()
    pack.numbers.pop()
    pack.numbers.append(4)
    pack.numbers.insert(0, 0)
    pack.tags.discard(1)
    pack.tags.add(3)
    for client in (sim.join(), early):
        replica = client.entities[pack.id]
        assert (replica.numbers, replica.tags) == ([0, 1, 2, 4], {2, 3})


def test_one_list_put_in_two_places_is_two_lists(sim, pack):
    early, mine = sim.join(), [1]
    pack.hand = mine
    pack.bag.append(pack.hand)
    pack.hand.append(2)
    mine.append(9)
    sim.step()
    taken = pack.bag.pop()
    pack.bag.append(taken)
    taken.append(9)
    for holder in (pack, sim.join().entities[pack.id], early.entities[pack.id]):
        assert (holder.hand, holder.bag) == ([1, 2], [[1]])


@pytest.mark.parametrize(
    "edit",
    [
        lambda pack: pack.numbers.insert(2000, 1),
        lambda pack: pack.numbers.pop(0),
        lambda pack: pack.tags.add(-1),
        lambda pack: pack.counts.pop(7),
        lambda pack: pack.rows["a"].append(1),
    ],
)
def test_a_small_edit_to_a_big_collection_is_a_small_frame(sim, edit):
    many = list(range(3000))
    pack = Pack(numbers=many, tags=set(many), counts=dict.fromkeys(many, 1), rows={"a": many})
    sim.world.spawn(pack)
    received = sim.network(sim.join()).received = []
    edit(pack)
    sim.step()
    assert 0 < len(b"".join(received)) < 40


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("numbers", lambda numbers: numbers.extend([4, "5"])),
        ("numbers", lambda numbers: numbers.__setitem__(slice(None, None, 2), [0, None])),
        ("tags", lambda tags: tags.update([7, 7.5])),
        ("counts", lambda counts: counts.update({1: 1, "2": 2})),
        ("rows", lambda rows: rows.setdefault("a", [1.5])),
        ("few", lambda few: few.extend([1, 2, 3])),
        ("sword", lambda sword: sword.runes.append("ice")),
    ],
)
def test_a_bad_edit_names_the_field_and_changes_nothing(pack, name, edit):
    before = copy.deepcopy(getattr(pack, name))
    with pytest.raises(BadValue, match=rf"Pack#{pack.id}\.{name}"):
        edit(getattr(pack, name))
    assert getattr(pack, name) == before


def test_a_copy_is_an_ordinary_collection(pack):
    for duplicate in (copy.copy, copy.deepcopy, lambda value: value.copy()):
        kinds = [type(duplicate(value)) for value in (pack.numbers, pack.tags, pack.counts)]
        assert kinds == [list, set, dict]


def test_assigning_a_list_back_sends_what_heapq_did_to_it(sim, pack):
    client = sim.join()
    heap = list(pack.numbers)
    heapq.heappush(heap, 0)
    pack.numbers = heap
    sim.step()
    assert client.entities[pack.id].numbers == [0, 1, 3, 2]


def test_a_length_rule_does_not_break_a_replica_that_sees_less(sim, pack):
    pack.friends = {sim.world.spawn(Pack(), audience=[])}
    assert sim.join().entities[pack.id].friends == set()


def test_a_set_is_walked_and_popped_in_an_order_that_no_hash_decides(sim):
    class Party(Entity):
        guests: set[Entity] = set()
        names: set[str] = set()
        seats: set[tuple[str, int]] = set()

    guests = [sim.world.spawn(Entity()) for _ in range(26)]
    names = list("abcdefghijklmnopqrstuvwxyz")
    seats = [(name, 1) for name in names]
    party = sim.world.spawn(Party(guests=set(guests), names=set(names), seats=set(seats)))
    for field, in_order in ((party.guests, guests), (party.names, names), (party.seats, seats)):
        assert list(field) == in_order
        assert [field.pop() for _ in in_order] == in_order
