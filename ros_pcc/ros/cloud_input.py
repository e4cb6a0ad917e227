"""Finds the input topic, and subscribes with a QoS that matches its publishers."""

import time
from collections.abc import Callable

from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription
from rclpy.topic_endpoint_info import TopicEndpointInfo
from rclpy.validate_topic_name import validate_topic_name
from sensor_msgs.msg import PointCloud2

from ros_pcc.errors import InputError, blamed_on
from ros_pcc.io.pointcloud2 import CLOUD, livox_hint
from ros_pcc.ros.health import OK, STEADY, WARN, Health
from ros_pcc.ros.qos import matching_qos, subscription

OUTPUTS = ("/pcc/dense", "/pcc/input", "/pcc/object")  # of this node, or of another
REMAPPED = "points"  # the input's name in a remapping rule
LOOK_SECONDS = 0.1
DISCOVERY_SECONDS = 3.3  # a node that was there first may take 3 s to be found
SILENCE_SECONDS = 5
SETTLE_LOOKS = 3  # a driver's topics appear one by one; choosing at the first would be a guess


class CloudInput:
    """Hands each cloud on `topic` to `callback`. With no `topic`, takes the only one on offer."""

    def __init__(
        self,
        node: Node,
        topic: str,
        own: list[str],
        callback: Callable[[PointCloud2], None],
        health: Health,
        joined: float,
    ) -> None:
        """`own` are the node's outputs, and `joined` is the monotonic time of its creation."""
        self.all_known_at, self.heard = joined + DISCOVERY_SECONDS, joined
        self.node, self.own, self.callback, self.health = node, own, callback, health
        self.setting, self.topic = topic, self.resolved(topic)
        self.subscribed: tuple[Subscription, QoSProfile] | None = None  # and what was asked for
        self.recent: list[list[str]] = []
        node.create_timer(LOOK_SECONDS, self.look, clock=STEADY)

    def resolved(self, setting: str) -> str:
        name = setting or REMAPPED
        with blamed_on("topic", InvalidTopicNameException, ValueError, RuntimeError):
            validate_topic_name(name)
            topic = self.node.resolve_topic_name(name)
        if topic in self.own:
            raise InputError(f"topic: {name} is this node's own output")
        is_remapped = topic != self.node.resolve_topic_name(name, only_expand=True)
        return topic if setting or is_remapped else ""

    def switch_to(self, setting: str) -> bool:
        """Take up a new setting, and say whether a subscription has ended for it."""
        if setting == self.setting:
            return False
        before, self.topic, self.setting = self.topic, self.resolved(setting), setting
        return self.topic != before and self.unsubscribe()

    def look(self) -> None:
        if not self.topic:
            self.choose()
        if not self.topic:
            return
        if offers := [publisher.qos_profile for publisher in self.publishers(self.topic)]:
            self.subscribe(matching_qos(offers))
        if not self.subscribed:
            self.report(f"waiting for a PointCloud2 publisher on {self.topic}; {self.on_offer()}")
        elif time.monotonic() - self.heard > SILENCE_SECONDS:
            silence = f"no clouds on {self.topic} for {SILENCE_SECONDS} s"
            self.report(f"{silence}; {self.on_offer()}", warn=True)
        else:
            reliability = self.subscribed[0].qos_profile.reliability.short_key
            self.report(f"reading {self.topic} ({reliability})", level=OK)

    def choose(self) -> None:
        """Take the only topic on offer, for good: a driver that restarts is waited for."""
        candidates, namespace = self.candidates(), self.node.get_namespace() + "/"
        candidates = [name for name in candidates if name.startswith(namespace)] or candidates
        self.recent = [*self.recent[1 - SETTLE_LOOKS :], candidates]
        if len(candidates) > 1:
            listed = ", ".join(candidates)
            self.report(f"several PointCloud2 topics: {listed}; set `topic` to one", warn=True)
        elif not candidates:
            self.report(f"waiting for a PointCloud2 topic; {self.on_offer()}")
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

    def on_offer(self) -> str:
        types = (kind for _, kinds in self.node.get_topic_names_and_types() for kind in kinds)
        return f"on offer: {', '.join(self.candidates()) or 'none'}{livox_hint(types)}"

    def subscribe(self, qos: QoSProfile) -> None:
        if not self.subscribed or self.subscribed[1] != qos:
            self.unsubscribe()
            self.heard = time.monotonic()
            self.subscribed = subscription(self.node, PointCloud2, self.topic, self.hear, qos), qos

    def unsubscribe(self) -> bool:
        subscribed, self.subscribed = self.subscribed, None
        return subscribed is not None and self.node.destroy_subscription(subscribed[0])

    def hear(self, message: PointCloud2) -> None:
        self.health.count("received scans")
        self.callback(message)
        self.heard = time.monotonic()

    def report(self, status: str, warn: bool = False, level: bytes = WARN) -> None:
        if self.health.input == (level, status):
            return
        self.health.input = level, status
        if warn:
            self.node.get_logger().warning(status)
        else:
            self.node.get_logger().info(status)
