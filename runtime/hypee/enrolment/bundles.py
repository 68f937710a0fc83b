"""A bundle that also hears some enrolled sounds."""

from collections.abc import Iterable

import numpy as np

from hypee import _core
from hypee.container import pack, unpack
from hypee.enrolment.prototypes import Fit, fit_sound
from hypee.enrolment.space import spaces_in
from hypee.enrolment.store import Sound
from hypee.errors import HypeeError, blaming
from hypee.model import Model
from hypee.names import name_key

CANNOT_ENROL = (
    "it cannot hear enrolled sounds: that takes the task events, and an export with --data"
)


class Enroller:
    """`name` is the bundle's, for messages."""

    def __init__(self, bundle: bytes, name: str) -> None:
        with blaming(name, ValueError):
            self._manifest, self._arrays = unpack(bundle)
        if "enrolment" not in self._manifest:
            raise HypeeError(f"{name}: {CANNOT_ENROL}")
        self.model = Model(bundle)
        self.model.name = name
        with blaming(f"{name}: its enrolment arrays are damaged", LookupError, ValueError):
            self._spaces = spaces_in(self._arrays, self.model.exit_count)

    def knows(self, name: str) -> bool:
        return name_key(name) in map(name_key, self.model.names)

    def fit(self, sound: Sound) -> Fit:
        with blaming(f"{self.model.name}: '{sound.name}' does not fit it", ValueError):
            return fit_sound(self.model, self._spaces, sound)

    def bundle_with(self, sounds: Iterable[Sound]) -> bytes:
        """A sound whose name the model has already is left to the model."""
        new = [sound for sound in sounds if not self.knows(sound.name)]
        names, arrays = self.model.enrolled + [sound.name for sound in new], dict(self._arrays)
        if len(names) > _core.MOST_ENROLLED:
            raise HypeeError(f"a model can hear {_core.MOST_ENROLLED} enrolled sounds at most")
        by_exit = zip(*(self.fit(sound).by_exit for sound in new), strict=True)
        for number, (space, prototypes) in enumerate(zip(self._spaces, by_exit, strict=False), 1):
            prefix = f"exit{number}.enrolled."
            arrays |= {f"{prefix}projection": space.projection, f"{prefix}bias": space.bias}
            columns = zip(*prototypes, strict=True)
            for name, values in zip(("prototypes", "reaches", "softnesses"), columns, strict=True):
                arrays[prefix + name] = np.array(
                    [*arrays.get(prefix + name, ()), *values], np.float32
                )
        return pack(self._manifest | {"enrolled": names}, arrays)
