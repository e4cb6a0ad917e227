"""Checks a device against the CPU, and times it, with only the models' own dependencies."""

from dataclasses import replace

import numpy as np

from ros_pcc.config import Config
from ros_pcc.evaluation.metrics import gaps
from ros_pcc.evaluation.timings import Timings
from ros_pcc.io.cloud_files import read_scan
from ros_pcc.io.kitti import Drive
from ros_pcc.objects.completer import ObjectCompleter
from ros_pcc.scene.confidence import REMEMBERED
from ros_pcc.scene.loading import load_completer

CHECKED_SCANS = 3
SCENE_TOLERANCE, OBJECT_TOLERANCE = 0.2, 0.05  # metres
LEAST_AGREEMENT = 0.9  # the devices draw different noise, which alone leaves about 0.96


def half_a_car() -> np.ndarray:
    """Return points on the back and one side of a box."""
    points = np.random.default_rng(0).random((600, 3)) * [4.2, 1.8, 1.5]
    points[:400, 1], points[400:, 0] = 0, 0
    return points


def agreement(first: np.ndarray, second: np.ndarray, tolerance: float) -> float:
    """Return the share of two clouds' generated points that are near one of the other's."""
    added = [cloud[cloud[:, 4] < np.float32(REMEMBERED), :3] for cloud in (first, second)]
    return min((side < tolerance).sum() / max(len(side), 1) for side in gaps(*added))


def scene_agreement(drive: Drive, config: Config) -> float:
    def last_cloud(device: str) -> np.ndarray:
        completer = load_completer(replace(config, device=device))
        scans = zip(drive.scans[:CHECKED_SCANS], drive.poses, strict=False)
        return [completer.complete(read_scan(path), pose) for path, pose in scans][-1]

    return agreement(last_cloud(config.device), last_cloud("cpu"), SCENE_TOLERANCE)


def object_agreement(config: Config) -> float:
    first, second = (
        ObjectCompleter(replace(config, device=device)).complete(half_a_car(), "car").cloud
        for device in (config.device, "cpu")
    )
    return agreement(first, second, OBJECT_TOLERANCE)


def time_scenes(drive: Drive, config: Config) -> Timings:
    """The drive's own poses stand in for odometry."""
    completer = load_completer(config)
    timings = Timings(completer.device)
    for path, pose in zip(drive.scans, drive.poses, strict=True):
        scan = read_scan(path)
        stages = completer.watch.start()
        cloud = completer.complete(scan, pose)
        timings.add(stages, len(scan.points), len(cloud))
    return timings
