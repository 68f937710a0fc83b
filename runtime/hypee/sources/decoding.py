"""From the packets of a file or a stream to samples, through FFmpeg."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, BinaryIO

import av
import av.container
import numpy as np
from av.stream import Disposition

from hypee.arrays import Floats
from hypee.errors import HypeeError
from hypee.samples import BLOCK_SAMPLES, Converter, check_rate
from hypee.sources.pieces import Piece, RefusalError
from hypee.sources.selection import Mixer, Selection, lacking

# Containers that hold their own media. A playlist could make FFmpeg open other files, or a socket.
FILE_FORMATS = "mov,matroska,avi,asf,flv,mpeg,mpegts,aac,ac3,eac3,amr,wv,ogg,mp3,flac,caf,wav"
JITTER_SECONDS = 0.25  # time stamps that stray this little are no gap
LONGEST_GAP_SECONDS = 3600  # a larger jump is a clock that was set


def _sound_of(container: av.container.InputContainer, number: int | None) -> av.AudioStream:
    """The track of that number, or else the one that a player would pick."""
    tracks = list(container.streams.audio)
    if number is not None and tracks:
        if number > len(tracks):
            raise RefusalError(lacking("track", number, len(tracks)))
        tracks = [tracks[number - 1]]
    for stream in sorted(tracks, key=lambda track: not track.disposition & Disposition.default):
        if stream.codec_context is not None:
            stream.codec_context.thread_count = 1
            return stream
    raise RefusalError("it has no sound track that can be decoded")


class Decoder:
    """Gathers frames into pieces, and tells from their time stamps what was lost."""

    def __init__(
        self, container: av.container.InputContainer, selection: Selection, piece_seconds: float
    ) -> None:
        self.stream = _sound_of(container, selection.track)
        self._piece_seconds, self._mixer = piece_seconds, Mixer(selection.channel)
        self.decoded_seconds, self.bad_packets = 0.0, 0
        self._gathered, self._lost = av.AudioFifo(), 0.0
        self._form: object = None
        self.due: float | None = None  # the time stamp that the next frame should have

    def decode(self, packet: "av.Packet[Any]") -> Iterator[Piece]:
        if packet.stream_index != self.stream.index:
            return
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            self.bad_packets += 1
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
            self.decoded_seconds += frame.samples / rate
            frame.pts = None
            self._gathered.write(frame)
            if self._gathered.samples >= self._piece_seconds * rate:
                yield from self.rest()

    def rest(self) -> Iterator[Piece]:
        if frame := self._gathered.read():
            rows = frame.to_ndarray()
            frames = rows.T.copy() if frame.format.is_planar else rows.reshape(frame.samples, -1)
            lost, self._lost = self._lost, 0.0
            yield Piece(self._mixer.mix(frames), check_rate(frame.rate), lost)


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
            self._decoder = Decoder(self._container, Selection(), 1.0)
            self.sample_rate: int = self._decoder.stream.codec_context.rate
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
        decoder = self._decoder
        decoder.due = (self._container.start_time or 0) / av.time_base
        try:
            for packet in self._container.demux(decoder.stream):
                yield from decoder.decode(packet)
        except av.FFmpegError as error:
            yield from decoder.rest()
            raise ValueError(error.strerror) from error
        yield from decoder.rest()
