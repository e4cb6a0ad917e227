"""ROS 1 and ROS 2 bags, through rosbags: no ROS is needed."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, Final

import numpy as np
from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from ros_pcc.errors import InputError, blamed_on
from ros_pcc.io import pointcloud2
from ros_pcc.io.atomic import atomically
from ros_pcc.io.pointcloud2 import CLOUD
from ros_pcc.io.recording import Entry
from ros_pcc.scan import Scan

SUFFIXES = (".bag", ".db3", ".mcap")
BAG_VERSION: Final = 8  # later ones store QoS in a form that Humble cannot read


@cache
def typestore() -> Typestore:
    return get_typestore(Stores.ROS2_HUMBLE)


def is_bag(path: Path) -> bool:
    return (path / "metadata.yaml").is_file() if path.is_dir() else path.suffix in SUFFIXES


class Bag:
    """The clouds on `topic`, or on the bag's only PointCloud2 topic."""

    def __init__(self, path: Path, topic: str) -> None:
        self.path = path
        with self._open() as reader:
            counts = {n: t.msgcount for n, t in reader.topics.items() if t.msgtype == CLOUD}
        offered = [name for name, count in counts.items() if count]
        matches = [name for name in offered if topic.lstrip("/") in ("", name.lstrip("/"))]
        if not offered:
            raise InputError(f"{path}: the bag holds no PointCloud2 messages")
        if len(matches) != 1:
            cause = f"no clouds on {topic}" if topic else "several PointCloud2 topics"
            raise InputError(f"{path}: {cause}; choose a topic from {', '.join(offered)}")
        self.topic, self.count = matches[0], counts[matches[0]]

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Entry]:
        with self._open() as reader:
            messages = reader.messages(reader.topics[self.topic].connections)
            for index, (_, recorded, data) in enumerate(messages):
                try:
                    message: Any = reader.deserialize(data, CLOUD)
                    stamp, frame_id = pointcloud2.stamp_of(message), message.header.frame_id
                except AnyReaderError:
                    message, stamp, frame_id = None, recorded, ""
                read = partial(self._decode, index, message)
                yield Entry(f"{index:06}", stamp, recorded, frame_id, read)

    def _decode(self, index: int, message: Any) -> Scan:
        with blamed_on(f"{self.path}: message {index}"):
            if message is None:
                raise InputError("damaged: not a PointCloud2")
            return pointcloud2.decode(message)

    @contextmanager
    def _open(self) -> Iterator[AnyReader]:
        # A damaged bag raises whatever its storage does: sqlite's, zstd's or struct's errors.
        with (
            blamed_on(f"{self.path}: cannot read the bag", Exception),
            AnyReader([self.path], default_typestore=typestore()) as reader,
        ):
            yield reader


def write_bag(path: Path, topic: str, scans: Iterable[tuple[Entry, Scan]]) -> None:
    """Write a rosbag2 folder that `ros2 bag play` replays."""
    if path.exists():
        raise InputError(f"{path}: already exists, and a bag is never overwritten")
    if path.suffix in SUFFIXES:
        raise InputError(f"{path}: a rosbag2 is a folder; leave out the {path.suffix}")
    if not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", topic, re.ASCII):
        raise InputError(f"topic: {topic!r} is not a ROS topic name")
    with atomically(path) as folder, Writer(folder, version=BAG_VERSION) as writer:
        connection = writer.add_connection(topic, CLOUD, typestore=typestore())
        for entry, scan in scans:
            writer.write(connection, entry.recorded, serialised(entry, *pointcloud2.as_rows(scan)))


def serialised(entry: Entry, rows: np.ndarray, names: tuple[str, ...]) -> memoryview:
    """Return float32 rows as a PointCloud2 with the entry's header, as DDS carries it."""
    types: dict[str, Any] = typestore().types
    stamp = types["builtin_interfaces/msg/Time"](*divmod(entry.stamp, 10**9))
    message = types[CLOUD](
        header=types["std_msgs/msg/Header"](stamp, entry.frame_id),
        data=rows.reshape(-1).view(np.uint8),
        **pointcloud2.layout(rows, names, types["sensor_msgs/msg/PointField"]),
    )
    return typestore().serialize_cdr(message, CLOUD)


def deserialised(data: memoryview) -> Scan:
    return pointcloud2.decode(typestore().deserialize_cdr(data, CLOUD))
