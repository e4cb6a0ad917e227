"""Cars, people and furniture for simulated places: from a folder of shapes, or built of boxes."""

from functools import cache
from pathlib import Path

import numpy as np

from ros_pcc.io.shapes import Mesh, find_shapes, read_mesh
from ros_pcc.objects.box import Box
from ros_pcc.objects.sizes import life_size
from ros_pcc.simulation.solids import box, joined, moved
from ros_pcc.simulation.views import BELT_LINE

PLAIN_SIZES = {"person": (0.5, 0.3, 1.7), "truck": (7.0, 2.3, 3.0), "bus": (11.0, 2.5, 3.0)}


def plain(category: str) -> Mesh:
    if category == "car":
        cabin = moved(box(2.9, 1.7, 0.55, (0.6, 0.8)), -0.2, 0, 0.9)
        return joined([moved(box(4.3, 1.8, 0.65), 0, 0, 0.25), cabin])
    return box(*PLAIN_SIZES.get(category, (1.2, 0.5, 0.9)))


@cache
def aligned(path: Path) -> tuple[Mesh, np.ndarray]:
    """Return a mesh that stands on the origin and is longest in x, and its size."""
    vertices, triangles = read_mesh(path)
    bounds = Box.around(vertices)
    standing = (vertices - bounds.centre) @ bounds.rotation + [0, 0, bounds.size[2] / 2]
    return (standing, triangles), bounds.size


class Props:
    def __init__(self, shapes: Path | None) -> None:
        self.paths = find_shapes(shapes) if shapes else {}

    def draw(self, category: str, random: np.random.Generator) -> Mesh:
        """Return one of that category at life size. Most cars have windows that rays pass."""
        paths = [path for path, name in self.paths.items() if name == category]
        if not paths:
            return plain(category)
        (vertices, triangles), size = aligned(paths[random.integers(len(paths))])
        if not len(triangles) or (category == "person" and size.argmax() != 2):
            return plain(category)
        if category == "car" and random.random() < 0.7:
            height = vertices[triangles, 2].mean(axis=1) / size[2]
            glass = (height > random.uniform(*BELT_LINE)) & (height < 0.9)
            triangles = triangles[~glass | (random.random(len(glass)) < 0.3)]
        return vertices * life_size(size, category, random), triangles
