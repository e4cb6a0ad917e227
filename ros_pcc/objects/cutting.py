"""Cuts the object at a position out of a scan. Lengths are in metres."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from ros_pcc.errors import InputError
from ros_pcc.ground import heights_above_ground
from ros_pcc.objects.clusters import CAR, fits, label, with_loose_parts
from ros_pcc.scan import Scan

BUS, TREE = (13.5, 3.5, 4.5), (6.0, 6.0, 10.0)
SEARCHES = ((6.5, [CAR]), (14.0, [BUS, TREE]))  # how far to look, and for what
FARTHEST = 1000.0
CLEARANCE = 0.2  # above the ground, at which kerbs and grass no longer join things up
LOWEST = 0.06  # down to which wheels and feet are then put back
VOXEL = (0.1, 0.1, 0.2)
# The least gap that parts two objects, and what it grows to for each metre of range.
GAPS = ((0.3, 0.018), (0.2, 0.008))  # the second frees what leans on its neighbour
VERTICAL_GAP = (0.5, 0.04)  # spans beams that are 2 degrees apart
ON_SURFACE = 0.2
TOWARDS, AWAY, ACROSS, UP = 2.6, 0.8, 1.0, 2.5  # from a centre to the points that a sensor sees
FEWEST = 3  # points


def nearness(points: np.ndarray, heights: np.ndarray, position: np.ndarray) -> np.ndarray:
    """Rate from 0 to 1 how surely each point is of the object that `position` means."""
    x, y, z = (points - position).T
    distances = np.sqrt(x * x + y * y + z * z)
    if position[2] and distances.min() < ON_SURFACE:
        return (distances == distances.min()).astype(float)
    bearing = np.arctan2(position[1], position[0])
    cos, sin = np.cos(bearing), np.sin(bearing)
    away, across = cos * x + sin * y, cos * y - sin * x
    misfit = (away / np.where(away < 0, TOWARDS, AWAY)) ** 2 + (across / ACROSS) ** 2
    misfit += (z / UP) ** 2 if position[2] else heights > UP
    return (1 - misfit).clip(min=0) ** 2


def object_among(
    points: np.ndarray,
    heights: np.ndarray,
    position: np.ndarray,
    sizes: list[tuple[float, float, float]],
) -> np.ndarray | None:
    """Return a mask of the object's points, or None if it fits none of the sizes."""
    keys = np.floor((points - position) / VOXEL) @ (1, 2**10, 2**20)
    _, first, voxel_of = np.unique(keys, return_index=True, return_inverse=True)
    points, heights = points[first], heights[first]
    if not len(points) or not (rating := nearness(points, heights, position)).any():
        return np.zeros(len(keys), bool)
    distance = np.hypot(*position[:2])
    *gaps, vertical = (max(least, growth * distance) for least, growth in (*GAPS, VERTICAL_GAP))
    for gap in gaps:
        labels = label(points, gap, vertical)
        members = labels == np.bincount(labels, rating).argmax()
        if any(fits(points[members], size) for size in sizes):
            return with_loose_parts(members, labels, points, heights)[voxel_of]
    return None


def cut_object(scan: Scan, position: ArrayLike) -> Scan:
    """Return the points of the object that `position` is on or in. A z of 0 means any height."""
    position = np.asarray(position, np.float64)
    if position.shape != (3,) or not np.isfinite(position).all():
        raise InputError(f"position: expected finite x, y and z, got {position.tolist()}")
    place = "({:.4g}, {:.4g}, {:.4g}) in the sensor's frame".format(*position)
    nothing = f"nothing at that position: no object stands at {place}"
    if abs(position).max() > FARTHEST:
        raise InputError(nothing)
    offsets = scan.points - position.astype(np.float32)
    x, y, z = abs(offsets).T
    for reach, sizes in SEARCHES:
        near = np.flatnonzero((x < reach) & (y < reach) & (z < FARTHEST))
        if len(near) < FEWEST:
            raise InputError(nothing)
        heights = heights_above_ground(offsets.take(near, axis=0))
        raised, low = heights > CLEARANCE, near[(heights > LOWEST) & (heights <= CLEARANCE)]
        near, heights = near[raised], heights[raised]
        members = object_among(scan.points[near], heights, position, sizes)
        if members is None:
            continue
        if members.sum() < FEWEST:
            raise InputError(nothing)
        base = KDTree(scan.points[near[members & (heights < 2.5 * CLEARANCE)], :2])
        beneath = base.query(scan.points[low, :2], distance_upper_bound=VOXEL[0])[0] < np.inf
        chosen = np.union1d(near[members], low[beneath])
        return Scan(scan.points[chosen], scan.intensity[chosen], None)
    raise InputError(f"too large to be one object: what stands at {place} may be a wall or a hedge")
