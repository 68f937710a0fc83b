"""One whole job: read, train, export, calibrate, and test."""

import sys
from pathlib import Path

import torch

from hypee.datasets.reading import read_dataset
from hypee.errors import HypeeError
from hypee.files import write_atomically
from hypee.model import Model
from hypee.report import printable
from hypee.training import planning
from hypee.training.checkpoint import Checkpoint
from hypee.training.coarse import CoarseLabels
from hypee.training.data.corpus import Corpus
from hypee.training.data.scene_bank import SceneBank
from hypee.training.finishing import calibrated_bundle, held_out_lines
from hypee.training.guessing import Guesser
from hypee.training.loading import load_any, stored_decoder
from hypee.training.network import Network
from hypee.training.objective import Objective
from hypee.training.preparing import Job, prepare
from hypee.training.recipe import Recipe
from hypee.training.refining import write_proposals
from hypee.training.runs import fingerprint, initial_network, resumed_run
from hypee.training.team import Team, joined_team
from hypee.training.trainer import train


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
    if job.adds_exits or job.init not in planning.NEW_STARTS:
        start = load_any(Path(job.init), job.wishes, with_head=job.adds_exits)
    recipe, labels, corpus = prepare(job, start)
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
        feeder, guesser = corpus.feeder(fingerprint(corpus.training_files())), None
        if isinstance(feeder, SceneBank):
            if recipe.audioset:
                guesser = Guesser(recipe, labels, feeder.teacher.network.labels, feeder.sample())
            if start == planning.TEACHER and step == 0:
                feeder.start(run.network.layers())
        train(run, feeder, Objective(recipe, coarse, master, guesser), job.checkpoint, team)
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
