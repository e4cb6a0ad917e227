"""The complete_object service of one real node, which all these tests share."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")
from geometry_msgs.msg import Point, PointStamped, Pose, Quaternion, Vector3
from robot import PATIENCE, RELIABLE, Robot, matrix, message_of, rows_of
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker

from ros_pcc.objects.box import Box, turn
from ros_pcc.objects.cutting import cut_object
from ros_pcc.ros.frames import STATIC
from ros_pcc.ros.messages import box_messages, transform_message, xyz
from ros_pcc.ros.object_service import MAX_WAITING
from ros_pcc.scan import Scan, transform

RANDOM = np.random.default_rng(0)
CORNER = Scan.from_points(  # the back and one side of a car
    np.vstack(
        [
            RANDOM.uniform((10, -3.9, -1.5), (10.1, -2.1, -0.4), (200, 3)),
            RANDOM.uniform((10, -2.2, -1.5), (14, -2.1, -0.4), (300, 3)),
        ]
    ),
    RANDOM.random(500),
)
PARTIAL = message_of(CORNER, frame="anywhere")


@pytest.fixture(scope="module")
def robot(ros, tmp_path_factory):
    with ExitStack() as cleanup:
        robot = Robot(cleanup, tmp_path_factory.mktemp("service") / "log")
        robot.clouds, robot.markers, robot.driver = [], [], robot.lidar()
        robot.clicks = robot.node.create_publisher(PointStamped, "/clicked_point", RELIABLE)
        robot.start("topic:=/lidar", dense_qos=None)
        robot.subscriptions += [
            robot.node.create_subscription(PointCloud2, "/pcc/object", robot.clouds.append, 10),
            robot.node.create_subscription(Marker, "/pcc/object_box", robot.markers.append, 10),
        ]
        robot.until_connected(robot.driver)
        robot.before_any_scan = robot.call(position=Point(x=12.0, y=-3.0))
        yield robot


def drive(robot, scans):
    expected = len(robot.poses) + len(scans)
    for index, scan in enumerate(scans):
        robot.driver.publish(message_of(scan, index))
    robot.until(lambda: len(robot.poses) == expected)


@pytest.fixture
def car(robot, scans):
    """Drive some way, and return the points of a parked car in the last scan."""
    drive(robot, scans)
    x, y, z = scans[-1].points.T
    parked = scans[-1].points[(x > 5) & (abs(abs(y) - 4.3) < 1) & (abs(z + 1.1) < 0.2)]
    return cut_object(scans[-1], parked[parked[:, 0].argmin()]).points


def point(position):
    return Point(**dict(zip("xyz", map(float, position), strict=True)))


def box_of(response):
    pose = matrix(response.box_pose.position, response.box_pose.orientation)
    return Box(pose[:3, 3], xyz(response.box_size), pose[:3, :3])


def assert_completes(cloud, measured):
    rows = rows_of(cloud)
    assert len(rows) == 8192
    np.testing.assert_allclose(rows[: len(measured), :3], measured, atol=1e-4)
    assert np.linalg.norm(rows[:, :3].mean(axis=0) - measured.mean(axis=0)) < 3


def test_a_partial_cloud_comes_back_whole_and_is_published_with_its_box(robot):
    response = robot.call(partial=PARTIAL, category="car")
    assert response.success, response.message
    assert response.completed.header == PARTIAL.header
    assert_completes(response.completed, CORNER.points)
    rows = rows_of(response.completed)
    np.testing.assert_array_equal(rows[:500, :4], np.c_[CORNER.points, CORNER.intensity])
    assert box_of(response).holds(rows[:, :3], 0.1).mean() > 0.95

    robot.until(lambda: response.completed in robot.clouds)
    robot.until(lambda: robot.markers and robot.markers[-1].pose == response.box_pose)
    marker = robot.markers[-1]
    assert (marker.header, len(marker.points)) == (PARTIAL.header, 24)
    np.testing.assert_allclose(np.ptp(list(map(xyz, marker.points)), 0), xyz(response.box_size))


def test_a_box_and_a_number_of_points_are_followed(robot):
    response = robot.call(
        partial=PARTIAL,
        box_pose=Pose(position=point((12, -3, -0.9)), orientation=Quaternion(z=1.0, w=1.0)),
        box_size=Vector3(x=1.9, y=4.2, z=1.5),
        num_points=2000,
    )
    assert response.completed.width == 2000, response.message
    box = Box((12, -3, -0.9), (4.2, 1.9, 1.5), np.eye(3))
    assert box.holds(rows_of(response.completed)[:, :3], 0.3).mean() > 0.95


def test_an_optical_frame_gives_the_same_object_with_y_down(robot):
    x, y, z = CORNER.points.T
    optical = message_of(Scan.from_points(np.c_[-y, -z, x]), frame="camera_optical_frame")
    response = robot.call(partial=optical)
    x, y, z = rows_of(robot.call(partial=PARTIAL).completed).T[:3]
    np.testing.assert_allclose(rows_of(response.completed)[:, :3], np.c_[-y, -z, x], atol=1e-4)
    np.testing.assert_allclose(box_of(response).rotation[:, 2], (0, -1, 0), atol=1e-6)


def test_a_position_is_cut_out_of_the_latest_scan(robot, car):
    response = robot.call(position=point(car.mean(axis=0) * (1, 1, 0)))
    assert response.completed.header == message_of(CORNER, 5).header, response.message
    assert_completes(response.completed, car)


def test_a_box_alone_says_where_the_object_is(robot, car):
    box = Box.around(car)
    pose, size = box_messages(Box(box.centre, box.size + 0.1, box.rotation))
    response = robot.call(box_pose=pose, box_size=size)
    assert response.success, response.message
    assert box.holds(rows_of(response.completed)[:, :3], 0.3).mean() > 0.95


def test_a_click_in_the_odometry_frame_is_answered_in_it(robot, car):
    pose = robot.poses[-1].pose.pose
    car = transform(matrix(pose.position, pose.orientation), car)
    robot.clicks.publish(PointStamped(header=Header(frame_id="pcc_odom"), point=point(car[0])))
    robot.until(lambda: robot.clouds and robot.clouds[-1].header.frame_id == "pcc_odom")
    assert_completes(robot.clouds[-1], car)


def test_a_click_in_another_frame_needs_its_transform(robot, car):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = turn(2.0), (40, -7, 1.7)
    car = transform(pose, car)
    click = PointStamped(header=Header(frame_id="map"), point=point(car[0]))
    robot.clicks.publish(click)
    robot.until_logged("clicked point: frame: TF does not connect 'map' to 'velodyne'")

    link = transform_message(click.header, "velodyne", np.linalg.inv(pose))
    robot.node.create_publisher(TFMessage, "/tf_static", STATIC).publish(link)
    in_map = PointCloud2(header=click.header)
    robot.until(lambda: "TF" not in robot.call(partial=in_map, position=click.point).message)
    robot.until(lambda: robot.clouds and robot.clouds[-1].header.frame_id == "map")
    robot.clouds.clear()
    robot.clicks.publish(click)
    robot.until(lambda: robot.clouds)
    assert_completes(robot.clouds[-1], car)


def test_each_failure_says_which(robot, scans):
    drive(robot, scans[:1])
    broken, invalid = message_of(CORNER), message_of(CORNER)
    broken.width += 1
    np.frombuffer(invalid.data, "<f4")[:] = np.nan
    size = Vector3(x=4.0, y=2.0, z=1.5)
    no_turn = Pose(orientation=Quaternion(w=0.0))
    for reason, response in (
        ("no scan yet", robot.before_any_scan),
        ("no points", robot.call()),
        ("partial: no valid points", robot.call(partial=invalid)),
        ("partial: data", robot.call(partial=broken)),
        ("nothing at that position", robot.call(position=Point(x=10.0))),
        ("position: expected finite", robot.call(position=Point(x=np.nan))),
        ("category", robot.call(partial=PARTIAL, category="dragon")),
        ("scene", robot.call(partial=message_of(scans[0]))),
        ("num_points", robot.call(partial=PARTIAL, num_points=2**32 - 1)),
        ("box size", robot.call(partial=PARTIAL, box_size=Vector3(x=4.0))),
        ("box: the quaternion", robot.call(partial=PARTIAL, box_pose=no_turn, box_size=size)),
        ("box", robot.call(partial=PARTIAL, box_size=size)),
    ):
        assert not response.success
        assert reason in response.message
        assert response.completed.width == 0


def test_scans_pass_while_calls_wait_and_every_call_is_answered(robot, scans):
    child = robot.child("object")
    os.kill(child, signal.SIGSTOP)
    try:
        calls = [robot.ask(partial=PARTIAL, num_points=count) for count in (1000, 2000)]
        calls += [robot.ask(partial=PARTIAL, category="dragon") for _ in range(MAX_WAITING - 2)]
        assert "busy" in robot.call(partial=PARTIAL).message
        drive(robot, scans)
        assert not any(call.done() for call in calls)
    finally:
        os.kill(child, signal.SIGCONT)
    widths = [robot.answer(call).completed.width for call in calls]
    assert widths == [1000, 2000] + [0] * (MAX_WAITING - 2)


def test_a_process_that_dies_costs_one_call(robot):
    child = robot.child("object")
    os.kill(child, signal.SIGSTOP)
    call = robot.ask(partial=PARTIAL)
    robot.call()  # refused by the node itself, which has therefore passed the first call on
    os.kill(child, signal.SIGKILL)
    assert "died with status -9" in robot.answer(call).message
    assert robot.call(partial=PARTIAL).success


def test_neither_process_loads_open3d(robot):
    assert robot.call(partial=PARTIAL).success
    for pid in (robot.process.pid, robot.child("object")):
        assert "open3d" not in Path(f"/proc/{pid}/maps").read_text()


def test_the_example_prints_a_box(robot):
    for package in ("sensor_msgs_py", "tf_transformations"):
        pytest.importorskip(package, reason=f"needs ROS 2's {package}, which PyPI does not have")
    example = Path(__file__).parents[1] / "examples" / "complete_object.py"
    printed = subprocess.check_output([sys.executable, example], text=True, timeout=PATIENCE)
    assert "780 points in, 8192 out" in printed
    assert "yaw" in printed
