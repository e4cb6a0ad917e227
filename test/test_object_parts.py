"""The parts of object completion that need no weights."""

import numpy as np
import pytest
import torch
from scipy.spatial import KDTree

from ros_pcc import Box, InputError
from ros_pcc.objects.allotment import allot, choose_anchors
from ros_pcc.objects.box import turn
from ros_pcc.objects.encoder import Anchors
from ros_pcc.objects.framing import Frame
from ros_pcc.objects.neighbours import farthest_points, nearest


@pytest.fixture
def corner():
    """Two sides of a car, as a LiDAR sees them."""
    points = np.random.default_rng(0).uniform(0, (4.2, 1.8, 1.4), (250, 3))
    points[:150, 1] = points[150:, 0] = 0
    return points


@pytest.mark.parametrize("degrees", [0, 17, 45, 80, 130])
def test_a_box_lies_along_two_sides_and_not_along_their_diagonal(corner, degrees):
    rotation = turn(np.radians(degrees))
    box = Box.around(corner @ rotation.T + 5)
    assert abs(box.rotation[:, 0] @ rotation[:, 0]) > np.cos(np.radians(2.5))
    assert np.linalg.det(box.rotation) == pytest.approx(1)
    assert box.size == pytest.approx([4.2, 1.8, 1.4], abs=0.15)
    assert box.holds(corner @ rotation.T + 5, margin=1e-9).all()


def test_a_stray_point_does_not_turn_a_trimmed_box(corner):
    length, width, _ = Box.around(np.vstack([corner, [2, 6, 1]]), trim=0.01).size
    assert length > 2 * width


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        (([0, 0], [1, 1, 1], np.eye(3)), "box centre"),
        (([0, 0, np.nan], [1, 1, 1], np.eye(3)), "box centre"),
        (([0, 0, 0], [1, 0, 1], np.eye(3)), "box size"),
        (([0, 0, 0], [1, 1, 1], 2 * np.eye(3)), "box rotation"),
    ],
)
def test_a_bad_box_is_an_error(parts, cause):
    with pytest.raises(InputError, match=cause):
        Box(*parts)


@pytest.mark.parametrize("seed", range(5))
def test_the_network_sees_the_same_at_any_yaw_place_size_and_handedness(corner, seed):
    random = np.random.default_rng(seed)
    matrix = turn(np.radians(random.integers(360))) * [random.choice([-1, 1]), 1, 1]
    moved = corner @ matrix * 10 ** random.uniform(-3, 3) + random.normal(0, 100, 3)
    frame = Frame.of(moved)
    np.testing.assert_allclose(frame.enter(moved), Frame.of(corner).enter(corner), atol=0.02)
    np.testing.assert_allclose(frame.leave(frame.enter(moved)), moved, atol=1e-5 * frame.radius)


def test_nearest_agrees_with_a_tree():
    queries, points = torch.randn(2, 1, 300, 3, generator=torch.Generator().manual_seed(0))
    found = (points[0, nearest(queries, points)[0]] - queries[0]).norm(dim=1)
    np.testing.assert_allclose(found, KDTree(points[0]).query(queries[0])[0], rtol=1e-3)


def test_farthest_points_reach_every_clump():
    clumps = 10 * torch.eye(3).repeat_interleave(torch.tensor([90, 9, 1]), dim=0)
    points = clumps + torch.rand(100, 3, generator=torch.Generator().manual_seed(0))
    assert sorted(farthest_points(points[None], 3)[0].argmax(dim=1).tolist()) == [0, 1, 2]


def test_particles_go_where_measured_points_are_lacking():
    owners = allot(np.array([0.25, 0.25, 0.5]), np.array([25, 5, 0]), 70)
    assert np.bincount(owners).tolist() == [0, 20, 50]


@pytest.mark.parametrize("keep", [True, False])
def test_a_lone_clump_of_anchors_is_marked_or_left_out(keep):
    places = torch.rand(1, 1024, 3, generator=torch.Generator().manual_seed(0))
    places[0, -8:] += 5
    anchors = Anchors(places, torch.zeros(1, 1024), None, None, [])
    owners, strays = choose_anchors(anchors, np.empty((0, 3)), 2048, keep)
    np.testing.assert_array_equal(strays, owners >= 1016)
    assert strays.sum() == 16 * keep
