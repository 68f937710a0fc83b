"""Audio files, read block by block."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import numpy as np
import soundfile

from hypee import _core
from hypee.arrays import Floats
from hypee.errors import HypeeError, blaming
from hypee.samples import BLOCK_SAMPLES, Converter, Frames, check_rate

# libsndfile's answer when its MP3 decoder finds nothing. Its text claims that the file is missing.
NOT_MP3_AFTER_ALL = 7
LARGEST_HARMLESS_REST = 1 << 15  # bytes


class _ForwardOnly(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile otherwise seeks after every read, which garbles MP3 and fails on streamed FLAC."""

    def seekable(self) -> bool:
        return False


class AudioFile:
    """Anything that soundfile reads. What it cannot raises a HypeeError that names the file."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name, self._path = os.fspath(path), Path(path)
        with blaming(self.name, ValueError), ExitStack() as stack:
            # Opening it here gives the system's reason for a failure, which libsndfile hides.
            self._file = stack.enter_context(self._path.open("rb", buffering=0))
            if self._path.is_file() and self._path.stat().st_size == 0:
                raise ValueError("the file is empty")
            try:
                self._sound = stack.enter_context(_ForwardOnly(os.dup(self._file.fileno())))
                self.sample_rate = check_rate(self._sound.samplerate)
            except soundfile.LibsndfileError as error:
                is_mp3 = error.code == NOT_MP3_AFTER_ALL
                cause = "not audio, or cut off" if is_mp3 else error.error_string.rstrip(".")
                raise ValueError(f"cannot be read as audio: {cause}") from error
            except HypeeError as error:
                raise ValueError(error) from None
            self._open_files = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open_files.close()

    @property
    def seconds(self) -> float:
        """By the header, which a streamed file leaves at its largest."""
        return float(self._sound.frames / self.sample_rate)

    def blocks(self) -> Iterator[Floats]:
        """The samples, mixed to mono."""
        size, frames = BLOCK_SAMPLES // self._sound.channels, 0
        try:
            while len(block := self._read(min(size, self._sound.frames - frames))):
                frames += len(block)
                yield _core.to_mono(block)
        except soundfile.LibsndfileError as error:
            seconds, cause = frames / self.sample_rate, error.error_string.rstrip(".")
            raise HypeeError(f"{self.name}: damaged after {seconds:.1f} s: {cause}") from error
        if self._stopped_short():
            raise HypeeError(
                f"{self.name}: its header ends it after {frames / self.sample_rate:.1f} s, but the "
                "file goes on; convert it, with ffmpeg for example"
            )
        if frames == 0:
            raise HypeeError(f"{self.name}: it holds no audio")

    def _read(self, frames: int) -> Frames:
        # libsndfile converts in small pieces, each with a system call of its own.
        dtype = "int16" if self._sound.subtype == "PCM_16" else "float32"
        block: Frames = self._sound.read(frames, dtype, always_2d=True)
        return block

    def _stopped_short(self) -> bool:
        """libsndfile says nothing when a stale or estimated length makes it skip the rest."""
        if not self._file.seekable():
            return False
        read = self._file.tell()
        rest = os.fstat(self._file.fileno()).st_size - read
        # Metadata after the audio starts with a tag of four characters, perhaps after a pad byte.
        tag = self._file.read(5).removeprefix(b"\0")[:4]
        is_metadata = tag.replace(b" ", b"_").decode("latin-1").isidentifier() and tag.isascii()
        return rest > max(LARGEST_HARMLESS_REST, read // 10) and not is_metadata


def read_blocks(path: str | os.PathLike[str], rate: int) -> Iterator[Floats]:
    """A file as mono blocks at the given rate."""
    with AudioFile(path) as audio:
        converter = Converter(audio.sample_rate, rate)
        for block in audio.blocks():
            yield from converter.convert(block)
    yield converter.finish()


def read_mono(path: str | os.PathLike[str], rate: int) -> Floats:
    return np.concatenate(list(read_blocks(path, rate)))
