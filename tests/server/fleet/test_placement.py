"""Matchmaking, which must be the same on one server as on many."""

import asyncio
import sqlite3
from collections import Counter
from contextlib import AsyncExitStack, closing
from random import Random

import pytest

from tests.server.fleet.support import comes_to_list, ending_of, listed
from tests.server.fleet.town import Bank, Park, SavedTable, Table, token_for
from tests.support.calls import fails
from tests.support.cli import thinkwheel
from tests.support.logs import errors
from tests.support.workers import eventually
from thinkwheel import FunctionHandler, World, WorldAddress, serve
from thinkwheel.fleet.placement import REFUSED_SECONDS
from thinkwheel_client import ConnectionClosed, connect, list_worlds

WORLDS = (Bank, Park, Table, SavedTable)


@pytest.fixture(params=["alone", "sqlite", "postgres"])
def store(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return tmp_path / "saves.db" if request.param == "sqlite" else None


def on(*stores):
    return pytest.mark.parametrize("store", stores, indirect=True)


@pytest.fixture
async def start(store, caplog):
    async def start(*worlds):
        return await stack.enter_async_context(serve(*worlds or WORLDS, port=0, store=store))

    async with AsyncExitStack() as stack:
        yield start
        assert [r.getMessage() for r in caplog.get_records("call") if r.levelname == "ERROR"] == []
    assert errors(caplog) == []


@pytest.fixture
async def servers(start, store):
    """Three doors, which with no store all lead to one server."""
    return [await start() for _ in range(3)] if store else [await start()] * 3


def running(servers, kind):
    return [world for server in set(servers) for world in server.worlds if type(world) is kind]


def as_user(name):
    return {"token": token_for(name, 600)}


def refused(code):
    return fails(code, kind=ConnectionClosed)


async def test_one_name_is_one_world_through_any_door(servers, crowd):
    await asyncio.gather(*(crowd.join(server, "Bank", name="eu é") for server in servers * 4))
    [bank] = running(servers, Bank)
    assert (bank.name, len(bank.players)) == ("eu é", 12)

    for name in ("", "a" * 65, "a\0", "~\0", "~" + "a" * 5000, "~guess"):
        with refused("unknown_world"):
            await crowd.join(servers[0], "Bank", name=name)


async def test_any_world_is_one_with_a_free_seat_and_the_labels(servers, crowd):
    duel = {"mode": "duel", "map": '100%_"\n'}
    first = await crowd.join(servers[0], "Table", labels=duel)
    other = await crowd.join(servers[1], "Table", labels={"mode": "due"})
    rest = [await crowd.join(server, "Table", labels={"mode": "duel"}) for server in servers]
    assert {client.world_name for client in rest} == {first.world_name} != {other.world_name}

    with refused("full"):
        await crowd.join(servers[1], "Table", name=first.world_name)
    fifth = await crowd.join(servers[2], "Table", labels=duel)
    assert fifth.world_name not in (first.world_name, other.world_name)

    await rest[0].close()
    await fifth.world.call("relabel", labels=duel, locked=True)
    await comes_to_list(
        servers[0], "Table", {first.world_name: 3, fifth.world_name: 1}, labels=duel
    )
    assert (await crowd.join(servers[0], "Table", labels=duel)).world_name == first.world_name
    assert (await crowd.join(servers[0], "Table", labels=duel)).world_name != fifth.world_name


async def test_a_rush_fills_worlds_and_overfills_none(servers, crowd):
    clients = await asyncio.gather(*(crowd.join(server, "Table") for server in servers * 12))
    assert list(Counter(client.world_name for client in clients).values()) == [4] * 9
    assert [len(table.players) for table in running(servers, Table)] == [4] * 9


async def test_a_join_that_meets_a_closing_world_gets_another(servers):
    async def come_and_go(seed, name):
        random = Random(seed)
        for _ in range(8):
            async with connect(random.choice(servers).url, "Table", name=name):
                pass

    await asyncio.gather(*(come_and_go(seed, None) for seed in range(3)))
    await asyncio.gather(*(come_and_go(seed, "corner") for seed in range(3)))
    await comes_to_list(servers[0], "Table", {})


async def test_a_private_world_has_options_and_is_found_only_by_name(servers, crowd):
    hosts = [await crowd.join(servers[0], "Table", create={"stakes": n}) for n in (5, 6, 7)]
    assert [host.world.stakes for host in hosts] == [5, 6, 7]
    friend = await crowd.join(servers[1], "Table", name=hosts[2].world_name)
    assert friend.world.stakes == 7

    stranger = await crowd.join(servers[2], "Table")
    assert stranger.world.stakes == 1
    assert list(await listed(servers[1], "Table")) == [stranger.world_name]
    with refused("invalid_options"):
        await crowd.join(servers[0], "Table", create={"stakes": "high"})


async def test_server_code_reserves_seats_and_sends_players_on(servers, crowd):
    ann = await crowd.join(servers[0], "Table", **as_user("ann"))
    address = await ann.world.call("host_game", guests=["bob", "cy"])
    await crowd.join(servers[1], "Table", name=address.name)
    with refused("full"):
        await crowd.join(servers[2], "Table", name=address.name)

    ann.world.send("travel", to=address)
    await eventually(lambda: ann.statuses == ["reconnecting", "connected"])
    assert (ann.world_name, ann.world.stakes) == (address.name, 9)
    assert await ann.world.call("whoami") == ("ann", "back")
    for server, guest in zip(servers[1:], ("bob", "cy"), strict=True):
        await crowd.join(server, "Table", name=address.name, **as_user(guest))
    await eventually(lambda: [len(table.players) for table in running(servers, Table)] == [4])

    with pytest.raises(ValueError, match="only 4 seats"):
        await servers[0].create_world(Table, seats="abcde")


async def test_worlds_are_listed_by_page(servers):
    for number in range(7):
        labels = {"parity": str(number % 2)}
        await servers[number % 3].create_world(Table, name=f"t{number}", labels=labels, seats=["x"])
    with pytest.raises(ValueError, match="exists already"):
        await servers[1].create_world(Table, name="t0")

    pages = [await list_worlds(servers[0].url, "Table", limit=3)]
    while pages[-1].next is not None:
        url = servers[len(pages)].url
        pages.append(await list_worlds(url, "Table", limit=3, after=pages[-1].next))
    names = [[info.name for info in page.worlds] for page in pages]
    assert names == [["t0", "t1", "t2"], ["t3", "t4", "t5"], ["t6"]]
    info = pages[0].worlds[1]
    assert (info.labels, info.players, info.max_players) == ({"parity": "1"}, 1, 4)

    odd = await list_worlds(servers[1].url, "Table", labels={"parity": "1"}, limit=3)
    assert ([info.name for info in odd.worlds], odd.next) == (["t1", "t3", "t5"], None)


async def test_a_world_declares_whether_it_closes_when_empty(servers, crowd):
    for kind in ("SavedTable", "Table"):
        await (await crowd.join(servers[0], kind, name="a")).close()
    await comes_to_list(servers[1], "Table", {})
    await comes_to_list(servers[1], "SavedTable", {"a": 0})
    assert (len(running(servers, Table)), len(running(servers, SavedTable))) == (0, 1)


@on("sqlite")
async def test_a_saved_world_is_loaded_when_a_client_or_a_letter_asks(start, crowd):
    async with await start() as before:
        for name in "abc":
            (await before.open(Bank, name)).scribble = ord(name)
    servers = [await start(), await start()]
    assert (await listed(servers[0], "Bank")).keys() == set("abc")
    assert running(servers, Bank) == []

    assert (await crowd.join(servers[1], "Bank", name="a")).world.scribble == ord("a")
    [a] = running(servers, Bank)
    a.send_to(WorldAddress("Bank", "b"), FunctionHandler.of(Bank.receive, number=7))
    await eventually(lambda: any(bank.received for bank in running(servers, Bank)))
    assert {bank.name: bank.received for bank in running(servers, Bank)} == {"a": [], "b": [7]}


@on("sqlite", "postgres")
async def test_a_renamed_class_takes_over_the_worlds_that_an_older_worker_lets_go(start, crowd):
    class Vault(Bank):
        migrations = {"Bank": "Vault"}

    old, new = await start(Bank), await start(Vault)
    (await old.open(Bank)).scribble = 7
    for name in ("main", None):  # an empty world of that name would hide the save for good
        with refused("unavailable"):
            await crowd.join(new, "Vault", name=name)
    await old.close()
    assert (await crowd.join(new, "Vault")).world.scribble == 7


@on("sqlite")
async def test_a_class_that_is_still_served_keeps_its_worlds_whatever_migrations_say(start):
    class Vault(Bank):
        migrations = {"Bank": "Vault"}

    async with await start(Bank, Vault) as server:
        (await server.open(Bank)).scribble = 7
    assert (await (await start(Bank, Vault)).open(Bank)).scribble == 7


@on("sqlite")
async def test_a_refused_save_is_listed_and_matched_again_after_the_next_start(
    start, crowd, monkeypatch, caplog
):
    async with await start() as server:
        await server.open(SavedTable, "kept", {"stakes": 5})
    with monkeypatch.context() as broken:
        broken.setattr(SavedTable, "on_restore", lambda world: 1 / 0)
        async with await start() as server:
            with refused("join_failed"):
                await crowd.join(server, "SavedTable", name="kept")
            assert await listed(server, "SavedTable") == {}
    caplog.clear()
    assert (await crowd.join(await start(), "SavedTable")).world.stakes == 5


@on("sqlite", "postgres")
async def test_an_imported_world_that_is_refused_is_not_matched_again(
    start, store, crowd, caplog, tmp_path
):
    async with await start() as server:
        await server.open(SavedTable, "kept", {"stakes": 5})
    file = tmp_path / "table.json"
    export = ["export", "SavedTable", "--name=kept", "--output", file]
    assert (await asyncio.to_thread(thinkwheel, *export, "--store", store)).code == 0
    file.write_text(file.read_text().replace('"stakes": 5', '"stakes": "high"'))
    outcome = await asyncio.to_thread(thinkwheel, "import", file, "--replace", "--store", store)
    assert outcome.code == 0
    server = await start()
    with refused("join_failed"):
        await crowd.join(server, "SavedTable", name="kept")
    assert len(errors(caplog)) == 1
    assert (await crowd.join(server, "SavedTable")).world_name == "main"


@on("sqlite", "postgres")
async def test_joins_with_no_name_do_not_load_a_refused_save_over_and_over(
    start, crowd, monkeypatch, caplog
):
    async with await start() as server:
        await server.open(Bank)
    server = await start()
    with monkeypatch.context() as broken:
        broken.setattr(Bank, "on_restore", lambda world: 1 / 0)
        for _ in range(3):
            with refused("join_failed"):
                await crowd.join(server, "Bank")
    assert sum("is refused" in message for message in errors(caplog)) == 1
    server._host.worker.placement._refused["Bank", "main"] -= REFUSED_SECONDS
    assert (await crowd.join(server, "Bank")).world_name == "main"


@on("sqlite", "postgres")
async def test_a_new_world_goes_to_the_least_loaded_worker_that_hosts_its_class(start):
    busy, idle, elsewhere = await start(Bank), await start(Bank), await start(Park)
    for name in "abcd":
        await busy.open(Bank, name)
    for name in "efghijkl":
        await elsewhere.create_world(Bank, name=name)
    await eventually(lambda: len(busy.worlds) + len(idle.worlds) == 12)
    assert [len(server.worlds) for server in (busy, idle, elsewhere)] == [6, 6, 0]
    with pytest.raises(ValueError, match="no worker hosts Table"):
        await busy.create_world(Table)


@on("postgres")
async def test_worlds_on_two_workers_write_to_each_other_without_a_deadlock(start, crowd):
    customers = []
    for name, other in ("ab", "ba"):
        server = await start()
        await server.open(Bank, name)
        client = await crowd.join(server, "Bank", name=name)
        customers.append((client, {"world": "Bank", "name": other}))
    customers = [crowd.keep_depositing(*customer) for customer in customers]
    await eventually(lambda: all(len(c.acknowledged) > 10 or c.in_doubt for c in customers))
    for customer in customers:
        await customer.audit()
        assert customer.in_doubt == []


@on("postgres")
async def test_a_client_follows_a_rolling_deploy_to_workers_that_started_after_it(start, crowd):
    old = await start()
    clients = [await crowd.join(old, kind, reconnect_seconds=10) for kind in ("Bank", "Park")]
    for jots in (1, 2):
        assert [await client.world.call("jot") for client in clients] == [jots] * 2
        new = await start()
        await old.close()
        old = new
        for client in clients:
            await eventually(lambda c=client, n=jots: len(c.statuses) == 2 * n)
            assert (client.status, client.world.scribble) == ("connected", jots)


@on("postgres")
async def test_an_unsaved_world_outlives_a_worker_that_stops_before_taking_it_up(start):
    first, second = await start(), await start()
    (await first.open(Park)).scribble = 5
    await first.close()
    third = await start()
    await second.close()
    [park] = await eventually(lambda: third.worlds)
    assert park.scribble == 5


@on("sqlite")
async def test_a_spare_world_that_has_moved_still_closes_in_time(start, crowd, monkeypatch):
    first = await start()
    await (await crowd.join(first, "Park", name="spare")).close()
    monkeypatch.setattr("thinkwheel.hosting.seating.SPARE_SECONDS", 0.2)
    second = await start()
    await first.close()
    await eventually(lambda: second.worlds)
    await comes_to_list(second, "Park", {})


@on("sqlite")
@pytest.mark.parametrize("why", ["the other stops too", "the other has other classes"])
async def test_an_unsaved_world_with_nowhere_to_go_is_closed_properly(start, crowd, why):
    closed = []

    class Fair(Park):
        def on_close(self):
            closed.append(self.name)

    other = await start(Fair if "stops" in why else Bank)
    server = await start(Fair)
    await server.open(Fair)
    client = await crowd.join(server, "Fair", reconnect_seconds=2)
    await asyncio.gather(server.close(), *[other.close()] if "stops" in why else [])
    assert closed == ["main"]
    assert (await ending_of(client)).code == "shutdown"


@on("sqlite", "postgres")
async def test_workers_that_send_to_new_worlds_at_once_create_each_once(start):
    class Account(World):
        wins: int = 0

        def add_win(self) -> None:
            self.wins += 1

    servers = [await start(Park, Account) for _ in range(3)]
    senders = [await server.open(Park, f"p{at}") for at, server in enumerate(servers)]
    win, names = FunctionHandler.of(Account.add_win), [*"abcdefgh"]
    for at, sender in enumerate(senders):
        for name in Random(at).sample(names, len(names)):
            sender.send_to(WorldAddress("Account", name), win, create=True)

    def accounts():
        return sorted((w.name, w.wins) for s in servers for w in s.worlds if type(w) is Account)

    await eventually(lambda: accounts() == [(name, 3) for name in names])


@on("sqlite")
@pytest.mark.parametrize("table", ["thinkwheel_tickets", "thinkwheel_segments"])
async def test_a_fault_of_the_store_that_only_joins_meet_is_logged_once(
    start, store, caplog, table
):
    server = await start(Bank)
    with closing(sqlite3.connect(store)) as database:
        database.execute(f"ALTER TABLE {table} RENAME TO mislaid")
        for _ in range(2):
            with pytest.raises(ConnectionClosed, match="the store is unavailable"):
                await connect(server.url, "Bank")
        database.execute(f"ALTER TABLE mislaid RENAME TO {table}")
    assert caplog.text.count(f"no such table: {table}") == 1
