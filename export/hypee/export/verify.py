"""Runs a bundle beside the network that it came from."""

import numpy as np
import torch

from hypee.arrays import Floats
from hypee.calibration.traces import trace
from hypee.errors import HypeeError
from hypee.export.interface import EarlyExitNetwork
from hypee.model import Model

PROBE_TILES = 24


def probe_signal(length: int, rate: int) -> Floats:
    """Sweeps, bursts and clicks over a wide range of levels."""
    rng = np.random.default_rng(0)
    time = np.arange(length) / rate
    sweep = np.sin(2 * np.pi * np.cumsum(0.1 + 0.08 * np.sin(1.7 * time)))
    bursts = rng.standard_normal(length) * np.exp(-9 * (time % 0.7))
    signal = 0.2 * sweep * (time % 5 < 2) + 0.1 * bursts * (time % 7 > 3)
    noisy: Floats = (signal + 1e-3 * rng.standard_normal(length)).astype(np.float32)
    return noisy


def verify(model: Model, network: EarlyExitNetwork, tolerance: float) -> None:
    """Raise a HypeeError unless every exit's scores and norms agree, from samples onwards."""
    manifest, front_end = model.manifest, model.core.front_end
    frames, hop = manifest["tiling"]["frames"], manifest["tiling"]["hop"]
    length = front_end.samples_in(frames + (PROBE_TILES - 1) * hop)
    samples = probe_signal(length, model.sample_rate)
    spectrogram = torch.from_numpy(front_end.log_mel(samples[None]))
    with torch.no_grad():
        outputs = network(spectrogram.unfold(2, frames, hop).permute(2, 0, 1, 3)[None])
    for exit, (points, logits) in enumerate(outputs, start=1):
        scores = logits.softmax(-1) if manifest["activation"] == "softmax" else logits.sigmoid()
        heard = trace(model, samples, exit)
        errors = {
            "scores": np.abs(heard.scores - scores[0].numpy()),
            "norms": np.abs(heard.norms - np.linalg.norm(points[0], axis=-1)) / (1 + heard.norms),
        }
        for what, error in errors.items():
            if not error.max() <= tolerance:
                raise HypeeError(
                    f"the bundle disagrees with PyTorch: the {what} of exit {exit} are off by "
                    f"{error.max():.2g}, and {tolerance} is allowed"
                )
