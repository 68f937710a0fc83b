"""One stage as one ONNX graph, whose large weights may be stored as float16."""

import contextlib
import io
import logging
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
import onnxscript.optimizer
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from hypee.stages import ACTIVATIONS, FEATURES, INPUT

OPSET = 18
HALF_SUFFIX = ":float16"


def is_stored_as_half(weights: Tensor | np.ndarray) -> bool:
    """Vectors stay float32: they are small, and a variance can be beyond float16's range."""
    return weights.ndim > 1


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """The exporter narrates on stdout, in warnings and in logs."""
    logging.disable(logging.WARNING)
    try:
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


def _store_halves(graph: onnx.GraphProto, weight_names: set[str]) -> None:
    """ONNX Runtime folds the casts as it loads the graph, and computes in float32."""
    for tensor in graph.initializer:
        name, weights = tensor.name, numpy_helper.to_array(tensor)
        if name in weight_names and is_stored_as_half(weights):
            tensor.CopyFrom(numpy_helper.from_array(weights.astype(np.float16), name + HALF_SUFFIX))
            cast = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)


def _strip_annotations(model: onnx.ModelProto) -> None:
    """The exporter notes stack traces, which hold the paths of the machine that it ran on."""
    graph = model.graph
    del graph.value_info[:]
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")


def stage_to_onnx(stage: nn.Module, example: Tensor, is_last: bool, half_precision: bool) -> bytes:
    """`example` is a batch of at least two inputs. Weights keep their PyTorch names."""
    with _quiet():
        program = torch.onnx.export(
            stage,
            (example,),
            input_names=[INPUT],
            output_names=[FEATURES] if is_last else [ACTIVATIONS, FEATURES],
            dynamic_shapes=({0: "tiles"},),
            opset_version=OPSET,
            # Optimising would fold BatchNorm away, and the bundle could not be trained further.
            optimize=False,
        )
        assert program is not None
        weight_names = set(stage.state_dict())
        onnxscript.optimizer.inline(program.model)
        onnxscript.optimizer.fold_constants(
            program.model,
            onnx_shape_inference=True,
            should_fold=lambda node: (
                False
                if any(value and value.name in weight_names for value in node.inputs)
                else None
            ),
        )
        onnxscript.optimizer.remove_unused_nodes(program.model)
    model = program.model_proto
    if half_precision:
        _store_halves(model.graph, weight_names)
    _strip_annotations(model)
    graph: bytes = model.SerializeToString()
    return graph


def stage_weights(graph: bytes) -> dict[str, Tensor]:
    """The constants of a graph that `stage_to_onnx` wrote, by their PyTorch names."""
    return {
        tensor.name.removesuffix(HALF_SUFFIX): torch.tensor(numpy_helper.to_array(tensor))
        for tensor in onnx.load_from_string(graph).graph.initializer
        if tensor.data_location != onnx.TensorProto.EXTERNAL
    }
