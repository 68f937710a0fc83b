"""One whole job: read, train, export, calibrate, and test."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from hypee.datasets.entries import labels_of
from hypee.errors import HypeeError
from hypee.files import write_atomically
from hypee.report import printable
from hypee.training import planning
from hypee.training.checkpoint import Checkpoint
from hypee.training.data.catalogue import event_labels, read_catalogue
from hypee.training.data.corpus import ClipCorpus, Corpus, DatasetCorpus, split_dataset
from hypee.training.finishing import calibrated_bundle, held_out_lines
from hypee.training.loading import load_any, stored_decoder
from hypee.training.network import Network
from hypee.training.recipe import Recipe
from hypee.training.runs import fingerprint, initial_network, resumed_run
from hypee.training.team import Team, joined_team
from hypee.training.trainer import train
from hypee.training.wishes import Wishes


@dataclass(frozen=True)
class Job:
    data: Path
    out: Path
    checkpoint: Path
    cache: Path
    wishes: Wishes
    init: str  # "imagenet", "random" or a path
    adds_exits: bool  # to the tagger at `init`
    audio: Path | None
    custom: Iterable[nn.Module] | None  # the layers of a backbone that hypee does not know


def _plan(job: Job, start: planning.Start) -> tuple[Recipe, list[str], Corpus]:
    if job.wishes.settings.get("sources"):
        recipe = planning.recipe_for_sources(job.wishes, start)
        clips = read_catalogue(job.data, recipe)
        labels = event_labels(clips, job.data)
        teacher = job.data / recipe.teaching.file if recipe.teaching.weight else None
        if teacher and not teacher.is_file():
            raise HypeeError(f"{teacher}: the teacher is missing; see teaching.file in the recipe")
        return recipe, labels, ClipCorpus(clips, labels, recipe, job.cache, teacher)
    entries = split_dataset(
        job.data, job.audio, job.wishes.settings.get("fold"), labelled=not job.adds_exits
    )
    if job.adds_exits and isinstance(start, Network):
        recipe, labels = planning.recipe_for_new_exits(job.wishes, start, entries), start.labels
    else:
        recipe, labels = planning.recipe_for_dataset(job.wishes, start, entries), labels_of(entries)
    if recipe.is_softmax and len(labels) + recipe.has_background < 2:
        raise HypeeError(f"{job.data}: --task tags needs two labels or more")
    return recipe, labels, DatasetCorpus(entries, labels, recipe, job.cache)


def _train(job: Job, team: Team) -> tuple[Network, Corpus]:
    start: planning.Start = job.init
    if job.adds_exits or job.init not in (planning.IMAGENET, planning.RANDOM):
        start = load_any(Path(job.init), job.wishes, with_head=job.adds_exits)
    recipe, labels, corpus = _plan(job, start)
    naming = {
        "label_weights": set(recipe.mixing.label_weights),
        "urgent": set(recipe.calibration.urgent),
    }
    for setting, named in naming.items():
        if unknown := named - set(labels):
            raise HypeeError(
                f"{job.wishes.origin}: {setting} names '{min(unknown)}', but no clip does"
            )

    data_print = fingerprint(corpus.training_files(), job.init)
    if team.leads and job.checkpoint.exists():
        run = resumed_run(job.checkpoint, recipe, data_print, job.custom)
        run.network.labels = labels  # a published tagger's may have been given since
        print(f"resuming {job.checkpoint} after step {run.step}", file=sys.stderr)
    else:
        run = Checkpoint(initial_network(recipe, labels, start, job.custom), {}, 0, data_print)
    # The other processes get the leader's weights as training starts.
    step, optimizer_state = team.leaders((run.step, run.optimizer_state))
    if step < recipe.schedule.steps:
        run = run._replace(step=step, optimizer_state=optimizer_state)
        train(run, corpus.feeder(), job.checkpoint, team)
    return run.network, corpus


def run_job(job: Job) -> None:
    torch.set_flush_denormal(True)  # decaying weights would otherwise slow every step
    with joined_team() as team:
        network, corpus = _train(job, team)
    if not team.leads:
        return
    bundle = calibrated_bundle(
        network, corpus, stored_decoder(Path(job.init)) if job.adds_exits else None
    )
    write_atomically(job.out, bundle)
    print(f"wrote {job.out}", file=sys.stderr)
    if network.recipe.licences:
        first, *others = network.recipe.licences
        more = f" (and {len(others)} more in its manifest)" if others else ""
        print(printable(f"licence: {first}{more}"), file=sys.stderr)
    for line in held_out_lines(bundle, corpus):
        print(line)
