"""Crazy Eights: hidden hands, a lobby, and a turn timer that plays for an absent player."""

from typing import Any, Literal, NamedTuple, get_args

from thinkwheel import FunctionHandler, OwnerOnly, Player, RpcError, ServerOnly, World, rpc, ui

Suit = Literal["♠", "♥", "♣", "♦"]
SUITS: tuple[Suit, ...] = get_args(Suit)
RANKS = ("A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K")
WILD = "8"
SEATS, HAND_SIZE = 4, 5
TURN_SECONDS, AWAY_TURN_SECONDS = 20, 5
LAST_CALL_SECONDS = 15  # for the others, once two are ready
RELOAD_SECONDS = 10  # for which a dropped player stays ready

FELT, SHADE, GOLD, CARD_BACK = "#17593c", "#0d3624", "#ffd35c", "#2b4c9b"
INK = {"♠": "#1c2230", "♥": "#d0303c", "♣": "#1c2230", "♦": "#d0303c"}
PILE_CARD, HAND_CARD = (64, 88), (44, 56)
HAND_COLUMNS, HAND_ROWS, GAP = 8, 4, 2  # a bigger hand scrolls


class Card(NamedTuple):
    rank: str
    suit: Suit

    def __str__(self) -> str:
        return self.rank + self.suit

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

    def think(self) -> None:
        """It has been away for longer than a reload takes."""
        self.set_ready(False)

    @rpc(durable=True)
    def play(self, card: Card) -> None:
        self.require_turn()
        if card not in self.hand or not card.follows(self.world.top):
            raise RpcError("Match the suit or the rank, or play an eight")
        if card.rank == WILD and len(self.hand) > 1:
            self.eight = card
        else:
            self.world.discard(self, card, card.suit)

    @rpc(durable=True)
    def name_suit(self, suit: Suit) -> None:
        if self.eight is None:
            raise RpcError("Play an eight first")
        self.world.discard(self, self.eight, suit)

    @rpc
    def put_back(self) -> None:
        self.eight = None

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
    deals_at: float | None = None  # in the lobby, while it waits for those who are not ready
    top: Card = Card(WILD, "♠")  # an eight shows the suit that was named for it
    named: Suit | None = None
    winning_card: Card | None = None
    news: str = "For two to four players, one in each tab."
    stock: ServerOnly[list[Card]] = []
    discards: ServerOnly[list[Card]] = []
    arrivals: ServerOnly[int] = 0

    def on_create(self) -> None:
        self.add_think_ctx("turn", self.play_for_absent_player)

    def on_restore(self) -> None:
        for guest in self.guests:
            guest.ready = False
        self.deal_if_ready()

    def on_join(self, guest: Guest) -> None:
        self.arrivals += 1
        guest.name = f"Player {self.arrivals}"
        self.guests.append(guest)
        guest.show("table", screen(self, guest))

    def on_drop(self, guest: Guest) -> None:
        guest.set_next_think(self.time + RELOAD_SECONDS)

    def on_resume(self, guest: Guest) -> None:
        guest.set_next_think(None)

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
        ready = sum(guest.ready for guest in self.guests)
        if self.turn or ready < 2:
            self.deals_at = None
        elif ready >= min(len(self.guests), SEATS):
            self.deal()
        elif self.deals_at is None:
            self.deals_at = self.time + LAST_CALL_SECONDS
        self.set_next_think(self.deals_at)

    def think(self) -> None:
        """The last call is over."""
        self.deal()

    def deal(self) -> None:
        self.seats = [guest for guest in self.guests if guest.ready]
        self.deals_at = self.named = self.winning_card = None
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
        self.named = suit if card.rank == WILD else None
        self.news = f"{guest.name} played {card}" + (f" and named {suit}" if self.named else "")
        if guest.hand:
            self.pass_turn(guest)
        else:
            self.winning_card = card
            self.end_round(guest)

    def pass_turn(self, guest: Guest) -> None:
        self.turn = self.seats[(self.seats.index(guest) + 1) % len(self.seats)]
        self.turn_ends_at = self.time + (TURN_SECONDS if self.turn.connected else AWAY_TURN_SECONDS)
        self.set_next_think_ctx("turn", self.turn_ends_at)

    def play_for_absent_player(self) -> None:
        guest = self.turn
        assert guest
        if card := next((card for card in guest.hand if card.follows(self.top)), None):
            self.discard(guest, card, card.suit)
        else:
            guest.draw()
        self.news = f"Out of time: {self.news}"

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
    in_round = is_set(table, "turn")
    play_area = [seats(table), ui.Spacer(), piles(table, me), ui.Spacer(), hand(table, me)]
    return ui.Canvas(
        ui.Image(color=FELT, anchor="fill"),
        ui.Box(lobby(table, me), anchor="fill", visible=between_rounds),
        ui.Column(play_area, anchor="fill", margin=4, spacing=2, align="center", visible=in_round),
        suit_picker(me),
        reference_size=(384, 520),
        match="expand",
    )


def lobby(table: Table, me: Guest) -> ui.Node:
    row = ui.Row(
        ui.Text(ui.bind(ui.item, "name"), flex_width=1),
        ui.Text("ready", color=GOLD, visible=ui.bind(ui.item, "ready")),
        ui.Text(ui.bind(ui.item, "wins", format="★ {}")),
    )
    ready, set_ready = ui.bind(me, "ready"), FunctionHandler.of(me.set_ready, ready=ui.value())
    last_call = ui.bind(table, "deals_at", countdown=True, format="Dealing in {:clock}")
    return ui.Panel(
        ui.Text("Crazy Eights", font_size=28, bold=True, color=GOLD),
        ui.Text(ui.bind(table, "news")),
        ui.Row(
            picture(PILE_CARD, table, "winning_card."),
            "The winning card",
            visible=is_set(table, "winning_card"),
        ),
        ui.List(ui.bind(table, "guests"), row),
        ui.Toggle(f"Deal {me.name} in", name="ready", height=54, value=ready, on_change=set_ready),
        ui.Text(last_call, color=GOLD, visible=is_set(table, "deals_at")),
        color=SHADE,
        padding=24,
        width=340,
    )


def seats(table: Table) -> ui.Node:
    badge = ui.Panel(
        ui.Text(ui.bind(ui.item, "name"), bold=True, font_size=14),
        ui.Text(ui.bind(ui.item, "hand_size", format="{} in hand"), font_size=14),
        opacity=ui.bind(ui.item, "connected", table={True: 1, False: 0.4}),
        color=SHADE,
        padding=6,
        spacing=0,
    )
    return ui.List(ui.bind(table, "seats"), badge, horizontal=True, spacing=4)


def piles(table: Table, me: Guest) -> ui.Node:
    stock = ui.Button(
        "Draw",
        name="draw",
        size=PILE_CARD,
        padding=0,
        color=CARD_BACK,
        enabled=is_turn_of(table, me),
        on_click=FunctionHandler.of(me.draw),
    )
    named = ui.Text(ui.bind(table, "named", format="{} was\nnamed"), visible=is_set(table, "named"))
    seconds_left = ui.bind(table, "turn_ends_at", countdown=True)
    is_waiting = ui.bind(table, "turn", table={me: False}, default=True)
    whose_turn = ui.bind(table, "turn.name", format="{} to play")
    return ui.Column(
        ui.Text(ui.bind(table, "news"), align="center"),
        ui.Row(stock, picture(PILE_CARD, table, "top."), named),
        ui.Text("Your turn", color=GOLD, bold=True, visible=is_turn_of(table, me)),
        ui.Text(whose_turn, visible=is_waiting),
        ui.ProgressBar(seconds_left, max=TURN_SECONDS, color=GOLD),
        align="center",
        spacing=6,
    )


def hand(table: Table, me: Guest) -> ui.Node:
    card = ui.Button(
        ui.Box(picture(HAND_CARD, ui.item), ignore_parent_groups=True),  # never greyed out
        name="card",
        color="clear",
        padding=0,
        enabled=is_turn_of(table, me),
        on_click=FunctionHandler.of(me.play, card=ui.item),
    )
    cards = ui.List(ui.bind(me, "hand"), card, columns=HAND_COLUMNS, spacing=GAP, align="center")
    watching = {0: "You can join the next round."}
    caption = ui.bind(me, "hand_size", table=watching, default=f"You are {me.name}")
    height = HAND_ROWS * (HAND_CARD[1] + GAP)
    return ui.Column(ui.ScrollView(cards, max_height=height), ui.Text(caption), align="center")


def suit_picker(me: Guest) -> ui.Node:
    def button(suit: Suit) -> ui.Node:
        pick = FunctionHandler.of(me.name_suit, suit=suit)
        symbol = ui.Text(suit, font_size=32, color=INK[suit])
        return ui.Button(symbol, name=suit, color="white", padding=8, flex_width=1, on_click=pick)

    cancel = FunctionHandler.of(me.put_back)
    return ui.Modal(
        ui.Row(button(suit) for suit in SUITS),
        ui.Button("Cancel", name="cancel", height=54, on_click=cancel),
        title="Name a suit",
        visible=is_set(me, "eight"),
        on_close=cancel,
    )


def picture(size: tuple[int, int], source: Any, path: str = "") -> ui.Node:
    ink, height = ui.bind(source, f"{path}suit", table=INK), size[1]
    rank = ui.Text(ui.bind(source, f"{path}rank"), color=ink, font_size=height / 3, bold=True)
    suit = ui.Text(ui.bind(source, f"{path}suit"), color=ink, font_size=height / 2.5)
    face = ui.Column(rank, suit, align="center", spacing=0)
    return ui.Image(face, size=size, color="white", radius=height / 10)


def is_turn_of(table: Table, guest: Guest) -> Any:
    return ui.bind(table, "turn", table={guest: True}, default=False)


def is_set(source: Any, field: str) -> Any:
    return ui.bind(source, field, table={None: False}, default=True)
