"""The two libraries that open bags, behind one face."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mcap.reader import NonSeekingReader, make_reader
from mcap.records import Channel, Schema
from rosbags import rosbag1, rosbag2

from ros_pcc.errors import InputError
from ros_pcc.io.bag_types import BagPath

Counts = Counter[tuple[str, str]]  # of messages, by topic and type


class Stored(NamedTuple):
    recorded: int  # nanoseconds
    data: bytes
    ros1: bool


class Rosbag:
    """A ROS 1 bag, a rosbag2 folder or an SQLite file."""

    def __init__(self, path: Path) -> None:
        self.path = BagPath(path)
        self.ros1 = self.path.suffix == ".bag"

    def _open(self) -> rosbag1.Reader | rosbag2.Reader:
        return rosbag1.Reader(self.path) if self.ros1 else rosbag2.Reader(self.path)

    def counts(self) -> Counts:
        with self._open() as reader:
            counted = (Counter({(c.topic, c.msgtype): c.msgcount}) for c in reader.connections)
            return sum(counted, Counter())

    def messages(self, topic: str) -> Iterator[Stored]:
        with self._open() as reader:
            for _, recorded, data in reader.messages(reader.topics[topic].connections):
                yield Stored(recorded, data, self.ros1)


def kind_of(schema: Schema | None, channel: Channel) -> tuple[str, str]:
    package, _, name = (schema.name if schema else "").replace("/msg/", "/").partition("/")
    return channel.topic, f"{package}/msg/{name}"


class McapFile:
    """In either ROS's encoding. One whose recorder was killed is read as far as it goes."""

    def __init__(self, path: Path) -> None:
        self.path, self.indexed = path, False

    def counts(self) -> Counts:
        counts: Counts = Counter()
        with self.path.open("rb") as file:
            reader, summary = make_reader(file), None
            with suppress(Exception):  # with no footer, whatever the last bytes make of it
                summary = reader.get_summary()
            if summary and summary.statistics and summary.chunk_indexes:
                self.indexed = True
                for number, count in summary.statistics.channel_message_counts.items():
                    channel = summary.channels[number]
                    counts[kind_of(summary.schemas.get(channel.schema_id), channel)] += count
                return +counts
            file.seek(0)
            try:
                for schema, channel, _ in NonSeekingReader(file).iter_messages(
                    log_time_order=False
                ):
                    counts[kind_of(schema, channel)] += 1
            except Exception as error:
                if not counts:
                    raise InputError("it is cut off before its first message") from error
                counts.update(list(counts))  # the one at which it breaks off
        return counts

    def messages(self, topic: str) -> Iterator[Stored]:
        with self.path.open("rb") as file:
            reader = (make_reader if self.indexed else NonSeekingReader)(file)
            for _, channel, message in reader.iter_messages([topic], log_time_order=self.indexed):
                yield Stored(message.log_time, message.data, channel.message_encoding == "ros1")
