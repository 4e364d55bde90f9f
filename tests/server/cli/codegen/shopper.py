"""A client of the bazaar. `shop` runs against a real server; a checker must reject `mistakes`."""

from typing import assert_type

from bazaar_types import (
    BazaarClient,
    BazaarJoinOptions,
    Cart,
    Forge,
    Haggling,
    Motto,
    Pigeons,
    Player,
    Promise,
    Rarity,
    Ruin,
    Square,
    Stall,
    Tile,
)

from thinkwheel_client import connect


class Miser(Haggling):
    def offer(self, price: int, note: str = "") -> bool:
        return price < 5


async def shop(url: str) -> str:
    async with connect(url, options=BazaarJoinOptions(nick="Moss"), provide=[Miser()]) as untyped:
        client = BazaarClient.of(untyped)
        assert client.world.greeting == "Moss 7"
        assert assert_type(client.player.gold, int | None) == 10

        [stall] = client.entities.of(Stall)
        receipt = await stall.call("buy", count=2, place=Tile(9), timeout=5)
        assert (assert_type(receipt.total, int), receipt.place) == (6, Tile(9, 4))
        assert stall.stock[stall.place] == stall.stock[Tile(1, 2)] == ["axe"]
        assert stall.place != Tile(2, 1)
        assert stall.rarity == Rarity.RARE
        assert stall.motto != Motto.PLAIN

        stall.send("hire", keeper=client.player, timeout="its own parameter")
        assert await client.world.call("haggle", price=3)
        assert assert_type(stall.keeper, Player | None) is client.player

        heats: list[float] = []
        client.on_spawn(lambda forge: heats.append(forge.heat), Forge)
        assert not isinstance(client.player, Stall)
        assert isinstance(stall, Forge)
        assert heats == [await stall.call("stoke")]
        return stall.motto


async def mistakes(client: BazaarClient, stall: Stall, promise: Promise, ruin: Ruin) -> None:
    assert_type((promise.int, promise.property), tuple[bool, bytes])
    await stall.call("buy", count="2", place=Tile(1))  # wrong
    await stall.call("buy", count=2)  # wrong
    await stall.call("buy", count=2, place=Tile(1), mode="barter")  # wrong
    await stall.call("buy", cuont=2, place=Tile(1))  # wrong
    await stall.call("stoke")  # wrong
    await promise.call("anything")  # wrong
    await ruin.call("hire", keeper=client.player)  # wrong
    await client.world.call("haggle", price=1.5)  # wrong
    stall.send("hire", keeper=stall)  # wrong
    print(stall.plcae)  # wrong
    print(stall.secret_ledger)  # wrong
    print(client.player.gold + 1)  # wrong
    print(Tile("1"))  # wrong
    stall.serial = 1  # wrong


def survey(client: BazaarClient, square: Square) -> None:
    if level := client.world.tile_map:
        assert_type(level.solid[level.cell_at(1, 2)], bool | None)
        assert_type(level.layers["Ground"].columns, int)
    print(square.puddles[0, 0])  # wrong
    print(square.secret_drains)  # wrong
    square.center_of(3)  # wrong


def count(pigeons: Pigeons) -> None:
    assert_type(pigeons.x[pigeons.count - 1], float)
    assert_type(pigeons.ids.tolist(), list[int])
    print(pigeons.rings[0])  # wrong
    print(pigeons.secret_roost)  # wrong


def drive(client: BazaarClient, cart: Cart, stall: Stall) -> None:
    assert_type(cart.predict(push=1, gear=Rarity.RARE), bool)
    client.steer(cart, lambda: {"brake": True})
    cart.predict(push="hard")  # wrong
    cart.predict(pull=1)  # wrong
    stall.predict()  # wrong


class Confused(Haggling):
    def offer(self, price: int, note: str = "") -> str:  # wrong
        return "no"
