"""Audio files, read block by block."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np
import soundfile

from hypee.arrays import Floats
from hypee.errors import HypeeError, blaming
from hypee.samples import BLOCK_SAMPLES, MOST_CHANNELS, Converter, check_rate


class AudioFile:
    """Anything that soundfile reads. What it cannot raises a HypeeError that names the file."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name = os.fspath(path)
        # Opening it here gives the system's reason for a failure, which libsndfile hides.
        with blaming(self.name), Path(path).open("rb") as file:
            if Path(path).is_file() and Path(path).stat().st_size == 0:
                raise HypeeError(f"{self.name}: the file is empty")
            try:
                self._sound = soundfile.SoundFile(os.dup(file.fileno()))
            except soundfile.LibsndfileError as error:
                cause = error.error_string.rstrip(".")
                raise HypeeError(f"{self.name}: cannot be read as audio: {cause}") from error
        try:
            self.sample_rate = check_rate(self._sound.samplerate)
            if self._sound.channels > MOST_CHANNELS:
                raise HypeeError(f"it has more than {MOST_CHANNELS} channels")
        except HypeeError as error:
            self._sound.close()
            raise HypeeError(f"{self.name}: {error}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._sound.close()

    def blocks(self) -> Iterator[Floats]:
        """The samples, as [frames, channels]."""
        size, frames = BLOCK_SAMPLES // self._sound.channels, 0
        try:
            while len(block := self._sound.read(size, "float32", always_2d=True)):
                frames += len(block)
                yield block
        except soundfile.LibsndfileError as error:
            raise HypeeError(
                f"{self.name}: damaged after {frames / self.sample_rate:.1f} s: "
                + error.error_string.rstrip(".")
            ) from error
        if frames == 0:
            raise HypeeError(f"{self.name}: it holds no audio")


def read_mono(path: str | os.PathLike[str], rate: int) -> Floats:
    """A whole file, at the given rate."""
    with AudioFile(path) as audio:
        converter = Converter(audio.sample_rate, rate)
        pieces = [mono for block in audio.blocks() for mono in converter.convert(block)]
    return np.concatenate([*pieces, converter.finish()])
