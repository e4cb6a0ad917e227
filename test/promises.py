"""What every dense cloud must satisfy, checked without the product's own geometry."""

import numpy as np
from scipy.spatial import KDTree

RAY_WIDTH = np.radians(0.1)


def share_in_free_space(points, returns):
    """The share of points on a ray, and more than 0.5 m in front of its return."""
    ranges, lengths = np.linalg.norm(points, axis=1), np.linalg.norm(returns, axis=1)
    rays = KDTree(returns / lengths[:, None])
    _, ray = rays.query(points / ranges[:, None], distance_upper_bound=RAY_WIDTH)
    return np.mean(ranges < np.pad(lengths, (0, 1))[ray] - 0.5)


def assert_promises(cloud, scan, sensor=0):
    assert cloud.dtype == np.float32
    assert np.isfinite(cloud).all()
    measured, added = cloud[cloud[:, 4] == 1], cloud[cloud[:, 4] != 1]
    np.testing.assert_array_equal(measured[:, :4], np.column_stack([scan.points, scan.intensity]))
    assert len(added) > 1000
    assert ((added[:, 4] >= 0) & (added[:, 4] < 1)).all()
    assert share_in_free_space(added[:, :3] - sensor, scan.points - sensor) < 0.002
