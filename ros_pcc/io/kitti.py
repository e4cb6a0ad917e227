"""KITTI's files: times, poses and SemanticKITTI labels."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ros_pcc.errors import InputError, blamed_on
from ros_pcc.io.bin_files import read_bin

SCAN_FOLDERS = ("velodyne", "velodyne_points/data", "data")  # odometry, raw, raw one level down
DRIVE_PARTS = ("velodyne", "labels", "poses.txt", "calib.txt")
TIMES_FILES = ("times.txt", "timestamps.txt")  # odometry, raw
STATIC, MOVING = 99, 259  # SemanticKITTI's labels for other objects
EPOCH = r"(?<![\d.])(1\d{9})(?:\.(\d{1,9})|((?:\d{3}){0,3}))(?!\d)"  # in s, ms, µs or ns
PERIOD = 100_000_000  # nanoseconds between scans that come with no times


def in_natural_order(paths: list[Path]) -> list[Path]:
    """Sort so that 2.bin comes before 10.bin, and 1.05.bin before 1.1.bin."""
    if all(re.fullmatch(r"\d+(\.\d+)?", path.stem) for path in paths):
        return sorted(paths, key=lambda path: Decimal(path.stem))
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(24), path.name))


def read_lines(path: Path) -> list[str]:
    return [line for line in path.read_text("utf-8-sig", "replace").splitlines() if line.strip()]


def parse_stamp(line: str) -> int:
    """Return the nanoseconds of a number of seconds, or of a date and time."""
    is_date = ":" in line
    stamp = np.datetime64(line.strip(), "ns").astype(int) if is_date else round(float(line) * 1e9)
    if not 0 <= stamp < 2**31 * 10**9:
        raise InputError(f"expected seconds or a date, got {line.strip()[:60]}")
    return int(stamp)


def read_stamps(scans: list[Path]) -> list[int]:
    """Return nanoseconds for each scan: from a times file, from the names, or else at 10 Hz."""
    folder = scans[0].parent.resolve()
    beside = folder.parent if folder.name in SCAN_FOLDERS else folder
    path = next((beside / name for name in TIMES_FILES if (beside / name).is_file()), None)
    if path is None:
        named = [match for scan in scans if (match := re.search(EPOCH, scan.stem))]
        if len({match[0] for match in named}) == len(scans):
            return [int(match[1] + (match[2] or match[3]).ljust(9, "0")) for match in named]
        return [index * PERIOD for index in range(len(scans))]
    with blamed_on(path, ValueError, OverflowError):
        stamps = list(map(parse_stamp, read_lines(path)))
    if len(stamps) == len(scans):
        return stamps
    if all(scan.stem.isdecimal() and int(scan.stem) < len(stamps) for scan in scans):
        return [stamps[int(scan.stem)] for scan in scans]  # a part of the sequence
    raise InputError(f"{path}: {len(stamps)} times for {len(scans)} scans")


def parse_poses(path: Path, lines: list[str]) -> np.ndarray:
    """Turn lines of twelve numbers into (n, 4, 4) poses."""
    poses = np.tile(np.eye(4), (len(lines), 1, 1))
    for pose, line in zip(poses, lines, strict=True):
        try:
            pose[:3] = np.array(line.split(), float).reshape(3, 4)
        except ValueError as error:
            raise InputError(f"{path}: expected 12 numbers, got {line[:60]!r}") from error
        if not (np.isfinite(pose).all() and abs(np.linalg.det(pose) - 1) < 0.01):
            raise InputError(f"{path}: not a rigid pose: {line[:60]!r}")
    return poses


@dataclass(frozen=True)
class Drive:
    """A sequence in the SemanticKITTI layout, with the LiDAR's true poses."""

    folder: Path
    scans: list[Path]
    poses: np.ndarray  # (n, 4, 4)

    @classmethod
    def open(cls, folder: Path) -> "Drive":
        for part in DRIVE_PARTS:
            if not (folder / part).exists():
                raise InputError(f"{folder}: not a SemanticKITTI sequence: it has no {part}")
        scans = in_natural_order(list((folder / "velodyne").glob("[!.]*.[bB][iI][nN]")))
        poses = parse_poses(folder / "poses.txt", read_lines(folder / "poses.txt"))
        if len(poses) != len(scans) or not scans:
            raise InputError(f"{folder / 'poses.txt'}: {len(poses)} poses for {len(scans)} scans")
        lines = [line[3:] for line in read_lines(folder / "calib.txt") if line.startswith("Tr:")]
        if not lines:
            raise InputError(f"{folder / 'calib.txt'}: no line starts with 'Tr:'")
        camera_from_lidar = parse_poses(folder / "calib.txt", lines)[0]
        return cls(folder, scans, np.linalg.inv(camera_from_lidar) @ poses @ camera_from_lidar)

    def static_and_moving(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the labelled points of a scan."""
        points = read_bin(self.scans[index])[:, :3]
        path = self.folder / "labels" / f"{self.scans[index].stem}.label"
        labels = np.fromfile(path, "<u4") & 0xFFFF
        if len(labels) != len(points):
            raise InputError(f"{path}: {len(labels)} labels for {len(points)} points")
        return points[(labels > 1) & (labels < 252)], points[labels >= 252]


class Sweep(NamedTuple):
    seconds: float
    pose: np.ndarray  # (4, 4)
    rows: np.ndarray  # (n, 4): x y z intensity
    moving: np.ndarray  # (n,) bool


def write_drive(folder: Path, sweeps: Iterable[Sweep]) -> None:
    times, poses = [], []
    for part in ("velodyne", "labels"):
        (folder / part).mkdir(parents=True)
    for index, (seconds, pose, rows, moving) in enumerate(sweeps):
        rows.astype("<f4").tofile(folder / "velodyne" / f"{index:06}.bin")
        labels = np.where(moving, MOVING, STATIC).astype("<u4")
        labels.tofile(folder / "labels" / f"{index:06}.label")
        times.append(seconds)
        poses.append(pose[:3].ravel())
    np.savetxt(folder / "poses.txt", poses)
    np.savetxt(folder / "times.txt", times)
    (folder / "calib.txt").write_text("Tr: 1 0 0 0 0 1 0 0 0 0 1 0\n")
