"""What the client and its frontends ask of a tree. As its methods, these would be public API."""

from collections.abc import Sequence

from thinkwheel_client.ui.controls.flash import Flash
from thinkwheel_client.ui.controls.graphics import Image
from thinkwheel_client.ui.corner import lift_for
from thinkwheel_client.ui.events import renew_holds
from thinkwheel_client.ui.geometry import Box
from thinkwheel_client.ui.host import Host
from thinkwheel_client.ui.looks import Looks
from thinkwheel_client.ui.maps.cells import MapData
from thinkwheel_client.ui.scene import Watch
from thinkwheel_client.ui.sounds import Sound
from thinkwheel_client.ui.tree import UiTree


def hosted_tree(host: Host) -> tuple[UiTree, Looks]:
    """Return a new tree that pulls from the host, and what the host pushes to it through."""
    tree = UiTree()._attach(host)
    return tree, tree._looks


def show_map(tree: UiTree, data: MapData | None) -> None:
    """Say what the world's map is now."""
    shown = tree._scene.map
    if shown and data and data.is_laid_out_as(shown.data):
        shown.data = data
    elif shown or data:
        tree._show_map(data)


def show_watches(tree: UiTree, watches: Sequence[Watch] | None) -> None:
    """Say what the player sees from, for the fog."""
    if watches != tree._scene.watches:
        tree._scene.watches, tree._scene.dirty = watches, True


def show_emission(tree: UiTree, entity: int, name: str, is_mine: bool) -> None:
    """An entity's look takes what it emits. So do the screens, if it is the player's own."""
    look = tree._looks.roots.get(entity)
    for root in filter(None, [look, *(tree._content.shown.values() if is_mine else ())]):
        for widget in root.walk():
            if widget.visible and isinstance(widget, Sound):
                tree._sounds.take_emission(widget, name)
            elif widget.visible and isinstance(widget, Flash | Image):
                widget.take_emission(name)


def press_again(tree: UiTree) -> None:
    """Tell a server that has let go of everything what the player still holds."""
    tree._rebuild()
    tree._keyboard.press_again()
    tree._sticks.press_again()
    renew_holds(tree._context)


def silence(tree: UiTree) -> None:
    """The last picture of a game that has ended stays, but its music should not."""
    tree._sounds.has_ended = True


def is_bound(tree: UiTree, key: str, code: str | None) -> bool:
    return tree._keyboard.is_bound(key, code)


def click_at(tree: UiTree, x: float, y: float) -> None:
    """Click on purpose, however soon after a dialog has opened or closed there."""
    tree._pointers.forget_aim()
    tree.pointer_down(x, y)
    tree.pointer_up(x, y)


def lift_clear(tree: UiTree, box: Box, own_key: str) -> float:
    """Return how far a box must rise to cover no control, but for those under `own_key`."""
    return lift_for((root for key, root in tree._content.shown.items() if key != own_key), box)
