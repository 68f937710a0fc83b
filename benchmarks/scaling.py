"""Every way to run a model, on short and very long audio. It takes 9 GB of disk and of memory."""

import sys
from collections.abc import Iterator
from pathlib import Path

from variations import as_48k_stereo, repeated
from workshop import program
from yardstick import Yardstick, measured

LENGTHS = {"1 s": 1, "1 hour": 3_600, "10 hours": 36_000}
START = "import sys, hypee, soundfile; path, model = sys.argv[1], (sys.argv[2:] or [None])[0]\n"
LIVE = """
detector = hypee.Detector(rate := soundfile.info(path).samplerate, model=model)
for block in soundfile.blocks(path, 10 * rate, dtype="int16"):
    for start in range(0, len(block), rate // 50):
        detector.push(block[start : start + rate // 50])
"""
# It prints the size of its input, which is no part of its working memory.
ONE_PUSH = """
import numpy
with soundfile.SoundFile(path) as file:
    samples = numpy.empty((file.frames, file.channels), "int16")
    for start in range(0, file.frames, 10**7):  # libsndfile cannot read 2**31 values at once
        file.read(out=samples[start : start + 10**7])
hypee.Detector(file.samplerate, model=model).push(samples)
print(samples.nbytes / 2**20)
"""


def _commands(audio: Path, model: str | None) -> dict[str, list[object]]:
    options, out = ["--model", model] if model else [], audio.with_name("out")

    def command(name: str, *more: object) -> list[object]:
        return [program(f"hypee-{name}"), audio, *options, *more]

    def python(code: str) -> list[object]:
        return [sys.executable, "-c", START + code, audio, *options[1:]]

    return {
        "`hypee-stream`": command("stream"),
        "`hypee-stream --tag`": command("stream", "--tag"),
        "`hypee-stream --scores`": command("stream", "--scores", out, "--force"),
        "`hypee.detect`": python("hypee.detect(path, model=model)"),
        "`hypee.tag`": python("hypee.tag(path, model=model)"),
        "`push`, 20 ms chunks": python(LIVE),
        "`push`, all at once": python(ONE_PUSH),
        "`hypee-profile --no-truth`": command("profile", "--no-truth"),
        "`hypee-eval`": command("eval"),
        "`hypee-calibrate`": command("calibrate", "--out", out, "--force"),
    }


def table(yardstick: Yardstick) -> Iterator[list[str]]:
    busy, columns = yardstick.stream("busy", 0), {}
    for form, stream in (("16 kHz mono", busy), ("48 kHz stereo", as_48k_stereo(busy))):
        for length, seconds in LENGTHS.items():
            audio, cells = repeated(stream, seconds), {}
            for name, command in _commands(audio, yardstick.model).items():
                run = measured(*command)
                held = float(run.output) if "at once" in name else 0
                cells[name] = f"{run.seconds:.1f} s, {run.mebibytes - held:.0f}"
            columns[f"{length}, {form}"] = cells
            audio.unlink()
    yield ["wall time, peak MiB", *columns]
    yield from ([name, *(column[name] for column in columns.values())] for name in cells)
