"""Finds the input topic, and subscribes with a QoS that matches its publishers."""

from collections.abc import Callable

from rclpy.clock import Clock, ClockType
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from rclpy.validate_topic_name import validate_topic_name
from sensor_msgs.msg import PointCloud2

from ros_pcc.errors import InputError, blamed_on

CLOUD = "sensor_msgs/msg/PointCloud2"
OUTPUTS = ("/pcc/dense", "/pcc/input")  # of this node, or of one in another namespace
QUEUE = 100  # scans that may wait for odometry
LOOK_SECONDS = 0.1
SETTLE_LOOKS = 3  # a driver's topics appear one by one; choosing at the first would be a guess


class CloudInput:
    """Hands each cloud on `topic` to `callback`. With no `topic`, takes the only one on offer."""

    def __init__(
        self, node: Node, topic: str, own: list[str], callback: Callable[[PointCloud2], None]
    ) -> None:
        self.node, self.own, self.callback = node, own, callback
        if topic:
            with blamed_on("topic", InvalidTopicNameException):
                validate_topic_name(topic)
        self.wanted = self.topic = topic and node.resolve_topic_name(topic)
        if self.wanted in own:
            raise InputError(f"topic: {topic} is this node's own output")
        self.subscription: Subscription | None = None
        self.recent: list[list[str]] = []
        self.status = ""
        # A steady clock: simulated time stands still until a bag plays.
        node.create_timer(LOOK_SECONDS, self.look, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def look(self) -> None:
        publishers = self.topic and self.node.get_publishers_info_by_topic(self.topic)
        offers = {p.qos_profile.reliability for p in publishers or [] if p.topic_type == CLOUD}
        if offers:
            # Best effort loses most large clouds, but a best-effort driver serves nothing else.
            all_reliable = offers == {ReliabilityPolicy.RELIABLE}
            self.subscribe(
                ReliabilityPolicy.RELIABLE if all_reliable else ReliabilityPolicy.BEST_EFFORT
            )
            return
        candidates = self.candidates()
        self.recent = [*self.recent[1 - SETTLE_LOOKS :], candidates]
        listed = ", ".join(candidates) or "none"
        if self.subscription and (self.wanted or not candidates):
            return  # the publisher has left, and may come back
        if self.wanted:
            self.report(f"waiting for a PointCloud2 publisher on {self.wanted}; on offer: {listed}")
        elif len(candidates) > 1:
            self.report(f"several PointCloud2 topics: {listed}; set `topic` to one", warn=True)
        elif not candidates:
            self.report("waiting for a PointCloud2 topic")
        elif self.recent.count(candidates) == SETTLE_LOOKS:
            self.topic = candidates[0]
            self.look()

    def candidates(self) -> list[str]:
        return sorted(
            name
            for name, types in self.node.get_topic_names_and_types()
            if CLOUD in types
            and name not in self.own
            and not name.endswith(OUTPUTS)
            and any(p.topic_type == CLOUD for p in self.node.get_publishers_info_by_topic(name))
        )

    def subscribe(self, reliability: ReliabilityPolicy) -> None:
        if old := self.subscription:
            if (old.topic_name, old.qos_profile.reliability) == (self.topic, reliability):
                return
            self.node.destroy_subscription(old)
        qos = QoSProfile(depth=QUEUE, reliability=reliability)
        self.subscription = self.node.create_subscription(
            PointCloud2, self.topic, self.callback, qos
        )
        self.report(f"reading {self.topic} ({reliability.short_key})")

    def report(self, status: str, warn: bool = False) -> None:
        if status == self.status:
            return
        self.status = status
        if warn:
            self.node.get_logger().warning(status)
        else:
            self.node.get_logger().info(status)
