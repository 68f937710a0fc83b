"""A loaded bundle."""

import json
import os
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hypee import _core
from hypee.arrays import Floats
from hypee.enrolment.places import stored_files
from hypee.errors import HypeeError, blaming

if TYPE_CHECKING:
    from hypee.tree import Tree
    from hypee.vocabulary import Vocabulary

RunStage = Callable[[int, Floats, Floats | None, Floats], None]

DEFAULT_MODEL = Path(__file__).parent / "models" / "default.hypee"
BUNDLED_NAMES = ("default", "fast", "wearable")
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

    `source` is a .hypee file or its bytes, or "fast" or "wearable". Without it, this is the default
    model. Unless it is bytes or `enrolled` is false, it also hears the sounds of hypee-enroll.
    """

    def __init__(
        self, source: str | os.PathLike[str] | bytes | None = None, *, enrolled: bool = True
    ) -> None:
        source = source if isinstance(source, bytes) else bundle_path(source)
        self.name = "the bundle" if isinstance(source, bytes) else os.fspath(source)
        bundle = source if isinstance(source, bytes) else read_bundle(source)
        self.uses_store = enrolled and not isinstance(source, bytes) and bool(stored_files())
        if self.uses_store:
            from hypee.enrolment.applying import with_stored_sounds

            bundle = with_stored_sounds(bundle, self.name)
        with blaming(self.name, ValueError):
            self.core = _core.Model(bundle)
        graphs = [stage_graph(bundle, exit) for exit in self.core.exits]
        del bundle  # loading the graphs is the peak of memory
        self.new_runner: Callable[[], RunStage] = partial(_core.LayerRunner, self.core)
        if not self.core.has_layers:
            with blaming(f"{self.name} needs ONNX Runtime, which wearable does not", ImportError):
                from hypee.stages import runners_of
            self.new_runner = runners_of(graphs, self.name)
        self.labels: list[str] = self.core.labels
        self.enrolled: list[str] = self.core.enrolled
        self.groups: list[str] = self.core.groups
        self.names: list[str] = self.core.names  # all that an event can have
        self.sample_rate: int = self.core.front_end.sample_rate
        self.exit_count: int = len(self.core.exits)

    @property
    def manifest(self) -> dict[str, Any]:
        """All that the bundle says about itself, as docs/bundle.md describes."""
        manifest: dict[str, Any] = json.loads(self.core.manifest)
        return manifest

    @cached_property
    def tree(self) -> "Tree":
        from hypee.tree import Tree

        return Tree.of(self.manifest.get("tree", {})).fitted(self.labels)

    @cached_property
    def vocabulary(self) -> "Vocabulary":
        from hypee.vocabulary import Vocabulary  # here, as its memory would count in every run

        return Vocabulary(self)
