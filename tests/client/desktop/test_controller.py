"""One Controller, played with pygame's own events."""

import pygame
import pytest
from pygame.event import Event

from tests.support.controllers import Stage
from thinkwheel.testing import Simulation
from thinkwheel_client.desktop.input import Input


class Desk:
    def __init__(self):
        self.sim = Simulation(Stage)
        self.ui = self.sim.join().ui
        self.input = Input(self.ui)
        self.puppet = self.sim.world.puppet

    def play(self, *events):
        """Returns the input that the server comes to have."""
        self.ui.update()
        for event in events:
            self.input.handle(event)
        self.sim.advance(0.5)
        puppet = self.puppet
        return puppet.dx, puppet.dy, puppet.aim, puppet.fire, puppet.jump


@pytest.fixture
def desk():
    return Desk()


def key(kind, which, text="", scancode=0):
    return Event(kind, key=which, unicode=text, mod=0, scancode=scancode)


def test_keys_and_the_mouse(desk):
    left = key(pygame.KEYDOWN, pygame.K_q, "q", pygame.KSCAN_A)  # on a French keyboard
    fire = Event(pygame.MOUSEBUTTONDOWN, pos=(400, 500), button=pygame.BUTTON_LEFT)
    assert desk.play(left, fire) == (-1, 0, 90, True, False)
    enter = [key(kind, pygame.K_RETURN) for kind in (pygame.KEYDOWN, pygame.KEYUP)]
    space = [key(pygame.KEYDOWN, pygame.K_SPACE, " "), Event(pygame.TEXTINPUT, text=" ")]
    assert desk.play(*enter, *space) == (0, 0, 90, False, False)
    assert desk.play(*enter) == (-1, 0, 90, True, False)
    assert desk.sim.world.said == [" "]
    assert desk.play(Event(pygame.WINDOWFOCUSLOST)) == (0, 0, 90, False, False)


def test_a_gamepad(desk):
    pulls = {
        pygame.CONTROLLER_AXIS_LEFTX: 32767,
        pygame.CONTROLLER_AXIS_RIGHTY: -32768,
        pygame.CONTROLLER_AXIS_TRIGGERLEFT: 10486,
    }
    axes = [
        Event(pygame.CONTROLLERAXISMOTION, instance_id=0, axis=axis, value=value)
        for axis, value in pulls.items()
    ]
    jump = Event(pygame.CONTROLLERBUTTONDOWN, instance_id=0, button=pygame.CONTROLLER_BUTTON_A)
    assert desk.play(*axes, jump) == (1, 0.2, -90, True, True)
    unplugged = Event(pygame.CONTROLLERDEVICEREMOVED, instance_id=0)
    assert desk.play(unplugged) == (0, 0, -90, False, False)


def test_two_thumbs(desk):
    def finger(kind, number, x, y):
        return Event(kind, touch_id=0, finger_id=number, x=x / 800, y=y / 600)

    desk.play(finger(pygame.FINGERDOWN, 0, 400, 100), finger(pygame.FINGERUP, 0, 400, 100))
    thumbs = []
    for number, name in enumerate(("move", "aim")):
        x, y = desk.ui.find(name).screen_center
        thumbs += (
            finger(pygame.FINGERDOWN, number, x, y),
            finger(pygame.FINGERMOTION, number, x - 62, y),
        )
    assert desk.play(*thumbs) == (-1, 0, 180, True, False)
