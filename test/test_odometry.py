import numpy as np
import pytest

from ros_pcc import InputError, Scan
from ros_pcc.io.cloud_files import read_scan
from ros_pcc.io.kitti import Drive
from ros_pcc.odometry import Odometry, deskew


def test_the_sensor_is_followed(scans):
    odometry = Odometry()
    *_, before, after = map(odometry.register, scans)
    np.testing.assert_allclose((after.pose - before.pose)[:3, 3], [0.8, 0, 0], atol=0.1)
    np.testing.assert_allclose(after.velocity, [8, 0, 0, 0, 0, 0], atol=1)


def test_lost_scans_do_not_lose_a_real_drive(kitti):
    drive, odometry = Drive.open(kitti), Odometry()
    for index in (0, 1, 2, 3, 8, 9, 11, 16, 17):
        registration = odometry.register(read_scan(drive.scans[index]), index / 10)
    np.testing.assert_allclose(registration.pose, drive.poses[17], atol=0.15)
    assert registration.velocity[0] == pytest.approx(10.8, abs=1)


def test_deskewing_moves_points_to_the_stamp_and_drops_none():
    scan = Scan.from_points([[10, 0, 0], [10, 0, 0], [500, 0, 0]], times=[0, -0.1, 0.1])
    driving = deskew(scan, np.array([10, 0, 0, 0, 0, 0.0]))
    np.testing.assert_allclose(driving.points, [[10, 0, 0], [9, 0, 0], [501, 0, 0]])
    turning = deskew(scan, np.array([0, 0, 0, 0, 0, 5 * np.pi]))
    np.testing.assert_allclose(turning.points, [[10, 0, 0], [0, -10, 0], [0, 500, 0]], atol=1e-4)


@pytest.mark.parametrize("time", [0.05, np.nan, 1.7e9])
def test_useless_point_times_leave_the_points_alone(scans, time):
    odometry = Odometry()
    for scan in scans[:4]:
        timed = Scan.from_points(scan.points, times=np.full(len(scan.points), time))
        np.testing.assert_array_equal(odometry.register(timed).scan.points, scan.points)


@pytest.mark.parametrize(("stamp", "restarts"), [(5.3, False), (5.2, False), (1, True), (60, True)])
def test_a_jump_in_time_starts_a_new_track(scans, stamp, restarts):
    odometry = Odometry()
    odometry.register(scans[0], 5.1)
    before, after = odometry.register(scans[2], 5.2), odometry.register(scans[3], stamp)
    assert (after.track != before.track) == restarts
    assert np.array_equal(after.pose, np.eye(4)) == restarts


def test_a_stamp_must_be_a_number(scans):
    with pytest.raises(InputError, match="stamp"):
        Odometry().register(scans[0], np.nan)
