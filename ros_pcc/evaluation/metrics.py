"""Measures of a completion against the truth. A scene's are LiDiff's."""

from dataclasses import dataclass, field
from statistics import fmean, harmonic_mean

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import jensenshannon

from ros_pcc.evaluation.tile_map import KEY_BITS, cell_keys

IOU_CELLS = (0.5, 0.2, 0.1)  # metres
JSD_CELL = 0.5

Table = dict[str, dict[str, float]]  # for each row, its measures


def gaps(first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
    """The distances from each cloud's points to the nearest of the other's."""
    return [
        KDTree(target, balanced_tree=False).query(source, workers=-1)[0]
        for source, target in ((first, second), (second, first))
    ]


def chamfer_distance(both: list[np.ndarray]) -> float:
    """The mean of both mean gaps."""
    return fmean(side.mean() for side in both)


def f_score(both: list[np.ndarray], threshold: float) -> float:
    return float(harmonic_mean(float((side < threshold).mean()) for side in both))


def cells(points: np.ndarray, size: float) -> np.ndarray:
    return cell_keys(np.floor(points / size))


def distinct(keys: np.ndarray) -> np.ndarray:
    """As np.unique, whose hashing is ten times slower than sorting on keys like these."""
    ordered = np.sort(keys)
    return ordered[np.diff(ordered, prepend=-1) != 0]


def divergence(first: np.ndarray, second: np.ndarray) -> float:
    """The Jensen-Shannon distance between the histograms of two lists of keys."""
    keys = distinct(np.concatenate([first, second]))
    counts = (np.bincount(keys.searchsorted(side), minlength=len(keys)) for side in (first, second))
    return float(jensenshannon(*counts))


@dataclass
class Score:
    """Gathers the measures over the scans of a drive."""

    distances: list[tuple[float, float, float]] = field(default_factory=list)
    shared: np.ndarray = field(default_factory=lambda: np.zeros(len(IOU_CELLS)))
    either: np.ndarray = field(default_factory=lambda: np.zeros(len(IOU_CELLS)))

    def add(self, prediction: np.ndarray, truth: np.ndarray) -> None:
        clouds = prediction.astype(np.float32), truth.astype(np.float32)
        coarse = [cells(cloud, JSD_CELL) for cloud in clouds]
        columns = [distinct(keys) >> KEY_BITS for keys in coarse]
        self.distances.append(
            (chamfer_distance(gaps(*clouds)), divergence(*coarse), divergence(*columns))
        )
        for index, size in enumerate(IOU_CELLS):
            both = np.concatenate([distinct(cells(cloud, size)) for cloud in clouds])
            union = len(distinct(both))
            self.shared[index] += len(both) - union
            self.either[index] += union

    def summary(self) -> dict[str, float]:
        names = ["CD", "JSD 3D", "JSD BEV", *(f"IoU {size}" for size in IOU_CELLS)]
        values = [*np.mean(self.distances, axis=0), *(100 * self.shared / self.either)]
        return dict(zip(names, map(float, values), strict=True))
