"""Scans in order, whether they lie in files or in a bag."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ros_pcc.scan import Scan

DEFAULT_TOPIC = "/points"  # for scans from files, which have neither topic nor frame
DEFAULT_FRAME = "lidar"


@dataclass(frozen=True)
class Entry:
    """One scan, not yet read: a bad one fails in `read`, and the next ones are still there."""

    name: str
    stamp: int  # nanoseconds
    recorded: int  # nanoseconds: when it arrived, which paces a replay
    frame_id: str
    read: Callable[[], Scan]


class Recording(Protocol):
    topic: str
    paths: list[Path]  # of each scan; in a bag, as if it were a folder

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Entry]: ...
