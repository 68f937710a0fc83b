"""Gives the build the dependencies that only a 64-bit Python can install.

No environment marker can: 32-bit Raspberry Pi OS runs a 64-bit kernel, and reports aarch64.
"""

import sys
from collections.abc import Mapping
from typing import Any


def dynamic_metadata(settings: Mapping[str, Any], project: object) -> dict[str, list[str]]:
    return {"dependencies": settings["dependencies"] if sys.maxsize > 2**32 else []}


def dynamic_wheel(settings: Mapping[str, Any]) -> dict[str, bool]:
    """So that no installer takes them from a source archive."""
    return {"dependencies": True}
