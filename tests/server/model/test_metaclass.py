"""Habits from ordinary Python that cannot work here, and what their author is told."""

import copy
from dataclasses import dataclass
from typing import ClassVar

import pytest

from thinkwheel import Entity, OwnerOnly, Player, ServerOnly, World, rpc


def define(base, **body):
    return type(base)("Made", (base,), body | {"__module__": __name__})


def test_a_constructor_must_call_the_frameworks():
    def __init__(self):
        self.deck = []

    with pytest.raises(TypeError, match=r"super\(\).__init__.*on_create"):
        define(World, __init__=__init__)

    class Coin(Entity):
        worth: int = 0

        def __init__(self, dimes):
            super().__init__(worth=10 * dimes)

    assert Coin(3).worth == 30


def test_an_entity_is_no_dataclass():
    with pytest.raises(TypeError, match="drop @dataclass"):
        dataclass(define(Entity))


def test_a_dataclass_in_a_field_is_told_what_to_become():
    @dataclass(frozen=True)
    class Card:
        rank: int

    with pytest.raises(TypeError, match=r"Made\.hand.*NamedTuple"):
        define(Entity, __annotations__={"hand": list[Card]})


@pytest.mark.parametrize("empty", [[], {}, set()])
def test_an_empty_collection_needs_an_annotation_unless_it_is_a_setting(empty):
    with pytest.raises(TypeError, match=r"Made\.hand would be shared"):
        define(Player, hand=empty)
    assert define(Player, hand=empty, __annotations__={"hand": ClassVar}).hand is empty
    assert define(World, migrations={}, SUITS=["hearts"]).SUITS == ["hearts"]


def test_a_think_cannot_be_a_generator():
    def think(self):
        yield 1

    with pytest.raises(TypeError, match=r"Made\.think cannot yield"):
        define(Entity, think=think)


def test_a_world_must_name_the_player_class_that_it_expects():
    class Hero(Player):
        pass

    def on_join(self, player: Hero):
        pass

    with pytest.raises(TypeError, match=r"class Made\(World\[Hero\]\)"):
        define(World, on_join=on_join)


def test_seats_are_counted_by_an_int():
    with pytest.raises(TypeError, match=r"Made\.max_players"):
        define(World, max_players="2")


def test_who_is_given_by_name():
    with pytest.raises(TypeError, match='who="anyone"'):
        rpc("anyone")


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_an_entity_cannot_be_copied(duplicate):
    with pytest.raises(TypeError, match="make a new one"):
        duplicate(Entity())


@pytest.mark.parametrize("marker", [OwnerOnly, ServerOnly])
def test_a_subclass_cannot_publish_a_secret_by_dropping_its_marker(marker):
    chest = define(Entity, gold=1, __annotations__={"gold": marker[int]})
    with pytest.raises(TypeError, match=r"Made\.gold: .*repeat its marker"):
        define(chest, gold=2, __annotations__={"gold": int})
    assert define(chest, gold=2)().gold == 2
    assert define(chest, gold=3, __annotations__={"gold": marker[int]})().gold == 3


def test_a_world_has_no_owner_to_keep_a_field_for():
    with pytest.raises(TypeError, match=r"Made\.pot: a world has no owner"):
        define(World, __annotations__={"pot": OwnerOnly[int]})
