"""One whole job: read, train, export, calibrate, and test."""

import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from hypee.datasets.entries import labels_of
from hypee.datasets.reading import read_dataset
from hypee.datasets.splits import TRAIN
from hypee.errors import HypeeError
from hypee.files import write_atomically
from hypee.model import Model
from hypee.names import name_key
from hypee.report import notify, printable
from hypee.training import planning
from hypee.training.checkpoint import Checkpoint
from hypee.training.coarse import CoarseLabels
from hypee.training.data.catalogue import event_labels, read_catalogue
from hypee.training.data.corpus import ClipCorpus, Corpus, DatasetCorpus, split_dataset
from hypee.training.finishing import calibrated_bundle, held_out_lines
from hypee.training.loading import load_any, stored_decoder
from hypee.training.lowering import check_lowerable
from hypee.training.network import Network
from hypee.training.objective import Objective
from hypee.training.recipe import Recipe
from hypee.training.refining import write_proposals
from hypee.training.runs import fingerprint, initial_network, resumed_run
from hypee.training.team import Team, joined_team
from hypee.training.trainer import train
from hypee.training.wishes import Wishes
from hypee.tree import Tree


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
    int8: bool
    refine: Path | None  # where to write a leaf for each coarse label


def _plan_for_sources(job: Job, start: planning.Start) -> tuple[Recipe, list[str], Corpus]:
    recipe = planning.recipe_for_sources(job.wishes, start)
    clips = read_catalogue(job.data, recipe)
    counts = Counter(dict.fromkeys(event_labels(clips, job.data), 1))  # sources have their weights
    recipe, labels = planning.with_tree(recipe, counts)
    teacher = job.data / recipe.teaching.file if recipe.teaching.weight else None
    if teacher and not teacher.is_file():
        raise HypeeError(f"{teacher}: the teacher is missing; see teaching.file in the recipe")
    return recipe, labels, ClipCorpus(clips, labels, recipe, job.cache, teacher)


def _plan(job: Job, start: planning.Start) -> tuple[Recipe, list[str], Corpus]:
    settings = job.wishes.settings
    if settings.get("sources"):
        return _plan_for_sources(job, start)
    tree, fold = Tree.of(settings.get("tree", {})), settings.get("fold")
    entries = split_dataset(job.data, job.audio, fold, tree, labelled=not job.adds_exits)
    if job.adds_exits and isinstance(start, Network):
        recipe, labels = planning.recipe_for_new_exits(job.wishes, start, entries), start.labels
    else:
        counts = Counter(dict.fromkeys(labels_of(entries), 0))
        counts.update(m.label for e in entries if e.split == TRAIN for m in e.marks)
        recipe = planning.recipe_for_dataset(job.wishes, start, entries)
        recipe, labels = planning.with_tree(recipe, counts)
    if tree.parents and not recipe.tree:
        raise HypeeError(f"{job.data}: the tree has a place for none of its labels")
    placed = Tree.of(recipe.tree).names
    if tree.parents and (loose := [label for label in labels if label not in placed]):
        notify(f"the tree has no place for: {', '.join(loose)}")
    if groups := [label for label in labels if name_key(label) in map(name_key, tree.groups)]:
        notify(
            f"these groups are learned as labels, as no label lies below them: {', '.join(groups)}"
        )
    if recipe.is_softmax and len(labels) + recipe.has_background < 2:
        raise HypeeError(f"{job.data}: --task tags needs two labels or more")
    corpus = DatasetCorpus(entries, labels, recipe, job.cache)
    if job.refine and not recipe.tree.keys() & labels_of(entries):
        raise HypeeError(f"{job.data}: none of its labels is a group, so --refine has no work")
    return recipe, labels, corpus


def _master(recipe: Recipe, labels: list[str], start: planning.Start) -> Network | None:
    if not recipe.loss.distilled:
        return None
    shared = ("front_end", "tiling", "activation", "has_background")
    if (
        not isinstance(start, Network)
        or start.labels != labels
        or any(getattr(start.recipe, key) != getattr(recipe, key) for key in shared)
    ):
        raise HypeeError(
            "loss.distilled needs an --init model with the same labels, tiles and scores"
        )
    return start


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
        if unknown := named - {*labels, *corpus.groups}:
            raise HypeeError(
                f"{job.wishes.origin}: {setting} names '{min(unknown)}', but no clip does"
            )

    if job.int8:
        check_lowerable(recipe)
    master, coarse = _master(recipe, labels, start), CoarseLabels(recipe, labels, corpus.groups)
    data_print = fingerprint(corpus.training_files(), job.init)
    if team.leads and job.checkpoint.exists():
        run = resumed_run(job.checkpoint, recipe, data_print, job.custom, coarse.is_taught)
        run.network.labels = labels  # a published tagger's may have been given since
        print(f"resuming {job.checkpoint} after step {run.step}", file=sys.stderr)
    else:
        run = Checkpoint(initial_network(recipe, labels, start, job.custom), {}, 0, data_print)
        coarse.place_prototypes(run.network)
    # The other processes get the leader's weights as training starts.
    step, optimizer_state = team.leaders((run.step, run.optimizer_state))
    if step < recipe.schedule.steps:
        run = run._replace(step=step, optimizer_state=optimizer_state)
        train(run, corpus.feeder(), Objective(recipe, coarse, master), job.checkpoint, team)
    return run.network, corpus


def run_job(job: Job) -> None:
    torch.set_flush_denormal(True)  # decaying weights would otherwise slow every step
    with joined_team() as team:
        network, corpus = _train(job, team)
    if not team.leads:
        return
    bundle = calibrated_bundle(
        network, corpus, stored_decoder(Path(job.init)) if job.adds_exits else None, job.int8
    )
    write_atomically(job.out, bundle)
    print(f"wrote {job.out}", file=sys.stderr)
    if job.refine:
        model = Model(bundle)
        count = write_proposals(model, read_dataset(job.data, job.audio, model.tree), job.refine)
        print(f"wrote {job.refine}, with {count} model-labelled leaves", file=sys.stderr)
    if network.recipe.licences:
        first, *others = network.recipe.licences
        more = f" (and {len(others)} more in its manifest)" if others else ""
        print(printable(f"licence: {first}{more}"), file=sys.stderr)
    for line in held_out_lines(bundle, corpus):
        print(line)
