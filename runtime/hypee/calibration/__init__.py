"""Fits a model's triggers and event decoder to labelled recordings. It needs no PyTorch."""
