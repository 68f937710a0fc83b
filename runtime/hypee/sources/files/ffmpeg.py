"""What FFmpeg reads: compressed audio, and video."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, cast

import av

from hypee.errors import HypeeError
from hypee.sources.decoding import BARE_FORMATS, UNTIMED_FORMATS, ChangeError, Decoder
from hypee.sources.files.parts import (
    LARGEST_HARMLESS_REST,
    LENGTH_TOLERANCE,
    Fault,
    holds_more,
    is_unfinished_wav,
    size_of,
)
from hypee.sources.files.windows import PartWindow
from hypee.sources.headers import (
    HEADERS,
    LONGEST_HEADER,
    SEARCH_SIZE,
    TAGS,
    after_id3,
    find_header,
    ogg_pages,
    read_at,
)
from hypee.sources.pieces import Piece, RefusalError
from hypee.sources.selection import Selection

# These never pause, so a gap in their stamps is damage.
UNBROKEN_FORMATS = {"ogg", "flac", "wv", "ape", "mpeg", "mpegts"}
# These may keep an index or padding of any size behind the audio.
INDEXED_FORMATS = {"matroska", "avi", "asf", "flv", "mpeg", "mpegts"}
HEADERLESS_FORMATS = {*BARE_FORMATS, "mpeg", "mpegts"}
# Containers that hold their own media. A playlist could make FFmpeg open other files, or a socket.
FILE_FORMATS = {*UNTIMED_FORMATS, *UNBROKEN_FORMATS, *INDEXED_FORMATS, *HEADERS}
TRANSPORT_PACKETS = re.compile(rb"(?:G.{187}){3}G|(?:G.{191}){3}G|(?:G.{203}){3}G", re.S)
SURE_PROBE_SCORE = 50  # of 100
PIECE_SECONDS = 1.0
LARGEST_FRAMING = 1000  # bytes between two packets, in a container that is whole
LARGEST_LEAD = 10_000  # bytes of headers and padding before the first packet
LARGEST_OGG_PAGE, WIDEST_SAMPLE = 1 << 16, 4  # bytes
OPUS_RATES = (8_000, 12_000, 16_000, 24_000, 48_000)
MOST_ERRORS_IN_A_ROW = 1000
MOST_CUT_PACKETS = 2  # that fail at the end of a file which merely breaks off


def _container(
    source: PartWindow | BinaryIO, formats: Iterable[str], *, ignores_length: bool
) -> av.container.InputContainer:
    options = {
        "format_whitelist": ",".join(formats),
        "protocol_whitelist": "none",
        "ignore_length": str(int(ignores_length)),
        "fflags": "+sortdts",  # an AVI is then read by its index, which keeps its times
    }
    return av.open(cast(BinaryIO, source), "r", options=options)


def open_with_ffmpeg(
    file: BinaryIO,
    start: int,
    selection: Selection,
    *,
    suffix: str = "",
    stop: int | None = None,
    formats: Iterable[str] = FILE_FORMATS,
) -> "FfmpegPart | None":
    """None if it is not among the `formats`. A part that follows another must leave no doubt."""
    window = PartWindow(file, start, stop, suffix) if file.seekable() else None
    try:
        is_unfinished = window and is_unfinished_wav(file, start, window.stop)
        container = _container(window or file, formats, ignores_length=bool(is_unfinished))
    except (av.FFmpegError, OSError):
        return None
    tracks = container.streams.audio
    is_doubtful = start and container.probe_score < SURE_PROBE_SCORE
    if is_doubtful or (tracks and not any(t.codec_context for t in tracks)):
        container.close()
        return None
    try:
        return FfmpegPart(container, file, window, selection)
    except RefusalError as error:
        container.close()
        raise HypeeError(f"cannot be read as audio: {error}") from None


def _is_amr_frame(packet: "av.Packet[Any]") -> bool:
    """Any bytes would decode, but a frame's first has three bits of padding, and is never 0."""
    first = memoryview(packet)[0]
    return first != 0 and first & 0b1000_0011 == 0


class FfmpegPart:
    """Demuxers skip damage without a word, so it keeps account of the bytes that they pass over."""

    def __init__(
        self,
        container: av.container.InputContainer,
        file: BinaryIO,
        window: PartWindow | None,
        selection: Selection,
    ) -> None:
        self._container, self._file, self._window = container, file, window
        self.format = container.format.name.partition(",")[0]
        self.has_trailer = self.format in INDEXED_FORMATS
        self._is_timed = self.format not in UNTIMED_FORMATS
        self._decoder = Decoder(container, selection, PIECE_SECONDS)
        # Sound that starts after the picture does so in a player too.
        self._decoder.due = self._origin = (container.start_time or 0) / av.time_base
        self._first_pages = set[int]()
        self._lead = range(0)  # the longest stretch of bytes passed over before the first sound
        self.seconds, self.end = (
            (container.duration or 0) / av.time_base,
            window.start if window else 0,
        )
        if container.duration_estimation_method == "bitrate" and self.format != "wav":
            self.seconds = 0.0
        self._good_bytes, self._guessed_seconds, self._skipped_at = 0, 0.0, -float("inf")
        self._is_unread, self.original_rate = False, None
        if (codec := self._decoder.stream.codec_context).name == "opus":
            stated = int.from_bytes((codec.extradata or b"")[12:16], "little")
            self.original_rate = next((rate for rate in OPUS_RATES if rate >= stated > 0), None)

    def close(self) -> None:
        self._container.close()

    def pieces(self) -> Iterator[Piece | Fault]:
        is_first = True
        for news in self._decoded():
            if isinstance(news, Piece):
                if news.lost_seconds and self._is_timed and (self.format == "ogg" or not is_first):
                    since_skip = self._decoder.decoded_seconds - self._skipped_at
                    is_damage = self.format in UNBROKEN_FORMATS or since_skip < 3 * PIECE_SECONDS
                    yield Fault.LOST if is_damage else Fault.PAUSE
                is_first = False
            yield news
        if fault := self._ending():
            yield fault

    def _ending(self) -> Fault | None:
        window = self._window
        stop = (window.stop or size_of(self._file)) if window else self.end
        if not self._decoder.decoded_seconds:
            rest, self.end = stop - self.end, max(stop, self.end)  # or it would be opened again
            return Fault.UNREAD if rest > LARGEST_HARMLESS_REST else None
        if self._is_unread:
            return Fault.UNREAD
        if self._has_lost_its_start():
            return Fault.SKIPPED
        if self._is_short():
            if stop - self.end > LARGEST_HARMLESS_REST:
                return Fault.UNREAD
            return Fault.MISSING if self.format in ("mov", "flac") else Fault.SHORT
        if self.format == "mov" and window:
            # Cameras append notes of their own. Only in fragments could that be unread audio.
            self.has_trailer = b"mvex" not in read_at(self._file, window.start, SEARCH_SIZE // 16)
            self.end = window.stop or self.end
        elif self.format == "mpegts" and stop - self.end > LARGEST_HARMLESS_REST:
            self.has_trailer = not self._is_foreign((self.end + stop) // 2)
        elif self.format == "ogg" and 0 < (rest := stop - self.end) < LARGEST_OGG_PAGE:
            is_half_a_page = read_at(self._file, self.end, rest).count(b"OggS") == 1
            if is_half_a_page:
                self.end = stop
                return Fault.SHORT
        return None

    def _has_lost_its_start(self) -> bool:
        """A file that was cut from a longer one starts late too, but has no room for the rest."""
        if not self._window or self._window.start:
            return False
        if not self._is_timed:
            start, stop = max(self._lead.start, after_id3(self._file, 0)), self._lead.stop
            is_missed = stop - start > LARGEST_HARMLESS_REST and self._is_short()
            return is_missed or holds_more(self._file, start, stop)
        if self.format not in ("flac", "matroska", "asf", "flv") or self._origin < LENGTH_TOLERANCE:
            return False
        byte_rate = self._good_bytes / self._decoder.decoded_seconds
        return len(self._lead) > max(LARGEST_LEAD, self._origin * byte_rate / 2)

    def _is_short(self) -> bool:
        stream, container = self._decoder.stream, self._container
        if container.duration_estimation_method != "stream" or self.format in ("ogg", "wav"):
            return False  # the length was a guess, or that of a later part
        stated = self.seconds if len(container.streams) == 1 else 0.0
        if stream.duration and stream.time_base and self.format in ("mov", "flac", "mp3"):
            stated = float(stream.duration * stream.time_base)
        return (self._decoder.due or 0) + self._guessed_seconds < stated - LENGTH_TOLERANCE

    def _decoded(self) -> Iterator[Piece | Fault]:
        decoder, excused = self._decoder, 0
        for packet, start, end in self._packets():
            before = decoder.decoded_seconds, decoder.bad_packets
            if self.format == "ogg" and len(self._first_pages) < 2:
                self._find_origin(packet, start)
            if not self._is_timed:
                packet.duration = 0  # a bad one counts by its size instead
                if self.format == "amr" and packet.size and not _is_amr_frame(packet):
                    continue
            try:
                yield from decoder.decode(packet)
            except ChangeError:
                break
            if decoder.bad_packets > before[1] or not packet.size:
                continue
            is_own = packet.stream_index == decoder.stream.index
            if not before[0]:  # a recording of a stream may begin within a packet
                excused = decoder.bad_packets
                self._lead = max(self._lead, range(self.end, start), key=len)
            elif is_own and not self._is_timed:
                yield from self._guess_loss(packet, start)
            elif is_own and decoder.bad_packets > excused:
                excused, self._skipped_at = decoder.bad_packets, before[0]
                yield Fault.LOST
            elif self.has_trailer and start - self.end > LARGEST_FRAMING:
                self._skipped_at = before[0]
                if (
                    self.format == "mpegts"
                    and self._window
                    and self._is_foreign((self.end + start) // 2)
                ):
                    yield Fault.LOST
            self.end, self._good_bytes = max(self.end, end), self._good_bytes + packet.size
        yield from decoder.rest()
        self._is_unread |= self._is_timed and decoder.bad_packets - excused > MOST_CUT_PACKETS

    def _find_origin(self, packet: "av.Packet[Any]", start: int) -> None:
        """An Ogg whose stamps start late was recorded from a stream, unless pages are broken.

        FFmpeg counts the first page of Vorbis and FLAC from 0, so the second can show it too.
        """
        is_own = packet.stream_index == self._decoder.stream.index
        if not (self._window and is_own) or packet.pos is None or packet.pos in self._first_pages:
            return
        first_start, first_end = next(ogg_pages(self._file, self._window.start), (0, 0))
        if not self._first_pages and start > first_start:
            self._decoder.due = min(self._decoder.due or 0.0, 0.0)
        elif self._first_pages and start == first_end:
            self._decoder.due = None
        self._first_pages.add(packet.pos)

    def _is_foreign(self, place: int) -> bool:
        """Whether a transport stream holds something other than its packets there."""
        around = read_at(self._file, place - LARGEST_FRAMING // 2, LARGEST_FRAMING)
        return not TRANSPORT_PACKETS.search(around)

    def _guess_loss(self, packet: "av.Packet[Any]", start: int) -> Iterator[Piece | Fault]:
        """Without stamps, by the bytes since the last good packet, and the zeros that lead this."""
        zeros = packet.size - len(bytes(packet).lstrip(b"\0"))
        if (size := start + zeros - self.end) <= 0:
            return
        self._good_bytes -= zeros
        if not (self._window and read_at(self._file, self.end, 8).startswith(TAGS)):
            seconds = size * self._decoder.decoded_seconds / (self._good_bytes + packet.size)
            self._guessed_seconds += seconds
            yield from self._decoder.skip(seconds)
            yield Fault.LOST_UNTIMED

    def _holds_more_than_audio(self, packet: "av.Packet[Any]") -> bool:
        """FLAC's last packet takes in whatever follows it."""
        if self.format != "flac":
            return False
        codec = self._decoder.stream.codec_context
        plain_size = (packet.duration or 0) * codec.channels * WIDEST_SAMPLE
        return bool(packet.duration and packet.size > plain_size + LARGEST_HARMLESS_REST)

    def _place_of(self, data: bytes, start: int) -> int:
        """The positions that FFmpeg gives for bare AAC leave out the bytes that it skipped."""
        if read_at(self._file, start, len(lead := data[:LONGEST_HEADER])) == lead:
            return start
        pattern, stop = re.compile(re.escape(lead)), size_of(self._file)
        return find_header(pattern, self._file, start, stop) or start

    def _packets(self) -> "Iterator[tuple[av.Packet[Any], int, int]]":
        """With their starts and ends in the file."""
        window, last_position, end, errors = self._window, None, self.end, 0
        while errors < MOST_ERRORS_IN_A_ROW:
            try:
                for packet in self._container.demux():
                    # Packets that share a page have its position, or none.
                    position, start, errors = packet.pos, end, 0
                    if window and self.format == "aac":
                        window.search_past(start := self._place_of(bytes(packet), start))
                    elif window and position is not None and position != last_position:
                        start, last_position = window.start + position, position
                        window.search_past(start)
                    end = start if self._holds_more_than_audio(packet) else start + packet.size
                    yield packet, start, min(end, (window and window.stop) or end)
                return
            except av.FFmpegError:
                errors += 1 if window else MOST_ERRORS_IN_A_ROW
        self._is_unread = not window
