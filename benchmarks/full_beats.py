"""What each exit of a full-size BEATs costs. Its weights are random, which costs the same."""

import json

import numpy as np
import soundfile
from workshop import RATE, Table, Workshop, program
from yardstick import execute

from hypee import Model
from hypee.export.bundle import build_bundle
from hypee.training.network import Network
from hypee.training.published.families import BEATS_FRONT_END
from hypee.training.recipe import parse_recipe

CLIPS, SECONDS = 20, 5
RECIPE = {
    "task": "multi-tags",
    "front_end": BEATS_FRONT_END,
    "tiling": {"frames": 500, "context": 1},
    "network": {
        "backbone": "beats",
        "exits": [1, 3, 12],
        "features": "mean",
        "dimension": 128,
        "half_precision": False,
    },
}


def table(shop: Workshop) -> Table:
    bundle, audio = shop.folder("models") / "beats.hypee", shop.work / "noise.wav"
    if not bundle.exists():
        labels = [f"class {index}" for index in range(527)]
        bundle.write_bytes(build_bundle(Network(parse_recipe(RECIPE, "the recipe"), labels)))
    soundfile.write(audio, np.random.default_rng(0).normal(0, 0.1, CLIPS * SECONDS * RATE), RATE)
    macs = np.cumsum([exit["macs"] for exit in Model(bundle).manifest["exits"]])
    rows = [["exit", "GMAC per clip", "share", "CPU per clip"]]
    for exit, spent in enumerate(macs, start=1):
        run = execute(
            program("hypee-stream"), audio, "--model", bundle, "--exit", exit, "--tag", "--stats"
        )
        seconds = json.loads(run.stderr.splitlines()[-1])["cpu_seconds"] / CLIPS
        rows.append(
            [str(exit), f"{spent / 1e9:.2f}", f"{spent / macs[-1]:.1%}", f"{1e3 * seconds:.0f} ms"]
        )
    return rows
