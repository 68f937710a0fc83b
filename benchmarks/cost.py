"""CPU time, memory and start-up, beside YAMNet. Run it on an idle machine."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import soundfile
from variations import as_48k_stereo, in_noise, repeated
from yardstick import Yardstick, measured

import hypee

REPEATS = 3
LIVE_CHUNK = 320
WAIT_SECONDS = 3


def api_seconds(
    yardstick: Yardstick, recording: Path, chunk: int | None, enrolled: bool = False
) -> float:
    samples, rate = soundfile.read(recording, dtype="float32")
    detector, size = (
        hypee.Detector(rate, model=hypee.Model(yardstick.model, enrolled=enrolled)),
        chunk or len(samples),
    )
    began = time.process_time()
    for start in range(0, len(samples), size):
        detector.push(samples[start : start + size])
    detector.flush()
    return time.process_time() - began


def _cpu_column(yardstick: Yardstick, stream: Path) -> dict[str, str]:
    def command(recording: Path, *options: str) -> Callable[[], float]:
        return lambda: yardstick.hypee(recording, *options).stats["cpu_seconds"]

    contestants: dict[str, Callable[[], float]] = {
        "YAMNet": lambda: yardstick.yamnet(stream).stats["cpu_seconds"],
        "`Detector.push`, 20 ms chunks": lambda: api_seconds(yardstick, stream, LIVE_CHUNK),
        "`hypee-stream`": command(stream),
        "`hypee-stream --no-gate`": command(stream, "--no-gate"),
        "`hypee-stream --coarse`": command(stream, "--coarse"),
        "`hypee-stream --labels animal`": command(stream, "--labels", "animal"),
        "`hypee-stream --exit 1`": command(stream, "--exit", "1"),
        "`hypee-stream --exit 3`": command(stream, "--exit", "3"),
        "`hypee-stream`, 48 kHz stereo": command(as_48k_stereo(stream)),
    }
    # Taking turns spreads the machine's drift over all of them.
    rounds = [[run() for run in contestants.values()] for _ in range(REPEATS)]
    costs = np.median(rounds, axis=0) * 1e6 / soundfile.info(stream).duration
    return {
        title: f"{cost:.0f} ({costs[0] / cost:.1f}x)"
        for title, cost in zip(contestants, costs, strict=True)
    }


def cpu_table(yardstick: Yardstick) -> Iterator[list[str]]:
    streams = {name: yardstick.stream(name, 0) for name in ("busy", "day")}
    streams |= {f"{name}, in noise": in_noise(stream) for name, stream in streams.items()}
    columns = [_cpu_column(yardstick, stream) for stream in streams.values()]
    yield ["µs of CPU per second of audio (times less than YAMNet)", *streams]
    yield from ([title, *(column[title] for column in columns)] for title in columns[0])


def _first_result_seconds(command: list[object]) -> float:
    began, unbuffered = time.perf_counter(), os.environ | {"PYTHONUNBUFFERED": "1"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), env=unbuffered, **pipes) as process:  # type: ignore[call-overload]
        process.stdout.readline()
        process.kill()
        return time.perf_counter() - began


def _waiting_seconds(yardstick: Yardstick, recording: Path) -> float:
    detector = hypee.Detector(model=yardstick.model)
    detector.push(soundfile.read(recording, dtype="float32")[0])
    began = time.process_time()
    time.sleep(WAIT_SECONDS)
    return time.process_time() - began


def footprint_table(yardstick: Yardstick) -> Iterator[list[str]]:
    mic, hour = yardstick.stream("mic", 0), repeated(yardstick.stream("busy", 0), 3600)
    commands = yardstick.hypee_command, yardstick.yamnet_command
    rounds = [
        [_first_result_seconds(command(mic)) for command in commands] for _ in range(2 * REPEATS)
    ]
    yield ["", "hypee", "YAMNet"]
    yield [
        "first event printed, on `mic`",
        *(f"{statistics.median(s):.2f} s" for s in zip(*rounds, strict=True)),
    ]
    yield [
        "peak memory, an hour of `busy`",
        *(f"{measured(*c(hour)).mebibytes:.1f} MiB" for c in commands),
    ]
    yield [
        f"CPU while waiting {WAIT_SECONDS} s for audio",
        f"{1e3 * _waiting_seconds(yardstick, mic):.1f} ms",
        "",
    ]
