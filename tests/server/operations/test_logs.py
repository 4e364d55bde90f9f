import json
import os
import subprocess
import sys

from thinkwheel_client import connect

GAME = """
import logging, warnings
from thinkwheel import World, rpc

logging.basicConfig()
warnings.warn("on import")

class Room(World):
    def authenticate(self, token, options):
        return token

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
        env=os.environ | {"THINKWHEEL_LOG_IDENTITIES": "1"},
        cwd=tmp_path,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as server:
        try:
            async with connect(server.stdout.readline().split()[-1], token=forgery) as client:
                client.world.send("fail", text=forgery)
        finally:
            server.terminate()
            _, log = server.communicate()
    entries = [json.loads(line) for line in log.splitlines()]
    assert {entry["level"] for entry in entries} == {"info", "warning", "error"}
    [failure] = [entry for entry in entries if entry["level"] == "error"]
    assert failure["exception"].endswith(f"ValueError: {forgery}")
    about = {"world": "Room", "world_name": "main", "player": 2, "identity": forgery}
    assert about.items() <= failure.items()
