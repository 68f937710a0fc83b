"""From a trained network to a calibrated bundle, and its results on held-out audio."""

import sys
from collections.abc import Iterator
from typing import Any

from tqdm import tqdm

from hypee.calibration.decoding import wish_for
from hypee.calibration.false_alarms import raised_thresholds
from hypee.calibration.fit import Goal, calibrate, summary
from hypee.container import unpack, with_calibration
from hypee.datasets.splits import CALIBRATION, TEST
from hypee.evaluation import evaluate
from hypee.export.bundle import build_bundle
from hypee.model import Model
from hypee.observing import observe
from hypee.scorecards import CLIP_COLUMNS, COST_COLUMNS, FRAME_COLUMNS, REPORT_COLUMNS, table
from hypee.training.data.corpus import Corpus
from hypee.training.enrolment import with_enrolment_space
from hypee.training.network import Network


def calibrated_bundle(
    network: Network, corpus: Corpus, decoder: dict[str, Any] | None, int8: bool
) -> bytes:
    """`decoder` is the settings to start from."""
    print("exporting", file=sys.stderr)
    bundle, settings = build_bundle(network, int8=int8), network.recipe.calibration
    if decoder:
        bundle = with_calibration(bundle, unpack(bundle)[0]["calibration"] | {"decoder": decoder})
    model = Model(bundle)
    recordings = tqdm(
        corpus.recordings(CALIBRATION, model), "calibrating", unit=" recordings", disable=None
    )
    seen = observe(model, recordings)
    # Labels with no calibration clip share the threshold of those that have some.
    decoded = range(len(model.labels) if any(seen.events) else 0)
    wish = wish_for(model, decoded)
    calibration = calibrate(model, seen, Goal(settings.loss, trigger=settings.trigger), wish)
    print(summary(calibration), file=sys.stderr)
    bundle = with_calibration(bundle, calibration)
    if settings.negatives:
        thresholds = raised_thresholds(Model(bundle), corpus.negatives(model))
        calibration["decoder"]["thresholds"] = thresholds
        bundle = with_calibration(bundle, calibration)
    library = corpus.training_library()
    return with_enrolment_space(bundle, model, library) if library else bundle


def held_out_lines(bundle: bytes, corpus: Corpus) -> Iterator[str]:
    """The default settings' results on the test split, if the corpus offers one."""
    if not corpus.has_test:
        return
    model = Model(bundle)
    trigger = model.manifest["calibration"]["default_trigger"]
    seen = observe(model, corpus.recordings(TEST, model), [trigger], gate=True)
    result = evaluate(model, seen, corpus.is_timed)[trigger]
    if not result["labels"]:
        yield from table({"held out": result}, COST_COLUMNS)
        return
    columns = REPORT_COLUMNS if corpus.is_timed else CLIP_COLUMNS
    if model.core.steps > 1 and corpus.is_timed:
        columns = FRAME_COLUMNS | columns
    rows = {label: result["labels"].get(label, {}) for label in model.labels}
    yield from table(rows | {"(all held out)": result}, columns)
