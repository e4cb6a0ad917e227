"""A simulated place: what stands along a way, and what moves on it.

Things are put at (along, across): metres along the way, and to the left of its middle.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from ros_pcc.io.shapes import Mesh
from ros_pcc.scan import transform


class Mover(NamedTuple):
    mesh: Mesh
    along: float  # at time 0
    across: float
    speed: float  # m/s; negative against the way


@dataclass
class Place:
    bend: tuple[float, float] = (0.0, 1.0)  # how far the way swings, and metres for each radian
    hills: np.ndarray = field(default_factory=lambda: np.zeros((1, 4)))  # height, kx, ky, phase
    lane: float = 0.0  # where the sensor drives, across
    fixed: list[Mesh] = field(default_factory=list)
    movers: list[Mover] = field(default_factory=list)

    def locate(self, along: ArrayLike, across: ArrayLike) -> np.ndarray:
        """Return (..., 3) points of the bare land."""
        x, y = np.broadcast_arrays(along, across)
        y = y + self.bend[0] * (1 - np.cos(x / self.bend[1]))
        z = sum(height * np.sin(kx * x + ky * y + phase) for height, kx, ky, phase in self.hills)
        return np.stack([x, y, z], axis=-1)

    def pose(self, along: float, across: float, yaw: float = 0.0) -> np.ndarray:
        """Return the pose of something that lies on the land, turned by `yaw` from the way."""
        here, ahead, left = self.locate(along + np.array([0, 1, 0]), across + np.array([0, 0, 1]))
        up = np.cross(ahead - here, left - here)
        axes = np.array([ahead - here, np.cross(up, ahead - here), up]).T
        pose = np.eye(4)
        pose[:3, :3] = (
            axes / np.linalg.norm(axes, axis=0) @ Rotation.from_euler("z", yaw).as_matrix()
        )
        pose[:3, 3] = here
        return pose

    def put(
        self, mesh: Mesh, along: float, across: float, yaw: float = 0.0, z: float = 0.0
    ) -> None:
        lifted = mesh[0] + [0, 0, z]
        self.fixed.append((transform(self.pose(along, across, yaw), lifted), mesh[1]))
