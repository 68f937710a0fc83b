"""Sound cards, through PortAudio.

PortAudio looks for devices only as it starts, and starting it again ends all of its streams. So a
process listens to one microphone, and each further one gets a process that runs this module.
"""

import os
import pickle
import queue
import re
import subprocess
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from typing import Any

from hypee.arrays import Floats
from hypee.errors import HypeeError
from hypee.sources.pieces import (
    PIECE_SECONDS,
    STALL_SECONDS,
    InterruptionError,
    Piece,
    Pieces,
    RefusalError,
    no_audio_for,
)
from hypee.sources.selection import Mixer, Selection

try:
    import sounddevice
except OSError as error:
    raise HypeeError("microphones need PortAudio; run: sudo apt install libportaudio2") from error

# Sound servers and ALSA's plugins claim 32 channels or more, whatever is behind them.
MOST_REAL_CHANNELS = 16
BUFFER_SECONDS = 30

Device = dict[str, Any]
Identity = tuple[int, str]  # the driver's number, and the device's name
Capture = Generator[Identity | Piece, None, None]  # the device that was found, and then its audio


def _format_of(device: Device) -> tuple[int, int]:
    channels = device["max_input_channels"]
    return round(device["default_samplerate"]), channels if channels <= MOST_REAL_CHANNELS else 2


def _inputs() -> list[Device]:
    return [device for device in sounddevice.query_devices() if device["max_input_channels"]]


def _identity(device: Device) -> Identity:
    return device["hostapi"], device["name"]


def _product(identity: Identity) -> Identity:
    """Without ALSA's card number, which can change whenever it is plugged in."""
    return identity[0], re.sub(r"\(hw:\d+,", "(hw:,", identity[1])


def device_rows() -> Iterator[list[str]]:
    for device in _inputs():
        rate, channels = _format_of(device)
        default = " (default)" * (device["index"] == sounddevice.default.device[0])
        yield [device["name"] + default, str(device["index"]), str(rate), str(channels)]


class Microphone:
    """`query` is a device's number or part of its name, or empty for the default one.

    Numbers shift as devices come and go, so a number stays with the first device that had it.
    """

    def __init__(self, query: str, selection: Selection, *, has_own_process: bool) -> None:
        selection.check_single_track()
        self._query, self._channel = query, selection.channel
        self._has_own_process = has_own_process
        present = {str(device["index"]): _identity(device) for device in _inputs()}
        self._identity = present.pop(query.lstrip("0") or query[:1], None)
        self._others = set(present.values()) - {self._identity}

    def pieces(self, on_stall: Callable[[], None]) -> Pieces:
        capture = self._capture_apart() if self._has_own_process else self.capture(on_stall)
        with closing(capture):
            for news in capture:
                if isinstance(news, Piece):
                    yield news
                else:
                    self._identity = news

    def _numbered(self) -> Device:
        inputs = [device for device in _inputs() if _identity(device) not in self._others]
        if (wanted := self._identity) is None:
            found = [device for device in inputs if device["index"] == int(self._query)]
        else:
            found = [device for device in inputs if _product(_identity(device)) == _product(wanted)]
        if not found:
            missing = f"'{wanted[1]}' is unplugged or busy" if wanted else "no such microphone"
            raise RefusalError(f"{missing}; see --list-devices")
        return min(found, key=lambda device: _identity(device) != wanted)

    def _named(self) -> Device:
        try:
            device: Device = sounddevice.query_devices(self._query or None, "input")
        except (ValueError, sounddevice.PortAudioError) as error:
            missing = "no such microphone" if self._query else "no microphone"
            cause = "several microphones match" if "Multiple" in str(error) else missing
            raise RefusalError(f"{cause}; see --list-devices") from error
        return device

    def capture(self, on_stall: Callable[[], None]) -> Capture:
        sounddevice._terminate()
        sounddevice._initialize()
        device = self._numbered() if self._query.isdecimal() else self._named()
        yield _identity(device)
        yield from _pieces(device, self._channel, on_stall)

    def _capture_apart(self) -> Capture:
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        # In a session of its own, Ctrl-C does not reach it.
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True) as child:
            assert child.stdin
            assert child.stdout
            try:
                with child.stdin:
                    pickle.dump(self, child.stdin)
                while not isinstance(news := pickle.load(child.stdout), Exception):
                    yield news
                raise news
            except (EOFError, BrokenPipeError, pickle.UnpicklingError):
                raise InterruptionError("its driver crashed") from None
            finally:
                child.kill()


def _pieces(device: Device, channel: int | None, on_stall: Callable[[], None]) -> Pieces:
    rate, channels = _format_of(device)
    channels = min(max(channels, channel or 0), device["max_input_channels"])
    blocks = queue.Queue[tuple[Floats, float]](round(BUFFER_SECONDS / PIECE_SECONDS))
    mixer, lost = Mixer(channel), 0.0
    mixer.check(channels)

    def take(frames: Floats, count: int, _: object, status: Any) -> None:
        nonlocal lost
        lost += PIECE_SECONDS * status.input_overflow  # the driver does not say how much
        try:
            blocks.put_nowait((mixer.mix(frames, rate), lost))
            lost = 0
        except queue.Full:
            lost += count / rate

    try:
        stream = sounddevice.InputStream(
            rate,
            round(PIECE_SECONDS * rate),
            device["index"],
            channels,
            "float32",
            latency=2 * PIECE_SECONDS,
            callback=take,
        )
        try:
            stream.start()
            while True:
                samples, lost_before = blocks.get(timeout=STALL_SECONDS)
                yield Piece(samples, rate, lost_before)
        except queue.Empty:
            on_stall()  # now, since closing a device that is gone can hang
            raise RefusalError(no_audio_for()) from None
        finally:
            stream.close()
    except sounddevice.PortAudioError as error:
        raise RefusalError(error.args[0]) from error


def _serve() -> None:
    """Capture for the process that started this one, until that stops reading."""
    parent = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # drivers print

    def send(news: object) -> None:
        pickle.dump(news, parent)
        parent.flush()

    with suppress(BrokenPipeError):
        try:
            microphone = pickle.load(sys.stdin.buffer)
            for news in microphone.capture(lambda: send(RefusalError(no_audio_for()))):
                send(news)
        except (InterruptionError, HypeeError) as error:
            send(error)


if __name__ == "__main__":
    _serve()
