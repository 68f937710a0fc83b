"""A manifest and arrays as the bytes of a bundle. docs/bundle.md describes the format."""

import json
import zlib
from typing import Any

import safetensors.numpy
from numpy.typing import NDArray

from hypee import _core

Arrays = dict[str, NDArray[Any]]


def pack(manifest: dict[str, Any], arrays: Arrays) -> bytes:
    metadata = {
        "format": "hypee",
        "format_version": str(_core.FORMAT_VERSION),
        "checksum": "00000000",
        "manifest": json.dumps(manifest, separators=(",", ":"), allow_nan=False),
    }
    unsealed = safetensors.numpy.save(arrays, metadata)
    field = b'"checksum":"%08x"'
    return unsealed.replace(field % 0, field % zlib.crc32(unsealed), 1)


def unpack(bundle: bytes) -> tuple[dict[str, Any], Arrays]:
    """Raises ValueError for a bundle that the core refuses."""
    return json.loads(_core.Model(bundle).manifest), safetensors.numpy.load(bundle)


def with_calibration(bundle: bytes, calibration: dict[str, Any]) -> bytes:
    manifest, arrays = unpack(bundle)
    return pack(manifest | {"calibration": calibration}, arrays)
