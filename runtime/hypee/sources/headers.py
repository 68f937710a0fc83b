"""How recordings and tags begin, which tells where one ends in a file that joins several."""

import os
import re
from collections.abc import Iterator
from typing import BinaryIO

WAV_HEADER = re.compile(rb"R(?:IFF|F64)....WAVE", re.S)
ID3_HEADER = re.compile(rb"ID3[\x02-\x04]\x00[\x00\x10\x40\x80][\x00-\x7f]{4}")
WV_FIRST = re.escape(bytes(flags for flags in range(256) if flags & 8))  # of a set of blocks
# By FFmpeg's name for the format. Each is long enough never to turn up in audio by chance.
HEADERS = {
    "wav": WAV_HEADER,
    "mp3": ID3_HEADER,
    "ogg": re.compile(rb"OggS\x00\x02\x00{8}"),
    "flac": re.compile(rb"fLaC[\x00\x80]\x00\x00\x22"),
    "mov": re.compile(rb"\x00\x00\x00.ftyp", re.S),
    "matroska": re.compile(rb"\x1aE\xdf\xa3.{1,8}B[\x82\x86]", re.S),
    "wv": re.compile(rb"wvpk....[\x02-\x10]\x04......\x00{4}.....[%b]" % WV_FIRST, re.S),
    "amr": re.compile(rb"#!AMR(?:-WB)?\n"),
    "flv": re.compile(rb"FLV\x01[\x01\x04\x05]\x00\x00\x00\x09"),
    "asf": re.compile(rb"0&\xb2u\x8ef\xcf\x11"),
    "avi": re.compile(rb"RIFF....AVI ", re.S),
    "aiff": re.compile(rb"FORM....AIF[FC]", re.S),
    "caf": re.compile(rb"caff\x00\x01\x00\x00"),
    "w64": re.compile(rb"riff\.\x91\xcf\x11"),
    "au": re.compile(rb"\.snd\x00\x00\x00"),
}
ANY_HEADER = re.compile(b"|".join({header.pattern for header in HEADERS.values()}), re.S)
# MP3 and AAC, AC-3, and MPEG's two containers. Samples can look so too.
FRAME_START = re.compile(rb"\xff[\xe2-\xfd]|\x0bw|G[@\x00]|\x00\x00\x01\xba")
LONGEST_HEADER, SEARCH_SIZE = 32, 1 << 20  # bytes
TAGS = (b"TAG", b"ID3", b"APETAG", b"LYRICS")
OGG_HEADER = 27  # bytes of a page, before the sizes of its segments
LARGEST_CHUNK = 1 << 26  # of metadata


def is_chunk(lead: bytes) -> bool:
    """Whether the nine bytes after a file's audio start metadata, perhaps after a pad byte."""
    lead = lead.removeprefix(b"\0")
    is_tag = lead[:4].isascii() and lead[:4].replace(b" ", b"_").decode().isidentifier()
    is_small = min(int.from_bytes(lead[4:8], order) for order in ("little", "big")) < LARGEST_CHUNK
    return lead.startswith(TAGS) or (is_tag and is_small)


def read_at(file: BinaryIO, start: int, size: int) -> bytes:
    file.seek(start)
    return file.read(size)


def find_header(header: re.Pattern[bytes], file: BinaryIO, start: int, stop: int) -> int | None:
    """The first that begins from `start` on, and not long after `stop`."""
    for place in range(start, stop, SEARCH_SIZE):
        block = read_at(file, place, SEARCH_SIZE + LONGEST_HEADER)
        if block.lstrip(b"\0") and (found := header.search(block)):  # zeros are slow to search
            return place + found.start()
    return None


def after_id3(file: BinaryIO, start: int) -> int:
    """`start` itself if no such tag begins there."""
    while ID3_HEADER.match(lead := read_at(file, start, 10)):
        start += len(lead) + sum(byte << 7 * place for place, byte in enumerate(lead[:5:-1]))
    return start


def ogg_pages(file: BinaryIO, start: int) -> Iterator[tuple[int, int]]:
    """The starts and ends of those after its headers, as far as each follows on from the last."""
    has_begun = False
    while (lead := read_at(file, start, OGG_HEADER + 255)).startswith(b"OggS"):
        count = int.from_bytes(lead[OGG_HEADER - 1 : OGG_HEADER])
        end = start + OGG_HEADER + count + sum(lead[OGG_HEADER:][:count])
        if has_begun := has_begun or int.from_bytes(lead[6:14], "little", signed=True) > 0:
            yield start, end
        start = end


def end_of_atoms(file: BinaryIO, start: int) -> int | None:
    """Where an MP4 ends, if its atoms' sizes tell."""
    place, file_size = start, file.seek(0, os.SEEK_END)
    while place < file_size:
        lead = read_at(file, place, 16)
        size, name = int.from_bytes(lead[:4]), lead[4:8]
        if place > start and ANY_HEADER.match(lead):
            return place
        if not name.isalpha():
            return place if FRAME_START.match(lead) else None
        if (size := int.from_bytes(lead[8:]) if size == 1 else size) < 8:
            return None
        place += size
    return file_size
