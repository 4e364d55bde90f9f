import pytest

from tests.support.screens import seated, texts
from thinkwheel import ClientInterface, FunctionHandler, World
from thinkwheel.testing import Simulation
from thinkwheel_client.desktop import Frontend

of = FunctionHandler.of


class Prompts(ClientInterface):
    def confirm(self, question: str, seconds: float = 0) -> bool: ...
    def choose(self, question: str, options: list[str]) -> str: ...
    def prompt(self, question: str) -> str: ...


class Quiz(World):
    answers: list[str] = []

    def note(self, answer: object) -> None:
        self.answers.append(repr(answer))


@pytest.fixture
def quiz():
    sim, client, player = seated(Quiz)
    Frontend(client)

    def ask(handler):
        player.ask(handler, then=sim.world.note)
        sim.step(2)

    return sim, client, ask


@pytest.mark.parametrize(
    ("question", "button", "answer"),
    [
        (of(Prompts.confirm, "Again?"), "No", "False"),
        (of(Prompts.choose, "Map?", ["Sea", "Moon"]), "Moon", "'Moon'"),
        (of(Prompts.prompt, "Name?"), "OK", "'Moss'"),
    ],
)
def test_a_question_is_answered(quiz, question, button, answer):
    sim, client, ask = quiz
    ask(question)
    assert texts(client)[0] == question.parameters["question"]
    client.ui.type_text("Moss")
    client.ui.activate(next(c.widget for c in client.ui.controls() if c.label == button))
    sim.step(2)
    assert (sim.world.answers, texts(client)) == ([answer], [])


def test_a_question_gives_way_to_the_next_and_runs_out(quiz):
    sim, client, ask = quiz
    ask(of(Prompts.confirm, "First?"))
    ask(of(Prompts.confirm, "Second?", seconds=2))
    assert (sim.world.answers, texts(client)) == (["None"], ["Second?", "Yes", "No"])
    sim.advance(2)
    assert (sim.world.answers, texts(client)) == (["None", "None"], [])


def test_a_question_goes_when_the_server_stops_waiting(quiz):
    sim, client, ask = quiz
    ask(of(Prompts.prompt, "Name?"))
    sim.advance(9.8)
    assert texts(client)[0] == "Name?"
    sim.advance(0.3)
    assert (sim.world.answers, texts(client)) == (["None"], [])


@pytest.mark.parametrize(("seconds", "timeout"), [(10, 60), (0, 10), (10, 10)])
def test_a_new_client_gets_only_the_time_that_is_left(seconds, timeout):
    sim, key = Simulation(Quiz), "0123456789abcdef"
    first = sim.join(guest_key=key)
    Frontend(first)
    player = sim.world.players[first.player_id]
    player.ask(of(Prompts.confirm, "Sure?", seconds), then=sim.world.note, timeout=timeout)
    sim.advance(6)
    second = sim.join(guest_key=key)
    Frontend(second)
    sim.advance(3.5)
    assert texts(second)[0] == "Sure?"
    sim.advance(0.7)
    assert (sim.world.answers, texts(second)) == (["None"], [])


def test_a_program_that_answers_for_itself_gets_no_dialog():
    class Decided:
        def confirm(self, question, seconds):
            return True

    sim, client, player = seated(Quiz)
    client.provide(Decided())
    Frontend(client)
    player.ask(of(Prompts.confirm, "Sure?"), then=sim.world.note)
    sim.step(2)
    assert (sim.world.answers, texts(client)) == (["True"], [])
