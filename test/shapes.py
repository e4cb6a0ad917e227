"""Shapes that the tests make for themselves."""

import numpy as np
import open3d
from open3d.geometry import TriangleMesh


def box(x, y, z, length, width, height):
    """A box with the centre of its floor at x, y, z."""
    corner = x - length / 2, y - width / 2, z
    return TriangleMesh.create_box(length, width, height).translate(corner)


def car(length=4.3):
    mesh = box(0, 0, 0.2, length, 1.8, 0.7) + box(-0.3, 0, 0.9, 0.55 * length, 1.55, 0.58)
    for x, y in np.ndindex(2, 2):
        wheel = TriangleMesh.create_cylinder(0.32, 0.2, 12, 1)
        wheel.rotate(wheel.get_rotation_matrix_from_xyz((np.pi / 2, 0, 0)))
        mesh += wheel.translate(((x - 0.5) * 0.62 * length, (y - 0.5) * 1.6, 0.32))
    return mesh


def write_shapes(folder):
    """Write two cars as meshes, and a ball as a cloud."""
    for category in ("car", "Ball"):
        (folder / category).mkdir(parents=True)
    for name, length in (("long.ply", 4.6), ("short.obj", 3.9)):
        open3d.io.write_triangle_mesh(folder / "car" / name, car(length))
    ball = open3d.geometry.PointCloud(TriangleMesh.create_sphere(0.3, 20).vertices)
    open3d.io.write_point_cloud(folder / "Ball" / "ball.pcd", ball)
    return folder
