"""Runs a bundle's ONNX graphs for the core, on ONNX Runtime."""

import os
from collections.abc import Callable
from functools import partial

import numpy as np
import onnxruntime
from onnxruntime import InferenceSession

from hypee import _core
from hypee.arrays import Floats
from hypee.errors import HypeeError, blaming

INPUT, ACTIVATIONS, FEATURES = "input", "activations", "features"
FATAL_ONLY = 4

# All that is left to do if the host program imported onnxruntime before hypee.
onnxruntime.disable_telemetry_events()


def open_session(
    graph: bytes, options: onnxruntime.SessionOptions | None = None
) -> InferenceSession:
    """One thread, which rests between hops. The default pool would spin on every core."""
    options = options or onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.execution_mode = onnxruntime.ExecutionMode.ORT_SEQUENTIAL
    options.log_severity_level = FATAL_ONLY  # errors reach the caller as exceptions
    # Weights in the arena would make it grow in ever larger steps.
    options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
    # A graph could otherwise take its weights from any file that it names.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", os.devnull
    )
    session = InferenceSession(
        graph,
        options,
        ["CPUExecutionProvider"],
        enable_fallback=False,  # it would print to stdout
        read_config_from_model=False,  # a graph must not set options of its own
    )
    session._model_bytes = None  # kept only for the fallback
    _core.return_free_memory()  # optimising went through several copies of the weights
    return session


class StageRunner:
    """The stage callback of one core detector, whose buffers it binds once per batch size."""

    def __init__(self, sessions: list[InferenceSession], model_name: str) -> None:
        self._sessions, self._model_name = sessions, model_name
        self._bindings: dict[tuple[int, int], onnxruntime.IOBinding] = {}

    def __call__(
        self, stage: int, inputs: Floats, activations: Floats | None, features: Floats
    ) -> None:
        session, key = self._sessions[stage], (stage, len(inputs))
        try:
            if key not in self._bindings:
                binding = session.io_binding()
                binding.bind_input(INPUT, "cpu", 0, np.float32, inputs.shape, inputs.ctypes.data)
                for name, out in ((ACTIVATIONS, activations), (FEATURES, features)):
                    if out is not None:
                        binding.bind_output(name, "cpu", 0, np.float32, out.shape, out.ctypes.data)
                self._bindings[key] = binding
            session.run_with_iobinding(self._bindings[key])
        except RuntimeError as error:
            raise HypeeError(f"{self._model_name}: stage {stage + 1} failed: {error}") from error


def runners_of(graphs: list[bytes], model_name: str) -> Callable[[], StageRunner]:
    """It empties `graphs`, the deepest first, as loading takes several copies of their weights."""
    with blaming(f"{model_name}: ONNX Runtime cannot load it", Exception):
        sessions = [open_session(graphs.pop()) for _ in range(len(graphs))][::-1]
    return partial(StageRunner, sessions, model_name)
