"""The node's parameters: the fields of Config, and the two that only ROS has."""

import re
from collections.abc import Callable
from dataclasses import Field, dataclass, fields, replace
from difflib import get_close_matches
from typing import Any, TypeVar

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from ros_pcc.config import Config, check_settings, setting
from ros_pcc.errors import InputError
from ros_pcc.io.pose_messages import ODOM_FRAME

LIVE = ("topic", "preset", "max_range", "seed", "single_scan", "min_confidence")
POLICIES = ("history", "depth", "reliability", "durability")  # of QoS, that can be overridden
INPUT_QOS = rf"qos_overrides\./.*\.subscription\.({'|'.join(POLICIES)})"  # declared on subscribing


@dataclass(frozen=True)
class Wiring:
    topic: str = setting("", "the PointCloud2 topic to read; empty for the only one on offer")
    odom_frame: str = setting(
        ODOM_FRAME, "the odometry frame; the node's namespace is put in front"
    )

    def __post_init__(self) -> None:
        check_settings(self)
        if not self.odom_frame.strip("/ "):
            raise InputError("odom_frame: expected a frame's name")


Settings = TypeVar("Settings", Config, Wiring)


def given(node: Node) -> dict[str, Parameter]:
    """Return what the command line and parameter files give. rclpy has no public way to ask."""
    return node._parameter_overrides


def descriptor_of(field: Field[Any]) -> ParameterDescriptor:
    # Dynamic typing, or `max_range: 30` would be refused for not being written 30.0.
    descriptor = ParameterDescriptor(
        description=field.metadata["description"],
        read_only=field.name not in LIVE,
        dynamic_typing=True,
    )
    if limits := field.metadata["limits"]:
        ends = {"from_value": limits[0], "to_value": limits[1]}
        if isinstance(field.default, float):
            descriptor.floating_point_range = [FloatingPointRange(**ends)]
        else:
            descriptor.integer_range = [IntegerRange(**ends)]
    return descriptor


def changed(settings: Settings, parameters: list[Parameter]) -> Settings:
    names = {field.name for field in fields(settings)}
    return replace(settings, **{p.name: p.value for p in parameters if p.name in names})


def declare(node: Node, kind: type[Settings]) -> Settings:
    """Declare a parameter for each field, and return their values."""
    settings = changed(kind(), list(given(node).values()))
    for field in fields(kind):
        node.declare_parameter(field.name, field.default, descriptor_of(field))
    return settings


def refuse_unknown(node: Node) -> None:
    """Call once all parameters are declared: ROS itself ignores a misspelt one."""
    known = node.get_parameters_by_prefix("")
    for name in given(node):
        if name not in known and not re.fullmatch(INPUT_QOS, name):
            hint = "".join(
                f"; did you mean {close}?" for close in get_close_matches(name, known, 1)
            )
            raise InputError(f"{name}: no such parameter{hint}")


def follow_changes(
    node: Node, config: Config, wiring: Wiring, apply: Callable[[Config, Wiring], None]
) -> None:
    """Call `apply` with the new settings when parameters are set to valid values."""

    def on_set(parameters: list[Parameter]) -> SetParametersResult:
        nonlocal config, wiring
        try:
            new = changed(config, parameters), changed(wiring, parameters)
            apply(*new)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        config, wiring = new
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(on_set)
