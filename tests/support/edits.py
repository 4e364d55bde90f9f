"""Random edits that a tracked collection and a plain one must answer alike."""

import operator
from copy import deepcopy


def list_edit(random, item):
    def index():
        return random.randint(-6, 6)

    def span():
        return slice(*(random.choice([None, index()]) for _ in "ab"), random.choice(STEPS))

    items = [item() for _ in range(random.randrange(4))]
    return random.choice(
        [
            *[("append", item()), ("extend", items), ("insert", index(), item())] * 2,
            ("insert", 0, item()),
            ("pop",),
            ("pop", index()),
            ("remove", item()),
            ("reverse",),
            ("sort",),
            ("__iadd__", items),
            ("__setitem__", index(), item()),
            ("__setitem__", span(), items),
            ("__delitem__", index()),
            ("__delitem__", span()),
            random.choice([("clear",), ("__imul__", random.randrange(3))]),
        ]
    )


STEPS = [None, None, 1, 2, -1, -2]
SET_METHODS = ["update", "difference_update", "intersection_update", "symmetric_difference_update"]
SET_OPERATORS = ["__ior__", "__isub__", "__iand__", "__ixor__"]


def set_edit(random, member):
    members = {member() for _ in range(random.randrange(6))}
    return random.choice(
        [
            *[("add", member())] * 3,
            ("discard", member()),
            ("remove", member()),
            (random.choice(SET_METHODS), members),
            (random.choice(SET_OPERATORS), members),
            random.choice([("clear",), ("update", members, [member()])]),
        ]
    )


def dict_edit(random, key, item):
    pairs = {key(): item() for _ in range(random.randrange(3))}
    return random.choice(
        [
            *[("__setitem__", key(), item())] * 3,
            ("__delitem__", key()),
            ("pop", key()),
            ("pop", key(), None),
            ("setdefault", key(), item()),
            ("update", pairs),
            ("__ior__", pairs),
            random.choice([("clear",), ("popitem",)]),
        ]
    )


def outcome(collection, edit):
    """What an edit returns, or the class of what it raises."""
    try:
        return operator.methodcaller(*deepcopy(edit))(collection)
    except (LookupError, ValueError, TypeError) as error:
        return type(error)
