"""The messages in bags, through rosbags: no ROS is needed."""

from functools import cache
from pathlib import PosixPath
from typing import Any
from urllib.parse import quote

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from ros_pcc.io import pointcloud2
from ros_pcc.io.pointcloud2 import CLOUD
from ros_pcc.io.recording import Entry

SUFFIXES = (".bag", ".db3", ".mcap")


class BagPath(PosixPath):
    """rosbags goes by lower-case suffixes, and formats paths into SQLite URIs as they are."""

    @property
    def suffix(self) -> str:
        return "" if self.is_dir() else super().suffix.lower()

    def __format__(self, _: str) -> str:
        return quote(bytes(self))


@cache
def typestore(store: Stores = Stores.ROS2_HUMBLE) -> Typestore:
    return get_typestore(store)


def blank(kind: str) -> Any:
    """Return a message with its nested messages and arrays of floats in place, to be filled."""

    def value(node: Nodetype, details: Any) -> Any:
        if node == Nodetype.ARRAY:
            return np.zeros(details[1])
        return blank(details) if node == Nodetype.NAME else None

    fields = typestore().fielddefs[kind][1]
    return typestore().types[kind](*(value(*field) for _, field in fields))


def cloud_of(entry: Entry, rows: np.ndarray, names: tuple[str, ...]) -> Any:
    """Return float32 rows as a PointCloud2 with the entry's header."""
    types: dict[str, Any] = typestore().types
    stamp = types["builtin_interfaces/msg/Time"](*divmod(entry.stamp, 10**9))
    return types[CLOUD](
        header=types["std_msgs/msg/Header"](stamp, entry.frame_id),
        data=rows.reshape(-1).view(np.uint8),
        **pointcloud2.layout(rows, names, types["sensor_msgs/msg/PointField"]),
    )


def serialised(message: Any) -> memoryview:
    """Return a message as DDS carries it."""
    return typestore().serialize_cdr(message, message.__msgtype__)


def cloud_from(data: bytes | memoryview, ros1: bool = False) -> Any:
    if ros1:
        return typestore(Stores.ROS1_NOETIC).deserialize_ros1(data, CLOUD)
    return typestore().deserialize_cdr(data, CLOUD)
