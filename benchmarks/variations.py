"""A stream at another length, rate or level. Each is written beside it, once."""

import contextlib
import csv
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import ArrayLike
from yardstick import Yardstick

from hypee.levels import at_unit_rms, gain
from hypee.training.data.backgrounds import coloured_noise

NOISE_LEVEL = (-50, -36)  # dBFS
GUST_SECONDS = 0.4
FEWEST_EVENTS = 12


def _write(
    path: Path, blocks: Iterable[ArrayLike], rate: int, channels: int = 1, form: str = "WAV"
) -> None:
    with soundfile.SoundFile(path, "w", rate, channels, "PCM_16", format=form) as file:
        for block in blocks:
            file.write(block)


def _copy_truth(stream: Path, path: Path, period: float = 1, seconds: float = np.inf) -> Path:
    """Its events, again every `period` if `seconds` is given."""
    with stream.with_suffix(".tsv").open() as file:
        header, *events = csv.reader(file, delimiter="\t")
    shifts = np.arange(0, seconds, period) if np.isfinite(seconds) else np.zeros(1)
    rows = [
        (float(a) + shift, float(b) + shift, label) for shift in shifts for a, b, label in events
    ]
    rows = [row for row in rows if row[1] <= seconds] or [(0, seconds, events[0][2])]
    lines = ["\t".join(header), *(f"{a:.2f}\t{b:.2f}\t{label}" for a, b, label in rows)]
    path.with_suffix(".tsv").write_text("\n".join(lines) + "\n")
    return path


def as_48k_stereo(stream: Path) -> Path:
    path = stream.with_stem(f"{stream.stem}-48k")
    if not path.exists():
        samples = soxr.resample(*soundfile.read(stream, dtype="float32"), 48_000).clip(-1, 1)
        _write(path, [np.stack([samples, samples], axis=1)], 48_000, 2)
    return _copy_truth(stream, path)


def repeated(stream: Path, seconds: int) -> Path:
    path, info = stream.with_stem(f"{stream.stem}-{seconds}s"), soundfile.info(stream)
    if not path.exists():
        samples, length = soundfile.read(stream, dtype="int16")[0], seconds * info.samplerate
        blocks = (samples[: length - start] for start in range(0, length, len(samples)))
        is_huge = 2 * length * info.channels >= 2**32
        _write(path, blocks, info.samplerate, info.channels, "RF64" if is_huge else "WAV")
    return _copy_truth(stream, path, info.duration, seconds)


def in_noise(stream: Path) -> Path:
    """Under gusts that change in colour and level all the time, so that the gate never closes."""
    path = stream.with_stem(f"{stream.stem}-noise")
    if not path.exists():
        (samples, rate), rng = soundfile.read(stream, dtype="float32"), np.random.default_rng(0)
        size = round(GUST_SECONDS * rate)
        window = np.sin(np.linspace(0, np.pi, 2 * size, dtype=np.float32))
        for start in range(0, len(samples) - 2 * size, size):
            gust = at_unit_rms(coloured_noise(2 * size, rate, rng)) * gain(
                rng.uniform(*NOISE_LEVEL)
            )
            samples[start : start + 2 * size] += gust * window
        _write(path, [samples.clip(-1, 1)], rate)
    return _copy_truth(stream, path)


def with_quiet_events(
    yardstick: Yardstick, seed: int, decibels: float, gaps: tuple[float, float]
) -> Path:
    """The events of `busy`, that much lower over the same rooms, and `gaps` seconds apart."""
    path = yardstick.stream("busy", seed).with_stem(f"quiet-{decibels:g}")
    if not path.with_suffix(".tsv").exists():
        streams, rng = yardstick.tool_module("streams"), np.random.default_rng(seed)
        events = streams.load_events(yardstick.split)
        events = [
            (events[i][0], events[i][1] * gain(-decibels)) for i in rng.permutation(len(events))
        ]
        with contextlib.redirect_stdout(sys.stderr):
            streams.write(path, events, rng.uniform(*gaps, len(events)), yardstick.split, rng)
    return path


def laid_out(yardstick: Yardstick, seed: int, label: str, files: list[Path]) -> Path:
    """Those sounds over the rooms of `busy`, at its levels. A few come several times each."""
    path = yardstick.stream("busy", seed).with_stem(f"kind-{label}")
    if not path.with_suffix(".tsv").exists():
        streams, rng = yardstick.tool_module("streams"), np.random.default_rng(seed)
        events = [(label, streams.trim(streams.read(file, 8))) for file in files]
        events *= -(-FEWEST_EVENTS // len(events))
        with contextlib.redirect_stdout(sys.stderr):
            streams.write(path, events, rng.uniform(4, 8, len(events)), yardstick.split, rng)
    return path
