import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from hypee import _core
from hypee.training import lorentz, poincare
from hypee.training.analysis.measures import (
    hyperbolicity,
    k_means,
    look_ahead,
    relative_delta,
    root_traversal,
)
from hypee.training.coarse import BUSEMANN_PENALTY, busemann
from hypee.training.prototypes import distortion, embed_tree, simplex
from hypee.tree import Tree


def double(values):
    return torch.tensor(values, dtype=torch.float64)


def test_the_ball_matches_the_reference(golden_geometry):
    for case in golden_geometry["poincare"]:
        c, (u, p, q, v) = case["c"], (double(case[key]) for key in "upqv")
        results = {
            "p": poincare.exp_map(u, c),
            "log0_q": poincare.log_map(q, c),
            "mobius_add": poincare.mobius_add(p, q, c),
            "distance": poincare.distance(p, q, c),
            "exp_p_v": poincare.exp_map(v, c, at=p),
            "log_p_q": poincare.log_map(q, c, at=p),
            "midpoint_p": poincare.midpoint(p, c),
            "lorentz_p": poincare.to_lorentz(p, c),
            "half_aperture": poincare.half_aperture(p, c),
            "exterior_angle": poincare.exterior_angle(p, q, c),
        }
        assert len(results.keys() & case.keys()) >= 8
        for key in results.keys() & case.keys():
            assert_allclose(results[key], case[key], atol=1e-9, err_msg=key)


def test_distances_and_centroids_match_the_reference(golden_geometry):
    for case in golden_geometry["lorentz"]:
        c, x, y = case["c"], double(case["x"]), double(case["y"])
        assert_allclose(lorentz.log_map(y, c), case["log0_y"], atol=1e-9)
        assert_allclose(lorentz.distance(x[:, None], y, c), case["distance"], atol=1e-9)
        assert_allclose(lorentz.pairwise_distances(x, y, c), case["distance"], atol=1e-9)
        assert_allclose(lorentz.centroid(x, c), case["centroid_x"], atol=1e-9)
        weighted = lorentz.centroid(x, c, double(case["weights"]))
        assert_allclose(weighted, case["weighted_centroid_x"], atol=1e-9)
    for case in golden_geometry["lorentz_hard"]:
        x, y, c = torch.tensor(case["x"]), torch.tensor(case["y"]), case["c"]
        found = lorentz.distance(x, y, c).item(), _core.distances(x[None], y, c)[0]
        assert found == pytest.approx([case["distance"]] * 2, rel=5e-3, abs=1e-12), case["name"]


@pytest.mark.parametrize("seed", range(10))
def test_core_and_pytorch_agree(seed):
    rng = np.random.default_rng(seed)
    size, c = rng.integers(2, 100), 10 ** rng.uniform(-1, 1)
    points = (rng.normal(size=(9, size)) * 10 ** rng.uniform(-3, 2, (9, 1))).astype("float32")
    twin = double(points)
    assert_allclose(
        _core.distances(points, points[0], c), lorentz.distance(twin, twin[0], c), atol=1e-7
    )
    assert_allclose(_core.midpoint(points, c), lorentz.centroid(twin, c), atol=1e-6)


@pytest.mark.parametrize("gap", [0.5, 1e-2, 1e-4, poincare.RIM_MARGIN])
@pytest.mark.parametrize("seed", range(4))
def test_properties_up_to_the_rim(seed, gap):
    torch.manual_seed(seed)
    c = 0.3 + seed
    norms = (1 - gap ** torch.linspace(0.01, 1, 40, dtype=torch.float64)[:, None]) / c**0.5
    p, q, r = norms * lorentz.direction(torch.randn(3, 40, 5, dtype=torch.float64))
    d = poincare.distance(p, q, c)
    assert_allclose(poincare.from_lorentz(poincare.to_lorentz(p, c), c), p, atol=1e-12)
    assert_allclose(poincare.distance(q, p, c), d)
    assert (d <= poincare.distance(p, r, c) + poincare.distance(r, q, c) + 1e-9).all()
    assert_allclose(poincare.mobius_add(-p, p, c), 0, atol=1e-12)
    assert_allclose(poincare.mobius_add(-p, poincare.mobius_add(p, q, c), c), q, atol=1e-5)
    assert_allclose(
        poincare.distance(*(poincare.mobius_add(r, x, c) for x in (p, q)), c), d, rtol=1e-4
    )
    assert_allclose(poincare.exp_map(poincare.log_map(q, c), c), q, atol=1e-9)
    assert_allclose(poincare.exp_map(poincare.log_map(q, c, at=p), c, at=p), q, atol=1e-5)
    middle = poincare.midpoint(torch.stack([p, q], 1), c)
    assert_allclose(poincare.distance(middle, p, c), d / 2, rtol=1e-5)
    assert_allclose(poincare.exp_map(poincare.log_map(q, c, at=p) / 2, c, at=p), middle, atol=1e-5)
    inside = poincare.project(p * 1e6, c).requires_grad_()
    assert_allclose(inside.detach().norm(dim=1) * c**0.5, 1 - poincare.RIM_MARGIN)
    (
        poincare.distance(inside, inside.roll(1, 0), c) + poincare.distance(inside, inside, c)
    ).sum().backward()
    assert inside.grad.isfinite().all()


def test_clipping_and_few_shot_logits():
    assert_allclose(
        poincare.clip_features(double([[3, 4], [0.3, 0.4]]), 1), [[0.6, 0.8], [0.3, 0.4]]
    )
    examples = double([[[0.5, 0.1], [0.5, -0.1]], [[-0.5, 0.1], [-0.5, -0.1]]])
    assert poincare.few_shot_logits(double([[0.3, 0], [-0.9, 0]]), examples).argmax(1).tolist() == [
        0,
        1,
    ]


def test_busemann_is_the_balls_formula():
    p, z = double([0.1, 0.6, 0.2]), double([[0.5, -0.3, 0.1], [0.0, 0.9, 0.3], [0, 0, 0]])
    room = 1 - z.square().sum(1)
    expected = ((p / p.norm() - z).square().sum(1) / room).log() - BUSEMANN_PENALTY * room.log()
    assert_allclose(
        busemann(poincare.to_lorentz(p), poincare.to_lorentz(z), 1.0), expected, atol=1e-12
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_tree_metric_has_no_delta(seed):
    rng = np.random.default_rng(seed)
    tree = Tree((f"n{node}", f"n{rng.integers(node)}") for node in range(1, 60))
    assert relative_delta(torch.from_numpy(tree.distances(sorted(tree.names)))) == 0


def test_a_square_is_unlike_a_tree_and_a_line_is_one():
    corners = double([[0, 0], [0, 1], [1, 1], [1, 0]])
    assert relative_delta(torch.cdist(corners, corners, 1)) == 1
    assert hyperbolicity(corners) == pytest.approx(2 - 2**0.5)
    assert hyperbolicity(double([[x, 2 * x] for x in range(9)])) < 1e-6


def test_the_default_tree_embeds(model):
    assert_allclose(simplex(5) @ simplex(5).T, 1.25 * np.eye(5) - 0.25, atol=1e-12)
    lengths = model.tree.distances(model.labels + model.groups)
    assert distortion(embed_tree(lengths, len(model.labels)), lengths) < 0.05


def test_analyses_of_points_on_three_rays():
    torch.manual_seed(0)
    labels, rays = torch.arange(3).repeat(8), simplex(3)
    far = lorentz.exp_map(3 * rays[labels] + 0.01 * torch.randn(24, 2))
    clusters = k_means(far, 3, 1.0)
    assert (
        len(set(zip(clusters.tolist(), labels.tolist(), strict=True)))
        == len(clusters.unique())
        == 3
    )
    near = lorentz.exp_map(rays)
    found = look_ahead(near, far, (torch.arange(3), labels), double([1, 100]), 1.0)
    assert (found.precision.tolist(), found.retrieved.tolist()) == (
        pytest.approx([1, 1 / 3]),
        [8, 24],
    )
    assert root_traversal(far[0], torch.cat([far[:3], near]), 1.0) == [0, 3, 6]
