import asyncio

import pytest

from tests.support.calls import fails, seat
from tests.support.wire import RawClient
from thinkwheel import ClientInterface, FunctionHandler, HandlerError, RpcError, Transient, World
from thinkwheel.testing import Simulation

of = FunctionHandler.of


class Screen(ClientInterface):
    def toast(self, text: str, seconds: float = 2) -> None: ...
    def pick(self, options: list[str]) -> int: ...


class Person:
    def __init__(self, answer=1, delay=0):
        self.answer, self.delay, self.toasts = answer, delay, []

    def toast(self, text, seconds):
        self.toasts.append((text, seconds))

    async def pick(self, options):
        await asyncio.sleep(self.delay)
        if isinstance(self.answer, Exception):
            raise self.answer
        return self.answer


class Quiz(World):
    answers: Transient[list] = []

    def picked(self, choice: int, round: int = 0) -> None:
        self.answers.append((choice, round, self.caller))


class Lobby(World):
    def on_join(self, player):
        self.broadcast(of(Screen.toast, text="joined"))

    def on_resume(self, player):
        player.send(of(Screen.toast, text="resumed"))


PICK = of(Screen.pick, options=["a", "b"])


@pytest.fixture
def sim():
    return Simulation(Quiz)


def test_send_reaches_one_and_broadcast_all(sim):
    people = Person(), Person()
    (_, first), _ = (seat(sim, provide=[person]) for person in people)
    first.send(of(Screen.toast, text="you", seconds=1))
    sim.world.broadcast(of(Screen.toast, text="all"))
    sim.step()
    assert [person.toasts for person in people] == [[("you", 1), ("all", 2)], [("all", 2)]]


def test_a_call_returns_the_answer(sim):
    _, player = seat(sim, provide=[Person(delay=3)])
    assert sim.run(player.call(PICK)) == 1


@pytest.mark.parametrize(
    ("provide", "code"),
    [
        ([Person("1")], "invalid_result"),
        ([Person(delay=6)], "timeout"),
        ([Person(RpcError("no"))], "refused"),
        ([Person(RpcError("no", "timeout"))], "internal"),
        ([Person(KeyError())], "internal"),
        ([], "not_provided"),
    ],
)
def test_a_call_with_no_good_answer_fails_and_an_ask_gets_its_default(sim, provide, code):
    _, player = seat(sim, provide=provide)
    player.ask(PICK, then=sim.world.picked, timeout=5, default=-1)
    with fails(code):
        sim.run(player.call(PICK, timeout=5))
    sim.advance(10)
    assert sim.world.answers == [(-1, 0, player)]


def test_an_ask_can_go_on_in_a_handler(sim):
    _, player = seat(sim, provide=[Person()])
    player.ask(PICK, then=of(sim.world.picked, round=7), timeout=5, default=-1)
    sim.advance(10)
    assert sim.world.answers == [(1, 7, player)]


def test_leaving_ends_the_wait_at_once(sim):
    client, player = seat(sim, provide=[Person(delay=100)])
    player.ask(PICK, then=sim.world.picked, timeout=200, default=-1)
    waiting = player.call(PICK, timeout=200)
    sim.leave(client)
    with fails("disconnected"):
        sim.run(waiting, timeout=1)
    assert [answer[0] for answer in sim.world.answers] == [-1]


def test_a_cancelled_call_is_withdrawn_from_a_client_that_can_hear_of_it(sim):
    story = []

    class Ditherer:
        async def pick(self, options):
            try:
                await asyncio.Event().wait()
            finally:
                story.append("withdrawn")

    seat(sim, provide=[Ditherer()])
    old = RawClient(sim).join(name=sim.world.name)
    for player in sim.world.players.values():
        with pytest.raises(TimeoutError):
            sim.run(asyncio.wait_for(player.call(PICK, timeout=100), 1))
        assert not player._seat.requests.waiting  # so a reload does not bring it back
    sim.step()
    assert story == ["withdrawn"]
    assert [type(event).__name__ for event in old.events] == ["Joined", "Request"]


@pytest.mark.parametrize("cut_at", [0.05, 0.5, 1.15])
def test_an_answer_survives_a_drop(sim, cut_at):
    client, player = seat(sim, provide=[Person(delay=1)])
    sim.network(client).latency = 0.1
    player.ask(PICK, then=sim.world.picked, default=-1)
    sim.advance(cut_at)
    sim.network(client).drop()
    sim.advance(20)
    assert sim.world.answers == [(1, 0, player)]


def test_a_question_that_is_put_again_after_a_restart_keeps_its_deadline():
    sim, gave_up_at = Simulation(Quiz, saves=True), []

    class Ditherer:
        async def pick(self, options):
            try:
                await asyncio.Event().wait()
            finally:
                gave_up_at.append(client.clock.now())

    client, player = seat(sim, provide=[Ditherer()])
    deadline = sim.world.time + 20
    player.ask(PICK, then=sim.world.picked, timeout=20)
    sim.advance(8)
    sim.restart(downtime=3)
    sim.advance(20)
    assert gave_up_at[1:] == [pytest.approx(deadline, abs=0.06)]


def test_only_a_declared_function_with_all_its_parameters_is_sent(sim):
    _, player = seat(sim)
    with fails("unknown_function", kind=HandlerError):
        player.send(of(Person.toast, text="", seconds=1))
    with fails("missing_parameter", kind=HandlerError):
        player.send(of(Screen.toast))


def test_greetings_from_hooks_arrive_once_and_after_the_snapshot():
    sim, heard = Simulation(Lobby), []
    client = sim.join()

    class Listener:
        def toast(self, text, seconds):
            heard.append((text, client.status, client.player.connected))

    client.provide(Listener())
    sim.network(client).drop()
    sim.advance(5)
    assert heard == [("joined", "connected", True), ("resumed", "connected", True)]
