"""Labelled audio in the layouts that people keep it in. docs/data.md describes them."""
