"""A profile's two pictures, as SVG."""

import math
from collections.abc import Callable, Iterator
from html import escape

import numpy as np

from hypee.profiling.profile import Profile
from hypee.report import clock, printable

WIDTH, LEFT, RIGHT = 900, 50, 880
MOST_COLUMNS, MOST_EVENTS = 280, 2_000
# Okabe and Ito's, which colour-blind readers can tell apart.
GATE_COLOUR = "#cfd4da"
COLOURS = ("#56b4e9", "#e69f00", "#a3175e", "#009e73", "#0072b2", "#d55e00", "#f0e442", "#000")


def _text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(printable(words))}</text>'


def _box(x: float, y: float, width: float, height: float, colour: str, tip: str = "") -> str:
    place = f'x="{x:.2f}" y="{y:.2f}" width="{width:.2f}" height="{height:.2f}"'
    return (
        f'<rect {place} fill="{colour}">{tip and f"<title>{escape(printable(tip))}</title>"}</rect>'
    )


def _legend(y: float, entries: dict[str, str]) -> Iterator[str]:
    x = float(LEFT)
    for name, colour in entries.items():
        yield _box(x, y - 10, 11, 11, colour) + _text(x + 16, y, name, "start")
        x += 40 + 6.5 * len(name)


def _svg(height: int, description: str, parts: list[str]) -> str:
    attributes = f'viewBox="0 0 {WIDTH} {height}" role="img" aria-label="{description}"'
    return f"<svg {attributes}>{''.join(parts)}</svg>"


def exits_chart(profile: Profile) -> str:
    hops, seconds = np.array(profile["hop_exits"]), profile["audio_seconds"]
    colours = {"gate": GATE_COLOUR} | {
        f"exit {i + 1}": COLOURS[i] for i in range(len(profile["stages"]))
    }
    top, height, span = 30, 130, RIGHT - LEFT
    parts = [
        *_legend(16, colours),
        _text(LEFT - 6, top + 10, "100%", "end"),
        _text(LEFT - 6, top + height, "0%", "end"),
    ]
    x, bands = float(LEFT), []
    for column in np.array_split(hops, min(len(hops), MOST_COLUMNS)):
        y, width = float(top), span * len(column) / len(hops)
        for colour, count in zip(colours.values(), np.bincount(column), strict=False):
            if count:
                bands.append(_box(x, y, width, height * count / len(column), colour))
                y += height * count / len(column)
        x += width
    parts += [
        '<g shape-rendering="crispEdges">',
        *bands,
        "</g>",
        _text(LEFT - 6, top + height + 18, "events", "end"),
    ]
    for event in sorted(profile["events"], key=lambda event: -event["score"])[:MOST_EVENTS]:
        start, length = (
            span * event["start"] / seconds,
            span * (event["end"] - event["start"]) / seconds,
        )
        times = f"{clock(event['start'])} to {clock(event['end'])}"
        tip = f"{event['label']}, {times}, exit {event['exit']}"
        parts.append(
            _box(
                LEFT + start, top + height + 8, max(length, 1), 12, COLOURS[event["exit"] - 1], tip
            )
        )
    for share, anchor in zip(np.linspace(0, 1, 5), ("start", *["middle"] * 3, "end"), strict=True):
        parts.append(
            _text(
                LEFT + share * span,
                top + height + 38,
                clock(share * seconds)[: -3 if seconds > 60 else None],
                anchor,
            )
        )
    return _svg(top + height + 46, "Which exit answered, along the recording", parts)


def _grid(
    x_of: Callable[[float], float], y_of: Callable[[float], float], low: float, high: float
) -> Iterator[str]:
    for f1 in np.linspace(low, high, 6):
        yield _box(LEFT, y_of(f1), RIGHT - LEFT, 0.6, GATE_COLOUR) + _text(
            LEFT - 6, y_of(f1) + 4, f"{f1:.2f}", "end"
        )
    for share in np.linspace(0, 1, 6):
        yield _text(x_of(share), y_of(low) + 18, f"{share:.0%}")
    yield _text(x_of(0.5), y_of(low) + 36, "MACs saved against the last exit") + _text(
        LEFT - 6, 16, "F1", "end"
    )


def tradeoff_chart(profile: Profile) -> str:
    settings, curves = profile["settings"], profile["curves"]
    f1s = [point["f1"] for points in (settings.values(), *curves.values()) for point in points]
    low = min(math.floor(min(f1s) * 20 - 0.1) / 20, 0.95)
    low, high = max(low, 0), min(math.ceil(max(f1s) * 20 + 0.1) / 20, 1)
    top, height = 30, 290

    def x_of(saved: float) -> float:
        return LEFT + saved * (RIGHT - LEFT)

    def y_of(f1: float) -> float:
        return top + height * (high - f1) / (high - low)

    colours = dict(zip(curves, COLOURS[3:], strict=False))
    parts = [
        *_grid(x_of, y_of, low, high),
        *_legend(16, {f"{name}, at other thresholds": c for name, c in colours.items()}),
    ]
    for name, points in curves.items():
        line = " ".join(f"{x_of(p['macs_saved']):.1f},{y_of(p['f1']):.1f}" for p in points)
        parts.append(
            f'<polyline points="{line}" fill="none" stroke="{colours[name]}" stroke-width="2"/>'
        )
    labelled: list[tuple[float, float]] = []
    for name, point in sorted(settings.items(), key=lambda item: item[1]["f1"]):
        x, y = x_of(point["macs_saved"]), y_of(point["f1"])
        is_left = x > RIGHT - 110
        label_x, label_y = x + (-9 if is_left else 9), y - 14
        while any(abs(label_x - a) < 90 and abs(label_y - b) < 13 for a, b in labelled):
            label_y += 13 if y < top + 60 else -13
        labelled.append((label_x, label_y))
        parts.append(f'<path d="M{x:.1f} {y:.1f}L{label_x:.1f} {label_y - 3:.1f}" stroke="#888"/>')
        parts.append(
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4"/>'
            + _text(label_x, label_y, name, "end" if is_left else "start")
        )
    return _svg(top + height + 44, "F1 against MACs saved", parts)
