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


SHORT = pytest.mark.xfail(reason="a goal that is not met: it is 0.015 short", strict=True)


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("busy", ""),
        ("day", ""),
        ("day", "--model fast"),
        pytest.param("busy", "--model fast", marks=SHORT),
    ],
)
def test_detection_beats_yamnet(measure, name, setting):
    result = measure(name, setting)
    assert result["f1"] > YAMNET_F1[name]
    assert result["idle_alarms_per_hour"] <= 10
    assert result["reports_per_found_event"] <= 1.2


def test_household_sounds_are_found(measure):
    assert measure("mic")["recall"] >= 6 / 8


def test_the_exits_pay(measure):
    ungated = measure("busy", "--no-gate")
    assert ungated["f1"] >= measure("busy", "--exit 1")["f1"] + 0.03
    assert ungated["macs_saved"] >= 0.15


@pytest.mark.xfail(reason="a goal that is not met: they save 18%", strict=True)
def test_the_exits_save_a_fifth_of_the_macs(measure):
    assert measure("busy", "--no-gate")["macs_saved"] >= 0.2


def test_early_exits_cost_at_most_a_hundredth_of_f1(measure):
    assert measure("busy", "--no-gate")["f1"] >= measure("busy", "--exit 3")["f1"] - 0.01
