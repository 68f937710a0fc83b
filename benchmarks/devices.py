"""Print the tables of docs/devices.md, on an idle Linux machine."""

import argparse
import os
import re
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import soundfile
from cost import LIVE_CHUNK, api_seconds
from variations import repeated
from workshop import program
from yardstick import Yardstick, execute, measured, print_table

from hypee.model import bundle_path

REPEATS = 5
BOARD = "qemu-system-arm", "-M", "mps2-an500", "-nographic", "-semihosting", "-icount", "shift=0"
ROOM_SECONDS = 600

Table = Iterator[list[str]]


def _example(builds: Path, model: str) -> list[str]:
    return [str(builds / "release/examples/c/hypee-example"), str(bundle_path(model))]


def _example_seconds(command: list[str], recording: Path) -> float:
    """With reading its input, and without start-up."""

    def whole(path: Path) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        with path.open("rb") as samples:
            subprocess.run(command, stdin=samples, stdout=subprocess.DEVNULL, check=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])

    return whole(recording) - whole(Path(os.devnull))


def _file_seconds(yardstick: Yardstick, recording: Path) -> float:
    return float(yardstick.hypee(recording).stats["cpu_seconds"])


def cpu_table(yardstick: Yardstick, builds: Path) -> Table:
    int8 = yardstick.scratch / "default-int8.hypee"
    execute(program("hypee-export"), "--int8", "--out", int8, "--force")
    contestants: dict[str, Callable[[Path], float]] = {
        "YAMNet": lambda stream: yardstick.yamnet(stream).stats["cpu_seconds"]
    }
    for name, model in {
        "default": "default",
        "default, `--int8`": str(int8),
        "wearable": "wearable",
    }.items():
        own = Yardstick(yardstick.reference, yardstick.scratch, yardstick.split, model, None)
        contestants |= {
            f"{name}: C example": partial(_example_seconds, _example(builds, model)),
            f"{name}: `Detector.push`": partial(api_seconds, own, chunk=LIVE_CHUNK),
            f"{name}: `hypee-stream`": partial(_file_seconds, own),
        }
    columns = []
    for stream in (yardstick.stream(name, 0) for name in ("busy", "day")):
        rounds = [[run(stream) for run in contestants.values()] for _ in range(REPEATS)]
        costs = np.median(rounds, axis=0) * 1e6 / soundfile.info(stream).duration
        columns.append([f"{cost:.0f} ({costs[0] / cost:.1f}x)" for cost in costs])
    yield ["µs of CPU per second of audio (times less than YAMNet)", "busy", "day"]
    yield from map(list, zip(contestants, *columns, strict=True))


def _first_result_seconds(command: list[str], recording: Path) -> float:
    began = time.perf_counter()
    with (
        recording.open("rb") as samples,
        subprocess.Popen(command, stdin=samples, stdout=subprocess.PIPE) as process,
    ):
        assert process.stdout
        process.stdout.readline()
        process.kill()
        return time.perf_counter() - began


def _peak_mebibytes(command: list[str], recording: Path) -> float:
    """From the kernel, just before its input ends: getrusage would count this process's too."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        assert process.stdin
        process.stdin.write(soundfile.read(recording, dtype="int16")[0].tobytes())
        status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def footprint_table(yardstick: Yardstick, builds: Path) -> Table:
    mic, busy = yardstick.stream("mic", 0), yardstick.stream("busy", 0)
    yield ["", "first event, on `mic`", "peak memory, an hour", "CPU for 1 s, 1 hour and 10 hours"]
    for model in ("default", "wearable"):
        command = _example(builds, model)
        first = median(_first_result_seconds(command, mic) for _ in range(2 * REPEATS))
        peak = _peak_mebibytes(command, repeated(busy, 3600))
        times = (_example_seconds(command, repeated(busy, length)) for length in (1, 3600, 36000))
        yield [
            f"C example, {model}",
            f"{1e3 * first:.0f} ms",
            f"{peak:.1f} MiB",
            ", ".join(f"{max(t, 0):.2f} s" for t in times),
        ]
    peak = measured(*yardstick.hypee_command(repeated(busy, 3600), "--model", "wearable")).mebibytes
    yield ["`hypee-stream --model wearable`", "", f"{peak:.1f} MiB", ""]


def firmware_table(yardstick: Yardstick, builds: Path) -> Table:
    firmware, room = builds / "firmware/firmware.elf", yardstick.scratch / "room.wav"
    rng = np.random.default_rng(0)
    soundfile.write(
        room,
        yardstick.tool_module("streams").background(yardstick.split, ROOM_SECONDS * 16_000, rng),
        16_000,
    )
    code, data, zeroed = map(int, execute("arm-none-eabi-size", firmware).stdout.split()[6:9])
    yield ["the firmware", ""]
    yield ["flash", f"{(code + data) / 1024:.0f} KiB"]
    yield ["RAM, with an 8 KiB stack", f"{(data + zeroed) / 1024:.0f} KiB"]
    for name, recording in {"`mic`": yardstick.stream("mic", 0), "quiet rooms": room}.items():
        last = execute(*BOARD, "-kernel", firmware, "-append", recording).stdout.splitlines()[-1]
        yield [
            f"instructions per second of audio, {name}",
            f"{int(last.split()[0]) / 1e6:.1f} million",
        ]


TABLES = {"cpu": cpu_table, "footprint": footprint_table, "firmware": firmware_table}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="the folder with data/, peers/ and tools/")
    parser.add_argument("builds", type=Path, help="the folder with the release and firmware builds")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--split", choices=["test", "calibration"], default="test")
    parser.add_argument("--streams", type=Path, help="keeps them, as for run.py")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_DATA_HOME"] = scratch  # without the sounds that this user has enrolled
        yardstick = Yardstick(
            options.reference, options.streams or Path(scratch), options.split, None, None
        )
        yardstick.stream("mic", 0)
        for name in options.only:
            print_table(TABLES[name](yardstick, options.builds))


if __name__ == "__main__":
    main()
