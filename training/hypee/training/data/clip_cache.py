"""Decoded clips and their pitch and tempo variants, computed once and kept on disk."""

import hashlib
import io
from pathlib import Path

import librosa
import numpy as np

from hypee.arrays import Floats
from hypee.audio import read_mono
from hypee.errors import HypeeError, blaming
from hypee.files import write_atomically
from hypee.training.data.catalogue import Clip
from hypee.training.data.levels import at_unit_rms, trimmed

# Raise this whenever the code below would compute other samples.
CACHE_VERSION = 1
# Deep enough to keep a sound's decay, shallow enough to drop the silence that pads a clip.
TRIM_DECIBELS = 45
SEMITONES = (1.0, 3.0)
LARGEST_STRETCH = 1.25
# A short window smears clicks and knocks less.
VOCODER_SIZE = 256


def _vary(signal: Floats, rate: int, variant: int, rng: np.random.Generator) -> Floats:
    """Odd variants go up in pitch and even ones down; each also gets another tempo."""
    pitch = 2 ** (rng.uniform(*SEMITONES) * (1 if variant % 2 else -1) / 12)
    tempo = LARGEST_STRETCH ** rng.uniform(-1, 1)
    padded = np.pad(signal, (0, VOCODER_SIZE))
    stretched = librosa.effects.time_stretch(padded, rate=tempo / pitch, n_fft=VOCODER_SIZE)
    return librosa.resample(stretched, orig_sr=rate * pitch, target_sr=rate)


def _prepare(clip: Clip, rate: int, variant: int, seed: int) -> Floats:
    signal = read_mono(clip.path, rate)
    if not signal.any():
        raise HypeeError(f"{clip.path}: the clip is silent")
    if clip.source.role == "room":
        response = signal[np.abs(signal).argmax() :]
        return response / np.linalg.norm(response)
    if clip.source.role in ("background", "distant"):
        return at_unit_rms(trimmed(signal, rate, TRIM_DECIBELS))
    if variant:
        signal = _vary(signal, rate, variant, np.random.default_rng(seed))
    return trimmed(signal, rate, TRIM_DECIBELS)


def load_clip(clip: Clip, rate: int, variant: int, cache: Path) -> Floats:
    """A clip's samples, scaled for mixing. Variant 0 keeps its pitch and tempo."""
    with blaming(clip.path):
        content = clip.path.read_bytes()
    settings = repr((CACHE_VERSION, clip.source.role, rate, variant)).encode()
    key = hashlib.sha256(settings + content).hexdigest()[:32]
    entry = cache / f"{key}.npy"
    try:
        compact = np.load(entry)
    except (OSError, ValueError, EOFError):  # absent, or cut off by a power failure
        compact = _prepare(clip, rate, variant, int(key, 16)).astype(np.float16)
        stored = io.BytesIO()
        np.save(stored, compact)
        with blaming(cache):
            cache.mkdir(parents=True, exist_ok=True)
        write_atomically(entry, stored.getvalue(), durable=False)
    samples: Floats = compact.astype(np.float32)
    return samples
