"""From the packets of a file or a stream to samples, through FFmpeg."""

import io
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import av
import av.container
from av.stream import Disposition

from hypee.samples import check_rate
from hypee.sources.headers import WAV_HEADER
from hypee.sources.pieces import InterruptionError, Piece, RefusalError
from hypee.sources.selection import Mixer, Selection, lacking

JITTER_SECONDS = 0.25  # time stamps that stray this little are no gap
LONGEST_GAP_SECONDS = 3600  # a larger jump is a clock that was set
# Containers in which a track can change its codec, or give way to another, at any packet.
BROADCAST_FORMATS = ("mpegts", "mpeg", "hls", "rtsp")
BARE_FORMATS = ("aac", "loas", "mp3", "ac3", "eac3")  # each packet describes itself
UNTIMED_FORMATS = (*BARE_FORMATS, "amr")
PACKETS_TO_NAME_A_CODEC, PACKETS_TO_TAKE_OVER = 12, 100
CHECKED_CODECS = ("flac", "wavpack")  # their damage would otherwise decode, as loud noise


class ChangeError(InterruptionError):
    """The format changed in a way that takes opening the stream again."""


def _sound_of(container: av.container.InputContainer, number: int | None) -> av.AudioStream:
    """The track of that number, or else the one that a player would pick."""
    tracks = list(container.streams.audio)
    if number is not None and tracks:
        if number > len(tracks):
            raise RefusalError(lacking("track", number, len(tracks)))
        tracks = [tracks[number - 1]]
    for stream in sorted(tracks, key=lambda track: not track.disposition & Disposition.default):
        if stream.codec_context is not None:
            return stream
    raise RefusalError("it has no sound track that can be decoded")


def _codec_of(packets: "list[av.Packet[Any]]") -> str | None:
    data = io.BytesIO(b"".join(map(bytes, packets)))
    options = {"format_whitelist": ",".join(BARE_FORMATS)}
    with suppress(av.FFmpegError), av.open(data, "r", options=options) as bare:
        return bare.streams.audio[0].codec_context.name
    return None


class Decoder:
    """Gathers one track's frames into pieces, each with the rate and channels of its own frames.

    A gap in the time stamps is lost audio. Where there are none, packets that fail are.
    """

    def __init__(
        self,
        container: av.container.InputContainer,
        selection: Selection,
        piece_seconds: float,
    ) -> None:
        self._use(_sound_of(container, selection.track))
        self.decoded_seconds, self.bad_packets = 0.0, 0
        self.due: float | None = None  # the time stamp that the next frame should have
        self._piece_seconds, kind = piece_seconds, container.format.name
        # Where packets bring no stamp, FFmpeg counts one out, at the rate that it first met.
        self._trusts_stamps = kind not in UNTIMED_FORMATS
        self._has_sparse_stamps = kind in ("mpegts", "mpeg", "hls")
        self._mixer, self._gathered, self._lost = Mixer(selection.channel), av.AudioFifo(), 0.0
        self._form: object = None
        self._is_wav = kind == "wav"
        self._is_broadcast = kind in BROADCAST_FORMATS
        self._may_change_track = self._is_broadcast and selection.track is None
        self._failed: list[av.Packet[Any]] = []  # in a row
        # Other tracks' packets since the last of this one's, and the tracks that play beside it.
        self._newcomers: dict[int, list[av.Packet[Any]]] = defaultdict(list)
        self._rivals = set[int]()

    def _use(self, stream: av.AudioStream) -> None:
        self.stream, self._index, self._codec = stream, stream.index, stream.codec_context
        if not self._codec.is_open:
            self._codec.thread_count = 1
            if self._codec.name in CHECKED_CODECS:
                self._codec.options = {"err_detect": "crccheck+explode"}

    def decode(self, packet: "av.Packet[Any]") -> Iterator[Piece]:
        """Takes the packets of all streams."""
        if packet.stream_index != self._index:
            if self._may_change_track and packet.stream_index not in self._rivals:
                yield from self._take_over(packet)
            return
        if self._newcomers:
            self._rivals |= self._newcomers.keys()
            self._newcomers.clear()
        if self._is_wav and packet.size and WAV_HEADER.search(memoryview(packet)):
            raise ChangeError("a new WAV header began")
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            yield from self._fail(packet)
            return
        self._failed.clear()
        is_stamped = self._trusts_stamps and not (self._has_sparse_stamps and packet.pos is None)
        for frame in frames:
            stamp, rate = frame.time if is_stamped else None, frame.rate
            late = 0.0 if stamp is None or self.due is None else stamp - self.due
            is_gap = JITTER_SECONDS < late < LONGEST_GAP_SECONDS
            if (form := (rate, frame.format.name, frame.layout.name)) != self._form or is_gap:
                yield from self.rest()
                self._gathered, self._form = av.AudioFifo(), form
                self._lost += late * is_gap
                check_rate(rate)
            if self.due is None or abs(late) > JITTER_SECONDS:
                self.due = stamp
                # Stamps that come straight back were wrong to leave.
                self._lost = max(0.0, self._lost + min(late, 0.0))
            seconds = frame.samples / rate
            self.due = None if self.due is None else self.due + seconds
            self.decoded_seconds += seconds
            frame.pts = None
            self._gathered.write(frame)
            if self._gathered.samples >= self._piece_seconds * rate:
                yield from self.rest()

    def _fail(self, packet: "av.Packet[Any]") -> Iterator[Piece]:
        self.bad_packets += 1
        if not self._trusts_stamps and packet.duration:
            yield from self.skip(float(packet.duration * packet.time_base))
        if self._is_broadcast:
            self._failed.append(packet)
        if len(self._failed) == PACKETS_TO_NAME_A_CODEC:
            failed, self._failed = self._failed, []
            if (name := _codec_of(failed)) and name != self._codec.name:
                self._codec = av.CodecContext.create(name, "r")  # type: ignore[assignment]
                self.bad_packets, self._lost = self.bad_packets - len(failed), 0.0
                for again in failed:
                    yield from self.decode(again)

    def _take_over(self, packet: "av.Packet[Any]") -> Iterator[Piece]:
        """Follow a track that begins where this one ended."""
        stream = packet.stream
        if isinstance(stream, av.AudioStream) and stream.codec_context and self.decoded_seconds:
            self._newcomers[stream.index].append(packet)
            if len(self._newcomers[stream.index]) == PACKETS_TO_TAKE_OVER:
                self._use(stream)
                for held in self._newcomers.pop(stream.index):
                    yield from self.decode(held)
        else:
            self._rivals.add(packet.stream_index)

    def skip(self, seconds: float) -> Iterator[Piece]:
        """Count that much as lost here."""
        yield from self.rest()
        self._lost += seconds

    def rest(self) -> Iterator[Piece]:
        """What has been gathered and not yet given."""
        if frame := self._gathered.read():
            rows = frame.to_ndarray()
            frames = rows.T.copy() if frame.format.is_planar else rows.reshape(frame.samples, -1)
            lost, self._lost = self._lost, 0.0
            yield Piece(self._mixer.mix(frames, frame.rate), frame.rate, lost)
