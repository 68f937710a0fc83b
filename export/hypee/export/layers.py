"""A stage as int8 layers, which the core runs itself. csrc/layers.h says what each kind does."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from hypee.container import Arrays
from hypee.errors import HypeeError

INPUT, ACTIVATIONS, FEATURES = range(3)
SCRATCH = range(3, 8)
CHANNEL_GROUP, LARGEST_STEP = 8, 127


class Held(NamedTuple):
    """What a buffer holds."""

    buffer: int
    frames: int
    bands: int
    channels: int


def quantized(weights: Tensor) -> tuple[Tensor, Tensor]:
    """Whole numbers and their scale, for each output along the first axis."""
    peaks = weights.detach().abs().amax(tuple(range(1, weights.ndim)), keepdim=True)
    scales = peaks.clamp(min=1e-30) / LARGEST_STEP
    return (weights.detach() / scales).round(), scales


class Weights(NamedTuple):
    """An output is its gain times its row's sum of products, plus its bias."""

    rows: Tensor  # [outputs, inputs], or of a filter [outputs, frame taps, band taps]
    gains: Tensor
    biases: Tensor


class LayerList:
    """Takes a stage's layers in turn. Each method returns what its layer writes to `to`."""

    def __init__(self) -> None:
        self.entries: list[dict[str, Any]] = []
        self.arrays = Arrays()
        self.macs = 0

    def _add(self, kind: str, x: Held, y: Held, more: dict[str, Any]) -> Held:
        if y.channels % CHANNEL_GROUP and kind != "mirror":
            raise HypeeError(f"int8 layers need widths that are multiples of 8, not {y.channels}")
        shape = {
            "frames": x.frames,
            "bands": x.bands,
            "channels": x.channels,
            "outputs": y.channels,
        }
        self.entries.append({"kind": kind, "from": x.buffer, "to": y.buffer} | shape | more)
        return y

    def _store(self, weights: Weights, y: Held) -> Held:
        steps, scales = quantized(weights.rows)
        is_filter = steps.ndim == 3
        laid_out = (
            steps.permute(1, 2, 0)
            if is_filter
            else torch.unflatten(steps, 0, (-1, CHANNEL_GROUP)).mT
        )
        parts = {
            "weights": laid_out.to(torch.int8),
            "scales": scales.flatten() * weights.gains,
            "biases": weights.biases,
        }
        for name, tensor in parts.items():
            array = np.ascontiguousarray(tensor.numpy(force=True))
            self.arrays[f"layer{len(self.entries)}.{name}"] = array
        self.macs += y.frames * y.bands * steps.numel()
        return y

    def filter(
        self, x: Held, to: int, weights: Weights, strides: tuple[int, int], bend: str
    ) -> Held:
        """`strides` are those of frames and of bands."""
        frames, bands = math.ceil(x.frames / strides[0]), math.ceil(x.bands / strides[1])
        y, kernel = Held(to, frames, bands, len(weights.rows)), weights.rows.shape[1]
        more = {
            "kernel": kernel,
            "frame_stride": strides[0],
            "band_stride": strides[1],
            "bend": bend,
        }
        return self._store(
            weights, self._add("stem" if x.channels == 1 else "depthwise", x, y, more)
        )

    def dense(
        self, x: Held, to: int, weights: Weights, bend: str, plus: Held | None = None
    ) -> Held:
        y = x._replace(buffer=to, channels=len(weights.rows))
        more = {"bend": bend} | ({"with": plus.buffer} if plus else {})
        return self._store(weights, self._add("dense", x, y, more))

    def mean(self, x: Held, to: int) -> Held:
        return self._add("mean", x, Held(to, 1, 1, x.channels), {})

    def scale(self, x: Held, gates: Held) -> Held:
        """In place."""
        return self._add("scale", x, x, {"with": gates.buffer})

    def mirror(self, x: Held, to: int) -> Held:
        """Flips the bands and the frames of a tile, for a stem to read."""
        return self._add("mirror", x, x._replace(buffer=to), {})
