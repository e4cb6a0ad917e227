"""Which patches are computed anew, and what becomes of the others."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

from ros_pcc import Config, Pipeline
from ros_pcc.config import PRESETS
from ros_pcc.scan import motion, transform
from ros_pcc.scene.completer import SceneCompleter
from ros_pcc.scene.mosaic import Mosaic


def patches(numbers, count=10):
    return {(number, 0): np.full((4, 4), count) for number in numbers}


def test_new_patches_are_all_due_and_empty_ones_never():
    mosaic = Mosaic()
    assert mosaic.due(patches(range(20)) | patches([20], 0), 0.25) == list(patches(range(20)))
    assert mosaic.due(patches(range(7, 27)), 0.25) == list(patches(range(20, 27)))
    assert len(mosaic.renewals) == 20


def test_what_changes_goes_first_and_the_rest_take_turns():
    mosaic = Mosaic()
    mosaic.due(patches(range(20)), 0.25)
    turns = [mosaic.due(patches(range(20)) | patches([13], 10**n), 0.25) for n in range(2, 7)]
    assert all(len(due) == 5 and (13, 0) in due for due in turns)
    assert len(set().union(*turns)) == 20


def generated(cloud):
    return cloud[cloud[:, 4] < 0.985, :3]


def test_kept_patches_stay_in_place_far_from_where_the_drive_began(network, scans):
    completer = SceneCompleter(network, PRESETS["fast"], seed=0)
    start = motion(np.array([90_000, -40_000, 0, 0, 0, 1.0]), 1)
    step = motion(np.array([2.9, 0.4, 0, 0, 0, 0.2]), 1)
    first = generated(completer.complete(scans[0], start))
    before = dict(completer.generator.mosaic.tiles)
    turned = replace(scans[0], points=transform(np.linalg.inv(step), scans[0].points).astype("f4"))
    second = transform(step, generated(completer.complete(turned, start @ step)))
    tiles = completer.generator.mosaic.tiles
    assert sum(tiles[corner] is before.get(corner) for corner in tiles) >= len(tiles) - 6 > 5
    assert np.mean(KDTree(first).query(second[::10])[0] < 0.02) > 0.4


@pytest.mark.parametrize("change", [{"renewed": 1}, {"temporal_weight": 0}])
def test_no_patch_is_kept_if_all_are_renewed_or_temporal_fusion_is_off(scans, change):
    pipeline = Pipeline(Config(), replace(PRESETS["fast"], **change))
    pipeline.process(scans[0])
    before = dict(pipeline.completer.generator.mosaic.tiles)
    pipeline.process(scans[1])
    tiles = pipeline.completer.generator.mosaic.tiles
    assert len(tiles) > 6
    assert not any(tile is before.get(corner) for corner, tile in tiles.items())
