"""F1 and MACs saved, for every trigger and exit, beside YAMNet."""

from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean

from variations import in_noise, with_quiet_events
from yardstick import SEEDS, Yardstick

SPARSE_GAPS = (4, 10)  # seconds, which is long enough for the gate to close
SETTINGS = [
    "",
    "--no-gate",
    *(f"--no-gate --trigger {name}" for name in ("radius", "global-norm", "class-norm")),
    *(f"--exit {number}" for number in (1, 2, 3)),
]
COLUMNS = [
    ("F1, busy", "busy", "f1", ".3f"),
    ("F1, day", "day", "f1", ".3f"),
    ("idle alarms an hour, day", "day", "idle_alarms_per_hour", ".1f"),
    ("reports per found event, busy", "busy", "reports_per_found_event", ".2f"),
    ("recall, mic", "mic", "recall", ".2f"),
    ("MACs saved, busy", "busy", "macs_saved", ".0%"),
    ("MACs saved, day", "day", "macs_saved", ".0%"),
]


def measure(yardstick: Yardstick, name: str, setting: str | None) -> dict[str, float]:
    """The means over the seeds. A setting of None stands for YAMNet."""
    rows = []
    for seed in SEEDS:
        stream = yardstick.stream(name, seed)
        is_peer = setting is None
        run = (
            yardstick.kept_yamnet(stream)
            if is_peer
            else yardstick.hypee(stream, *str(setting).split())
        )
        saved = {} if is_peer else {"macs_saved": run.stats["macs_saved"]}
        rows.append(yardstick.score(stream, run) | saved)
    return {key: fmean(row[key] for row in rows) for key in rows[0]}


def table(yardstick: Yardstick) -> Iterator[list[str]]:
    yield ["", *(title for title, *_ in COLUMNS)]
    for setting in [None, *SETTINGS]:
        means = {name: measure(yardstick, name, setting) for name in ("busy", "day", "mic")}
        cells = [
            format(means[name][key], style) if key in means[name] else ""
            for _, name, key, style in COLUMNS
        ]
        yield ["YAMNet" if setting is None else f"`{setting}`" if setting else "default", *cells]


def gate_table(yardstick: Yardstick) -> Iterator[list[str]]:
    streams: dict[str, Callable[[int], Path]] = {
        "busy": lambda seed: yardstick.stream("busy", seed),
        "day": lambda seed: yardstick.stream("day", seed),
        "sparse": lambda seed: with_quiet_events(yardstick, seed, 0, SPARSE_GAPS),
        "sparse, events 20 dB quieter": lambda seed: with_quiet_events(
            yardstick, seed, 20, SPARSE_GAPS
        ),
        "day, in noise": lambda seed: in_noise(yardstick.stream("day", seed)),
    }
    yield ["", "hops gated", "recall", "recall with `--no-gate`"]
    for name, stream_of in streams.items():
        rows = []
        for stream in map(stream_of, SEEDS):
            runs = yardstick.hypee(stream), yardstick.hypee(stream, "--no-gate")
            rows.append(
                [
                    runs[0].stats["gate_share"],
                    *(yardstick.score(stream, run)["recall"] for run in runs),
                ]
            )
        gated, *recalls = map(fmean, zip(*rows, strict=True))
        yield [name, f"{gated:.0%}", *(f"{recall:.3f}" for recall in recalls)]
