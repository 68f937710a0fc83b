"""What a user asks of a run, and the recipe settings that plain options stand for."""

import math
from pathlib import Path
from typing import NamedTuple

from hypee.errors import HypeeError
from hypee.training.recipe import FrontEnd, Settings

FRAMES_PER_STEP = 4
MOST_FRAMES, LARGEST_FFT = 4096, 8192


class Wishes(NamedTuple):
    settings: Settings  # from a recipe file and the options; they beat every default
    origin: object = "the options"  # what to blame for a bad setting
    labels: Path | None = None  # names for a published checkpoint's outputs
    clip_seconds: float | None = None
    sample_rate: int | None = None
    frequencies: tuple[float, float] | None = None


def clip_tiling(front_end: FrontEnd, seconds: float, task: str, multiple: int = 1) -> Settings:
    """One tile for a clip of that length, cut to a multiple of `multiple` frames."""
    longest = front_end.build().samples_in(MOST_FRAMES) / front_end.sample_rate
    if not 0.2 <= seconds <= longest:
        raise HypeeError(f"a clip must be 0.2 to {longest:.1f} seconds long, not {seconds:g}")
    frames = front_end.build().frames_in(round(seconds * front_end.sample_rate))
    frames = max(1, round(frames / multiple)) * multiple
    steps = math.ceil(frames / FRAMES_PER_STEP) if task == "frames" else 1
    return {"frames": frames, "context": 1, "steps": steps, "hop": None}


def retuned(base: FrontEnd, rate: int | None, frequencies: tuple[float, float] | None) -> Settings:
    """`base` at another rate or range, with the same timing and, for the same sound, levels."""
    if rate is None and frequencies is None:
        return {}
    if rate is None and frequencies:
        rate = max(base.sample_rate, 16_000 * math.ceil(min(frequencies[1], 1e6) / 8_000))
    assert rate is not None
    low, high = frequencies or (base.min_frequency, 0.475 * rate)
    if not 0 <= low < high <= rate / 2:
        raise HypeeError(f"the frequencies must rise, from 0 Hz to at most {rate / 2:g} Hz")
    # A narrow range needs a longer window, or some bands would hold no bin of the spectrum.
    seconds = max(base.window_size / base.sample_rate, base.bands / (high - low))
    window = min(2 * round(seconds * rate / 2), LARGEST_FFT)
    power = (window / base.window_size) ** base.exponent
    return {
        "sample_rate": rate,
        "window_size": window,
        "frame_hop": round(base.frame_hop * rate / base.sample_rate),
        "fft_size": 2 ** math.ceil(math.log2(max(window, 16))),
        "min_frequency": low,
        "max_frequency": high,
        "floor": base.floor * power,
        "offset": base.offset - math.log(power),
    }
