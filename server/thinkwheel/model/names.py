"""The names that a game's classes share with ours.

These lists are closed. Whatever our classes gain later yields to a game's own field or method of
the same name, so our code must not look a later name up on a game's object, and a later private
name must start with `_thinkwheel_`.
"""

HOOKS = (
    "think", "on_spawn", "on_despawn", "on_restore", "authenticate",
    "on_create", "on_join", "on_drop", "on_resume", "on_leave", "on_close",
)  # fmt: skip

SETTINGS = (
    "tick_rate", "cell_size", "max_players", "grace_period", "keep_players", "close_when_empty",
    "saved", "migrations", "assets", "Options", "JoinOptions", "look",
)  # fmt: skip

_MEMBERS = (
    "add_think_ctx", "add_think_once", "address", "alive", "ask", "audience", "broadcast", "call",
    "caller", "children", "clear_think", "close", "create_world", "despawn", "entities", "execute",
    "hide", "id", "identity", "is_a", "kick", "labels", "locked", "name", "near", "options",
    "owned", "owner", "parent", "players", "random", "remove_think_ctx", "reveal", "send",
    "send_to", "set_next_think", "set_next_think_ctx", "shared_with", "show", "spawn", "start_task",
    "teleport", "tick", "time", "transfer", "unreveal", "unwatch", "watch", "world",
)  # fmt: skip

_PRIVATE = (
    "_access", "_assign_owner", "_assign_parent", "_axes", "_blank", "_check_neighbour",
    "_check_parent", "_check_player", "_context", "_contexts", "_declarations", "_dirty", "_due",
    "_encoders", "_group", "_has_owner", "_key", "_kinds", "_layout", "_order", "_player_class",
    "_require_alive", "_reschedule", "_rules", "_schedule", "_scope", "_seat", "_zone",
)  # fmt: skip

TAKEN = frozenset((*HOOKS, *SETTINGS, *_MEMBERS, *_PRIVATE))
"""Each only in the classes that have it: an entity may have a `name`, and a world may not."""


def is_ours(cls: type) -> bool:
    """Whether a class is Thinkwheel's own. The example games are not."""
    return cls.__module__.startswith(
        ("thinkwheel.model.", "thinkwheel.scheduling.", "thinkwheel_protocol.")
    )
