import math

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from hypee import _core
from hypee.training import lorentz
from hypee.training.losses import entailment


def double(values):
    return torch.tensor(values, dtype=torch.float64)


def test_pytorch_matches_the_reference(golden_geometry):
    for case in golden_geometry["lorentz"]:
        c, x, y, v = case["c"], double(case["x"]), double(case["y"]), double(case["v"])
        assert_allclose(lorentz.exp_map(v, c), x, atol=1e-9)
        assert_allclose(lorentz.radius(y, c), np.linalg.norm(case["log0_y"], axis=1), atol=1e-9)
        assert_allclose(lorentz.half_aperture(x, c), case["half_aperture"], atol=1e-9)
        assert_allclose(lorentz.exterior_angle(x, y, c), case["exterior_angle"], atol=1e-9)
        times = torch.outer(lorentz.time_part(x, c), lorentz.time_part(y, c))
        assert_allclose(x @ y.T - times, case["inner"], atol=1e-9)
    for case in golden_geometry["mlr"]:
        logits = lorentz.classifier_logits(*(double(case[key]) for key in "xza"), case["c"])
        assert_allclose(logits, case["logits"], atol=1e-9)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-3), (torch.float64, 1e-9)])
def test_pytorch_matches_the_hard_cases(golden_geometry, dtype, tolerance):
    for case in golden_geometry["lorentz_hard"]:
        x, y = (torch.tensor(case[key], dtype=dtype) for key in "xy")
        angles = lorentz.exterior_angle(x, y, case["c"]), lorentz.half_aperture(x, case["c"])
        expected = case["exterior_angle"], case["half_aperture"]
        assert_allclose(angles, expected, atol=tolerance, err_msg=case["name"])


def test_core_matches_the_reference(golden_geometry, instruction_set):
    for case in golden_geometry["lorentz"]:
        c = case["c"]
        assert_allclose([_core.exp_map(v, c) for v in case["v"]], case["x"], rtol=1e-6)
        radii = [_core.radius(_core.norm(y), c) for y in case["y"]]
        assert_allclose(radii, np.linalg.norm(case["log0_y"], axis=1), rtol=1e-6)
    for case in golden_geometry["mlr"]:
        logits = [_core.lorentz_logits(x, case["z"], case["a"], case["c"]) for x in case["x"]]
        assert_allclose(logits, case["logits"], atol=1e-5)


def test_core_keeps_the_hard_cases(golden_geometry):
    for case in golden_geometry["lorentz_hard"]:
        x, c = np.array(case["x"]), case["c"]
        norm = _core.norm(x)
        aperture = math.asin(min(1, 0.2 / (math.sqrt(c) * norm)))
        assert aperture == pytest.approx(case["half_aperture"], abs=1e-9), case["name"]
        tangent = x / norm * _core.radius(norm, c)
        assert_allclose(_core.exp_map(tangent, c), x, rtol=1e-5, err_msg=case["name"])


@pytest.mark.parametrize("seed", range(20))
def test_core_and_pytorch_agree(seed, instruction_set):
    rng = np.random.default_rng(seed)
    size, classes, c = rng.integers(2, 140), rng.integers(1, 60), 10 ** rng.uniform(-1, 1)
    normals = rng.normal(0, 0.3, (classes, size)).astype("float32")
    offsets = rng.normal(0, 0.5, classes).astype("float32")
    for length in (0, 1e-20, 1e-4, 0.5, 3, 50):
        v = (rng.normal(size=size) * length / math.sqrt(size)).astype("float32")
        point, twin = _core.exp_map(v, c), lorentz.exp_map(double(v), c)
        assert_allclose(point, twin, rtol=1e-6)
        radius = _core.radius(_core.norm(point), c)
        assert radius == pytest.approx(lorentz.radius(twin, c).item(), rel=1e-6)
        expected = lorentz.classifier_logits(twin, double(normals), double(offsets), c)
        assert_allclose(_core.lorentz_logits(point, normals, offsets, c), expected, atol=2e-3)


@pytest.mark.parametrize("seed", range(5))
def test_properties(seed):
    torch.manual_seed(seed)
    c, v = 0.3 + seed, torch.randn(50, 6, dtype=torch.float64) / 3
    x, y = lorentz.exp_map(v, c), lorentz.exp_map(v.roll(1, 0), c)
    assert_allclose(lorentz.radius(x, c), v.norm(dim=1))
    assert_allclose(lorentz.exterior_angle(x, lorentz.exp_map(2 * v, c), c), 0, atol=1e-9)
    assert_allclose(lorentz.exterior_angle(x, lorentz.exp_map(v / 2, c), c), math.pi)
    assert (lorentz.half_aperture(2 * x, c) <= lorentz.half_aperture(x, c)).all()
    rotation = torch.linalg.qr(torch.randn(6, 6, dtype=torch.float64)).Q
    rotated = lorentz.exterior_angle(x @ rotation, y @ rotation, c)
    assert_allclose(rotated, lorentz.exterior_angle(x, y, c))


@pytest.mark.parametrize(
    ("parent", "child"),
    [
        ([0, 0], [0, 0]),
        ([0, 0], [1, 2]),
        ([1, 2], [0, 0]),
        ([1, 2], [1, 2]),
        ([1, 2], [2, 4]),
        ([1, 2], [-1, -2]),
        ([math.asinh(0.2), 0], [0, 1]),
        ([1e-30, 0], [0, 1e-30]),
        ([1e-12, 0], [0, 1e-12]),
        ([500, 1], [1, 500]),
    ],
)
def test_values_and_gradients_stay_finite(parent, child):
    tangents = torch.tensor([parent, child], dtype=torch.float32, requires_grad=True)
    normals = torch.tensor([[0.0, 0.0], [1.0, -1.0]], requires_grad=True)
    x = lorentz.exp_map(tangents)
    total = (
        entailment(x[0], x[1], 1.0)
        + lorentz.exterior_angle(x[0], x[1])
        + lorentz.half_aperture(x).sum()
        + lorentz.radius(x).sum()
        + lorentz.classifier_logits(x, normals, torch.zeros(2)).sum()
    )
    total.backward()
    assert all(values.isfinite().all() for values in (total, tangents.grad, normals.grad))


def test_the_angle_is_zero_where_it_has_no_meaning():
    x = torch.tensor([1.0, -2.0])
    assert lorentz.exterior_angle(x, x) == 0
    assert lorentz.exterior_angle(torch.zeros(2), x) == 0
