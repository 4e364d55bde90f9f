"""A game loop of your own, with the SDK inside it. It adds a radar to any game.

Run `python -m thinkwheel_client.desktop.example ws://127.0.0.1:8765`.
"""

import sys

import pygame

from thinkwheel_client import Polled, connect
from thinkwheel_client.desktop import Frontend


def main(url: str) -> None:
    screen, pace = pygame.display.set_mode((960, 640), pygame.RESIZABLE), pygame.Clock()
    with Polled(connect(url)) as link:
        client, frontend = link.client, Frontend(link.client)
        while client.closed is None:
            link.poll()
            for event in frontend.handle(pygame.event.get()):  # those that the UI did not use
                if event.type == pygame.QUIT:
                    return

            screen.fill(client.ui.background)
            frontend.draw(screen)
            radar = pygame.draw.circle(screen, "gray30", (screen.width - 80, 80), 64, width=1)
            for entity in client.entities.of("Spatial"):
                place = pygame.Vector2(entity.interpolated("x"), entity.interpolated("y"))
                if place.length() < 640:
                    pygame.draw.circle(screen, "green", radar.center + place / 10, 2)
            pygame.display.flip()
            pace.tick(60)


if __name__ == "__main__":
    main(sys.argv[1])
