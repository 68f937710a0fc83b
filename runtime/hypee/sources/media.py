"""Cameras and other streams on the network, through FFmpeg."""

import time
from collections.abc import Callable, Iterator
from itertools import chain, pairwise
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult

import av
from av.container import InputContainer

from hypee.errors import HypeeError
from hypee.sources import rtsp
from hypee.sources.connecting import (
    CLOSED,
    OPENING_SECONDS,
    DeadEndError,
    Server,
    UnsuitedError,
    Way,
    explained,
)
from hypee.sources.continuity import History, checked_by_clock
from hypee.sources.decoding import Decoder
from hypee.sources.pieces import (
    PIECE_SECONDS,
    STALL_SECONDS,
    BreakError,
    InterruptionError,
    Pieces,
    RefusalError,
    no_audio_for,
)
from hypee.sources.selection import Selection
from hypee.sources.web import WebWays

SHORTEST_WAIT_SECONDS = 0.005
MOST_FRUITLESS_DOWNLOADS = 5
PLAYLIST_SLACK_SECONDS = 3.0  # by which its sound may be shorter than it says
# A file whose server states no size comes this much faster than it plays, and the same each time.
DOWNLOAD_SPEED, SHORTEST_DOWNLOAD_SECONDS = 2, 1.0
LONGEST_BURST_SECONDS = 10.0  # with which a live stream begins
METADATA_BYTES = 2**16  # what may follow a WAV's audio


class Stream:
    """One URL, across its connections."""

    def __init__(self, url: SplitResult, ca_file: Path | None, selection: Selection) -> None:
        self._server, self._selection = Server(url, ca_file), selection
        self._is_camera = url.scheme.startswith("rtsp")
        self._ways = rtsp.ways_of(self._server) if self._is_camera else WebWays().of(self._server)
        self._last_way: Way | None = None
        self._history, self._fruitless = History(), 0
        self._has_packets = self._is_finite = False  # of the latest connection
        self._read = 0  # bytes, to the end of the latest packet

    def pieces(self, on_stall: Callable[[], None]) -> Pieces:
        """They end only if the URL is a recording, and it was read through."""
        try:
            for piece in self._by_any_way(on_stall):
                self._fruitless = 0
                yield piece
        except BreakError as error:
            self._fruitless += self._is_finite
            if self._fruitless > MOST_FRUITLESS_DOWNLOADS:
                raise HypeeError(f"its download keeps breaking off: {error}") from None
            raise

    def _by_any_way(self, on_stall: Callable[[], None]) -> Pieces:
        ways, self._last_way = sorted(self._ways, key=lambda way: way != self._last_way), None
        errors, began = list[InterruptionError](), time.monotonic()
        for way in ways:
            if time.monotonic() - began >= OPENING_SECONDS:
                on_stall()
            self._has_packets, self._is_finite = False, True
            try:
                return (yield from self._by(way))
            except InterruptionError as error:
                if self._has_packets:
                    self._last_way = way
                if self._has_packets or not self._may_depend_on_way(error):
                    raise
                errors.append(error)
        raise next((e for e in errors if not isinstance(e, UnsuitedError)), errors[-1])

    def _may_depend_on_way(self, error: InterruptionError) -> bool:
        is_final = isinstance(error, DeadEndError | RefusalError)
        return not is_final if self._is_camera else isinstance(error, UnsuitedError)

    def _by(self, way: Way) -> Pieces:
        try:
            with way(self._server) as container:
                is_playlist = container.format.name == "hls"
                self._is_finite = bool(container.duration if is_playlist else container.size)
                if is_playlist or self._is_finite:
                    yield from self._recorded(container, is_playlist)
                elif self._is_camera:
                    yield from checked_by_clock(self._live(container, way))
                else:
                    yield from checked_by_clock(self._unsized(container))
        except av.FFmpegError as error:
            raise explained(error) from None

    def _live(self, container: InputContainer, way: Way) -> Pieces:
        decoder, packets = Decoder(container, self._selection, PIECE_SECONDS), container.demux()
        if self._selection.track is None and len(container.streams.audio) > 1:
            first = next((p for p in packets if p.stream and rtsp.is_sound(p.stream)), None)
            if first is not None:
                track = rtsp.microphone_track(container, first.stream_index)
                decoder = Decoder(container, self._selection._replace(track=track), PIECE_SECONDS)
                packets = chain([first], packets)
        may_rest = not (isinstance(way, rtsp.Request) and way.may_overflow)
        yield from self._decoded(decoder, packets, STALL_SECONDS, may_rest=may_rest)
        raise InterruptionError(CLOSED)

    def _unsized(self, container: InputContainer) -> Pieces:
        """Of a live stream, or of a file, which ends once the server has only repeated it."""
        decoder, history = Decoder(container, self._selection, PIECE_SECONDS), self._history
        history.rewind(is_finite=True, is_playlist=False)
        began, is_first = time.monotonic(), True

        def lead() -> float:
            return decoder.decoded_seconds - DOWNLOAD_SPEED * (time.monotonic() - began)

        try:
            for piece in self._decoded(decoder, container.demux(), STALL_SECONDS, history):
                yield piece._replace(resumes=history.resumes) if is_first else piece
                is_first = False
                if lead() < -STALL_SECONDS:
                    history.forget()
            raise InterruptionError(CLOSED)
        except InterruptionError as error:
            if lead() < SHORTEST_DOWNLOAD_SECONDS:
                history.forget()
            elif is_first and history.is_through and str(error) == CLOSED:
                return
            elif lead() > LONGEST_BURST_SECONDS and not isinstance(error, RefusalError):
                raise BreakError(*error.args) from None
            raise

    def _recorded(self, container: InputContainer, is_playlist: bool) -> Pieces:
        """Of a file or a playlist, from where the last connection broke off."""
        decoder = Decoder(container, self._selection, PIECE_SECONDS)
        self._history.rewind(is_finite=self._is_finite, is_playlist=is_playlist)
        # Each waits for the next, since the last before a break may be a part of one.
        packets = (
            packet for packet, _ in pairwise(chain(container.demux(), [None])) if packet is not None
        )
        patience, lost = float(container.read_timeout or STALL_SECONDS), 0.0
        try:
            for number, piece in enumerate(
                self._decoded(decoder, packets, patience, self._history)
            ):
                lost += piece.lost_seconds
                yield piece if number else piece._replace(resumes=self._history.resumes)
        except InterruptionError as error:
            if isinstance(error, RefusalError) or not self._has_packets:
                raise
            raise BreakError(*error.args) from None
        if not self._is_finite:
            raise BreakError("its playlist cannot be read")
        if not decoder.decoded_seconds:
            raise RefusalError(_undecodable(decoder))
        missing = (container.duration or 0) / av.time_base - decoder.decoded_seconds - lost
        if is_playlist and missing > PLAYLIST_SLACK_SECONDS:  # FFmpeg skips segments that fail
            raise BreakError("segments are missing")
        if container.format.name == "wav" and (container.size or 0) - self._read > METADATA_BYTES:
            raise HypeeError("it goes on past the length in its header; save it, and name the file")

    def _decoded(
        self,
        decoder: Decoder,
        packets: "Iterator[av.Packet[Any]]",
        patience: float,
        history: History | None = None,
        *,
        may_rest: bool = True,
    ) -> Pieces:
        heard_at, seconds, had_to_wait, undecoded = time.monotonic(), 0.0, False, 0
        try:
            for packet in packets:
                waited = time.monotonic() - heard_at
                # Some formats take a time-out for the end, and a picture can go on without sound.
                if waited >= patience:
                    raise TimeoutError
                pieces = decoder.decode(packet)
                if packet.size and packet.stream_index == decoder.stream.index:
                    self._has_packets, undecoded = True, undecoded + 1
                    had_to_wait |= may_rest and waited > SHORTEST_WAIT_SECONDS
                    self._read = (packet.pos or 0) + packet.size
                    if history and not history.is_new(packet):
                        list(chain(pieces, decoder.rest()))  # a codec needs what came before
                for piece in pieces:
                    yield piece
                    if had_to_wait:  # let the next packets gather, and wake once for all
                        time.sleep(0.8 * PIECE_SECONDS)
                    had_to_wait = False
                if decoder.decoded_seconds > seconds:
                    heard_at, seconds, undecoded = time.monotonic(), decoder.decoded_seconds, 0
        except (av.ExitError, TimeoutError):
            cause = InterruptionError(
                _undecodable(decoder) if undecoded > 1 else no_audio_for(patience)
            )
        except av.FFmpegError as error:
            cause = explained(error)
        except InterruptionError as error:
            cause = error
        except HypeeError as error:
            raise RefusalError(str(error)) from None
        else:
            return (yield from decoder.rest())
        yield from decoder.rest()
        raise cause


def _undecodable(decoder: Decoder) -> str:
    return f"its {decoder.stream.codec_context.name} audio arrives, but cannot be decoded"
