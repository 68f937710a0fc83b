"""The analyses as one page."""

import base64
import io
import warnings
from collections.abc import Iterator
from html import escape
from itertools import combinations_with_replacement, groupby

import numpy as np
from matplotlib.figure import Figure

from hypee.pages import html_page, html_tables
from hypee.report import Table, printable
from hypee.training.analysis import figures
from hypee.training.analysis.measures import hyperbolicity, root_traversal, suggested_curvature
from hypee.training.analysis.sample import Sample

TRAVERSALS = 8
READINGS = {
    "The Poincaré disk": (
        "Each dot is a sound at one exit, at its true distance from the origin (the rings are 1, 2 "
        "and 3 out) and in a direction from t-SNE: the nearer the rim, the surer the exit."
    ),
    "Norms of right and wrong answers": (
        "The further right answers lie to the right of wrong ones, the better the radius can decide"
        " when to leave; an AUROC of 0.5 is chance."
    ),
    "t-SNE": (
        "Sounds that lie close in the tangent space at the origin lie close here, so clumps of one "
        "colour are groups that the model keeps together; gaps between clumps mean nothing."
    ),
    "δ-hyperbolicity": (
        "A relative δ of 0 is a tree and 1 is as unlike one as can be; it is measured before the "
        "lift, for one exit or two together, and suggests the curvature below it."
    ),
    "Hyperbolic k-means": (
        "Each bar is a cluster that was found without labels, so a bar of one colour means that an "
        "early exit already tells that group from the others."
    ),
    "Cone look-ahead": (
        "A sound's point at the first exit retrieves other sounds' deeper points in its cone, "
        "widened step by step; high precision means that a cheap exit points to what the deeper "
        "ones would say."
    ),
    "Root traversal": (
        "Each row walks from a sound's deepest point to the root and lists the nearest other sounds"
        " on the way, with their exits; in a hierarchy they get earlier and vaguer."
    ),
}
HYPERBOLIC = ("The Poincaré disk", "Hyperbolic k-means", "Cone look-ahead")


def _picture(figure: Figure, description: str) -> str:
    image = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # of letters that the font lacks
        figure.savefig(
            image, format="png", dpi=150, bbox_inches="tight", metadata={"Software": None}
        )
    source = base64.b64encode(image.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/png;base64,{source}">'


def _delta_table(sample: Sample) -> Table:
    pairs = [sorted({*pair}) for pair in combinations_with_replacement(range(len(sample.exits)), 2)]
    pairs.sort(key=len)
    deltas = [hyperbolicity(sample.tangents[pair].flatten(0, 1)) for pair in pairs]
    return [
        ["exits", *(" and ".join(str(sample.exits[i]) for i in pair) for pair in pairs)],
        ["relative δ", *(f"{delta:.3f}" for delta in deltas)],
        ["suggested curvature", *(f"{suggested_curvature(delta):.2f}" for delta in deltas)],
    ]


def _traversals(sample: Sample) -> Iterator[str]:
    references, truth = sample.points[:, (~sample.is_query).tolist()].flatten(0, 1), sample.truth
    names = [
        f"{sample.labels[k]} ({exit})" for exit in sample.exits for k in truth[~sample.is_query]
    ]
    queries = np.flatnonzero(sample.is_query)
    firsts = np.sort(np.unique(truth[queries], return_index=True)[1])
    for query in queries[firsts[:TRAVERSALS]]:
        way = root_traversal(sample.points[-1, query], references, sample.curvature)
        steps = (name for name, _ in groupby([*names, "root"][index] for index in way))
        own, path = (
            escape(printable(text)) for text in (sample.labels[truth[query]], " → ".join(steps))
        )
        yield f"<li><b>{own}</b>: {path}</li>"


def _contents(sample: Sample) -> dict[str, str | Figure]:
    contents: dict[str, str | Figure] = {
        "Norms of right and wrong answers": figures.norm_histograms(sample),
        "t-SNE": figures.scatter_plots(sample, figures.flattened(sample.tangents))[0],
        "δ-hyperbolicity": html_tables(_delta_table(sample)),
        "Root traversal": f"<ul>{''.join(_traversals(sample))}</ul>",
    }
    if not (c := sample.curvature):
        return contents | dict.fromkeys(HYPERBOLIC, "<p>This model's heads are not hyperbolic.</p>")
    has_deeper = len(sample.exits) > 1
    return contents | {
        "The Poincaré disk": figures.poincare_disks(sample, c),
        "Hyperbolic k-means": figures.cluster_shares(sample, c),
        "Cone look-ahead": figures.cone_curves(sample, c)
        if has_deeper
        else "<p>It takes two hyperbolic exits.</p>",
    }


def page(sample: Sample, model_name: str, data_name: str, summary: list[Table]) -> str:
    contents, labels = _contents(sample), len(set(sample.truth.tolist()))
    sounds = f"{len(sample.truth)} sounds with {labels} labels"
    about = f"{sounds} from {data_name}, each by its clearest hop."
    parts = [
        f"<h1>Inside {escape(printable(model_name))}</h1>",
        f"<p>{escape(printable(about))}</p>",
    ]
    for title, reading in READINGS.items():
        content = contents[title]
        shown = content if isinstance(content, str) else _picture(content, title)
        parts.append(f"<h2>{title}</h2>\n<p>{reading}</p>\n{shown}")
    parts.append(f"<h2>The model</h2>\n{html_tables(*summary)}")
    return html_page(f"hypee inspect: {model_name}", "\n".join(parts))
