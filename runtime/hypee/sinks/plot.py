"""A picture of a recording: its spectrogram, its events, and the exit of each hop."""

import io
import math
import warnings
from pathlib import Path

import numpy as np
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from hypee.arrays import Floats
from hypee.audio import read_blocks
from hypee.detector import Event
from hypee.errors import HypeeError
from hypee.files import write_atomically
from hypee.model import Model
from hypee.report import printable

MOST_COLUMNS = 2000
SHOWN_DECIBELS = 70
TICKS = [250 * 2**octave for octave in range(10)]  # Hz
UNITS = ((5 * 3600, 3600, "hours"), (600, 60, "minutes"), (0, 1, "seconds"))  # from, size, name


def _mel(frequency: float) -> float:
    return math.log1p(frequency / 700)


def _spectrogram(path: Path, model: Model, seconds: float) -> Floats:
    """[bands, columns]. A column is the loudest of its frames, which keeps short sounds."""
    front_end = model.core.front_end
    frames = max(1, front_end.frames_in(round(seconds * model.sample_rate)))
    settings, columns = model.manifest["front_end"], min(frames, MOST_COLUMNS)
    picture = np.full((settings["bands"], columns), front_end.silence, np.float32)
    held, done = np.zeros(0, np.float32), 0
    for block in read_blocks(path, model.sample_rate):
        held = np.concatenate([held, block])
        if len(held) >= 2 * settings["window_size"]:
            part = front_end.log_mel(held[None])[0]
            places = np.minimum((done + np.arange(part.shape[1])) * columns // frames, columns - 1)
            found, firsts = np.unique(places, return_index=True)
            picture[:, found] = np.maximum(picture[:, found], np.maximum.reduceat(part, firsts, 1))
            done += part.shape[1]
            held = held[part.shape[1] * settings["frame_hop"] :]
    return picture * np.float32(10 / math.log(10) / settings["scale"])


class Plot:
    def __init__(self, out: Path, model: Model) -> None:
        self._out, self._model, self._exits = out, model, bytearray()
        self._kind = out.suffix[1:].lower()
        if self._kind not in FigureCanvasBase.get_supported_filetypes():
            raise HypeeError(f"{out}: a plot's name must end in .png, .svg or .pdf")

    def on_hop(self, exit: int, *_: object) -> None:
        self._exits.append(exit)

    def save(self, recording: Path, events: list[Event], seconds: float) -> None:
        model, heard = self._model, self._model.manifest["front_end"]
        unit, unit_name = next((size, name) for least, size, name in UNITS if seconds >= least)
        by_label: dict[str, list[tuple[float, float]]] = {}
        for event in sorted(events, key=lambda event: event.start):
            span = event.start / unit, max(event.end - event.start, seconds / 1000) / unit
            by_label.setdefault(event.label, []).append(span)
        labels = list(by_label)
        heights = [3, 0.4 + 0.2 * len(labels), 1]
        figure = Figure((12, sum(heights) + 1), layout="constrained")
        sound, found, exits = figure.subplots(3, sharex=True, height_ratios=heights)

        picture = _spectrogram(recording, model, seconds)
        low, high = heard["min_frequency"], heard["max_frequency"]
        box = 0, seconds / unit, _mel(low), _mel(high)
        least = max(picture.max() - SHOWN_DECIBELS, picture.min())
        sound.imshow(picture, "magma", aspect="auto", origin="lower", extent=box, vmin=least)
        ticks = [hertz for hertz in TICKS if low <= hertz <= high]
        sound.set_yticks(list(map(_mel, ticks)), [f"{hertz / 1000:g}" for hertz in ticks])
        sound.set_ylabel("kHz")
        sound.set_title(printable(recording.name), loc="left", parse_math=False)

        for row, label in enumerate(labels):
            found.broken_barh(by_label[label], (row - 0.35, 0.7), color=f"C{row % 10}")
        found.set_yticks(range(len(labels)), list(map(printable, labels)), parse_math=False)
        found.set_ylim(max(len(labels), 1) - 0.5, -0.5)
        found.grid(axis="y", alpha=0.3)

        # Each column shows which share of its hops left at each exit.
        hops = np.array(self._exits[: math.ceil(seconds / model.core.hop_seconds)])
        firsts = np.arange(0, len(hops), max(1, len(hops) // (MOST_COLUMNS // 4)))
        numbers = np.arange(1, model.exit_count + 1)
        if len(hops):
            shares = np.add.reduceat(hops == numbers[:, None], firsts, 1, float)
            box = 0, len(hops) * model.core.hop_seconds / unit, 0.5, model.exit_count + 0.5
            style = {"aspect": "auto", "interpolation": "nearest", "vmin": 0, "vmax": 1.2}
            exits.imshow(shares / shares.sum(0), "Blues", origin="lower", extent=box, **style)
        exits.set(yticks=numbers, ylabel="exit", xlabel=unit_name, xlim=(0, seconds / unit))

        image = io.BytesIO()
        with warnings.catch_warnings(action="ignore"):  # of letters that the font lacks
            figure.savefig(image, format=self._kind, dpi=130)
        write_atomically(self._out, image.getvalue())
