"""Reads one part of a file after another, each with the one decoder that suits it."""

import re
from collections.abc import Generator
from contextlib import closing, suppress
from functools import partial
from importlib.util import find_spec
from io import BufferedReader
from typing import BinaryIO

from hypee.errors import HypeeError
from hypee.extras import needing
from hypee.sources.files.parts import (
    LARGEST_HARMLESS_REST,
    Fault,
    Part,
    holds_more,
    is_unfinished_wav,
    size_of,
)
from hypee.sources.files.uncompressed import PcmPart, open_uncompressed
from hypee.sources.headers import (
    ANY_HEADER,
    FRAME_START,
    LONGEST_HEADER,
    WAV_HEADER,
    after_id3,
    find_header,
    is_chunk,
    read_at,
)
from hypee.sources.pcm import HEADER_LEAD, READ_SIZE, ByteStream, wav_pieces
from hypee.sources.pieces import Piece
from hypee.sources.selection import Selection

# libsndfile knows more of the codecs in these, and FFmpeg takes some for others.
SAMPLE_FILE = re.compile(rb"(?:RIF[FX]|RF64)....WAVE|FORM....AIF|caff|\.snd|Creative", re.S)

News = Generator[Piece | Fault, None, None]


def has_ffmpeg() -> bool:
    return find_spec("av") is not None


def need_ffmpeg(trouble: str) -> None:
    with needing("media", f"{trouble}; trying FFmpeg, which reads more,"):
        import av  # noqa: F401


def _with_sndfile(file: BinaryIO, selection: Selection) -> Part:
    from hypee.sources.files.sndfile import SndfilePart

    return SndfilePart(file, selection)


def first_part(file: BinaryIO, selection: Selection, suffix: str) -> Part:
    if part := open_uncompressed(file, 0, selection):
        return part
    if SAMPLE_FILE.match(read_at(file, 0, LONGEST_HEADER)) and not is_unfinished_wav(file, 0):
        with suppress(HypeeError):
            return _with_sndfile(file, selection)
    if has_ffmpeg():
        from hypee.sources.files.ffmpeg import open_with_ffmpeg

        if compressed := open_with_ffmpeg(file, 0, selection, suffix=suffix):
            return compressed
    try:
        return _with_sndfile(file, selection)
    except HypeeError as error:
        need_ffmpeg(str(error))
        raise


def _part_at(file: BinaryIO, start: int, selection: Selection) -> Part | None:
    if (part := open_uncompressed(file, start, selection)) or not has_ffmpeg():
        return part
    from hypee.sources.files.ffmpeg import open_with_ffmpeg

    return open_with_ffmpeg(file, start, selection)


def _headerless_after(
    file: BinaryIO, part: Part, stop: int | None, selection: Selection
) -> Part | None:
    if not has_ffmpeg() or (stop or size_of(file)) - part.end <= LARGEST_HARMLESS_REST:
        return None
    from hypee.sources.files.ffmpeg import HEADERLESS_FORMATS, open_with_ffmpeg

    formats = HEADERLESS_FORMATS - {part.format}
    return open_with_ffmpeg(file, part.end, selection, stop=stop, formats=formats)


def file_pieces(file: BinaryIO, first: Part, selection: Selection) -> News:
    part: Part | None = first
    while part:
        with closing(part):
            yield from part.pieces()
            part = yield from _up_to_the_next(file, part, selection)


def _up_to_the_next(
    file: BinaryIO, part: Part, selection: Selection
) -> Generator[Piece | Fault, None, Part | None]:
    """What lies between a part and the next one, which it returns."""
    size, lead = size_of(file), read_at(file, part.end, LONGEST_HEADER)
    if isinstance(part, PcmPart) and lead and not is_chunk(lead) and not ANY_HEADER.match(lead):
        if FRAME_START.match(lead) and (
            following := _headerless_after(file, part, None, selection)
        ):
            return following
        yield from part.past_its_length()
    header = find_header(ANY_HEADER, file, part.end, size)
    if following := _headerless_after(file, part, header, selection):
        return following
    if not part.has_trailer and holds_more(file, part.end, header):
        yield Fault.UNREAD
    while header is not None:
        start = after_id3(file, header)
        if start < size and (following := _part_at(file, start, selection)):
            return following
        header = find_header(ANY_HEADER, file, start + 1, size)
        if holds_more(file, start, header):
            yield Fault.UNREAD
    return None


def fifo_pieces(file: BufferedReader, selection: Selection) -> News:
    """Of a file that can only be read from start to end."""
    if WAV_HEADER.match(file.peek(HEADER_LEAD)):
        selection.check_single_track()
        yield from wav_pieces(ByteStream(partial(file.read1, READ_SIZE)), selection.channel)
        return
    need_ffmpeg(trouble := "cannot be read as audio")
    from hypee.sources.files.ffmpeg import open_with_ffmpeg

    if not (part := open_with_ffmpeg(file, 0, selection)):
        raise HypeeError(trouble)
    with closing(part):
        yield from part.pieces()
