"""The training loop."""

import sys
import time
from pathlib import Path

import torch
from torch import Tensor
from tqdm import tqdm

from hypee.errors import HypeeError
from hypee.training.checkpoint import Checkpoint, save_checkpoint
from hypee.training.data.batches import Batch, Mixer
from hypee.training.losses import hop_losses, hop_weights
from hypee.training.network import Network
from hypee.training.optimizer import Optimizer

CHECKPOINT_SECONDS = 60


def _loss(network: Network, batch: Batch) -> Tensor:
    recipe = network.recipe
    losses = hop_losses(network(batch.tiles), batch.targets, recipe.loss, recipe.network.curvature)
    return losses.mean(0) @ hop_weights(recipe.tiling.context)


def train(run: Checkpoint, mixer: Mixer, checkpoint: Path) -> None:
    """Take the run's remaining steps, saving it every minute and at the end."""
    network, schedule = run.network.train(), run.network.recipe.schedule
    optimizer, steps = Optimizer(network, schedule, run.optimizer_state), schedule.steps
    losses, saved_at = [], time.monotonic()
    remaining = range(run.step, steps)
    for step in tqdm(remaining, "training", steps, initial=run.step, unit="step", disable=None):
        torch.manual_seed(schedule.seed * 1_000_003 + step)  # the same dropout, resumed or not
        loss = _loss(network, mixer.batch(step))
        if not loss.isfinite():
            raise HypeeError(f"training diverged at step {step}; lower the recipe's learning rates")
        optimizer.descend(loss, step)
        losses.append(loss.item())
        if step + 1 == steps or time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
            done = run._replace(optimizer_state=optimizer.state(), step=step + 1)
            save_checkpoint(checkpoint, done)
            mean_loss = sum(losses) / len(losses)
            tqdm.write(f"step {done.step} of {steps}: loss {mean_loss:.3f}", sys.stderr)
            losses, saved_at = [], time.monotonic()
