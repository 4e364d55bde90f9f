"""What reaches the canvas's pixels, for trees that the page builds itself."""

import pytest
import pytest_asyncio

from thinkwheel.examples.gallery import Gallery

pytestmark = pytest.mark.asyncio(loop_scope="session")

RED, BLUE, BLACK = [255, 0, 0], [0, 0, 255], [0, 0, 0]

SET_UP = """async () => {
  const { CanvasView, UiTree, ui } = await import("/thinkwheel/browser.js");
  const host = document.body.appendChild(document.createElement("div"));
  host.style.cssText = "width: 200px; height: 100px; margin: 20px";
  const half = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40">' +
    '<rect x="20" width="20" height="40" fill="white"/></svg>';
  const view = new CanvasView(host, { assetUrl: () => `data:image/svg+xml,${half}` });
  const tree = new UiTree();
  tree.setColors({ background: "#000" });
  view.attach(tree);
  const frames = async (count = 2) => {
    while (count--) await new Promise(requestAnimationFrame);
  };
  const show = async (...nodes) => {
    tree.show("test", ui.Canvas(nodes));
    while (!tree.metrics.spriteSize("half.svg")) await frames(1);
    await frames();
  };
  const context = view.canvas.getContext("2d");
  const pixel = (x, y) => [...context.getImageData(x, y, 1, 1).data].slice(0, 3);
  Object.assign(window, { ui, host, view, tree, frames, show, pixel });
}"""


@pytest_asyncio.fixture(loop_scope="session")
async def page(start_server, open_page, request):
    density = getattr(request, "param", 1)
    page = await open_page(await start_server(Gallery), "/blank", device_scale_factor=density)
    await page.evaluate(SET_UP)
    return page


def pixels(page, *points):
    return page.evaluate("(points) => points.map(([x, y]) => pixel(x, y))", [*map(list, points)])


@pytest.mark.parametrize("page", [1.5, 3], indirect=True)
async def test_edges_are_sharp_at_any_density_and_size(page):
    density = await page.evaluate("devicePixelRatio")
    await page.evaluate("""show(ui.Image({
        color: "#f00", size: [21, 21], anchor: "bottom-right", margin: 0,
        onClick: (event) => { window.clicked = event.point; },
    }))""")
    for width in (200, 300):
        await page.evaluate(f"host.style.width = '{width}px'; frames()")
        size = await page.evaluate("[view.canvas.width, view.canvas.height]")
        assert size == [width * density, 100 * density]
        edge, y = int((width - 21) * density + 0.5), size[1] - 1
        assert await pixels(page, (edge - 1, y), (edge, y)) == [BLACK, RED]
        await page.mouse.click(20 + width - 1, 20 + 100 - 2)
        assert await page.evaluate("clicked") == pytest.approx([20, 19])


async def test_masks_nest_and_cut_by_shape(page):
    await page.evaluate("""{
        const paint = (color) => ui.Image({ color, size: [500, 500] });
        const square = { size: [40, 40], mask: "hidden" }, sprite = "half.svg";
        const half = (inside, props) => ui.Image(inside, { ...square, sprite, ...props });
        show(
            ui.Image(paint("#f00"), { ...square, radius: 20, x: 0, y: 0 }),
            half(half(paint("#00f"), { rotation: 90 }), { x: 50, y: 0 }),
            ui.Box(paint("#f00"), { size: [40, 40], clip: true, x: 100, y: 0 }),
            half(paint("#f00"), { x: -900, y: 0 }),
            ui.Image({ color: "#00f", size: [10, 10], x: 150, y: 0 }),
        );
    }""")
    assert await pixels(page, (20, 20), (2, 2)) == [RED, BLACK]
    quarters = (60, 10), (80, 10), (60, 30), (80, 30)
    assert await pixels(page, *quarters) == [BLACK, BLACK, BLACK, BLUE]
    assert await pixels(page, (139, 39), (140, 39), (155, 5)) == [RED, BLACK, BLUE]


async def test_a_sprite_is_sized_tinted_and_hit_by_its_pixels(page):
    await page.evaluate(
        'show(ui.Image({ sprite: "half.svg", color: "#f00", x: 0, y: 0, alphaThreshold: 0.5 }))'
    )
    assert await pixels(page, (10, 20), (39, 39), (41, 20)) == [BLACK, RED, BLACK]
    assert await page.evaluate("[10, 30].map((x) => tree.raycast(x, 20).length)") == [0, 1]


async def test_an_idle_or_destroyed_view_draws_nothing(page):
    await page.evaluate("""() => {
        const context = view.canvas.getContext("2d");
        context.fillText = () => { window.texts++; };
        window.drawsFor = async (action) => {
            window.texts = 0;
            action();
            await frames(10);
            return texts;
        };
    }""")
    assert await page.evaluate("drawsFor(() => tree.show('a', ui.Text('one')))") == 1
    assert await page.evaluate("drawsFor(() => {})") == 0
    await page.evaluate("view.destroy()")
    assert await page.evaluate("drawsFor(() => tree.show('a', ui.Text('two')))") == 0
    assert await page.evaluate("host.childElementCount") == 0


async def test_a_frame_is_cut_from_its_sheet_flipped_and_kept_crisp(page):
    await page.evaluate("""{
        const sheet = { sprite: "half.svg", region: [17, 0, 6, 2], frameSize: [2, 2], size: 40 };
        const playing = { animations: { edge: ui.Animation([1]) }, animation: "edge" };
        show(
            ui.Image({ ...sheet, x: 0, y: 0, frame: 1, crisp: true }),
            ui.Image({ ...sheet, ...playing, x: 50, y: 0, crisp: true, flipX: true }),
            ui.Image({ ...sheet, x: 100, y: 0, frame: 2, color: "#f00", flipY: true }),
        );
    }""")
    white = [255, 255, 255]
    assert await pixels(page, (19, 20), (20, 20), (39, 20)) == [BLACK, white, white]
    assert await pixels(page, (50, 20), (69, 20), (70, 20)) == [white, white, BLACK]
    assert await pixels(page, (100, 0), (139, 39), (140, 39)) == [RED, RED, BLACK]
