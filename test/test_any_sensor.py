"""Other beams, heights, tilts, frames and fields of view, with no set-up."""

from dataclasses import replace

import numpy as np
import pytest
from promises import assert_promises, share_in_free_space
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ros_pcc import Config, Pipeline, Scan
from ros_pcc.io.cloud_files import read_scan
from ros_pcc.io.kitti import Drive
from ros_pcc.scan import transform
from ros_pcc.scene.level import levelling
from ros_pcc.scene.ray_origin import ray_origin
from ros_pcc.simulation.drive import simulate_drive
from ros_pcc.simulation.lidar import Lidar

LIDARS = {
    "16 beams, low": Lidar(16, -15, 15, height=0.3, columns=1200),
    "32 beams, tilted": Lidar(32, -25, 15, 0.6, height=1.2, roll=-4, pitch=10, columns=1200),
    "128 beams, high": Lidar(128, -22.5, 22.5, height=2.5, columns=512),
    "120 degrees": Lidar(field_of_view=120, height=1.0, pitch=4),
}


@pytest.fixture(scope="module", params=LIDARS)
def seen(request, tmp_path_factory):
    """A sensor, its scan, and what a dense one in its place sees."""
    lidar, scans = LIDARS[request.param], []
    for sensor in (lidar, replace(lidar, beams=400, columns=1500)):
        simulate_drive(folder := tmp_path_factory.mktemp("drive"), 1, sensor, speed=0, seed=1)
        scans.append(read_scan(Drive.open(folder).scans[0]))
    return lidar, scans[0], scans[1].points


def test_the_ground_is_levelled(seen):
    lidar, scan, _ = seen
    up = levelling(scan.points) @ lidar.mount()[2, :3]
    assert np.degrees(np.arccos(up[2])) < 2


@pytest.mark.parametrize("frame", ["sensor", "vehicle"])
def test_the_promises_hold_and_the_gaps_are_filled(seen, frame):
    lidar, scan, dense = seen
    mount = lidar.mount() if frame == "vehicle" else np.eye(4)
    mount[0, 3] = 0.9 * (frame == "vehicle")
    given = Scan.from_points(transform(mount, scan.points), scan.intensity)
    cloud = Pipeline(Config(max_range=25)).process(given).cloud
    assert_promises(cloud, given, mount[:3, 3])

    dense = transform(mount, dense[np.linalg.norm(dense, axis=1) < 23])
    dense = dense[np.unique(dense // 0.3, axis=0, return_index=True)[1]]
    before, after = (
        np.mean(KDTree(c[:, :3]).query(dense)[0] > 0.15) for c in (given.points, cloud)
    )
    assert after < 0.7 * before


def test_a_real_drive_in_a_vehicles_frame_is_completed_as_in_its_own(kitti):
    mount = np.eye(4)
    mount[:3, :3] = Rotation.from_euler("z", 90, degrees=True).as_matrix()
    mount[:3, 3] = 0.9, -0.2, 1.73
    scans, clouds = [read_scan(path) for path in Drive.open(kitti).scans[20:23]], []
    for pose in (np.eye(4), mount):
        pipeline = Pipeline(Config(max_range=30))
        *_, last = (pipeline.process(transform(pose, scan.points)).cloud for scan in scans)
        clouds.append(transform(np.linalg.inv(pose), last[last[:, 4] < 1, :3]))
    assert np.mean(KDTree(clouds[0]).query(clouds[1][::10])[0] < 0.2) > 0.9
    assert len(clouds[1]) > 0.75 * len(clouds[0])  # rays count as wider there
    lasers = np.array([0, 0, 0.2])  # an HDL-64E's lie this far above its frame
    assert share_in_free_space(clouds[1] - lasers, scans[-1].points - lasers) < 0.002


def test_clouds_in_their_sensors_frame_are_left_there(shared_data):
    paths = [p for p in (shared_data / "sensors").iterdir() if p.suffix in (".pcd", ".bin")]
    assert [ray_origin(read_scan(path).points).tolist() for path in paths] == [[0, 0, 0]] * 5
    on_a_desk = read_scan(shared_data / "sensors" / "hesai_xt32.pcd").points
    for x, y in ((1, 0), (0, 1), (-1, 0)):
        wedge = on_a_desk[on_a_desk @ [x, y, 0] > np.linalg.norm(on_a_desk, axis=1) / 2]
        assert not ray_origin(wedge).any()
