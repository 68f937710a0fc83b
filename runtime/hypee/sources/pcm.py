"""Uncompressed samples from a stream of bytes, with or without a WAV header."""

import io
import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import soundfile

from hypee.arrays import Floats
from hypee.errors import HypeeError
from hypee.samples import check_rate
from hypee.sources.selection import Mixer

Read = Callable[[int], bytes]  # at most that many, and none only at the end

READ_SIZE = 1 << 18
LARGEST_CHUNK = 1 << 26  # of metadata
# By name: libsndfile's name, the bytes in a sample, and the type that holds one.
SAMPLE_FORMATS = {
    "u8": ("PCM_U8", 1, "u1"),
    "s16": ("PCM_16", 2, "<i2"),
    "s24": ("PCM_24", 3, "<i4"),
    "s32": ("PCM_32", 4, "<i4"),
    "f32": ("FLOAT", 4, "<f4"),
    "f64": ("DOUBLE", 8, "<f8"),
}
BY_SUBTYPE = {subtype: name for name, (subtype, *_) in SAMPLE_FORMATS.items()}


class PcmFormat(NamedTuple):
    rate: int
    channels: int
    sample_format: str
    is_big_endian: bool = False


def exactly(read: Read, size: int) -> bytes:
    """Fewer only at the end."""
    data = bytearray()
    while len(data) < size and (more := read(size - len(data))):
        data += more
    return bytes(data)


def is_chunk(lead: bytes) -> bool:
    """Whether the nine bytes after a file's audio start metadata, perhaps after a pad byte."""
    lead = lead.removeprefix(b"\0")
    is_tag = lead[:4].isascii() and lead[:4].replace(b" ", b"_").decode().isidentifier()
    is_small = min(int.from_bytes(lead[4:8], order) for order in ("little", "big")) < LARGEST_CHUNK
    return lead.startswith((b"TAG", b"ID3", b"APETAG", b"LYRICS")) or (is_tag and is_small)


class PcmDecoder:
    def __init__(self, form: PcmFormat, channel: int | None = None) -> None:
        _, self._width, self._type = SAMPLE_FORMATS[form.sample_format]
        self._is_big_endian = form.is_big_endian
        self._channels, self._mixer, self._rest = form.channels, Mixer(channel), b""

    def decode(self, data: bytes) -> Floats:
        data = self._rest + data
        whole = len(data) - len(data) % (self._width * self._channels)
        raw, self._rest = np.frombuffer(data, np.uint8, whole), data[whole:]
        if self._is_big_endian:
            raw = raw.reshape(-1, self._width)[:, ::-1].copy()
        if self._width == 3:
            raw = np.pad(raw.reshape(-1, 3), ((0, 0), (1, 0)))
        return self._mixer.mix(raw.view(self._type).reshape(-1, self._channels))

    def blocks(self, read: Read, size: float = float("inf")) -> Iterator[Floats]:
        while size > 0 and (data := read(int(min(size, READ_SIZE)))):
            size -= len(data)
            yield self.decode(data)


def read_wav_header(read: Read) -> tuple[PcmFormat, int]:
    """The format and the stated size of the samples that follow."""
    header = exactly(read, 12)
    if header[:4] not in (b"RIFF", b"RF64") or header[8:] != b"WAVE":
        raise HypeeError("not WAV; for raw samples, give --rate, --channels and --sample-format")
    description = b""
    while len(chunk := exactly(read, 8)) == 8:
        tag, size = struct.unpack("<4sI", chunk)
        if tag == b"data":
            return _described(description), size
        if size > LARGEST_CHUNK:
            break
        body = exactly(read, size + size % 2)
        description = chunk + body if tag == b"fmt " else description
    raise HypeeError("its WAV header is damaged or cut off")


def _described(description: bytes) -> PcmFormat:
    body = b"WAVE" + description + b"data" + bytes(4)
    try:
        info = soundfile.info(io.BytesIO(b"RIFF" + struct.pack("<I", len(body)) + body))
    except soundfile.LibsndfileError as error:
        raise HypeeError(f"cannot be read as audio: {error.error_string.rstrip('.')}") from error
    if info.subtype not in BY_SUBTYPE:
        raise HypeeError(f"its samples are {info.subtype_info}, but a pipe must carry plain PCM")
    return PcmFormat(check_rate(info.samplerate), info.channels, BY_SUBTYPE[info.subtype])
