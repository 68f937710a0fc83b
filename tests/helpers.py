import subprocess
import sysconfig
from importlib import import_module
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import soundfile

from hypee import _core
from hypee.container import pack, unpack
from hypee.model import DEFAULT_MODEL

EXAMPLE = Path(__file__).parent.parent / "examples/mic.wav"
RELEASED = Path(__file__).parent / "released"  # files that earlier releases wrote
# What examples/make_mic.py lays down, in seconds.
EXAMPLE_SOUNDS = {"door_wood_knock": (1.0, 2.0), "speech": (4.0, 9.2), "siren": (11.0, 15.6)}
# Of the bundled model: samples in a hop, frames in a tile, and samples that a tile reaches further.
RATE, HOP, FRAMES, OVERHANG = 16_000, 7_680, 48, 240


def command_path(name):
    return Path(sysconfig.get_path("scripts")) / name


def run_command(name, *arguments, **options):
    command = [command_path(name), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def stream(*arguments, **options):
    return run_command("hypee-stream", *arguments, **options)


def run_here(command, *arguments):
    """Runs train or export in this process, which spares importing PyTorch again."""
    with mock.patch("sys.argv", [f"hypee-{command}", *map(str, arguments)]):
        import_module(f"hypee.training.commands.{command}").main()


def assert_refused(result, *fragments):
    assert result.returncode != 0
    assert len(result.stderr.splitlines()) == 1, result.stderr
    for fragment in fragments:
        assert str(fragment) in result.stderr


def assert_same_events(actual, expected):
    def exact(events):
        return [(event.label, event.start, event.end, event.exit) for event in events]

    assert exact(actual) == exact(expected)
    assert [e.score for e in actual] == pytest.approx([e.score for e in expected], abs=1e-4)


def assert_similar_events(actual, expected):
    """For audio that is not the same to the sample: times may differ by a hop."""
    assert [event.label for event in actual] == [event.label for event in expected]
    for got, wanted in zip(actual, expected, strict=True):
        assert (got.start, got.end) == pytest.approx((wanted.start, wanted.end), abs=0.5)


def edited_bundle(edit):
    """The bundled model with a valid checksum, after `edit(manifest, arrays)`."""
    manifest, arrays = unpack(DEFAULT_MODEL.read_bytes())
    edit(manifest, arrays)
    return pack(manifest, arrays)


def with_label(old, new):
    def rename(manifest, _):
        manifest["labels"][manifest["labels"].index(old)] = new
        manifest["calibration"]["urgent"] = []

    return edited_bundle(rename)


def with_random_heads(edit=lambda manifest: None):
    """A bundle whose answers to a counting runner vary widely, whatever the bundled model is."""

    def replace_heads(manifest, arrays):
        rng = np.random.default_rng(0)
        for number, entry in enumerate(manifest["exits"], start=1):
            entry["head"]["tangent_scale"] = 0.02
            for name in ("projection", "bias", "normals", "offsets"):
                array = arrays[f"exit{number}.{name}"]
                array[:] = rng.normal(0, 0.3, array.shape)
        manifest["calibration"]["default_trigger"] = "radius"
        manifest["calibration"]["urgent"] = []
        edit(manifest)

    return edited_bundle(replace_heads)


class CountingRunner:
    """Stands in for the stages. It knows a tile by its content and hands its number on."""

    def __init__(self):
        self.numbers = {}
        self.seen = [[], [], []]

    def __call__(self, stage, inputs, activations, features):
        for row, tile in enumerate(inputs):
            if stage == 0:
                number = self.numbers.setdefault(tile.tobytes(), len(self.numbers))
            else:
                number = int(tile.flat[-1])
            self.seen[stage].append(number)
            rng = np.random.default_rng([stage, number])
            features[row] = rng.normal(0, rng.uniform(0.1, 3), features[row].shape)
            if activations is not None:
                activations[row] = number


def run_counted(bundle, tiles, chunk=HOP, **options):
    """Stream noise through a counting runner. Each hop gives (exit, scores, norm, radius)."""
    samples = np.random.default_rng(0).normal(0, 0.1, tiles * HOP + OVERHANG).astype("float32")
    runner, hops = CountingRunner(), []

    def keep(exit, scores, embedding, norm, radius):
        hops.append((exit, scores, norm, radius))

    detector = _core.Detector(_core.Model(bundle), runner, on_hop=keep, **options)
    for start in range(0, len(samples), chunk):
        detector.push(samples[start : start + chunk])
    detector.flush()
    return detector, runner, hops


def synthesise(label, rng):
    """A second or two of one of three sounds that take seconds to learn."""
    time = np.arange(round(rng.uniform(1, 2) * RATE)) / RATE
    if label == "whistle":
        return 0.3 * np.sin(2 * np.pi * rng.uniform(1500, 2500) * time + 40 * np.sin(40 * time))
    if label == "buzz":
        return 0.2 * np.sign(np.sin(2 * np.pi * rng.uniform(300, 400) * time))
    return 0.2 * rng.standard_normal(len(time)) * np.exp(-90 * (time % rng.uniform(0.08, 0.12)))


def synthetic_recording(labels, rng, seconds=3):
    """Each sound in its own stretch of faint noise, and its (start, end, label)."""
    track, events = rng.normal(0, 1e-3, len(labels) * seconds * RATE), []
    for index, label in enumerate(labels):
        sound, start = (
            synthesise(label, rng),
            round((index * seconds + rng.uniform(0.2, 0.8)) * RATE),
        )
        track[start : start + len(sound)] += sound
        events.append((start / RATE, (start + len(sound)) / RATE, label))
    return track, events


def write_labelled(path, track, events):
    """With its labels beside it, as Audacity saves them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, track, RATE)
    path.with_suffix(".txt").write_text("".join(f"{a}\t{b}\t{label}\n" for a, b, label in events))
