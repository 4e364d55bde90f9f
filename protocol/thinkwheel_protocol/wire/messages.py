"""The messages of a connection. Each is one binary websocket message: a MessagePack array that
starts with its tag. A later version may add items at the end, so readers skip what they don't know.

    client                               server
    Hello       ----------------------->
                <-----------------------  Welcome, with the schema
                <-----------------------  Frame ... Frame with Joined: the snapshot
    Call        ----------------------->
                <-----------------------  Frame: changes, then events
    Step        ----------------------->
    Answer      ----------------------->
                <-----------------------  Ping
    Ack         ----------------------->
                <-----------------------  Goodbye
"""

from enum import StrEnum
from typing import Annotated, Any

from msgspec import Meta, Struct

from .schema import ClassSchema, FieldSchema, InterfaceSchema

PROTOCOL_VERSION = 1
"""The version of the wire protocol."""


class Feature(StrEnum):
    """What the protocol has gained since its version was set. Each end lists those that it has."""

    PIECES = "pieces"
    SHEETS = "sheets"
    SOUND = "sound"
    WRAPPING = "wrapping"
    CONTROLS = "controls"
    ACTIONS = "actions"
    HINTS = "hints"
    LAZY = "lazy"
    WITHDRAW = "withdraw"
    TILES = "tiles"
    RIDERS = "riders"
    PREDICTION = "prediction"
    EMIT = "emit"
    TIME = "time"
    CHARTS = "charts"
    HEAT_MAPS = "heat_maps"
    DOWNLOADS = "downloads"
    SWARMS = "swarms"


FEATURES = [feature.value for feature in Feature]


class Need(Struct, frozen=True):
    """What an addition asks of a client. One that lacks the feature is turned away, unless the
    addition is decoration, which is left out. `ui/features.py` has the needs of UI trees."""

    feature: Feature
    is_decoration: bool = False


SCHEMA_KEYS: dict[tuple[type, str], Need] = {
    (FieldSchema, "wraps_at"): Need(Feature.WRAPPING, is_decoration=True),
    (FieldSchema, "chunked"): Need(Feature.TILES),
    (ClassSchema, "is_map"): Need(Feature.TILES),
    (ClassSchema, "columns"): Need(Feature.SWARMS),
    (ClassSchema, "send_rate"): Need(Feature.SWARMS),
    (ClassSchema, "step"): Need(Feature.PREDICTION),
    (ClassSchema, "shapes"): Need(Feature.PREDICTION),
}
"""The later keys of a ClassSchema or a FieldSchema. One that has its default needs nothing."""

PING_SECONDS = 3.0
MISSED_PINGS = 3
"""After this many intervals of silence, either end takes the connection for lost."""
ACK_EVERY = 64
STALE_SOUND_SECONDS = 0.5
OVERDUE_SECONDS = 0.25
"""How long a step waits for its input, before it runs with a resting one."""
PACE_SLEW = 0.1
"""How much faster or slower a client steps while it follows a Pace."""
TICK_PARTS = 256
JITTER_ALLOWANCE = 0.05
"""Seconds by which a frame may be late. By default a client draws this and a tick behind."""

GRANT = ""
"""The `target_class` of a Call that uses a grant. Its `function` is the token."""
LATEST_MARK = "~"
"""Starts the token of a grant of a `latest` rpc, which is never sent again after a resume."""

Serial = Annotated[int, Meta(ge=1, le=2**53 - 1)]
Label = Annotated[str, Meta(max_length=64, pattern=r"^[^\x00]*$")]


class CloseCode(StrEnum):
    """Why a connection ended. Compares equal to its text."""

    LEFT = "left"
    LOST = "lost"
    VERSION_MISMATCH = "version_mismatch"
    MALFORMED = "malformed"
    UNKNOWN_WORLD = "unknown_world"
    INVALID_OPTIONS = "invalid_options"
    REFUSED = "refused"
    LOCKED = "locked"
    FULL = "full"
    JOIN_FAILED = "join_failed"
    REPLACED = "replaced"
    KICKED = "kicked"
    OVER_LIMIT = "over_limit"
    WORLD_CLOSED = "world_closed"
    MOVED = "moved"
    UNAVAILABLE = "unavailable"
    SHUTDOWN = "shutdown"


class Message(Struct, array_like=True, gc=False):
    pass


class Greeting(Message):
    """The start of a Hello, which no version of the protocol will change."""

    tag: Annotated[int, Meta(ge=0, le=0)]
    version: int


class Resume(Message):
    """Where a client that lost its connection left off."""

    world_uid: str
    session: str
    events_heard: Annotated[int, Meta(ge=0)]


class Browse(Message):
    """Asks for a page of a class's public worlds, in the order of their names."""

    after: Label | None = None
    limit: Annotated[int, Meta(ge=1, le=200)] = 50


class Hello(Message, tag=0):
    version: int
    world: str | None = None
    """A World class's name. It may be left out where the server has only one."""
    name: str | None = None
    """One instance. With none, it is any that has a free seat and these `labels`, or a new one."""
    token: str | None = None
    options: dict[str, Any] = {}
    guest_key: Annotated[str, Meta(min_length=16, max_length=128)] | None = None
    """A secret that the client makes up. The same key is the same guest."""
    resume: Resume | None = None
    labels: Annotated[dict[Label, Label], Meta(max_length=16)] = {}
    create: dict[str, Any] | None = None
    """The Options of a new private world, to join instead."""
    ticket: Label | None = None
    """From a Redirect."""
    browse: Browse | None = None
    """Join nothing, and get a Listing of the worlds with these `labels`."""
    features: Annotated[list[Label], Meta(max_length=256)] = []
    transfer: Label | None = None
    """From a Destination."""
    spectate: bool = False
    """Watch, and take no seat. Send a `browse` too, which is then ignored: a server that knows
    nothing of spectators answers it with a Listing, where it would have seated a player."""


class Call(Message, tag=1):
    """A FunctionHandler for the server to run. With no target, it is for the world."""

    serial: Serial
    target_class: str
    function: str
    parameters: dict[str, Any]
    target: int | None
    wants_reply: bool


class Answer(Message, tag=2):
    """The client's result for a Request, or with `code`, its refusal."""

    serial: Serial
    result: Any
    code: str | None = None
    message: str = ""


class Ack(Message, tag=3):
    """Lets the server forget events. It answers a Ping, and follows every ACK_EVERY events."""

    events_heard: Annotated[int, Meta(ge=0)]


class Step(Message, tag=4):
    """The input for one step of a predicted entity. It is never sent again."""

    entity: Serial
    run: Serial
    """A run is steps on consecutive ticks. The server picks the tick of its first."""
    number: Annotated[int, Meta(ge=0, le=2**53 - 1)]
    """In its run, from 0."""
    shown: Annotated[int, Meta(ge=0, le=2**53 - 1)]
    """The moment that the client was showing, in TICK_PARTS of a tick."""
    values: list[Any]
    """In the order of the method's parameters."""
    rests: bool = False
    """It ends its run, and the server is not to wait for another."""
    corrections: Annotated[int, Meta(ge=0, le=2**16 - 1)] = 0
    """Since the last Step."""


ClientMessage = Call | Answer | Ack | Step


class Reply(Message, tag=0):
    serial: int
    result: Any


class Failure(Message, tag=1):
    serial: int
    code: str
    message: str


class Request(Message, tag=2):
    """A FunctionHandler for the client to run. Serial 0 wants no Answer."""

    serial: int
    target_class: str
    function: str
    parameters: dict[str, Any]
    asked_at: float | None = None
    expires_at: float | None = None
    """With `asked_at`, the beats, in seconds, between which the server waits for the Answer."""


class Joined(Message, tag=3):
    """The snapshot is complete. No event comes before it, and it is not counted as one."""


class Show(Message, tag=4):
    """A whole UI tree, as `ui.wire` writes it. It replaces any other with this key."""

    key: str
    tree: list[Any]


class Amend(Message, tag=5):
    """A patch for the tree with this key."""

    key: str
    patch: dict[str, Any]


class Hide(Message, tag=6):
    key: str


class Play(Message, tag=7):
    """A sound to play once, unless `beat` is long past, as it may be after a resume."""

    beat: int
    sound: str
    volume: float
    at: tuple[float, float] | None
    reach: float | None


class Withdraw(Message, tag=8):
    """The server has stopped waiting for this Request's Answer, before its time was up."""

    serial: int


class Watching(Message, tag=9):
    """What the client sees from, for drawing fog. Only a world that uses line of sight sends it."""

    watches: list[tuple[int, float, bool]] | None
    """Its own and its teams': an entity's id, a radius, and whether walls block it. None if it
    sees all."""


class Stepped(Message, tag=10):
    """From this frame on, a frame includes an entity's earlier runs, and the steps of this run up
    to the number `frame.tick - lag`. While inputs come in time, that stays true unsaid."""

    entity: int
    run: int
    lag: int


class Pace(Message, tag=11):
    """A run's inputs should come later by so many ticks, or earlier if that is below 0."""

    entity: int
    run: int
    ticks: float | None
    """None if one came too late to run. The client starts a new run."""


class Predicting(Message, tag=12):
    """While it is off, ticks keep no pace. The newest input is held, and the client runs none."""

    is_on: bool


class FilePart(Message, tag=20):
    """The next bytes of a file that is offered. Once they add up to `size`, another may begin."""

    name: str
    size: int
    data: bytes


Event = (
    Reply | Failure | Request | Joined | Show | Amend | Hide | Play | Withdraw | Watching
    | Stepped | Pace | Predicting | FilePart
)  # fmt: skip


class Schema(Message, tag=2):
    """More classes. They are numbered in the order they arrive, from 0."""

    classes: list[ClassSchema]
    interfaces: list[InterfaceSchema]


class Welcome(Message, tag=0):
    version: int
    world_name: str
    tick_rate: float
    world_id: int
    player_id: int
    """0 for a spectator."""
    schema: Schema
    world_uid: str
    """Tells this world from an earlier or later one with its name."""
    session: str
    """If it is the one in `Resume`, no call or event has been lost."""
    last_call: int
    """The client sends again whatever it sent after this."""
    peers: list[str] = []
    """The URLs of some other workers, to try if this one and the first one are lost."""
    features: list[str] = []


class Timing(Message):
    """How world time stands to real time, once a world has been paused or has changed its speed.

    Beats come `tick_rate` times a real second. In a frame with no Timing, the beat is the tick.
    """

    beat: int
    paused: bool
    scale: float
    fraction: float | None
    """Of the tick after the frame's, which has passed by this beat. None while the world goes as
    fast as it can, so that there is no telling when its next ticks will be."""


class Frame(Message, tag=1):
    tick: int
    last_call: int
    """The serial of the last Call that the server has taken up."""
    rows: bytes
    """Entities that arrive, change and go, as `rows` describes."""
    events: list[Event]
    """To be handled in order, after the rows."""


class TimedFrame(Frame, tag=1):
    """A client reads every Frame as this. A world that has no Timing leaves the item out."""

    timing: Timing | None = None


class Destination(Message):
    world: str
    name: str
    options: dict[str, Any]
    transfer: str | None = None
    """Its id, by which the next world tells this client from one that a person has just opened."""


class Goodbye(Message, tag=3):
    """The last message. Its shape is the same in every version of the protocol."""

    code: str
    reason: str
    retry: bool = False
    """Whether connecting again could resume play."""
    moved_to: Destination | None = None
    """The player has been sent on, and its client should join this world."""


class Redirect(Message, tag=5):
    """Instead of a Welcome: the world is on another worker.

    Send the same Hello there, with this name and ticket, and without `create`.
    """

    url: str
    """It may be relative to the URL that the client dialled."""
    name: str
    ticket: str | None


class WorldInfo(Message):
    """One public world in a `Listing`."""

    name: str
    labels: dict[str, str]
    players: int
    max_players: int | None
    locked: bool


class Listing(Message, tag=6):
    """One page of worlds, from `list_worlds`."""

    worlds: list[WorldInfo]
    next: str | None
    """The `after` of the next page, if there is one."""


class Ping(Message, tag=4):
    """Comes every PING_SECONDS, so that each end notices when the other has gone silent. It also
    follows every so many bytes: its Ack tells the server how much has really arrived."""

    world_time: float
    """The beat, in seconds. It is the world's time until that is paused or changes its speed."""
    peers: list[str] = []
    """If there are any, they replace the Welcome's."""


class Piece(Message, tag=7):
    """A part of one long message, so that Pings can pass it on a slow link."""

    data: bytes
    is_last: bool


ServerMessage = Welcome | TimedFrame | Schema | Goodbye | Ping | Redirect | Listing | Piece
