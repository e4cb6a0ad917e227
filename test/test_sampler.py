"""The shipped network inside the reverse process."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ros_pcc.config import PRESETS
from ros_pcc.diffusion.steps import add_noise
from ros_pcc.scan import Scan, transform
from ros_pcc.scene import candidates as candidates_module
from ros_pcc.scene.candidates import Surveyor
from ros_pcc.scene.completer import SceneCompleter
from ros_pcc.scene.condition import Condition
from ros_pcc.scene.grid import pack_keys, voxel_in_block
from ros_pcc.scene.patches import annular_layout, stand_on_ground
from ros_pcc.scene.points import upsample
from ros_pcc.scene.sampler import Sampler
from ros_pcc.stopwatch import Stopwatch

NEAR = replace(PRESETS["balanced"], max_range=15.0)
ORIGIN = torch.tensor([1, -6, 0])


@pytest.fixture(scope="module")
def patches(network, scans):
    points = torch.from_numpy(scans[0].points).T / network.grid.block_size
    layout = torch.from_numpy(annular_layout(64, NEAR.overlap, 50)[0])
    corners = stand_on_ground(points, layout, network.grid)
    return Condition(points, points[:, :0], torch.zeros(3), network.grid), corners


def find_candidates(network, patches):
    return Surveyor(network, NEAR, Stopwatch(torch.device("cpu"))).candidates(*patches, ORIGIN)


@pytest.fixture(scope="module")
def candidates(network, patches):
    return find_candidates(network, patches)


def test_eq_3_predicts_x_0_from_x_t_and_t(network, candidates):
    generator, prior = torch.Generator().manual_seed(0), candidates.description.prior
    x_0 = 2 * prior.sigmoid().bernoulli(generator=generator) - 1
    noise = torch.randn(x_0.shape, generator=generator)
    errors = []
    for alpha_bar in network.alpha_bar[[1000, 400, 50]]:
        x_t = add_noise(x_0, noise, alpha_bar)
        errors.append(
            (network.denoise(x_t, alpha_bar, candidates.description) - x_0).square().mean()
        )
    assert errors[0] > errors[1] > 0.01 > errors[2]


def test_eq_3_depends_on_the_scan_and_on_the_patchs_position(network, patches):
    scan, position = patches[0].patches(patches[1][:2])
    logits = network.survey(scan, position).logits
    assert (network.survey(scan.flip(0), position).logits - logits).abs().mean() > 0.1
    assert (network.survey(scan, position.flip(0)).logits - logits).abs().mean() > 0.01


def test_a_stencil_names_true_neighbours_across_batches(network, patches, monkeypatch):
    monkeypatch.setitem(candidates_module.PATCHES_AT_ONCE, "cpu", 1)
    blocks, *_, description = find_candidates(network, patches)
    row, side = description.stencil.nonzero(as_tuple=True)
    step = blocks[description.stencil[row, side] - 1] - blocks[row]
    at_edge = (step == 0).all(dim=1)
    assert (step == network.offsets[side])[~at_edge].all()
    assert (description.stencil[:, 0] == torch.arange(1, len(blocks) + 1)).all()


def test_the_paper_preset_takes_ten_steps_to_a_binary_scene(network, candidates):
    sampler, keys = Sampler(network, PRESETS["paper"]), pack_keys(candidates.blocks.T)
    predictions = sampler.sample(candidates.description, keys, None, torch.Generator()).unbind(1)
    assert len(predictions) == 10
    assert predictions[0].abs().mean() < 0.9 < 0.99 < predictions[-1].abs().mean()


def test_upsampling_puts_two_points_in_each_occupied_voxel_once(network, candidates):
    x_0 = torch.full_like(candidates.description.prior, -1)
    x_0[:, 5] = 1
    points, _ = upsample(network, candidates._replace(outline=x_0[:, 0] > 0), x_0)
    blocks, counts = points[:3].T.floor().unique(dim=0, return_counts=True)
    assert len(blocks) == candidates.central.sum() < len(x_0)
    assert (counts == 2).all()
    assert (voxel_in_block(points[:3]) == 5).all()


def test_the_outline_is_one_voxel_in_each_column_of_a_lattice_that_is_fixed(network, candidates):
    points, _ = upsample(network, candidates, torch.full_like(candidates.description.prior, -1))
    columns, counts = (points[:3].T.floor().long() + ORIGIN)[:, :2].unique(
        dim=0, return_counts=True
    )
    assert len(columns) > 50
    assert (columns % 8 == 0).all()
    assert (counts == 2).all()


def added(cloud):
    return cloud[cloud[:, 4] < 1, :3]


def test_temporal_fusion_follows_the_motion_and_calms_the_output(network, scans):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_euler("z", 0.3).as_matrix(), (0.9, 0.4, 0)
    moved = Scan.from_points(transform(np.linalg.inv(pose), scans[0].points[1::2]))

    def flicker(weight):
        completer = SceneCompleter(network, replace(NEAR, temporal_weight=weight), seed=0)
        first = added(completer.complete(Scan.from_points(scans[0].points[::2]), np.eye(4)))
        second = transform(pose, added(completer.complete(moved, pose)))
        return np.mean(KDTree(first).query(second)[0] > 0.1)

    assert flicker(0.5) < 0.85 * flicker(0.0)


def test_two_places_are_not_blended(network, scans):
    elsewhere = Scan.from_points(scans[0].points[:, [1, 0, 2]])
    completer = SceneCompleter(network, NEAR, seed=0)
    alone = completer.complete(scans[0], np.eye(4))
    completer.complete(elsewhere, np.eye(4))
    np.testing.assert_array_equal(completer.complete(scans[0], np.eye(4)), alone)


def test_the_grid_is_levelled_anew_on_a_slope(network, scans):
    completer, pose = SceneCompleter(network, NEAR, seed=0), np.eye(4)
    for degrees in range(16):
        pose[:3, :3] = Rotation.from_euler("y", degrees, degrees=True).as_matrix()
        pose[0, 3] = 25 * degrees  # out of the memory's reach
        completer.complete(scans[0], pose)
    up = (completer.grid_from_memory @ completer.memory.drift @ pose)[:3, 2]
    assert np.degrees(np.arccos(up[2])) < 5


def test_a_sensor_that_nods_keeps_its_grid(network, scans):
    completer, pose, grids = SceneCompleter(network, NEAR, seed=0), np.eye(4), set()
    for degrees in (0, 5, 8, 3, -4, -8, -2):
        pose[:3, :3] = Rotation.from_euler("y", degrees, degrees=True).as_matrix()
        completer.complete(Scan.from_points(scans[0].points @ pose[:3, :3]), pose)
        grids.add(completer.grid_from_memory.tobytes())
    assert len(grids) == 1
