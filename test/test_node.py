"""The real node, in a process of its own, over real DDS."""

import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest
from PIL import Image
from promises import assert_promises
from scipy.spatial.transform import Rotation

pytest.importorskip("rclpy", reason="needs ROS 2")
import rclpy
from builtin_interfaces.msg import Time
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from ros_pcc.io.cloud_files import read_scan
from ros_pcc.io.kitti import Drive
from ros_pcc.io.pointcloud2 import as_rows, stamp_of
from ros_pcc.ros.demo import running
from ros_pcc.ros.messages import cloud_message
from ros_pcc.scan import Scan

PATIENCE = 120  # seconds; only a failure waits this long
RELIABLE = QoSProfile(depth=100)


class Robot:
    """The rest of the system: it starts the node, publishes to it and listens."""

    def __init__(self, cleanup, log):
        self.cleanup, self.log = cleanup, log
        self.node = rclpy.create_node("robot")
        cleanup.callback(self.node.destroy_node)
        self.dense, self.poses, self.transforms = [], [], []

    def start(self, *parameters, namespace="", dense_qos=RELIABLE):
        self.subscriptions = [
            self.node.create_subscription(kind, topic, received.append, qos)
            for kind, topic, received, qos in (
                (PointCloud2, f"{namespace}/pcc/dense", self.dense, dense_qos),
                (Odometry, f"{namespace}/pcc/odometry", self.poses, RELIABLE),
                (TFMessage, "/tf", self.transforms, RELIABLE),
            )
        ]
        command = [sys.executable, "-m", "ros_pcc.ros.node", "--ros-args"]
        command += ["-r", f"__ns:={namespace or '/'}"]
        command += [word for parameter in parameters for word in ("-p", parameter)]
        with self.log.open("w") as log:
            self.process = self.cleanup.enter_context(subprocess.Popen(command, stderr=log))
        self.cleanup.callback(self.process.terminate)

    def lidar(self, topic="/lidar", qos=RELIABLE):
        return self.node.create_publisher(PointCloud2, topic, qos)

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert self.process.poll() is None, self.log.read_text()
            assert time.monotonic() < deadline, self.log.read_text()
            rclpy.spin_once(self.node, timeout_sec=0.05)

    def until_logged(self, text):
        self.until(lambda: text in self.log.read_text())

    def until_connected(self, lidar):
        self.until(lidar.get_subscription_count)
        self.until(
            lambda: all(self.node.count_publishers(s.topic_name) for s in self.subscriptions)
        )
        time.sleep(0.5)  # a match is known to one side before the other


@pytest.fixture
def robot(ros, tmp_path):
    with ExitStack() as cleanup:
        yield Robot(cleanup, tmp_path / "log")


def message_of(scan, index=0, frame="velodyne"):
    header = Header(stamp=Time(sec=7, nanosec=index * 10**8), frame_id=frame)
    return cloud_message(header, *as_rows(scan))


def rows_of(message):
    fields = [(field.name, field.offset, field.datatype) for field in message.fields]
    names = ["x", "y", "z", "intensity", "confidence"]
    assert fields == [(name, 4 * index, 7) for index, name in enumerate(names)]
    return np.frombuffer(message.data, "<f4").reshape(message.width, 5)


def matrix(position, turn):
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()
    pose[:3, 3] = position.x, position.y, position.z
    return pose


def pose_of(odometry):
    return matrix(odometry.pose.pose.position, odometry.pose.pose.orientation)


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
        ("seed:=many", "seed: expected int"),
        ("topic:=a b", "topic: "),
        ("topic:=pcc/dense", "own output"),
    ],
)
def test_a_bad_parameter_stops_the_node_with_one_line(robot, parameter, line):
    robot.start(parameter)
    assert robot.process.wait(PATIENCE) == 1
    (logged,) = robot.log.read_text().splitlines()
    assert line in logged


def test_the_demo_draws_a_denser_picture(street, tmp_path):
    command = [sys.executable, "-m", "ros_pcc.cli", "demo", street, "-o", tmp_path / "a b.png"]
    assert "6 scans, 6 poses" in subprocess.check_output(command, text=True, timeout=PATIENCE)
    before, after = np.array_split(np.array(Image.open(tmp_path / "a b.png").convert("L")), 2, 1)
    assert (after > 25).mean() > 1.5 * (before > 25).mean() > 0.05
