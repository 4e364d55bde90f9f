"""The world: rounds, seats, the vote and the chat."""

from collections import Counter
from math import cos, hypot, sin, sqrt, tau

from msgspec import Struct

from thinkwheel import FunctionHandler, Player, Prompts, ServerOnly, Spatial, World

from .hud import hud
from .life import Cell, Core
from .looks import COLORS, RADIUS, ROCK, SPACING

ROUND_SECONDS = 120
VOTE_SECONDS = 15
CHAT_LINES = 40
MAPS = {"Open water": (0, 24), "Reef": (110, 24), "Feast": (20, 64)}  # tries at a rock, food


class Line(Struct, frozen=True):
    name: str
    text: str


class Rock(Spatial):
    look = ROCK


class Dish(World):
    max_players = len(COLORS)
    grace_period = 20

    round: int = 0
    playing: bool = False
    ends_at: float = 0
    result: str = ""  # of the last round
    cores: list[Core] = []
    chat: list[Line] = []
    cells: ServerOnly[list[Cell]] = []
    votes: ServerOnly[list[str]] = []
    voters: ServerOnly[int] = 0

    def on_create(self) -> None:
        self.add_think_ctx("finish", self.finish_round)

    def on_join(self, player: Player) -> None:
        """Take over from the best bot. A player who is alone gets a new round."""
        if len(self.players) == 1:
            self.start_round("Open water")
        core = max((core for core in self.cores if not core.owner), key=lambda core: core.size)
        self.seat(player, core)
        self.post(core.name, "joined")

    def on_leave(self, player: Player) -> None:
        for core in player.owned(Core):
            core.owner = None  # it plays on as a bot
            self.post(core.name, "left")

    def seat(self, player: Player, core: Core) -> None:
        core.owner, core.goal = player, None
        player.show("hud", hud(self, core))

    def start_round(self, map_name: str) -> None:
        owners = {core.name: core.owner for core in self.cores}
        for entity in self.near(0, 0, 2 * RADIUS):
            entity.despawn()
        self.round += 1
        self.playing, self.ends_at = True, self.time + ROUND_SECONDS
        self.set_next_think_ctx("finish", self.ends_at)
        self.pour(*MAPS[map_name])
        self.cores = []
        for place, name in enumerate(self.random.sample(list(COLORS), len(COLORS))):
            angle, out = tau * place / len(COLORS), 0.72 * RADIUS
            home = self.near(out * cos(angle), out * sin(angle), RADIUS, Cell)[0]
            self.cores.append(core := self.spawn(Core(name=name, home=home)))
            if owner := owners.get(name):
                self.seat(owner, core)

    def pour(self, rocks: int, food: int) -> None:
        """Fill the dish with a honeycomb of cells."""
        steps = range(-RADIUS // SPACING * 2, RADIUS // SPACING * 2)
        places = [(SPACING * (q + r / 2), SPACING * r * sqrt(3) / 2) for r in steps for q in steps]
        cells = [self.spawn(Cell(x=x, y=y)) for x, y in places if hypot(x, y) <= RADIUS]
        for cell in self.random.sample(cells, rocks):
            if len(self.around(cell)) == 6:  # rocks that never touch cannot wall anything in
                self.spawn(Rock(x=cell.x, y=cell.y))
                cell.despawn()
        self.cells = [cell for cell in cells if cell.alive]
        for cell in self.cells:
            cell.neighbors = self.around(cell)
        for cell in self.random.sample(self.cells, food):
            cell.food = True

    def around(self, cell: Cell) -> list[Cell]:
        return self.near(cell.x, cell.y, 1.1 * SPACING, Cell)[1:]

    def finish_round(self) -> None:
        self.playing, self.ends_at = False, self.time + VOTE_SECONDS
        for core in self.cores:
            core.size, core.goal, core.affordable = len(core.body()), None, {}
            core.eaten_by = None
            core.clear_think()
        best = max(core.size for core in self.cores)
        *others, last = (core.name for core in self.cores if core.size == best)
        winners = f"{', '.join(others)} and {last} tie" if others else f"{last} wins"
        self.result = f"{winners} with {best} cells!"
        self.post("Result:", self.result)
        question = FunctionHandler.of(Prompts.choose, f"{self.result} Which dish next?", list(MAPS))
        self.votes, self.voters = [], len(self.players)
        for player in self.players.values():  # with none, the world sleeps until one joins
            player.ask(question, then=self.count_vote, timeout=VOTE_SECONDS, default="")

    def count_vote(self, choice: str) -> None:
        """Runs once for each player who was asked, with "" for one who did not answer."""
        self.votes.append(choice)
        if len(self.votes) == self.voters and not self.playing:
            tally = Counter(self.votes)
            self.start_round(max(MAPS, key=lambda name: tally[name]))

    def say(self, name: str, text: str) -> None:
        """Needs no @rpc: the chat field is the only way here, and it cannot change `name`."""
        if text.strip():
            self.post(name, f"“{text.strip()}”")

    def post(self, name: str, text: str) -> None:
        self.chat.append(Line(name, text))
        del self.chat[:-CHAT_LINES]
