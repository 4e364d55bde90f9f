import pygame
import pytest


@pytest.fixture(autouse=True)
def screen(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame.display.init()
    yield pygame.display.set_mode((1024, 720))
    pygame.display.quit()
