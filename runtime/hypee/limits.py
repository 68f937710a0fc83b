"""The longest audio that is held in memory, in some form. Detection itself holds none."""

from hypee.errors import HypeeError

LONGEST_CLIP_SECONDS = 2 * 3600  # whose samples are held
LONGEST_SCORED_SECONDS = 24 * 3600  # whose hops' scores are held


def too_long(name: object, seconds: float) -> HypeeError:
    return HypeeError(f"{name}: for this it may last {seconds / 3600:.2g} hours at most; split it")
