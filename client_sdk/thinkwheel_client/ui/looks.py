"""The entities in view: their looks, and the camera that shows them until a tree has its own."""

from collections.abc import Iterable

from thinkwheel_client.ui.bindings import Scope
from thinkwheel_client.ui.context import Context
from thinkwheel_client.ui.reconcile import remove, set_node
from thinkwheel_client.ui.scene import Scene
from thinkwheel_client.ui.widget import Widget
from thinkwheel_protocol.ui.node import Node

_FREE_CAMERA = {"pan": True, "zoom_range": (0.25, 4), "bounds": "map"}


class Looks:
    def __init__(self, context: Context, scene: Scene) -> None:
        self.roots: dict[int, Widget] = {}
        self._create, self._scene, self._bindings = context.create, scene, context.bindings
        self._mine: dict[int, None] = {}
        holder = self._create(None, Node("Canvas", {}, (Node("Camera", _FREE_CAMERA),)), Scope())
        self._scene.use_by_default(holder.children[0])

    def appeared(
        self, entity: int, look: Node | None = None, x: float = 0, y: float = 0, mine: bool = False
    ) -> None:
        """Note an entity that came into view, or whose look or owner changed.

        Until a Camera is shown, the view follows the first entity with a look that is `mine`.
        """
        at = self._scene.positions.setdefault(entity, [x, y])
        at[:] = x, y
        self._scene.dirty = True
        self._bindings.came_or_went(entity)
        self._set_mine(entity, mine and look is not None)
        if look is None:
            self._remove(entity)
            return
        is_canvas = look.type == "Canvas"
        props = {**look.props, "world": True} if is_canvas else {"world": True}
        root = Node("Canvas", props, look.children if is_canvas else (look,))
        if entity in self.roots:
            set_node(self.roots[entity], root)
        else:
            self.roots[entity] = self._create(None, root, Scope(entity))
            self.roots[entity]._space.at = at

    def swarm_appeared(self, entity: int, look: Node | None) -> None:
        """Within a layer, swarms lie under other looks, and an older one under a newer."""
        self.appeared(entity, look)
        if look is not None:
            self.roots[entity]._index = entity - 2**53

    def changed(self, entity: int, fields: Iterable[str]) -> None:
        self._bindings.changed(entity, fields)

    def carried(self, carriers: dict[int, int]) -> None:
        """Note, by rider, the carrier of each entity that is attached."""
        if carriers != self._scene.carriers:
            self._scene.carriers, self._scene.dirty = carriers, True

    def left(self, entity: int) -> None:
        self._scene.positions.pop(entity, None)
        self._bindings.came_or_went(entity)
        self._set_mine(entity, False)
        self._remove(entity)

    def _remove(self, entity: int) -> None:
        if entity in self.roots:
            remove(self.roots.pop(entity))

    def _set_mine(self, entity: int, mine: bool) -> None:
        if mine:
            self._mine[entity] = None
        else:
            self._mine.pop(entity, None)
        camera, first = self._scene.default_camera, next(iter(self._mine), None)
        if first is not None and first != camera.props.get("follow"):
            set_node(camera, Node("Camera", {**_FREE_CAMERA, "follow": first}))
