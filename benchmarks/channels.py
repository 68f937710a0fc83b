"""Several channels, mixed by default, against the best of them alone and against their mean."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import soundfile
from scipy.signal import fftconvolve, lfilter
from yardstick import SEEDS, Yardstick

import hypee
from hypee.arrays import Doubles
from hypee.levels import gain

RATE, SECONDS, START, OTHER_START = 16_000, 600, 1300, 2000

Marks = list[tuple[float, float, str]]


def _excerpt(yardstick: Yardstick, seed: int, start: int) -> tuple[Doubles, Marks]:
    stream = yardstick.stream("busy", seed)
    marks, _ = yardstick.tool_module("score").read_truth(stream)
    within = [(a - start, b - start, label) for a, b, label in marks if start <= a]
    samples, _ = soundfile.read(stream, SECONDS * RATE, start * RATE)
    return samples, [mark for mark in within if mark[1] < SECONDS]


def _layouts(yardstick: Yardstick, seed: int) -> Iterator[tuple[str, list[Doubles], Marks]]:
    (x, marks), rng = _excerpt(yardstick, seed, START), np.random.default_rng(seed)
    time = np.arange(len(x)) / RATE

    def noise(decibels: float, pole: float = 0) -> Doubles:
        samples: Doubles = lfilter([1], [1, -pole], rng.standard_normal(len(x)))
        return samples / float(samples.std()) * gain(decibels)

    def apart(milliseconds: float) -> Doubles:
        return np.roll(x, round(milliseconds * RATE / 1000)) + noise(-62, 0.95)

    def echoing(milliseconds: float) -> Doubles:
        tail = np.r_[np.zeros(80), rng.standard_normal(4000) * np.exp(-np.arange(4000) / 700)]
        response = tail / np.linalg.norm(tail)
        response[round(milliseconds * RATE / 1000)] = 1
        heard: Doubles = fftconvolve(x, 0.7 * response)[: len(x)]
        return heard

    hum = np.sum([np.sin(2 * np.pi * 50 * k * time) / k for k in (1, 2, 3, 5, 7, 9)], axis=0)
    gusts = 10 ** (np.interp(2 * time, range(2 * SECONDS), rng.normal(0, 6, 2 * SECONDS)) / 20)
    crackle = noise(-10) * (rng.random(len(x)) < 3e-4) + noise(-60)
    sides = [noise(-56, 0.95) for _ in range(2)]
    for number, (start, end, _) in enumerate(marks):
        span = slice(round(start * RATE), round(end * RATE))
        sides[number % 2][span] += x[span]

    yield "one is loud noise", [noise(-19), x], marks
    yield "one hums", [x + 0.1 * hum, x], marks
    yield "one is dead", [noise(-72), x], marks
    yield "one is wired in reverse", [x, -x], marks
    yield "one has bursts of noise", [noise(-25, 0.7) * (time % 11 > 5.5) + noise(-60), x], marks
    yield "one is in gusts of wind", [x + noise(-25, 0.995) * gusts, x], marks
    yield "one crackles", [crackle, x], marks
    yield "30 cm apart", [apart(0), apart(0.9)], marks
    yield "30 cm apart, with echoes", [echoing(0), echoing(0.9)], marks
    yield "four in a row", [apart(delay) for delay in (0, 0.4, 0.9, 3)], marks
    yield "each side in turn", sides, marks
    other, other_marks = _excerpt(yardstick, seed, OTHER_START)
    yield "two busy rooms", [x, other], marks + other_marks


def table(yardstick: Yardstick) -> Iterator[list[str]]:
    model, f1s = hypee.Model(yardstick.model, enrolled=False), defaultdict(list)

    def f1(samples: Doubles, marks: Marks) -> float:
        found = [(e.start, e.end, e.label) for e in hypee.detect(samples, RATE, model=model)]
        return float(yardstick.tool_module("score").score(found, marks, SECONDS)["f1"])

    for seed in SEEDS:
        for name, channels, marks in _layouts(yardstick, seed):
            frames, best = np.stack(channels, 1), max(f1(each, marks) for each in channels)
            f1s[name].append([f1(frames, marks), best, f1(frames.mean(1), marks)])
    yield ["channels", "default", "the best one", "their mean"]
    for name, by_seed in f1s.items():
        yield [name, *(f"{value:.2f}" for value in np.mean(by_seed, 0))]
