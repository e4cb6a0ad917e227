"""How the output behaves over time: its flicker, and the trails of moving objects in it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ros_pcc.config import Config
from ros_pcc.errors import InputError
from ros_pcc.evaluation.metrics import Table, gaps, tree_of
from ros_pcc.evaluation.trial import Trial
from ros_pcc.evaluation.truth import MAX_RANGE, in_range, seen_from
from ros_pcc.pipeline import Pipeline
from ros_pcc.scan import transform

NEAR = 0.2  # metres
STACKED = "past scans stacked"


def flicker(first: np.ndarray, second: np.ndarray, step: np.ndarray) -> list[float]:
    """Return the RMSE from each cloud to the other, where both frames are in range.

    `step` takes the first frame to the second.
    """
    clouds = transform(step, first), second
    shared = [
        np.maximum(*(np.linalg.norm(cloud - at, axis=1) for at in (0, step[:3, 3]))) < MAX_RANGE
        for cloud in clouds
    ]
    return [np.sqrt(np.mean(gap[s] ** 2)) for gap, s in zip(gaps(*clouds), shared, strict=True)]


class Trail:
    """Where moving objects have been, and neither the static map nor the scan has a point."""

    def __init__(self, been: np.ndarray, present: np.ndarray) -> None:
        self.been, self.present = tree_of(been), tree_of(present)

    @classmethod
    def at(cls, trial: Trial, index: int) -> "Trail":
        pose = trial.drive.poses[index]
        moving = trial.maps.moving.around(pose[:3, 3], MAX_RANGE)
        been = transform(np.linalg.inv(pose), moving[moving[:, 3] < index, :3])
        static = seen_from(trial.maps.static, pose)
        return cls(been, np.concatenate([static, trial.scan(index).points]))

    def count(self, cloud: np.ndarray) -> int:
        cloud = cloud[self.been.query(cloud, distance_upper_bound=NEAR, workers=-1)[0] < NEAR]
        return int((self.present.query(cloud, distance_upper_bound=NEAR)[0] > NEAR).sum())


def evaluate_steadiness(folder: Path, config: Config, every: int) -> Table:
    """Compare each scored scan's output with the next scan's, and count its points in trails."""
    with Trial.open(folder, every) as trial:
        tracks = [found.track for _, found in trial.own.up_to(len(trial.drive.scans) - 1)]
        firsts = [
            index for index in trial.scored if tracks[index + 1 : index + 2] == [tracks[index]]
        ]
        if not firsts:
            raise InputError(f"{folder}: no scored scan has a next one to compare with")
        wanted = {index + ahead for index in firsts for ahead in (0, 1)}
        unfused = Pipeline(config, replace(config.sampling, temporal_weight=0))
        methods = {
            STACKED: trial.stacked(wanted),
            "ros_pcc, single scan": trial.alone(Pipeline(config), wanted),
        }
        if not config.single_scan:
            methods["ros_pcc, no temporal fusion"] = trial.streaming(unfused, wanted)
            methods["ros_pcc, streaming"] = trial.streaming(Pipeline(config), wanted)
        errors: dict[str, list[list[float]]] = {name: [] for name in methods}
        trails = dict.fromkeys(methods, 0)
        before: dict[str, np.ndarray] = {}
        for index in tqdm(sorted(wanted), "evaluate", unit="scan", disable=None):
            clouds = {name: in_range(next(made)[:, :3]) for name, made in methods.items()}
            if index in firsts:
                trail = Trail.at(trial, index)
                trails = {name: trails[name] + trail.count(clouds[name]) for name in methods}
            if index - 1 in firsts:
                for name in methods:
                    step = (trial.plain if name == STACKED else trial.own).step_to(index)
                    errors[name].append(flicker(before[name], clouds[name], step))
            before = clouds
    means = {name: np.mean(both, axis=0) for name, both in errors.items()}
    return {
        name: {"forward": ahead, "backward": back, "flicker": (ahead + back) / 2}
        | {"trail": trails[name] / len(firsts)}
        for name, (ahead, back) in means.items()
    }
