"""A box that shows for a moment after an entity has emitted its name."""

from collections.abc import Sequence
from math import inf

from thinkwheel_client.ui.draw import Shape
from thinkwheel_client.ui.widget import Widget, context_of
from thinkwheel_protocol.ui.node import Node


class Flash(Widget):
    defaults = {"ignore_layout": True, "raycast": False, "seconds": 0.1}
    _began = -inf  # in local time, while it shows

    def compose(self) -> Sequence[Node]:
        return self.node.children if self._began > -inf else ()

    def shapes(self) -> list[Shape]:
        return super().shapes() if self._began > -inf else []

    def tick(self, seconds: float) -> bool:
        if context_of(self).host.local_time() - self._began < self.props["seconds"] - 1e-6:
            return True
        self._began = -inf
        self.invalidate()
        return False

    def take_emission(self, name: str) -> None:
        if name == self.props["on"]:
            self._adopt(())  # so that what is inside starts over
            self._began = context_of(self).host.local_time()
            self.invalidate()
            self.tree.animate(self)
