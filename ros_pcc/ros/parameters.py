"""The node's parameters: the fields of Config, and the two that only ROS has."""

from dataclasses import dataclass, fields
from typing import Any, TypeVar

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from ros_pcc.config import Config, setting
from ros_pcc.errors import InputError


@dataclass(frozen=True)
class Wiring:
    topic: str = setting("", "the PointCloud2 topic to read; empty for the only one on offer")
    odom_frame: str = setting(
        "pcc_odom", "the odometry frame; the node's namespace is put in front"
    )


Settings = TypeVar("Settings", Config, Wiring)


def declare(node: Node, kind: type[Settings]) -> Settings:
    """Declare a parameter for each field, and return their values."""
    values: dict[str, Any] = {}
    for field in fields(kind):
        # Dynamic typing, or `max_range: 30` would be refused for not being written 30.0.
        descriptor = ParameterDescriptor(
            description=field.metadata["description"], read_only=True, dynamic_typing=True
        )
        value = node.declare_parameter(field.name, field.default, descriptor).value
        expected: type = type(field.default)
        if type(value) is not expected and (type(value), expected) != (int, float):
            raise InputError(f"{field.name}: expected {expected.__name__}, got {value!r}")
        values[field.name] = expected(value)
    return kind(**values)
