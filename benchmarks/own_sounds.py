"""hypee-train on five new classes of 14 clips, judged on a stream of other clips."""

import json
import shutil
import time
from pathlib import Path

import numpy as np
import soundfile
from workshop import RATE, Table, Workshop, program, write_table
from yardstick import execute

from hypee.audio import read_mono
from hypee.datasets.entries import Entry
from hypee.datasets.reading import read_dataset
from hypee.levels import at_unit_rms, gain, trimmed
from hypee.names import BACKGROUND
from hypee.training.data.backgrounds import looped

# The bundled model never trained on the test classes, not even as sounds to ignore.
CLASSES = {
    "test": ("blender", "book", "drawer", "ringtone_melodic", "stove_lighting"),
    "calibration": ("chopping", "cupboard", "cutlery", "peeling", "sweeping"),
}
CLIPS, MOST_STREAMED, LONGEST_SECONDS = 14, 25, 8
EVENT_LEVEL, ROOM_LEVEL, GAP_SECONDS = (-32, -15), (-60, -45), (2, 4)
OTHER_AUDIO = {"room tone": "room_tone", "speech": "speech", "music": "music"}
FOLDERS = ("other_sounds", "household", "ambience", "speech", "music")


def _divide(clips: list[Entry], rng: np.random.Generator) -> tuple[list[Entry], list[Entry]]:
    """The user's clips, at most three of a recording, and those of the other recordings."""
    groups = rng.permutation(sorted({clip.group for clip in clips})).tolist()
    given: list[Entry] = []
    while len(given) < CLIPS:
        group = groups.pop()
        given += [clip for clip in clips if clip.group == group][:3]
    others = [clip for clip in clips if clip.group in groups]
    return given[:CLIPS], [others[i] for i in rng.permutation(len(others))[:MOST_STREAMED]]


def _write_stream(
    path: Path, clips: list[Entry], rooms: list[Entry], rng: np.random.Generator
) -> None:
    pieces, rows, time = [], [("start", "end", "label")], 0.0
    for index in rng.permutation(len(clips)):
        sound = trimmed(read_mono(clips[index].path, RATE)[: LONGEST_SECONDS * RATE], RATE)
        sound *= min(gain(rng.uniform(*EVENT_LEVEL)), 0.9 / np.abs(sound).max())
        gap = round(rng.uniform(*GAP_SECONDS) * RATE)
        pieces.append(np.pad(sound, (gap, 0)))
        start, time = time + gap / RATE, time + len(pieces[-1]) / RATE
        rows.append((f"{start:.2f}", f"{time:.2f}", clips[index].marks[0].label))
    track = np.pad(np.concatenate(pieces), (0, 3 * RATE))
    for scene in np.array_split(track, 8):
        room = read_mono(rooms[rng.integers(len(rooms))].path, RATE)
        scene += at_unit_rms(looped(room, len(scene), rng)) * gain(rng.uniform(*ROOM_LEVEL))
    soundfile.write(path, track, RATE)
    write_table(path.with_suffix(".tsv"), rows)


def _prepare(shop: Workshop, folder: Path) -> None:
    entries = [entry for name in FOLDERS for entry in read_dataset(shop.data / name)]

    def having(label: str, split: str | None = None) -> list[Entry]:
        return [e for e in entries if e.marks[0].label == label and split in (None, e.split)]

    rng, streamed, given = np.random.default_rng(0), [], {}
    for label in CLASSES[shop.split]:
        given[label], others = _divide(having(label), rng)
        streamed += others
    background = [e for label in OTHER_AUDIO.values() for e in having(label, "train")[::7][:8]]
    for name, classes in {
        "plain": given,
        "with background": given | {BACKGROUND: background},
    }.items():
        for label, clips in classes.items():
            for clip in clips:
                place = folder / name / label / clip.group.replace("/", " ")
                place.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(clip.path, place / clip.path.name)
    for name, label in OTHER_AUDIO.items():
        level = gain(ROOM_LEVEL[1] if label == "room_tone" else -28)
        sounds = [at_unit_rms(read_mono(e.path, RATE)) * level for e in having(label, shop.split)]
        soundfile.write(folder / f"{name}.wav", np.clip(np.concatenate(sounds), -1, 1), RATE)
    _write_stream(folder / "stream.wav", streamed, having("room_tone", shop.split), rng)


def judge(folder: Path, model: Path) -> list[str]:
    report = json.loads(
        execute(program("hypee-eval"), folder / "stream.wav", "--model", model, "--json").stdout
    )
    result = report["results"][report["default_trigger"]]
    cells = [f"{result['report_f1']:.3f}", f"{result['found']} of {result['events']}"]
    for name in OTHER_AUDIO:
        path = folder / f"{name}.wav"
        lines = execute(program("hypee-stream"), path, "--model", model, "--format", "jsonl").stdout
        alarms = len(lines.splitlines())
        cells.append(f"{alarms} in {soundfile.info(path).duration / 60:.0f} min")
    return cells


def table(shop: Workshop, variants: tuple[str, ...] = ("plain", "with background")) -> Table:
    folder = shop.folder(f"own-{shop.split}")
    if not (folder / "stream.tsv").exists():
        _prepare(shop, folder)
    rows = [["sounds", "time", "F1", "found", *(f"alarms on {name}" for name in OTHER_AUDIO)]]
    for name in variants:
        model, began = folder / f"{name}.hypee", time.monotonic()
        model.with_suffix(".checkpoint").unlink(missing_ok=True)
        shutil.rmtree(folder / "cache", ignore_errors=True)
        options = "--out", model, "--force", "--cache", folder / "cache"
        execute(program("hypee-train"), folder / name, *options, threads=2)
        rows.append([name, f"{time.monotonic() - began:.0f} s", *judge(folder, model)])
    return rows
