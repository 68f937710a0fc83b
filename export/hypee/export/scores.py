"""From logits to scores, as the core computes them."""

from torch import Tensor
from torch.nn.functional import pad


def with_unknown(logits: Tensor) -> Tensor:
    """A polyphonic head's classes, then the fixed logit of a sound that is none of them."""
    return pad(logits[..., :-1], (0, 1))


def scores_of(logits: Tensor, activation: str) -> Tensor:
    logits = logits.detach()
    if activation == "polyphonic":
        shares = with_unknown(logits).softmax(-1)[..., :-1]
        return (shares * (1 + logits[..., -1:].sigmoid())).clamp(max=1)
    return logits.softmax(-1) if activation == "softmax" else logits.sigmoid()
