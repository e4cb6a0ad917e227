"""Scores scene completion on a drive, beside what a user could do without it."""

from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tqdm import trange

from ros_pcc.config import Config
from ros_pcc.errors import InputError
from ros_pcc.evaluation.metrics import Score
from ros_pcc.evaluation.tile_map import TileMap, first_in_voxels
from ros_pcc.evaluation.truth import (
    MAP_VOXEL,
    beyond_vehicle,
    build_map,
    in_range,
    seen_from,
    truth_for,
)
from ros_pcc.io.cloud_files import read_scan
from ros_pcc.io.kitti import Drive, read_stamps
from ros_pcc.pipeline import Pipeline
from ros_pcc.scan import transform

SHORT_DRIVE = 200  # scans; truth is thin near a drive's ends, which on a short one are most of it
STACK_VOXEL = 0.025  # metres on disk: fine, as the stack is thinned in each scan's own frame
LEAD_IN = 10  # scans completed before a scored one: temporal fusion forgets in fewer


def scored_scans(count: int, every: int) -> range:
    if count < SHORT_DRIVE:
        return range(count // 4, max(3 * count // 4, 1), every)
    return range(0, count, every)


def evaluate_scene(folder: Path, config: Config, every: int = 5) -> dict[str, dict[str, float]]:
    """Return each method's measures. Only the truth is built with the drive's own poses."""
    drive = Drive.open(folder)
    streaming, alone = Pipeline(config), Pipeline(config)
    stamps, scored = read_stamps(drive.scans), scored_scans(len(drive.scans), every)
    scores: dict[str, Score] = defaultdict(Score)
    with TemporaryDirectory() as maps:
        true_map = build_map(drive, Path(maps, "truth"))
        stack = TileMap(Path(maps, "stack"), STACK_VOXEL)
        for index in trange(scored[-1] + 1, desc="evaluate", disable=None):
            scan = read_scan(drive.scans[index])
            registration = streaming.odometry.register(scan, stamps[index] / 1e9)
            stack.add(transform(registration.pose, beyond_vehicle(scan.points)))
            clouds: dict[str, np.ndarray] = {}
            if index in scored:
                clouds["scan unchanged"] = scan.points
                past = seen_from(stack, registration.pose)
                clouds["past scans stacked"] = first_in_voxels(past, MAP_VOXEL)
                clouds["ros_pcc, single scan"] = alone.complete_alone(scan)
            soon_scored = any(index + ahead in scored for ahead in range(LEAD_IN + 1))
            if soon_scored and not config.single_scan:
                clouds["ros_pcc, streaming"] = streaming.complete(registration)
            if index in scored:
                truth = truth_for(true_map, drive.poses[index], scan.points)
                if not len(truth):
                    raise InputError(f"{drive.scans[index]}: no static labelled points in range")
                for method, cloud in clouds.items():
                    scores[method].add(in_range(cloud[:, :3]), truth)
    return {method: score.summary() for method, score in scores.items()}
