"""A loaded bundle."""

import json
import os
from pathlib import Path
from typing import Any

from hypee import _core
from hypee.errors import HypeeError, blaming
from hypee.stages import StageRunner, open_session

DEFAULT_MODEL = Path(__file__).parent / "models" / "default.hypee"
BUNDLED_NAMES = ("default", "fast")
LARGEST_BUNDLE = 1 << 30


def bundle_path(source: str | os.PathLike[str] | None) -> str | os.PathLike[str]:
    """A bundled model's name stands for its file, unless a file has that name."""
    if source is None:
        return DEFAULT_MODEL
    is_bundled = source in BUNDLED_NAMES and not Path(source).is_file()
    return DEFAULT_MODEL.with_stem(str(source)) if is_bundled else source


def read_bundle(path: str | os.PathLike[str]) -> bytes:
    with blaming(path):
        if Path(path).stat().st_size > LARGEST_BUNDLE or Path(path).is_char_device():
            raise HypeeError(f"{path}: not a hypee bundle, which is a file of at most 1 GiB")
        return Path(path).read_bytes()


def stage_graph(bundle: bytes, exit: _core.Exit) -> bytes:
    return bundle[exit.graph_offset : exit.graph_offset + exit.graph_size]


class Model:
    """A bundle, ready to run. Any number of detectors and threads can share one.

    `source` is a .hypee file or its bytes, or "fast". Without it, this is the default model.
    """

    def __init__(self, source: str | os.PathLike[str] | bytes | None = None) -> None:
        source = source if isinstance(source, bytes) else bundle_path(source)
        self.name = "the bundle" if isinstance(source, bytes) else os.fspath(source)
        bundle = source if isinstance(source, bytes) else read_bundle(source)
        with blaming(self.name, ValueError):
            self.core = _core.Model(bundle)
        graphs = [stage_graph(bundle, exit) for exit in self.core.exits]
        # Loading takes several copies of a stage's weights. The peak is lowest if the deepest
        # stage goes first, with nothing else held.
        del bundle
        with blaming(f"{self.name}: ONNX Runtime cannot load it", Exception):
            self._sessions = [open_session(graphs.pop()) for _ in self.core.exits][::-1]
        self.labels: list[str] = self.core.labels
        self.sample_rate: int = self.core.front_end.sample_rate
        self.exit_count: int = len(self._sessions)

    @property
    def manifest(self) -> dict[str, Any]:
        """All that the bundle says about itself, as docs/bundle.md describes."""
        manifest: dict[str, Any] = json.loads(self.core.manifest)
        return manifest

    def new_runner(self) -> StageRunner:
        return StageRunner(self._sessions, self.name)
