"""Plays a tree's voices with pygame's mixer, which only a game that has sound starts."""

import logging
from collections.abc import Callable, Sequence
from functools import cached_property
from io import BytesIO

import pygame
from pygame import mixer

from ..ui.sounds import LATEST, MAX_VOICES, Voice

logger = logging.getLogger("thinkwheel_client")


def decode_sound(data: bytes, name: str) -> mixer.Sound:
    return mixer.Sound(BytesIO(data))


class Speaker:
    def __init__(
        self, sound: Callable[[str], mixer.Sound | None], now: Callable[[], float]
    ) -> None:
        self._sound, self._now = sound, now
        self._playing: dict[int, tuple[Voice, mixer.Channel]] = {}
        self._loading: list[tuple[Voice, float]] = []  # with when each would be too late

    def play(self, voices: Sequence[Voice]) -> None:
        """Take one frame's voices."""
        listed, now = {voice.id: voice for voice in voices}, self._now()
        for voice, channel in list(self._playing.values()):
            if voice.id in listed:
                _mix(channel, listed.pop(voice.id))
            elif voice.loop or not channel.get_busy():
                self._playing.pop(voice.id)[1].stop()
        wanted, self._loading = self._loading + [(v, now + LATEST) for v in listed.values()], []
        for voice, deadline in wanted:
            if now <= deadline and self._has_device and not self._start(voice) and not voice.loop:
                self._loading.append((voice, deadline))

    def stop(self) -> None:
        while self._playing and mixer.get_init():
            self._playing.popitem()[1][1].stop()
        self._playing, self._loading = {}, []

    def _start(self, voice: Voice) -> bool:
        sound = self._sound(voice.name)
        taken = [channel.id for _, channel in self._playing.values()]
        channel = self._free_channel(taken)
        if sound is None or channel is None:
            return False
        channel.play(sound, loops=-1 if voice.loop else 0)
        _mix(channel, voice)
        self._playing[voice.id] = voice, channel
        return True

    def _free_channel(self, taken: list[int]) -> mixer.Channel | None:
        """Not one that has just ended, which the next frame would take for its old voice."""
        channels = (mixer.Channel(n) for n in range(mixer.get_num_channels()) if n not in taken)
        return next((channel for channel in channels if not channel.get_busy()), None)

    @cached_property
    def _has_device(self) -> bool:
        try:
            mixer.init()
        except (pygame.error, NotImplementedError) as error:
            logger.warning("there will be no sound: %s", error)
            return False
        mixer.set_num_channels(max(mixer.get_num_channels(), 2 * MAX_VOICES))
        return True


def _mix(channel: mixer.Channel, voice: Voice) -> None:
    channel.set_volume(voice.volume * min(1, 1 - voice.pan), voice.volume * min(1, 1 + voice.pan))
