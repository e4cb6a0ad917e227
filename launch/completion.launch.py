"""Starts the completion node, and on request RViz and a replay."""

import sys
from pathlib import Path

from ament_index_python.packages import get_package_prefix, get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

SHARE = Path(get_package_share_directory("ros_pcc"))
DEFAULTS = SHARE / "config" / "completion.yaml"
ARGUMENTS = {
    "topic": ("", "PointCloud2 topic to read. Empty: config_file's, or else the only one"),
    "bagfile": ("", "Bag, KITTI sequence or folder of scans to play"),
    "namespace": ("", "Of the node, its topics and its services: one for each LiDAR"),
    "rviz": ("false", "Open RViz"),
    "preset": ("", "balanced, fast or paper. Empty: config_file's"),
    "device": ("", "auto, cpu, cuda or cuda:N. Empty: config_file's"),
    "use_sim_time": ("false", "Follow /clock, which bagfile then publishes"),
    "config_file": (str(DEFAULTS), "Parameters of the node"),
}
SHOWN = ("input", "dense", "odometry", "object", "object_box")  # in RViz


def refuse_unknown(context: LaunchContext) -> None:
    """`ros2 launch` ignores them. A file that includes this one may have arguments of its own."""
    if any(Path(word).name == Path(__file__).name for word in sys.argv):
        for name, is_argument, _ in (word.partition(":=") for word in context.argv):
            if is_argument and name not in ARGUMENTS:
                known = ", ".join(ARGUMENTS)
                raise ValueError(f"{name}: no such launch argument; there are {known}")


def processes(context: LaunchContext) -> list[ExecuteProcess]:
    refuse_unknown(context)
    given = {name: LaunchConfiguration(name).perform(context) for name in ARGUMENTS}
    simulated = IfCondition(LaunchConfiguration("use_sim_time")).evaluate(context)
    clock = {"use_sim_time": simulated}
    config_file = Path(given["config_file"] or DEFAULTS).expanduser()
    if not config_file.is_file():  # launch_ros would only warn, and run on the defaults
        raise FileNotFoundError(f"config_file: no such file: {config_file}")
    if given["bagfile"] and given["topic"]:  # the replay is in no namespace
        given["topic"] = "/" + given["topic"].lstrip("/")
    namespace = given["namespace"].strip("/")
    inside = f"{namespace}/" if namespace else ""
    fixed_frame = ["-f", f"{inside}pcc_odom"] if inside else []
    overrides = {name: given[name] for name in ("topic", "preset", "device") if given[name]}
    actions = [
        Node(
            package="ros_pcc",
            executable="completion_node",
            namespace=namespace or None,
            parameters=[config_file, overrides | clock],
            output="screen",
            on_exit=Shutdown(),
        ),
        Node(
            package="rviz2",
            executable="rviz2",
            arguments=["-d", str(SHARE / "rviz" / "completion.rviz"), *fixed_frame],
            remappings=[(f"/pcc/{name}", f"/{inside}pcc/{name}") for name in SHOWN if inside],
            parameters=[clock],
            condition=IfCondition(LaunchConfiguration("rviz")),
        ),
    ]
    if given["bagfile"]:
        program = Path(get_package_prefix("ros_pcc"), "lib", "ros_pcc", "ros-pcc")
        options = ["--wait=60", f"--topic={given['topic']}", *["--clock"] * simulated]
        bagfile = Path(given["bagfile"]).expanduser()
        command = [str(program), "play", *options, "--", str(bagfile)]
        actions.append(ExecuteProcess(cmd=command, output="screen"))
    return actions


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=processes)])
