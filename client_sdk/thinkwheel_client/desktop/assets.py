"""Images or sounds from the server's assets folder, fetched without holding up a frame."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from http.client import HTTPException
from io import BytesIO
from ssl import SSLContext
from typing import Generic, TypeVar
from urllib.error import HTTPError
from urllib.request import urlopen

import pygame
from pygame import Surface

logger = logging.getLogger("thinkwheel_client")

T = TypeVar("T")

MAX_BYTES = 16 * 1024 * 1024
TIMEOUT = 10
DOWNLOADS_AT_ONCE = 4


class Assets(Generic[T]):
    def __init__(
        self,
        kind: str,
        decode: Callable[[bytes, str], T],
        url_of: Callable[[str], str],
        ssl: SSLContext | None,
    ) -> None:
        self._kind, self._decode, self._url_of, self._ssl = kind, decode, url_of, ssl
        self._folder = url_of("")
        self._files: dict[str, T | None] = {}
        self._loading: dict[str, Future[T]] = {}
        self._pool = ThreadPoolExecutor(DOWNLOADS_AT_ONCE)

    @property
    def are_loading(self) -> bool:
        return bool(self._loading)

    def get(self, name: str) -> T | None:
        """None until it has arrived. The first request starts the download."""
        if name not in self._files:
            self._files[name] = None
            self._loading[name] = self._pool.submit(self._download, self._url_of(name), name)
        return self._files[name]

    def collect(self) -> bool:
        """Take in the downloads that have ended. True if there were any."""
        ended = [name for name, download in self._loading.items() if download.done()]
        for name in ended:
            try:
                self._files[name] = self._loading.pop(name).result()
            except (OSError, ValueError, HTTPException, pygame.error) as error:
                logger.warning("cannot load the %s %r: %s", self._kind, name, error)
                if isinstance(error, HTTPError):
                    error.close()
        return bool(ended)

    def retry(self) -> None:
        """Forget the failures, as the server may have been away, and all of another world's."""
        if self._folder != (folder := self._url_of("")):
            self._folder, self._files, self._loading = folder, {}, {}
        for name, file in list(self._files.items()):
            if file is None and name not in self._loading:
                del self._files[name]

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _download(self, url: str, name: str) -> T:
        with urlopen(url, timeout=TIMEOUT, context=self._ssl) as response:
            return self._decode(response.read(MAX_BYTES), name)


def decode_image(data: bytes, name: str) -> Surface:
    image = pygame.image.load(BytesIO(data), name)
    # `convert_alpha` would need a window.
    return pygame.image.frombytes(pygame.image.tobytes(image, "RGBA"), image.size, "RGBA")
