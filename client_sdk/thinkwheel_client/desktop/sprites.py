"""Images from the server's assets folder, fetched without holding up a frame."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from http.client import HTTPException
from io import BytesIO
from ssl import SSLContext
from urllib.error import HTTPError
from urllib.request import urlopen

import pygame
from pygame import Surface

logger = logging.getLogger("thinkwheel_client")

MAX_BYTES = 16 * 1024 * 1024
TIMEOUT = 10
DOWNLOADS_AT_ONCE = 4


class Sprites:
    def __init__(self, url_of: Callable[[str], str], ssl: SSLContext | None) -> None:
        self._url_of, self._ssl = url_of, ssl
        self._folder = url_of("")
        self._images: dict[str, Surface | None] = {}
        self._loading: dict[str, Future[Surface]] = {}
        self._pool = ThreadPoolExecutor(DOWNLOADS_AT_ONCE)

    @property
    def are_loading(self) -> bool:
        return bool(self._loading)

    def get(self, name: str) -> Surface | None:
        """None until it has arrived. The first request starts the download."""
        if name not in self._images:
            self._images[name] = None
            self._loading[name] = self._pool.submit(self._download, self._url_of(name), name)
        return self._images[name]

    def collect(self) -> bool:
        """Take in the downloads that have ended. True if there were any."""
        ended = [name for name, download in self._loading.items() if download.done()]
        for name in ended:
            try:
                self._images[name] = self._loading.pop(name).result()
            except (OSError, ValueError, HTTPException, pygame.error) as error:
                logger.warning("cannot load the sprite %r: %s", name, error)
                if isinstance(error, HTTPError):
                    error.close()
        return bool(ended)

    def retry(self) -> None:
        """Forget the failures, as the server may have been away, and all of another world's."""
        if self._folder != (folder := self._url_of("")):
            self._folder, self._images, self._loading = folder, {}, {}
        for name, image in list(self._images.items()):
            if image is None and name not in self._loading:
                del self._images[name]

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _download(self, url: str, name: str) -> Surface:
        with urlopen(url, timeout=TIMEOUT, context=self._ssl) as response:
            image = pygame.image.load(BytesIO(response.read(MAX_BYTES)), name)
        # `convert_alpha` would need a window.
        return pygame.image.frombytes(pygame.image.tobytes(image, "RGBA"), image.size, "RGBA")
