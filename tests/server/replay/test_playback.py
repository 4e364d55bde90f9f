"""The controls, and the timeline under them."""

from itertools import pairwise

import pytest
from msgspec import msgpack, structs
from pytest import approx

from tests.server.replay.heist import MARKUP, Heist, record_heist
from tests.server.replay.support import Tab
from thinkwheel import Entity, FunctionHandler, Player, Prompts, Spatial, World, rpc
from thinkwheel.recordings import capture, recorder, writer
from thinkwheel.recordings.format import Moment
from thinkwheel.replay import serving
from thinkwheel.replay.visit import INPUTS_AFTER, INPUTS_BEFORE
from thinkwheel.scheduling.turns import at_once
from thinkwheel.testing import Simulation


class Counter(World):
    count: int = 0
    is_running: bool = True

    def on_create(self):
        self.set_next_think(self.time)

    def think(self):
        self.count += 1
        self.set_next_think(self.time if self.is_running else None)

    @rpc(who="anyone")
    def note(self, number: int) -> None:
        pass


def counted(folder, seconds=10, **options):
    sim = Simulation(Counter, record=folder, **options)
    sim.advance(seconds)
    return sim


def test_it_plays_at_any_speed_and_stops_at_the_end(tmp_path):
    last = counted(tmp_path).world.count
    tab = Tab(tmp_path)
    assert (tab.play(1.01)["position"], tab.client.world.count) == (approx(1), 20)
    assert (tab.play(1, speed=4)["position"], tab.client.world.count) == (approx(5), 100)
    assert (tab.play(1, speed=0.25)["tick"], tab.client.clock.time_scale) == (106, 0.25)
    assert (tab.play(9)["isPlaying"], tab.client.world.count) == (False, last)
    assert tab.client.clock.paused
    assert tab.play(0.5)["position"] == approx(0.5)  # it starts over


def test_ticks_that_ran_late_are_played_evenly(tmp_path):
    sim = counted(tmp_path, 0)
    for late in (0.04, 0.12, 0.01) * 5:
        sim.stall(late)
        sim.advance(0.07)
    tab, ticks = Tab(tmp_path), []
    tab.client.on_frame(lambda: ticks.append((tab.client.tick, tab.sim.now)))
    tab.play(1.5)
    gaps = [(b[0] - a[0], round(b[1] - a[1], 3)) for a, b in pairwise(ticks[1:])]
    assert gaps == [(1, 0.05)] * len(gaps) and len(gaps) > 25


def test_it_steps_and_seeks_both_ways_and_each_tab_has_its_own_place(tmp_path):
    last = counted(tmp_path).world.count
    tab = Tab(tmp_path, at=5)
    other = Tab(tab, at=1)
    counts = [tab.ask("step", frames=way) and tab.client.world.count for way in (1, 1, -1, -1, -1)]
    assert (counts, other.client.world.count) == ([101, 102, 101, 100, 99], 20)
    run, frame = tab.ask("poll")["moment"].split(".")
    assert other.ask("seek", to=[int(run), int(frame)]) == tab.ask("poll")
    for to, way, count in ((-5, -1, 0), ([0, 0], -1, 0), (1e9, 1, last), ([7, 7], 1, last)):
        tab.ask("seek", to=to)
        tab.ask("step", frames=way)
        assert tab.client.world.count == count


def test_idle_time_is_cut_short_but_the_clock_runs_in_it(tmp_path):
    sim = counted(tmp_path, 1)
    sim.world.is_running = False
    sim.advance(86_400)
    sim.world.count = -1
    sim.step()
    tab = Tab(tmp_path)
    assert (tab.outline["length"], sum(tab.outline["marks"]["cuts"])) == (approx(3, abs=0.1), 1)
    assert tab.play(2.01)["tick"] == 41 and tab.client.clock.now() == approx(2.05, abs=0.06)
    assert (tab.play(2)["tick"], tab.client.world.count) == (sim.world.tick, -1)


def test_the_worlds_own_pause_and_speed_are_played_as_they_were(tmp_path):
    sim = counted(tmp_path, 1)
    sim.world.paused = True
    for count in (-1, -2):
        sim.world.count = count
        sim.advance(0.5)
    sim.world.paused, sim.world.time_scale = False, 5
    sim.advance(2)
    tab = Tab(tmp_path)
    for seconds, count in ((1.25, -1), (0.5, -2)):
        status = tab.play(seconds)
        assert (status["tick"], status["tempo"], tab.client.world.count) == (
            21,
            "was paused",
            count,
        )
    assert tab.play(0.5, speed=2)["tempo"] == "ran at 5\N{MULTIPLICATION SIGN}"
    assert tab.client.clock.time_scale == 10


def test_it_plays_through_a_restart_and_shows_what_a_crash_undid(tmp_path):
    class Counter2(Counter):
        extra: str = "new code"

    Counter2.__name__ = "Counter"
    sim = counted(tmp_path, 1, saves=True)
    sim.restart(60, world=Counter2)
    sim.advance(1)
    sim.store.commit_seconds = 99
    sim.advance(2)
    sim.store.commit_seconds = 0
    sim.crash(60)
    restored = sim.world.tick
    sim.advance(1)

    tab, counts = Tab(tmp_path), []
    restart, crash = tab.outline["restarts"]
    assert (restart["kind"], restart["undone_from"]) == ("restart", restart["position"])
    assert (crash["kind"], crash["tick"]) == ("crash", approx(restored, abs=1))
    assert tab.ask("seek", to=crash["undone_from"])["tick"] == crash["tick"] + 1
    tab.client.on_frame(lambda: counts.append(tab.client.world.count))
    tab.ask("seek", to=0)
    assert tab.play(7)["isPlaying"] is False
    assert sum(b < a for a, b in pairwise(counts)) == 1 and counts[-1] == sim.world.count
    assert tab.client.world.extra == "new code"


def test_the_outline_has_every_player_and_the_list_says_who_did_what(tmp_path):
    ann, bob = record_heist(tmp_path)
    tab = Tab(tmp_path, at=2)
    stays = [(p["id"], p["name"], p["joins"], p["leaves"]) for p in tab.outline["players"]]
    assert stays == [
        (ann, "Ann", [approx(0.1)], []),
        (bob, "Bob", [approx(1.1, abs=0.11)], [approx(4.2, abs=0.11)]),
    ]
    totals = {kind: sum(bins) for kind, bins in tab.outline["marks"].items()}
    assert totals == {"joins": 2, "leaves": 1, "calls": 3, "refusals": 1, "cuts": 0}
    status = tab.ask("poll")
    columns = "kind player name arguments outcome message".split()  # noqa: SIM905
    assert [[row[name] for name in columns] for row in status["inputs"][3:6]] == [
        ["call", bob, "say", f"text={MARKUP!r}", "ok", ""],
        ["call", bob, "say", "text='please'", "refused", "crooks are not polite"],
        ["leave", bob, "", "", "ok", ""],
    ]
    assert status["inputsPast"] == 5


def test_a_player_who_dropped_is_told_apart_from_one_who_left(tmp_path):
    sim = Simulation(Heist, record=tmp_path)
    client = sim.join()
    sim.advance(1)
    sim.network(client).drop(99)
    sim.advance(2)
    tab = Tab(tmp_path, eyes=client.player.id)
    seen = [tab.ask("seek", to=to)["presence"] for to in (0, 0.5, 1.5, 2.5)]
    assert seen == ["absent", "here", "dropped", "absent"]


def test_thousands_of_inputs_are_binned_and_read_a_few_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder.Recorder, "is_whole_due", property(lambda r: r.frames % 9 == 0))
    sim = counted(tmp_path, 0)
    client = sim.join()
    for number in range(2000):
        client.world.send("note", number=number)
        sim.advance(0.02)
    tab = Tab(tmp_path)
    assert sum(tab.outline["marks"]["calls"]) == 2000
    for position in (30, 2.5, 17.2):
        status = tab.ask("seek", to=position)
        first = status["inputsPast"] - INPUTS_BEFORE - 2  # the creation, and the join
        numbers = range(first, first + INPUTS_BEFORE + INPUTS_AFTER)
        assert [row["arguments"] for row in status["inputs"]] == [f"number={n}" for n in numbers]
        assert first + INPUTS_BEFORE == approx(position / 0.02, abs=5)


def test_the_list_can_be_of_one_players_inputs_or_of_refusals(tmp_path):
    ann, bob = record_heist(tmp_path)
    tab = Tab(tmp_path, at=2, eyes=ann)

    def listed(only):
        status = tab.ask("filter", only=only)
        return [(row["player"], row["kind"]) for row in status["inputs"]], status["rowsPast"]

    assert listed("player") == ([(ann, "join"), (ann, "call")], 1)
    assert listed("refused") == ([(bob, "call")], 1)
    assert listed("all")[1] == 5


def test_an_answer_is_listed_with_its_question(tmp_path):
    class Agreeable(Prompts):
        def confirm(self, question, seconds=None):
            return True

    sim = counted(tmp_path, 0)
    player = sim.world.players[sim.join(provide=[Agreeable()]).player.id]
    sim.run(player.call(FunctionHandler.of(Prompts.confirm, "Sure?")))
    sim.step()
    row = Tab(tmp_path).ask("poll")["inputs"][-1]
    assert (row["kind"], row["name"], row["arguments"]) == ("answer", "Sure?", "True")


def test_an_entity_in_a_call_is_listed_with_its_class(tmp_path):
    class Animal(Entity):
        pass

    class Sheep(Animal):
        pass

    class Market(World):
        @rpc(who="anyone")
        def sell(self, animal: Animal, price: int, buyer: Player | None = None) -> None:
            animal.despawn()

    sim = Simulation(Market, record=tmp_path)
    first, second = (sim.world.spawn(Sheep()).id for _ in range(2))
    client = sim.join()
    sim.advance(0.5)
    ewe, ram = client.entities.of("Sheep")
    sim.run(client.world.call("sell", animal=ewe, price=second, buyer=client.player))
    sim.run(client.world.call("sell", animal=ram, price=1, buyer=None))
    sim.advance(0.5)
    assert [row["arguments"] for row in Tab(tmp_path).ask("poll")["inputs"][2:]] == [
        f"animal=Sheep#{first}, price={second}, buyer=Player#{client.player.id}",
        f"animal=Sheep#{second}, price=1, buyer=None",
    ]


def test_a_pause_is_listed_after_the_call_that_made_it(tmp_path):
    class Lesson(Counter):
        @rpc(who="anyone")
        def stop(self) -> None:
            self.paused = True

    sim = Simulation(Lesson, record=tmp_path)
    sim.run(sim.join().world.call("stop"))
    sim.advance(1)
    assert [row["name"] for row in Tab(tmp_path).ask("poll")["inputs"][2:]] == [
        "stop",
        "was paused",
    ]


def test_it_plays_before_all_has_been_read_and_a_link_waits_for_its_moment(tmp_path, monkeypatch):
    last = counted(tmp_path).world.count
    monkeypatch.setattr(serving, "in_turns", lambda clock, work: None)
    tab = Tab(tmp_path)
    timeline = tab.replay._timeline
    assert tab.outline["shareRead"] < 0.01
    assert tab.ask("step", frames=1)["moment"] == "1.2"
    timeline.read_to(Moment(1, 21))
    status = tab.play(2)
    assert (status["moment"], status["isPlaying"]) == ("1.21", True)

    tab.ask("play", playing=False, speed=1)
    status = tab.ask("seek", to=[1, 101])
    assert (status["moment"], status["isWaiting"]) == ("1.101", True)
    timeline.read_to(Moment(1, 101))
    tab.sim.advance(0.1)
    assert (tab.ask("poll")["isWaiting"], tab.client.world.count) == (False, 100)
    assert tab.ask("open")["shareRead"] == approx(0.5, abs=0.01)
    at_once(timeline.reading)
    assert (tab.play(6)["isPlaying"], tab.client.world.count) == (False, last)


def test_a_new_tab_gets_what_a_server_has_added_since(tmp_path):
    sim = counted(tmp_path, 1)
    tab = Tab(tmp_path, at=9)
    assert not tab.ask("poll")["isOutdated"]
    sim.advance(1)
    assert tab.ask("poll")["isOutdated"] and tab.ask("open")["length"] == approx(1)
    other = Tab(tab, at=9)
    assert not other.ask("poll")["isOutdated"] and other.client.world.count == sim.world.count


def test_it_says_so_when_files_have_been_deleted(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder.Recorder, "is_whole_due", property(lambda r: r.frames % 40 == 0))
    monkeypatch.setattr(writer, "PART_BYTES", 1)
    counted(tmp_path)
    tab = Tab(tmp_path)
    first, *others = sorted(tmp_path.glob("*/*.twr"))
    first.unlink()
    assert "cannot be read" in tab.ask("seek", to=0)["damage"][0]
    assert (tab.outline["hasStart"], Tab(tab).outline["hasStart"]) == (True, False)
    for part in others:
        part.unlink()
    tab.visit = tab.replay.visit(tab)
    tab.ask("open")
    assert "has gone or changed" in tab.answer["error"] and tab.is_closed


def test_it_plays_past_damage_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder.Recorder, "is_whole_due", property(lambda r: r.frames % 40 == 0))
    last = counted(tmp_path).world.count
    [part] = tmp_path.glob("*/*.twr")
    data = bytearray(part.read_bytes())
    data[len(data) // 2] ^= 1
    part.write_bytes(data)
    tab = Tab(tmp_path)
    status = tab.play(11)
    assert "is damaged at byte" in status["damage"][0] and tab.client.world.count == last
    while (earlier := tab.ask("step", frames=-1))["position"]:
        assert earlier["position"] < status["position"] and earlier["problem"] == ""
        status = tab.ask("seek", to=earlier["position"] - 0.3)


def test_a_moment_that_makes_no_world_is_reported_and_the_rest_still_plays(tmp_path, monkeypatch):
    def plain_ties(actor, runtime):
        ties = real(actor, runtime)
        is_forged = ties and ties.owner and not ties.seat and runtime.world.said
        return structs.replace(ties, parent=actor.id) if is_forged else ties

    real = capture.plain_ties
    monkeypatch.setattr(capture, "plain_ties", plain_ties)
    sim = Simulation(Heist, record=tmp_path)
    sim.advance(1)
    sim.world.said = "now"
    sim.join()
    tab = Tab(tmp_path)
    status = tab.play(5)
    assert "inside itself" in status["problem"] and not status["isPlaying"]
    assert (tab.ask("seek", to=0)["problem"], tab.client.world.said) == ("", "")


def test_a_slow_page_falls_behind_and_a_dropped_one_comes_back(tmp_path):
    class Wordy(Counter):
        text: str = ""

        def think(self):
            super().think()
            self.text = str(self.count) * 9000

    Simulation(Wordy, record=tmp_path).advance(10)
    tab = Tab(tmp_path)
    tab.network.stall(5)
    tab.play(4.9)
    tab.sim.advance(0.5)
    assert sum(map(len, tab.received)) < 500_000 and tab.client.world.count >= 100
    tab.network.drop()
    tab.sim.advance(9)
    assert (tab.client.status, tab.client.world.count) == ("connected", 200)


@pytest.mark.parametrize("request_", [{"op": "seek", "to": "x"}, {"op": "step", "frames": 9}])
def test_a_malformed_request_ends_only_its_own_tab(tmp_path, request_):
    counted(tmp_path, 1)
    tab = Tab(tmp_path)
    other = Tab(tab)
    tab.ask(**request_)
    assert tab.answer["error"].startswith("malformed request") and tab.is_closed
    assert other.play(2)["position"] == approx(1)
    assert msgpack.decode(tab.received[-1])[1:3] == ["refused", "open the replay's page again"]


def test_a_player_goes_by_its_own_name_or_its_characters(tmp_path):
    class Named(Player):
        nick: str = ""

    class Pawn(Spatial):
        name: str = ""

    class Board(World[Named]):
        def on_join(self, player):
            player.nick = "Ann" * (len(self.players) == 1)
            self.spawn(Pawn(name="Bishop" * (len(self.players) < 3)), owner=player)

    sim = Simulation(Board, record=tmp_path)
    sim.join(), sim.world.add_bot(), sim.step()
    players = Tab(tmp_path).outline["players"]
    assert [(each["name"], each["isBot"]) for each in players] == [("Ann", False), ("Bishop", True)]

    # A name that is typed in later, and a character that is taken over.
    ann, rook = next(iter(sim.world.players.values())), sim.world.spawn(Pawn(name="Rook"))
    sim.step()
    ann.nick, rook.owner = "Anna", sim.world.add_bot()
    sim.step()
    assert [each["name"] for each in Tab(tmp_path).outline["players"]] == ["Anna", "Bishop", "Rook"]
