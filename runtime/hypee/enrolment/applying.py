"""Adds a user's enrolled sounds to any model as it loads. The result is kept in a cache."""

import json
import warnings
import zlib
from contextlib import suppress
from pathlib import Path

from hypee import _core
from hypee.enrolment.cache import cached_path, keep, stamp_of
from hypee.enrolment.places import stored_files
from hypee.errors import HypeeError, blaming

MOST_CACHED = 8


def _bundle_path(bundle: bytes) -> Path | None:
    with suppress(HypeeError):
        return cached_path(zlib.crc32(bundle), map(stamp_of, stored_files()), ".hypee")
    return None


def with_stored_sounds(bundle: bytes, name: str) -> bytes:
    """A sound that cannot be read is left out with a warning, so that the rest are still heard."""
    if path := _bundle_path(bundle):
        with suppress(OSError, ValueError):
            _core.Model(cached := path.read_bytes())
            return cached
    from hypee.enrolment.bundles import CANNOT_ENROL, Enroller
    from hypee.enrolment.store import read_each

    with blaming(name, ValueError):
        manifest = json.loads(_core.Model(bundle).manifest)
    if "enrolment" not in manifest:
        warnings.warn(f"{name}: {CANNOT_ENROL}; --no-enrolled hushes this", stacklevel=3)
        return bundle
    enroller = Enroller(bundle, name)
    fits, errors = read_each(enroller.fit_stored, stored_files())
    for error in errors:
        warnings.warn(f"left out {error}", stacklevel=3)
    enrolled = enroller.bundle_with(fits) if fits else bundle
    if path and not errors and path == _bundle_path(bundle):  # or a sound was enrolled meanwhile
        keep(path, enrolled, MOST_CACHED)
    return enrolled
