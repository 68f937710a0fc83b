"""YAMNet as a teacher: what it learned from AudioSet, as targets for the stages' features."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from hypee.arrays import Floats
from hypee.errors import blaming

WINDOW, EMBEDDING_SIZE = 15_600, 1024


class Yamnet:
    """Its TensorFlow Lite file gives only scores, so its output is moved to the layer before."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with blaming(f"{path}, the teacher", Exception):
            content = bytearray(path.read_bytes())
            tensors = Interpreter(model_content=bytes(content)).get_tensor_details()
            pooled = [t for t in tensors if list(t["shape"]) == [1, 1, 1, EMBEDDING_SIZE]]
            if not pooled or pooled[-1]["dtype"] != np.int8:
                raise ValueError("it is not YAMNet's int8 build")
            graph = schema.Model.GetRootAs(content).Subgraphs(0)
            self._input, self._output = graph.Inputs(0), pooled[-1]["index"]
            graph.OutputsAsNumpy()[0] = self._output
            self._interpreter = Interpreter(model_content=bytes(content), num_threads=1)
            self._interpreter.allocate_tensors()

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return Yamnet, (self._path,)

    def embed(self, samples: Floats) -> Floats:
        """[2, EMBEDDING_SIZE]: of the first and the last window. Roots keep weak units in play."""
        rows = []
        for window in samples[:WINDOW], samples[-WINDOW:]:
            self._interpreter.set_tensor(self._input, np.ascontiguousarray(window, np.float32))
            self._interpreter.invoke()
            rows.append(self._interpreter.get_tensor(self._output).ravel())
        roots: Floats = np.sqrt(np.array(rows, np.float32) + 128)
        return roots


class Teacher:
    """Its lessons are the embedding's main components, half whitened, with a variance of 1."""

    def __init__(self, yamnet: Yamnet, examples: Iterable[Floats], size: int) -> None:
        embeddings = np.concatenate([yamnet.embed(samples) for samples in examples])
        self._yamnet, self._mean = yamnet, embeddings.mean(0)
        variances, axes = np.linalg.eigh(np.cov(embeddings.T))
        axes = axes[:, -size:] / (variances[-size:] + 1e-6) ** 0.25
        axes *= np.sign(axes.sum(0))  # the same on every machine, for a run that is resumed
        self._axes = (axes / ((embeddings - self._mean) @ axes).std()).astype(np.float32)

    def lesson(self, samples: Floats) -> Floats:
        lesson: Floats = (self._yamnet.embed(samples) - self._mean) @ self._axes
        return lesson
