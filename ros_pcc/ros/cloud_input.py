"""Finds the input topic, and subscribes with a QoS that matches its publishers."""

import time
from collections.abc import Callable

from rclpy.clock import Clock, ClockType
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from rclpy.topic_endpoint_info import TopicEndpointInfo
from rclpy.validate_topic_name import validate_topic_name
from sensor_msgs.msg import PointCloud2

from ros_pcc.errors import InputError, blamed_on
from ros_pcc.io.pointcloud2 import CLOUD

OUTPUTS = ("/pcc/dense", "/pcc/input", "/pcc/object")  # of this node, or of another
QUEUE = 100  # scans that may wait for odometry
LOOK_SECONDS = 0.1
DISCOVERY_SECONDS = 3.3  # a node that was there first may take 3 s to be found
SETTLE_LOOKS = 3  # a driver's topics appear one by one; choosing at the first would be a guess


def matching_qos(offers: list[QoSProfile]) -> QoSProfile:
    """Ask for the most that all publishers offer. Best effort loses most large clouds."""
    qos = QoSProfile(depth=QUEUE, reliability=ReliabilityPolicy.BEST_EFFORT)
    if all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers):
        qos.reliability = ReliabilityPolicy.RELIABLE
    if all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
        qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
    return qos


class CloudInput:
    """Hands each cloud on `topic` to `callback`. With no `topic`, takes the only one on offer."""

    def __init__(
        self,
        node: Node,
        topic: str,
        own: list[str],
        callback: Callable[[PointCloud2], None],
        joined: float,
    ) -> None:
        """`own` are the node's outputs, and `joined` is the monotonic time of its creation."""
        self.all_known_at = joined + DISCOVERY_SECONDS
        self.node, self.own, self.callback = node, own, callback
        if topic:
            with blamed_on("topic", InvalidTopicNameException):
                validate_topic_name(topic)
        self.topic = topic and node.resolve_topic_name(topic)
        if self.topic in own:
            raise InputError(f"topic: {topic} is this node's own output")
        self.subscription: Subscription | None = None
        self.recent: list[list[str]] = []
        self.status = ""
        # A steady clock: simulated time stands still until a bag plays.
        node.create_timer(LOOK_SECONDS, self.look, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def look(self) -> None:
        if not self.topic:
            self.choose()
        if not self.topic:
            return
        offers = [publisher.qos_profile for publisher in self.publishers(self.topic)]
        if offers:
            self.subscribe(matching_qos(offers))
        elif not self.subscription:
            listed = ", ".join(self.candidates()) or "none"
            self.report(f"waiting for a PointCloud2 publisher on {self.topic}; on offer: {listed}")

    def choose(self) -> None:
        """Take the only topic on offer, for good: a driver that restarts is waited for."""
        candidates = self.candidates()
        self.recent = [*self.recent[1 - SETTLE_LOOKS :], candidates]
        if len(candidates) > 1:
            listed = ", ".join(candidates)
            self.report(f"several PointCloud2 topics: {listed}; set `topic` to one", warn=True)
        elif not candidates:
            self.report("waiting for a PointCloud2 topic")
        elif self.recent.count(candidates) == SETTLE_LOOKS and time.monotonic() > self.all_known_at:
            self.topic = candidates[0]

    def publishers(self, topic: str) -> list[TopicEndpointInfo]:
        return [p for p in self.node.get_publishers_info_by_topic(topic) if p.topic_type == CLOUD]

    def candidates(self) -> list[str]:
        return sorted(
            name
            for name, types in self.node.get_topic_names_and_types()
            if CLOUD in types
            and name not in self.own
            and not name.endswith(OUTPUTS)
            and self.publishers(name)
        )

    def subscribe(self, qos: QoSProfile) -> None:
        if self.subscription:
            if self.subscription.qos_profile == qos:
                return
            self.node.destroy_subscription(self.subscription)
        self.subscription = self.node.create_subscription(
            PointCloud2, self.topic, self.callback, qos
        )
        self.report(f"reading {self.topic} ({qos.reliability.short_key})")

    def report(self, status: str, warn: bool = False) -> None:
        if status == self.status:
            return
        self.status = status
        if warn:
            self.node.get_logger().warning(status)
        else:
            self.node.get_logger().info(status)
