"""Teams and lines of sight, through a move from one worker to another."""

from collections import defaultdict

from tests.support.workers import eventually
from thinkwheel import OwnerOnly, Spatial, Team, TileMap, World, serve
from thinkwheel_client.network import line

HOUSE = """
.....#....
.....#....
.....#....
"""


class Squad(Team):
    plan: OwnerOnly[str] = ""


class Thing(Spatial):
    name: str


class House(World):
    """The first player's squad looks from the west, and the second player from the east."""

    cell_size = 20

    def on_create(self):
        self.spawn(TileMap.from_text(HOUSE, tile_size=10))
        self.spawn(Squad(plan="a pincer"))
        for name, x in {"west lamp": 15, "west vase": 35, "east lamp": 85}.items():
            self.spawn(Thing(name=name, x=x, y=15))
        self.spawn(Thing(name="squad's note", x=25, y=15), audience=self.entities.of(Squad))

    def on_join(self, player):
        [squad], (west, _, east, _) = self.entities.of(Squad), self.entities.of(Thing)
        if squad.members:
            player.watch(east, 100, line_of_sight=True)
        else:
            squad.members.add(player)
            squad.watch(west, 100, line_of_sight=True)


def seen(client):
    return {thing.name for thing in client.entities.of("Thing")}


async def test_who_sees_what_is_the_same_on_the_next_worker(postgres_url, crowd, monkeypatch):
    heard, receive = defaultdict(bytes), line.receive

    async def record(wire):
        data = await receive(wire)
        heard[wire] += data
        return data

    monkeypatch.setattr(line, "receive", record)
    async with (
        serve(House, port=0, store=postgres_url) as old,
        serve(House, port=0, store=postgres_url) as new,
    ):
        member, outsider = [await crowd.join(old, "House", name="main") for _ in range(2)]
        west = {"west lamp", "west vase", "squad's note"}
        assert (seen(member), seen(outsider)) == (west, {"east lamp"})
        owner, heir = (old, new) if old.worlds else (new, old)
        await owner.close()
        [house] = await eventually(lambda: heir.worlds)
        await eventually(lambda: all(player.connected for player in house.players.values()))
        [squad], (_, vase, _, _) = house.entities.of(Squad), house.entities.of(Thing)
        squad.plan, vase.name = "a feint", "broken vase"
        await eventually(lambda: member.entities[squad.id].plan == "a feint")
        await eventually(lambda: outsider.status == "connected")
        assert seen(member) == {"west lamp", "broken vase", "squad's note"}
        assert seen(outsider) == {"east lamp"}
        outsiders = [data for data in heard.values() if b"east lamp" in data]
        assert len(outsiders) == 2  # its socket to each worker, and none of the member's
        secrets = b"pincer", b"feint", b"west", b"vase", b"'s note"
        assert not any(secret in data for secret in secrets for data in outsiders)

        house.tile_map.opaque[5, 1] = False
        await eventually(lambda: "east lamp" in seen(member) and "broken vase" in seen(outsider))
        assert "squad's note" not in seen(outsider)
        squad.members.clear()
        await eventually(lambda: not seen(member))
