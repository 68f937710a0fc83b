"""A terminal view of what each source hears right now."""

import math
import sys
import time

import numpy as np
from rich.bar import Bar
from rich.console import Console, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from hypee.arrays import Floats
from hypee.detector import Event
from hypee.errors import HypeeError
from hypee.model import Model
from hypee.report import printable

TOP_LABELS = 3
QUIETEST = -80  # dBFS
FARTHEST = 4  # about the radius of a sure answer
BAR_WIDTH = 30


class Meter:
    """One source's latest sound and answer."""

    def __init__(self, model: Model) -> None:
        self.labels = [*model.labels, "(background)"][: model.core.classes]
        self.level, self.radius, self.exit, self.heard_at = -math.inf, 0.0, 0, -math.inf
        self.scores: Floats = np.zeros(0, np.float32)
        self.active: set[str] = set()

    def on_hop(self, exit: int, scores: Floats, _: Floats, __: float, radius: float) -> None:
        self.exit, self.scores, self.radius = exit, scores, radius

    def hear(self, samples: Floats, active: list[Event]) -> None:
        if len(samples):
            self.level = 10 * math.log10(float(samples.var()) + 1e-12)
        self.active, self.heard_at = {event.label for event in active}, time.monotonic()


class Monitor:
    def __init__(self, model: Model) -> None:
        if not sys.stderr.isatty():
            raise HypeeError("--monitor needs a terminal")
        self._model, self._meters = model, dict[str, Meter]()
        self.view = Live(
            console=Console(file=sys.stderr),
            get_renderable=self._draw,
            refresh_per_second=8,
            redirect_stdout=sys.stdout.isatty(),  # events then scroll by above the view
        )

    def meter(self, source: str) -> Meter:
        return self._meters.setdefault(source, Meter(self._model))

    def _draw(self) -> RenderableType:
        table = Table.grid(padding=(0, 2))
        table.add_column(width=22, no_wrap=True)

        def row(name: str, share: float, colour: str, note: str) -> None:
            bar = Bar(1, 0, max(share, 0), width=BAR_WIDTH, color=colour, bgcolor="grey19")
            table.add_row(Text(printable(name)), bar, Text(note))

        for source, meter in self._meters.copy().items():
            is_silent = time.monotonic() - meter.heard_at > 2
            table.add_row()
            table.add_row(Text(printable(source), "bold"), Text("no audio" * is_silent, "red"))
            colour = "red" if meter.level > -6 else "green"
            row("level", 1 - meter.level / QUIETEST, colour, f"{meter.level:.0f} dBFS")
            exits = f"exit {meter.exit or '-'} of {self._model.exit_count}"
            row("radius", meter.radius / FARTHEST, "blue", f"{meter.radius:.1f}, {exits}")
            scores = meter.scores
            for index in np.argsort(-scores)[:TOP_LABELS]:
                label = meter.labels[index]
                colour, note = ("yellow", "  event") if label in meter.active else ("grey58", "")
                row(label, float(scores[index]), colour, f"{scores[index]:.2f}{note}")
        return table
