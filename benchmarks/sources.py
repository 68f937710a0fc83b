"""What each source and format costs, and how several jobs and several sources scale."""

import json
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import soundfile
import soxr
from variations import repeated
from yardstick import Yardstick, measured

from hypee.sinks.formats import FORMATS

# The tests' servers.
sys.path.append(str(Path(__file__).parent.parent / "tests"))
services: Any = import_module("services")

CODED_SECONDS, LIVE_SECONDS, FOLDER_FILES = 600, 15, 16


def _cost(yardstick: Yardstick, source: object, *options: object, stdin: Path | None = None) -> str:
    command = list(map(str, yardstick.hypee_command(source, *options)))
    with (stdin or Path("/dev/null")).open("rb") as file:
        result = subprocess.run(command, stdin=file, capture_output=True, check=True)
    stats = json.loads(result.stderr.splitlines()[-1])
    return f"{1e6 * stats['cpu_seconds'] / stats['audio_seconds']:.0f}"


def _file_rows(yardstick: Yardstick, wav: Path) -> Iterator[list[str]]:
    samples = soxr.resample(*soundfile.read(wav, dtype="float32"), 48_000).clip(-1, 1)
    stereo = np.stack([samples, samples], axis=1)
    yield ["WAV, 16 kHz mono", _cost(yardstick, wav)]
    yield ["the same on stdin", _cost(yardstick, "-", stdin=wav)]
    for name in FORMATS:
        yield [f"the same, `--format {name}`", _cost(yardstick, wav, "--format", name)]
    yield ["the same, `--clips`", _cost(yardstick, wav, "--clips", wav.with_name("clips"))]
    with services.mosquitto(wav.parent, port := services.free_port()):
        yield ["the same, `--mqtt`", _cost(yardstick, wav, "--mqtt", f"mqtt://127.0.0.1:{port}")]
    codecs = {"wav": "pcm_s16le", "flac": "flac", "mp3": "mp3", "ogg": "libopus", "m4a": "aac"}
    for suffix, codec in codecs.items():
        if not (path := wav.with_name(f"coded.{suffix}")).exists():
            services.encode(path, stereo[: 120 * 48_000], 48_000, codec)
        name = "Opus" if suffix == "ogg" else suffix.upper()
        yield [f"{name}, 48 kHz stereo", _cost(yardstick, path)]


def _listen(yardstick: Yardstick, *sources: str, **options: Any) -> tuple[str, float]:
    """The CPU per second of one source's audio once it is under way, and the memory in MiB."""
    with services.running(*yardstick.hypee_command(*sources), **options) as running:
        process = psutil.Process(running.pid)
        time.sleep(3)
        began = _cpu_seconds(process)
        time.sleep(LIVE_SECONDS)
        cost = 1e6 * (_cpu_seconds(process) - began) / LIVE_SECONDS / len(sources)
        memory = process.memory_info().rss / 2**20
        running.send_signal(signal.SIGTERM)
    return f"{cost:.0f}", memory


def _cpu_seconds(process: psutil.Process) -> float:
    """From the scheduler, which counts more finely than in ticks."""
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def _live_rows(yardstick: Yardstick, wav: Path) -> Iterator[list[str]]:
    port, samples = (
        services.free_port(),
        soundfile.read(wav, 16_000 * 3 * LIVE_SECONDS, always_2d=True)[0],
    )
    address, options = f"127.0.0.1:{port}/a", {"rtsp_transport": "tcp"}
    with services.rtsp_server(wav.parent, port, "a"), ThreadPoolExecutor() as pool:
        pool.submit(
            services.encode,
            f"rtsp://{address}",
            samples,
            16_000,
            speed=1,
            format="rtsp",
            options=options,
        )
        for count in (1, 8):
            cost, memory = _listen(yardstick, *[f"rtsp://viewer:a@{address}"] * count)
            yield [
                f"RTSP in real time, AAC at 16 kHz, each of {count} ({memory:.0f} MiB in all)",
                cost,
            ]
    with (
        services.virtual_microphone(wav.parent) as (sound, _),
        services.running("paplay", wav, env=sound),
    ):
        cost, memory = _listen(yardstick, "mic:pulse", env=sound)
    yield [f"PulseAudio microphone, 44.1 kHz stereo ({memory:.0f} MiB)", cost]


def table(yardstick: Yardstick) -> Iterator[list[str]]:
    wav = repeated(yardstick.stream("busy", 0), CODED_SECONDS)
    yield ["source or format", "µs of CPU per second of audio"]
    yield from _file_rows(yardstick, wav)
    yield from _live_rows(yardstick, wav)


def jobs_table(yardstick: Yardstick) -> Iterator[list[str]]:
    busy = yardstick.stream("busy", 0)
    (folder := busy.with_name("folder")).mkdir(exist_ok=True)
    for link in (folder / f"{index}.wav" for index in range(FOLDER_FILES)):
        if not link.exists():
            link.symlink_to(busy.resolve())
    times = [measured(*yardstick.hypee_command(folder, "--jobs", jobs)).seconds for jobs in (1, 2)]
    yield [f"a folder of {FOLDER_FILES} times busy", "wall time"]
    yield ["`--jobs 1`", f"{times[0]:.1f} s"]
    yield ["`--jobs 2`", f"{times[1]:.1f} s ({times[0] / times[1]:.2f}x as fast)"]
