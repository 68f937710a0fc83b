"""Synthesise examples/mic.wav: knocks, speech and a siren in a quiet room. Needs espeak-ng."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from hypee.arrays import Doubles
from hypee.audio import read_mono

RATE = 16_000
SECONDS = 17
WORDS = "Good morning. I have a parcel for you. Could you come down and open the door, please?"
# The resonances of a wooden door: frequency in Hz, decay time in seconds, strength.
DOOR_MODES = [
    (140, 0.056, 0.7),
    (210, 0.048, 1.0),
    (320, 0.035, 0.9),
    (495, 0.026, 0.7),
    (720, 0.019, 0.5),
    (1080, 0.013, 0.35),
    (1650, 0.008, 0.2),
]

rng = np.random.default_rng(0)


def clock(seconds: float) -> Doubles:
    return np.arange(round(seconds * RATE)) / RATE


def rumble(seconds: float, corner: float) -> Doubles:
    """Noise that falls off above `corner` Hz."""
    length = len(clock(seconds))
    spectrum = np.fft.rfft(rng.standard_normal(length))
    noise = np.fft.irfft(spectrum / (1 + np.fft.rfftfreq(length, 1 / RATE) / corner), length)
    return np.asarray(noise / noise.std())


def knock() -> Doubles:
    time = clock(0.16)
    sound = 0.4 * rumble(0.16, 600) * np.exp(-time / 0.006)
    for frequency, decay, strength in DOOR_MODES:
        ringing = np.sin(2 * np.pi * frequency * time) * np.exp(-time / decay)
        sound += strength * rng.uniform(0.7, 1) * ringing
    return sound


def speech() -> Doubles:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "speech.wav"
        subprocess.run(["espeak-ng", "-v", "en-us", "-s", "165", "-w", path, WORDS], check=True)
        return read_mono(path, RATE).astype(np.float64)


def siren() -> Doubles:
    time = clock(4.5)
    phase = 2 * np.pi * np.cumsum(1050 - 380 * np.cos(2 * np.pi * time / 3.2)) / RATE
    tone = np.sin(phase) + 0.2 * np.sin(2 * phase) + 0.15 * np.sin(3 * phase)
    return np.asarray(tone * np.minimum(1, np.minimum(time, time[::-1]) / 0.2))


def reverberate(sound: Doubles, seconds: float, wetness: float) -> Doubles:
    echoes = rumble(seconds, 2000) * np.exp(-7 * clock(seconds) / seconds)
    response = wetness * echoes / np.linalg.norm(echoes)
    response[0] += 1
    return np.convolve(sound, response)


def main() -> None:
    recording = 1e-3 * rumble(SECONDS, 200)
    for start, sound in [
        (1.0, reverberate(np.concatenate([knock() for _ in range(6)]), 0.3, 0.5)),
        (4.0, reverberate(speech(), 0.3, 0.3)),
        (11.0, reverberate(siren(), 0.8, 1.0)),
    ]:
        recording[round(start * RATE) :][: len(sound)] += 0.35 * sound / np.abs(sound).max()
    soundfile.write(Path(__file__).with_name("mic.wav"), recording, RATE, "PCM_16")


if __name__ == "__main__":
    main()
