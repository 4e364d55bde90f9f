"""Three real workers on a real PostgreSQL, and what can happen to them."""

import asyncio
import re
from collections import Counter
from signal import SIGCONT, SIGKILL, SIGSTOP
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from tests.server.fleet.support import TOWN, all_get_on, comes_to_list, ending_of, listed, pid_of
from tests.server.fleet.town import token_for
from tests.support.calls import fails
from tests.support.workers import Workers, eventually
from thinkwheel_client import ConnectionClosed
from thinkwheel_client.client import session_of

SHORT_LEASE = 4
LONG_LEASE = 60


@pytest.fixture
async def workers(request, postgres_url):
    lease = getattr(request, "param", SHORT_LEASE)
    async with Workers(TOWN, "--store", postgres_url, "--lease-seconds", lease) as workers:
        await workers.start(3)
        yield workers
    for worker in workers.all:
        assert not re.search("Traceback|deadlock", worker.log)


patient = pytest.mark.parametrize("workers", [LONG_LEASE], indirect=True)


async def open_banks(workers, crowd):
    """One on each worker, in the order of `workers.all`, each wiring its deposits to the next."""
    by_pid = {}
    while len(by_pid) < 3:
        name = f"bank{len(await listed(workers.all[0], 'Bank'))}"
        client = await crowd.join(workers.all[0], "Bank", name=name)
        by_pid.setdefault(await pid_of(client), client)
    clients = [by_pid[worker.pid] for worker in workers.all]
    customers = [
        crowd.keep_depositing(client, {"world": "Bank", "name": following.world_name})
        for client, following in zip(clients, clients[1:] + clients[:1], strict=True)
    ]
    await all_get_on(customers)
    return customers


async def open_park(worker, crowd):
    """A world with no save, on this worker."""
    for number in range(100):
        client = await crowd.join(worker, "Park", name=f"park{number}-{worker.pid}")
        if await pid_of(client) == worker.pid:
            return client
    raise AssertionError("no world was placed there")


async def audit(customers):
    """No acknowledged deposit is lost, and whatever was wired arrives once, in order."""
    books = await asyncio.gather(*(customer.audit() for customer in customers))
    for sender, receiver in zip(books, customers[1:] + customers[:1], strict=True):

        async def received(receiver=receiver, last=sender["wired"][-1]):
            numbers = (await receiver.client.world.call("books"))["received"]
            return last in numbers and numbers

        assert await eventually(received) == sender["wired"]


def status_of(worker, path):
    try:
        with urlopen(f"http://127.0.0.1:{worker.port}{path}") as response:
            return response.status
    except HTTPError as error:
        with error:
            return error.status


async def test_kill_an_owner_under_load(workers, crowd, postgres, postgres_url):
    """It is also the worker whose address the clients were given."""
    victim, survivor, _ = workers.all
    # The first to start learns of the others, and tells its clients, only in its next round.
    [[now]] = postgres.sql(postgres_url, "SELECT extract(epoch from now())")
    silent = f"SELECT id FROM thinkwheel_workers WHERE seen_at < {now}"
    await eventually(lambda: not postgres.sql(postgres_url, silent))
    customers, park = await open_banks(workers, crowd), await open_park(victim, crowd)
    token = token_for("ann", 600)
    await crowd.join(victim, "Bank", name=customers[1].client.world_name, token=token)
    await victim.end(SIGKILL)

    await all_get_on(customers)
    assert await pid_of(customers[0].client) != victim.pid
    assert [c.client.statuses for c in customers] == [["reconnecting", "connected"], [], []]
    ending = await ending_of(park)
    assert (ending.code, ending.reason) == ("world_closed", "the world ended while you were away")
    assert park.world_name not in await listed(survivor, "Park")
    await audit(customers)

    # A token outlives the worker that first accepted it, and an expired one says so.
    for worker in (await workers.start_one(), survivor):
        client = await crowd.join(worker, "Table", token=token)
        assert await client.world.call("whoami") == ("ann", "front")
        await client.close()
        with fails("refused", "has expired", ConnectionClosed):
            await crowd.join(worker, "Table", token=token_for("ann", -1))


async def test_pause_an_owner_past_its_lease_and_continue_it(
    workers, crowd, postgres, postgres_url
):
    sleeper, other, _ = workers.all
    customers = await open_banks(workers, crowd)
    name = customers[0].client.world_name
    bystander = await crowd.join(other, "Bank", name=name)
    sleeper.send_signal(SIGSTOP)
    late_call = asyncio.create_task(bystander.world.call("jot"))

    epoch = f"SELECT epoch FROM thinkwheel_worlds WHERE name = '{name}'"
    await eventually(lambda: postgres.sql(postgres_url, epoch) != [["1"]])
    newcomer = await crowd.join(other, "Bank", name=name)
    await newcomer.world.call("deposit", number=0)
    customers[0].in_doubt.append(0)
    sleeper.send_signal(SIGCONT)

    with fails("outcome_unknown"):  # the old owner has not answered it
        await late_call
    await sleeper.logged(f"stopped Bank '{name}'")
    assert await pid_of(bystander) == await pid_of(newcomer) != sleeper.pid
    await audit(customers)
    assert 0 in (await newcomer.world.call("books"))["deposits"]
    await open_park(sleeper, crowd)  # it is a worker again


async def test_a_create_that_stalls_and_is_retried_makes_no_twin(workers, crowd):
    sleeper, door, _ = workers.all
    sleeper.send_signal(SIGSTOP)
    names = [(kind, f"match{number}") for kind in ("Bank", "Park") for number in range(8)]
    first_tries = (crowd.join(door, kind, name=name) for kind, name in names)
    outcomes = await asyncio.gather(*first_tries, return_exceptions=True)
    assert any(isinstance(outcome, ConnectionClosed) for outcome in outcomes)
    clients = await asyncio.gather(*(crowd.join_patiently(door, k, name=n) for k, n in names))
    for client in clients:
        await client.world.call("deposit", number=1)
    sleeper.send_signal(SIGCONT)

    for (kind, name), client in zip(names, clients, strict=True):
        again = await crowd.join_patiently(sleeper, kind, name=name)
        assert await pid_of(again) == await pid_of(client) != sleeper.pid
        assert (await again.world.call("books"))["deposits"] == [1]
    assert "match" not in sleeper.log


@patient
async def test_play_goes_on_through_what_is_shorter_than_the_lease(
    workers, crowd, postgres, postgres_url
):
    first, second, _ = workers.all
    customers, park = await open_banks(workers, crowd), await open_park(first, crowd)
    banks, parks = await listed(second, "Bank"), await listed(second, "Park")

    first.send_signal(SIGSTOP)
    await asyncio.sleep(3)  # the stall itself
    assert (await listed(second, "Park")).keys() == parks.keys()
    first.send_signal(SIGCONT)
    await all_get_on(customers)

    await asyncio.to_thread(postgres.stop, "immediate")
    await eventually(lambda: all(customer.refused for customer in customers))
    assert [await c.client.world.call("jot") for c in customers] == [1, 1, 1]
    assert (status_of(first, "/healthz"), status_of(first, "/readyz")) == (200, 503)
    await asyncio.to_thread(postgres.start)
    await audit(customers)
    assert status_of(first, "/readyz") == 200

    # The database comes back empty. Worlds list themselves again, and save themselves whole.
    postgres.sql(postgres_url, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    await comes_to_list(second, "Bank", dict.fromkeys(banks, 1))
    await comes_to_list(second, "Park", dict.fromkeys(parks, 1))
    assert [client.statuses for client in (park, *(c.client for c in customers))] == [[]] * 4
    books = await customers[0].client.world.call("books")
    await first.end()
    await eventually(lambda: customers[0].client.statuses == ["reconnecting", "connected"])
    assert await customers[0].client.world.call("books") == books


async def test_play_resumes_after_a_long_outage(workers, crowd, postgres):
    first = workers.all[0]
    customers, park = await open_banks(workers, crowd), await open_park(first, crowd)
    await asyncio.to_thread(postgres.stop)
    await eventually(lambda: all(c.client.status == "reconnecting" for c in customers))

    assert await park.world.call("jot") == 1
    await crowd.join(first, "Park", name=park.world_name)
    with fails("unavailable", kind=ConnectionClosed):
        await crowd.join(first, "Table")

    await asyncio.to_thread(postgres.start)
    await audit(customers)
    assert (await park.world.call("jot"), park.statuses) == (2, [])
    await crowd.join(first, "Table")


@patient
async def test_a_rolling_deploy_loses_nothing(workers, crowd):
    """No lease runs out in this test, so every move is a drain's."""
    old = list(workers.all)
    customers, park = await open_banks(workers, crowd), await open_park(old[0], crowd)
    clients = [park, *(customer.client for customer in customers)]
    new = await workers.start_one()
    for jots, worker in enumerate(old, 1):
        assert [await client.world.call("jot") for client in clients] == [jots] * 4
        assert await worker.end() == 0
        await all_get_on(customers)
        await pid_of(park)
    assert {await pid_of(client) for client in clients} == {new.pid}
    assert [client.world.scribble for client in clients] == [3] * 4
    await audit(customers)


@patient
async def test_200_joins_at_once_fill_tables_of_four(workers, crowd):
    joins = (crowd.join(workers.all[number % 3], "Table") for number in range(200))
    clients = await asyncio.gather(*joins)
    pids = await asyncio.gather(*map(pid_of, clients))
    seats = Counter(client.world_name for client in clients)
    assert list(seats.values()) == [4] * 50
    assert len({(c.world_name, pid) for c, pid in zip(clients, pids, strict=True)}) == 50
    opened = re.findall(r"opened Table '(\w+)'", "".join(worker.log for worker in workers.all))
    assert sorted(opened) == sorted(seats)
    assert set(pids) == {worker.pid for worker in workers.all}
    await comes_to_list(workers.all[0], "Table", seats)


@patient
async def test_a_transfer_outlives_its_world_and_that_worlds_worker(workers, crowd):
    is_online = asyncio.Event()

    async def token():
        await is_online.wait()
        return token_for("ann", 600)

    is_online.set()
    bob = await crowd.join(workers.all[0], "Table", name="lobby")
    owner = workers.with_pid(await pid_of(bob))
    other = next(worker for worker in workers.all if worker is not owner)
    ann = await crowd.join(other, "Table", name="lobby", token=token)
    is_online.clear()
    await session_of(ann)._line._wire.close(leaving=False)
    await owner.logged("dropped from Table")
    bob.world.send("send_everyone", to={"world": "Bank", "name": "final"})
    await owner.logged("closed Table")
    assert await owner.end() == 0
    is_online.set()
    await eventually(lambda: ann.closed or ann.world_name == "final")
    assert list(await ann.world.call("whoami")) == ["ann", "back"]
