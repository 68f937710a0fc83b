"""Training examples cut from the recordings as they are, for clip and frame models."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hypee.arrays import Floats
from hypee.datasets.entries import Entry, Mark
from hypee.levels import at_unit_rms, audible_part, block_powers, gain
from hypee.training.data import effects
from hypee.training.data.backgrounds import looped, synthetic_background
from hypee.training.data.batches import Batch, as_batch, flatten_some
from hypee.training.data.clip_cache import decoded, excerpt, open_samples
from hypee.training.data.effects import Random
from hypee.training.data.pools import Lottery, fair_weights
from hypee.training.recipe import Recipe

# The last steps see whole tiles, as squeeze-excitation and pooling depend on the length.
WHOLE_TILE_SHARE = 0.12
ANYWHERE_SHARE = 0.3  # of examples that ignore the labels, so that silence is learned too
STREAM_END_SHARE = 0.1
GAIN_DECIBELS = (-12, 6)
TILT_NEPERS, TILT_KNOTS = 0.7, 5


class Cut(NamedTuple):
    samples: Floats  # fewer than were asked for if a clip has no more
    presence: Floats  # [steps, labels]
    level: float  # the RMS of the recording around it


class Cropper:
    def __init__(
        self, entries: Sequence[Entry], labels: list[str], recipe: Recipe, cache: Path
    ) -> None:
        self.recipe, self.rate, self.steps = (
            recipe,
            recipe.front_end.sample_rate,
            recipe.tiling.steps,
        )
        self.entries, self.places = entries, {label: i for i, label in enumerate(labels)}
        self.files = [decoded(entry.path, self.rate, cache) for entry in entries]
        marked: dict[str, list[tuple[int, Mark]]] = {}
        for index, entry in enumerate(entries):
            for mark in entry.marks:
                marked.setdefault(mark.label, []).append((index, mark))
        # Labels are drawn alike however many clips they have, and so are a label's recordings.
        by_label = [
            Lottery(found, fair_weights([entries[i].group for i, _ in found]))
            for found in marked.values()
        ]
        self.marks = Lottery(
            by_label, [recipe.mixing.label_weights.get(label, 1.0) for label in marked]
        )
        self.anywhere = Lottery(
            range(len(entries)), [path.stat().st_size ** 0.5 for path in self.files]
        )
        self.noises = [
            path for path, e in zip(self.files, entries, strict=True) if marked and not e.marks
        ]

    def batch(self, step: int, size: int, rng: Random) -> Batch:
        recipe, front_end = self.recipe, self.recipe.front_end.build()
        frames, crop = recipe.tiling.frames * recipe.tiling.context, recipe.mixing.crop_seconds
        if crop and self.steps == 1 and step < (1 - WHOLE_TILE_SHARE) * recipe.schedule.steps:
            frames = min(frames, round(crop * self.rate / recipe.front_end.frame_hop))
        spectrograms = np.full(
            (size, recipe.front_end.bands, frames), front_end.silence, np.float32
        )
        targets = []
        for spectrogram in spectrograms:
            samples, presence = self._example(front_end.samples_in(frames), rng)
            if self.steps > 1 and rng.random() < STREAM_END_SHARE:
                kept = int(rng.integers(1, self.steps))
                samples, presence[kept:] = (
                    samples[: front_end.samples_in(kept * frames // self.steps)],
                    0,
                )
            # The device too fills a short tile up with silent frames.
            heard = self._distort(front_end.log_mel(samples[None])[0], rng)
            spectrogram[:, : heard.shape[1]] = heard
            targets.append(self._target(presence))
        return as_batch(spectrograms, recipe.tiling.context, np.stack(targets))

    def vary(self, batch: Batch, rng: Random) -> Batch:
        return batch

    def _example(self, length: int, rng: Random) -> tuple[Floats, Floats]:
        mixing, (samples, presence, level) = self.recipe.mixing, self._cut(length, rng)
        if rng.random() < mixing.pairs:
            other, share = self._cut(length, rng), rng.uniform(0.2, 1)
            shared = min(len(samples), len(other.samples))
            samples[:shared] += other.samples[:shared] * (share * level / other.level)
            weight = share if self.recipe.is_softmax else 1
            presence = np.maximum(presence, other.presence * np.float32(weight))
        if rng.random() < mixing.noisy:
            if self.noises:
                noise = excerpt(
                    open_samples(self.noises[rng.integers(len(self.noises))]), len(samples), rng
                )
                noise = at_unit_rms(looped(noise, len(samples), rng))
            else:
                noise = synthetic_background(len(samples), self.rate, rng)
            samples += noise * (
                level * gain(-rng.uniform(min(mixing.noise_depth), max(mixing.noise_depth)))
            )
        return samples * gain(rng.uniform(*GAIN_DECIBELS)), presence

    def _cut(self, length: int, rng: Random) -> Cut:
        if not self.marks or (self.recipe.has_background and rng.random() < ANYWHERE_SHARE):
            index, mark = self.anywhere.draw(rng), None
        else:
            index, mark = self.marks.draw(rng).draw(rng)
        entry, recording = self.entries[index], open_samples(self.files[index])
        speed = self.recipe.mixing.speed ** rng.uniform(-1, 1)
        reach, marks = round(length * speed), entry.marks
        if entry.is_timed and marks:
            moment = (
                rng.uniform(mark.start, mark.end) * self.rate
                if mark
                else rng.integers(len(recording))
            )
            start = int(np.clip(moment - rng.random() * reach, 0, max(0, len(recording) - reach)))
            window = around = recording[start : start + reach].astype(np.float32)
        else:
            around = excerpt(recording, 4 * reach, rng)
            start = self._audible_moment(around, rng) - round(rng.uniform(0.1, 0.9) * reach)
            if self.steps == 1:  # the label holds wherever the sound lies, so the clip may turn
                window = np.take(
                    around, np.arange(start, start + min(reach, len(around))), mode="wrap"
                )
            else:
                window = np.pad(around, reach)[start + reach :][:reach]
                part = audible_part(around, self.rate)
                marks = tuple(
                    Mark(m.label, part.start / self.rate, part.stop / self.rate) for m in marks
                )
        samples = effects.change_speed(window, speed)[:length]
        if len(window) == reach:  # rounding may have cost a sample
            samples = np.pad(samples, (0, length - len(samples)), "edge")
        edges = np.linspace(start, start + reach, self.steps + 1) / self.rate
        level = float(np.sqrt(around.dot(around) / len(around))) + 1e-6
        return Cut(samples.copy(), self._presence(marks, edges), level)

    def _audible_moment(self, samples: Floats, rng: Random) -> int:
        block = self.rate // 20
        edges = np.cumsum(np.sqrt(block_powers(samples, block)) + 1e-9)
        return min(int(edges.searchsorted(rng.random() * edges[-1])) * block, len(samples) - 1)

    def _presence(self, marks: Sequence[Mark], edges: np.ndarray) -> Floats:
        presence = np.zeros((self.steps, len(self.places)), np.float32)
        for mark in marks:
            column = presence[:, self.places[mark.label]]
            if not mark.is_timed:
                column[:] = 1
            elif mark.start < edges[-1] and edges[0] < mark.end:
                inside = np.diff(np.clip(edges, mark.start, mark.end))
                # Half of a step, or half of a shorter sound, is enough to count.
                column += 2 * inside / min(edges[1] - edges[0], mark.end - mark.start)
        return np.minimum(presence, 1)

    def _distort(self, spectrogram: Floats, rng: Random) -> Floats:
        """An uneven microphone, and bands and moments that go missing."""
        bands, knots = len(spectrogram), rng.normal(0, TILT_NEPERS, TILT_KNOTS)
        tilt = np.interp(np.arange(bands), np.linspace(0, bands, TILT_KNOTS), knots)
        # A tagger that teaches is to be matched on the audio that it will really hear.
        if spectrogram.size and (self.marks or rng.random() < 0.5):
            spectrogram += (tilt[:, None] * self.recipe.front_end.scale).astype(np.float32)
            flatten_some(spectrogram, rng)
            if self.steps == 1:
                flatten_some(spectrogram.T, rng)
        return spectrogram

    def _target(self, presence: Floats) -> Floats:
        if self.recipe.has_background:
            return np.column_stack([presence, 1 - presence.max(1)])
        return presence / np.float32(presence.sum() + 1e-9)
