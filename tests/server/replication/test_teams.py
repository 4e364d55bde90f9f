from typing import get_type_hints

import pytest

from tests.support.guests import Guest
from tests.support.logs import errors
from tests.support.saves import saved_world, version
from thinkwheel import (
    BadValue,
    ClientInterface,
    Entity,
    FunctionHandler,
    OwnerOnly,
    Player,
    RpcError,
    Spatial,
    Team,
    Transient,
    World,
    rpc,
    ui,
)
from thinkwheel.testing import Simulation


class Squad(Team):
    score: int = 0
    plan: OwnerOnly[str] = "pincer"


class Coven(Team):
    members: OwnerOnly[set[Player]] = set()


class Note(Spatial):
    text: str = "attack at dawn"
    code: OwnerOnly[str] = "swordfish"

    @rpc(who="anyone")
    def burn(self) -> None:
        self.despawn()


class Radio(ClientInterface):
    def say(self, text: str) -> None: ...


class Camp(World):
    pass


class Front(World):
    cell_size = 100


def start(world=Camp, **options):
    sim = Simulation(world, **options)
    ann, bob = Guest(sim), Guest(sim)
    return sim, ann, bob, sim.world.spawn(Squad(members={ann.player}))


@pytest.mark.parametrize("wrap", [lambda team: team, lambda team: [team]])
def test_an_audience_follows_the_members(wrap):
    sim, ann, bob, team = start()
    note = sim.world.spawn(Note(), audience=wrap(team))
    sim.advance(60)
    assert ann.sees(note) and not bob.was_sent("dawn")
    team.members = {bob.player}
    note.text = "retreat"
    sim.step()
    assert bob.client.entities[note.id].text == "retreat"
    assert not ann.sees(note) and not ann.was_sent("retreat")


def test_an_audience_does_not_collect_the_teams_that_have_gone():
    sim, _, _, team = start()
    note = sim.world.spawn(Note(), audience=team)
    team.despawn()
    note.audience.add(other := sim.world.spawn(Squad()))
    assert note.audience.teams == (other,)


def test_the_annotations_of_spawn_resolve():
    assert "TeamLike" in str(get_type_hints(World.spawn)["audience"])


def test_shared_with_follows_the_members():
    sim, ann, bob, team = start()
    note = sim.world.spawn(Note())
    note.shared_with = team
    sim.step()
    assert [guest.client.entities[note.id].code for guest in (ann, bob)] == ["swordfish", None]
    team.members ^= {ann.player, bob.player}
    note.code = "marlin"
    sim.step()
    assert [guest.client.entities[note.id].code for guest in (ann, bob)] == [None, "marlin"]
    assert not ann.was_sent("marlin")


def test_its_private_fields_and_what_is_inside_it_go_to_the_members():
    sim, ann, bob, team = start()
    stash = sim.world.spawn(Note(), parent=team)
    sim.step()
    assert ann.client.entities[team.id].plan == "pincer" and ann.sees(stash)
    assert not (bob.was_sent("pincer") or bob.was_sent("dawn"))
    assert {member.id for member in bob.client.entities[team.id].members} == {ann.player.id}


def test_who_is_in_it_can_be_a_secret():
    sim, ann, bob, team = start()
    team.audience = team
    coven = sim.world.spawn(Coven(members={ann.player}))
    sim.step()
    assert ann.sees(team) and not bob.sees(team)
    assert ann.client.entities[coven.id].members == {ann.client.player}
    assert bob.client.entities[coven.id].members is None


def test_a_team_that_despawns_leaves_its_audiences_empty():
    sim, ann, bob, team = start()
    note = sim.world.spawn(Note(), audience=team)
    sim.step()
    team.despawn()
    sim.step()
    assert note.audience == set() and ann.player not in note.audience
    assert not (ann.sees(note) or bob.was_sent("dawn"))
    with pytest.raises(ValueError, match="not in the world"):
        note.audience = team


def test_a_player_who_leaves_is_taken_out():
    sim, ann, bob, team = start()
    ann.player.kick()
    assert team.members == set()
    sim.step()
    assert bob.client.entities[team.id].members == set()


def test_a_set_lists_its_teams_and_contains_their_members():
    sim, ann, bob, team = start()
    note = sim.world.spawn(Note(), audience=[team, bob.player])
    assert list(note.audience) == [team, bob.player] and ann.player in note.audience
    with pytest.raises(KeyError, match="take it out of the team"):
        note.audience.remove(ann.player)
    note.audience.remove(team)
    assert ann.player not in note.audience


def test_only_players_can_be_members_and_a_team_owns_nothing():
    sim, _, _, team = start()
    with pytest.raises(BadValue, match=r"Squad#\d+\.members"):
        team.members.add(team)
    with pytest.raises(TypeError, match="needs a Player"):
        sim.world.spawn(Note(), owner=team)


@pytest.mark.parametrize("kind", [Transient[set[Player]], frozenset[Player], list[Player]])
def test_members_must_stay_a_set_whose_edits_are_seen(kind):
    class Odd(Team):
        members: kind

    with pytest.raises(TypeError, match=r"Odd\.members must stay a set"):
        Odd()


def test_a_call_is_refused_as_soon_as_its_caller_is_out_of_the_team():
    sim, ann, _, team = start()
    note = sim.world.spawn(Note(), audience=team)
    sim.step()
    team.members.clear()
    with pytest.raises(RpcError):
        sim.call(ann.client, FunctionHandler.of(note.burn))
    assert note.alive


def test_only_a_member_can_be_shown_its_private_fields():
    _, ann, bob, team = start()
    ann.player.show("plan", ui.Canvas(ui.Text(ui.bind(team, "plan"))))
    with pytest.raises(ValueError, match="OwnerOnly"):
        bob.player.show("plan", ui.Canvas(ui.Text(ui.bind(team, "plan"))))


def test_members_see_by_its_watches_until_either_ends():
    sim, ann, bob, team = start(Front)
    scout, note = (sim.world.spawn(Note(x=x)) for x in (0, 5000))
    team.watch(scout, 100)
    scout.x = 4950
    sim.step()
    assert ann.sees(note) and not bob.was_sent("dawn")
    team.members = {bob.player}
    sim.step()
    assert bob.sees(note) and not ann.sees(note)
    team.unwatch(scout)
    sim.step()
    assert not bob.sees(note)
    team.watch(scout, 100)
    team.despawn()
    sim.step()
    assert not bob.sees(note)


def test_a_member_who_returns_does_not_keep_a_move_from_the_others(monkeypatch):
    sim, ann, bob, team = start(Front)
    scout, note = (sim.world.spawn(Note(x=x)) for x in (0, 5000))
    team.members.add(bob.player)
    team.watch(scout, 100)
    sim.advance(1)
    monkeypatch.setattr(Front, "on_resume", lambda self, player: scout.teleport(5000, 0))
    sim.network(bob.client).drop()
    sim.advance(2)
    assert ann.sees(note) and bob.sees(note)


def test_send_reaches_the_members():
    heard = []

    class Receiver(Radio):
        def say(self, text: str) -> None:
            heard.append(text)

    sim = Simulation(Camp)
    ann, bob = Guest(sim, provide=[Receiver()]), Guest(sim)
    sim.world.spawn(Team(members={ann.player})).send(FunctionHandler.of(Radio.say, text="go go"))
    sim.step()
    assert heard == ["go go"] and not bob.was_sent("go go")


@pytest.mark.parametrize("come_back", [Simulation.restart, Simulation.crash])
def test_it_is_all_restored(come_back, caplog):
    sim, ann, bob, team = start(Front, saves=True)
    note = sim.world.spawn(Note(), audience=team)
    sim.advance(5)
    note.shared_with = team
    sim.advance(5)
    team.watch(note, 50)
    sim.advance(5)
    come_back(sim)
    sim.advance(10)
    assert ann.client.entities[note.id].code == "swordfish" and not bob.was_sent("dawn")
    sim.world.entities[team.id].members = {bob.player}
    sim.step()
    assert bob.client.entities[note.id].code == "swordfish" and not ann.sees(note)
    assert errors(caplog) == []


def test_it_enters_the_schema_only_when_it_is_used(monkeypatch):
    sim = Simulation(version(monkeypatch, "class Arena(World): pass").Arena)
    declared = sim.world._thinkwheel_engine.scope.catalog.by_name
    assert "Team" not in declared
    team = sim.world.spawn(Team())
    assert sim.join().entities[team.id].is_a("Team")


def test_a_games_own_team_is_only_an_entity(monkeypatch):
    game = version(monkeypatch, "class Team(Entity): members: int = 3\nclass Arena(World): pass")
    sim = Simulation(game.Arena, saves=True)
    team = sim.world.spawn(game.Team())
    with pytest.raises(TypeError, match="needs a Player"):
        sim.world.spawn(Entity(), audience=[team])
    sim.restart()
    assert type(sim.world.entities[team.id]) is game.Team
    assert saved_world(sim).entities[-1].ties is None
