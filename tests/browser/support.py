import asyncio
from pathlib import Path

WEB = Path(__file__).parents[2] / "client_sdk" / "web"


async def frame_where(client, condition):
    """Wait for the frame after which a Python client's replica meets the condition."""
    met = asyncio.Event()
    stop = client.on_frame(lambda: condition() and met.set())
    try:
        if not condition():
            await asyncio.wait_for(met.wait(), 15)
    finally:
        stop()
