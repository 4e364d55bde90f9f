"""Crazy Eights: hidden hands, a lobby, and a turn timer that plays for an absent player."""

from typing import Any, Literal, NamedTuple, get_args

from thinkwheel import FunctionHandler, OwnerOnly, Player, RpcError, ServerOnly, World, rpc, ui

Suit = Literal["♠", "♥", "♣", "♦"]
SUITS: tuple[Suit, ...] = get_args(Suit)
RANKS = ("A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K")
WILD = "8"
SEATS, HAND_SIZE = 4, 5
TURN_SECONDS, AWAY_TURN_SECONDS = 20, 5

FELT, SHADE, GOLD, CARD_BACK = "#17593c", "#0d3624", "#ffd35c", "#2b4c9b"
INK = {"♠": "#1c2230", "♥": "#d0303c", "♣": "#1c2230", "♦": "#d0303c"}
CARD_WIDTH, CARD_HEIGHT = 68, 96


class Card(NamedTuple):
    rank: str
    suit: Suit

    def follows(self, top: "Card") -> bool:
        return self.rank in (WILD, top.rank) or self.suit == top.suit


class Guest(Player["Table"]):
    """Only a player's own client can call its rpcs. A durable move is saved before its reply."""

    name: str = ""
    wins: int = 0
    ready: bool = False
    hand: OwnerOnly[list[Card]] = []  # reaches this player's client, and no other
    hand_size: int = 0  # all that the others may know of it
    eight: OwnerOnly[Card | None] = None  # picked, and waiting for a suit to be named

    @rpc
    def set_ready(self, ready: bool) -> None:
        self.ready = ready
        self.world.deal_if_ready()

    @rpc(durable=True)
    def play(self, card: Card) -> None:
        self.require_turn()
        if card not in self.hand or not card.follows(self.world.top):
            raise RpcError("Match the suit or the rank, or play an eight")
        if card.rank == WILD:
            self.eight = card
        else:
            self.world.discard(self, card, card.suit)

    @rpc(durable=True)
    def name_suit(self, suit: Suit) -> None:
        if self.eight is None:
            raise RpcError("Play an eight first")
        self.world.discard(self, self.eight, suit)

    @rpc(durable=True)
    def draw(self) -> None:
        self.require_turn()
        self.hold(self.hand + self.world.take(1))
        self.world.news = f"{self.name} drew"
        self.world.pass_turn(self)

    def require_turn(self) -> None:
        if self.world.turn is not self:
            raise RpcError("It is not your turn")

    def hold(self, cards: list[Card]) -> None:
        self.hand = sorted(cards, key=lambda card: (SUITS.index(card.suit), RANKS.index(card.rank)))
        self.hand_size, self.eight = len(cards), None


class Table(World[Guest]):
    max_players = 8
    grace_period = 120

    guests: list[Guest] = []
    seats: list[Guest] = []  # those in the round; the other guests watch
    turn: Guest | None = None  # None between rounds
    turn_ends_at: float = 0
    top: Card = Card(WILD, "♠")  # an eight shows the suit that was named for it
    news: str = "For two to four players, one in each tab."
    stock: ServerOnly[list[Card]] = []
    discards: ServerOnly[list[Card]] = []
    arrivals: ServerOnly[int] = 0

    def on_create(self) -> None:
        self.add_think_ctx("turn", self.play_for_absent_player)

    def on_restore(self) -> None:
        for guest in self.guests:
            guest.ready = False

    def on_join(self, guest: Guest) -> None:
        self.arrivals += 1
        guest.name = f"Player {self.arrivals}"
        self.guests.append(guest)
        guest.show("table", screen(self, guest))

    def on_drop(self, guest: Guest) -> None:
        guest.set_ready(False)

    def on_leave(self, guest: Guest) -> None:
        self.guests.remove(guest)
        if guest is self.turn:
            self.pass_turn(guest)
        if guest in self.seats:
            self.seats.remove(guest)
            self.discards[:0] = guest.hand
            if len(self.seats) == 1:
                self.end_round(self.seats[0])
        self.deal_if_ready()

    def deal_if_ready(self) -> None:
        present = [guest for guest in self.guests if guest.connected]
        ready = [guest for guest in present if guest.ready]
        if self.turn or len(ready) < max(2, min(len(present), SEATS)):
            return
        self.seats = ready
        self.stock = [Card(rank, suit) for suit in SUITS for rank in RANKS]
        self.random.shuffle(self.stock)
        for guest in self.seats:
            guest.hold(self.take(HAND_SIZE))
        self.top = self.stock.pop()
        self.discards = [self.top]
        self.news = "Match the suit or the rank. Eights are wild."
        self.pass_turn(self.random.choice(self.seats))

    def take(self, count: int) -> list[Card]:
        """Gives fewer when every other card is in someone's hand."""
        if not self.stock:
            self.stock, self.discards = self.discards[:-1], self.discards[-1:]
            self.random.shuffle(self.stock)
        return [self.stock.pop() for _ in range(min(count, len(self.stock)))]

    def discard(self, guest: Guest, card: Card, suit: Suit) -> None:
        guest.hold([held for held in guest.hand if held != card])
        self.discards.append(card)
        self.top = Card(card.rank, suit)
        self.news = f"{guest.name} played {card.rank}{card.suit}"
        if guest.hand:
            self.pass_turn(guest)
        else:
            self.end_round(guest)

    def pass_turn(self, guest: Guest) -> None:
        self.turn = self.seats[(self.seats.index(guest) + 1) % len(self.seats)]
        self.turn_ends_at = self.time + (TURN_SECONDS if self.turn.connected else AWAY_TURN_SECONDS)
        self.set_next_think_ctx("turn", self.turn_ends_at)

    def play_for_absent_player(self) -> None:
        assert self.turn
        if card := next((card for card in self.turn.hand if card.follows(self.top)), None):
            self.discard(self.turn, card, card.suit)
        else:
            self.turn.draw()

    def end_round(self, winner: Guest) -> None:
        winner.wins += 1
        self.news = f"{winner.name} wins!"
        for guest in self.guests:
            guest.hold([])
            guest.ready = False
        self.seats, self.turn = [], None
        self.set_next_think_ctx("turn", None)


def screen(table: Table, me: Guest) -> ui.Node:
    """It is shown once, and its bindings follow the game from then on."""
    between_rounds = ui.bind(table, "turn", table={None: True}, default=False)
    in_round = ui.bind(table, "turn", table={None: False}, default=True)
    my_turn = ui.bind(table, "turn", table={me: True}, default=False)
    play_area = [seats(table), piles(table, me), hand(me)]
    return ui.Canvas(
        ui.Image(color=FELT, anchor="fill"),
        ui.Box(lobby(table, me), anchor="fill", visible=between_rounds),
        ui.Box(play_area, anchor="fill", visible=in_round, enabled=my_turn),
        suit_picker(me),
        reference_size=(460, 460),
        match="expand",
    )


def lobby(table: Table, me: Guest) -> ui.Node:
    row = ui.Row(
        ui.Text(ui.bind(ui.item, "name"), flex_width=1),
        ui.Text("ready", color=GOLD, visible=ui.bind(ui.item, "ready")),
        ui.Text(ui.bind(ui.item, "wins", format="★ {}")),
    )
    ready, set_ready = ui.bind(me, "ready"), FunctionHandler.of(me.set_ready, ready=ui.value())
    return ui.Panel(
        ui.Text("Crazy Eights", font_size=28, bold=True, color=GOLD),
        ui.Text(ui.bind(table, "news")),
        ui.List(ui.bind(table, "guests"), row),
        ui.Toggle(f"Deal {me.name} in", name="ready", value=ready, on_change=set_ready),
        color=SHADE,
        padding=24,
    )


def seats(table: Table) -> ui.Node:
    badge = ui.Panel(
        ui.Text(ui.bind(ui.item, "name"), bold=True),
        ui.Text(ui.bind(ui.item, "hand_size", format="{} in hand")),
        opacity=ui.bind(ui.item, "connected", table={True: 1, False: 0.4}),
        color=SHADE,
        padding=10,
    )
    return ui.List(ui.bind(table, "seats"), badge, horizontal=True, anchor="top", margin=12)


def piles(table: Table, me: Guest) -> ui.Node:
    size, draw = (CARD_WIDTH, CARD_HEIGHT), FunctionHandler.of(me.draw)
    stock = ui.Button("Draw", name="draw", size=size, padding=0, color=CARD_BACK, on_click=draw)
    top = ui.Image(face(table, "top."), size=size, color="white", radius=8)
    seconds_left = ui.bind(table, "turn_ends_at", countdown=True)
    return ui.Column(
        ui.Text(ui.bind(table, "news")),
        ui.Row(stock, top),
        ui.Text(ui.bind(table, "turn.name", format="{} to play"), color=GOLD, bold=True),
        ui.ProgressBar(seconds_left, max=TURN_SECONDS, color=GOLD),
        align="center",
    )


def hand(me: Guest) -> ui.Node:
    card = ui.Button(
        face(ui.item),
        name="card",
        color="white",
        padding=0,
        height=CARD_HEIGHT,
        preferred_width=CARD_WIDTH,
        min_width=0,  # a big hand is squeezed to fit
        on_click=FunctionHandler.of(me.play, card=ui.item),
    )
    caption = ui.bind(me, "hand_size", table={0: "You can join the next round."}, default=me.name)
    cards = ui.List(ui.bind(me, "hand"), card, horizontal=True, spacing=4, max_width=440)
    return ui.Column(cards, ui.Text(caption), align="center", anchor="bottom", margin=8)


def suit_picker(me: Guest) -> ui.Node:
    def button(suit: Suit) -> ui.Node:
        pick = FunctionHandler.of(me.name_suit, suit=suit)
        symbol = ui.Text(suit, font_size=32, color=INK[suit])
        return ui.Button(symbol, name=suit, color="white", on_click=pick)

    has_eight = ui.bind(me, "eight.rank", table={WILD: True}, default=False)
    return ui.Modal(ui.Row(button(suit) for suit in SUITS), title="Name a suit", visible=has_eight)


def face(source: Any, path: str = "") -> ui.Node:
    ink = ui.bind(source, f"{path}suit", table=INK)
    rank = ui.Text(ui.bind(source, f"{path}rank"), color=ink, font_size=22, bold=True)
    suit = ui.Text(ui.bind(source, f"{path}suit"), color=ink, font_size=30)
    return ui.Column(rank, suit, align="center", spacing=0)
