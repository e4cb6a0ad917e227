"""The real node, in a process of its own, over real DDS."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image
from promises import assert_promises

pytest.importorskip("rclpy", reason="needs ROS 2")
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from robot import PATIENCE, RELIABLE, living, matrix, message_of, pose_of, rows_of
from sensor_msgs.msg import PointCloud2

from ros_pcc.io.cloud_files import read_scan
from ros_pcc.io.kitti import Drive
from ros_pcc.io.pointcloud2 import stamp_of
from ros_pcc.ros.demo import running
from ros_pcc.scan import Scan


def test_a_real_drive_at_10_hz(robot, kitti):
    robot.start()
    with running("ros_pcc.cli", "play", str(kitti), f"--wait={PATIENCE}") as player:
        robot.until(lambda: len(robot.poses) == 51)
        robot.until(lambda: robot.dense and stamp_of(robot.dense[-1]) == 5 * 10**9)
        assert player.wait(PATIENCE) == 0
    drive = Drive.open(kitti)
    assert [stamp_of(pose) for pose in robot.poses] == [n * 10**8 for n in range(51)]
    end, true_end = pose_of(robot.poses[-1])[:3, 3], drive.poses[-1, :3, 3]
    assert np.linalg.norm(end - true_end) < 0.02 * np.linalg.norm(true_end)
    assert len(robot.dense) >= 2
    assert robot.dense[-1].width > 300_000
    assert_promises(rows_of(robot.dense[-1]), read_scan(drive.scans[-1]))


def test_a_burst_gives_every_pose_and_the_newest_cloud(robot, scans):
    lidar = robot.lidar()
    robot.start("preset:=paper")
    robot.until_connected(lidar)
    sent = [message_of(scan, index) for index, scan in enumerate(scans)]
    for message in sent:
        lidar.publish(message)
    robot.until(lambda: len(robot.poses) == len(robot.transforms) == len(sent))
    robot.until(lambda: robot.dense and robot.dense[-1].header == sent[-1].header)
    assert_promises(rows_of(robot.dense[-1]), scans[-1])

    rows = rows_of(robot.dense[-1])
    remembered = rows[rows[:, 4] == np.float32(0.99), 3]
    only_third = np.setdiff1d(scans[2].intensity, [*scans[0].intensity, *scans[1].intensity])
    assert np.isin(remembered, only_third).sum() > 500  # whether it was completed or skipped

    odometry, (link,) = robot.poses[-1], robot.transforms[-1].transforms
    assert (odometry.header.frame_id, odometry.child_frame_id) == ("pcc_odom", "velodyne")
    assert (link.header, link.child_frame_id) == (sent[-1].header, "pcc_odom")  # the sensor's child
    inverse = matrix(link.transform.translation, link.transform.rotation)
    np.testing.assert_allclose(inverse @ pose_of(odometry), np.eye(4), atol=1e-9)
    assert pose_of(odometry)[0, 3] == pytest.approx(4, abs=0.6)

    robot.process.terminate()
    assert robot.process.wait(PATIENCE) == 0
    assert "Traceback" not in robot.log.read_text()


def test_14_mb_pass_from_a_best_effort_driver_to_a_best_effort_subscriber(robot, scans):
    lidar = robot.lidar(qos=qos_profile_sensor_data)
    robot.start("preset:=fast", dense_qos=qos_profile_sensor_data)
    robot.until_connected(lidar)
    large = Scan.from_points(np.resize(scans[0].points, (900_000, 3)))
    lidar.publish(message_of(large))
    robot.until(lambda: robot.dense)
    assert len(robot.dense[0].data) > 14e6
    assert "reading /lidar (best_effort)" in robot.log.read_text()


def test_several_topics_are_named_and_none_is_taken_until_one_is_left(robot):
    front, rear = robot.lidar("/front"), robot.lidar("/rear")
    robot.lidar("/left/pcc/object")
    robot.node.create_subscription(PointCloud2, "/nobody_publishes", lambda _: None, 1)
    robot.start()
    robot.until_logged("several PointCloud2 topics: /front, /rear;")
    assert front.get_subscription_count() == rear.get_subscription_count() == 0
    robot.node.destroy_publisher(front)
    robot.until_logged("reading /rear (reliable)")


def test_a_driver_that_restarts_latched_is_waited_for(robot, scans):
    lidar = robot.lidar()
    robot.start("max_range:=15")
    robot.until_connected(lidar)
    other = robot.lidar("/map")
    robot.node.destroy_publisher(lidar)
    time.sleep(1)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    robot.lidar(qos=latched).publish(message_of(scans[0]))
    robot.until(lambda: robot.poses)
    assert other.get_subscription_count() == 0


def test_a_slow_replay_ends_on_sigterm(robot, street):
    received = []
    robot.node.create_subscription(PointCloud2, "/points", received.append, RELIABLE)
    with running("ros_pcc.cli", "play", str(street), "--rate=0.001") as robot.process:
        robot.until(lambda: received)
        robot.process.terminate()
        assert robot.process.wait(60) == 0  # the next scan is due in 100 s


def test_a_named_topic_in_a_namespace_survives_a_broken_message(robot, scans):
    other, lidar = robot.lidar("/other"), robot.lidar("/left/points")
    robot.start("topic:=points", "max_range:=15", "use_sim_time:=true", namespace="/left")
    robot.until_connected(lidar)
    broken = message_of(scans[0])
    broken.fields = broken.fields[1:]
    lidar.publish(broken)
    robot.until_logged("/left/points: field x")
    lidar.publish(message_of(scans[0]))
    robot.until(lambda: robot.dense and robot.poses)
    assert robot.poses[0].header.frame_id == "left/pcc_odom"
    assert other.get_subscription_count() == 0

    lidar.publish(message_of(scans[3], 1, frame="another"))
    robot.until(lambda: len(robot.poses) == 2)
    np.testing.assert_array_equal(pose_of(robot.poses[1]), np.eye(4))


@pytest.mark.parametrize(
    ("parameter", "line"),
    [
        ("weights:=nowhere", "nowhere: no such weights file"),
        ("object_weights:=nowhere", "nowhere: no such weights file"),
        ("seed:=many", "seed: expected int"),
        ("max_range:=201", "max_range: expected 0.0 to 200.0, got 201"),
        ("max_rnage:=20", "max_rnage: no such parameter; did you mean max_range?"),
        ("device:=cuda:63", "device: cuda:63 was asked for"),
        ("use_sim_time:=1", "use_sim_time"),
        ("topic:=a b", "topic: "),
        ("topic:=pcc/dense", "own output"),
    ],
)
def test_a_bad_parameter_stops_the_node_with_one_line(robot, parameter, line):
    robot.start(parameter)
    assert robot.process.wait(PATIENCE) == 1
    (logged,) = robot.log.read_text().splitlines()
    assert line in logged


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_both_children_end_with_the_node_in_the_middle_of_calls(robot, ending):
    robot.start()
    partial = message_of(Scan.from_points(np.random.default_rng(0).random((500, 3))))
    calls = [robot.ask(partial=partial) for _ in range(20)]
    assert robot.answer(calls[0]).success
    children = {robot.child("object"), robot.child("odometry")}
    os.killpg(robot.process.pid, ending)  # to the whole group, as Ctrl-C is
    assert robot.process.wait(PATIENCE) == (-ending if ending == signal.SIGKILL else 0)
    deadline = time.monotonic() + PATIENCE
    while children & living().keys():
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert "Traceback" not in robot.log.read_text()


def test_an_odometry_process_that_dies_is_replaced_on_a_new_track(robot, scans):
    lidar = robot.lidar()
    robot.start("max_range:=15")
    robot.until_connected(lidar)
    lidar.publish(message_of(scans[0]))
    robot.until(lambda: robot.dense)
    os.kill(child := robot.child("odometry"), signal.SIGKILL)
    robot.until(lambda: child not in living())
    lidar.publish(message_of(scans[3], 1))
    robot.until(lambda: len(robot.dense) == 2)
    assert "odometry starts anew" in robot.log.read_text()
    assert not (rows_of(robot.dense[1])[:, 4] == np.float32(0.99)).any()


def test_nothing_is_completed_until_somebody_subscribes(robot, scans):
    lidar = robot.lidar()
    robot.start("max_range:=15", dense_qos=None)
    robot.until_connected(lidar)
    first = Scan.from_points(scans[0].points, np.full(len(scans[0].points), 777))
    lidar.publish(message_of(first))
    robot.until(lambda: robot.poses)
    robot.until(lambda: robot.report.get("registered scans") == "1")  # its callback has ended
    dense = robot.node.create_subscription(PointCloud2, "/pcc/dense", robot.dense.append, RELIABLE)
    robot.subscriptions.append(dense)
    robot.until_connected(lidar)
    lidar.publish(message_of(scans[1], 1))
    robot.until(lambda: robot.dense)
    assert 777 not in rows_of(robot.dense[0])[:, 3]  # completing it would have remembered it


def test_the_demo_draws_a_denser_picture(street, tmp_path):
    command = [sys.executable, "-m", "ros_pcc.cli", "demo", street, "-o", tmp_path / "a b.png"]
    assert "6 scans, 6 poses" in subprocess.check_output(command, text=True, timeout=PATIENCE)
    before, after = np.array_split(np.array(Image.open(tmp_path / "a b.png").convert("L")), 2, 1)
    assert (after > 25).mean() > 1.5 * (before > 25).mean() > 0.05
