"""Finds out what kind of recording a path holds."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ros_pcc.errors import InputError
from ros_pcc.io.bags import Bag, is_bag
from ros_pcc.io.cloud_files import SUFFIXES, is_kitti_text, read_scan
from ros_pcc.io.kitti import PERIOD, SCAN_FOLDERS, in_natural_order, read_stamps
from ros_pcc.io.recording import DEFAULT_FRAME, DEFAULT_TOPIC, Entry, Recording

LONGEST_PAUSE = 10**10  # nanoseconds; a replay skips longer ones, as between nuScenes' scenes
DEEPER = ("*/velodyne*", "*/*/velodyne*", "sweeps/LIDAR_TOP", "samples/LIDAR_TOP")


class ScanFiles:
    def __init__(self, paths: list[Path], stamps: list[int], topic: str) -> None:
        self.paths, self.stamps, self.topic = paths, stamps, topic or DEFAULT_TOPIC
        stem, uses = Counter(path.stem for path in paths).most_common(1)[0]
        if uses > 1:
            raise InputError(f"{paths[0].parent}: {uses} scans are named {stem}; keep one format")

    def __len__(self) -> int:
        return len(self.paths)

    def __iter__(self) -> Iterator[Entry]:
        recorded = before = self.stamps[0]
        for path, stamp in zip(self.paths, self.stamps, strict=True):
            recorded += stamp - before if 0 <= stamp - before <= LONGEST_PAUSE else PERIOD
            before = stamp
            yield Entry(path.stem, stamp, recorded, DEFAULT_FRAME, partial(read_scan, path))


def is_scan(path: Path) -> bool:
    return (path.suffix.lower() in SUFFIXES or is_kitti_text(path)) and not path.is_dir()


def scans_in(folder: Path) -> list[Path]:
    """Among numbered scans, a file such as map.pcd is a stray."""
    files = list(filter(is_scan, folder.glob("[!.]*")))
    numbered = [file for file in files if re.search(r"\d", file.stem)]
    patterns = Counter(re.sub(r"\d+", "0", file.name.lower()) for file in numbered)
    if max(patterns.values(), default=0) < max(len(files) / 2, 2):
        return in_natural_order(files)
    for stray in sorted({*files} - {*numbered}):
        print(f"ros-pcc: {stray}: left out, as the scans beside it are numbered", file=sys.stderr)
    return in_natural_order(numbered)


def open_recording(path: Path, topic: str = "") -> Recording:
    """Open a cloud file, a folder of them, a KITTI sequence or a bag."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if is_bag(path):
        return Bag(path, topic)
    if is_scan(path):
        return ScanFiles([path], [0], topic)
    for folder in (*SCAN_FOLDERS, "."):
        if scans := scans_in(path / folder):
            return ScanFiles(scans, read_stamps(scans), topic)
    bag_files = [file for file in path.glob("[!.]*") if file.is_file() and is_bag(file)]
    if len(bag_files) == 1:  # a recorder that was killed leaves no metadata
        return Bag(bag_files[0], topic)
    if bag_files:
        raise InputError(
            f"{path}: {len(bag_files)} bag files and no metadata.yaml; name one of them"
        )
    for deeper in (found for pattern in DEEPER for found in sorted(path.glob(pattern))):
        raise InputError(f"{path}: holds no scans itself; name one drive, such as {deeper}")
    raise InputError(
        f"{path}: not a bag, a KITTI sequence, or scans in {', '.join(SUFFIXES)} files"
    )
