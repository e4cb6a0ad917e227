"""What a LiDAR or a depth camera sees of one object."""

import math
from dataclasses import dataclass

import numpy as np
import open3d

from ros_pcc.io.shapes import Mesh
from ros_pcc.objects.box import turn

BELT_LINE = (0.58, 0.68)  # of a car's height; its windows are above


@dataclass(frozen=True)
class Sensor:
    origin: np.ndarray  # (3,)
    elevations: np.ndarray  # radians, one for each row of rays
    azimuth_step: float  # radians


def ray_grid(azimuths: np.ndarray, elevations: np.ndarray) -> np.ndarray:
    """Return unit vectors (elevations, azimuths, 3), from angles in radians."""
    azimuth, elevation = np.meshgrid(azimuths, elevations)
    level = np.cos(elevation)
    return np.dstack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)])


class Target:
    """A mesh to cast rays at."""

    def __init__(self, mesh: Mesh) -> None:
        self.low, self.high = mesh[0].min(axis=0), mesh[0].max(axis=0)
        bounds = np.array([self.low, self.high])
        self.corners = bounds[np.indices((2, 2, 2)).reshape(3, 8).T, range(3)]
        self.scene = open3d.t.geometry.RaycastingScene(nthreads=1)
        parts = mesh[0].astype(np.float32), mesh[1].astype(np.uint32)
        self.scene.add_triangles(*map(open3d.core.Tensor.from_numpy, parts))

    def cast(self, origins: np.ndarray, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each ray's range, which is infinite for a miss, and the normal where it hits."""
        beams = np.hstack(np.broadcast_arrays(origins, rays)).astype(np.float32)
        hits = self.scene.cast_rays(open3d.core.Tensor.from_numpy(beams), nthreads=1)
        return hits["t_hit"].numpy(), hits["primitive_normals"].numpy()

    def view(self, sensor: Sensor, random: np.random.Generator, glass: float = 0.0) -> np.ndarray:
        """Return the points seen, row by row. The share `glass` of rays passes through windows."""
        middle = (self.low + self.high) / 2 - sensor.origin
        facing = turn(np.arctan2(middle[1], middle[0]))
        x, y, z = ((self.corners - sensor.origin) @ facing).T
        bearings, slopes = np.arctan2(y, x), np.arctan2(z, [np.hypot(x, y), abs(x)])
        first = bearings.min() + random.random() * sensor.azimuth_step
        rows = (sensor.elevations > slopes.min()) & (sensor.elevations < slopes.max())
        azimuths = np.arange(first, bearings.max(), sensor.azimuth_step)
        rays = ray_grid(azimuths, sensor.elevations[rows]).reshape(-1, 3) @ facing.T
        if not len(rays):
            return rays
        ranges, normals = self.cast(sensor.origin, rays)
        rays, ranges, normals = (part[np.isfinite(ranges)] for part in (rays, ranges, normals))
        points = sensor.origin + rays * ranges[:, None]
        if not glass:
            return points
        height = (points[:, 2] - self.low[2]) / (self.high - self.low)[2]
        window = (
            (height > random.uniform(*BELT_LINE)) & (height < 0.93) & (abs(normals[:, 2]) < 0.95)
        )
        through = window & (random.random(len(points)) < glass)
        points[through] += rays[through] * random.uniform(0.2, 1.5, (through.sum(), 1))  # to seats
        inside = (abs(points - (self.low + self.high) / 2) < 0.42 * (self.high - self.low)).all(
            axis=1
        )
        return points[~through | inside & (random.random(len(points)) < random.random())]

    def is_outside(self, surface: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Say which points of the surface are on its skin: a fifth of all rays from them escape."""
        rays = random.normal(size=(len(surface), 10, 3))
        starts = surface[:, None] + 0.002 * (self.high - self.low).max() * rays
        ranges, _ = self.cast(starts.reshape(-1, 3), rays.reshape(-1, 3))
        return np.isinf(ranges).reshape(len(surface), -1).sum(axis=1) >= 2


def on_circle(distance: float, height: float, random: np.random.Generator) -> np.ndarray:
    return turn(random.uniform(0, 2 * np.pi)) @ [distance, 0, height]


def random_sensor(target: Target, on_street: bool, random: np.random.Generator) -> Sensor:
    """Place a vehicle's LiDAR, or else a LiDAR or depth camera at any size, around the origin."""

    def log_uniform(low: float, high: float) -> float:
        return low * (high / low) ** random.random()

    radius = np.linalg.norm(target.high - target.low) / 2
    if on_street:
        height = random.uniform(1.5, 2.1) if random.random() < 0.8 else random.uniform(0.4, 3)
        origin = on_circle(radius + log_uniform(2, 45), target.low[2] + height, random)
        step = math.radians(random.uniform(0.15, 0.25))
        spacing = math.radians(
            random.uniform(0.33, 0.5) if random.random() < 0.7 else log_uniform(0.2, 2)
        )
        lowest, highest = -0.43, math.radians(random.choice([2, 15]))
    else:
        distance, slope = radius * log_uniform(2, 12), random.triangular(-0.2, 0.2, 1.1)
        origin = on_circle(distance * np.cos(slope), distance * np.sin(slope), random)
        coarser = 1 if random.random() < 0.6 else log_uniform(2, 8)  # a LiDAR's rows
        step = 2 * radius / distance / np.sqrt(log_uniform(600, 12000) * coarser)
        spacing, lowest, highest = step * coarser, -np.pi / 2, np.pi / 2
    return Sensor(origin, np.arange(lowest + random.random() * spacing, highest, spacing), step)
