"""The HypEE paper's Tables 1 and 2 and its dimension sweep, on ESC-50."""

from itertools import product
from pathlib import Path

from esc50_protocol import RECIPE, prepare
from workshop import Results, Table, Workshop, by_exit, exit_shares, mean, percent

RADIUS_TERM = "--set", "loss.radius=1"
PUBLISHED, BASELINE, OURS = "HypEE as published", "EucEE", "hypee's own exits"
MODELS = {
    PUBLISHED: (),
    "without entailment": ("--set", "loss.entailment=0"),
    "with the radius term": RADIUS_TERM,
    BASELINE: ("--baseline",),
    OURS: (
        *RADIUS_TERM,
        "--set",
        "network.features=projected",
        "--set",
        "loss.label_smoothing=0.1",
        "--set",
        "calibration.loss=0.03",
    ),
}
DIMENSIONS, SWEEP_STEPS = (8, 16, 32, 64, 128), 200
TRIGGERS = ("global-norm", "class-norm", "radius", "entropy")


def _model(shop: Workshop, name: str, fold: int) -> Path:
    stem = f"esc50-{list(MODELS).index(name)}-fold{fold}"
    return shop.train(stem, prepare(shop, fold).mixed, "--recipe", RECIPE, *MODELS[name])


def _results(shop: Workshop, kind: str) -> dict[str, list[Results]]:
    """By model, then by fold, on the "mixed" or the "clean" clips."""
    folds = dict(
        zip(shop.folds, shop.each(lambda fold: prepare(shop, fold), shop.folds), strict=True)
    )
    runs = list(product(folds, MODELS))
    scored = shop.each(
        lambda r: shop.evaluate(_model(shop, r[1], r[0]), getattr(folds[r[0]], kind)), runs
    )
    return {name: scored[i :: len(MODELS)] for i, name in enumerate(MODELS)}


def accuracy_table(shop: Workshop) -> Table:
    mixed, clean = _results(shop, "mixed"), _results(shop, "clean")
    rows = [
        ["model", "with mixtures", "last exit, by fold", "clean clips", "clean, default trigger"]
    ]
    for name in MODELS:
        by_fold = ", ".join(percent(result["exit 3"]["accuracy"]) for result in mixed[name])
        accuracy, saved = (
            percent(mean(clean[name], "default", key)) for key in ("accuracy", "macs_saved")
        )
        cells = by_exit(mixed[name], "accuracy"), by_fold, by_exit(clean[name], "accuracy")
        rows.append([name, *cells, f"{accuracy}, saving {saved}"])
    return rows


def trigger_table(shop: Workshop) -> Table:
    mixed = _results(shop, "mixed")
    policies = [(PUBLISHED, f"exit {exit}") for exit in (3, 2, 1)] + [(BASELINE, "entropy")]
    policies += product([name for name in MODELS if name != BASELINE], TRIGGERS)
    rows = [["model", "strategy", "share leaving", "MACs saved", "accuracy", "right on leaving"]]
    for name, policy in policies:
        results = mixed[name]
        leaving = (percent(mean(results, policy, f"accuracy_at_exit_{exit}")) for exit in (1, 2, 3))
        figures = (percent(mean(results, policy, figure)) for figure in ("macs_saved", "accuracy"))
        rows.append([name, policy, exit_shares(results, policy), *figures, " / ".join(leaving)])
    return rows


def dimension_table(shop: Workshop) -> Table:
    """New heads on one frozen backbone, which neither kind of head was trained with."""
    fold = shop.folds[0]
    data, backbone = prepare(shop, fold).clean, _model(shop, OURS, fold)

    def accuracies(run: tuple[int, str]) -> str:
        dimension, geometry = run
        settings = (
            f"network.dimension={dimension}",
            f"network.geometry={geometry}",
            "schedule.backbone_rate=0",
        )
        options = "--recipe", RECIPE, "--init", backbone, "--steps", SWEEP_STEPS
        model = shop.train(
            f"sweep-{geometry}-{dimension}-fold{fold}",
            data,
            *options,
            *(f"--set={s}" for s in settings),
        )
        return by_exit([shop.evaluate(model, data)], "accuracy")

    cells = shop.each(accuracies, product(DIMENSIONS, ("lorentz", "euclidean")))
    return [
        ["dimension", "HypEE", "EucEE"],
        *([str(n), *cells[2 * i : 2 * i + 2]] for i, n in enumerate(DIMENSIONS)),
    ]
