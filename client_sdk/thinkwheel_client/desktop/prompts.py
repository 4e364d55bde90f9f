"""Dialogs for a game's `Prompts` interface, as the stock web page has them."""

import asyncio
from collections.abc import Callable
from math import inf
from typing import Any

from thinkwheel_protocol import ErrorCode, RpcError, ui

from ..client import Client, session_of
from ..network.providers import answering

Answer = Callable[[Any], None]

BAR_STEP = 0.1
"""Seconds between two moves of the bar that shows the time left."""


class Dialogs:
    """One question is open at a time. A new one cancels the last."""

    def __init__(self, client: Client) -> None:
        self._ui, self._now = client.ui, session_of(client).sync.now
        self._open: asyncio.Future[Any] | None = None
        self._asked = 0

    async def confirm(self, question: str, seconds: float | None = None) -> Any:
        choices = [("Yes", True), ("No", False)]
        return await self._ask(question, seconds, lambda answer: ui.Row(_buttons(choices, answer)))

    async def choose(self, question: str, options: list[Any], seconds: float | None = None) -> Any:
        choices = [(str(option), option) for option in options]
        return await self._ask(question, seconds, lambda answer: _buttons(choices, answer))

    async def prompt(self, question: str, seconds: float | None = None) -> Any:
        def controls(answer: Answer) -> ui.Child:
            def submit(_: object) -> None:
                answer(self._ui.find("thinkwheel:answer").value)

            field = ui.InputField(name="thinkwheel:answer", autofocus=True, on_submit=submit)
            return [field, ui.Button("OK", on_click=submit)]

        return await self._ask(question, seconds, controls)

    async def _ask(
        self, question: str, seconds: float | None, controls: Callable[[Answer], ui.Child]
    ) -> Any:
        unanswered = RpcError("the question was not answered", ErrorCode.CANCELLED)
        if self._open is not None and not self._open.done():
            self._open.set_exception(unanswered)
        answered = self._open = asyncio.get_running_loop().create_future()
        self._asked += 1
        key = f"thinkwheel:question {self._asked}"

        def answer(value: Any) -> None:
            if not answered.done():
                answered.set_result(value)

        request, content = answering.get(), controls(answer)
        start = request.asked_at or self._now()
        patience = (request.expires_at or inf) - start
        length = min(seconds or inf, patience)
        try:
            while not answered.done():
                left = start + length - self._now()
                # Where the two end together, it is the server's time-out that cancels this task.
                if left < 0.001 and length < patience - 0.001:
                    raise unanswered
                bar = 0 < left < inf and ui.ProgressBar(left / length, height=4)
                self._ui.show(key, ui.Modal(question, content, bar, width=360))
                await asyncio.wait(
                    [answered], timeout=left if 0.001 < left < BAR_STEP else BAR_STEP
                )
            return answered.result()
        finally:
            answered.cancel()
            self._ui.hide(key)


def _buttons(choices: list[tuple[str, Any]], answer: Answer) -> list[ui.Node]:
    def button(label: str, value: Any) -> ui.Node:
        return ui.Button(label, flex_width=1, on_click=lambda _: answer(value))

    return [button(*choice) for choice in choices]
