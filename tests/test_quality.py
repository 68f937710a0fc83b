"""The bundled model on the reference folder's test streams, as means over three seeds."""

from pathlib import Path

import pytest

YAMNET_F1 = {"busy": 0.720, "day": 0.667}


@pytest.fixture(scope="module")
def measure(reference, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parent.parent / "benchmarks")
        import detection
        from yardstick import Yardstick

    yardstick = Yardstick(reference, tmp_path_factory.mktemp("streams"), "test", None, None)
    return lambda name, setting="": detection.measure(yardstick, name, setting)


@pytest.mark.parametrize("name", YAMNET_F1)
def test_detection_beats_yamnet_and_early_exits_cost_little(measure, name):
    default = measure(name)
    assert default["f1"] > YAMNET_F1[name]
    assert default["f1"] >= measure(name, "--exit 3")["f1"] - 0.01
    assert default["idle_alarms_per_hour"] <= 10
    assert default["reports_per_found_event"] <= 1.2
    assert default["macs_saved"] >= 0.36


def test_household_sounds_are_found(measure):
    assert measure("mic")["recall"] >= 6 / 8


def test_the_fast_model_beats_yamnet_and_its_exits_pay(measure):
    ungated, first, last = (
        measure("busy", f"--model fast {option}")
        for option in ("--no-gate", "--exit 1", "--exit 3")
    )
    assert ungated["f1"] > max(YAMNET_F1["busy"], first["f1"] + 0.03, last["f1"] - 0.01)
    assert ungated["macs_saved"] >= 0.5
