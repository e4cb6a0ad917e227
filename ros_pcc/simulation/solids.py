"""The meshes that simulated places are built from. Each stands on the origin, in metres."""

import numpy as np
from scipy.spatial import ConvexHull

from ros_pcc.io.shapes import Mesh
from ros_pcc.objects.box import turn

CORNERS = np.indices((2, 2, 2)).reshape(3, 8).T - np.array([0.5, 0.5, 0])
FACES = ConvexHull(CORNERS).simplices


def joined(meshes: list[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(vertices) for vertices, _ in meshes[:-1])])
    triangles = [mesh[1] + start for mesh, start in zip(meshes, starts, strict=True)]
    return np.concatenate([vertices for vertices, _ in meshes]), np.concatenate(triangles)


def moved(mesh: Mesh, x: float, y: float, z: float = 0.0, yaw: float = 0.0) -> Mesh:
    return mesh[0] @ turn(yaw).T + [x, y, z], mesh[1]


def box(length: float, width: float, height: float, top: tuple[float, float] = (1, 1)) -> Mesh:
    """`top` narrows the lid's length and width: (1, 0) makes a roof."""
    vertices = CORNERS * [length, width, height]
    vertices[1::2, :2] *= top
    return vertices, FACES


def sheet(vertices: np.ndarray) -> Mesh:
    """Span a surface over an (m, n, 3) grid of vertices."""
    index = np.arange(vertices[..., 0].size).reshape(vertices.shape[:2])
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    return vertices.reshape(-1, 3), np.dstack([a, b, c, a, c, d]).reshape(-1, 3)


def pole(radius: float, height: float) -> Mesh:
    angle, z = np.meshgrid(np.linspace(0, 2 * np.pi, 9), [-0.5, height])
    return sheet(np.dstack([radius * np.cos(angle), radius * np.sin(angle), z]))


def leaves(centres: np.ndarray, size: float, random: np.random.Generator) -> Mesh:
    """Scatter triangles, so that rays end at many depths as they do in a plant."""
    vertices = centres[:, None] + random.normal(0, size, (len(centres), 3, 3))
    return vertices.reshape(-1, 3), np.arange(3 * len(centres)).reshape(-1, 3)


def foliage(radius: float, height: float, random: np.random.Generator) -> Mesh:
    """A lumpy ball of leaves, thickest near its skin."""
    count = int(min(random.uniform(250, 900) * radius * height, 6000)) + 20
    rays = random.normal(size=(count, 3))
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    lumps = 1 + 0.12 * np.sin(rays @ random.normal(0, 3, (3, 4))).sum(axis=1)
    depth = lumps * random.random(count) ** random.uniform(0.1, 0.3)
    centres = rays * depth[:, None] * [radius, radius, height / 2] + [0, 0, height / 2]
    return leaves(centres, 0.06 + 0.02 * radius, random)


def tree(random: np.random.Generator) -> Mesh:
    trunk, radius = random.uniform(0.8, 4), random.uniform(1, 4)
    crown = foliage(radius, radius * random.uniform(1.4, 3), random)
    return joined([pole(random.uniform(0.06, 0.35), trunk + radius), moved(crown, 0, 0, trunk)])


def bush(random: np.random.Generator) -> Mesh:
    radius = random.uniform(0.3, 1.6)
    return moved(foliage(radius, radius * random.uniform(1.2, 2.6), random), 0, 0, -0.3 * radius)


def lamp_or_sign(random: np.random.Generator) -> Mesh:
    height, side = random.uniform(0.8, 8), random.uniform(0.3, 1)
    post = pole(random.uniform(0.03, 0.06) + 0.008 * height, height)
    head = box(0.04, side, side) if height < 4 else box(0.2, 2 * side, 0.12)
    return post if height < 1.8 else joined([post, moved(head, 0, 0, height - 0.3)])


def boundary(length: float, random: np.random.Generator) -> Mesh:
    """A hedge, wall, guard rail or picket fence along x."""
    height, kind = random.uniform(0.5, 2.2), random.random()
    if kind < 0.4:
        size = np.array([length, random.uniform(0.5, 1.4), height + 0.3])
        centres = (random.random((int(220 * length * height), 3)) - [0.5, 0.5, 0.1]) * size
        return leaves(centres, 0.07, random)
    if kind < 0.65:
        return moved(box(length, random.uniform(0.05, 0.35), height + 0.5), 0, 0, -0.5)
    spacing, height = (2.0, 0.75) if kind < 0.75 else (random.uniform(0.1, 0.3), height)
    posts = np.arange(-length / 2, length / 2, spacing)
    rail = moved(box(length, 0.05, 0.05 + spacing / 8), 0, 0, height - 0.25)
    return joined([rail, *(moved(box(0.05, 0.04, height + 0.4), x, 0, -0.4) for x in posts)])


def building(length: float, width: float, height: float, random: np.random.Generator) -> Mesh:
    """Walls with recessed windows, and a roof."""
    bay, sill, recess = random.uniform(2, 4), random.uniform(0.3, 1.3), random.uniform(0.05, 0.5)
    parts = [box(length - 2 * recess, width - 2 * recess, height + 1)]
    parts += [moved(box(length, width, 1.5), 0, 0, z) for z in np.arange(sill - 0.5, height, 3)]
    pier = bay * random.uniform(0.3, 0.8)
    for span, depth, yaw in ((length, width, 0), (width, length, np.pi / 2)):
        for along in np.linspace(pier - span, span - pier, int(span / bay) + 2) / 2:
            parts.append(moved(moved(box(pier, depth, height + 1), along, 0), 0, 0, 0, yaw))
    roof = box(length + 0.8, width + 0.8, random.uniform(0.2, 4), (random.uniform(0.4, 1), 0))
    return moved(joined([*parts, moved(roof, 0, 0, height + 1)]), 0, 0, -1)
