"""Measures of a completion against the truth. A scene's are LiDiff's."""

from dataclasses import dataclass, field
from statistics import fmean, harmonic_mean

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import jensenshannon

from ros_pcc.evaluation.tile_map import KEY_BITS, cell_keys

IOU_CELLS = (0.5, 0.2, 0.1)  # metres
JSD_CELL = IOU_CELLS[0]

Table = dict[str, dict[str, float]]  # for each row, its measures
Histogram = tuple[np.ndarray, np.ndarray]


def tree_of(points: np.ndarray) -> KDTree:
    return KDTree(points, leafsize=24, balanced_tree=False, compact_nodes=False)


def gaps(first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
    """The distances from each cloud's points to the nearest of the other's."""
    return gaps_between(tree_of(first), tree_of(second))


def gaps_between(first: KDTree, second: KDTree) -> list[np.ndarray]:
    return [b.query(a.data, workers=-1)[0] for a, b in ((first, second), (second, first))]


def chamfer_distance(both: list[np.ndarray]) -> float:
    """The mean of both mean gaps."""
    return fmean(side.mean() for side in both)


def f_score(both: list[np.ndarray], threshold: float) -> float:
    return float(harmonic_mean(float((side < threshold).mean()) for side in both))


def counted(keys: np.ndarray) -> Histogram:
    """Return the distinct keys, sorted, and how often each comes."""
    return np.unique(keys, return_counts=True)


def divergence(first: Histogram, second: Histogram) -> float:
    """The Jensen-Shannon distance between two histograms."""
    keys = counted(np.concatenate([first[0], second[0]]))[0]
    spread = (np.bincount(keys.searchsorted(k), n, len(keys)) for k, n in (first, second))
    return float(jensenshannon(*spread))


class Digest:
    """What the measures need of a cloud. The truth's serves for all methods."""

    def __init__(self, points: np.ndarray) -> None:
        axes = np.ascontiguousarray(points.T, np.float32)
        self.cells = {size: counted(cell_keys(np.floor(axes / size).T)) for size in IOU_CELLS}
        self.columns = counted(self.cells[JSD_CELL][0] >> KEY_BITS)
        self.tree = tree_of(axes.T)


@dataclass
class Score:
    """Gathers the measures over the scans of a drive."""

    distances: list[tuple[float, float, float]] = field(default_factory=list)
    shared: np.ndarray = field(default_factory=lambda: np.zeros(len(IOU_CELLS)))
    either: np.ndarray = field(default_factory=lambda: np.zeros(len(IOU_CELLS)))

    def add(self, prediction: Digest, truth: Digest) -> None:
        chamfer = chamfer_distance(gaps_between(prediction.tree, truth.tree))
        in_space = divergence(prediction.cells[JSD_CELL], truth.cells[JSD_CELL])
        self.distances.append((chamfer, in_space, divergence(prediction.columns, truth.columns)))
        for index, size in enumerate(IOU_CELLS):
            both = np.concatenate([prediction.cells[size][0], truth.cells[size][0]])
            shared = np.count_nonzero(np.diff(np.sort(both, kind="stable")) == 0)  # merges two runs
            self.shared[index] += shared
            self.either[index] += len(both) - shared

    def summary(self) -> dict[str, float]:
        names = ["CD", "JSD 3D", "JSD BEV", *(f"IoU {size}" for size in IOU_CELLS)]
        values = [*np.mean(self.distances, axis=0), *(100 * self.shared / self.either)]
        return dict(zip(names, map(float, values), strict=True))
