"""The ways in which RTSP cameras want to be asked for their sound."""

import errno
import time
from dataclasses import dataclass

import av
from av.container import InputContainer
from av.stream import Discard, Stream

from hypee.sources.connecting import OPENING_SECONDS, Server, SilenceError, UnsuitedError, Way
from hypee.sources.pieces import STALL_SECONDS, InterruptionError, RefusalError, no_audio_for

BRIEF_SECONDS = 3.0  # for a way that has another after it, since no sound is heard meanwhile


@dataclass(frozen=True)
class Request:
    transport: str
    has_picture: bool

    @property
    def may_overflow(self) -> bool:
        """Whether the system drops its packets if they are not read at once."""
        return self.has_picture and self.transport != "tcp"

    def __call__(self, server: Server) -> InputContainer:
        if not self.has_picture:
            try:
                return self._open(server, {"allowed_media_types": "audio"}, BRIEF_SECONDS)
            except SilenceError:  # it is slow to answer at all
                return self._open(server, {"allowed_media_types": "audio"}, OPENING_SECONDS)
        # MPEG-TS lists its tracks only now and then.
        options = {"analyzeduration": "1500000", "max_probe_packets": "100"}
        container = self._open(server, options, OPENING_SECONDS)
        for picture in container.streams.video:
            picture.discard = Discard.all
        return container

    def _open(self, server: Server, options: dict[str, str], seconds: float) -> InputContainer:
        began, options = time.monotonic(), options | {"rtsp_transport": self.transport}
        try:
            container = server.open(options, (seconds, STALL_SECONDS))
        except av.FFmpegError as error:
            if isinstance(error, av.InvalidDataError) or error.errno == errno.EPROTONOSUPPORT:
                raise UnsuitedError("it sets up no RTSP stream, over TCP or UDP") from None
            raise
        streams, is_late = container.streams, time.monotonic() - began >= seconds
        is_silent = is_late and container.start_time is None
        if any(map(is_sound, streams)) and not is_silent:
            return container
        may_have_sound = streams.audio or not len(streams)
        container.close()
        if may_have_sound if is_silent else not self.has_picture:
            raise InterruptionError(no_audio_for())
        raise RefusalError("it has no sound track that can be decoded")


def ways_of(server: Server) -> list[Way]:
    """The cheapest first. Some cameras send sound only with their picture, or within it."""
    transports = ("tcp",) if server.url.scheme == "rtsps" else ("tcp", "udp+udp_multicast")
    return [Request(transport, picture) for transport in transports for picture in (False, True)]


def is_sound(track: Stream) -> bool:
    return track.type == "audio" and track.codec_context is not None


def microphone_track(container: InputContainer, heard_index: int) -> int:
    """The number of the first track that sends, since that of a camera's speaker does not."""
    return next(
        number
        for number, track in enumerate(container.streams.audio, start=1)
        if track.index == heard_index or (is_sound(track) and track.start_time is not None)
    )
