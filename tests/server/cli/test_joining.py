import asyncio
import json

import pytest
from msgspec import Struct

from tests.support.cli import commands, thinkwheel
from thinkwheel import World, serve


class Lobby(World):
    pass


class Hall(World):
    guests: list[str] = []

    class JoinOptions(Struct):
        nick: str = ""

    def authenticate(self, token, options):
        return token

    def on_join(self, player):
        self.guests.append(f"{player.identity} as {player.options.nick}")


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("ws://127.0.0.1:8765", "ws://127.0.0.1:8765"),
        ("127.0.0.1:8765", "ws://127.0.0.1:8765"),
        ("localhost:8765/game/", "ws://localhost:8765/game/"),
        ("[::1]:8765", "ws://[::1]:8765"),
        ("a.example:443", "wss://a.example:443"),
        ("http://127.0.0.1:8765/", "ws://127.0.0.1:8765/"),
        ("HTTPS://a.example/game/?worker=a#top", "wss://a.example/game/?worker=a"),
    ],
)
def test_an_address_is_taken_as_people_type_it(typed, url):
    assert commands()["play"].parse_args([typed]).address == (url, {})


@pytest.mark.parametrize("command", [["play"], ["loadtest", "--clients=1"]])
@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("", "such as ws://127.0.0.1:8765"),
        ("localhost", "such as ws://"),
        ("game.py", "such as ws://"),
        ("ftp://127.0.0.1", "such as ws://"),
        ("ws://:8765", "such as ws://"),
        ("ws://127.0.0.1:99999", "out of range"),
        ("ws://[::1", "IPv6"),
        ("ws://127.0.0.1:1/?options=Ada", "'Ada' is not JSON"),
    ],
)
def test_a_wrong_address_is_refused_before_anything_is_dialled(command, typed, cause):
    outcome = thinkwheel(*command, typed)
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err


@pytest.mark.parametrize("command", [["play"], ["loadtest", "--clients=1"]])
def test_a_label_that_is_not_text_is_named(command):
    outcome = thinkwheel(*command, "--labels", '{"map": "ice", "level": 3}')
    assert (outcome.code, outcome.out) == (2, "")
    assert "the label 'level' must be text in quotes, not 3" in outcome.err


def test_a_new_private_world_cannot_be_given_a_name():
    outcome = thinkwheel("play", "127.0.0.1:1", "--name", "eu-1", "--create", "{}")
    assert outcome.code == 2 and "not allowed with argument --name" in outcome.err


async def test_a_pages_address_joins_what_the_page_would_and_a_flag_wins(monkeypatch):
    monkeypatch.setenv("THINKWHEEL_TOKEN", "ada")
    async with serve(Lobby, Hall, port=0) as server:
        east, west = await server.open(Hall, "east"), await server.open(Hall, "west")
        page = f"http://127.0.0.1:{server.port}/?world=Hall&name=east&options="
        page += json.dumps({"nick": "Moss"}).replace(" ", "%20")
        for flags in ([], ["--name", "west", "--options", '{"nick": "Fern"}']):
            brief = ["--clients=1", "--seconds=0.3", *flags]
            assert (await asyncio.to_thread(thinkwheel, "loadtest", page, *brief)).code == 0
        assert (east.guests, west.guests) == (["ada as Moss"], ["ada as Fern"])
