"""Each topic's QoS, and the `qos_overrides` parameters that change it."""

from collections.abc import Callable
from copy import copy
from typing import Any

from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSPolicyKind, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions
from rclpy.subscription import Subscription

from ros_pcc.errors import blamed_on
from ros_pcc.ros.parameters import POLICIES, given

QUEUE = 100  # scans that may wait for odometry
KINDS = {name: QoSPolicyKind[name.upper()] for name in POLICIES}


def matching_qos(offers: list[QoSProfile]) -> QoSProfile:
    """Ask for the most that all publishers offer. Best effort loses most large clouds."""
    qos = QoSProfile(depth=QUEUE, reliability=ReliabilityPolicy.BEST_EFFORT)
    if all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers):
        qos.reliability = ReliabilityPolicy.RELIABLE
    if all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
        qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
    return qos


def publisher(node: Node, kind: Any, topic: str, depth: int) -> Publisher:
    """Reliable by default, which serves reliable and best-effort subscribers alike."""
    options = QoSOverridingOptions(KINDS.values())
    with blamed_on(f"qos_overrides.{node.resolve_topic_name(topic)}", Exception):
        return node.create_publisher(kind, topic, depth, qos_overriding_options=options)


def subscription(
    node: Node, kind: Any, topic: str, callback: Callable[[Any], None], qos: QoSProfile
) -> Subscription:
    """Only the policies that the user gives become parameters: rclpy would freeze the others."""
    prefix, names = f"qos_overrides.{topic}.subscription", given(node)
    options = QoSOverridingOptions([KINDS[name] for name in KINDS if f"{prefix}.{name}" in names])
    with blamed_on(prefix, Exception):
        return node.create_subscription(
            kind, topic, callback, copy(qos), qos_overriding_options=options
        )
