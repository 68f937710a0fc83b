"""Checkpoints of YAMNet, BEATs, EfficientAT and PretrainedSED, as their publishers release them."""
