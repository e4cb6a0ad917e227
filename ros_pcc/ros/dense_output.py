"""Completes the newest scan in a thread of its own, while somebody wants it."""

from __future__ import annotations

import time
from collections import deque
from typing import TYPE_CHECKING

from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from ros_pcc.errors import cause_of
from ros_pcc.odometry import Registration
from ros_pcc.ros.health import Health
from ros_pcc.ros.messages import cloud_message
from ros_pcc.ros.newest import NewestWorker
from ros_pcc.ros.qos import publisher
from ros_pcc.scan import DENSE_FIELDS

if TYPE_CHECKING:
    from ros_pcc.pipeline import Pipeline

REMEMBER_EVERY = 3  # of the scans that completion skips; all of them would slow it by too much
MOST_REMEMBERED = 4  # between two completions


class DenseOutput:
    def __init__(self, node: Node, pipeline: Pipeline, health: Health) -> None:
        self.pipeline, self.health = pipeline, health
        self.config = pipeline.config  # may be replaced: the next completion takes it up
        self.clouds = publisher(node, PointCloud2, "pcc/dense", 2)
        self.recent: deque[tuple[int, Registration]] = deque(maxlen=MOST_REMEMBERED)
        self.scans = self.seen = 0  # how many have come, and the last that the memory has
        self.worker = NewestWorker(self.complete)

    def offer(self, header: Header, registration: Registration, arrived: float) -> None:
        self.scans += 1
        if self.scans % REMEMBER_EVERY == 0:
            self.recent.append((self.scans, registration))
        if self.clouds.get_subscription_count():
            replaced = self.worker.submit((header, self.scans, registration, arrived))
            self.health.count("skipped scans", replaced)

    def complete(self, job: tuple[Header, int, Registration, float]) -> None:
        header, number, registration, arrived = job
        try:
            self.pipeline.configure(self.config)
            emptied = self.pipeline.completer.contradictions
            self.remember_before(number)
            cloud = self.pipeline.complete(registration)
            self.clouds.publish(cloud_message(header, cloud, DENSE_FIELDS))
            self.health.completed(time.monotonic() - arrived)
            self.seen = number
            self.remember_before(self.scans)  # now, so that the next scan does not wait for it
            if self.pipeline.completer.contradictions > emptied:
                self.health.warn("restarts", "the memory starts anew: a scan contradicts it")
        except Exception as error:  # out of memory, say: the next scan may well succeed
            self.health.error("failed completions", f"completion failed: {cause_of(error)}")

    def remember_before(self, number: int) -> None:
        for earlier, skipped in self.recent.copy():
            if self.seen < earlier < number:
                self.seen = earlier
                self.pipeline.remember(skipped)
