"""The analyses as pictures."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.ticker import PercentFormatter, StrMethodFormatter
from sklearn.manifold import TSNE

from hypee.arrays import Doubles
from hypee.metrics.ranking import auroc
from hypee.profiling.charts import COLOURS
from hypee.report import printable
from hypee.training import lorentz, poincare
from hypee.training.analysis.measures import k_means, look_ahead
from hypee.training.analysis.sample import Sample

FAMILY_COLOURS = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#a3175e",
    "#56b4e9",
    "#6b4c1e",
    "#8e7cc3",
)
EXIT_COLOURS = (*COLOURS[:3], *FAMILY_COLOURS[::-1])
OTHERS, OTHERS_COLOUR, LONGEST_NAME = "(others)", "#b4bac1", 24
CLUSTERS = 5
# The paper stops at 2. In many dimensions, a cone that narrow seldom holds another sound.
WIDENINGS = 2 ** torch.linspace(0, 7, 29, dtype=torch.float64)


def _panels(count: int, height: float, **shared: bool) -> tuple[Figure, Sequence[Axes]]:
    figure = Figure((10, height), layout="constrained")
    axes = figure.subplots(1, count, squeeze=False, **shared)[0]  # type: ignore[call-overload]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _legend(panel: Axes, names: Sequence[str], handles: Sequence[Any], **place: Any) -> None:
    shown = [printable(name)[:LONGEST_NAME] for name in names]
    for text in panel.legend(handles, shown, frameon=False, **place).get_texts():
        text.set_parse_math(False)


def _commonest(sample: Sample, count: int) -> list[str]:
    return [name for name, _ in Counter(sample.sound_families.tolist()).most_common(count)]


def norm_histograms(sample: Sample) -> Figure:
    figure, axes = _panels(len(sample.exits), 2.8, sharex=True, sharey=True)
    norms = lorentz.norm(sample.points).clamp(min=1e-3).numpy()
    bins = np.geomspace(0.95 * norms.min(), 1.05 * norms.max(), 31).tolist()
    for panel, exit, own, is_right in zip(axes, sample.exits, norms, sample.is_right, strict=True):
        panel.hist(own[is_right], bins, color="#0072b2", alpha=0.7, label="right")
        panel.hist(own[~is_right], bins, color="#d55e00", alpha=0.7, label="wrong")
        has_both = is_right.any() and not is_right.all()
        parting = f", AUROC {auroc(own, is_right):.2f}" if has_both else ""
        panel.set(
            title=f"exit {exit}: {is_right.mean():.0%} right{parting}", xscale="log", xlabel="norm"
        )
        panel.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        panel.tick_params(which="minor", labelbottom=False)
    axes[0].set_ylabel("sounds")
    axes[0].legend(frameon=False)
    return figure


def flattened(vectors: torch.Tensor) -> Doubles:
    """[exits, sounds, dimension] to [exits, sounds, 2], by one t-SNE of them all."""
    rows = vectors.flatten(0, 1).numpy()
    reduction = TSNE(perplexity=min(30, len(rows) / 4), init="random", max_iter=600, random_state=0)
    plane: Doubles = reduction.fit_transform(rows).reshape(*vectors.shape[:2], 2)
    return plane


def scatter_plots(sample: Sample, places: Doubles) -> tuple[Figure, Sequence[Axes]]:
    """The same points twice: by exit, and by the highest group of their label."""
    figure, axes = _panels(2, 5.7)
    style: dict[str, Any] = {
        "s": float(np.clip(9000 / places[..., 0].size, 6, 30)),
        "linewidths": 0,
        "alpha": 0.8,
    }
    named, families = _commonest(sample, len(FAMILY_COLOURS)), sample.sound_families
    names = [f"exit {number}" for number in sample.exits]
    by_exit = list(zip(names, places, EXIT_COLOURS, strict=False))
    by_family = [
        (n, places[:, families == n], c) for n, c in zip(named, FAMILY_COLOURS, strict=False)
    ]
    by_family.append((OTHERS, places[:, ~np.isin(families, named)], OTHERS_COLOUR))
    for panel, series in zip(axes, (by_exit, by_family), strict=True):
        shown = [(name, dots.reshape(-1, 2), colour) for name, dots, colour in series if dots.size]
        handles = [panel.scatter(*dots.T, color=colour, **style) for _, dots, colour in shown]
        place = {
            "loc": "upper center",
            "bbox_to_anchor": (0.5, 0),
            "ncols": 4,
            "markerscale": 2.5,
            "columnspacing": 0.6,
            "handletextpad": 0,
        }
        _legend(panel, [name for name, *_ in shown], handles, **place)
        panel.set_axis_off()
    return figure, axes


def poincare_disks(sample: Sample, c: float) -> Figure:
    plane = flattened(lorentz.direction(sample.points))
    plane -= np.median(plane, axis=(0, 1))
    radii = c**0.5 * lorentz.norm(poincare.from_lorentz(sample.points, c)).numpy()
    places = plane * (radii / np.linalg.norm(plane, axis=-1).clip(1e-9))[..., None]
    figure, axes = scatter_plots(sample, places)
    for panel in axes:
        for distance in (1, 2, 3):
            radius = np.tanh(c**0.5 * distance / 2)
            panel.add_patch(Circle((0, 0), radius, fill=False, color="#dde1e5", zorder=0))
        panel.add_patch(Circle((0, 0), 1, fill=False, color="#4a525c"))
        panel.set(aspect="equal", xlim=(-1.02, 1.02), ylim=(-1.02, 1.02))
    return figure


def cluster_shares(sample: Sample, c: float) -> Figure:
    named, early = _commonest(sample, CLUSTERS), sample.exits[:-1] or sample.exits
    is_kept = np.isin(sample.sound_families, named)
    members = sample.sound_families[is_kept] == np.array(named)[:, None]
    figure, axes = _panels(len(early), 3, sharey=True)
    for panel, exit, points in zip(axes, early, sample.points, strict=False):
        clusters = k_means(points[is_kept], CLUSTERS, c).numpy()
        counts = members.astype(int) @ (clusters[:, None] == np.unique(clusters))
        shares = counts / counts.sum(0)
        names = [f"{i + 1}\n({size})" for i, size in enumerate(counts.sum(0))]
        handles = [
            panel.bar(names, share, bottom=top - share, color=colour)
            for share, top, colour in zip(shares, shares.cumsum(0), FAMILY_COLOURS, strict=False)
        ]
        purity = counts.max(0).sum() / counts.sum()
        panel.set(title=f"exit {exit}: purity {purity:.0%}", xlabel="cluster (sounds)")
        panel.yaxis.set_major_formatter(PercentFormatter(1))
    _legend(axes[-1], named, handles, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def cone_curves(sample: Sample, c: float) -> Figure:
    truth, is_query = torch.from_numpy(sample.truth), torch.from_numpy(sample.is_query)
    deeper = sample.points[1:, ~is_query]
    labels = truth[is_query], truth[~is_query].repeat(len(deeper))
    found = look_ahead(sample.points[0, is_query], deeper.flatten(0, 1), labels, WIDENINGS, c)
    figure, (shares, counts) = _panels(2, 3, sharex=True)
    curves = {
        "precision": found.precision,
        "majority right": found.vote,
        "queries that retrieve any": found.coverage,
    }
    for (name, curve), colour in zip(curves.items(), FAMILY_COLOURS, strict=False):
        shares.plot(WIDENINGS, curve, ".-", color=colour, label=name)
    shares.set(ylim=(-0.02, 1.02), xlabel="times the cone's own angle")
    shares.set_xscale("log", base=2)
    shares.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    shares.yaxis.set_major_formatter(PercentFormatter(1))
    shares.legend(frameon=False)
    counts.plot(WIDENINGS, found.retrieved, ".-", color="#4a525c")
    counts.set(ylabel="retrieved by a query", xlabel=shares.get_xlabel(), ylim=(0, None))
    return figure
