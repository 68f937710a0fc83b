"""Builds the C library with each preset. `.ci/native` installs the tools, and runs these tests."""

import os
from functools import cache
from pathlib import Path

import pytest
from native import ROOT, run


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """From a preset's name to its finished build. HYPEE_BUILDS keeps them between runs."""
    builds = Path(os.environ.get("HYPEE_BUILDS") or tmp_path_factory.mktemp("builds"))

    @cache
    def built(preset):
        options = []
        if preset == "firmware":
            run("hypee-export", "--model", "wearable", "--c", builds / "image", "--force")
            options = [f"-DHYPEE_IMAGE_DIR={builds / 'image'}"]
        run("cmake", "-S", ROOT, "--preset", preset, "-B", builds / preset, *options)
        target = ["--target", "test_threads"] * (preset == "threads")
        run("cmake", "--build", builds / preset, *target)
        return builds / preset

    return built


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    """The benchmark's `mic` and `busy`, or without its reference folder the example for both."""
    if not (reference := os.environ.get("HYPEE_REFERENCE")):
        return dict.fromkeys(("mic", "busy"), ROOT / "examples/mic.wav")
    folder = tmp_path_factory.mktemp("streams")
    run("python", Path(reference) / "tools/streams.py", folder)
    return {name: folder / f"{name}.wav" for name in ("mic", "busy")}
