"""Writes the sample maps' images. No two tiles are alike, and none is like itself flipped."""

from pathlib import Path

import pygame

HERE = Path(__file__).parent / "tilesets"


def tile(number, width, height, ground=None):
    image = pygame.Surface((width, height), pygame.SRCALPHA)
    color = pygame.Color(0)
    color.hsva = (number * 47 % 360, 60, 85, 100)
    image.fill(ground or color)
    image.fill("black" if ground is None else color, (1, 1, 3, height - 2))
    image.fill("white", (1, 1, width - 3, 2))
    image.fill((250, 200, 40), (1, height // 2, width // 2, 2))
    return image


def sheet(name, columns, rows, size, margin=0, spacing=0, ground=None):
    width, height = (each + spacing for each in size)
    whole = (columns * width + 2 * margin - spacing, rows * height + 2 * margin - spacing)
    image = pygame.Surface(whole, pygame.SRCALPHA)
    image.fill("red" if spacing else (0, 0, 0, 0))  # to show in any seam
    for number in range(columns * rows):
        place = (margin + number % columns * width, margin + number // columns * height)
        image.fill((0, 0, 0, 0), (place, size))
        image.blit(tile(number, *size, ground), place)
    pygame.image.save(image, HERE / name)


if __name__ == "__main__":
    sheet("ground.png", 4, 3, (16, 16), margin=2, spacing=1)
    sheet("tall.png", 3, 1, (16, 32), ground=(0, 0, 0, 0))
    sheet("keyed.png", 2, 2, (16, 16), ground=(255, 0, 255))
    pygame.image.save(tile(3, 40, 24), HERE / "wide thing.png")
    pygame.image.save(tile(5, 8, 10, (0, 0, 255, 128)), HERE / "small.png")
