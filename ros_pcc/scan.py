"""One sweep of a LiDAR, whatever it was read from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from ros_pcc.errors import InputError, blamed_on

MAX_POINTS = 10_000_000
DENSE_FIELDS = ("x", "y", "z", "intensity", "confidence")  # of a completed cloud


def check_size(points: int) -> None:
    if points > MAX_POINTS:
        raise InputError(f"{points:,} points is over the limit of {MAX_POINTS:,}")


@dataclass(frozen=True)
class Scan:
    """Valid points in the sensor's frame. Build one with `Scan.from_points`."""

    points: np.ndarray  # (n, 3) float32, metres
    intensity: np.ndarray  # (n,) float32
    times: np.ndarray | None  # (n,) float64, seconds from the scan's stamp

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")  # what float32 cannot hold is infinite
    def from_points(
        cls, points: ArrayLike, intensity: ArrayLike | None = None, times: ArrayLike | None = None
    ) -> Scan:
        """Keep the returns among (n, 3) points, or (n, 4) with intensity last.

        Drivers mark a missing return with NaN or with zeros; both are dropped.
        """
        with blamed_on("points: expected an (n, 3) or (n, 4) array", TypeError, ValueError):
            rows = np.asarray(points, np.float32)
        if rows.ndim != 2 or rows.shape[1] not in (3, 4):
            raise InputError(f"points: expected shape (n, 3) or (n, 4), got {rows.shape}")
        check_size(len(rows))
        x, y, z = rows.T[:3]
        valid = np.isfinite(x) & np.isfinite(y) & np.isfinite(z)
        valid &= (x != 0) | (y != 0) | (z != 0)
        if not valid.any():
            raise InputError(f"no valid points among {len(rows)} (NaN and zero points are dropped)")
        if intensity is None:
            intensity = rows[:, 3] if rows.shape[1] == 4 else np.zeros(len(rows))

        def per_point(name: str, values: ArrayLike, dtype: type) -> np.ndarray:
            column: np.ndarray = np.asarray(values, dtype)
            if column.shape != valid.shape:
                raise InputError(f"{name}: expected shape {valid.shape}, got {column.shape}")
            return column[valid]

        return cls(
            np.compress(valid, rows[:, :3], axis=0),
            per_point("intensity", intensity, np.float32),
            None if times is None else per_point("times", times, np.float64),
        )

    def axes_from(self, origin: np.ndarray) -> np.ndarray:
        """Return (4, n) float32: x, y and z, counted from `origin`, and intensity."""
        axes = np.stack([*self.points.T, self.intensity])
        axes[:3] -= origin.astype(np.float32)[:, None]
        return axes


def transform(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply a 4 x 4 pose to (n, 3) points."""
    return points @ pose[:3, :3].T + pose[:3, 3]


def sample_of(points: np.ndarray, count: int) -> np.ndarray:
    """Draw one point from each of `count` runs: every n-th might always lie on the same beams."""
    if len(points) <= count:
        return points
    starts = np.arange(count + 1) * len(points) // count
    within = np.random.default_rng(0).random(count) * np.diff(starts)
    return points.take(starts[:-1] + within.astype(np.intp), axis=0)


def product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """As `@`, which for large matrices starts threads that go on spinning on torch's cores."""
    return np.einsum("ij,jk->ik", first, np.ascontiguousarray(second))


def motion(velocity: np.ndarray, seconds: float) -> np.ndarray:
    """Return the (4, 4) pose that the sensor reaches in `seconds`."""
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_rotvec(seconds * velocity[3:]).as_matrix()
    pose[:3, 3] = seconds * velocity[:3]
    return pose
