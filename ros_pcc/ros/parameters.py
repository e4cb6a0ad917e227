"""The node's parameters: the fields of Config, and the two that only ROS has."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from ros_pcc.config import Config, setting
from ros_pcc.errors import InputError

LIVE = ("min_confidence",)  # the rest are read-only


@dataclass(frozen=True)
class Wiring:
    topic: str = setting("", "the PointCloud2 topic to read; empty for the only one on offer")
    odom_frame: str = setting(
        "pcc_odom", "the odometry frame; the node's namespace is put in front"
    )


Settings = TypeVar("Settings", Config, Wiring)


def typed(kind: type[Settings], name: str, value: object) -> Any:
    expected: type = type(getattr(kind, name))
    if type(value) is not expected and (type(value), expected) != (int, float):
        raise InputError(f"{name}: expected {expected.__name__}, got {value!r}")
    return expected(value)


def declare(node: Node, kind: type[Settings]) -> Settings:
    """Declare a parameter for each field, and return their values."""
    values: dict[str, Any] = {}
    for field in fields(kind):
        # Dynamic typing, or `max_range: 30` would be refused for not being written 30.0.
        descriptor = ParameterDescriptor(
            description=field.metadata["description"],
            read_only=field.name not in LIVE,
            dynamic_typing=True,
        )
        value = node.declare_parameter(field.name, field.default, descriptor).value
        values[field.name] = typed(kind, field.name, value)
    return kind(**values)


def follow_changes(node: Node, config: Config, apply: Callable[[Config], None]) -> None:
    """Call `apply` with the new settings when a live parameter is set to a valid value."""

    def on_set(parameters: list[Parameter]) -> SetParametersResult:
        nonlocal config
        try:
            live = (parameter for parameter in parameters if parameter.name in LIVE)
            config = replace(config, **{p.name: typed(Config, p.name, p.value) for p in live})
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        apply(config)
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(on_set)
