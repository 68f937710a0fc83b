"""Decoded audio on disk, as raw float16. Training reads excerpts, so memory does not limit it."""

import hashlib
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import librosa
import numpy as np
from numpy.typing import NDArray

from hypee.arrays import Floats
from hypee.audio import read_blocks
from hypee.errors import HypeeError, blaming
from hypee.files import write_atomically
from hypee.levels import at_unit_rms, trimmed
from hypee.training.data.clip import Clip

# Raise this whenever the code below, or that for synthetic clips or taught scenes, would change.
CACHE_VERSION = 2
# Deep enough to keep a sound's decay, shallow enough to drop the silence that pads a clip.
TRIM_DECIBELS = 45
SEMITONES = (1.0, 3.0)
LARGEST_STRETCH = 1.25
# A short window smears clicks and knocks less.
VOCODER_SIZE = 256
LARGEST_HALF = float(np.finfo(np.float16).max)

Samples = NDArray[np.float16]

_digests: dict[tuple[Path, int, int], str] = {}


def open_samples(entry: Path) -> Samples:
    with blaming(f"{entry}: the cache was changed while in use", ValueError):
        return np.asarray(np.memmap(entry, np.float16, "r"))


def excerpt(samples: Samples, longest: int, rng: np.random.Generator) -> Floats:
    start = int(rng.integers(len(samples) - longest)) if len(samples) > longest else 0
    return samples[start : start + longest].astype(np.float32)


def cached(key: object, make: Callable[[], Iterable[Floats]], cache: Path) -> Path:
    """The entry for `key`, which `make` fills block by block if it is not there yet."""
    entry = cache / f"{hashlib.sha256(repr((CACHE_VERSION, key)).encode()).hexdigest()[:32]}.f16"
    if not entry.exists():
        with blaming(cache):
            cache.mkdir(parents=True, exist_ok=True)
        halves = (
            np.clip(block, -LARGEST_HALF, LARGEST_HALF).astype(np.float16) for block in make()
        )
        write_atomically(entry, (block.tobytes() for block in halves))
    return entry


def _digest(path: Path) -> str:
    """A long recording may hold thousands of clips, so it is hashed once."""
    with blaming(path), path.open("rb") as file:
        key = path, path.stat().st_size, path.stat().st_ctime_ns
        if key not in _digests:
            _digests[key] = hashlib.file_digest(file, "sha256").hexdigest()
    return _digests[key]


def decoded(path: Path, rate: int, cache: Path) -> Path:
    """A whole file, as it is."""
    entry = cached((_digest(path), rate), partial(read_blocks, path, rate), cache)
    if entry.stat().st_size == 0:
        raise HypeeError(f"{path}: it holds no audio")
    return entry


def _vary(signal: Floats, rate: int, variant: int, rng: np.random.Generator) -> Floats:
    """Odd variants go up in pitch and even ones down; each also gets another tempo."""
    pitch = 2 ** (rng.uniform(*SEMITONES) * (1 if variant % 2 else -1) / 12)
    tempo = LARGEST_STRETCH ** rng.uniform(-1, 1)
    padded = np.pad(signal, (0, VOCODER_SIZE))
    stretched = librosa.effects.time_stretch(padded, rate=tempo / pitch, n_fft=VOCODER_SIZE)
    return librosa.resample(stretched, orig_sr=rate * pitch, target_sr=rate)


def _scaled(samples: Samples, role: str, rate: int, variant: int, seed: int) -> list[Floats]:
    signal = samples.astype(np.float32)
    if role == "room":
        response = signal[np.abs(signal).argmax() :]
        return [response / np.linalg.norm(response)]
    if role in ("background", "distant"):
        return [at_unit_rms(trimmed(signal, rate, TRIM_DECIBELS))]
    if variant:
        signal = _vary(signal, rate, variant, np.random.default_rng([seed, variant]))
    return [trimmed(signal, rate, TRIM_DECIBELS)]


def prepared(clip: Clip, rate: int, variants: int, cache: Path) -> list[Path]:
    """A clip scaled for mixing, then that many others in pitch and tempo. Empty for silence."""
    whole, role = decoded(clip.path, rate, cache), clip.source.role
    start, end = (round(seconds * rate) for seconds in clip.span) if clip.span else (None, None)
    samples = open_samples(whole)[start:end]
    if not samples.any():
        if role in ("event", "room"):
            place = f" from {clip.span[0]:g} s" if clip.span else ""
            raise HypeeError(f"{clip.path}: the clip{place} is silent")
        return []
    seed = int(whole.stem, 16) + (start or 0)
    return [
        cached(
            (whole.stem, role, clip.span, v), partial(_scaled, samples, role, rate, v, seed), cache
        )
        for v in range(1 + variants)
    ]
