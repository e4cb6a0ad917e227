"""ROS 1 and ROS 2 bags as recordings."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NoReturn

from ros_pcc.errors import InputError, blamed_on
from ros_pcc.io.bag_storage import McapFile, Rosbag, Stored
from ros_pcc.io.bag_types import SUFFIXES, BagPath, cloud_from
from ros_pcc.io.pointcloud2 import CLOUD, decode, livox_hint, stamp_of
from ros_pcc.io.recording import Entry


def is_bag(path: Path) -> bool:
    return (path / "metadata.yaml").is_file() or BagPath(path).suffix in SUFFIXES


def unreadable(index: int, recorded: int, error: InputError) -> Entry:
    def read() -> NoReturn:
        raise error

    return Entry(f"{index:06}", recorded, recorded, "", read)


class Bag:
    """The clouds on `topic`, or on the bag's only PointCloud2 topic."""

    def __init__(self, path: Path, topic: str) -> None:
        self.path = path
        self.storage = McapFile(path) if BagPath(path).suffix == ".mcap" else Rosbag(path)
        # A damaged bag raises whatever its storage does: sqlite's, zstd's or struct's errors.
        with blamed_on(f"{path}: cannot read the bag", Exception):
            counts = self.storage.counts()
        offered = sorted(name for name, kind in counts if kind == CLOUD)
        matches = [name for name in offered if topic.lstrip("/") in ("", name.lstrip("/"))]
        if not offered:
            hint = livox_hint(kind for _, kind in counts)
            raise InputError(f"{path}: the bag holds no PointCloud2 messages{hint}")
        if len(matches) != 1:
            cause = f"no clouds on {topic}" if topic else "several PointCloud2 topics"
            raise InputError(f"{path}: {cause}; choose a topic from {', '.join(offered)}")
        self.topic = matches[0]
        self.paths = [path / f"{index:06}" for index in range(counts[self.topic, CLOUD])]

    def __len__(self) -> int:
        return len(self.paths)

    def __iter__(self) -> Iterator[Entry]:
        index = -1
        try:
            with blamed_on(f"{self.path}: cut off or damaged from here on", Exception):
                for index, stored in enumerate(self.storage.messages(self.topic)):
                    yield self._entry(index, stored)
        except InputError as error:
            yield unreadable(index + 1, 0, error)

    def _entry(self, index: int, stored: Stored) -> Entry:
        source = f"{self.path}: message {index}"
        try:
            with blamed_on(f"{source}: damaged", Exception):
                message = cloud_from(stored.data, stored.ros1)
        except InputError as error:
            return unreadable(index, stored.recorded, error)
        read = partial(blamed_on(source)(decode), message)
        return Entry(
            f"{index:06}", stamp_of(message), stored.recorded, message.header.frame_id, read
        )
