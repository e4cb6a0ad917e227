"""The truth of LiDiff's protocol: a drive's static points, stacked with its true poses."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import trange

from ros_pcc.evaluation.tile_map import TileMap, cell_keys
from ros_pcc.io.kitti import Drive
from ros_pcc.scan import transform

MAP_VOXEL = 0.1  # metres
MIN_RANGE = 3.5  # metres: nearer points are the vehicle itself
MAX_RANGE = 50.0
MIN_Z, MAX_Z = -4.0, 4.4
VIEW_CELL = 10.0


class Maps(NamedTuple):
    static: TileMap
    moving: TileMap


def ranges_of(points: np.ndarray) -> np.ndarray:
    x, y, z = points.T
    return np.sqrt(x * x + y * y + z * z)


def beyond_vehicle(points: np.ndarray) -> np.ndarray:
    return points.compress(ranges_of(points) > MIN_RANGE, axis=0)


def in_range(points: np.ndarray) -> np.ndarray:
    return points.compress(ranges_of(points) < MAX_RANGE, axis=0)


def seen_from(stack: TileMap, pose: np.ndarray) -> np.ndarray:
    """Return the map's points in range of a pose, in that pose's frame."""
    return in_range(transform(np.linalg.inv(pose), stack.around(pose[:3, 3], MAX_RANGE)[:, :3]))


def build_maps(drive: Drive, folder: Path) -> Maps:
    maps = Maps(*(TileMap(folder / name, MAP_VOXEL) for name in Maps._fields))
    for index in trange(len(drive.scans), desc=f"map {drive.folder.name}", disable=None):
        for stack, points in zip(maps, drive.static_and_moving(index), strict=True):
            stack.add(transform(drive.poses[index], beyond_vehicle(points)), index)
    for stack in maps:
        stack.flush()
    return maps


def truth_for(stack: TileMap, pose: np.ndarray, scan: np.ndarray) -> np.ndarray:
    """Return the map in a scan's frame, in the 10 m cells that hold a point of the scan."""
    truth, scan = seen_from(stack, pose), in_range(scan)
    truth = truth[(truth[:, 2] > MIN_Z) & (truth[:, 2] < MAX_Z)]
    origin = scan.min(axis=0, initial=MAX_RANGE) - VIEW_CELL / 2
    cells, viewed = (cell_keys(np.floor((cloud - origin) / VIEW_CELL)) for cloud in (truth, scan))
    return truth[np.isin(cells, np.unique(viewed))]
