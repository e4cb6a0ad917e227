"""Cars as a LiDAR sees them: simulated against their meshes, and real against labelled boxes."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import numpy as np
from tqdm import tqdm

from ros_pcc.errors import InputError, blamed_on
from ros_pcc.evaluation.average_car import AverageCar, read_car
from ros_pcc.evaluation.metrics import Table, chamfer_distance, gaps
from ros_pcc.io.cloud_files import read_scan
from ros_pcc.io.shapes import read_mesh, with_triangles
from ros_pcc.objects.box import Box, turn
from ros_pcc.objects.completer import ObjectCompleter
from ros_pcc.simulation.drive import RANGE_NOISE
from ros_pcc.simulation.lidar import Lidar
from ros_pcc.simulation.views import Sensor, Target, on_circle

DISTANCES = (8, 25)  # metres
FEWEST_POINTS = 100  # of a real car
GROUND = 0.15  # metres at the bottom of a label, which hold the road
TRIM = 0.005
COLUMN_NAMES = ("scan", "kind", "x", "y", "z", "length", "width", "height", "yaw")

Case = tuple[np.ndarray, np.ndarray | Box]  # the points in the sensor's frame, and the truth


def simulated_cars(paths: list[Path], views: int) -> Iterator[Case]:
    """Yield 64-beam views of cars that are in metres, at any yaw."""
    random = np.random.default_rng(0)
    for path in paths:
        truth = read_car(path, random)
        target = Target(with_triangles(read_mesh(path), random))
        floor = np.append((target.low + target.high)[:2] / 2, target.low[2])
        for _ in range(views):
            origin = floor + on_circle(random.uniform(*DISTANCES), Lidar.height, random)
            sensor = Sensor(origin, Lidar().elevations(), 2 * np.pi / Lidar.columns)
            seen = target.view(sensor, random) - origin
            ranges = np.linalg.norm(seen, axis=1, keepdims=True)
            seen *= 1 + random.normal(0, RANGE_NOISE, ranges.shape) / ranges
            yaw = turn(random.uniform(0, 2 * np.pi))
            yield seen @ yaw, (truth - origin) @ yaw


def labelled_cars(labels: Path) -> Iterator[Case]:
    """Yield the points in each car's box, less the road. Each <scan>.bin is beside `labels`."""
    with blamed_on(labels, ValueError), labels.open(encoding="utf-8-sig") as f:
        cars = defaultdict(list)
        rows = csv.DictReader(f, restval="", skipinitialspace=True)
        if not set(COLUMN_NAMES) <= set(rows.fieldnames or ()):
            raise InputError(f"expected the first line to name {','.join(COLUMN_NAMES)}")
        for row in rows:
            if row["kind"].strip().lower() == "car":
                values = np.array([row[key] for key in COLUMN_NAMES[2:]], float)
                cars[row["scan"]].append(Box(values[:3], values[3:6], turn(values[6])))
    for name, boxes in cars.items():
        points = read_scan(labels.with_name(f"{name}.bin")).points.astype(np.float64)
        for box in boxes:
            inside = points[box.holds(points)]
            inside = inside[inside[:, 2] > box.centre[2] - box.size[2] / 2 + GROUND]
            if len(inside) >= FEWEST_POINTS:
                yield inside, box


def box_iou(points: np.ndarray, label: Box) -> float:
    """Compare a label with the points' extent along its axes."""
    extent = Box.around(points, label.rotation, TRIM)
    apart = abs((extent.centre - label.centre) @ label.rotation)
    overlap = np.minimum(
        (extent.size + label.size) / 2 - apart, np.minimum(extent.size, label.size)
    )
    shared = overlap.clip(min=0).prod()
    return float(shared / (extent.size.prod() + label.size.prod() - shared))


def evaluate_cars(cases: Iterator[Case], completer: ObjectCompleter, average: AverageCar) -> Table:
    """Score by CD against points, or by IoU against a box. No method is given a box."""
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for partial, truth in tqdm(cases, unit="car", disable=None):
        clouds = {
            "partial cloud": partial,
            "average car, fitted": average.fit(partial),
            "completed": completer.complete(partial).cloud,
            "completed, with category": completer.complete(partial, "car").cloud,
            "completed, with viewpoint": completer.complete(partial, viewpoint=(0, 0, 0)).cloud,
        }
        for method, cloud in clouds.items():
            if isinstance(truth, Box):
                scores[method]["3D IoU"].append(box_iou(cloud[:, :3], truth))
            else:
                scores[method]["CD"].append(chamfer_distance(gaps(cloud[:, :3], truth)))
    if not scores:
        raise InputError(f"no labelled car has {FEWEST_POINTS} points or more")
    return {
        method: {name: fmean(values), "cars": len(values)}
        for method, measures in scores.items()
        for name, values in measures.items()
    }
