"""MobileNetV3's ImageNet weights, as a start that no audio data set's licence binds."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn

from hypee.training.backbones.weight_names import take_weights, timm_names

REPOSITORY = "timm/mobilenetv3_large_100.ra_in1k"
REVISION = "96f46a1c52932f27492dff66c72378eb99b443a7"
LICENCE = f"Initial weights, {REPOSITORY} (R. Wightman): Apache-2.0"


def load_imagenet_weights(layers: nn.Sequential) -> None:
    """Fill a MobileNetV3 of width 1 with timm's weights, which are downloaded once."""
    published = load_file(hf_hub_download(REPOSITORY, "model.safetensors", revision=REVISION))
    # Summing over the colours equals feeding the spectrogram as three identical channels.
    published["conv_stem.weight"] = torch.sum(published["conv_stem.weight"], 1, keepdim=True)
    take_weights(layers, published, timm_names())
