"""The ways to open what a web server holds: a stream, a file or an HLS playlist."""

import io
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import av
from av.container import InputContainer

from hypee.sources.connecting import (
    UNDECODABLE,
    Server,
    SilenceError,
    UnsuitedError,
    Way,
    explained,
)
from hypee.sources.pieces import STALL_SECONDS, BreakError, RefusalError

LEAD_BYTES = 1024
SEGMENT_RETRIES = 2
USUAL_SEGMENT_SECONDS, LONGEST_SEGMENT_SECONDS = 10, 600
RESUMING = {"reconnect": "1", "reconnect_delay_max": "1"}  # where the server takes a Range


class _Download(io.RawIOBase):
    """A URL's bytes, fetched with the same passwords and certificates as its audio would be."""

    def __init__(self, server: Server, url: str | None = None, **options: str) -> None:
        self._container: InputContainer | None = None
        self._container = server.open(RESUMING | options, url=url, kind="data")
        self._packets, self.size = self._container.demux(), self._container.size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = bytes(next(self._packets, b""))  # a packet is 1 KiB at most
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        if self._container:
            self._container.close()
        super().close()


def _playlist(server: Server, lead: bytes) -> InputContainer:
    stated = re.search(rb"#EXT-X-TARGETDURATION:\s*(\d+)", lead)
    segment = min(int(stated[1]), LONGEST_SEGMENT_SECONDS) if stated else USUAL_SEGMENT_SECONDS
    # FFmpeg looks for a new segment when it is due, and then after each half of its length.
    patience = 1.5 * segment + STALL_SECONDS
    retrying = {"seg_max_retry": str(SEGMENT_RETRIES)}
    open_playlist = partial(server.open, retrying, (patience, patience), kind="hls")

    # FFmpeg forgets which certificates are trusted when it fetches the segments itself.
    def fetch(url: str, _: int, options: dict[str, str]) -> io.BufferedIOBase:
        for _try in range(1 + SEGMENT_RETRIES):
            with suppress(av.FFmpegError):
                return io.BufferedReader(_Download(server, url, **options))
        return io.BytesIO()  # the next segment's time stamps show the gap

    if server.ca_file:
        return open_playlist(fetch=fetch)
    try:
        return open_playlist()
    except av.InvalidDataError:
        return open_playlist(fetch=fetch)


@contextmanager
def _saved(lead: bytes, rest: io.BufferedIOBase, size: int | None) -> Iterator[InputContainer]:
    """An MP4 whose index comes last, from a server that cannot go back from there."""
    with tempfile.TemporaryFile() as file:
        file.write(lead)
        try:
            while more := rest.read1():
                file.write(more)
        except av.FFmpegError as error:
            if size:  # otherwise the end looks just the same
                raise BreakError(*explained(error).args) from None
        file.seek(0)
        with av.open(file, "r", "mov", {"protocol_whitelist": "none"}) as container:
            yield container


class WebWays:
    def __init__(self) -> None:
        self._is_mp4 = False

    def of(self, server: Server) -> list[Way]:
        if server.url.path.endswith(".m3u8"):
            return [self._by_kind, self._directly]
        return [self._directly, self._by_kind]

    def _directly(self, server: Server) -> InputContainer:
        try:
            container = server.open(RESUMING)
        except SilenceError as error:  # a long MP4 can take longer than that
            raise UnsuitedError(*error.args) from None
        self._is_mp4 = "mp4" in container.format.name
        if container.format.name == "hls":
            container.close()
            raise UnsuitedError("its playlist cannot be read")
        return container

    @contextmanager
    def _by_kind(self, server: Server) -> Iterator[InputContainer]:
        with io.BufferedReader(download := _Download(server)) as content:
            lead = content.read(LEAD_BYTES)
            if lead[4:8] == b"ftyp" and (download.size or self._is_mp4):
                with _saved(lead, content, download.size) as container:
                    yield container
                return
        if b"#EXTM3U" not in lead:
            raise (RefusalError if download.size else UnsuitedError)(UNDECODABLE)
        with _playlist(server, lead) as container:
            yield container
