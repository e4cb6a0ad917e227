"""Oriented boxes, and the heading that an object's sides suggest."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ros_pcc.errors import InputError, blamed_on
from ros_pcc.scan import product

YAWS = np.radians(np.arange(90))
SIDES = np.array([np.cos([YAWS, YAWS + np.pi / 2]), np.sin([YAWS, YAWS + np.pi / 2])], np.float32)
BINS = 24  # to a radius
THINNEST = 1e-4  # of a box's longest side


def turn(yaw: float) -> np.ndarray:
    cos, sin = np.cos(yaw), np.sin(yaw)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def heading(points: np.ndarray) -> np.ndarray:
    """Return the turn about z, under 90 degrees, along whose axes the points line up best.

    The smallest rectangle would not do: around two sides of a car, it lies along the diagonal.
    """
    flat = points[:, :2] - points[:, :2].mean(axis=0)
    flat = (flat * (BINS / (np.hypot(*flat.T).max() or 1))).astype(np.float32)
    along = product(SIDES.reshape(2, -1).T, flat.T) + (BINS + 1)  # (2 sides x 90 yaws, n)
    cells = along.astype(np.intp) + np.arange(len(along))[:, None] * (2 * BINS + 2)
    counts = np.bincount(cells.ravel(), minlength=len(along) * (2 * BINS + 2))
    pairs = (counts[1:] + counts[:-1]) ** 2  # overlapping bins, so that no edge splits a side
    sharpness = np.append(pairs, 0).reshape(2, len(YAWS), -1).sum(axis=(0, 2))
    smooth = sum(np.roll(sharpness, by) * (3 - abs(by)) for by in range(-2, 3))
    return turn(YAWS[np.argmax(smooth)])


@dataclass(frozen=True)
class Box:
    centre: np.ndarray  # (3,)
    size: np.ndarray  # (3,), along its own axes
    rotation: np.ndarray  # (3, 3), whose columns are its axes; the last points up

    def __post_init__(self) -> None:
        for name, shape in (("centre", (3,)), ("size", (3,)), ("rotation", (3, 3))):
            with blamed_on(f"box {name}", TypeError, ValueError):
                value = np.asarray(getattr(self, name), np.float64)
                if value.shape != shape or not np.isfinite(value).all():
                    raise InputError(f"expected finite numbers of shape {shape}")
            object.__setattr__(self, name, value)
        if (self.size <= 0).any():
            raise InputError(f"box size: expected three positive lengths, got {self.size.tolist()}")
        if not np.allclose(self.rotation.T @ self.rotation, np.eye(3), atol=1e-3):
            raise InputError("box rotation: not a rotation matrix")

    @classmethod
    def around(cls, points: np.ndarray, rotation: np.ndarray | None = None, trim: float = 0) -> Box:
        """Enclose all but the share `trim` at each face. By default: upright, and longest in x."""
        if rotation is None:
            rotation = heading(points[:: len(points) // 2048 + 1])
            box = cls.around(points, rotation, trim)
            if box.size[0] >= box.size[1]:
                return box
            return cls(box.centre, box.size[[1, 0, 2]], rotation @ turn(-np.pi / 2))
        low, high = np.quantile(points @ rotation, [trim, 1 - trim], axis=0)
        size = high - low
        return cls(
            rotation @ (low + high) / 2, size.clip(min=THINNEST * (size.max() or 1)), rotation
        )

    def holds(self, points: np.ndarray, margin: float = 0) -> np.ndarray:
        return (abs((points - self.centre) @ self.rotation) <= self.size / 2 + margin).all(axis=1)
