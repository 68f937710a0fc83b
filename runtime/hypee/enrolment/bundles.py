"""A bundle that also hears some enrolled sounds."""

import json
import warnings
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from hypee import _core
from hypee.container import pack, unpack
from hypee.enrolment.cache import cached_path, keep, stamp_of
from hypee.enrolment.prototypes import Fit, Prototype, fit_sound
from hypee.enrolment.space import spaces_in
from hypee.enrolment.store import Sound, load
from hypee.errors import HypeeError, blaming
from hypee.model import Model
from hypee.names import BACKGROUND, UNKNOWN, name_key
from hypee.vocabulary import TABLES

CANNOT_ENROL = (
    "it cannot hear enrolled sounds: that takes the task events, and an export with --data"
)

BUILT_IN = "builtin_"
MOST_CACHED_FITS = 4 * _core.MOST_ENROLLED
MANY_FITS = 10  # by then a start has taken long enough to need a reason


def _renamed(manifest: dict[str, Any], old: str, new: str) -> dict[str, Any]:
    """With another name for a label or a group, in the recipe too, which a rebuild reads."""

    def names(listed: list[str]) -> list[str]:
        return [new if name == old else name for name in listed]

    changed = dict(manifest)
    for key, value in manifest.items():
        if key in ("labels", "urgent") and isinstance(value, list):
            changed[key] = names(value)
        elif key in ("recipe", "calibration") and isinstance(value, dict):
            changed[key] = _renamed(value, old, new)
        elif key in ("tree", *TABLES) and isinstance(value, dict):
            below = map(names, value.values()) if key == "tree" else value.values()
            changed[key] = dict(zip(names(list(value)), below, strict=True))
    return changed


class Enroller:
    """`name` is the bundle's, for messages."""

    def __init__(self, bundle: bytes, name: str) -> None:
        with blaming(name, ValueError):
            self._manifest, self._arrays = unpack(bundle)
        if "enrolment" not in self._manifest:
            raise HypeeError(f"{name}: {CANNOT_ENROL}")
        self.model, self._checksum = Model(bundle), zlib.crc32(bundle)
        self.model.name, self._fitted = name, 0
        with blaming(f"{name}: its enrolment arrays are damaged", LookupError, ValueError):
            self._spaces = spaces_in(self._arrays, self.model.exit_count)

    def knows(self, name: str) -> bool:
        """As a label or a group."""
        model = self.model
        return name_key(name) in map(name_key, [*model.labels, *model.groups, BACKGROUND, UNKNOWN])

    def _cached(self, contents: Iterable[bytes], suffix: str, fit: Callable[[], Fit]) -> Fit:
        path = cached_path(self._checksum, contents, suffix)
        with suppress(OSError, ValueError, TypeError):
            name, by_exit, strays = json.loads(path.read_bytes())
            prototypes = [Prototype(np.array(p, np.float32), *rest) for p, *rest in by_exit]
            return Fit(name, prototypes, strays)
        new = fit()
        keep(path, json.dumps(new, default=lambda array: array.tolist()).encode(), MOST_CACHED_FITS)
        return new

    def _fit_anew(self, sound: Sound) -> Fit:
        self._fitted += 1
        if self._fitted == MANY_FITS:
            remark = "fitting the enrolled sounds to this model, which later starts will skip"
            warnings.warn(f"{self.model.name}: {remark}", stacklevel=1)
        return fit_sound(self.model, self._spaces, sound)

    def fit(self, sound: Sound) -> Fit:
        """Each is cached by itself, so that a change to one sound refits no other."""
        contents = (b"%d %s" % (rate, samples.tobytes()) for samples, rate in sound.examples)
        with blaming(f"{self.model.name}: '{sound.name}' does not fit it", ValueError):
            fit = self._cached(contents, ".fit", lambda: self._fit_anew(sound))
        return fit._replace(name=sound.name)

    def fit_stored(self, path: Path) -> Fit:
        """It reads the file's audio only if the file has changed."""
        return self._cached([stamp_of(path)], ".stored", lambda: self.fit(load(path)))

    def _making_way_for(self, enrolled: list[str]) -> dict[str, Any]:
        """The manifest. A sound keeps its name, even if a later model has a label of that name."""
        manifest, model, keys = self._manifest, self.model, set(map(name_key, enrolled))
        taken = keys | set(map(name_key, model.names))
        for old in (name for name in [*model.labels, *model.groups] if name_key(name) in keys):
            new = old
            while name_key(new) in taken:
                new = BUILT_IN + new
            taken.add(name_key(new))
            change = f"an enrolled sound has the name '{old}', so the model's own is now '{new}'"
            warnings.warn(f"{model.name}: {change}", stacklevel=3)
            manifest = _renamed(manifest, old, new)
        return manifest

    def bundle_with(self, fits: Iterable[Fit]) -> bytes:
        """They replace any enrolled sounds of their names that the bundle has."""
        new, arrays = list(fits), dict(self._arrays)
        replaced = {name_key(fit.name) for fit in new}
        stays = [name_key(name) not in replaced for name in self.model.enrolled]
        names = [*compress(self.model.enrolled, stays), *(fit.name for fit in new)]
        if len(names) > _core.MOST_ENROLLED:
            raise HypeeError(f"a model can hear {_core.MOST_ENROLLED} enrolled sounds at most")
        by_exit = zip(*(fit.by_exit for fit in new), strict=True)
        for number, (space, prototypes) in enumerate(zip(self._spaces, by_exit, strict=False), 1):
            prefix = f"exit{number}.enrolled."
            arrays |= {f"{prefix}projection": space.projection, f"{prefix}bias": space.bias}
            columns = zip(*prototypes, strict=True)
            for name, values in zip(("prototypes", "reaches", "softnesses"), columns, strict=True):
                kept = compress(arrays.get(prefix + name, ()), stays)
                arrays[prefix + name] = np.array([*kept, *values], np.float32)
        return pack(self._making_way_for(names) | {"enrolled": names}, arrays)
