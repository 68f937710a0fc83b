"""Sound cards, through PortAudio."""

import queue
import threading
from collections.abc import Iterator
from typing import Any

from hypee import _core
from hypee.arrays import Floats
from hypee.errors import HypeeError
from hypee.sources.pieces import PIECE_SECONDS, STALL_SECONDS, Piece, Pieces, RefusalError

try:
    import sounddevice
except OSError as error:
    raise HypeeError("microphones need PortAudio; run: sudo apt install libportaudio2") from error

# Sound servers and ALSA's plugins claim 32 channels or more, whatever is behind them.
MOST_REAL_CHANNELS = 16
BUFFER_SECONDS = 30

_lock, _listeners = threading.Lock(), 0


def _format_of(device: dict[str, Any]) -> tuple[int, int]:
    channels = device["max_input_channels"]
    return round(device["default_samplerate"]), channels if channels <= MOST_REAL_CHANNELS else 2


def device_rows() -> Iterator[list[str]]:
    for device in sounddevice.query_devices():
        if device["max_input_channels"]:
            rate, channels = _format_of(device)
            default = " (default)" * (device["index"] == sounddevice.default.device[0])
            yield [device["name"] + default, str(device["index"]), str(rate), str(channels)]


def _find(name: str) -> dict[str, Any]:
    try:
        device: dict[str, Any] = sounddevice.query_devices(
            int(name) if name.isdecimal() else name or None, "input"
        )
    except (ValueError, OverflowError, sounddevice.PortAudioError) as error:
        cause = "several microphones match" if "Multiple" in str(error) else "no such microphone"
        raise RefusalError(f"{cause if name else 'no microphone'}; see --list-devices") from error
    return device


def microphone_pieces(name: str) -> Pieces:
    """`name` is a device's number or part of its name, or empty for the default one."""
    global _listeners
    with _lock:
        if (
            not _listeners
        ):  # PortAudio sees a replugged device only as it starts, which ends all streams
            sounddevice._terminate()
            sounddevice._initialize()
        device = _find(name)
        _listeners += 1
    try:
        yield from _pieces(device)
    finally:
        with _lock:
            _listeners -= 1


def _pieces(device: dict[str, Any]) -> Pieces:
    rate, channels = _format_of(device)
    blocks = queue.Queue[tuple[Floats, float]](round(BUFFER_SECONDS / PIECE_SECONDS))
    downmix, lost = _core.Downmix(), 0.0

    def take(frames: Floats, count: int, _: object, status: Any) -> None:
        nonlocal lost
        lost += PIECE_SECONDS * status.input_overflow  # the driver does not say how much
        try:
            blocks.put_nowait((downmix.mix(frames), lost))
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
        finally:
            stream.close()
    except queue.Empty:
        raise RefusalError(f"no audio for {STALL_SECONDS:g} s") from None
    except sounddevice.PortAudioError as error:
        raise RefusalError(error.args[0]) from error
