"""What a pair of eyes is sent, from a recording alone."""

import asyncio
import os
from contextlib import suppress
from random import Random

import pytest
from msgspec import msgpack

from tests.server.recordings.shuffled import Shuffled
from tests.server.recordings.test_reading import mutated
from tests.server.replay.heist import Heist, Thief, record_heist
from tests.server.replay.support import Tab
from tests.support.recordings import blocks_in, write_part
from thinkwheel import FunctionHandler, Prompts, Spatial, Team, TileMap, World, rpc, ui
from thinkwheel.recordings import capture, recorder
from thinkwheel.recordings.format import RecordingError
from thinkwheel.replay import classes
from thinkwheel.testing import Simulation
from thinkwheel_client.client import session_of
from thinkwheel_client.replica.entity import stored_values
from thinkwheel_client.replica.tiles import TileLayer

SEEDS = range(int(os.environ.get("FUZZ_SEEDS", 1)))
SECRETS = ["in sight", "in pocket", "inside", "as audience", "on screen"]


def picture(client):
    """All but swarms' members, which come at a pace of their own."""

    def plain(value):
        if isinstance(value, dict):
            return {key: plain(each) for key, each in value.items()}
        if not isinstance(value, TileLayer):
            return repr(sorted(value) if isinstance(value, set | frozenset) else value)
        cells = [(value.chunk(a, d) for a in range(-(-value.columns // 32))) for d in range(2)]
        return [value.columns, value.rows, [hash(bytes(c or b"")) for row in cells for c in row]]

    entities = [client.world, *client.entities.values()]
    return {
        (entity.id, entity.class_name, name): plain(value)
        for entity in entities
        for name, value in stored_values(entity).items()
        if not (entity.is_a("Swarm") and name != "title")
    } | {"texts": sorted(each.text for each in client.ui.update() if hasattr(each, "text"))}


def secrets_in(tab):
    sent = b"".join(tab.received)
    assert b"secret of the server" not in sent and b"combination" not in sent
    texts = (f"{name} {secret}" for name in ("Ann", "Bob", "Bot") for secret in SECRETS)
    return {text for text in texts if text.encode() in sent}


@pytest.mark.parametrize("seed", SEEDS)
def test_every_frame_is_what_the_players_own_client_had(seed, tmp_path, monkeypatch):
    # In its margin, an entity's cell depends on the way that it went within a frame.
    monkeypatch.setattr("thinkwheel.model.views.MARGIN", 0)
    sim, had = Simulation(Shuffled, seed=seed, record=tmp_path), {}
    client, _ = sim.join(), sim.join()
    for _ in range(100):
        sim.world.shuffle(10)
        sim.step()
        had[client.tick] = picture(client)

    tab, compared = Tab(tmp_path, eyes=client.player.id), 0
    while (status := tab.ask("step", frames=1))["position"] < tab.outline["length"]:
        assert status["problem"] == ""
        if status["tick"] in had:
            assert picture(tab.client) == had[status["tick"]], status["tick"]
            compared += 1
    assert compared > 80


def test_playing_fast_comes_to_what_a_seek_gives(tmp_path):
    sim = Simulation(Shuffled, record=tmp_path, saves=True)
    sim.join(), sim.join()
    for come_back in (sim.crash, sim.restart, sim.step):
        for _ in range(60):
            sim.world.shuffle(8)
            sim.step()
        come_back()

    tab, random, members = Tab(tmp_path), Random(1), 0
    other = Tab(tab)
    while tab.play(0.1, speed=random.choice([1, 4, 16]))["isPlaying"]:
        status = tab.ask("play", playing=False, speed=1)
        assert other.ask("seek", to=status["position"])["moment"] == status["moment"]
        tab.sim.advance(0.5)
        assert (status["problem"], picture(tab.client)) == ("", picture(other.client))
        for gnats in tab.client.entities.of("Gnats"):
            twin = other.client.entities[gnats.id]
            assert [list(gnats.ids), list(gnats.y)] == [list(twin.ids), list(twin.y)]
            members += len(gnats.ids)
    assert members


def test_no_secret_of_another_reaches_a_players_eyes(tmp_path):
    ann, bob = record_heist(tmp_path)
    for name, eyes in (("Ann", ann), ("Bob", bob)):
        tab = Tab(tmp_path, eyes=eyes)
        tab.play(9)
        for position in (2, 0, 3.5):
            tab.ask("seek", to=position)
            tab.ask("step", frames=-1)
        assert secrets_in(tab) == {f"{name} {secret}" for secret in SECRETS}
        assert b"I said bye" not in b"".join(tab.received) or name == "Ann"

    both = {f"{name} {secret}" for name in ("Ann", "Bob") for secret in SECRETS[:-1]}
    assert secrets_in(Tab(tmp_path, at=2)) == both


def test_a_bot_has_eyes_and_the_camera_of_a_person(tmp_path):
    sim = Simulation(Heist, record=tmp_path)
    sim.join(options={"name": "Bob"})
    bot = sim.world.add_bot()
    sim.advance(1)
    tab = Tab(tmp_path, eyes=bot.id, at=9)
    assert secrets_in(tab) == {f"Bot {secret}" for secret in SECRETS[:-1]}
    events = [event for m in map(msgpack.decode, tab.received) if m[0] == 1 for event in m[4]]
    [(_, _, [(_, camera)])] = [event[2] for event in events if event[0] == 4]
    assert (camera["follow"], camera["view_size"]) == (bot.owned(Thief)[0].id, [100, 100])


def test_an_absent_players_eyes_are_sent_nothing(tmp_path):
    _, bob = record_heist(tmp_path)
    tab = Tab(tmp_path, eyes=bob)
    assert (tab.play(0.5)["presence"], tab.received) == ("absent", [])
    assert (tab.play(1)["presence"], tab.client.player.id) == ("here", bob)
    assert tab.play(9)["presence"] == "absent"
    tab.sim.advance(60)
    assert b"bye" not in b"".join(tab.received) and tab.client.status == "connected"


def test_a_screen_fires_nothing_and_nothing_is_predicted(tmp_path):
    ann, _ = record_heist(tmp_path)
    tab = Tab(tmp_path, eyes=ann, at=0.5)
    sent = b"".join(tab.received)
    assert not any(word in sent for word in (b"Controller", b"walk", b"say"))
    tab.sim._networks[tab.client] = tab.network
    before = tab.client.bytes_sent
    tab.sim.click(tab.client, "hi")
    assert "Ann on screen" in tab.texts() and tab.client.bytes_sent == before


def test_what_is_emitted_or_teleported_is_so_again(tmp_path):
    sim = Simulation(Heist, record=tmp_path)
    [thief] = sim.world.players[sim.join().player.id].owned(Thief)
    sim.advance(1)
    thief.emit("alarm")
    thief.teleport(9, 9)
    sim.advance(1)
    thief.emit("caught")
    thief.despawn()
    sim.advance(1)
    tab = Tab(tmp_path, at=0.5)
    tab.play(3)
    rows = [message[3] for message in map(msgpack.decode, tab.received) if message[0] == 1]
    [alarm], [caught] = ([each for each in rows if name in each] for name in (b"alarm", b"caught"))
    assert bytes([thief.id, 0, 4]) in alarm and b"caught" + bytes([thief.id, 0, 2]) in caught


def test_a_games_own_classes_may_have_the_names_of_ours(tmp_path):
    class Squad(Team):
        pass

    class Dot(Spatial):
        look = ui.Box(size=4)
        shape: str = "round"
        members: int = 3
        count: int = 4
        opaque: bool = True

    class Odd(World):
        paused: str = "never"
        x: str = "across"

    sim = Simulation(Odd, record=tmp_path)
    client = sim.join()
    sim.world.spawn(Dot()), sim.world.spawn(Squad()).members.update(sim.world.players.values())
    sim.step()
    assert picture(Tab(tmp_path, eyes=client.player.id, at=9).client) == picture(client)


def test_no_text_of_a_recording_reaches_generated_source(tmp_path, monkeypatch):
    def renamed(cls, schema):
        data = msgpack.encode(describe(cls, schema))
        for name in (b"label", b"pocket", b"Thief"):
            data = data.replace(msgpack.encode(name.decode()), msgpack.encode(f"{name}; evil()"))
        return msgpack.decode(data, type=classes.RecordedClass)

    def compiled(source, *rest, **options):
        sources.append(source)
        return compile(source, *rest, **options)

    describe, sources = capture.describe, []
    monkeypatch.setattr(capture, "describe", renamed)
    ann, _ = record_heist(tmp_path)
    for module in ("barrier", "encoding"):
        monkeypatch.setattr(f"thinkwheel.classes.{module}.compile", compiled, raising=False)
    tab = Tab(tmp_path, eyes=ann)
    assert tab.play(9)["problem"] == "" and b"evil()" in b"".join(tab.received)
    assert sources and not any("evil" in source for source in sources)


@pytest.mark.parametrize(("columns", "view"), [(20, (100, 200)), (200, (1805, 100))])
def test_everything_is_a_small_map_whole_or_a_big_ones_players(tmp_path, columns, view):
    class Field(World):
        def on_create(self):
            self.spawn(TileMap(columns=columns, rows=4, tile_size=10))

        def on_join(self, player):
            self.spawn(Thief(x=1805), owner=player)
            ground = ui.Canvas(ui.Text("ground", x=view[0]), world=True)
            player.show("hud", ui.Canvas(ui.Camera(view_size=(100, 100)), ground, ui.Text("score")))

    sim = Simulation(Field, record=tmp_path)
    sim.advance(1)
    sim.join()
    tab = Tab(tmp_path)
    tab.play(2)
    [tree] = session_of(tab.client).screens._trees.values()
    camera, ground = tree.children
    assert (camera.props["x"], camera.props["view_size"][0]) == view
    assert ground.children[0].props["text"] == "ground"


@pytest.mark.parametrize("seed", SEEDS)
def test_a_forged_recording_is_refused_or_reported(tmp_path, seed):
    random = Random(seed)
    if seed % 2:
        record_heist(tmp_path)
    else:
        sim = Simulation(Shuffled, seed=seed, record=tmp_path)
        sim.join()
        for _ in range(6):
            sim.world.shuffle(40)
            sim.step()
    [part] = tmp_path.glob("*/*.twr")
    header, *blocks = blocks_in(part)
    entries = [entry for *_, entries in blocks for entry in entries]
    for _ in range(25):
        forged = list(entries)
        for place in random.sample(range(len(entries)), 2):
            forged[place] = msgpack.encode(mutated(msgpack.decode(entries[place]), random))
        write_part(part, [header, (1, 1, forged)])
        with suppress(RecordingError):
            tab = Tab(tmp_path, eyes=random.choice([None, 2, 3]))
            tab.play(0.3, speed=16)
            assert tab.ask("step", frames=-1)["moment"]
            tab.replay.close()


def test_a_question_is_shown_for_as_long_as_it_was_open(tmp_path, monkeypatch):
    class Quiz(World):
        @rpc(who="anyone")
        async def dare(self) -> None:
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await self.caller.call(FunctionHandler.of(Prompts.confirm, "Dare you?"))

        def grade(self, answer):
            pass

    class Slow(Prompts):
        async def confirm(self, question, seconds=None):
            await asyncio.sleep(99)

        async def choose(self, question, options, seconds=None):
            await asyncio.sleep(1)
            return options[0]

        prompt = confirm

    monkeypatch.setattr(recorder.Recorder, "is_whole_due", property(lambda r: r.frames % 2 == 0))
    sim = Simulation(Quiz, record=tmp_path)
    ann, bob = sim.join(provide=[Slow()]), sim.join()
    player, grade = sim.world.players[ann.player.id], sim.world.grade
    for put in (
        lambda: player.ask(FunctionHandler.of(Prompts.choose, "Tea?", ["Green"]), then=grade),
        lambda: ann.world.send("dare"),  # which is withdrawn
        lambda: player.ask(FunctionHandler.of(Prompts.prompt, "Why?"), then=grade, timeout=1),
    ):
        put()
        for _ in range(6):  # so that whole states come while it is open
            sim.world.spawn(Spatial())
            sim.advance(0.25)

    tab, other = Tab(tmp_path, eyes=player.id), Tab(tmp_path, eyes=bob.player.id)
    shown = [tab.ask("seek", to=n * 1.5 + at)["question"] for n in range(3) for at in (0.8, 1.4)]
    assert shown == [
        {"text": "Tea?", "options": ["Green"]}, None,
        {"text": "Dare you?", "options": ["Yes", "No"]}, None,
        {"text": "Why?", "options": []}, None,
    ]  # fmt: skip
    assert other.ask("seek", to=0.8)["question"] is None


def test_eyes_hear_the_sounds_that_their_player_heard(tmp_path):
    sim, heard = Simulation(Heist, record=tmp_path), {None: []}
    for name in ("Ann", "Bob"):
        client = sim.join(options={"name": name})
        client.on_sound(lambda *sound, id=client.player.id: heard[id].append(sound))
        heard[client.player.id] = []
    ann, bob = sim.world.players.values()
    for _ in range(2):
        sim.advance(0.5)
        sim.world.play_sound("all.wav", volume=0.5)
        sim.world.play_sound("west.wav", at=ann.owned(Thief)[0], reach=30)
        sim.world.play_sound("east.wav", at=(45, 5))
        bob.play_sound("bob.wav")
    sim.advance(0.5)
    assert [sound[0] for sound in heard[bob.id]] == ["all.wav", "east.wav", "bob.wav"] * 2
    heard[None] = [*heard[ann.id][:2], heard[bob.id][1]] * 2

    for eyes, speed in zip(heard, (1, 1, 2), strict=True):
        tab, again = Tab(tmp_path, eyes=eyes), []
        tab.client.on_sound(lambda *sound, again=again: again.append(sound))
        tab.play(3, speed)
        assert again == heard[eyes]
