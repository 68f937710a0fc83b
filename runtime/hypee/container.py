"""A manifest and arrays as the bytes of a bundle. docs/bundle.md describes the format."""

import json
import re
import zlib
from typing import Any

import safetensors.numpy
from numpy.typing import NDArray

from hypee import _core

Arrays = dict[str, NDArray[Any]]

CHECKSUM = b'"checksum":"%08x"'


def sealed(arrays: Arrays, metadata: dict[str, str]) -> bytes:
    """A safetensors file that holds its own checksum."""
    unsealed = safetensors.numpy.save(arrays, metadata | {"checksum": "00000000"})
    return unsealed.replace(CHECKSUM % 0, CHECKSUM % zlib.crc32(unsealed), 1)


def is_sealed(content: bytes) -> bool:
    found = re.search(rb'"checksum":"([0-9a-f]{8})"', content)
    return bool(
        found and zlib.crc32(content.replace(found[0], CHECKSUM % 0, 1)) == int(found[1], 16)
    )


def pack(manifest: dict[str, Any], arrays: Arrays) -> bytes:
    text = json.dumps(manifest, separators=(",", ":"), allow_nan=False)
    version = str(_core.FORMAT_VERSION)
    return sealed(arrays, {"format": "hypee", "format_version": version, "manifest": text})


def unpack(bundle: bytes) -> tuple[dict[str, Any], Arrays]:
    """Raises ValueError for a bundle that the core refuses."""
    return json.loads(_core.Model(bundle).manifest), safetensors.numpy.load(bundle)


def with_calibration(bundle: bytes, calibration: dict[str, Any]) -> bytes:
    manifest, arrays = unpack(bundle)
    return pack(manifest | {"calibration": calibration}, arrays)
