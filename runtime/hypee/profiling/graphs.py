"""An ONNX graph's size, counted from the shapes that each of its nodes sees in a run."""

import json
import math
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime

from hypee.stages import INPUT, open_session

BYTES = {"float16": 2, "float": 4}


class GraphSize(NamedTuple):
    parameters: int
    macs: int  # for one tile


def _shapes(tensors: list[dict[str, list[int]]]) -> list[list[int]]:
    return [shape for tensor in tensors for shape in tensor.values()]


def _macs(node: dict[str, Any]) -> int:
    """Only products of matrices and convolutions count, as is usual."""
    if node["op_name"] not in ("Conv", "MatMul", "Gemm"):
        return 0
    (left, right, *_), (out,) = (
        _shapes(node["input_type_shape"]),
        _shapes(node["output_type_shape"]),
    )
    if node["op_name"] == "Gemm":  # either side may be transposed
        return math.prod(left) * out[-1]
    return math.prod(out) * (math.prod(right[1:]) if node["op_name"] == "Conv" else left[-1])


def _parameters(node: dict[str, Any]) -> int:
    """Its constant inputs, where they are weights and not shapes, indices or running statistics."""
    types = {name for tensor in node["input_type_shape"] for name in tensor}
    if len(types) != 1 or not types <= BYTES.keys():
        return 0
    values = int(node["parameter_size"]) // BYTES[types.pop()]
    return values // 2 if node["op_name"] == "BatchNormalization" else values


def measure_graph(graph: bytes, input_shape: Sequence[int]) -> GraphSize:
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry("session.disable_prepacking", "1")  # it hides shapes
        options.enable_profiling, options.profile_file_prefix = True, str(Path(folder, "graph"))
        session = open_session(graph, options)
        session.run(None, {INPUT: np.zeros((1, *input_shape), np.float32)})
        events = json.loads(Path(session.end_profiling()).read_bytes())
    nodes = [event["args"] for event in events if event["name"].endswith("_kernel_time")]
    return GraphSize(sum(map(_parameters, nodes)), sum(map(_macs, nodes)))
