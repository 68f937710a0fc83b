"""A profile as tables of text, for the terminal and the page alike."""

from typing import Any

from hypee.description import device_rows
from hypee.profiling.profile import Profile
from hypee.report import Table


def _cost_table(profile: Profile) -> Table:
    def time(seconds: float) -> list[str]:
        per_second = 1e6 * seconds / profile["audio_seconds"]
        return [f"{per_second:,.1f}", f"{seconds / profile['cpu_seconds']:.0%}"]

    def part(name: str, tiles: str = "", leaving: str = "") -> list[str]:
        return [name, "", "", tiles, *time(profile["parts"][name]), leaving]

    stages = profile["stages"]
    return [
        ["part", "parameters", "MACs per tile", "tiles", "CPU µs per s", "of CPU", "hops leaving"],
        part("front end"),
        part("gate", leaving=f"{profile['gate_share']:.0%}"),
        *(
            [
                f"stage {number}",
                *(f"{n:,}" for n in (s["parameters"], s["macs"], s["tiles"] - s["catch_up_tiles"])),
                *time(s["cpu_seconds"]),
                f"{s['exit_share']:.0%}",
            ]
            for number, s in enumerate(stages, start=1)
        ),
        part("catch-up", tiles=f"{sum(stage['catch_up_tiles'] for stage in stages):,}"),
        *map(part, ("heads", "decoder", "Python")),
        ["all", "", "", "", *time(profile["cpu_seconds"]), ""],
    ]


def _saved(savings: dict[str, Any]) -> list[str]:
    return [f"{savings['macs_saved']:.0%}", f"{round(100 * savings['cpu_saved'])}%"]


def _device_table(profile: Profile) -> Table:
    peak = profile["peak_memory_mib"]
    return [
        ["on this machine", ""],
        ["real-time factor", f"{profile['real_time_factor']:.3g}"],
        ["median time per hop", f"{1e3 * profile['median_hop_seconds']:.3f} ms"],
        ["worst time per hop", f"{1e3 * profile['worst_hop_seconds']:.3f} ms"],
        ["start-up, to the first answer", f"{profile['startup_seconds']:.2f} s"],
        ["peak memory", "unknown" if peak is None else f"{peak:.0f} MiB"],
        [
            "decoding and resampling, not counted above",
            f"{1e6 * profile['reading_seconds'] / profile['audio_seconds']:,.1f} µs per s",
        ],
        *device_rows(profile),
    ]


def tables(profile: Profile) -> list[Table]:
    savings = [
        ["saved against the last exit", "MACs", "CPU"],
        ["by the exits", *_saved(profile["saved_by_exits"])],
        ["by the gate", *_saved(profile["saved_by_gate"])],
        ["together", *_saved(profile)],
    ]
    found = [_cost_table(profile), savings, _device_table(profile)]
    if "settings" in profile:
        rows = [
            [
                name,
                f"{row['f1']:.3f}",
                f"{row['recall']:.3f}",
                str(row["false_alarms"]),
                *_saved(row),
            ]
            for name, row in profile["settings"].items()
        ]
        found.append(
            [["setting", "F1", "recall", "false alarms", "MACs saved", "CPU saved"], *rows]
        )
    return found


def title(profile: Profile) -> str:
    heard = f"{profile['audio']} ({profile['audio_seconds']:,.1f} s)"
    return f"{heard} through {profile['model']} ({profile['setting']}), live in 20 ms chunks"
