"""One recording's profile, as the plain values that docs/profiling.md describes."""

import statistics
from pathlib import Path
from typing import Any, NamedTuple

from hypee import _core
from hypee.audio import read_blocks
from hypee.container import unpack
from hypee.datasets.entries import Entry, labels_of
from hypee.description import device_needs
from hypee.model import Model, bundle_path, read_bundle, stage_graph
from hypee.observing import observe, recordings_of, unknown_labels
from hypee.profiling.footprint import footprint
from hypee.profiling.timing import TimedDetector, race
from hypee.profiling.tradeoff import tradeoff_curves
from hypee.scoring import Span, tally

Profile = dict[str, Any]


class Setting(NamedTuple):
    trigger: str | None = None
    exit: int | None = None
    gate: bool = False

    @property
    def name(self) -> str:
        return f"always exit {self.exit}" if self.exit else f"{self.trigger}{', gate' * self.gate}"


def _parameters(model: Model, source: str | None) -> list[int]:
    """By stage."""
    bundle, entries = read_bundle(bundle_path(source)), model.manifest["exits"]
    if model.core.has_layers:
        arrays = unpack(bundle)[1]
        return [
            sum(
                array.size
                for name, array in arrays.items()
                if name.startswith(f"exit{i + 1}.layer")
            )
            for i in range(len(entries))
        ]
    from hypee.profiling.graphs import measure_graph  # ONNX Runtime may be absent otherwise

    exits = zip(_core.Model(bundle).exits, entries, strict=True)
    return [
        measure_graph(stage_graph(bundle, exit), entry["input_shape"]).parameters
        for exit, entry in exits
    ]


def _stages(model: Model, source: str | None, timed: TimedDetector) -> list[dict[str, Any]]:
    rows, scale = [], timed.cpu_seconds / timed.wall_seconds
    for index, parameters in enumerate(_parameters(model, source)):
        rows.append(
            {
                "parameters": parameters,
                "macs": model.core.exits[index].stage_macs,
                "tiles": timed.core.stage_tiles[index],
                "catch_up_tiles": timed.catch_up_tiles[index],
                "cpu_seconds": timed.stage_seconds[index] * scale,
                "exit_share": timed.hop_exits.count(index + 1) / len(timed.hop_exits),
            }
        )
    return rows


def _parts(timed: TimedDetector) -> dict[str, float]:
    """CPU seconds. With the stages' own, they sum to the whole."""
    seconds = timed.core.part_seconds | {"catch-up": timed.catch_up_seconds}
    del seconds["stages"]
    seconds["Python"] = timed.wall_seconds - sum(seconds.values()) - sum(timed.stage_seconds)
    return {part: value * timed.cpu_seconds / timed.wall_seconds for part, value in seconds.items()}


def _savings(
    runs: dict[Setting, TimedDetector], baseline: Setting
) -> dict[Setting, dict[str, float]]:
    # Those that did the same work differ by noise alone, which is no saving.
    by_work: dict[str, float] = {}
    cpu = {
        setting: by_work.setdefault(
            repr((run.core.stage_tiles, run.core.head_runs)), run.cpu_seconds
        )
        for setting, run in runs.items()
    }
    return {
        setting: {"macs_saved": run.core.macs_saved, "cpu_saved": 1 - cpu[setting] / cpu[baseline]}
        for setting, run in runs.items()
    }


def _detection(timed: TimedDetector, truth: list[Span]) -> dict[str, float]:
    places = {label: index for index, label in enumerate(timed.model.labels)}
    reports = [Span(places[e.label], e.start, e.end) for e in timed.events if e.label in places]
    counts = tally([(reports, truth)])
    return {
        "f1": counts.f1,
        "recall": counts.found / max(counts.events, 1),
        "false_alarms": counts.false_alarms,
    }


def profile(
    audio: Path, source: str | None, chosen: Setting, truth: Entry | None, enrolled: bool
) -> Profile:
    """`source` is the bundle's path."""
    startup = footprint(audio, {"model": source, "enrolled": enrolled} | chosen._asdict())
    model = Model(source, enrolled=enrolled)
    unknown = unknown_labels([truth], model) if truth else []
    if truth and len(unknown) == len(labels_of([truth])):
        truth = None  # no F1 can be had without an event to find
    trigger = chosen.trigger or model.manifest["calibration"]["default_trigger"]
    chosen = (
        Setting(exit=chosen.exit)
        if chosen.exit
        else Setting(trigger, gate=chosen.gate and model.core.context > 1)
    )
    ungated, last = chosen._replace(gate=False), Setting(exit=model.exit_count)
    compared = [
        chosen,
        *(Setting(t) for t in _core.TRIGGERS),
        *(Setting(exit=n + 1) for n in range(model.exit_count)),
    ]
    runs = {
        s: TimedDetector(model, **s._asdict())
        for s in (compared if truth else [chosen, ungated, last])
    }
    reading = race(model, read_blocks(audio, model.sample_rate), runs.values())
    timed, saved = runs[chosen], _savings(runs, last)
    stats, whole, by_exits = timed.stats, saved[chosen], saved[ungated]
    result: Profile = {
        "audio": audio.name,
        "model": Path(source).name if source else "the bundled model",
        "setting": chosen.name,
        "audio_seconds": stats.audio_seconds,
        "cpu_seconds": timed.cpu_seconds,
        "reading_seconds": reading,
        "real_time_factor": timed.cpu_seconds / stats.audio_seconds,
        "median_hop_seconds": statistics.median(timed.hop_seconds),
        "worst_hop_seconds": max(timed.hop_seconds),
        **startup,
        **device_needs(model),
        **whole,
        "saved_by_exits": by_exits,
        "saved_by_gate": {key: whole[key] - by_exits[key] for key in whole},
        "gate_share": 1 - sum(map(bool, timed.hop_exits)) / len(timed.hop_exits),
        "stages": _stages(model, source, timed),
        "parts": _parts(timed),
        "unknown_labels": unknown,
        "hop_exits": timed.hop_exits,
        "events": [vars(event) for event in timed.events],
    }
    if truth:
        seen = observe(model, recordings_of([truth], model))
        result["settings"] = {
            s.name: _detection(run, seen.events[0]) | saved[s] for s, run in runs.items()
        }
        result["curves"] = tradeoff_curves(model, seen)
    return result
