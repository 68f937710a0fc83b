"""Bundles of a few kilobytes that use every part of the reader, for fuzzers to start from."""

import numpy as np

from hypee.calibration.fit import neutral_calibration
from hypee.container import pack

WIDTH = 8
FRONT_END = {
    "sample_rate": 1000, "window_size": 16, "frame_hop": 8, "fft_size": 16, "bands": 4,
    "min_frequency": 0, "max_frequency": 500, "floor": 1e-6, "offset": 5, "scale": 0.25,
    "pre_emphasis": 0.5, "window": "hann", "framing": "inside", "floor_mode": "add",
}  # fmt: skip


def layer(kind, source, to, frames=2, bands=4, channels=WIDTH, **more):
    shape = {"frames": frames, "bands": bands, "channels": channels, "outputs": WIDTH}
    return {"kind": kind, "from": source, "to": to} | shape | more


STAGES = [
    [
        layer("mirror", 0, 4, 4, 4, 1, outputs=1),
        layer("stem", 4, 3, 4, 4, 1, kernel=3, frame_stride=2, band_stride=1, bend="hard_swish"),
        layer("dense", 3, 1, bend="relu", **{"with": 3}),
        layer("mean", 1, 2),
    ],
    [
        layer("depthwise", 0, 3, kernel=3, frame_stride=1, band_stride=1),
        layer("mean", 3, 4),
        layer("scale", 3, 3, **{"with": 4}),
        layer("mean", 3, 2),
    ],
]


def shapes_of(number, head, logits):
    shapes = {"projection": (2, 2 * WIDTH), "bias": (2,), "normals": (logits, 2)}
    shapes["offsets"] = (1 if head == "prototypes" else logits,)
    shapes |= {"enrolled.projection": (2, 2 * WIDTH * number), "enrolled.bias": (2,)}
    shapes |= {"enrolled.prototypes": (1, 2), "enrolled.reaches": (1,), "enrolled.softnesses": (1,)}
    for index, entry in enumerate(STAGES[number - 1], start=1):
        if entry["kind"] in ("stem", "depthwise", "dense"):
            shapes[f"layer{index}.weights"] = (3, 3, WIDTH) if "kernel" in entry else (1, WIDTH, 8)
            shapes |= {f"layer{index}.{name}": (WIDTH,) for name in ("scales", "biases")}
    return shapes


def tiny_bundle(head, activation):
    rng, arrays = np.random.default_rng(0), {}
    for number in (1, 2):
        for name, shape in shapes_of(number, head, 3 + (activation == "polyphonic")).items():
            values = rng.normal(0, 1.5, shape)
            values = abs(values) if name.endswith(("reaches", "softnesses")) else values
            arrays[f"exit{number}.{name}"] = values.astype(
                "int8" if "weights" in name else "float32"
            )
    described = {"kind": head, "pooling": "mean_max", "feature_width": WIDTH, "dimension": 2}
    described |= {"tangent_scale": 0.1, "curvature": 1}
    manifest = {
        "labels": ["a", "b"],
        "enrolled": ["c"],
        "enrolment": {"dimensions": [2, 2]},
        "tree": {"g": ["a", "h"], "h": ["b"]},
        "background": True,
        "activation": activation,
        "front_end": FRONT_END | ({"framing": "centred"} if head == "linear" else {}),
        "tiling": {"frames": 4, "hop": 4, "context": 2, "steps": 1},
        "exits": [
            {"input_shape": shape, "macs": 1, "layers": layers, "head": described}
            for shape, layers in zip(([1, 4, 4], [2, 4, WIDTH]), STAGES, strict=True)
        ],
    }
    calibration = neutral_calibration(manifest, 2) | {"room_margin": 3, "urgent": ["b"]}
    calibration["triggers"][0] |= {"max_entropy": 0.6, "min_radii": [1, 2, 3], "watch_score": 0.3}
    return pack(manifest | {"calibration": calibration}, arrays)
