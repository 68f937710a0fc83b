"""Audio files, read block by block."""

import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing
from io import BufferedReader
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np

from hypee.arrays import Floats
from hypee.errors import HypeeError, blaming
from hypee.limits import LONGEST_CLIP_SECONDS, too_long
from hypee.samples import BLOCK_SAMPLES, Converter
from hypee.sources.files.parts import Fault, size_of
from hypee.sources.files.reading import fifo_pieces, file_pieces, first_part, need_ffmpeg
from hypee.sources.pieces import Piece
from hypee.sources.selection import EVERYTHING, Selection

MOST_HELD_SAMPLES = LONGEST_CLIP_SECONDS * 16_000
# Wrong stamps could make years of silence of a small file.
FREE_SILENCE_SECONDS, MOST_SILENCE_PER_SECOND = 2 * 3600, 1000
HARMLESS_FAULTS = (Fault.PAUSE, Fault.SHORT)
FATAL_FAULTS = (Fault.MISSING, Fault.SKIPPED, Fault.UNREAD)


class AudioFile:
    """A file that holds no audio raises a HypeeError that names it.

    `sample_rate` is that of its first frames. `seconds` is what its first header states, or 0.
    """

    def __init__(self, path: str | os.PathLike[str], selection: Selection = EVERYTHING) -> None:
        self.name, self.seconds = os.fspath(path), 0.0
        with blaming(self.name, ValueError), ExitStack() as stack:
            try:
                self._open(Path(path), selection, stack)
            except HypeeError as error:
                raise ValueError(error) from None
            self._open_files = stack.pop_all()

    def _open(self, path: Path, selection: Selection, stack: ExitStack) -> None:
        file = stack.enter_context(path.open("rb", buffering=0))
        original_rate = None
        if not file.seekable():
            news = fifo_pieces(BufferedReader(file), selection)
        elif size_of(file) == 0:
            raise HypeeError("the file is empty")
        else:
            part = first_part(file, selection, path.suffix)
            news, self.seconds = file_pieces(file, part, selection), part.seconds
            original_rate = part.original_rate
        stack.enter_context(closing(news))
        faults = list[Fault]()
        for first in news:
            if isinstance(first, Fault):
                faults.append(first)
            elif len(first.samples):
                self.sample_rate, self._first_rate = original_rate or first.rate, first.rate
                self._news = chain(faults, [first], news)
                return
        is_damaged = any(fault not in HARMLESS_FAULTS for fault in faults)
        raise HypeeError("it holds no audio" + " that can be decoded" * is_damaged)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open_files.close()

    def blocks(self, rate: int | None = None, *, strict: bool = False) -> Iterator[Floats]:
        """Mono samples at `rate`, or else at `sample_rate`. Silence stands in for what is lost.

        Faults are told at the end. Damage that is bridged is a warning, unless `strict`.
        """
        rate, first_faults = rate or self.sample_rate, dict[Fault, float]()
        heard = silence = 0.0  # seconds
        converter, from_rate = Converter(self._first_rate, rate), self._first_rate
        for news in self._named_errors():
            if isinstance(news, Fault):
                first_faults.setdefault(news, heard + silence)
                continue
            silence += news.lost_seconds
            if silence > FREE_SILENCE_SECONDS + MOST_SILENCE_PER_SECOND * heard:
                raise HypeeError(f"{self.name}: damaged: its time stamps leave hours of gaps")
            if news.rate != from_rate:
                yield converter.finish()
                converter, from_rate = Converter(news.rate, rate), news.rate
            for missing in range(round(news.lost_seconds * from_rate), 0, -BLOCK_SAMPLES):
                yield from converter.convert(np.zeros(min(missing, BLOCK_SAMPLES), np.float32))
            yield from converter.convert(news.samples)
            heard += len(news.samples) / from_rate
        yield converter.finish()
        self._tell(first_faults, strict)

    def _named_errors(self) -> Iterator[Piece | Fault]:
        with blaming(self.name, ValueError):
            try:
                yield from self._news
            except HypeeError as error:
                raise ValueError(error) from None

    def _tell(self, first_faults: dict[Fault, float], strict: bool) -> None:
        if not (damage := [fault for fault in first_faults if fault not in HARMLESS_FAULTS]):
            for fault, seconds in first_faults.items():
                warnings.warn(f"{self.name}: {fault.value.format(seconds)}", stacklevel=3)
            return
        worst = max(damage, key=list(Fault).index)
        message = f"{self.name}: {worst.value.format(first_faults[damage[0]])}"
        if strict or worst in FATAL_FAULTS:
            need_ffmpeg(message)
            raise HypeeError(message)
        warnings.warn(message, stacklevel=3)


def read_blocks(path: str | os.PathLike[str], rate: int) -> Iterator[Floats]:
    """A file as mono blocks at the given rate."""
    with AudioFile(path) as audio:
        yield from audio.blocks(rate)


def joined(blocks: Iterator[Floats], most_samples: int, refusal: HypeeError) -> Floats:
    samples = bytearray()  # it grows in place, where concatenating would take twice the memory
    for block in blocks:
        samples += block.data
        if len(samples) > most_samples * block.itemsize:
            raise refusal
    return np.frombuffer(samples, np.float32)


def read_mono(path: str | os.PathLike[str], rate: int) -> Floats:
    refusal = too_long(os.fspath(path), MOST_HELD_SAMPLES / rate)
    return joined(read_blocks(path, rate), MOST_HELD_SAMPLES, refusal)
