"""Each event's audio as a WAV file, in a folder of limited size."""

import io
import itertools
import math
import multiprocessing
import os
import zlib
from collections import deque
from contextlib import suppress
from dataclasses import replace
from datetime import UTC
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray

from hypee.arrays import Floats
from hypee.detector import Event
from hypee.errors import HypeeError, blaming
from hypee.files import write_atomically
from hypee.sinks.names import CLIPS_SUFFIX, file_name
from hypee.sinks.outlet import Outlet
from hypee.sinks.reports import Report

LEAD_IN, TAIL, LONGEST = 2.0, 1.0, 15.0  # seconds
LONGEST_DELAY = 8.0  # from the end of a clip to word of its event
QUEUED_CLIPS = 16

Samples = NDArray[np.int16]


class Clip(NamedTuple):
    samples: Samples
    rate: int

    def as_wav(self, comment: str = "") -> bytes:
        file = io.BytesIO()
        with soundfile.SoundFile(file, "w", self.rate, 1, "PCM_16", format="WAV") as wav:
            if comment:
                wav.comment = comment
            wav.write(self.samples)
        return file.getvalue()


class Cutter:
    """Keeps as much of one unbroken stream as its events may still need."""

    def __init__(self, rate: int) -> None:
        self._rate, self._blocks, self._first, self._end = rate, deque[Samples](), 0, 0
        self._set_aside: dict[tuple[str, float], Clip] = {}

    def hear(self, samples: Floats, active: list[Event], least_duration: float) -> None:
        """`active` were open before these samples. An event may take `least_duration` to open."""
        kept = (LEAD_IN + max(LONGEST, least_duration) + LONGEST_DELAY) * self._rate
        due = [e for e in active if (e.start + LONGEST) * self._rate <= self._end]
        self._set_aside = {(e.label, e.start): self.cut(replace(e, end=math.inf)) for e in due}
        while self._blocks and self._end - self._first - len(self._blocks[0]) >= kept:
            self._first += len(self._blocks.popleft())
        self._blocks.append((samples.clip(-1, 1) * 32767).round().astype(np.int16))
        self._end += len(samples)

    def cut(self, event: Event) -> Clip:
        if clip := self._set_aside.get((event.label, event.start)):
            return clip
        # An event can open long after it began, when its beginning is gone.
        oldest = self._first / self._rate
        end = min(event.end + TAIL, max(event.start, oldest) + LONGEST)
        first, last = (round(s * self._rate) - self._first for s in (event.start - LEAD_IN, end))
        parts = []
        for block in self._blocks:
            parts.append(block[max(first, 0) : max(last, 0)])
            first, last = first - len(block), last - len(block)
        return Clip(np.concatenate(parts), self._rate)


def _write(path: Path, wav: bytes) -> None:
    with blaming(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, wav)


class ArchiveClips:
    """For recordings: saves clips until the cap is reached. Several processes can share it."""

    outlet = None

    def __init__(self, folder: Path, cap: int, replaces: bool) -> None:
        self._replaces = replaces
        used = sum(path.stat().st_size for path in folder.rglob(f"*{CLIPS_SUFFIX}/*.wav"))
        self._folder, self._room = (
            folder,
            multiprocessing.get_context("spawn").Value("q", cap - used),
        )

    def save(self, place: Path, report: Report, clip: Clip) -> str | None:
        folder, wav = self._folder / f"{place}{CLIPS_SUFFIX}", clip.as_wav()
        name = f"{report.event.start:09.2f}s_{file_name(report.event.label)}"
        paths = (folder / f"{name}{f' ({n})' * (n > 1)}.wav" for n in itertools.count(1))
        with suppress(OSError, HypeeError):  # a full disk stops no detection
            path = next(
                p for p in paths if self._replaces or not p.exists() or p.read_bytes() == wav
            )
            size = len(wav) - (path.stat().st_size if path.exists() else 0)
            with self._room.get_lock():
                if size > max(self._room.value, 0):
                    return None
                self._room.value -= size
            _write(path, wav)
            return str(path)
        return None


def _place_mark(path: Path) -> str:
    return f"hypee {zlib.crc32(os.fsencode(f'{path.parent.name}/{path.name}')):08x}"


def _signed_wav(path: Path, clip: Clip) -> bytes:
    """Its comment tells where hypee put it and what it held, so that any change shows."""
    return clip.as_wav(f"{_place_mark(path)} {zlib.crc32(clip.samples.tobytes()):08x}")


def _is_in_its_place(path: Path) -> bool:
    with suppress(OSError, soundfile.SoundFileError):
        if path.is_file():
            with path.open("rb") as file, soundfile.SoundFile(file) as wav:
                return bool(wav.comment.startswith(_place_mark(path)))
    return False


def _is_untouched(path: Path) -> bool:
    with suppress(OSError, ValueError, soundfile.SoundFileError):
        wav = path.read_bytes()
        return wav == _signed_wav(path, Clip(*soundfile.read(io.BytesIO(wav), dtype="int16")))
    return False


class LiveClips:
    """For live sources: the oldest clips make room, unless they were moved, renamed or edited."""

    def __init__(self, folder: Path, cap: int) -> None:
        found = list(filter(_is_in_its_place, folder.glob("*/*.wav")))
        self._folder, self._cap = folder, cap
        self._saved = deque((p, p.stat().st_size) for p in sorted(found, key=lambda p: p.name))
        self._used = sum(size for _, size in self._saved)
        self.outlet = Outlet[tuple[Path, Clip]]("clips", self._store, QUEUED_CLIPS)

    def save(self, place: Path, report: Report, clip: Clip) -> str | None:
        assert report.time
        utc = report.time.astimezone(UTC)
        name = f"{utc:%Y%m%dT%H%M%S}.{utc.microsecond // 1000:03}Z_{file_name(report.event.label)}"
        path = self._folder / place / f"{name}.wav"
        self.outlet.put((path, clip))
        return str(path)

    def _store(self, item: tuple[Path, Clip]) -> None:
        path, wav = item[0], _signed_wav(*item)
        if len(wav) > self._cap:
            raise OSError("a clip is larger than --clips-size")
        while self._used + len(wav) > self._cap:
            oldest, size = self._saved.popleft()
            self._used -= size
            if _is_untouched(oldest):
                oldest.unlink(missing_ok=True)
        _write(path, wav)
        self._saved.append((path, len(wav)))
        self._used += len(wav)
