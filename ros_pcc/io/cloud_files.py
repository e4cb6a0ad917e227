"""Files that hold one cloud."""

import re
from pathlib import Path

import numpy as np

from ros_pcc.errors import InputError, blamed_on
from ros_pcc.io.atomic import atomically
from ros_pcc.io.bin_files import read_bin
from ros_pcc.io.pcd_and_ply import read_columns
from ros_pcc.io.pointcloud2 import decode, scan_from_columns
from ros_pcc.scan import DENSE_FIELDS, MAX_POINTS, Scan

SUFFIXES = (".bin", ".pcd", ".ply", ".cdr")
MAX_BYTES = 2 * 10**9
PLY_START = "ply\nformat binary_little_endian 1.0\nelement vertex "
PLY_END = "".join(f"\nproperty float {name}" for name in DENSE_FIELDS) + "\nend_header\n"


def is_kitti_text(path: Path) -> bool:
    """KITTI's unsynced raw drives keep their scans as text."""
    return bool(re.fullmatch(r"\d{10}\.txt", path.name, re.IGNORECASE))


def read_scan(path: Path) -> Scan:
    with blamed_on(path, OSError, ValueError):
        if (size := path.stat().st_size) > MAX_BYTES:
            raise InputError(f"{size:,} bytes is over the limit of {MAX_BYTES:,}")
        match path.suffix.lower():
            case ".bin":
                return Scan.from_points(read_bin(path))
            case ".pcd" | ".ply":
                return scan_from_columns(read_columns(path))
            case ".cdr":
                from ros_pcc.io.bag_types import cloud_from  # training does without rosbags

                with blamed_on("not a serialised PointCloud2", Exception):
                    message = cloud_from(path.read_bytes())
                return decode(message)
            case _ if is_kitti_text(path):
                return Scan.from_points(np.loadtxt(path, ndmin=2, max_rows=MAX_POINTS + 1))
        raise InputError(f"expected a cloud file: {', '.join(SUFFIXES)}")


def ply_targets(paths: list[Path], folder: Path) -> dict[Path, Path]:
    """Name each input's output, or refuse if one would overwrite anything but an old result."""
    if folder.is_file():
        raise InputError(f"{folder}: is a file, and the output must be a folder")
    sources: dict[Path, Path] = {}
    for path in paths:
        target = folder / f"{path.stem}.ply"
        if (other := sources.setdefault(target, path)) != path:
            raise InputError(f"{other} and {path} would both be written to {target}")
    for target, path in sources.items():
        if target.exists() and path.exists() and target.samefile(path):
            raise InputError(f"{path}: would be overwritten by its completion; choose another DIR")
        if target.exists() and not is_result(target):
            raise InputError(
                f"{target}: is no earlier result, and would be lost; choose another DIR"
            )
    return {path: target for target, path in sources.items()}


def is_result(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.match(rf"{PLY_START}\d+{PLY_END}".encode(), file.read(1000)))


def write_ply(path: Path, cloud: np.ndarray) -> None:
    """Write (n, 5) dense rows as a binary PLY."""
    with atomically(path) as partial, partial.open("wb") as file:
        file.write(f"{PLY_START}{len(cloud)}{PLY_END}".encode())
        file.write(np.ascontiguousarray(cloud, "<f4").data)
