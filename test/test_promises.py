import numpy as np
import pytest
import torch
from promises import assert_promises, share_in_free_space
from scipy.spatial import KDTree

from ros_pcc import Config, InputError, Pipeline, Scan
from ros_pcc.config import PRESETS
from ros_pcc.io.cloud_files import read_scan


def with_person(scan, x):
    """Stand a person at (x, 1), who stops the rays that meet them."""
    points = scan.points.copy()
    at_person = points * (x / np.maximum(points[:, :1], 1e-6))
    hit = (points[:, 0] > x) & (np.abs(at_person[:, 1] - 1) < 0.3) & (at_person[:, 2] < 0.1)
    points[hit] = at_person[hit]
    return Scan.from_points(points, scan.intensity)


@pytest.mark.parametrize("preset", PRESETS)
def test_promises_hold_while_a_person_walks_away(scans, preset):
    pipeline = Pipeline(Config(preset=preset, max_range=15))
    for x in (5.0, 6.0, 7.0):
        scan = with_person(scans[0], x)
        assert np.linalg.norm(scan.points, axis=1).max() > 60  # beyond the grid
        assert_promises(pipeline.process(scan).cloud, scan)


def test_the_free_space_check_can_fail(scans):
    assert share_in_free_space(scans[0].points / 2, scans[0].points) > 0.99


@pytest.mark.parametrize(
    "name",
    [
        "hesai_xt32.pcd",
        "nuscenes_hdl32.pcd.bin",
        "rellis_ouster_os1.bin",
        "robosense_helios.pcd",
        "velodyne_vlp16.pcd",
    ],
)
def test_promises_hold_for_other_sensors(shared_data, name):
    scan = read_scan(shared_data / "sensors" / name)
    assert_promises(Pipeline().process(scan).cloud, scan)


def test_the_same_input_and_seed_give_the_same_output(scans):
    def run(seed):
        pipeline = Pipeline(Config(preset="paper", max_range=15, seed=seed))
        torch.rand(1)  # the global generator plays no part
        results = [pipeline.process(scan) for scan in scans[:2]]
        return [(result.pose.tobytes(), result.cloud.tobytes()) for result in results]

    assert run(1) == run(1) != run(2)


def test_a_single_scan_does_not_depend_on_the_ones_before(scans):
    pipeline = Pipeline(Config(single_scan=True, max_range=15))
    first, _, again = (pipeline.process(scans[index]).cloud for index in (0, 1, 0))
    np.testing.assert_array_equal(first, again)


def test_min_confidence_leaves_out_only_what_is_rated_lower(scans):
    def run(least):
        pipeline = Pipeline(Config(max_range=15, min_confidence=least))
        return [pipeline.process(scan).cloud for scan in scans[:2]][-1]

    whole = run(0)
    for least in (0.9, 0.99, 1):
        np.testing.assert_array_equal(run(least), whole[whole[:, 4] >= np.float32(least)])
    assert whole[:, 4].min() < 0.9


def test_a_reset_forgets_everything(scans):
    pipeline = Pipeline(Config(max_range=15))
    first = pipeline.process(scans[0])
    pipeline.process(scans[1])
    pipeline.reset()
    np.testing.assert_array_equal(pipeline.process(scans[0]).cloud, first.cloud)


def test_the_blind_spot_is_filled_with_ground_and_points_reach_as_far_as_asked(scans):
    cloud = Pipeline(Config(max_range=70)).process(scans[0]).cloud
    added = cloud[cloud[:, 4] < 1, :3]
    assert 55 < np.linalg.norm(added, axis=1).max() <= 70
    assert KDTree(scans[0].points).query([2, 0, -1.73])[0] > 1
    assert KDTree(added).query([2, 0, -1.73])[0] < 0.2


@pytest.mark.parametrize(
    "points",
    [[[1, 2, 3]], [[500, 0, 0], [0, 3e38, 0]], [[0, 0, 900], [0, 0, -1e-30]], [[4, 4, -1]] * 999],
)
def test_odd_scans_come_back_whole(points):
    pipeline = Pipeline()
    for _ in range(3):
        result = pipeline.process(points)
        np.testing.assert_array_equal(result.cloud[: len(points), :3], np.float32(points))
        assert np.isfinite(result.pose).all()


def test_only_invalid_points_are_dropped():
    rows = [[1, 2, 3, 7], [np.nan, 0, 1, 1], [0, 0, 0, 5], [np.inf, 1, 1, 1], [0, 0, 2, 9]]
    cloud = Pipeline().process(rows).cloud
    assert cloud[cloud[:, 4] == 1, :4].tolist() == [[1, 2, 3, 7], [0, 0, 2, 9]]


@pytest.mark.parametrize(
    ("points", "cause"), [(np.zeros((5, 3)), "no valid points"), (np.ones((3, 9)), "shape")]
)
def test_unusable_points_are_refused(points, cause):
    with pytest.raises(InputError, match=cause):
        Pipeline().process(points)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_keeps_the_promises_and_repeats_itself(scans):
    def run(device):
        pipeline = Pipeline(Config(device=device))
        return [pipeline.process(scan).cloud for scan in scans[:2]][-1]

    on_gpu = run("cuda")
    assert_promises(on_gpu, scans[1])
    np.testing.assert_array_equal(on_gpu, run("cuda"))
