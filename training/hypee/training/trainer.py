"""The training loop."""

import os
import sys
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from hypee.errors import HypeeError
from hypee.training.checkpoint import Checkpoint, save_checkpoint
from hypee.training.data.batches import Batch, Feeder
from hypee.training.data.improvising import Improviser
from hypee.training.data.scene_bank import SceneBank
from hypee.training.mining import Miner
from hypee.training.objective import Objective
from hypee.training.optimizer import Optimizer
from hypee.training.recipe import Schedule
from hypee.training.team import Team

CHECKPOINT_SECONDS = 60
MINED = "mined"  # where a checkpoint keeps the false alarms, among the parameters' states
MOST_WORKERS, PREFETCHED = 8, 8
ROUND_STEPS = 168  # between two uses of a batch; any likely number of workers divides it


class Batches(Dataset[Batch]):
    """One process's share of each step.

    It depends on the seed and the step alone, so a resumed run sees the same data.
    """

    def __init__(self, feeder: Feeder, schedule: Schedule, team: Team) -> None:
        self._feeder, self._seed, self._rank = feeder, schedule.seed, team.rank
        self._size = max(2, -(-schedule.batch_size // team.size))
        self._uses, self._kept = schedule.uses, dict[int, tuple[int, Batch]]()

    def __getitem__(self, step: int) -> Batch:
        place = step % ROUND_STEPS
        first_use = step - step % (self._uses * ROUND_STEPS) + place
        number, batch = self._kept.get(place, (None, None))
        if batch is None or number != first_use:
            rng = np.random.default_rng([self._seed, first_use, self._rank])
            batch = self._feeder.batch(first_use, self._size, rng)
        if self._uses > 1:
            self._kept[place] = first_use, batch
        return self._feeder.vary(batch, np.random.default_rng([self._seed, step, self._rank, 1]))


def train(
    run: Checkpoint, feeder: Feeder, objective: Objective, checkpoint: Path, team: Team
) -> None:
    """Take the run's remaining steps, saving it every minute and at the end."""
    network, recipe = run.network.to(team.device).train(), run.network.recipe
    schedule, steps = recipe.schedule, recipe.schedule.steps
    model: nn.Module = network
    if team.size > 1:
        model = DistributedDataParallel(network, find_unused_parameters=schedule.mixed)
    optimizer = Optimizer(network, schedule, run.optimizer_state)
    miner = improviser = None
    if isinstance(feeder, SceneBank) and recipe.teaching.mined:
        miner = Miner(feeder, recipe, run.optimizer_state.get(MINED, {}).get("rows"))
    if isinstance(feeder, SceneBank) and recipe.teaching.improvised:
        improviser = Improviser(recipe, feeder.teacher, feeder.components, team.device)
    # On a CPU, the cores are better spent on the network.
    wanted = 0 if team.device.type == "cpu" else MOST_WORKERS
    workers = min(wanted, (os.cpu_count() or 1) - 1)
    remaining = range(run.step, steps)
    batches = DataLoader(
        Batches(feeder, schedule, team),
        None,
        sampler=remaining,
        num_workers=workers,
        prefetch_factor=PREFETCHED if workers else None,
    )
    progress = tqdm(
        batches,
        "training",
        steps,
        initial=run.step,
        unit="step",
        disable=None if team.leads else True,
    )
    losses, saved_at = list[Tensor](), time.monotonic()
    for step, batch in enumerate(progress, start=run.step):
        # The same dropout, resumed or not.
        torch.manual_seed((schedule.seed * 1_000_003 + step) * team.size + team.rank)
        last_only = schedule.mixed and step < steps // 2
        if miner:
            batch = miner.extended(
                batch, np.random.default_rng([schedule.seed, step, team.rank, 2])
            )
        batch = batch.to(team.device)
        if improviser:
            batch = improviser.extended(batch)
        outputs = model(batch.tiles, last_only)
        targets = objective.targets(outputs, batch)
        loss = objective(outputs, batch, targets)
        if miner:
            miner.note(batch, outputs[-1].logits, targets)
        if not loss.isfinite():
            raise HypeeError(f"training diverged at step {step}; lower the recipe's learning rates")
        optimizer.descend(loss, step)
        losses.append(loss.detach())
        if team.leads and (step + 1 == steps or time.monotonic() - saved_at >= CHECKPOINT_SECONDS):
            state = optimizer.state() | ({MINED: {"rows": miner.rows}} if miner else {})
            done = run._replace(optimizer_state=state, step=step + 1)
            save_checkpoint(checkpoint, done)
            mean_loss = torch.stack(losses).mean()
            tqdm.write(f"step {done.step} of {steps}: loss {mean_loss:.3f}", sys.stderr)
            losses, saved_at = [], time.monotonic()
    network.cpu()
