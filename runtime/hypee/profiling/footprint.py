"""Start-up time and peak memory, which only a fresh process can show."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from hypee.detector import Detector, open_audio
from hypee.errors import HypeeError
from hypee.model import Model
from hypee.profiling.timing import run_every_stage

SECONDS = 60  # of the audio; memory does not grow after the deepest stage has run


def _peak_mebibytes() -> float | None:
    if sys.platform == "win32":
        return None
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20


def _listen(path: str, options: dict[str, Any]) -> dict[str, float | None]:
    answered_at: list[float] = []
    options["model"] = Model(options["model"], enrolled=options.pop("enrolled"))
    with open_audio(path) as audio:
        detector = Detector(
            audio.sample_rate, **options, on_hop=lambda *_: answered_at.append(time.time())
        )
        for block in audio.blocks():
            detector.push(block)
            if detector.stats.audio_seconds >= SECONDS:
                break
        detector.flush()
    run_every_stage(detector.model)  # quiet audio may not have reached the deepest
    if not answered_at:
        raise HypeeError(f"{path}: it is shorter than one frame")
    return {"first_answer": answered_at[0], "peak": _peak_mebibytes()}


def footprint(audio: Path, options: dict[str, Any]) -> dict[str, float | None]:
    """Call it while this process is small: a child's peak starts at its parent's."""
    began = time.time()
    command = [sys.executable, "-P", "-m", __name__, str(audio), json.dumps(options)]
    child = subprocess.run(command, capture_output=True, text=True, check=False)
    report = json.loads(child.stdout or '{"error": "the process that measures memory died"}')
    if "error" in report:
        raise HypeeError(report["error"])
    return {"startup_seconds": report["first_answer"] - began, "peak_memory_mib": report["peak"]}


if __name__ == "__main__":
    try:
        print(json.dumps(_listen(sys.argv[1], json.loads(sys.argv[2]))))
    except HypeeError as error:
        print(json.dumps({"error": str(error)}))
