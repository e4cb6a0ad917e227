"""Writes rosbag2 folders that `ros2 bag play` replays."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Final

import numpy as np
from rosbags.rosbag2 import Writer

from ros_pcc.errors import InputError
from ros_pcc.io.atomic import atomically
from ros_pcc.io.bag_types import SUFFIXES, BagPath, blank, cloud_of, serialised, typestore
from ros_pcc.io.pointcloud2 import as_rows
from ros_pcc.io.pose_messages import ODOM_FRAME, fill_link, fill_odometry
from ros_pcc.io.recording import Entry
from ros_pcc.scan import DENSE_FIELDS, Scan

BAG_VERSION: Final = 8  # later ones store QoS in a form that Humble cannot read

Write = Callable[[str, Entry, Any], None]  # a message on a topic, at an entry's time


@contextmanager
def new_bag(path: Path) -> Iterator[Write]:
    if path.exists():
        raise InputError(f"{path}: already exists, and a bag is never overwritten")
    if path.suffix.lower() in SUFFIXES:
        raise InputError(f"{path}: a rosbag2 is a folder; leave out the {path.suffix}")
    with atomically(path) as folder:
        writer = Writer(folder, version=BAG_VERSION)
        writer.path = BagPath(folder)  # its constructor makes a plain Path of any other
        connect = cache(lambda *both: writer.add_connection(*both, typestore=typestore()))
        with writer:
            yield lambda topic, entry, message: writer.write(
                connect(topic, message.__msgtype__), entry.recorded, serialised(message)
            )


def write_bag(path: Path, topic: str, scans: Iterable[tuple[Entry, Scan]]) -> None:
    if not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", topic, re.ASCII):
        raise InputError(f"topic: {topic!r} is not a ROS topic name")
    with new_bag(path) as write:
        for entry, scan in scans:
            write(topic, entry, cloud_of(entry, *as_rows(scan)))


def write_outputs(
    write: Write, entry: Entry, cloud: np.ndarray, pose: np.ndarray, velocity: np.ndarray | None
) -> None:
    """Write what the node would publish. With no velocity there is no odometry."""
    dense = cloud_of(entry, cloud, DENSE_FIELDS)
    if velocity is not None:
        placed = dense.header, ODOM_FRAME, pose
        odometry = fill_odometry(blank("nav_msgs/msg/Odometry"), *placed, velocity)
        write("/pcc/odometry", entry, odometry)
        if entry.frame_id not in ("", ODOM_FRAME):
            links = blank("tf2_msgs/msg/TFMessage")
            links.transforms = [fill_link(blank("geometry_msgs/msg/TransformStamped"), *placed)]
            write("/tf", entry, links)
    write("/pcc/dense", entry, dense)
