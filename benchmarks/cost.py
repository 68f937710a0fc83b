"""CPU time, memory and start-up, beside YAMNet. Run it on an idle machine."""

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr
from yardstick import Yardstick, execute

import hypee

REPEATS = 3
LIVE_CHUNK = 320
# A child's peak memory starts at its parent's, so a small process has to be the parent.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def _api_seconds(yardstick: Yardstick, recording: Path, chunk: int | None) -> float:
    samples, rate = soundfile.read(recording, dtype="float32")
    detector, size = hypee.Detector(rate, model=yardstick.model), chunk or len(samples)
    began = time.process_time()
    for start in range(0, len(samples), size):
        detector.push(samples[start : start + size])
    detector.flush()
    return time.process_time() - began


def _as_48k_stereo(recording: Path) -> Path:
    path = recording.with_name(f"{recording.stem}-48k.wav")
    samples = soxr.resample(*soundfile.read(recording, dtype="float32"), 48_000)
    soundfile.write(path, np.stack([samples, samples], axis=1), 48_000, "PCM_16")
    return path


def _cpu_column(yardstick: Yardstick, name: str) -> dict[str, str]:
    stream = yardstick.stream(name, 0)
    stereo = _as_48k_stereo(stream)

    def command(recording: Path, *options: str) -> Callable[[], float]:
        return lambda: yardstick.hypee(recording, *options).stats["cpu_seconds"]

    contestants: dict[str, Callable[[], float]] = {
        "YAMNet": lambda: yardstick.yamnet(stream).stats["cpu_seconds"],
        "`hypee-stream`": command(stream),
        "`hypee-stream --exit 1`": command(stream, "--exit", "1"),
        "`hypee-stream --exit 3`": command(stream, "--exit", "3"),
        "`hypee-stream`, 48 kHz stereo": command(stereo),
        "`Detector.push`, all at once": lambda: _api_seconds(yardstick, stream, None),
        "`Detector.push`, 20 ms chunks": lambda: _api_seconds(yardstick, stream, LIVE_CHUNK),
    }
    # Taking turns spreads the machine's drift over all of them.
    rounds = [[run() for run in contestants.values()] for _ in range(REPEATS)]
    costs = np.median(rounds, axis=0) * 1000 / soundfile.info(stream).duration
    return {
        title: f"{cost:.2f} ms ({costs[0] / cost:.1f}x)"
        for title, cost in zip(contestants, costs, strict=True)
    }


def cpu_table(yardstick: Yardstick) -> Iterator[list[str]]:
    busy, day = _cpu_column(yardstick, "busy"), _cpu_column(yardstick, "day")
    yield ["CPU per second of audio (times less than YAMNet)", "busy", "day"]
    yield from ([title, busy[title], day[title]] for title in busy)


def _repeated(recording: Path, seconds: int) -> Path:
    path = recording.with_name(f"{recording.stem}-{seconds}s.wav")
    samples, rate = soundfile.read(recording, dtype="int16")
    with soundfile.SoundFile(path, "w", rate, 1, "PCM_16") as file:
        for start in range(0, seconds * rate, len(samples)):
            file.write(samples[: seconds * rate - start])
    return path


def _footprint(command: list[object]) -> str:
    began = time.perf_counter()
    peak = float(execute(sys.executable, "-c", PEAK_MEMORY, *command).stdout)
    return f"{time.perf_counter() - began:.2f} s, {peak:.0f} MiB"


def footprint_table(yardstick: Yardstick) -> Iterator[list[str]]:
    yield ["wall time and peak memory", "`hypee-stream`", "YAMNet"]
    for title, seconds in (("1 s", 1), ("1 hour", 3600), ("10 hours", 36_000)):
        recording = _repeated(yardstick.stream("busy", 0), seconds)
        commands = yardstick.hypee_command(recording), yardstick.yamnet_command(recording)
        yield [title, *map(_footprint, commands)]
