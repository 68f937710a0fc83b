"""What FFmpeg decodes: M4A, video, and cameras' streams."""

import errno
import os
import ssl
import time
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

import av
import av.container
import numpy as np
from av.stream import Disposition

from hypee import _core
from hypee.arrays import Floats
from hypee.errors import HypeeError
from hypee.samples import BLOCK_SAMPLES, Converter, check_rate
from hypee.sources.pieces import (
    PIECE_SECONDS,
    STALL_SECONDS,
    InterruptionError,
    Piece,
    Pieces,
    RefusalError,
)

# Containers that hold their own media. A playlist could make FFmpeg open other files, or a socket.
FILE_FORMATS = "mov,matroska,avi,asf,flv,mpeg,mpegts,aac,ac3,eac3,amr,wv,ogg,mp3,flac,caf,wav"
NETWORK_PROTOCOLS = "rtsp,rtsps,rtp,udp,tcp,tls,http,https,crypto"
SHORTEST_WAIT_SECONDS = 0.005
JITTER_SECONDS = 0.25  # time stamps that stray this little are no gap
LONGEST_GAP_SECONDS = 3600  # a larger jump is a clock that was set


class _Decoder:
    """Gathers frames into pieces, and tells from their time stamps what was lost."""

    def __init__(self, piece_seconds: float) -> None:
        self._piece_seconds, self._downmix = piece_seconds, _core.Downmix()
        self._gathered, self._lost = av.AudioFifo(), 0.0
        self._form: object = None
        self.due: float | None = None  # the time stamp that the next frame should have

    def decode(self, packet: "av.Packet[av.AudioStream]") -> Iterator[Piece]:
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            return  # the next time stamp shows the gap
        for frame in frames:
            stamp, rate = frame.time, frame.rate
            late = 0.0 if stamp is None or self.due is None else stamp - self.due
            is_gap = JITTER_SECONDS < late < LONGEST_GAP_SECONDS
            if (form := (rate, frame.format.name, frame.layout.name)) != self._form or is_gap:
                yield from self.rest()
                self._gathered, self._form = av.AudioFifo(), form
                self._lost += late * is_gap
            if self.due is None or abs(late) > JITTER_SECONDS:
                self.due = stamp or 0.0
            self.due += frame.samples / rate
            frame.pts = None
            self._gathered.write(frame)
            if self._gathered.samples >= self._piece_seconds * rate:
                yield from self.rest()

    def rest(self) -> Iterator[Piece]:
        if frame := self._gathered.read():
            rows = frame.to_ndarray()
            frames = rows.T.copy() if frame.format.is_planar else rows.reshape(frame.samples, -1)
            lost, self._lost = self._lost, 0.0
            yield Piece(self._downmix.mix(frames), check_rate(frame.rate), lost)


def _sound_of(container: av.container.InputContainer) -> av.AudioStream:
    """The track that a player would pick."""
    tracks = container.streams.audio
    for stream in sorted(tracks, key=lambda track: not track.disposition & Disposition.default):
        if stream.codec_context is not None:
            stream.codec_context.thread_count = 1
            return stream
    raise RefusalError("it has no sound track that can be decoded")


class MediaFile:
    """Its errors do not name the file. `refusal` is the one for a file that it cannot open."""

    def __init__(self, file: BinaryIO, refusal: str) -> None:
        options = {"format_whitelist": FILE_FORMATS, "protocol_whitelist": "none"}
        options["ignore_length"] = "1"  # a WAV only comes here if its header is wrong
        try:
            self._container = av.open(file, "r", options=options)
        except av.FFmpegError as error:
            raise HypeeError(refusal) from error
        try:
            self.sample_rate: int = _sound_of(self._container).codec_context.rate
        except RefusalError as error:
            self.close()
            raise ValueError(f"cannot be read as audio: {error}") from None
        self.seconds = (self._container.duration or 0) / av.time_base

    def close(self) -> None:
        self._container.close()

    def blocks(self) -> Iterator[Floats]:
        """Silence fills any gap, so that times match the picture's."""
        for rate, pieces in groupby(self._pieces(), lambda piece: piece.rate):
            converter = Converter(rate, self.sample_rate)
            for piece in pieces:
                for missing in range(round(piece.lost_seconds * rate), 0, -BLOCK_SAMPLES):
                    yield from converter.convert(np.zeros(min(missing, BLOCK_SAMPLES), np.float32))
                yield from converter.convert(piece.samples)
            yield converter.finish()

    def _pieces(self) -> Iterator[Piece]:
        decoder = _Decoder(BLOCK_SAMPLES / 2 / self.sample_rate)
        decoder.due = (self._container.start_time or 0) / av.time_base
        try:
            for packet in self._container.demux(_sound_of(self._container)):
                yield from decoder.decode(packet)
        except av.FFmpegError as error:
            yield from decoder.rest()
            raise ValueError(error.strerror) from error
        yield from decoder.rest()


def _connect(url: str, ca_file: Path | None) -> av.container.InputContainer:
    os.environ["no_proxy"] = "*"  # FFmpeg would otherwise go through a host that nobody named here
    trusted = ca_file or ssl.get_default_verify_paths().cafile
    options = {
        "protocol_whitelist": NETWORK_PROTOCOLS,
        "rtsp_flags": "prefer_tcp",
        "allowed_media_types": "audio",  # the camera then sends no picture
        "tls_verify": "1",
        # Audio is held back while FFmpeg studies the stream.
        "analyzeduration": "200000",
        "max_probe_packets": "1",
    } | ({"ca_file": str(trusted)} if trusted else {})
    timeouts = 2 * STALL_SECONDS, STALL_SECONDS
    return av.open(url, "r", options=options, timeout=timeouts)


def stream_pieces(url: str, ca_file: Path | None) -> Pieces:
    """They end only if the URL is a file of known size, and it was read through."""
    decoder, furthest, had_to_wait = _Decoder(PIECE_SECONDS), 0, False
    try:
        with _connect(url, ca_file) as container:
            wanted, heard_at = _sound_of(container).index, time.monotonic()
            for packet in container.demux():
                furthest = max(furthest, (packet.pos or 0) + packet.size)
                # Some formats take a time-out for the end, and a picture can go on without sound.
                if time.monotonic() - heard_at >= STALL_SECONDS:
                    raise TimeoutError
                if packet.stream_index == wanted:
                    had_to_wait |= time.monotonic() - heard_at > SHORTEST_WAIT_SECONDS
                    for piece in decoder.decode(packet):  # type: ignore[arg-type]
                        yield piece
                        if had_to_wait:  # let the next packets gather, and wake once for all
                            time.sleep(0.8 * PIECE_SECONDS)
                        had_to_wait = False
                    heard_at = time.monotonic()
            if container.size and container.size > 0 and decoder.due is None:
                raise RefusalError("it is a file whose audio cannot be streamed")
            if 0 < (container.size or 0) < 2 * furthest:
                yield from decoder.rest()
                return
        cause = "the connection was closed"
    # FFmpeg's own messages quote the URL, password and all.
    except (av.ExitError, TimeoutError):
        cause = f"no audio for {STALL_SECONDS:g} s"
    except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
        raise RefusalError("the user name or password is refused") from None
    except av.FFmpegError as error:
        is_closed = isinstance(error, EOFError) or error.errno == errno.EIO
        cause = "the connection was closed" if is_closed else error.strerror or "it failed"
        if is_closed and not furthest and url.startswith(("rtsps", "https")):
            cause += ", or its certificate is not trusted (see --ca-file)"
    except HypeeError as error:
        cause = str(error)
    yield from decoder.rest()
    raise InterruptionError(cause)
