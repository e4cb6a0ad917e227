import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ros_pcc import Config, InputError, Pipeline, Scan
from ros_pcc.io.cloud_files import read_scan
from ros_pcc.io.kitti import Drive
from ros_pcc.odometry import Odometry, deskew
from ros_pcc.scan import sample_of
from ros_pcc.simulation.drive import sweeps
from ros_pcc.simulation.lidar import Lidar
from ros_pcc.simulation.props import Props
from ros_pcc.simulation.rooms import rooms


def test_the_sensor_is_followed(scans):
    odometry = Odometry()
    *_, before, after = map(odometry.register, scans)
    np.testing.assert_allclose((after.pose - before.pose)[:3, 3], [0.8, 0, 0], atol=0.1)
    np.testing.assert_allclose(after.velocity, [8, 0, 0, 0, 0, 0], atol=1)


def test_a_walk_through_small_rooms_is_followed():
    random, odometry = np.random.default_rng(0), Odometry()
    place = rooms(10, Props(None), random)
    walk = sweeps(place, Lidar(16, -15, 15, height=0.6, columns=1200), 30, 1.0, random)
    *_, last = (odometry.register(Scan.from_points(sweep.rows)) for sweep in walk)
    assert last.pose[0, 3] == pytest.approx(2.9, abs=0.5)


def test_lost_scans_do_not_lose_a_real_drive(kitti):
    drive, odometry = Drive.open(kitti), Odometry()
    for index in (0, 1, 2, 3, 8, 9, 11, 16, 17):
        registration = odometry.register(read_scan(drive.scans[index]), index / 10)
    np.testing.assert_allclose(registration.pose, drive.poses[17], atol=0.15)
    assert registration.velocity[0] == pytest.approx(10.8, abs=1)


def test_deskewing_undoes_driving_and_turning():
    points, times = np.array([[10.0, 0, 0], [10, 0, 0], [500, 0, 0]]), np.array([0, -0.1, 0.1])
    driving = deskew(points, times, np.array([10, 0, 0, 0, 0, 0.0]))
    np.testing.assert_allclose(driving, [[10, 0, 0], [9, 0, 0], [501, 0, 0]])
    turning = deskew(points, times, np.array([0, 0, 0, 0, 0, 5 * np.pi]))
    np.testing.assert_allclose(turning, [[10, 0, 0], [0, -10, 0], [0, 500, 0]], atol=1e-4)


@pytest.mark.parametrize("start", [0, -0.1], ids=["stamped at the start", "stamped at the end"])
def test_a_skewed_real_drive_is_followed_and_straightened_even_if_a_stamp_is_late(kitti, start):
    drive, odometry, errors = Drive.open(kitti), Odometry(), []
    for index in range(40):
        straight = read_scan(drive.scans[index]).points[::4]
        step = np.linalg.inv(drive.poses[index]) @ drive.poses[index + 1]
        times = start + (np.pi - np.arctan2(straight[:, 1], straight[:, 0])) / (2 * np.pi) / 10
        skewed = Scan.from_points(straight - 10 * times[:, None] * step[:3, 3], times=times)
        registration = odometry.register(skewed, index / 10 + 0.098 * (index == 20))
        errors.append(np.linalg.norm(registration.scan.points - straight, axis=1).mean())
    assert max(errors) < 0.7  # as far off as with no deskewing
    assert np.mean(errors[-10:]) < 0.05
    true_end = drive.poses[39, :3, 3]
    assert np.linalg.norm(registration.pose[:3, 3] - true_end) < 0.02 * np.linalg.norm(true_end)


@pytest.mark.parametrize("time", [0.05, np.nan, 1.7e9])
def test_useless_point_times_leave_the_points_alone(scans, time):
    odometry = Odometry()
    for scan in scans[:4]:
        timed = Scan.from_points(scan.points, times=np.full(len(scan.points), time))
        np.testing.assert_array_equal(odometry.register(timed).scan.points, scan.points)


@pytest.mark.parametrize(
    ("stamp", "restarts"), [(5.3, False), (5.2, False), (5.199, False), (1, True), (60, True)]
)
def test_a_jump_in_time_starts_a_new_track(scans, stamp, restarts):
    odometry = Odometry()
    odometry.register(scans[0], 5.1)
    before, after = odometry.register(scans[2], 5.2), odometry.register(scans[3], stamp)
    assert (after.track != before.track) == restarts
    assert np.array_equal(after.pose, np.eye(4)) == restarts


def test_a_stamp_must_be_a_number(scans):
    with pytest.raises(InputError, match="stamp"):
        Odometry().register(scans[0], np.nan)


@pytest.mark.parametrize("beams", [6, 40, 48, 128])
def test_thinning_keeps_every_beam_of_a_cloud_that_interleaves_them(beams):
    counts = np.bincount(sample_of(np.arange(240_000) % beams, 40_000), minlength=beams)
    assert counts.min() > 0.8 * counts.mean()


@pytest.mark.parametrize("pitch", [0, 15, 180])
def test_another_street_starts_a_new_track_but_a_blocked_view_does_not(scans, elsewhere, pitch):
    mount = Rotation.from_euler("y", pitch, degrees=True)
    *scans, elsewhere = (Scan.from_points(mount.apply(s.points)) for s in (*scans, elsewhere))
    points = scans[3].points
    odometry, blocked = Odometry(), Scan.from_points(points[points[:, 0] > abs(points[:, 1])])
    found = [odometry.register(scan) for scan in (*scans[:3], blocked, scans[4], elsewhere)]
    assert [registration.track for registration in found] == [0, 0, 0, 0, 0, 1]
    assert "tracking was lost" in found[-1].restart
    np.testing.assert_array_equal(found[-1].pose, np.eye(4))


def test_gaps_in_the_stamps_count_as_missed_scans(scans):
    odometry, stamps = Odometry(), (0, 0.11, 0.2, 0.2, 0.5, 60)
    assert [odometry.register(scans[0], stamp).missed for stamp in stamps] == [0, 0, 0, 0, 2, 0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(4))
def test_senseless_scans_are_kept_whole_and_do_not_spoil_the_next(scans, seed):
    random, pipeline = np.random.default_rng(seed), Pipeline(Config(preset="fast", max_range=15))
    noise = random.integers(0, 256, 12_000, np.uint8).view("f4").reshape(-1, 3)
    line, far = np.outer(np.arange(1, 99), [0.3, 0, 0]), scans[0].points + 5e6
    odd = [noise, line, far, line[:1], line[:2], 1e-30 * line, np.ones((500, 3))]
    for points in [scans[0].points, *(odd[index] for index in random.permutation(len(odd)))]:
        scan = Scan.from_points(points)
        result = pipeline.process(scan)
        np.testing.assert_array_equal(result.cloud[: len(scan.points), :3], scan.points)
        assert np.isfinite(result.cloud).all()
        assert np.isfinite(result.pose).all()
    *_, before, after = map(pipeline.process, scans)
    assert np.linalg.norm((after.pose - before.pose)[:3, 3]) == pytest.approx(0.8, abs=0.1)
