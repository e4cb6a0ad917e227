"""Publishes recorded scans at the pace at which they were recorded."""

import time
from collections.abc import Iterable

from builtin_interfaces.msg import Time
from rclpy.duration import Duration
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from ros_pcc.errors import blamed_on
from ros_pcc.io.kitti import PERIOD
from ros_pcc.io.pointcloud2 import as_rows
from ros_pcc.io.recording import Entry
from ros_pcc.ros.messages import cloud_message
from ros_pcc.ros.qos import QUEUE
from ros_pcc.scan import Scan

SETTLE_SECONDS = 1.5  # after the first subscriber, for the others and for the way back
DELIVERY_SECONDS = 10
NAP_SECONDS = 0.05


class Player(Node):
    def __init__(self, topic: str, clock: bool) -> None:
        super().__init__("pcc_player")
        with blamed_on("topic", InvalidTopicNameException):
            self.clouds = self.create_publisher(PointCloud2, topic, QUEUE)
        self.ticks = self.create_publisher(Clock, "/clock", 1) if clock else None

    def wait_for_subscriber(self, seconds: float) -> None:
        """Hold the first scans back, or a node that is still starting would miss them."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            if self.clouds.get_subscription_count():
                time.sleep(SETTLE_SECONDS)
                return
            time.sleep(NAP_SECONDS)

    def play(self, scans: Iterable[tuple[Entry, Scan]], rate: float) -> None:
        start: float | None = None
        for entry, scan in scans:
            seconds, nanoseconds = divmod(entry.stamp, 10**9)
            header = Header(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=entry.frame_id)
            message = cloud_message(header, *as_rows(scan))
            due = entry.recorded / 1e9 / rate
            start = time.monotonic() - due if start is None else start
            time.sleep(max(start + due - time.monotonic(), 0))
            if self.ticks:
                self.ticks.publish(Clock(clock=header.stamp))
            self.clouds.publish(message)
        time.sleep(PERIOD / 1e9 / rate)  # before a loop starts again
        self.clouds.wait_for_all_acked(Duration(seconds=DELIVERY_SECONDS))
