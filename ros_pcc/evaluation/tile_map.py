"""A point map that lives on disk, so that a drive of any length fits in memory."""

from itertools import product
from pathlib import Path

import numpy as np

TILE = 12.8  # metres
BUFFERED_POINTS = 2_000_000
KEY_BITS = 21  # for each axis


def cell_keys(cells: np.ndarray) -> np.ndarray:
    """Turn (n, 3) integer cells into one integer each."""
    x, y, z = (axis.astype(np.int64) + (1 << KEY_BITS - 1) for axis in cells.T)
    return (x << KEY_BITS | y) << KEY_BITS | z


def first_in_voxels(points: np.ndarray, size: float) -> np.ndarray:
    keys = cell_keys(np.floor(np.ascontiguousarray(points.T[:3]) / size).T)
    return points.take(np.unique(keys, return_index=True)[1], axis=0)


class TileMap:
    """The first point that was added to each voxel, in square tiles under `folder`.

    A row is x, y, z and the number of the scan that it came from.
    """

    def __init__(self, folder: Path, voxel: float) -> None:
        self.folder, self.voxel = folder, voxel
        self.folder.mkdir(parents=True, exist_ok=True)
        self.buffer: list[np.ndarray] = []

    def add(self, points: np.ndarray, scan: int) -> None:
        self.buffer.append(np.insert(points.astype(np.float32), 3, scan, axis=1))
        if sum(map(len, self.buffer)) > BUFFERED_POINTS:
            self.flush()

    def flush(self) -> None:
        if not self.buffer:
            return
        points, self.buffer = np.concatenate(self.buffer), []
        tiles = self._tile_of(points[:, :3])
        tiles[:, 2] = 0
        keys = cell_keys(tiles)
        order = np.argsort(keys, kind="stable")
        for members in filter(len, np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)):
            x, y, _ = tiles[members[0]]
            merged = np.concatenate([self._read(x, y), points.take(members, axis=0)])
            first_in_voxels(merged, self.voxel).tofile(self._path(x, y))

    def around(self, centre: np.ndarray, radius: float) -> np.ndarray:
        """Return the rows of all tiles within `radius` of `centre` along x and y."""
        self.flush()
        low, high = self._tile_of(centre[:2] - radius), self._tile_of(centre[:2] + radius)
        tiles = product(range(low[0], high[0] + 1), range(low[1], high[1] + 1))
        return np.concatenate([self._read(x, y) for x, y in tiles])

    def _tile_of(self, points: np.ndarray) -> np.ndarray:
        return np.floor(points / self.voxel).astype(np.int64) // round(TILE / self.voxel)

    def _path(self, x: int, y: int) -> Path:
        return self.folder / f"{x}_{y}.bin"

    def _read(self, x: int, y: int) -> np.ndarray:
        path = self._path(x, y)
        values = np.fromfile(path, np.float32) if path.exists() else np.empty(0, np.float32)
        return values.reshape(-1, 4)
