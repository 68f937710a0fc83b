"""Adds a user's enrolled sounds to any model as it loads. The result is kept in a cache."""

import json
import warnings
import zlib
from contextlib import suppress
from pathlib import Path

from hypee import _core
from hypee.enrolment.places import cache_folder, stored_files
from hypee.errors import HypeeError, blaming
from hypee.files import write_atomically

MOST_CACHED = 8


def _cached_path(bundle: bytes) -> Path:
    """Its name changes with the model, with any example, and with the code that fits them."""
    checksum = 0
    for path in [*stored_files(), *sorted(Path(__file__).parent.glob("*.py"))]:
        with blaming(path):
            checksum = zlib.crc32(path.read_bytes(), checksum)
    name = f"{zlib.crc32(bundle):08x}-{checksum:08x}.hypee"
    return cache_folder() / name


def _keep(path: Path, bundle: bytes) -> None:
    with suppress(OSError, HypeeError):  # without a cache, each start only takes longer
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, bundle)
        kept = sorted(path.parent.glob("*.hypee"), key=lambda file: file.stat().st_mtime)
        for old in kept[:-MOST_CACHED]:
            old.unlink()


def with_stored_sounds(bundle: bytes, name: str) -> bytes:
    path = _cached_path(bundle)
    with suppress(OSError, ValueError):
        _core.Model(cached := path.read_bytes())
        return cached
    from hypee.enrolment.bundles import CANNOT_ENROL, Enroller
    from hypee.enrolment.store import load_all

    with blaming(name, ValueError):
        manifest = json.loads(_core.Model(bundle).manifest)
    if "enrolment" not in manifest:
        warnings.warn(f"{name}: {CANNOT_ENROL}; --no-enrolled hushes this", stacklevel=3)
        return bundle
    enrolled = Enroller(bundle, name).bundle_with(load_all())
    if path == _cached_path(bundle):  # or a sound was enrolled meanwhile
        _keep(path, enrolled)
    return enrolled
