"""What libsndfile reads: rare formats, and all compressed ones where FFmpeg is not installed.

It stops or skips without a word, so a file only passes if it gives what its header promised.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

import soundfile

from hypee.errors import HypeeError
from hypee.samples import BLOCK_SAMPLES, check_rate
from hypee.sources.files.parts import LENGTH_TOLERANCE, Fault, size_of
from hypee.sources.files.windows import Window
from hypee.sources.headers import find_header, ogg_pages
from hypee.sources.pcm import PcmFormat
from hypee.sources.pieces import Piece
from hypee.sources.selection import Mixer, Selection

# libsndfile's answer when its MP3 decoder finds nothing. Its text claims that the file is missing.
NOT_MP3_AFTER_ALL = 7
UNSTATED_FRAMES = 1 << 62
MOST_SKIPPED_BYTES = 32  # of padding between an MP3's frames
OGG_PAGE = re.compile(b"OggS\0")
BY_SUBTYPE = {"PCM_16": "s16", "PCM_24": "s24", "PCM_32": "s32", "FLOAT": "f32", "DOUBLE": "f64"}


class _Unsized(Window):
    """Hides an MP3's size from its decoder, which then counts the frames if no header does.

    It would otherwise guess a length from the first frame's bit rate, and read no further.
    """

    has_begun = False  # libsndfile itself needs the size, and asks before it reads
    skipped = 0  # bytes, which the decoder takes one by one as it looks for a frame

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        is_hidden = self.has_begun and whence == os.SEEK_END
        return super().seek(0) if is_hidden else super().seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        self.has_begun, self.skipped = True, self.skipped + (len(buffer) == 1)
        return len(data)


class _ForwardOnly(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile otherwise seeks after every read, which garbles MP3 and fails on streamed FLAC."""

    def __init__(self, file: "BinaryIO | _Unsized") -> None:
        file.seek(0)
        super().__init__(file if isinstance(file, _Unsized) else os.dup(file.fileno()))

    def seekable(self) -> bool:
        return False


def aiff_layout(file: BinaryIO) -> tuple[int, int, PcmFormat] | None:
    """The start, the stated size and the format of its samples, if they are PCM."""
    with suppress(soundfile.LibsndfileError), _ForwardOnly(file) as sound:
        if name := BY_SUBTYPE.get(sound.subtype):
            rate = check_rate(sound.samplerate)
            form = PcmFormat(rate, sound.channels, name, is_big_endian=sound.endian != "LITTLE")
            return file.tell(), sound.frames * form.frame_size, form
    return None


class SndfilePart:
    """Only ever a file's first part."""

    format, has_trailer = "", False
    original_rate: int | None = None

    def __init__(self, file: BinaryIO, selection: Selection) -> None:
        try:
            self._file, self._sound = file, _ForwardOnly(file)
            self._unsized = self._count_frames() if self._sound.format == "MP3" else None
        except soundfile.LibsndfileError as error:
            is_mp3 = error.code == NOT_MP3_AFTER_ALL
            cause = "not audio, or cut off" if is_mp3 else error.error_string.rstrip(".")
            raise HypeeError(f"cannot be read as audio: {cause}") from error
        self._selection = selection
        self.seconds, self.end = self._sound.frames / self._sound.samplerate, 0
        if self._sound.frames >= UNSTATED_FRAMES:
            self.seconds = 0.0

    def _count_frames(self) -> _Unsized | None:
        """None if the length was right, as the file itself is quicker to read."""
        place = self._file.tell()
        counted = _ForwardOnly(unsized := _Unsized(self._file, 0))
        if counted.frames == self._sound.frames:
            counted.close()
            self._file.seek(place)
            return None
        self._sound.close()
        self._sound, unsized.skipped = counted, 0
        return unsized

    def pieces(self) -> Iterator[Piece | Fault]:
        self._selection.check_single_track()
        sound, mixer = self._sound, Mixer(self._selection.channel)
        rate, size, left = (
            check_rate(sound.samplerate),
            BLOCK_SAMPLES // sound.channels,
            sound.frames,
        )
        try:
            while len(block := sound.read(min(size, left), "float32", always_2d=True)):
                left -= len(block)
                yield Piece(mixer.mix(block, rate), rate)
        except soundfile.LibsndfileError:
            self.end = size_of(self._file)
            yield Fault.UNREAD
        else:
            self.end = (self._unsized or self._file).tell()
            if self._has_skipped() or (left > LENGTH_TOLERANCE * rate and self.seconds):
                yield Fault.SKIPPED

    def _has_skipped(self) -> bool:
        """An Ogg whose first pages are damaged passes for a shorter one."""
        if self._sound.format == "OGG":
            whole = max((end for _, end in ogg_pages(self._file, 0)), default=0)
            return find_header(OGG_PAGE, self._file, whole, self.end) is not None
        return bool(self._unsized and self._unsized.skipped > MOST_SKIPPED_BYTES)

    def close(self) -> None:
        self._sound.close()
