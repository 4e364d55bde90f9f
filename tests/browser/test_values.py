"""Values between a real server and the network half in Chromium."""

from typing import Any, Literal

import pytest

from tests.browser.support import until
from thinkwheel import I64, U64, ClientInterface, FunctionHandler, World, rpc

pytestmark = pytest.mark.asyncio(loop_scope="session")

SAFE = [2**32, 1_700_000_000_000, 2**53 - 1, -(2**53) + 1]
HUGE = 2**53 + 1

CONNECT = """import("/thinkwheel/index.js").then(async ({connect}) => {
    window.client = await connect("/");
    window.world = client.world;
    window.typed = (value) => `${typeof value} ${value}`;
    window.attempt = async (work) => {
        try { return typed(await work()); } catch (e) { return `${e.code ?? e.name} ${e.message}`; }
    };
})"""


class Asked(ClientInterface):
    def double(self, wide: I64, data: bytes) -> I64: ...
    def count(self, plain: int) -> int: ...


class Numbers(World):
    plain: int = 0
    wide: I64 = 0
    unsigned: U64 = 2**64 - 1
    real: float = 0
    several: list[int] = []
    scores: dict[str, int] = {}
    after: str = ""

    @rpc(who="anyone")
    def set_plain(self, value: int) -> int:
        self.plain, self.several, self.after = value, [value], f"{value!r}"
        return value

    @rpc(who="anyone")
    def set_wide(self, value: I64) -> I64:
        self.wide = value
        return value

    @rpc(who="anyone")
    def set_real(self, value: float) -> str:
        self.real = value
        return repr(value)

    @rpc(who="anyone")
    def set_scores(self, scores: dict[str, int]) -> Any:
        self.scores = scores
        return scores

    @rpc(who="anyone")
    def echo(self, steps: list[int], side: Literal[-1, 0, 1], real: float) -> str:
        return repr((steps, side, real))


@pytest.fixture
def join(start_server, open_page):
    async def join():
        server = await start_server(Numbers)
        page = await open_page(server, "/blank")
        await page.evaluate(CONNECT)
        return server.worlds[0], page

    return join


async def test_the_declared_type_fixes_the_received_type(join):
    world, page = await join()
    for value in SAFE:
        call = f'attempt(() => world.call("set_plain", {{value: {value}}}))'
        assert await page.evaluate(call) == f"number {value}"
        assert await page.evaluate("typed(world.plain)") == f"number {value}"
        assert await page.evaluate("typed(world.several[0])") == f"number {value}"
        assert world.after == repr(value)
    for value in [3, *SAFE, HUGE, -(2**63)]:
        call = f'attempt(() => world.call("set_wide", {{value: {value}n}}))'
        assert await page.evaluate(call) == f"bigint {value}"
        assert await page.evaluate("typed(world.wide)") == f"bigint {value}"
        assert world.wide == value
    assert await page.evaluate("typed(world.unsigned)") == f"bigint {2**64 - 1}"
    assert await page.evaluate('world.call("set_real", {value: 3})') == "3.0"
    assert await page.evaluate("typed(world.real)") == "number 3"


async def test_a_number_that_may_have_been_rounded_is_refused(join):
    world, page = await join()
    for function in ("set_plain", "set_wide"):
        call = f'attempt(() => world.call("{function}", {{value: {HUGE}}}))'
        assert (await page.evaluate(call)).startswith("invalid_parameter")
    assert (world.plain, world.wide) == (0, 0)


async def test_an_int_too_large_for_a_number_is_refused_and_nothing_else_is_lost(join):
    world, page = await join()
    await page.evaluate("client.onChange((_, before) => { window.before = before }); 0")
    result = await page.evaluate(f'attempt(() => world.call("set_plain", {{value: {HUGE}n}}))')
    assert result.startswith("invalid_result Numbers.set_plain ran")
    assert world.plain == HUGE
    for read in ("world.plain", "world.snapshot().plain", "world.several"):
        refusal = await page.evaluate(f"attempt(() => {read})")
        assert refusal.startswith(f"BadValue Numbers#{world.id}.{read.rpartition('.')[2]}: ")
        assert f"{HUGE} exactly; declare it as I64" in refusal
    assert await page.evaluate("[world.after, client.status]") == [str(HUGE), "connected"]

    world.plain, world.after = 1, "mended"
    world.several.append(2)
    del world.several[0]
    await until(page, "world.after === 'mended'")
    assert await page.evaluate("[world.plain, world.several]") == [1, [2]]
    assert (await page.evaluate("attempt(() => before.plain)")).startswith("BadValue")


async def test_the_server_calls_the_page(join):
    world, page = await join()
    await page.evaluate(
        """client.provide({
            double: async ({wide, data}) => wide * BigInt(data[0]),
            count: ({plain}) => plain,
        }); 0"""
    )
    (player,) = world.players.values()
    assert await player.call(FunctionHandler.of(Asked.double, HUGE, b"\2")) == 2 * HUGE
    assert await player.call(FunctionHandler.of(Asked.count, 2**53 - 1)) == 2**53 - 1
    with pytest.raises(Exception, match=f"cannot hold {HUGE}"):
        await player.call(FunctionHandler.of(Asked.count, HUGE))


async def test_players_text_never_becomes_an_object_key(join):
    world, page = await join()
    pairs = [["__proto__", 1], ["10", 2], ["2", 3], ["constructor", 4], ["\ufeff🙂", 5]]
    seen = await page.evaluate(
        """async (pairs) => {
            const result = await world.call("set_scores", {scores: new Map(pairs)});
            return [[...result], [...world.scores]];
        }""",
        pairs,
    )
    assert seen == [pairs, pairs]
    assert list(map(list, world.scores.items())) == pairs


async def test_a_call_over_the_size_limit_ends_the_connection_with_that_reason(join):
    _, page = await join()
    call = 'attempt(() => world.call("set_scores", {scores: {["x".repeat(70_000)]: 1}}))'
    assert (await page.evaluate(call)).startswith("outcome_unknown")
    assert await page.evaluate("client.closed.code") == "over_limit"


async def test_negative_zero_is_zero_where_a_whole_number_is_wanted(join):
    _, page = await join()
    call = 'world.call("echo", {steps: [Math.round(-0.2)], side: Math.sign(-0), real: -0})'
    assert await page.evaluate(call) == "([0], 0, -0.0)"
