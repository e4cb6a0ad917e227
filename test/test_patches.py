import numpy as np
import pytest
import torch

from ros_pcc.scene.condition import VISIBILITY, Condition
from ros_pcc.scene.grid import Grid, pack_keys
from ros_pcc.scene.patches import annular_layout, crop, stand_on_ground

GRID = Grid()


def test_the_grid_has_the_papers_sizes():
    assert (GRID.voxel_size, GRID.patch_size * GRID.block_size) == (0.15625, 20)


def test_eq_1_puts_a_point_in_every_patch_that_covers_it():
    corners = torch.tensor([[0, 0, 0], [52, 0, -2]])
    points = torch.tensor([[10.5, 1.25, 3.0], [60.75, 2.5, 4.5], [10, 1, 24], [200, 0, 0]])
    blocks, within = crop(points.T, corners, GRID)
    places = np.transpose(np.unravel_index(blocks.numpy(), (2, 64, 64, 24)))
    assert places.tolist() == [[0, 10, 1, 3], [0, 60, 2, 4], [1, 8, 2, 6]]
    assert within.T.tolist() == [[0.5, 0.25, 0], [0.75, 0.5, 0.5], [0.75, 0.5, 0.5]]


@pytest.mark.parametrize("radius", [5, 160, 640])
@pytest.mark.parametrize("overlap", [4, 10])
@pytest.mark.parametrize("centre", [(0, 0), (-1234.5, 77.2)])
def test_rings_run_outward_and_their_cores_tile_any_range(radius, overlap, centre):
    corners, rings = annular_layout(64, overlap, radius, centre)
    assert ((corners + overlap // 2) % (64 - overlap) == 0).all()  # wherever the sensor is
    assert (np.diff(np.hypot(*(corners + 32 - centre).T)) >= 0).all()
    assert rings[0] == 0
    assert set(np.diff(rings)) <= {0, 1}
    points = np.random.default_rng(0).uniform(-radius, radius, (5000, 2))
    points = points[np.hypot(*points.T) < radius] + centre

    def patches_over_each(corners, size):
        return ((points >= corners[:, None]) & (points < corners[:, None] + size)).all(2).sum(0)

    assert (patches_over_each(corners + overlap // 2, 64 - overlap) == 1).all()
    assert patches_over_each(corners, 64).max() <= 4


def test_every_outer_patch_overlaps_one_in_a_ring_further_in():
    corners, rings = annular_layout(64, 10, 320)
    overlapping = (abs(corners[:, None] - corners) < 64).all(axis=2)
    assert (overlapping & (rings < rings[:, None])).any(axis=1)[rings > 0].all()


def test_patches_stand_on_their_own_ground_and_empty_ones_are_dropped():
    floor = torch.cartesian_prod(torch.arange(64.0), torch.arange(64.0), torch.tensor([-5.5]))
    points = torch.cat([floor, floor + torch.tensor([100, 0, 20]), torch.tensor([[3, 3, -40]])])
    corners = stand_on_ground(points.T, torch.tensor([[0, 0], [0, 100], [100, 0]]), GRID)
    assert corners.tolist() == [[0, 0, -12], [100, 0, 8]]


def test_the_condition_tells_free_from_hidden_and_unseen_space():
    wall = torch.cartesian_prod(torch.tensor([30.2]), *[torch.arange(-5, 5, 0.1)] * 2)
    scan, _ = Condition(wall.T, wall[:0].T, torch.zeros(3), GRID).patches(
        torch.tensor([[0, -32, -12]])
    )
    assert scan[0, ..., :8].sum(dim=(1, 2, 3)).nonzero().tolist() == [[30]]
    visibility = scan[0, ..., 12, VISIBILITY]
    assert (visibility[15, 32], visibility[45, 32], visibility[15, 60]) == (0.5, -0.5, 0)


def test_the_condition_tells_remembered_voxels_from_the_scans():
    scan, past = torch.tensor([[1.2, 1.2, 1.2]]), torch.tensor([[1.1, 1.1, 1.1], [1.1, 1.1, 1.7]])
    patch, _ = Condition(scan.T, past.T, torch.zeros(3), GRID).patches(torch.tensor([[0, 0, 0]]))
    assert patch[0, 1, 1, 1, :8].tolist() == pytest.approx([1, 0.7, 0, 0, 0, 0, 0, 0])


def test_keys_tell_negative_cells_apart():
    cells = torch.cartesian_prod(*[torch.tensor([-70000, -1, 0, 1, 70000])] * 3)
    assert len(pack_keys(cells.T).unique()) == len(cells)
