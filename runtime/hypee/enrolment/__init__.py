"""Teaches a model a new sound from a few examples. It needs no PyTorch."""
