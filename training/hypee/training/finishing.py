"""From a trained network to a calibrated bundle."""

import sys

from tqdm import tqdm

from hypee.calibration.fit import calibrate
from hypee.export.bundle import build_bundle, with_calibration
from hypee.model import Model
from hypee.training.data.library import Library
from hypee.training.data.soundscapes import soundscapes
from hypee.training.network import Network


def calibrated_bundle(network: Network, held_out: Library) -> bytes:
    print("exporting", file=sys.stderr)
    bundle, recipe = build_bundle(network), network.recipe
    recordings = soundscapes(held_out, recipe.calibration.passes, recipe.schedule.seed)
    progress = tqdm(recordings, "calibrating", unit=" recordings", disable=None)
    calibration = calibrate(Model(bundle), progress, recipe.calibration.loss)
    measured = calibration["measured"]
    by_exit = ", ".join(f"{f1:.3f}" for f1 in measured["f1_by_exit"])
    print(f"F1 on calibration audio: {measured['f1']:.3f} (by exit: {by_exit})", file=sys.stderr)
    return with_calibration(bundle, calibration)
