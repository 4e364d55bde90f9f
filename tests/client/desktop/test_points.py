import pygame
import pytest

from thinkwheel_client.desktop import Renderer
from thinkwheel_client.ui.draw import Origin, Points, PopClip, PushClip, Rect

RED, BLUE, BLACK = (255, 0, 0, 255), (0, 0, 255, 255), (0, 0, 0, 255)


def points(xs, ys, size, **changes):
    plain = {"from_x": xs, "from_y": ys, "progress": 1, "levels": bytes(range(len(xs)))}
    return Points(x=xs, y=ys, size=size, colors=bytes(RED + BLUE), **plain | changes)


def drawn(*commands):
    surface = pygame.Surface((100, 100))
    Renderer().draw(surface, commands)
    return surface


@pytest.mark.parametrize("scale", [0.01, 1, 1.5, 3.3, 10, 35])
def test_a_point_is_a_disc_of_its_size_around_its_place(scale):
    moving = points([8], [0], 2, from_x=[0], progress=0.25)
    surface = drawn(Origin(40 - 2 * scale, 60, scale), moving)
    reds = {(x, y): surface.get_at((x, y)).r / 255 for x in range(100) for y in range(100)}
    area = sum(reds.values())
    assert area == pytest.approx(3.1416 * max(0.75, scale) ** 2, rel=0.25)
    middle = [sum((at[axis] + 0.5) * red for at, red in reds.items()) / area for axis in (0, 1)]
    assert middle == pytest.approx([40, 60], abs=0.51)


@pytest.mark.parametrize("size", [6, 20, 60])
def test_points_blend_keep_their_order_and_obey_clips(size):
    two = points([50, 50], [50, 50], size, opacity=0.5)
    surface = drawn(PushClip((0, 0, 51, 100)), two, PopClip(), Rect(0, 0, 100, 50, BLACK))
    assert surface.get_at((50, 50))[:3] == pytest.approx((64, 0, 128), abs=2)
    assert surface.get_at((51, 50)) == surface.get_at((50, 49)) == BLACK


def test_a_point_off_the_edge_shows_in_part_and_a_far_one_does_no_harm():
    assert drawn(points([-3, 1e30], [50, -1e30], 10)).get_at((0, 50)) == RED
