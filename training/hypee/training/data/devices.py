"""What cameras, phones and loudspeakers do to a recording. Levels stay about as they were."""

import io
from collections.abc import Callable

import numpy as np
import soundfile
import soxr
from scipy import ndimage, signal

from hypee.arrays import Floats
from hypee.levels import block_powers, gain
from hypee.training.data.effects import Random

CODEC_RATE, TELEPHONE_RATE = 16_000, 8_000


def _coded(samples: Floats, rate: int, codec_rate: int, **form: object) -> Floats:
    file, narrow = io.BytesIO(), soxr.resample(samples, rate, codec_rate)
    soundfile.write(file, narrow.clip(-1, 1), codec_rate, **form)
    decoded = soundfile.read(io.BytesIO(file.getvalue()), dtype="float32")[0]
    wide: Floats = np.pad(soxr.resample(decoded, codec_rate, rate), (0, len(samples)))
    return wide[: len(samples)]


def g711(samples: Floats, rate: int, rng: Random) -> Floats:
    return _coded(samples, rate, TELEPHONE_RATE, format="WAV", subtype=rng.choice(["ULAW", "ALAW"]))


def mp3(samples: Floats, rate: int, rng: Random) -> Floats:
    form = {"bitrate_mode": "VARIABLE", "compression_level": rng.uniform(0.7, 0.99)}
    return _coded(samples, rate, CODEC_RATE, format="MP3", **form)


def automatic_gain(samples: Floats, rate: int, rng: Random) -> Floats:
    """It ducks at once for a loud sound, and brings the room back up after it."""
    block = rate // 100
    levels = 10 * np.log10(block_powers(samples, block) + 1e-12)
    release = rng.uniform(0.1, 1.5) * np.arange(len(levels))  # dB
    held = ndimage.uniform_filter1d(np.maximum.accumulate(levels + release) - release, 3)
    boosts = np.minimum((held.max() - held) * rng.uniform(0.4, 0.9), rng.uniform(6, 20))
    curve = np.interp(np.arange(len(samples)) / block, np.arange(len(levels)), boosts)
    boosted: Floats = samples * np.exp(curve * (np.log(10) / 20), dtype=np.float32)
    return boosted


def _as_loud(changed: Floats, samples: Floats) -> Floats:
    return changed.astype(np.float32) * np.float32(samples.std() / (changed.std() + 1e-12))


def loudspeaker(samples: Floats, rate: int, rng: Random) -> Floats:
    band = rate * rng.uniform(0.01, 0.04), rate * rng.uniform(0.2, 0.45)
    thin = signal.sosfilt(signal.butter(2, band, "bandpass", fs=rate, output="sos"), samples)
    return _as_loud(np.tanh(thin * (rng.uniform(0.5, 5) / (np.abs(thin).max() + 1e-12))), samples)


def distance(samples: Floats, rate: int, rng: Random) -> Floats:
    """A hall or a street: little of the direct sound, and a long, dull tail."""
    time = np.arange(rate // 2) / rate
    tail = rng.standard_normal(len(time)) * np.exp(-time * rng.uniform(5, 25))
    tail = signal.lfilter([1], [1, -rng.uniform(0, 0.8)], tail)
    tail[0] = np.linalg.norm(tail) * gain(rng.uniform(-10, 8))
    lead_in = np.pad(samples, (len(tail) - 1, 0), mode="reflect")
    return _as_loud(signal.fftconvolve(lead_in, tail.astype(np.float32), "valid"), samples)


def switched_on(samples: Floats, rate: int, rng: Random) -> Floats:
    """Near silence, and then the recording starts with a click."""
    start = int(rng.integers(len(samples) // 4))
    time = np.arange(len(samples) - start, dtype=np.float32) / rate
    click = np.exp(-time / np.float32(10 ** rng.uniform(-4, -1.5)))
    height = samples.std() * gain(rng.uniform(0, 25)) * rng.choice([-1, 1])
    started = samples * np.float32(rng.choice([0, 0.05]))
    started[start:] = samples[start:] + click * height
    return started


# In the order in which a sound meets them, each with its share of the recordings that get any.
CHAIN: dict[Callable[[Floats, int, Random], Floats], float] = {
    loudspeaker: 0.2,
    distance: 0.3,
    automatic_gain: 0.3,
    switched_on: 0.12,
    g711: 0.2,
    mp3: 0.25,
}


def through_a_device(samples: Floats, rate: int, rng: Random) -> Floats:
    for effect, share in CHAIN.items():
        if rng.random() < share:
            samples = effect(samples, rate, rng)
    return samples
