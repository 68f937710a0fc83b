"""The results of an evaluation as text."""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

from hypee.report import aligned, printable

CLIP_COLUMNS = {
    "accuracy": "accuracy",
    "sibling_accuracy": "sibling",
    "cousin_accuracy": "cousin",
    "map": "mAP",
    "auroc": "AUROC",
}
REPORT_COLUMNS = {
    "events": "events",
    "found": "found",
    "false_alarms": "false",
    "report_f1": "report F1",
}
FRAME_COLUMNS = {
    "psds": "PSDS",
    "auroc": "AUROC",
    "partial_auroc": "pAUROC",
    "segment_f1": "segment F1",
    "event_f1": "event F1",
}
COST_COLUMNS = {"agreement": "agreement", "macs_saved": "MACs saved", "exit_share": "exit shares"}


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(f"{share:4.0%}" for share in value)
    if isinstance(value, int):
        return str(value)
    return "-" if value is None or math.isnan(value) else f"{value:.3f}"


def table(rows: Mapping[str, Mapping[str, Any]], columns: Mapping[str, str]) -> Iterator[str]:
    """With those of `columns` that some row has."""
    shown = [key for key in columns if any(key in row for row in rows.values())]
    lines = [["", *(columns[key] for key in shown)]]
    lines += [
        [printable(name), *(_cell(row.get(key)) for key in shown)] for name, row in rows.items()
    ]
    return aligned(lines)


def as_json(results: Mapping[str, Any]) -> str:
    """An undefined figure is null, as JSON has no NaN."""
    return json.dumps(json.loads(json.dumps(results), parse_constant=lambda _: None))
