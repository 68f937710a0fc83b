"""YAMNet's weights and class names, from the int8 file that TensorFlow Lite and MediaPipe ship."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hypee.errors import blaming
from hypee.extras import needing
from hypee.training.backbones.weight_names import Weights

SIGNATURE = b"TFL3"  # after the first four bytes
TYPES = {"FLOAT32": np.float32, "INT8": np.int8, "INT32": np.int32}


def read_yamnet(path: Path) -> tuple[Weights, list[str]]:
    """The weights have the names and the mirrored filters of backbones/yamnet.py."""
    with needing("teacher", "YAMNet's file"):
        from ai_edge_litert import schema_py_generated as schema
    with blaming(f"{path}: damaged, or not YAMNet's int8 build", Exception):
        model = schema.ModelT.InitFromPackedBuf(path.read_bytes())  # type: ignore[no-untyped-call]
        graph, kinds = model.subgraphs[0], schema.BuiltinOperator
        types = {getattr(schema.TensorType, name): dtype for name, dtype in TYPES.items()}

        def values(tensor: Any) -> Tensor:
            stored = np.frombuffer(model.buffers[tensor.buffer].data, types[tensor.type])
            steps = torch.tensor(stored, dtype=torch.float32).reshape(tuple(tensor.shape))
            axis = tensor.quantization.quantizedDimension % steps.ndim
            scales = torch.tensor(tensor.quantization.scale)
            return (steps.movedim(axis, -1) * scales).movedim(-1, axis)

        def layers(kind: int) -> list[list[Any]]:
            codes = [max(c.builtinCode, c.deprecatedBuiltinCode) for c in model.operatorCodes]
            chosen = (op for op in graph.operators if codes[op.opcodeIndex] == kind)
            return [[graph.tensors[index] for index in op.inputs[1:]] for op in chosen]

        weights = Weights()
        # The file's filters have frames before bands, and a depthwise one has its outputs last.
        for part, kind, axes in (
            ("mixing", kinds.CONV_2D, (0, 3, 2, 1)),
            ("depthwise", kinds.DEPTHWISE_CONV_2D, (3, 0, 2, 1)),
        ):
            for index, (filters, biases) in enumerate(layers(kind)):
                weights[f"yamnet.{index}.{part}.weight"] = values(filters).permute(axes).flip(2, 3)
                weights[f"yamnet.{index}.{part}.bias"] = values(biases)
        head = map(values, layers(kinds.FULLY_CONNECTED)[-1])
        weights["predictor.weight"], weights["predictor.bias"] = head
        with zipfile.ZipFile(path) as appended:
            return weights, appended.read("yamnet_label_list.txt").decode().splitlines()
