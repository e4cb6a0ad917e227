"""Drives the real node, in a process of its own, over real DDS."""

import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import rclpy
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from ros_pcc.io.pointcloud2 import as_rows
from ros_pcc.ros.messages import cloud_message
from ros_pcc.srv import CompleteObject

PATIENCE = 120  # seconds; only a failure waits this long
RELIABLE = QoSProfile(depth=100)


class Robot:
    """The rest of the system: it starts the node, publishes to it and listens."""

    def __init__(self, cleanup, log):
        self.cleanup, self.log = cleanup, log
        self.node = rclpy.create_node("robot")
        cleanup.callback(self.node.destroy_node)
        self.dense, self.poses, self.transforms = [], [], []
        self.report = {}

    def listen(self, namespace="", dense_qos=RELIABLE):
        self.subscriptions = [
            self.node.create_subscription(kind, topic, received.append, qos)
            for kind, topic, received, qos in (
                (PointCloud2, f"{namespace}/pcc/dense", self.dense, dense_qos),
                (Odometry, f"{namespace}/pcc/odometry", self.poses, RELIABLE),
                (TFMessage, "/tf", self.transforms, RELIABLE),
            )
            if qos
        ]
        self.client = self.node.create_client(
            CompleteObject, f"{namespace}/complete_object", qos_profile=QoSProfile(depth=200)
        )
        self.name = f"{namespace}/completion_node"
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self.on_report, RELIABLE)

    def start(self, *parameters, namespace="", dense_qos=RELIABLE, more=()):
        self.listen(namespace, dense_qos)
        command = [sys.executable, "-m", "ros_pcc.ros.main", "--ros-args", *more]
        command += ["-r", f"__ns:={namespace or '/'}"]
        self.run(command + [word for parameter in parameters for word in ("-p", parameter)])

    def run(self, command):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
        self.cleanup.enter_context(self.process)
        self.cleanup.callback(self.process.send_signal, signal.SIGINT)

    def on_report(self, message):
        for status in message.status:
            if f"/{status.name}".startswith(self.name):
                values = {pair.key: pair.value for pair in status.values}
                self.report = values | {"level": status.level, "message": status.message}

    def request(self, kind, service, **fields):
        client = self.node.create_client(kind, service)
        self.until(client.service_is_ready)
        return self.answer(client.call_async(kind.Request(**fields)))

    def set(self, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        service = f"{self.name}/set_parameters"
        return self.request(SetParameters, service, parameters=parameters).results[0]

    def complete(self, lidar, message):
        """Publish a scan, and return its pose and its dense cloud."""
        poses, clouds = len(self.poses), len(self.dense)
        lidar.publish(message)
        self.until(lambda: len(self.poses) > poses and len(self.dense) > clouds)
        return pose_of(self.poses[-1]), rows_of(self.dense[-1])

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

    def ask(self, **request):
        """Call the service, and return the future."""
        self.until(self.client.service_is_ready)
        return self.client.call_async(CompleteObject.Request(**request))

    def answer(self, future):
        self.until(future.done)
        return future.result()

    def call(self, **request):
        return self.answer(self.ask(**request))

    def child(self, name):
        children = (pid for pid, parent in living().items() if parent == self.process.pid)
        (child,) = (p for p in children if f"\0{name}\0" in Path(f"/proc/{p}/cmdline").read_text())
        return child


def living():
    """Return the parent of each process that has not ended."""
    parents = {}
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent = file.read_text().rpartition(")")[2].split()[:2]
            if state != "Z":
                parents[int(file.parent.name)] = int(parent)
    return parents


def message_of(scan, index=0, frame="velodyne"):
    header = Header(stamp=Time(sec=7 + index // 10, nanosec=index % 10 * 10**8), frame_id=frame)
    return cloud_message(header, *as_rows(scan))


def rows_of(message):
    fields = [(field.name, field.offset, field.datatype) for field in message.fields]
    names = ["x", "y", "z", "intensity", "confidence"]
    assert fields == [(name, 4 * index, 7) for index, name in enumerate(names)]
    return np.frombuffer(message.data, "<f4").reshape(message.width, 5)


def remembered_in(rows):
    return rows[rows[:, 4] == np.float32(0.99)]


def pose_of(odometry):
    return matrix(odometry.pose.pose.position, odometry.pose.pose.orientation)


def matrix(position, turn):
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()
    pose[:3, 3] = position.x, position.y, position.z
    return pose
