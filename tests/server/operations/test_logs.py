import json
import subprocess
import sys

from thinkwheel_client import connect

GAME = """
import logging, warnings
from thinkwheel import World, rpc

logging.basicConfig()
warnings.warn("on import")

class Room(World):
    @rpc(who="anyone")
    def fail(self, text: str) -> None:
        raise ValueError(text)
"""


async def test_each_json_log_entry_is_one_line_whatever_players_write(tmp_path):
    (tmp_path / "game.py").write_text(GAME)
    command = [sys.executable, "-m", "thinkwheel", "serve", "game.py", "--port", "0"]
    forgery = '"}\n{"level": "forged'
    with subprocess.Popen(  # noqa: ASYNC220
        [*command, "--log-format", "json"],
        cwd=tmp_path,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as server:
        try:
            async with connect(server.stdout.readline().split()[-1]) as client:
                client.world.send("fail", text=forgery)
        finally:
            server.terminate()
            _, log = server.communicate()
    entries = [json.loads(line) for line in log.splitlines()]
    assert {entry["level"] for entry in entries} == {"info", "warning", "error"}
    [failure] = [entry for entry in entries if entry["level"] == "error"]
    assert failure["exception"].endswith(f"ValueError: {forgery}")
