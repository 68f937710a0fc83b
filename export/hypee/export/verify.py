"""Runs a bundle beside the network that it came from."""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from hypee.arrays import Floats
from hypee.errors import HypeeError
from hypee.export.interface import EarlyExitNetwork
from hypee.export.scores import scores_of
from hypee.hops import trace
from hypee.model import Model

PROBE_FRAMES, MOST_PROBE_TILES = 1_200, 24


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
    tiles = min(max(2, PROBE_FRAMES // frames), MOST_PROBE_TILES)
    samples = probe_signal(front_end.samples_in(frames + (tiles - 1) * hop), model.sample_rate)
    windows = sliding_window_view(samples, front_end.samples_in(frames))
    spectrograms = front_end.log_mel(windows[:: hop * manifest["front_end"]["frame_hop"]])
    with torch.no_grad():
        outputs = network(torch.from_numpy(spectrograms)[None, :, None])
    for exit, (points, logits, *_) in enumerate(outputs, start=1):
        scores = scores_of(logits, manifest["activation"])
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
