"""Replays a recording through the node, each in a process of its own, and watches the output."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import rclpy
from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from tqdm import tqdm

from ros_pcc.errors import InputError
from ros_pcc.io.pointcloud2 import stamp_of
from ros_pcc.ros.qos import QUEUE
from ros_pcc.scan import DENSE_FIELDS

PATIENCE = 60.0  # seconds of silence from the node after which it is given up


def isolate() -> None:
    """Keep DDS on this machine and in a domain of its own, so that no robot hears the replay."""
    os.environ.pop("ROS_STATIC_PEERS", None)
    os.environ.pop("ROS_DISCOVERY_SERVER", None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ["ROS_DOMAIN_ID"] = str(215 + os.getpid() % 18)  # free of Linux's ephemeral ports


@contextmanager
def running(module: str, *arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen([sys.executable, "-m", module, *arguments]) as process:
        try:
            yield process
        finally:
            process.terminate()


class Watcher(Node):
    """Counts the node's output, and keeps the last dense cloud."""

    def __init__(self) -> None:
        super().__init__("pcc_watcher")
        self.pose_times: dict[int, float] = {}  # stamp -> time of arrival
        self.poses, self.last_stamp, self.heard = 0, 0, time.monotonic()
        self.delays: list[float] = []  # from a scan's pose to its dense cloud
        self.cloud: PointCloud2 | None = None
        self.create_subscription(Odometry, "/pcc/odometry", self.on_pose, QUEUE)
        self.create_subscription(PointCloud2, "/pcc/dense", self.on_cloud, 2)

    def on_pose(self, message: Odometry) -> None:
        self.poses, self.last_stamp, self.heard = (
            self.poses + 1,
            stamp_of(message),
            time.monotonic(),
        )
        self.pose_times[self.last_stamp] = self.heard

    def on_cloud(self, message: PointCloud2) -> None:
        self.cloud, self.heard = message, time.monotonic()
        self.delays.append(self.heard - self.pose_times.get(stamp_of(message), self.heard))

    def caught_up(self) -> bool:
        return self.cloud is not None and stamp_of(self.cloud) == self.last_stamp

    def rows(self) -> np.ndarray:
        if self.cloud is None:
            raise InputError("no dense cloud arrived; the lines above say why")
        return np.frombuffer(self.cloud.data, "<f4").reshape(-1, len(DENSE_FIELDS))


def replay(path: Path, topic: str, scans: int, parameters: Path) -> Watcher:
    """Play `path` into a node that reads the `parameters` file, until it has caught up."""
    watcher = Watcher()
    play = ("play", f"--topic={topic}", f"--wait={PATIENCE}", "--quiet", "--", str(path))
    with (
        running("ros_pcc.ros.main", "--ros-args", "--params-file", str(parameters)) as node,
        running("ros_pcc.cli", *play) as player,
        tqdm(desc="scans through the node", total=scans, delay=0.1) as progress,
    ):
        while node.poll() is None:
            rclpy.spin_once(watcher, timeout_sec=0.1)
            progress.set_postfix_str(f"{len(watcher.delays)} dense clouds", refresh=False)
            if watcher.poses > progress.n:
                progress.update(watcher.poses - progress.n)
            silence = time.monotonic() - watcher.heard
            finished = watcher.caught_up() and (watcher.poses == scans or silence > 2)
            hopeless = silence > (2 if player.poll() and not watcher.poses else PATIENCE)
            if player.poll() is not None and (finished or hopeless):
                break
    return watcher
