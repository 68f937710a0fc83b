"""Checkpoints of BEATs, EfficientAT and PretrainedSED, as their publishers release them."""
