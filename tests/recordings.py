"""Recordings as bytes, in many codecs, to join and to damage."""

import io
import struct

import av
import numpy as np
import soxr
from helpers import RATE

# By name: the container, the codec and the rates to draw from.
KINDS = {
    "wav": ("wav", "pcm_s16le", (8_000, 16_000, 44_100)),
    "mulaw": ("wav", "pcm_mulaw", (8_000, 16_000)),
    "aiff": ("aiff", "pcm_s16be", (16_000, 22_050)),
    "flac": ("flac", "flac", (16_000, 32_000, 48_000)),
    "ogg-flac": ("ogg", "flac", (16_000, 44_100)),
    "opus": ("ogg", "libopus", (16_000, 48_000)),
    "mp3": ("mp3", "libmp3lame", (16_000, 22_050, 48_000)),
    "aac": ("adts", "aac", (16_000, 32_000, 48_000)),
    "m4a": ("mp4", "aac", (16_000, 44_100)),
    "mkv": ("matroska", "aac", (16_000, 44_100)),
    "ts-aac": ("mpegts", "aac", (16_000, 48_000)),
    "ts-mp2": ("mpegts", "mp2", (16_000, 44_100)),
    "ts-ac3": ("mpegts", "ac3", (32_000, 48_000)),
}
QUICK = {"aac": {"aac_coder": "fast"}, "libopus": {"compression_level": "2"}}


def encoded(samples, kind, rate=RATE, channels=1, pause=0, bit_rate=None, **options):
    """Of mono samples, with `pause` seconds after each block. `options` are the container's."""
    form, codec, _ = KINDS[kind]
    layout, file = ("mono", "stereo")[channels - 1], io.BytesIO()
    frames = np.repeat(soxr.resample(samples, RATE, rate), channels).astype("float32")
    with av.open(file, "w", form, container_options=options) as container:
        stream = container.add_stream(codec, rate, options=QUICK.get(codec), layout=layout)
        if bit_rate:
            stream.codec_context.bit_rate = bit_rate
        for start in range(0, len(frames), 1024 * channels):
            block = frames[None, start : start + 1024 * channels]
            frame = av.AudioFrame.from_ndarray(block, "flt", layout)
            frame.rate, frame.pts = (
                rate,
                start // channels + start // (1024 * channels) * pause * rate,
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return file.getvalue()


def index_first(m4a):
    """An M4A as it is laid out for the web, which FFmpeg can only write to a named file."""
    data, index = m4a.index(b"mdat") - 4, m4a.rindex(b"moov") - 4
    moov = bytearray(m4a[index:])
    table = moov.index(b"stco") + 8
    offsets = np.frombuffer(moov, ">u4", int.from_bytes(moov[table : table + 4]), table + 4)
    offsets += len(moov)
    return m4a[:data] + moov + m4a[data:index]


def wav_of(samples, rate, channels, bits, width, size=None):
    """With a header that says `bits` in each `width` bytes, as arecord writes it."""
    form = struct.pack(
        "<HHIIHH", 1, channels, rate, rate * channels * width, channels * width, bits
    )
    stated = struct.pack("<I", len(samples) if size is None else size)
    return b"RIFF\x24\0\0\x80WAVEfmt \x10\0\0\0" + form + b"data" + stated + samples
