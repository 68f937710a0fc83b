"""Real recordings, as they were made: the reference's field.py for hypee and YAMNet."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from yardstick import Yardstick

RECORDING = Path("{}")  # field.py puts its own in


def peer_results(yardstick: Yardstick) -> str:
    return yardstick.kept_for_peer(
        yardstick.scratch / f"{yardstick.split}-field",
        lambda: yardstick.on_field(yardstick.yamnet_command(RECORDING)),
    )


def _listed(counts: dict[str, int]) -> str:
    parts = ", ".join(f"{label} {count}" for label, count in Counter(counts).most_common())
    return f"{sum(counts.values())}: {parts}" if counts else "0"


def table(yardstick: Yardstick) -> Iterator[list[str]]:
    yardstick.scratch.mkdir(parents=True, exist_ok=True)
    outputs = yardstick.on_field(yardstick.hypee_command(RECORDING)), peer_results(yardstick)
    results: list[dict[str, Any]] = [json.loads(output) for output in outputs]
    yield ["", "hypee", "YAMNet"]
    yield ["found, mean of the labels", *(f"{r['mean_found']:.3f}" for r in results)]
    for label in results[0]["found"]:
        clips = results[0]["clips"][label]
        shares = (r["found"][label] for r in results)
        yield [f"{label}, {clips} clips", *(f"{s:.2f} ({round(s * clips)})" for s in shares)]
    for kind, title in {"urgent": "false urgent alarms", "stray": "stray reports"}.items():
        yield [f"{title} an hour", *(f"{r[f'{kind}_per_hour']:.1f}" for r in results)]
        yield [f"{title} in all", *(_listed(r[kind]) for r in results)]
