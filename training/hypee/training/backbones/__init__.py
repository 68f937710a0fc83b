"""Backbones as lists of layers, each of which maps [tiles, channels, bands, frames] to the like."""
