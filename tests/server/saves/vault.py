"""A game for real processes, with gold always on the move and a receipt for each durable call."""

from threading import Event, Thread

from thinkwheel import Entity, ServerOnly, World, rpc

GOLD = 20_000


class Miser(Entity):
    gold: ServerOnly[int] = 100
    receipts: ServerOnly[list[int]] = []

    def think(self):
        self.gold -= 1
        self.world.random.choice(self.world.misers).gold += 1
        self.set_next_think(self.world.time + self.world.random.uniform(0, 0.2))


class Vault(World):
    grace_period = 0.1
    misers: ServerOnly[list[Miser]] = []
    padding: ServerOnly[bytes] = b""

    def on_create(self):
        self.misers = [self.spawn(Miser()) for _ in range(GOLD // 100)]
        for miser in self.misers:
            miser.set_next_think(self.time)

    @rpc(who="anyone", durable=True)
    def deposit(self, receipt: int, padding: int = 0) -> None:
        self.random.choice(self.misers).receipts.append(receipt)
        self.padding = bytes(padding)

    @rpc(who="anyone")
    def scribble(self, receipt: int) -> None:
        self.deposit(receipt)

    @rpc(who="anyone")
    def hang_a_thread(self) -> None:
        """As a write to a dead disk does to the store's."""
        Thread(target=Event().wait).start()

    @rpc(who="anyone")
    def audit(self) -> tuple[int, list[int]]:
        receipts = [receipt for miser in self.misers for receipt in miser.receipts]
        return sum(miser.gold for miser in self.misers), sorted(receipts)
