"""Each topic's QoS, and the `qos_overrides` parameters that change it."""

import re
from collections.abc import Callable
from copy import copy
from typing import Any

from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSPolicyKind, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions
from rclpy.subscription import Subscription

from ros_pcc.errors import InputError, blamed_on
from ros_pcc.ros.parameters import INPUT_QOS, POLICIES, given

QUEUE = 100  # scans that may wait for odometry
KINDS = {name: QoSPolicyKind[name.upper()] for name in POLICIES}
CHOICES = {
    "history": ("keep_last", "keep_all"),
    "reliability": ("reliable", "best_effort"),
    "durability": ("volatile", "transient_local"),
}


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


def input_overrides(node: Node) -> dict[str, Any]:
    return {name: p.value for name, p in given(node).items() if re.fullmatch(INPUT_QOS, name)}


def check_input_overrides(node: Node) -> None:
    """rclpy would look at them only on subscribing, which may be hours later."""
    for name, value in input_overrides(node).items():
        if choices := CHOICES.get(name.rpartition(".")[2]):
            if str(value).lower() not in choices:
                raise InputError(f"{name}: expected {' or '.join(choices)}, got {value!r}")
        elif type(value) is not int or not 0 < value <= 10 * QUEUE:
            raise InputError(f"{name}: expected 1 to {10 * QUEUE}, got {value!r}")


def subscription(
    node: Node, kind: Any, topic: str, callback: Callable[[Any], None], qos: QoSProfile
) -> Subscription:
    """Only the policies that the user gives become parameters: rclpy would freeze the others."""
    prefix, names = f"qos_overrides.{topic}.subscription", input_overrides(node)
    for unused in (name for name in names if not name.startswith(prefix)):
        node.get_logger().warning(f"{unused} is not used: the input is {topic}")
    options = QoSOverridingOptions([KINDS[name] for name in KINDS if f"{prefix}.{name}" in names])
    with blamed_on(prefix, Exception):
        return node.create_subscription(
            kind, topic, callback, copy(qos), qos_overriding_options=options
        )
