"""The frame in which the network sees an object. It comes from what a caller has, and no more."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ros_pcc.objects.box import Box, heading

INPUT_POINTS = 1024
HINTS = 8
RADIUS = 1.6  # of a frame, in root-mean-square distances from its centre


def spatial_order(points: np.ndarray) -> np.ndarray:
    """Sort points so that neighbours follow each other: every n-th is then an even sample."""
    return points[KDTree(points, leafsize=1).indices]


def spread_out(rows: np.ndarray, count: int, phase: float = 0.5) -> np.ndarray:
    """Take `count` evenly spaced rows, with repeats if there are fewer."""
    return rows[((np.arange(count) + phase) * (len(rows) / count)).astype(np.intp) % len(rows)]


@dataclass(frozen=True)
class Frame:
    """Upright, along the object's sides, longest in x, and mirrored so that points lean one way.

    All yaws and mirror images of a cloud thus look alike to the network, at any place and size.
    """

    centre: np.ndarray  # (3,)
    axes: np.ndarray  # (3, 3), as columns
    radius: float
    half_box: np.ndarray  # (3,) in the frame's units, or zeros

    @classmethod
    def of(cls, partial: np.ndarray, box: Box | None = None) -> Frame:
        centre = box.centre if box else partial.mean(axis=0)
        axes = box.rotation if box else heading(partial[:: len(partial) // 256 or 1])
        x, y, z = ((partial - centre) @ axes).T
        size = box.size / 2 if box else RADIUS * np.sqrt(np.square([x, y, z]).mean(axis=1))
        radius = float(np.linalg.norm(size))
        signs = np.copysign(1, [(x * x) @ x, (y * y) @ y, 1])
        order = [0, 1, 2] if size[0] >= size[1] else [1, 0, 2]
        half_box = size[order] / radius if box else np.zeros(3)
        return cls(centre, (axes * signs)[:, order], radius, half_box)

    def enter(self, points: np.ndarray) -> np.ndarray:
        return ((points - self.centre) @ (self.axes / self.radius)).astype(np.float32)

    def leave(self, points: np.ndarray) -> np.ndarray:
        return points @ (self.axes.T * self.radius) + self.centre

    def hints(self, viewpoint: np.ndarray | None, in_metres: bool) -> np.ndarray:
        """Return the box, the direction to the sensor and the true size, with zeros if unknown."""
        towards = np.zeros(3) if viewpoint is None else self.enter(viewpoint)
        direction = towards / (np.linalg.norm(towards) or 1)
        size = (1, 2 * np.log(self.radius).clip(-3, 3)) if in_metres else (0, 0)
        return np.array([*(3 * self.half_box), *direction, *size], np.float32)
