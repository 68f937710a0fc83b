import json
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MODELS = ROOT / "runtime/hypee/models"


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def events_in(lines):
    rows = (line.split("\t") for line in lines)
    return [
        (label, float(a), float(b), int(exit), float(score)) for a, b, score, exit, label in rows
    ]


def example_events(recording, *command):
    with recording.open("rb") as samples:
        return events_in(run(*command, stdin=samples).splitlines())


def assert_as_hypee_stream(events, recording, model, *options):
    lines = run(
        "hypee-stream", recording, "--model", model, "--format", "jsonl", "--no-enrolled", *options
    )
    expected = [json.loads(line) for line in lines.splitlines()]
    assert len(events) == len(expected) > 0
    for got, event in zip(events, expected, strict=True):
        wanted = tuple(event[key] for key in ("label", "start", "end", "exit", "score"))
        assert got == pytest.approx(wanted, abs=1.1e-3)
