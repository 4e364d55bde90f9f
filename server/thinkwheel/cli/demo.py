"""`thinkwheel demo`: the blob game, with scripted clients that say what they see."""

import argparse
import asyncio
from collections.abc import Callable
from functools import partial

from thinkwheel_client import RpcError, connect

from ..examples.blob import Dish
from ..transport.server import Server
from .running import add_server_options, run_server

STANCES = {"Moss": "expand", "Rust": "attack", "Plum": "upgrade"}


def register(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_command("demo", help="run the blob game with scripted clients")
    parser.add_argument("--seconds", type=int, default=15, help="how long they play")
    add_server_options(parser)
    parser.set_defaults(
        run=lambda options: run_server([Dish], options, partial(_play_all, options.seconds))
    )


async def _play_all(seconds: int, server: Server) -> None:
    await asyncio.gather(*(_play(server.url, name, seconds) for name in STANCES))


async def _play(url: str, name: str, seconds: int) -> None:
    async with connect(url) as client:
        core = next(core for core in client.entities.of("Core") if core.owner is client.player)
        await core.call("steer", stance=STANCES[name])
        for _ in range(seconds):
            await asyncio.sleep(1)
            try:
                cells = await core.call("size")
            except RpcError as error:
                print(f"{name}: gone ({error})", flush=True)
                return
            print(
                f"{name}: level {core.level}, health {core.health}, energy {core.energy}, "
                f"{cells} of {len(client.entities.of('Cell'))} cells",
                flush=True,
            )
