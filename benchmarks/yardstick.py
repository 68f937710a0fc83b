"""The reference folder's tools, and both detectors, as subprocesses on one thread."""

import json
import os
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

SEEDS = (0, 1, 2)
# A child's peak memory starts at its parent's, so a small process has to be the parent.
MEASURE = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - began, peak / 1024, file=sys.stderr)
"""


class Measured(NamedTuple):
    output: str
    seconds: float
    mebibytes: float


class Run(NamedTuple):
    lines: str  # the events, as JSON lines
    stats: dict[str, Any]

    @property
    def events(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.lines.splitlines()]

    def only(self, keeps: Callable[[str], bool]) -> "Run":
        """With the events whose label passes."""
        return self._replace(
            lines="\n".join(json.dumps(e) for e in self.events if keeps(e["label"]))
        )


def execute(
    *command: object, stdin: str = "", threads: int = 1
) -> subprocess.CompletedProcess[str]:
    words = list(map(str, command))
    environment = os.environ | {"OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1"}
    result = subprocess.run(words, input=stdin, capture_output=True, text=True, env=environment)
    if result.returncode:
        raise RuntimeError(f"{' '.join(words)} failed:\n{result.stderr}")
    return result


def measured(*command: object) -> Measured:
    result = execute(sys.executable, "-c", MEASURE, *command)
    return Measured(result.stdout, *map(float, result.stderr.split()[-2:]))


def print_table(table: Iterable[list[str]]) -> None:
    rows = list(table)
    for cells in (rows[0], ["---"] * len(rows[0]), *rows[1:]):
        print("| " + " | ".join(cells) + " |")
    print(flush=True)


def _detector_run(*command: object) -> Run:
    result = execute(*command)
    return Run(result.stdout, json.loads(result.stderr.splitlines()[-1]))


class Yardstick:
    def __init__(
        self, reference: Path, scratch: Path, split: str, model: str | None, peer: Path | None
    ) -> None:
        self._peer = peer or reference / "tools/yamnet.py"
        self.reference, self.scratch, self.split, self.model = reference, scratch, split, model

    def _tool(self, name: str) -> list[object]:
        return [sys.executable, self.reference / "tools" / name]

    def tool_module(self, name: str) -> ModuleType:
        sys.path.append(str(self.reference / "tools"))
        return import_module(name)

    def stream(self, name: str, seed: int) -> Path:
        folder = self.scratch / f"{self.split}-{seed}"
        if not (folder / "mic.tsv").exists():
            execute(*self._tool("streams.py"), folder, "--split", self.split, "--seed", seed)
        return folder / f"{name}.wav"

    @property
    def model_options(self) -> list[str]:
        return ["--model", self.model] if self.model else []

    def hypee_command(self, *arguments: object) -> list[object]:
        program = Path(sysconfig.get_path("scripts")) / "hypee-stream"
        return [program, "--format", "jsonl", "--stats", *self.model_options, *arguments]

    def yamnet_command(self, recording: Path) -> list[object]:
        return [sys.executable, self._peer, recording]

    def hypee(self, recording: Path, *options: str) -> Run:
        return _detector_run(*self.hypee_command(recording, *options))

    def yamnet(self, recording: Path) -> Run:
        return _detector_run(*self.yamnet_command(recording))

    def kept_yamnet(self, recording: Path) -> Run:
        """Its events are kept beside the stream, as the suite's hours take it minutes."""
        return Run(self.kept_for_peer(recording, lambda: self.yamnet(recording).lines), {})

    def kept_for_peer(self, beside: Path, make: Callable[[], str]) -> str:
        kept = beside.with_suffix(f".{self._peer.stem}.jsonl")
        if not kept.exists():
            kept.write_text(make())
        return kept.read_text()

    def on_field(self, command: list[object]) -> str:
        """field.py's figures as JSON, for a command in which {} stands for the recording."""
        folder = self.reference / "data/field"
        return execute(
            *self._tool("field.py"), folder, "--split", self.split, "--", *command
        ).stdout

    def score(self, recording: Path, run: Run) -> dict[str, float]:
        result = execute(*self._tool("score.py"), recording, "-", stdin=run.lines)
        scores: dict[str, float] = json.loads(result.stdout)
        return scores
