import pygame
import pytest

from thinkwheel_client.desktop import Renderer
from thinkwheel_client.ui import UiTree
from thinkwheel_client.ui.draw import (
    Origin,
    PopClip,
    PopMask,
    PushClip,
    PushMask,
    Rect,
    Sprite,
    Text,
)
from thinkwheel_protocol import ui

RED, BLUE, WHITE, BLACK = (255, 0, 0, 255), (0, 0, 255, 255), (255,) * 4, (0, 0, 0, 255)
QUARTER_TURN = (0, 1, -1, 0, 100, 0)
MIRROR = (-1, 0, 0, 1, 100, 0)


def flag(name):
    """Red on the left, blue on the right, and transparent in its bottom half."""
    image = pygame.Surface((20, 20), pygame.SRCALPHA)
    image.fill(RED, (0, 0, 10, 10))
    image.fill(BLUE, (10, 0, 10, 10))
    return image if name == "flag" else None


def drawn(*commands):
    surface = pygame.Surface((100, 100))
    Renderer(flag).draw(surface, commands)
    assert surface.get_clip() == surface.get_rect()
    return surface


def ink(surface):
    surface.set_colorkey(BLACK)
    return surface.get_bounding_rect()


EVERYWHERE = Rect(-1e7, -1e7, 2e7, 2e7, RED)
DISC = Rect(0, 0, 100, 100, BLUE, radius=50)
CASES = {
    "flipped": (
        [Sprite(0, 0, 100, 100, WHITE, "flag", (1, 1, 0, 0))],
        {(10, 90): BLUE, (90, 90): RED, (10, 10): BLACK},
    ),
    "crisp": (
        [Sprite(0, 0, 100, 100, WHITE, "flag", (0.45, 0, 0.55, 0.5), crisp=True)],
        {(49, 50): RED, (50, 50): BLUE},
    ),
    "origin": ([Origin(10, 20, 2), Rect(5, 5, 10, 10, RED)], {(20, 30): RED, (19, 30): BLACK}),
    "round": ([DISC], {(50, 2): BLUE, (10, 10): BLACK, (89, 89): BLACK}),
    "border": (
        [Rect(0, 0, 100, 100, RED, 20, 4)],
        {(50, 3): RED, (50, 4): BLACK, (7, 7): RED, (1, 1): BLACK, (15, 15): BLACK},
    ),
    "thick border": ([Rect(0, 0, 100, 100, RED, 4, 20)], {(18, 50): RED, (22, 50): BLACK}),
    "hairline": ([Rect(0, 10.1, 100, 0.2, RED)], {(50, 10): RED}),
    "translucent": (
        [EVERYWHERE, Rect(-1e7, 0, 2e7, 1e7, (0, 0, 255, 128))],
        {(5, 5): (127, 0, 128)},
    ),
    "huge and round": (
        [Rect(-4950, -2450, 5000, 5000, RED, 2500)],
        {(45, 50): RED, (55, 50): BLACK},
    ),
    "turned": ([Rect(0, 0, 80, 20, RED, matrix=QUARTER_TURN)], {(90, 70): RED, (70, 10): BLACK}),
    "clip": (
        [PushClip((10, 10, 20, 20)), EVERYWHERE, PopClip(), Rect(90, 90, 5, 5, BLUE)],
        {(10, 10): RED, (20, 19): BLACK, (9, 10): BLACK, (92, 92): BLUE},
    ),
    "nested masks": (
        [
            Rect(0, 0, 100, 100, WHITE),
            *(PushMask((DISC,)), PushMask((Rect(0, 0, 50, 100, BLUE),))),
            *(EVERYWHERE, PopMask(), PopMask()),
        ],
        {(30, 50): RED, (70, 50): WHITE, (3, 3): WHITE},
    ),
    "sprite mask": (
        [PushMask((Sprite(0, 0, 100, 100, WHITE, "flag"),)), EVERYWHERE, PopMask()],
        {(80, 20): RED, (80, 80): BLACK},
    ),
    "empty mask": ([PushMask(()), EVERYWHERE, PopMask()], {(0, 0): BLACK}),
    "sprite": (
        [Sprite(0, 0, 100, 100, WHITE, "flag")],
        {(20, 20): RED, (80, 20): BLUE, (20, 80): BLACK},
    ),
    "part, tinted": (
        [Sprite(0, 0, 100, 100, (255, 255, 128, 255), "flag", (0.5, 0, 1, 0.5))],
        {(5, 95): (0, 0, 128)},
    ),
    "mirrored": ([Sprite(0, 0, 100, 100, WHITE, "flag", matrix=MIRROR)], {(20, 20): BLUE}),
    "turned sprite": (
        [Sprite(0, 0, 100, 100, WHITE, "flag", matrix=QUARTER_TURN)],
        {(80, 20): RED, (80, 80): BLUE, (20, 20): BLACK},
    ),
    "huge sprite": ([Sprite(-7e4, -2e4, 1e5, 1e5, WHITE, "flag")], {(50, 50): BLUE}),
    "missing sprite": ([Sprite(0, 0, 100, 100, WHITE, "nothing")], {(50, 50): BLACK}),
}


@pytest.mark.parametrize("case", CASES)
def test_pixels(case):
    commands, expected = CASES[case]
    surface = drawn(*commands)
    for at, color in expected.items():
        assert surface.get_at(at)[:3] == pytest.approx(color[:3], abs=4), at


@pytest.mark.parametrize("scale", [1, 1.7])
def test_text_is_as_wide_as_it_was_measured_and_centred_on_its_line(scale):
    box = ink(drawn(Origin(0, 50, scale), Text(0, 0, "HHHH", WHITE, 16)))
    assert box.width == pytest.approx(Renderer().text_width("HHHH", 16, False) * scale, abs=6)
    assert box.centery == pytest.approx(50, abs=2)


@pytest.mark.parametrize("text", ["", "\0", "\u200b", "a\rb", "😀", "x" * 100_000], ids=len)
@pytest.mark.parametrize("size", [0.01, 16, 1e6])
def test_no_text_stops_the_drawing(text, size):
    surface = drawn(Text(0, 50, text, WHITE, size), Rect(0, 0, 5, 5, RED))
    assert surface.get_at((2, 2)) == RED


def test_a_sprite_gives_the_tree_its_size_and_its_holes():
    tree = UiTree(metrics=Renderer(flag))
    tree.show("it", ui.Image(sprite="flag", name="flag", anchor="top-left", alpha_threshold=0.5))
    left, top, right, bottom = tree.find("flag").screen_box
    assert (right - left, bottom - top) == (20, 20)
    assert tree.raycast(left + 5, top + 5) == [tree.find("flag")]
    assert tree.raycast(left + 5, top + 15) == []
