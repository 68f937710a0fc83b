"""The validation suite's streams: hard conditions, new sources, and audio with no event."""

import io
from collections.abc import Callable
from functools import partial

import numpy as np
import soundfile
import soxr
from scipy import signal
from staging import RATE, Sound, Stage, Take

from hypee.arrays import Floats
from hypee.levels import at_unit_rms, gain

Maker = Callable[[Stage], Take]

LEFT_OUT, UNLABELLED = "sources left out", "unlabelled sounds of new kinds"
EVENT_RMS = -30  # dBFS, where a signal-to-noise ratio is set
HOUSEHOLD = {
    "alarm_clock": "clock_alarm",
    "applause": "clapping",
    "baby_cry": "crying_baby",
    "birds": "chirping_birds",
    "car_engine": "engine",
    "car_honk": "car_horn",
    "cat_meow": "cat",
    "dog_bark": "dog",
    "fire_alarm": "smoke_alarm",
    "glass_break": "glass_breaking",
    "knock": "door_wood_knock",
    "thunder": "thunderstorm",
    "typing": "keyboard_typing",
    **{label: label for label in ("car_horn", "church_bells", "doorbell", "gunshot", "rain")},
    **{label: label for label in ("siren", "smoke_alarm", "snoring", "train")},
    **dict.fromkeys(("appliances", "door_close", "door_open", "microwave"), ""),
}


def _at_ratio(decibels: float, stage: Stage) -> Take:
    events = [[Sound(label, at_unit_rms(x) * gain(EVENT_RMS))] for label, x in stage.events()]
    return stage.lay_out(events, noise=lambda n: stage.steady_rooms(n) * gain(EVENT_RMS - decibels))


def _in_rooms(stage: Stage) -> Take:
    rooms = [room.samples for room in stage.clips("rooms")]
    wet = (
        Sound(label, signal.fftconvolve(samples, rooms[stage.rng.integers(len(rooms))]))
        for label, samples in stage.events()
    )
    return stage.one_by_one(stage.at_usual_levels(wet))


def _through(channel: Callable[[Floats], Floats], stage: Stage) -> Take:
    take = stage.one_by_one(stage.events())
    return take._replace(samples=channel(take.samples))


def _coded(samples: Floats, rate: int, **form: object) -> Floats:
    file = io.BytesIO()
    soundfile.write(file, samples.clip(-1, 1), rate, **form)
    decoded: Floats = soundfile.read(io.BytesIO(file.getvalue()), dtype="float32")[0]
    return decoded


def _telephone(samples: Floats) -> Floats:
    band = signal.butter(4, (300, 3400), "bandpass", fs=8000, output="sos")
    narrow = signal.sosfilt(band, soxr.resample(samples, RATE, 8000))
    wide: Floats = soxr.resample(_coded(narrow, 8000, format="WAV", subtype="ULAW"), 8000, RATE)
    return wide


def _mp3(samples: Floats) -> Floats:
    return _coded(samples, RATE, format="MP3", bitrate_mode="CONSTANT", compression_level=0.95)


def _in_pairs(stage: Stage) -> Take:
    events = stage.events()
    pairs = zip(events[::2], events[1::2], strict=False)
    return stage.lay_out([one, other] for one, other in pairs if one.label != other.label)


def _over_speech_or_music(stage: Stage) -> Take:
    events = stage.events()
    beds = [event for event in events if event.label in ("speech", "music")]
    others = [event for event in events if event.label not in ("speech", "music")][::2]
    return stage.lay_out([event, beds[index % len(beds)]] for index, event in enumerate(others))


def _left_out(stage: Stage) -> Take:
    """`household` is all test audio, so calibration makes do with `field`."""
    if stage.split == "test":
        clips = stage.clips("household", unless_in="urbansound8k")
        return stage.far_apart(Sound(HOUSEHOLD[k], x) for k, x in clips if k in HOUSEHOLD)
    # Its speech would be four in five of the events.
    clips = stage.clips("field", where=lambda row: row["label"] not in ("none", "speech"))
    return stage.far_apart(clips)


def _unlabelled(stage: Stage) -> Take:
    sounds = stage.at_usual_levels(stage.clips("other_sounds"))
    return stage.one_by_one((sound._replace(label="") for sound in sounds), (3, 5))


def _backgrounds(stage: Stage) -> Take:
    """Twenty seconds of each recording of machines and cooking, at -55 to -35 dBFS."""
    clips = [clip for clip in stage.clips("indoors") if clip.label != "babble"]
    clips += [clip for clip in stage.clips("urbansound8k") if clip.label == "air_conditioner"]
    fade = signal.windows.tukey(20 * RATE, 0.1).astype(np.float32)
    parts = [stage.looped([x], 20) * fade * gain(stage.rng.uniform(-55, -35)) for _, x in clips]
    samples = np.concatenate([parts[index] for index in stage.rng.permutation(len(parts))])
    return Take(samples + stage.rooms(len(samples)) * gain(-10), [])


def _scaled(decibels: float, samples: Floats) -> Floats:
    return samples * gain(decibels)


WITH_EVENTS: dict[str, Maker] = {
    **{f"{ratio} dB above the noise": partial(_at_ratio, ratio) for ratio in (20, 10, 0)},
    "reverberant rooms": _in_rooms,
    "telephone band": partial(_through, _telephone),
    "MP3 at 16 kbps": partial(_through, _mp3),
    "clipped at -30 dBFS": partial(_through, lambda samples: samples.clip(-gain(-30), gain(-30))),
    **{f"gain {dB:+} dB": partial(_through, partial(_scaled, dB)) for dB in (-30, -15, 10)},
    "two sounds at once": _in_pairs,
    "a sound over speech or music": _over_speech_or_music,
    LEFT_OUT: _left_out,
}
WITHOUT_EVENTS: dict[str, Maker] = {
    UNLABELLED: _unlabelled,
    "new backgrounds": _backgrounds,
}
