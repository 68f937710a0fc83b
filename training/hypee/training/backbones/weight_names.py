"""The publishers' names for our backbones' weights."""

from torch import Tensor, nn

Weights = dict[str, Tensor]
# Our name of a module or a weight, and theirs.
Names = dict[str, str]

TIMM_BLOCKS = "0.0 1.0 1.1 2.0 2.1 2.2 3.0 3.1 3.2 3.3 4.0 4.1 5.0 5.1 5.2"


def timm_names() -> Names:
    units, names = {"0": ("conv_stem", "bn1"), "16": ("blocks.6.0.conv", "blocks.6.0.bn1")}, Names()
    for index, place in enumerate(TIMM_BLOCKS.split(), start=1):
        block = f"blocks.{place}"
        parts = {"expansion": "conv_pw", "depthwise": "conv_dw", "projection": "conv_pwl"}
        if index == 1:
            parts = {"depthwise": "conv_dw", "projection": "conv_pw"}
        for position, (part, conv) in enumerate(parts.items(), start=1):
            units[f"{index}.{part}"] = (f"{block}.{conv}", f"{block}.bn{position}")
        names[f"{index}.excite.reduce"] = f"{block}.se.conv_reduce"
        names[f"{index}.excite.expand"] = f"{block}.se.conv_expand"
    for unit, (conv, norm) in units.items():
        names |= {f"{unit}.conv": conv, f"{unit}.norm": norm}
    return names


def efficientat_names(layers: nn.Sequential) -> Names:
    units, names = {"0": "features.0", "16": "features.16"}, Names()
    for index, block in enumerate(list(layers)[1:-1], start=1):
        parts = [name for name, part in block.named_children() if not isinstance(part, nn.Identity)]
        units |= {f"{index}.{part}": f"features.{index}.block.{j}" for j, part in enumerate(parts)}
    for ours, theirs in units.items():
        names |= {f"{ours}.conv": f"{theirs}.0", f"{ours}.norm": f"{theirs}.1"}
        names[f"{ours}.reduce"] = f"{theirs}.conc_se_layers.0.fc1"
        names[f"{ours}.expand"] = f"{theirs}.conc_se_layers.0.fc2"
    return names


def yamnet_names(layers: nn.Sequential) -> Names:
    return {name: f"yamnet.{name}" for name in layers.state_dict()}


def beats_names(layers: nn.Sequential) -> Names:
    embedding = {
        "patches": "patch_embedding",
        "patch_norm": "layer_norm",
        "widen": "post_extract_proj",
        "position_lengths": "encoder.pos_conv.0.weight_g",
        "position_directions": "encoder.pos_conv.0.weight_v",
        "position_bias": "encoder.pos_conv.0.bias",
        "norm": "encoder.layer_norm",
    }
    layer = {
        "attention.query": "self_attn.q_proj",
        "attention.key": "self_attn.k_proj",
        "attention.value": "self_attn.v_proj",
        "attention.out": "self_attn.out_proj",
        "attention.gate": "self_attn.grep_linear",
        "attention.gate_scales": "self_attn.grep_a",
        "attention.bias.table": "self_attn.relative_attention_bias.weight",
        "attention_norm": "self_attn_layer_norm",
        "expand": "fc1",
        "reduce": "fc2",
        "norm": "final_layer_norm",
    }
    names = {f"0.embedding.{ours}": theirs for ours, theirs in embedding.items()}
    for i in range(len(layers)):
        names |= {f"{i}.{ours}": f"encoder.layers.{i}.{theirs}" for ours, theirs in layer.items()}
    return names


def take_weights(module: nn.Module, published: Weights, names: Names) -> None:
    """Move each of the module's weights out of `published`. Raises ValueError on a misfit."""
    weights = {}
    for key, own in module.state_dict().items():
        owner, _, tensor = key.rpartition(".")
        name = names.get(key) or f"{names[owner]}.{tensor}"
        if name not in published:
            raise ValueError(f"the weight {name} is missing")
        theirs = published.pop(name)
        if theirs.squeeze().shape != own.squeeze().shape:
            raise ValueError(f"the weight {name} is {list(theirs.shape)}, not {list(own.shape)}")
        if not theirs.isfinite().all():
            raise ValueError(f"the weight {name} is not finite")
        weights[key] = theirs.reshape(own.shape)
    module.load_state_dict(weights)
