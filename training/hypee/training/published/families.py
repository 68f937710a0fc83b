"""Which published network a checkpoint holds, and the settings that it was trained with."""

import math
import re
from typing import Any, NamedTuple

from hypee.training.backbones.mobilenet import BLOCKS, rounded
from hypee.training.backbones.weight_names import Weights
from hypee.training.recipe import Settings

INT16_POWER = 2.0**30  # BEATs scales samples to the range of int16
BEATS_FRONT_END: Settings = {
    "sample_rate": 16_000, "window_size": 400, "frame_hop": 160, "fft_size": 512,
    "bands": 128, "min_frequency": 20, "max_frequency": 8_000,
    "pre_emphasis": 0.97, "window": "povey", "framing": "inside",
    "floor_mode": "max", "floor": 1.1920929e-7 / INT16_POWER,
    "offset": math.log(INT16_POWER) - 15.41663, "scale": 1 / (2 * 6.55582),
}  # fmt: skip
EFFICIENTAT_FRONT_END: Settings = {
    "sample_rate": 32_000, "window_size": 800, "frame_hop": 320, "fft_size": 1024,
    "bands": 128, "min_frequency": 0, "max_frequency": 15_000,
    "pre_emphasis": 0.97, "window": "symmetric_hann", "framing": "centred",
    "floor_mode": "add", "floor": 1e-5, "offset": 4.5, "scale": 1 / 5,
}  # fmt: skip
FRAME_MN_FRONT_END = EFFICIENTAT_FRONT_END | {
    "sample_rate": 16_000, "window_size": 400, "frame_hop": 160, "fft_size": 512,
    "max_frequency": 7_000, "floor_mode": "max", "floor": 1e-7,
}  # fmt: skip
YAMNET_FRONT_END: Settings = {
    "sample_rate": 16_000, "window_size": 400, "frame_hop": 160, "fft_size": 512,
    "bands": 64, "min_frequency": 125, "max_frequency": 7_500,
    "spectrum": "magnitude", "floor": 1e-3, "offset": 0, "scale": 1,
}  # fmt: skip
YAMNET_SECONDS = 0.975

BEATS_SIZES = {
    "encoder_layers": "layers",
    "encoder_embed_dim": "width",
    "encoder_ffn_embed_dim": "hidden",
    "encoder_attention_heads": "heads",
    "input_patch_size": "patch",
    "embed_dim": "patch_width",
    "conv_pos": "position_taps",
    "conv_pos_groups": "position_groups",
    "num_buckets": "buckets",
    "max_distance": "max_distance",
}
BEATS_SWITCHES = {
    "conv_bias": False,
    "activation_fn": "gelu",
    "layer_norm_first": False,
    "deep_norm": True,
    "relative_position_embedding": True,
    "gru_rel_pos": True,
}
SED_PREFIX = re.compile(r"^model\.(model|beats|frame_mn)\.")
WEIGHT_NORM = {
    "parametrizations.weight.original0": "weight_g",
    "parametrizations.weight.original1": "weight_v",
}


class Family(NamedTuple):
    name: str
    front_end: Settings
    network: Settings
    features: str  # how its own head pools
    heads: dict[str, str]  # the module that serves each task, the usual task first
    clip_seconds: float = 10


def plain_names(weights: Weights) -> Weights:
    """Without PretrainedSED's prefix, and with one spelling of weight normalisation."""
    renamed = {}
    for name, tensor in weights.items():
        for new, old in WEIGHT_NORM.items():
            name = name.replace(new, old)
        renamed[SED_PREFIX.sub("", name)] = tensor
    return renamed


def _beats(cfg: dict[str, Any]) -> Settings:
    for key, value in BEATS_SWITCHES.items():
        if cfg.get(key, value) != value:
            raise ValueError(f"its {key} is {cfg[key]}, and only {value} is supported")
    sizes = {ours: cfg[theirs] for theirs, ours in BEATS_SIZES.items() if theirs in cfg}
    return {"backbone": "beats", "beats": sizes}


def _mobilenet(weights: Weights, strides: str) -> Settings:
    widest = [len(weights[f"features.{i}.block.1.0.weight"]) for i in (12, 15)]
    for width in (twentieths / 20 for twentieths in range(1, 161)):
        if [rounded(BLOCKS[i - 1].expanded * width) for i in (12, 15)] == widest:
            shape = {"width": width, "flavour": "efficientat", "strides": strides}
            return {"backbone": "mobilenet", "mobilenet": shape}
    raise ValueError("its MobileNetV3 has no known width")


def family_of(weights: Weights, cfg: dict[str, Any], file_name: str) -> Family:
    """For weights with `plain_names`. Raises ValueError if they are of no supported network."""
    if any(name.startswith("seq_model.") for name in weights):
        raise ValueError("PretrainedSED's models with a recurrent head are not supported")
    if any(name.startswith("quantize") for name in weights):
        raise ValueError("it is a BEATs tokenizer, not a BEATs model")
    if "yamnet.0.mixing.weight" in weights:
        shape, heads = {"backbone": "yamnet"}, {"multi-tags": "predictor"}
        return Family("YAMNet", YAMNET_FRONT_END, shape, "mean", heads, YAMNET_SECONDS)
    is_sed = "strong_head.weight" in weights or "weak_head.weight" in weights
    # Each of their files has both heads, and only its name says which one was trained.
    sed_heads = {"frames": "strong_head", "multi-tags": "weak_head"}
    if re.search(r"[_-](weak|ssl)", file_name):
        sed_heads = {} if "ssl" in file_name else {"multi-tags": "weak_head"}
    if "patch_embedding.weight" in weights:
        if is_sed:
            return Family("PretrainedSED", BEATS_FRONT_END, _beats(cfg), "tokens", sed_heads)
        heads = (
            dict.fromkeys(("multi-tags", "tags"), "predictor")
            if "predictor.weight" in weights
            else {}
        )
        return Family("BEATs", BEATS_FRONT_END, _beats(cfg), "mean", heads)
    if "features.15.block.1.0.weight" in weights and "features.12.block.1.0.weight" in weights:
        if is_sed:
            return Family(
                "PretrainedSED", FRAME_MN_FRONT_END, _mobilenet(weights, "frame"), "mean", sed_heads
            )
        if "classifier.5.weight" not in weights:
            raise ValueError("only EfficientAT's MobileNetV3 with its MLP head is supported")
        heads = dict.fromkeys(("multi-tags", "tags"), "classifier.5")
        return Family(
            "EfficientAT", EFFICIENTAT_FRONT_END, _mobilenet(weights, "image"), "hidden", heads
        )
    raise ValueError(
        "it holds no hypee, YAMNet, BEATs, EfficientAT MobileNetV3 or PretrainedSED model"
    )
