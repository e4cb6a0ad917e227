"""The memory of past scans, in a yard where a van can be driven about."""

import numpy as np
import pytest
import torch
from scipy.spatial import KDTree

from ros_pcc import Config, Pipeline, Scan
from ros_pcc.scan import motion, transform
from ros_pcc.scene import memory as memory_module
from ros_pcc.scene.clearance import SLACK, Clearance
from ros_pcc.scene.directions import Directions
from ros_pcc.scene.grid import pack_keys
from ros_pcc.scene.memory import Measured, Memory
from ros_pcc.simulation.lidar import Lidar
from ros_pcc.simulation.solids import box, joined, moved
from ros_pcc.simulation.views import Target

YARD = [moved(box(120, 24, 12), 0, 0, -1.7), moved(box(0.2, 0.2, 4), 6, 5, -1.7)]
RAYS = Lidar(columns=720).rays()


def at(x):
    pose = np.eye(4)
    pose[0, 3] = x
    return pose


def look(x, van=None, rays=RAYS):
    vans = [] if van is None else [moved(box(4, 2, 1.6), van, 0, -1.3)]
    ranges, _ = Target(joined(YARD + vans)).cast(np.array([x, 0, 0]), rays)
    return torch.tensor(np.column_stack([rays * ranges[:, None], np.full(len(rays), x)])).float()


def absorb(memory, scan, pose):
    measured = Measured.of(scan.T[:3], scan[:, 3])
    past = memory.absorb(measured, Clearance.of(measured.directions), pose)
    return past and torch.vstack([past.points, past.intensity]).T


def seen(points):
    return Directions.of(*torch.as_tensor(points).float().T[:3])


@pytest.fixture
def memory():
    return Memory(50, torch.device("cpu"))


@pytest.mark.parametrize("beams", [16, 32, 64, 128])
def test_the_beam_spacing_is_found(beams):
    lidar = Lidar(beams, -20, 20, columns=720)
    scan = look(0, rays=lidar.rays()).view(beams, -1, 4)
    dark = beams // 2  # this beam and the next five get no returns
    clearance = Clearance.of(seen(torch.cat([scan[:dark], scan[dark + 6 :]]).flatten(0, 1)))
    between = 0.5 * (scan[1:] + scan[:-1])[:, 540] / 2
    between[:, 2] += SLACK
    assert clearance.sees_through(seen(between[[beams // 4, dark + 3]])).tolist() == [True, False]


def test_space_between_beams_is_clear_but_the_ground_and_what_is_hidden_are_not():
    clearance = Clearance.of(seen(look(0, van=10, rays=Lidar(16, -15, 15).rays())))
    air, behind_van, overhead = [5, 0, 0], [20, 0, -1], [2, 0, 5]
    assert clearance.sees_through(seen([air, behind_van, overhead])).tolist() == [
        True,
        False,
        False,
    ]
    ground = torch.cartesian_prod(torch.arange(-50, -1, 0.1), *map(torch.tensor, ([0.5], [-1.68])))
    assert not clearance.sees_through(seen(ground)).any()


@pytest.mark.parametrize("start", [0, 31, 250_000])
def test_points_stay_where_they_were_measured_with_their_intensity(memory, start):
    scans = [look(x) for x in range(4)]
    *_, past = (absorb(memory, scan, at(start + x)) for x, scan in enumerate(scans))
    for x, scan in enumerate(scans[:3]):
        rows = past[past[:, 3] == x, :3].numpy()
        assert len(rows) > 5000
        assert KDTree(transform(at(x - 3), scan[:, :3].numpy())).query(rows)[0].max() < 0.03


@pytest.mark.parametrize("beams", [16, 64])
@pytest.mark.parametrize(("first", "step"), [(8, 1.5), (-9, 1)], ids=["leading", "following"])
def test_a_van_leaves_no_trail_and_a_pole_stays(memory, first, step, beams):
    rays, stacked = Lidar(beams, columns=720).rays(), []
    for x in range(25):
        scan = look(x, first + step * x, rays)
        past = absorb(memory, scan, at(x))[:, :3].numpy()
        stacked.append(transform(at(x - 24), scan[:, :3].numpy()))

    def in_lane(points):
        x, y, z = points.T
        return len(np.unique(points[(abs(y) < 1.1) & (z > -1.4) & (x < 30)] // 0.1, axis=0))

    assert in_lane(past) < 0.15 * in_lane(np.concatenate(stacked))
    assert (np.hypot(past[:, 0] + 18, past[:, 1] - 5) < 0.2)[past[:, 2] > -1.4].sum() > 20


def test_each_voxel_is_kept_once_and_in_order(memory):
    for x in range(8):
        absorb(memory, look(x, 8 + 2 * x), at(x))
    assert (memory.keys.diff() > 0).all()
    assert torch.equal(pack_keys((memory.stored[:3] / 0.1).floor().long()), memory.keys)


def test_an_error_in_the_pose_is_taken_out(memory):
    absorb(memory, look(0, 10), at(0))
    error = motion(np.array([0.04, -0.03, 0.03, 0.002, -0.002, 0.001]), 1)
    absorb(memory, look(1, 10), at(1) @ error)
    np.testing.assert_allclose((memory.drift @ at(1) @ error)[:3, :3], np.eye(3), atol=3e-4)
    np.testing.assert_allclose((memory.drift @ at(1) @ error)[:3, 3], [1, 0, 0], atol=0.01)


def test_a_van_that_leaves_a_narrow_view_is_not_taken_for_another_place(memory):
    rays = Lidar(lowest=-12, field_of_view=30).rays()
    absorb(memory, look(0, 6, rays), at(0))
    assert absorb(memory, look(0, 9, rays), at(0)) is not None


def test_a_van_that_parks_is_remembered_in_the_end(memory):
    absorb(memory, look(0), at(0))
    counts = [
        (absorb(memory, look(0, 12), at(0))[:, 0] - 10).abs().lt(0.01).sum() for _ in range(27)
    ]
    assert counts[-1] > counts[5] + 100


def test_it_holds_only_what_is_in_range_and_never_over_its_limit(monkeypatch):
    near, small = Memory(10, torch.device("cpu")), Memory(50, torch.device("cpu"))
    sizes = [len(absorb(near, look(x), at(x))) for x in range(-40, 40, 2)]
    assert max(sizes[25:]) < 1.1 * max(sizes[:20])
    monkeypatch.setattr(memory_module, "MOST_POINTS", 20_000)
    sizes = [len(absorb(small, look(x), at(x))) for x in range(5)]
    assert 19_000 < max(sizes) <= 20_000


def test_a_standing_vehicle_does_not_fill_space(scans):
    pipeline, random = Pipeline(Config(max_range=12)), np.random.default_rng(0)
    cells = []
    for _ in range(24):
        points = scans[0].points
        noisy = points + points / np.linalg.norm(points, axis=1)[:, None] * random.normal(
            0, 0.015, (len(points), 1)
        )
        cloud = pipeline.process(noisy).cloud
        cells.append(len(np.unique(cloud[cloud[:, 4] < 1, :3] // 0.5, axis=0)))
    assert cells[-1] < 1.03 * cells[11]


def test_streaming_adds_earlier_measurements_below_full_confidence(scans):
    pipeline = Pipeline(Config(max_range=20))
    first = Scan.from_points(scans[0].points, np.full(len(scans[0].points), 7))
    pipeline.remember(pipeline.odometry.register(first))
    result = pipeline.process(scans[1])
    remembered = result.cloud[result.cloud[:, 4] == np.float32(0.99)]
    assert len(remembered) > 5000
    assert (remembered[:, 3] == 7).all()
    assert KDTree(first.points).query(transform(result.pose, remembered[:, :3]))[0].max() < 0.2
