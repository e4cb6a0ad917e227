"""PoinTr's benchmark: shapes in the unit ball, with the part nearest to a corner removed."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import open3d
from tqdm import tqdm

from ros_pcc.errors import blamed_on
from ros_pcc.evaluation.metrics import Table, chamfer_distance, f_score, gaps
from ros_pcc.io.shapes import find_shapes, read_mesh, sample_surface, with_triangles
from ros_pcc.objects.completer import ObjectCompleter
from ros_pcc.training.object_examples import crop

TRUTH_POINTS, PARTIAL_POINTS = 8192, 2048
MISSING = (0.25, 0.5, 0.75)
CORNERS = np.array(list(product((-1, 1), repeat=3)))
THRESHOLD = 0.01


def read_truth(path: Path, random: np.random.Generator) -> np.ndarray:
    """Sample a mesh. A cloud is its own truth, if it has points enough."""
    vertices, triangles = mesh = read_mesh(path)
    if not len(triangles) and len(vertices) >= TRUTH_POINTS:
        return random.permutation(vertices)[:TRUTH_POINTS]
    with blamed_on(path):
        return sample_surface(with_triangles(mesh, random), TRUTH_POINTS, random)


def crops(truth: np.ndarray, corners: int, first: int) -> Iterator[tuple[float, np.ndarray]]:
    """Yield each share that is missing with its partial cloud. Fewer than 8 corners take turns."""
    for (level, missing), turn in product(enumerate(MISSING), range(corners)):
        kept = crop(truth, CORNERS[(first + 3 * level + 5 * turn) % len(CORNERS)], missing)
        cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(kept))
        yield missing, np.array(cloud.farthest_point_down_sample(PARTIAL_POINTS).points)


def evaluate_objects(
    folder: Path, completer: ObjectCompleter, corners: int = len(CORNERS)
) -> Table:
    """Average within each category, then across them. The model is told no category."""
    scores: dict[str, dict[str, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    categories = find_shapes(folder)
    for index, path in enumerate(tqdm(categories, unit="shape", disable=None)):
        truth = read_truth(path, np.random.default_rng(index))
        truth -= truth.mean(axis=0)
        truth /= np.linalg.norm(truth, axis=1).max()
        for missing, partial in crops(truth, corners, index):
            completed = completer.complete(partial, num_points=TRUTH_POINTS).cloud[:, :3]
            for method, cloud in (("partial cloud", partial), ("completed", completed)):
                both = gaps(cloud, truth)
                score = f_score(both, THRESHOLD), 1000 * chamfer_distance(both)
                for row in (method, f"{method}, {missing:.0%} missing"):
                    scores[row][categories[path]].append(score)
    means = {
        row: np.mean([np.mean(of_category, axis=0) for of_category in scores[row].values()], axis=0)
        for row in sorted(scores, key=lambda row: row.startswith("completed"))
    }
    return {row: {"F-score": f, "CD-L1": distance} for row, (f, distance) in means.items()}
