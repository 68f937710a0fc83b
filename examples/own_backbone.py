"""hypee-train with a backbone of your own. It takes the same options:

    python examples/own_backbone.py sounds/ --out my.hypee --exits 2 3 5

Each layer maps [tiles, channels, bands, frames] to the like, and the first gets one channel.
"""

from itertools import pairwise

from torch import nn

from hypee.training.commands.train import main


def block(channels: int, out: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(channels, out, 3, 2, 1), nn.BatchNorm2d(out), nn.ReLU())


if __name__ == "__main__":
    main(backbone=[block(*sizes) for sizes in pairwise((1, 8, 16, 32, 64, 128))])
