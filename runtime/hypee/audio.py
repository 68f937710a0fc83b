"""Audio files, read block by block."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import soundfile

from hypee import _core
from hypee.arrays import Floats
from hypee.errors import HypeeError, blaming
from hypee.extras import needing
from hypee.samples import BLOCK_SAMPLES, Converter, check_rate
from hypee.sources.pcm import BY_SUBTYPE, PcmDecoder, PcmFormat, is_chunk

if TYPE_CHECKING:
    from hypee.sources.decoding import MediaFile

# libsndfile's answer when its MP3 decoder finds nothing. Its text claims that the file is missing.
NOT_MP3_AFTER_ALL = 7
SHORTEST_REST, LARGEST_HARMLESS_REST = 256, 4096  # bytes after the audio
PLAIN_KINDS = ("WAV", "WAVEX", "RF64", "AIFF")


class _ForwardOnly(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile otherwise seeks after every read, which garbles MP3 and fails on streamed FLAC."""

    def seekable(self) -> bool:
        return False


class AudioFile:
    """What soundfile or FFmpeg reads. Anything else raises a HypeeError that names the file."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name, self._path = os.fspath(path), Path(path)
        with blaming(self.name, ValueError), ExitStack() as stack:
            self._open_files = stack
            # Opening it here gives the system's reason for a failure, which libsndfile hides.
            self._file = self._open_files.enter_context(self._path.open("rb", buffering=0))
            if self._path.is_file() and self._path.stat().st_size == 0:
                raise ValueError("the file is empty")
            try:
                self._open()
                check_rate(self.sample_rate)
            except HypeeError as error:
                raise ValueError(error) from None
            self._open_files = stack.pop_all()

    def _open(self) -> None:
        try:
            sound = self._open_files.enter_context(_ForwardOnly(os.dup(self._file.fileno())))
        except soundfile.LibsndfileError as error:
            is_mp3 = error.code == NOT_MP3_AFTER_ALL
            cause = "not audio, or cut off" if is_mp3 else error.error_string.rstrip(".")
            media = self._open_media(f"cannot be read as audio: {cause}")
            self.sample_rate, self.seconds = media.sample_rate, media.seconds
            self._blocks = media.blocks()
        else:
            # By the header, which a streamed file leaves at its largest.
            self.sample_rate, self.seconds = sound.samplerate, sound.frames / sound.samplerate
            self._blocks = self._sound_blocks(sound)

    def _open_media(self, trouble: str) -> "MediaFile":
        """`trouble` is why soundfile will not do, and is the error if FFmpeg will not either."""
        if not self._file.seekable():
            raise HypeeError(trouble)
        with needing("media", f"{trouble}; trying FFmpeg, which also reads M4A and video,"):
            from hypee.sources.decoding import MediaFile
        self._file.seek(0)
        return self._open_files.enter_context(closing(MediaFile(self._file, trouble)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open_files.close()

    def blocks(self) -> Iterator[Floats]:
        """The samples, mixed to mono."""
        frames = 0
        try:
            for block in self._blocks:
                frames += len(block)
                yield block
        except HypeeError as error:
            raise HypeeError(f"{self.name}: {error}") from None
        except (soundfile.LibsndfileError, ValueError, OSError) as error:
            seconds, cause = frames / self.sample_rate, getattr(error, "error_string", str(error))
            raise HypeeError(
                f"{self.name}: damaged after {seconds:.1f} s: {cause.rstrip('.')}"
            ) from error
        if frames == 0:
            raise HypeeError(f"{self.name}: it holds no audio")

    def _sound_blocks(self, sound: soundfile.SoundFile) -> Iterator[Floats]:
        # libsndfile converts in small pieces, each with a system call of its own.
        dtype = "int16" if sound.subtype == "PCM_16" else "float32"
        size, frames, downmix = BLOCK_SAMPLES // sound.channels, 0, _core.Downmix()
        while len(block := sound.read(min(size, sound.frames - frames), dtype, always_2d=True)):
            frames += len(block)
            yield downmix.mix(block)
        if self._file.seekable():
            yield from self._beyond_the_header(sound, frames)

    def _beyond_the_header(self, sound: soundfile.SoundFile, frames: int) -> Iterator[Floats]:
        """libsndfile stops without a word at the length that a writer died before correcting."""
        read = self._file.tell()
        rest = os.fstat(self._file.fileno()).st_size - read
        lead = self._file.read(LARGEST_HARMLESS_REST)
        if rest < SHORTEST_REST or is_chunk(lead[:9]):
            return
        self._file.seek(read)
        if sound.format in PLAIN_KINDS and sound.subtype in BY_SUBTYPE:
            is_big = sound.endian == "BIG" or (sound.endian, sound.format) == ("FILE", "AIFF")
            form = PcmFormat(sound.samplerate, sound.channels, BY_SUBTYPE[sound.subtype], is_big)
            yield from PcmDecoder(form).blocks(self._file.read)
        elif rest > LARGEST_HARMLESS_REST and len(set(lead)) > 1:
            seconds = frames / self.sample_rate
            trouble = f"its header ends it after {seconds:.1f} s, but the file goes on"
            for block in self._open_media(trouble).blocks():
                yield block[max(frames, 0) :]
                frames -= len(block)
            if frames >= 0 and rest > read // 10:
                raise HypeeError(trouble)


def read_blocks(path: str | os.PathLike[str], rate: int) -> Iterator[Floats]:
    """A file as mono blocks at the given rate."""
    with AudioFile(path) as audio:
        converter = Converter(audio.sample_rate, rate)
        for block in audio.blocks():
            yield from converter.convert(block)
    yield converter.finish()


def read_mono(path: str | os.PathLike[str], rate: int) -> Floats:
    return np.concatenate(list(read_blocks(path, rate)))
