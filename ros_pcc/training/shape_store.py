"""Shapes made ready for training: points on each surface, and views of it."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save_file
from tqdm import tqdm

from ros_pcc.errors import InputError, blamed_on
from ros_pcc.io.atomic import atomically
from ros_pcc.io.shapes import read_mesh, sample_surface, with_triangles
from ros_pcc.objects.box import Box
from ros_pcc.objects.framing import INPUT_POINTS, spatial_order, spread_out
from ros_pcc.objects.sizes import life_size

VERSION = 1
SURFACE_POINTS = 4096
FEWEST_POINTS = 5
ON_STREETS = ("bicycle", "bus", "car", "motorcycle", "person", "sign", "tree", "truck")
VIEWS = {"car": 40, "person": 16}
OTHER_VIEWS = 4
MESH_WEIGHT = 4  # a cloud has 1: its surface is a guess
LIFE_SIZE_CAR_WEIGHT = 14  # a car that comes in metres is a real one, not an artist's


@dataclass(frozen=True)
class ShapeStore:
    """Shapes are in metres, along their own axes, with their box's centre at the origin."""

    surfaces: np.ndarray  # (shapes, SURFACE_POINTS, 3) float16, in spatial order
    outside: np.ndarray  # (shapes, SURFACE_POINTS) bool: not on an inner face
    weights: np.ndarray  # (shapes,), how far each is trusted
    seen: np.ndarray  # (n, 3) float16: the points of all views, each view in spatial order
    view_ends: np.ndarray  # (views,) into `seen`
    view_shapes: np.ndarray  # (views,)
    viewpoints: np.ndarray  # (views, 3)

    @classmethod
    def open(cls, paths: dict[Path, str], cache: Path) -> ShapeStore:
        """Prepare files of those categories, unless `cache` has them. That needs Open3D."""
        digest = hashlib.sha256()
        for path, category in paths.items():
            digest.update(category.encode() + path.read_bytes())
        source = {"format": "ros_pcc.shapes", "version": str(VERSION), "of": digest.hexdigest()}
        if cache.exists():
            with blamed_on(cache, SafetensorError), safe_open(cache, "numpy") as file:
                if file.metadata() == source:
                    return cls(**load_file(cache))
        shapes = [
            prepare(path, paths[path], np.random.default_rng(index))
            for index, path in enumerate(tqdm(paths, "prepare", unit="shape", disable=None))
        ]
        surfaces, outside, weights, views = zip(*shapes, strict=True)
        if not any(views):
            raise InputError(f"no view of any shape has {FEWEST_POINTS} points: all are too thin")
        seen, viewpoints = zip(*(view for of_shape in views for view in of_shape), strict=True)
        store = cls(
            *(np.stack(surfaces), np.stack(outside), np.array(weights, float)),
            *(np.concatenate(seen), np.cumsum([len(points) for points in seen])),
            np.repeat(np.arange(len(paths)), [len(of_shape) for of_shape in views]),
            np.stack(viewpoints),
        )
        with atomically(cache) as partial:
            save_file(vars(store), partial, source)
        return store

    def view(self, index: int) -> np.ndarray:
        return self.seen[self.view_ends[index - 1] if index else 0 : self.view_ends[index]]


def prepare(
    path: Path, category: str, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, int, list[tuple[np.ndarray, np.ndarray]]]:
    from ros_pcc.simulation.views import Target, random_sensor

    given = read_mesh(path)
    with blamed_on(path):
        mesh = with_triangles(given, random)
        surface = sample_surface(mesh, SURFACE_POINTS, random)
    box = Box.around(surface)
    factors = life_size(box.size, category, random)
    weight = MESH_WEIGHT if len(given[1]) else 1
    if category == "car" and (factors == 1).all():
        weight = LIFE_SIZE_CAR_WEIGHT
    surface = spatial_order((surface - box.centre) @ box.rotation * factors)
    target = Target(((mesh[0] - box.centre) @ box.rotation * factors, mesh[1]))
    views = []
    for _ in range(VIEWS.get(category, OTHER_VIEWS) * weight):
        sensor = random_sensor(target, category in ON_STREETS and random.random() < 0.85, random)
        glass = random.uniform(0.5, 1) if category == "car" and random.random() < 0.5 else 0
        points = target.view(sensor, random, glass)
        if len(points) >= FEWEST_POINTS:
            points = spread_out(spatial_order(points), min(len(points), INPUT_POINTS))
            views.append((points.astype(np.float16), sensor.origin))
    return surface.astype(np.float16), target.is_outside(surface, random), weight, views
