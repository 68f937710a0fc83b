"""The sounds with which phones and appliances call for attention."""

import numpy as np

from hypee.arrays import Doubles
from hypee.training.data import tones
from hypee.training.data.effects import Random

SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 4, 7, 9), (0, 4, 7), (0, 3, 5, 7, 10))  # semitones
# The partials of a marimba, a glockenspiel, a kalimba and a chime.
STRUCK = ((1, 3.98, 9.2), tuple(tones.BAR_PARTIALS), (1, 2, 6.27), (1, 2, 3, 4.16, 5.43))


def telephone(rate: int, rng: Random) -> Doubles:
    """Two gongs and a clapper, or the electronic trill that replaced them."""
    time = tones.clock(rate)
    cadences = [(2, 2), (1, 2), (0.4, 0.2, 0.4, 1.5), (1.5, 1.5), (0.8, 0.4, 0.8, 1.5)]
    cadence = np.array(cadences[rng.integers(len(cadences))]) * rng.uniform(0.85, 1.15)
    envelope = tones.keyed(time, cadence, rate, rng)
    if rng.random() < 0.45:
        pitch, per_second = rng.uniform(800, 1700), rng.uniform(16, 26)
        gongs = [
            tones.ringing(tones.hammer(envelope, per_second, rate, rng), each, rate, rng)
            for each in (pitch, pitch * rng.uniform(1.08, 1.3))
        ]
        return gongs[0] + gongs[1]
    steps = rng.uniform(1.12, 1.35) ** np.arange(rng.choice([2, 2, 2, 3]))
    turns = (time * rng.uniform(16, 45)).astype(int) % len(steps)
    pitches = 450 * 2 ** rng.uniform(0, 2.2) * steps[turns]
    trill = tones.harmonics(pitches, tones.electronic_timbre(rng), rate)
    return tones.coloured(trill, rate, 6, rng) * envelope


def _voice(rate: int, beat: float, rng: Random) -> Doubles:
    """The notes of one instrument, [semitones, samples], over two octaves."""
    time = tones.clock(rate)[: round(min(6 * beat, 1.2) * rate)]
    is_struck = rng.random() < 0.55
    partials = np.array(STRUCK[rng.integers(len(STRUCK))]) if is_struck else np.arange(1.0, 9)
    strengths = tones.electronic_timbre(rng)[: len(partials)]
    is_held = not is_struck and rng.random() < 0.4
    decays = 10 ** rng.uniform(0.4, 1.3) * partials ** rng.uniform(0, 1) * (not is_held)
    length = beat * rng.uniform(0.6, 1) if is_held else time[-1]
    envelope = np.clip(np.minimum(time / 0.003, (length - time) / 0.02), 0, 1)
    shapes = np.exp(-np.outer(decays, time)) * envelope
    frequencies = np.outer(300 * 2 ** (rng.uniform(0, 1.7) + np.arange(25) / 12), partials)
    waves = np.sin((2 * np.pi * frequencies[..., None] * time).astype(np.float32)) * shapes
    notes: Doubles = np.einsum("np,npt->nt", strengths * (frequencies < rate / 2), waves)
    return notes


def ringtone(rate: int, rng: Random) -> Doubles:
    """A short, quick motif that comes again and again, on one or two synthetic instruments."""
    beat, scale = rng.uniform(0.08, 0.26), SCALES[rng.integers(len(SCALES))]
    degrees = np.array([octave + step for octave in (0, 12) for step in scale])
    length, rest = int(rng.integers(4, 17)), round(rng.choice([0, rng.uniform(0, 1)]) / beat)
    track = np.zeros((tones.SECONDS + 2) * rate)
    for voice in range(rng.integers(1, 3)):
        notes = _voice(rate, beat, rng)
        walk = np.cumsum(rng.integers(-3, 4, length)) + rng.integers(len(degrees))
        motif = degrees[walk % len(degrees)]
        volumes = rng.lognormal(-voice, 0.2, length) * (rng.random(length) < 0.85 - 0.4 * voice)
        volumes[0] = np.exp(-voice)
        for tick in range(int(tones.SECONDS / beat)):
            if (place := tick % (length + rest)) < length:
                note = notes[motif[place]] * volumes[place]
                track[round(tick * beat * rate) :][: len(note)] += note
    if rng.random() < 0.4:
        delay = round(beat * rng.choice([1, 1.5, 2]) * rate)
        track[delay:] += track[:-delay] * rng.uniform(0.15, 0.5)
    return track[: tones.SECONDS * rate]


def appliance_beep(rate: int, rng: Random) -> Doubles:
    """A few even beeps. At a smoke alarm's pitch, they are too short and far apart for one."""
    pitches = [rng.normal(2050, 80), 700 * 2 ** rng.uniform(0, 1.9), rng.uniform(3800, 4400)]
    pitch = rng.choice([*pitches, rng.uniform(2600, 3700)], p=[0.45, 0.3, 0.15, 0.1])
    is_alarming = 2600 <= pitch <= 3700
    on = rng.uniform(0.06, 0.16) if is_alarming else 10 ** rng.uniform(-1, 0)
    pattern = np.array([on, rng.uniform(0.6 if is_alarming else 0.15, 1)])
    time = tones.clock(rate)[: round(rng.integers(1, 6) * pattern.sum() * rate)]
    tone = tones.harmonics(np.full(len(time), pitch), tones.electronic_timbre(rng), rate)
    return tone * tones.keyed(time, pattern, rate, rng)
