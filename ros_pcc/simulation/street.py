"""A straight street of houses, cars, plants and poles, scanned from a car that drives along it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import open3d
from open3d.geometry import TriangleMesh

from ros_pcc.io.kitti import PERIOD
from ros_pcc.simulation.views import ray_grid

SENSOR_HEIGHT = 1.73  # metres
SPEED = 8.0  # m/s
ELEVATIONS = np.linspace(-24.8, 2.0, 64)  # degrees, as an HDL-64E
COLUMNS = 1900
MAX_RANGE = 80.0
RANGE_NOISE = 0.015
STATIC_LABEL = 99


def box(x: float, y: float, z: float, length: float, width: float, height: float) -> TriangleMesh:
    """Return a box with the centre of its floor at x, y, z."""
    return TriangleMesh.create_box(length, width, height).translate(
        (x - length / 2, y - width / 2, z)
    )


def roadside(side: int, end: float, random: np.random.Generator) -> Iterator[TriangleMesh]:
    """Yield what stands on the left (1) or right (-1) of the road."""

    def places(spacing: float) -> np.ndarray:
        even = np.arange(-MAX_RANGE, end, spacing)
        return even + random.uniform(-0.2, 0.2, len(even)) * spacing

    yield box(0, side * 25.5, 0, 2 * end, 40, 0.12)  # the pavement
    for x in places(16):
        yield box(x, side * random.uniform(15, 19), 0, *random.uniform((8, 8, 5), (13, 10, 9)))
    for x in places(9):
        if random.random() < 0.7:
            yield box(x, side * 4.3, 0.25, 4.3, 1.8, 0.65)
            yield box(x - 0.2, side * 4.3, 0.9, 2.3, 1.6, 0.55)
    for x in places(13):
        yield TriangleMesh.create_cylinder(0.18, 4).translate((x, side * 7.5, 2))
        yield TriangleMesh.create_sphere(random.uniform(1.2, 1.9), 8).translate(
            (x, side * 7.5, 3.8)
        )
    for x in places(1.5):  # bushes: between bare walls, KISS-ICP cannot tell that it moves
        bush = TriangleMesh.create_sphere(random.uniform(0.4, 1.1), 5)
        yield bush.translate((x, side * random.uniform(7, 12), 0.4))
    for x in places(21):
        yield TriangleMesh.create_cylinder(0.08, 6).translate((x, side * 6, 3))


def simulate_drive(folder: Path, scans: int, seed: int = 0, columns: int = COLUMNS) -> None:
    """Write a drive in the SemanticKITTI layout, with `columns` returns for each beam."""
    random = np.random.default_rng(seed)
    times = np.arange(scans) * PERIOD / 1e9
    travelled = SPEED * times
    end = travelled[-1] + MAX_RANGE
    street = open3d.t.geometry.RaycastingScene()
    road = box(0, 0, -1, 2 * end, 2 * MAX_RANGE, 1)
    for mesh in (road, *roadside(1, end, random), *roadside(-1, end, random)):
        street.add_triangles(open3d.t.geometry.TriangleMesh.from_legacy(mesh))

    rays = ray_grid(np.arange(columns) * 2 * np.pi / columns, np.radians(ELEVATIONS))
    for part in ("velodyne", "labels"):
        (folder / part).mkdir(parents=True)
    for index, x in enumerate(travelled):
        origins = np.broadcast_to([x, 0, SENSOR_HEIGHT], rays.shape)
        beams = np.dstack([origins, rays]).astype(np.float32)
        hits = street.cast_rays(open3d.core.Tensor.from_numpy(beams))
        ranges = hits["t_hit"].numpy() + random.normal(0, RANGE_NOISE, rays.shape[:2])
        intensity = np.abs((hits["primitive_normals"].numpy() * rays).sum(axis=2))
        hit = ranges < MAX_RANGE
        rows = np.column_stack([rays[hit] * ranges[hit, None], intensity[hit]])
        rows.astype("<f4").tofile(folder / "velodyne" / f"{index:06}.bin")
        np.full(len(rows), STATIC_LABEL, "<u4").tofile(folder / "labels" / f"{index:06}.label")

    pose = "1 0 0 {} 0 1 0 0 0 0 1 0\n"
    (folder / "poses.txt").write_text("".join(map(pose.format, travelled)))
    (folder / "calib.txt").write_text("Tr: " + pose.format(0))
    np.savetxt(folder / "times.txt", times)
