"""One suite for both stores. Each Peer is a worker with no worlds in it, only its transactions."""

import asyncio
import sqlite3
from collections import Counter
from contextlib import closing, nullcontext
from functools import partial
from urllib.parse import quote

import asyncpg
import pytest
from msgspec import structs

from tests.support.ports import reserved_port
from tests.support.postgres import pgbouncer
from tests.support.workers import PATIENCE, eventually
from thinkwheel import StoreError, World, serve
from thinkwheel.storage import directory, ledger, tables
from thinkwheel.storage.directory import Wanted
from thinkwheel.storage.opening import database_for
from thinkwheel.storage.rows import Mail, Plan, Report, Status, WorkerInfo, Write, pack_labels
from thinkwheel.storage.tables import migrate

only_postgres = pytest.mark.parametrize("store", ["postgres", "pgbouncer"], indirect=True)


class Peer:
    def __init__(self, store, name):
        self.database, self.me = (
            database_for(store, 60),
            WorkerInfo(name, f"ws://{name}", ("Bank",)),
        )
        self.transact, self.is_open = self.database.transact, True

    async def start(self):
        await self.database.open(self.me.id)
        await migrate(self.database)
        await self.transact(lambda tx: ledger.renew(tx, self.me, 60))
        return self

    async def close(self):
        if self.is_open:
            self.is_open = False
            await self.database.close()

    async def die(self):
        await self.sql("UPDATE thinkwheel_workers SET lease = 0 WHERE id = $1", self.me.id)
        await self.close()

    async def sql(self, *statement):
        return [tuple(row) for row in await self.transact(lambda tx: tx.run(*statement))]

    async def place(self, name, is_saved=True, **more):
        wanted = Wanted("Bank", name, Plan(), is_saved=is_saved, **more)
        return await self.transact(partial(directory.place, me=self.me, wanted=wanted))

    async def claim(self, name):
        return await self.transact(lambda tx: ledger.claim(tx, self.me.id, "Bank", name, True))

    async def open(self, name):
        await self.place(name, only_here=True)
        return (await self.claim(name)).lease

    async def rescue(self):
        await self.transact(partial(directory.rescue, me=self.me))

    async def file(self, *reports, **how):
        lock = self.database.dialect["for_update"]
        return await self.transact(
            lambda tx: ledger.file_reports(tx, self.me.id, reports, lock, is_full=True, **how)
        )


def report(lease, sequence, segment=None, *, oldest=0, mail=(), read=(), ended=False):
    write = Write(sequence, [segment] if segment else [], oldest, mail, read)
    return Report(lease, Status(pack_labels({}), 0, None, False), True, (), sequence, write, ended)


@pytest.fixture(params=["sqlite", "postgres", "pgbouncer"])
def store(request, tmp_path):
    if request.param == "sqlite":
        yield tmp_path / "saves.db"
    elif request.param == "postgres":
        yield request.getfixturevalue("postgres_url")
    else:
        with pgbouncer(request.getfixturevalue("postgres_url"), "transaction") as url:
            yield url


@pytest.fixture
async def start(store):
    """`await start("abc")` starts three together."""
    peers = []

    async def start(names):
        peers.extend(new := [Peer(store, name) for name in names])
        return await asyncio.gather(*(peer.start() for peer in new))

    yield start
    for peer in peers:
        await peer.close()


async def test_tables_are_made_and_migrated_once_by_workers_that_start_together(start, monkeypatch):
    first, *_ = await start("abcdef")
    await first.file(report(await first.open("kept"), 1, b"save"))
    steps = tables.STEPS

    monkeypatch.setattr(tables, "STEPS", [*steps, ["ALTER TABLE thinkwheel_mail ADD note TEXT"]])
    await start("ghijkl")
    versions = await first.sql("SELECT version FROM thinkwheel_version ORDER BY version")
    assert versions == [(number + 1,) for number in range(len(steps) + 1)]
    assert (await first.claim("kept")).segments == [b"save"]

    monkeypatch.setattr(tables, "STEPS", steps)
    with pytest.raises(StoreError, match=f"tables are version {len(steps) + 1}"):
        await start("m")


async def test_a_race_makes_no_twin_and_gives_no_seat_twice(start):
    peers = await start("abc") * 4
    named = await asyncio.gather(*(peer.place("final", max_players=0) for peer in peers))
    assert len({(place.uid, place.worker) for place in named}) == 1
    assert sum(place.is_new for place in named) == 1

    seats = await asyncio.gather(*(peer.place(None, max_players=4) for peer in peers))
    names = [place.name for place in seats]
    assert [names.count(name) for name in set(names)] == [4, 4, 4]

    # Nobody turned up.
    await peers[0].sql("UPDATE thinkwheel_tickets SET expires_at = 0")
    assert (await peers[0].place(None, max_players=4)).name in names


async def test_a_transaction_that_fails_leaves_nothing(start):
    [a] = await start("a")

    async def half(tx):
        await tx.run("DELETE FROM thinkwheel_workers")
        await tx.run("SELECT * FROM nowhere")

    with pytest.raises(StoreError, match="nowhere"):
        await a.transact(half)
    assert await a.sql("SELECT id FROM thinkwheel_workers") == [("a",)]


async def test_a_write_that_is_tried_again_takes_effect_once(start):
    a, b = await start("ab")
    sender, receiver = await a.open("sender"), await b.open("receiver")
    mail = Mail("Bank", "receiver", b"hello"), Mail("Bank", "nobody", b"lost")
    sent = report(sender, 1, b"one", mail=mail)
    assert (await a.file(sent)).undeliverable == [mail[1]]
    await a.file(sent)
    [(letter_id, uid, handler)] = (await b.file()).mail
    assert (uid, handler) == (receiver.uid, b"hello")
    assert (await b.file(report(receiver, 1, b"read", read=(letter_id,)))).mail == []

    await a.file(report(sender, 2, b"two"))
    await a.file(report(sender, 3, b"three", oldest=2))
    claim = await a.claim("sender")
    assert (claim.segments, claim.sequence) == ([b"two", b"three"], 3)


async def test_changes_are_not_written_on_top_of_a_save_that_has_lost_some(start):
    [a] = await start("a")
    lease = await a.open("bank")
    await a.file(report(lease, 1, b"one"))
    third = structs.replace(report(lease, 3, b"three"), builds_on=2)
    assert (await a.file(third)).behind == {lease.uid}
    assert (await a.claim("bank")).segments == [b"one"]


@only_postgres
async def test_a_stricter_isolation_level_makes_no_twin(start, postgres, postgres_url):
    stricter = "SET default_transaction_isolation = serializable"
    postgres.sql(postgres_url, f"ALTER DATABASE {postgres_url.rpartition('/')[2]} {stricter}")
    seats = await asyncio.gather(*(p.place(None, max_players=4) for p in await start("abc") * 4))
    assert sorted(Counter(place.name for place in seats).values()) == [4, 4, 4]


async def test_a_dead_workers_saved_worlds_pass_on_and_its_others_end(start):
    a, b = await start("ab")
    await a.file(report(await a.open("saved"), 1, b"save"))
    await a.place("unsaved", is_saved=False, only_here=True)
    await b.rescue()
    assert await b.claim("saved") is None

    await a.die()
    await b.rescue()
    assert (await b.file()).assigned == [("Bank", "saved")]
    assert (await b.claim("saved")).segments == [b"save"]
    assert await b.sql("SELECT name FROM thinkwheel_worlds") == [("saved",)]


@pytest.mark.parametrize("heir", ["another worker", "its own later claim"])
async def test_a_stale_owner_can_write_nothing(start, heir):
    a, b = await start("ab")
    stale, _ = await a.open("bank"), await b.open("other")
    await a.file(report(stale, 1, b"good"))
    owner = b if heir == "another worker" else a
    if owner is b:
        await b.transact(partial(directory.retire, worker="a", state="orphan"))
        await b.rescue()
    await owner.claim("bank")

    mail = (Mail("Bank", "other", b"late"),)
    for late in (
        report(stale, 2, b"late", oldest=2, mail=mail),
        report(stale, 2, ended=True),
    ):
        assert (await a.file(late)).lost == {stale.uid}
    await a.transact(partial(directory.discard, lease=stale))
    await a.transact(partial(directory.hand_over, me=a.me, lease=stale))
    assert (await b.file()).mail == []
    claim = await owner.claim("bank")
    assert claim.segments == [b"good"]

    # Nor can it bring back a world that has ended since.
    await owner.file(report(claim.lease, 2, ended=True))
    assert (await a.file(report(stale, 2, b"late"), has_lease=lambda: False)).lost == {stale.uid}
    assert await a.sql("SELECT name FROM thinkwheel_worlds") == [("other",)]


async def test_a_world_whose_owner_is_unknown_is_placed_again(start):
    a, b = await start("ab")
    await a.open("bank")
    await a.sql("DELETE FROM thinkwheel_workers WHERE id = 'a'")
    assert (await b.place("bank")).url == "ws://b"


@only_postgres
async def test_a_worker_frozen_in_mid_statement_loses_its_locks_with_its_lease(start):
    a, b = await start("ab")
    lease, is_frozen = await a.open("bank"), asyncio.Event()
    await a.sql("UPDATE thinkwheel_workers SET lease = 0.5 WHERE id = 'a'")

    async def freeze(tx):
        await ledger.renew(tx, a.me, 0.5)
        await ledger.file_reports(tx, "a", [report(lease, 1, b"late")], "", is_full=True)
        await tx.take_turn()
        await tx._connection.prepare("SELECT 'it is never run'")
        is_frozen.set()
        await asyncio.Event().wait()

    async def taken_over():
        await b.rescue()
        return await b.claim("bank")

    frozen = asyncio.create_task(a.transact(freeze))
    await is_frozen.wait()
    assert (await eventually(taken_over, 15)).segments == []
    frozen.cancel()


@only_postgres
async def test_placing_a_world_on_a_worker_does_not_hold_up_its_lease(start):
    a, b = await start("ab")
    await a.open("so that b is the less loaded")

    async def stall(tx):
        assert (await directory.place(tx, a.me, Wanted("Bank", "new", Plan()))).worker == "b"
        await asyncio.wait_for(b.transact(lambda tx: ledger.renew(tx, b.me, 60)), PATIENCE)

    await a.transact(stall)


@pytest.mark.parametrize(
    ("url", "problem"),
    [
        ("mysql://127.0.0.1/game", "not mysql://"),
        ("postgresql://me:hunter2@127.0.0.1:port/game", "not valid"),
        ("postgresql://me:hunter2@127.0.0.1:{port}/game", "Errno"),
    ],
)
async def test_a_store_that_cannot_be_used_says_why_and_keeps_its_password(url, problem):
    with pytest.raises(StoreError, match=problem) as caught:
        await migrate(database_for(url.format(port=reserved_port()), 8))
    assert "hunter2" not in str(caught.value)


class Empty(World):
    pass


@pytest.mark.parametrize("pooling", [None, "session", "transaction"])
async def test_the_options_of_a_url_apply_to_us_alone(postgres, postgres_url, pooling):
    postgres.sql(postgres_url, "CREATE SCHEMA game")
    options = quote(
        r"-c search_path=game,\ public --lock-timeout=7s -cidle_in_transaction_session_timeout=0"
    )
    names = "search_path", "lock_timeout", "idle_in_transaction_session_timeout"
    read = "SELECT " + ", ".join(f"current_setting('{name}')" for name in names)
    with pgbouncer(postgres_url, pooling) if pooling else nullcontext(postgres_url) as url:
        peer = await Peer(f"{url}?sslmode=disable&options={options}", "a").start()
        assert await peer.sql(read) == [("game, public", "7s", "20s")]
        assert peer.database._is_pooled == bool(pooling)
        assert postgres.sql(url, read) == [['"$user", public', "0", "0"]]
        await peer.close()
    assert postgres.sql(postgres_url, "SELECT id FROM game.thinkwheel_workers") == [["a"]]


@pytest.mark.parametrize(
    ("pooling", "query", "problem"),
    [
        ("statement", "", "not allowed in statement pooling mode"),
        ("transaction", "?options=-c%20serch_path%3Dgame", 'parameter "serch_path"'),
        ("transaction", "?options=-e", "unsupported startup parameter"),
    ],
)
async def test_what_a_pooler_cannot_do_stops_the_start(postgres_url, pooling, query, problem):
    if pooling == "statement" and asyncpg.__version__.startswith(("0.30.", "0.31.")):
        problem = "connection was closed"  # they drop the pooler's last words
    with pgbouncer(postgres_url, pooling) as url, pytest.raises(StoreError, match=problem):
        await serve(Empty, port=0, store=url + query)


def write_notes(path):
    path.write_text("Buy milk\n")


def write_newer_tables(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("CREATE TABLE thinkwheel_version AS SELECT 99 AS version")


@pytest.mark.parametrize(
    ("write", "problem"), [(write_notes, "not a database"), (write_newer_tables, "version 99")]
)
async def test_a_refused_file_is_left_as_it_was_with_nothing_beside_it(tmp_path, write, problem):
    write(file := tmp_path / "file")
    before = file.read_bytes()
    with pytest.raises(StoreError, match=problem):
        await serve(Empty, port=0, store=file)
    assert (list(tmp_path.iterdir()), file.read_bytes()) == ([file], before)


@pytest.mark.parametrize("name", ["", ":memory:"])
async def test_a_name_that_sqlite_would_keep_nothing_under_is_refused(name):
    with pytest.raises(StoreError, match="names no file"):
        await serve(Empty, port=0, store=name)


async def test_workers_that_come_and_go_together_leave_only_the_file(tmp_path):
    async def come_and_go(letter):
        for number in range(10):
            await (await Peer(tmp_path / "saves.db", f"{letter}{number}").start()).close()

    await asyncio.gather(*map(come_and_go, "abc"))
    await (await Peer(tmp_path / "saves.db", "last").start()).close()
    assert [path.name for path in tmp_path.iterdir()] == ["saves.db"]
