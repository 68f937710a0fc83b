"""An always-on sound-event detector with hyperbolic early exits."""

import os

# ONNX Runtime reads this as it is imported. Without it, official builds send telemetry.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from hypee.detector import Detector, Event, Start, Stats, detect
from hypee.errors import HypeeError
from hypee.model import Model
from hypee.tagging import Tag, tag

__all__ = ["Detector", "Event", "HypeeError", "Model", "Start", "Stats", "Tag", "detect", "tag"]
