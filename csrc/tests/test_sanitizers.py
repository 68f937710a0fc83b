"""HYPEE_FUZZ_SECONDS lets each fuzzer run that long, instead of a short seeded pass."""

import os

import pytest
from native import run
from tiny_bundles import tiny_bundle

from hypee import _core


def test_addresses_and_undefined_behaviour(build):
    assert "100% tests passed" in run(
        "ctest", "--test-dir", build("sanitize"), "--output-on-failure"
    )


def test_two_detectors_share_a_model(build):
    arguments = "--test-dir", build("threads"), "--output-on-failure", "-R", "threads"
    assert "100% tests passed" in run("ctest", *arguments)


@pytest.mark.parametrize(("fuzzer", "runs"), [("fuzz_bundle", 20_000), ("fuzz_push", 3_000)])
def test_fuzzing_finds_nothing(build, fuzzer, runs, tmp_path, monkeypatch):
    (corpus := tmp_path / "corpus").mkdir()
    for head, activation in (
        ("lorentz", "polyphonic"),
        ("linear", "sigmoid"),
        ("prototypes", "softmax"),
    ):
        bundle = tiny_bundle(head, activation)
        assert _core.Model(bundle).has_layers
        (corpus / head).write_bytes(bundle)
    (tmp_path / "model").write_bytes((corpus / "lorentz").read_bytes())
    monkeypatch.setenv("HYPEE_FUZZ_MODEL", str(tmp_path / "model"))
    seconds = os.environ.get("HYPEE_FUZZ_SECONDS")
    length = [f"-max_total_time={seconds}"] if seconds else [f"-runs={runs}", "-seed=1"]
    program = build("sanitize") / "csrc/tests" / fuzzer
    run(program, *length, "-timeout=20", "-malloc_limit_mb=64", corpus, cwd=tmp_path)
    assert len(list(corpus.iterdir())) > 50
