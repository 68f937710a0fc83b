"""Uncompressed samples from a stream of bytes, with or without a WAV header."""

import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from hypee.errors import HypeeError
from hypee.samples import check_rate
from hypee.sources.headers import LARGEST_CHUNK, WAV_HEADER, is_chunk
from hypee.sources.pieces import Piece
from hypee.sources.selection import Mixer

Read = Callable[[int], bytes]  # at most that many, and none only at the end

READ_SIZE, HEADER_LEAD = 1 << 18, 12  # bytes
MOST_PCM_CHANNELS = 1024
# By name: the bytes in a sample, and the type that holds one.
SAMPLE_FORMATS = {
    "u8": (1, "u1"),
    "s16": (2, "<i2"),
    "s24": (3, "<i4"),
    "s24in32": (4, "<i4"),  # ALSA's S24_LE
    "s32": (4, "<i4"),
    "f32": (4, "<f4"),
    "f64": (8, "<f8"),
}
INTEGERS, FLOATS, EXTENSIBLE = 1, 3, 0xFFFE  # a WAV's format tags
BY_TAG_AND_WIDTH = {
    (FLOATS if name[0] == "f" else INTEGERS, width): name
    for name, (width, _) in SAMPLE_FORMATS.items()
    if name != "s24in32"
}


class PcmFormat(NamedTuple):
    rate: int
    channels: int
    sample_format: str
    is_big_endian: bool = False

    @property
    def frame_size(self) -> int:
        return self.channels * SAMPLE_FORMATS[self.sample_format][0]


class ByteStream:
    """`receive` gives the next bytes, and none only at the end."""

    def __init__(self, receive: Callable[[], bytes]) -> None:
        self._receive, self._ahead, self.position = receive, b"", 0

    def peek(self, size: int) -> bytes:
        while len(self._ahead) < size and (more := self._receive()):
            self._ahead += more
        return self._ahead[:size]

    def read(self, size: int) -> bytes:
        self.peek(1)
        data, self._ahead = self._ahead[:size], self._ahead[size:]
        self.position += len(data)
        return data

    def exactly(self, size: int) -> bytes:
        """Fewer only at the end."""
        data = bytearray()
        while len(data) < size and (more := self.read(size - len(data))):
            data += more
        return bytes(data)

    def read_to_header(self, size: int) -> bytes:
        """A recorder that is restarted begins anew wherever the last one stopped."""
        if len(self.peek(HEADER_LEAD)) < HEADER_LEAD:
            return self.read(size)
        form = self._ahead.find(b"WAVE", 8)  # several times as fast as the pattern's own search
        while form > 0 and not WAV_HEADER.match(self._ahead, form - 8):
            form = self._ahead.find(b"WAVE", form + 1)
        if form > 0:
            return self.read(min(size, form - 8))
        # The last bytes may be the first of a header.
        tail = self._ahead.find(b"R", 1 - HEADER_LEAD)
        return self.read(min(size, tail) if tail > 0 else size)


class PcmDecoder:
    def __init__(self, form: PcmFormat, channel: int | None) -> None:
        if not 1 <= form.channels <= MOST_PCM_CHANNELS:
            raise HypeeError(f"the channels must be 1 to {MOST_PCM_CHANNELS}, not {form.channels}")
        self._width, self._type = SAMPLE_FORMATS[form.sample_format]
        self._form, self._mixer, self._rest = form, Mixer(channel), b""
        self._is_padded_on_top = form.sample_format == "s24in32"
        self._mixer.check(form.channels)

    def _decode(self, data: bytes) -> Piece:
        data = self._rest + data
        whole = len(data) - len(data) % (self._width * self._form.channels)
        raw, self._rest = np.frombuffer(data, np.uint8, whole), data[whole:]
        if self._form.is_big_endian:
            raw = raw.reshape(-1, self._width)[:, ::-1].copy()
        if self._width == 3:
            # Four bytes at every third, of which the shift drops the next sample's first.
            samples = np.ndarray(whole // 3, self._type, raw.tobytes() + b"\0", strides=3) << 8
        else:
            samples = raw.view(self._type)
        if self._is_padded_on_top:
            # Some writers pad at the bottom under the same header: zeros there, and sound on top.
            is_loud = ((samples >> 24) + 1 >> 1).any()  # neither 0 nor -1
            self._is_padded_on_top = bool((samples & 0xFF).any() or not is_loud)
            samples = samples << 8 * self._is_padded_on_top
        frames, rate = samples.reshape(-1, self._form.channels), self._form.rate
        return Piece(self._mixer.mix(frames, rate), rate)

    def pieces(self, read: Read, size: float = float("inf")) -> Iterator[Piece]:
        while size > 0 and (data := read(int(min(size, READ_SIZE)))):
            size -= len(data)
            yield self._decode(data)


def read_wav_header(stream: ByteStream) -> tuple[PcmFormat, int]:
    """The format and the stated size of the samples that follow."""
    if not WAV_HEADER.match(stream.exactly(HEADER_LEAD)):
        raise HypeeError("not WAV; for raw samples, give --rate, --channels and --sample-format")
    description, long_size = b"", None
    while len(chunk := stream.exactly(8)) == 8:
        tag, size = struct.unpack("<4sI", chunk)
        if tag == b"data" and len(description) >= 16:
            return _described(description), long_size or size
        if size > LARGEST_CHUNK or not is_chunk(chunk):
            break
        body = stream.exactly(size + size % 2)
        description = body if tag == b"fmt " else description
        long_size = int.from_bytes(body[8:16], "little") if tag == b"ds64" else long_size
    raise HypeeError("its WAV header is damaged or cut off")


def _described(description: bytes) -> PcmFormat:
    tag, channels, rate, _, frame_size, bits = struct.unpack_from("<HHIIHH", description)
    if tag == EXTENSIBLE:
        tag = int.from_bytes(description[24:26], "little")
    if (tag, bits, frame_size) == (INTEGERS, 24, 4 * channels):
        return PcmFormat(check_rate(rate), channels, "s24in32")
    if not (name := BY_TAG_AND_WIDTH.get((tag, -(-bits // 8)))):
        raise HypeeError("its samples are compressed, but a pipe must carry plain PCM")
    return PcmFormat(check_rate(rate), channels, name)


def wav_pieces(stream: ByteStream, channel: int | None) -> Iterator[Piece]:
    """Recorders state any length in the header, so only metadata or a new header ends the audio."""
    while stream.peek(1):
        form, size = read_wav_header(stream)
        decoder = PcmDecoder(form, channel)
        yield from decoder.pieces(stream.read_to_header, size)
        is_metadata = is_chunk(stream.peek(9))
        for piece in decoder.pieces(stream.read_to_header):
            if not is_metadata:
                yield piece
