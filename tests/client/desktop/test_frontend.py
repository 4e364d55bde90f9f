"""The gallery over real sockets, played with pygame's own events."""

import asyncio

import pygame
import pytest
from pygame.event import Event

from tests.support.workers import PATIENCE
from thinkwheel import serve, ui
from thinkwheel.examples.gallery import GEMS, Gallery
from thinkwheel_client import connect
from thinkwheel_client.desktop import Frontend
from thinkwheel_client.ui import draw


class Desk:
    def __init__(self, client, screen):
        self.client, self.screen, self.frontend = client, screen, Frontend(client)

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE):
            while True:
                self.screen.fill("black")
                self.frontend.draw(self.screen)
                if condition():
                    return
                await asyncio.sleep(0)

    async def logs(self, line):
        await self.until(lambda: self.client.player.log[-1:] == [line])

    def at(self, name):
        return self.client.ui.find(name).screen_center

    def drag(self, start, end):
        self.frontend.handle(
            [
                Event(pygame.MOUSEBUTTONDOWN, pos=start, button=1),
                Event(pygame.MOUSEMOTION, pos=end),
                Event(pygame.MOUSEBUTTONUP, pos=end, button=1),
            ]
        )

    def click(self, name):
        self.drag(self.at(name), self.at(name))

    def press(self, key, text="", mod=0):
        typed = [Event(pygame.TEXTINPUT, text=text)] if text else []
        down, up = (Event(kind, key=key, mod=mod) for kind in (pygame.KEYDOWN, pygame.KEYUP))
        self.frontend.handle([down, *typed, up])


@pytest.fixture
async def desk(screen):
    async with serve(Gallery, port=0) as server, connect(server.url) as client:
        desk = Desk(client, screen)
        await desk.until(lambda: not desk.frontend.is_loading)
        yield desk


async def test_sprites_arrive_from_the_server(desk):
    x, y = desk.at("Ruby")
    assert desk.screen.get_at((x, y - 10)) == pygame.Color(GEMS["Ruby"])


async def test_a_missing_sprite_is_reported_once(desk, caplog):
    desk.client.ui.show("mine", ui.Image(sprite="nothing.png"))
    for _ in range(2):
        await desk.until(lambda: not desk.frontend.is_loading)
    assert [message for message in caplog.messages if "sprite" in message] == [
        "cannot load the sprite 'nothing.png': HTTP Error 404: Not Found"
    ]


async def test_the_mouse(desk):
    me = desk.client.player
    desk.click("click")
    await desk.logs("Click 1")
    desk.click("fast")
    await desk.logs("Pace: fast")
    desk.click("armed")
    await desk.until(lambda: me.is_armed)
    desk.click("launch")
    await desk.logs("Launched")
    desk.drag(desk.at("Opal"), desk.at("socket"))
    await desk.logs("Chose Opal")
    desk.drag(desk.at("volume"), (1000, 0))
    await desk.until(lambda: me.volume == 1)
    desk.click("dialog")
    await desk.until(lambda: any(c.label == "Clear" for c in desk.client.ui.controls()))
    desk.click("clear")
    await desk.until(lambda: me.log == [])


async def test_the_wheel(desk):
    def shows(line):
        return any(isinstance(c, draw.Text) and c.text == line for c in desk.client.ui.update())

    assert not shows("Line 1")
    wheel = Event(pygame.MOUSEWHEEL, precise_x=0, precise_y=2)
    desk.frontend.handle([Event(pygame.MOUSEMOTION, pos=desk.at("log")), wheel])
    await desk.until(lambda: shows("Line 1"))


async def test_an_input_method_shows_its_draft_and_keeps_its_keys(desk):
    def draft(text):
        desk.frontend.handle([Event(pygame.TEXTEDITING, text=text, start=0, length=0)])
        return desk.client.ui.editing.text

    desk.click("who")
    desk.press(pygame.K_a, "a")
    assert [draft("n"), draft("に"), draft(""), draft("にほん")] == ["an", "aに", "a", "aにほん"]
    desk.press(pygame.K_RETURN, "日本")
    desk.press(pygame.K_a, mod=pygame.KMOD_CTRL)
    assert draft("") == "a日本"
    desk.press(pygame.K_RETURN)
    await desk.logs("a日本 orders 3, with 0 secret letters")


async def test_the_keyboard_and_the_clipboard(desk):
    desk.press(pygame.K_c, "c")
    await desk.logs("Click 1")
    desk.click("who")
    desk.press(pygame.K_c, "cé😀x")
    desk.press(pygame.K_BACKSPACE)
    for key in (pygame.K_a, pygame.K_x, pygame.K_v, pygame.K_v):
        desk.press(key, mod=pygame.KMOD_LCTRL)
    desk.press(pygame.K_LEFT)
    desk.press(pygame.K_SPACE, " ")
    desk.press(pygame.K_RETURN)
    await desk.logs("cé😀cé 😀 orders 3, with 0 secret letters")
    assert desk.client.player.clicks == 1


async def test_a_russian_keyboard_presses_bindings_and_shortcuts(desk):
    def press(letter, scancode, mod=0):
        key = {"key": ord(letter), "scancode": scancode, "mod": mod}
        desk.frontend.handle([Event(pygame.KEYDOWN, key), Event(pygame.KEYUP, key)])

    press("\N{CYRILLIC SMALL LETTER ES}", pygame.KSCAN_C)
    await desk.logs("Click 1")
    desk.click("who")
    desk.press(pygame.K_x, "xyz")
    press("ф", pygame.KSCAN_A, pygame.KMOD_LCTRL)
    assert desk.client.ui.editing.selected_text == "xyz"


async def test_a_tap_counts_once_though_sdl_repeats_it_as_a_mouse(desk):
    x, y = desk.at("click")
    finger = {"x": x / 1024, "y": y / 720, "touch_id": 1, "finger_id": 2**40}
    mouse = {"pos": (x, y), "button": 1, "touch": True}
    desk.frontend.handle([Event(pygame.FINGERDOWN, finger), Event(pygame.MOUSEBUTTONDOWN, mouse)])
    desk.frontend.handle([Event(pygame.FINGERUP, finger), Event(pygame.MOUSEBUTTONUP, mouse)])
    desk.click("fast")
    await desk.logs("Pace: fast")
    assert desk.client.player.clicks == 1


async def test_the_game_gets_the_events_that_the_ui_did_not_use(desk):
    ours = Event(pygame.KEYDOWN, key=pygame.K_c, mod=0)
    theirs = [Event(pygame.KEYDOWN, key=pygame.K_q, mod=0), Event(pygame.QUIT)]
    assert desk.frontend.handle([ours, *theirs]) == theirs


async def test_a_gamepad_and_the_mouse_press_keys_and_move_sticks(desk):
    heard = []

    def key(name):
        return ui.Key(name, on_press=lambda e: heard.append(e.key), on_release=lambda e: note("up"))

    def axis(which, value):
        return Event(pygame.CONTROLLERAXISMOTION, instance_id=0, axis=which, value=value)

    note = heard.append
    stick = ui.Stick(gamepad="right", on_change=lambda e: note(e.value))
    keys = map(key, ("GamepadX", "GamepadRightTrigger", "MouseBack"))
    desk.client.ui.show("mine", ui.Canvas(stick, *keys))
    x = Event(pygame.CONTROLLERBUTTONDOWN, instance_id=0, button=pygame.CONTROLLER_BUTTON_X)
    back = Event(pygame.MOUSEBUTTONDOWN, pos=(1, 1), button=pygame.BUTTON_X1)
    assert desk.frontend.handle([x, back]) == []
    pulls = (axis(pygame.CONTROLLER_AXIS_TRIGGERRIGHT, each) for each in (17000, 15000, 17000))
    desk.frontend.handle([*pulls, axis(pygame.CONTROLLER_AXIS_RIGHTY, -32768)])
    assert heard == ["gamepadx", "mouseback", "gamepadrighttrigger", (0, -1)]
    desk.frontend.handle([Event(pygame.CONTROLLERDEVICEREMOVED, instance_id=0)])
    assert heard[4:] == ["up", "up", (0, 0)]
    desk.frontend.handle([Event(pygame.WINDOWFOCUSLOST), x])
    assert heard[7:] == ["up"]
