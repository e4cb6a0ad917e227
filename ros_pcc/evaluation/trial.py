"""A drive made ready for scoring: its truth, and the clouds that each method makes of it."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ros_pcc.errors import InputError
from ros_pcc.evaluation.tile_map import TileMap, first_in_voxels
from ros_pcc.evaluation.truth import MAP_VOXEL, beyond_vehicle, build_maps, seen_from, truth_for
from ros_pcc.io.cloud_files import read_scan
from ros_pcc.io.kitti import Drive, read_stamps
from ros_pcc.odometry import Odometry, Registration
from ros_pcc.pipeline import Pipeline
from ros_pcc.scan import Scan, transform

SHORT_DRIVE = 200  # scans; truth is thin near a drive's ends, which on a short one are most of it
STACK_VOXEL = 0.025  # metres on disk: fine, as the stack is thinned in each scan's own frame
LEAD_IN = 25  # scans completed before a wanted one, so that its patches are as old as usual

Clouds = Iterator[np.ndarray]  # one for each wanted scan, in its frame; x, y, z come first


def scored_scans(count: int, every: int) -> range:
    if count < SHORT_DRIVE:
        return range(count // 4, max(3 * count // 4, 1), every)
    return range(0, count, every)


def every_nth_beam(scan: Scan, step: int) -> Scan:
    """Thin a scan that is stored beam after beam, each a full turn from straight ahead."""
    if step == 1:
        return scan
    azimuth = np.arctan2(scan.points[:, 1], scan.points[:, 0]) % (2 * np.pi)
    beam = np.cumsum(np.diff(azimuth, prepend=azimuth[0]) < -4)
    if not step <= beam[-1] < 256:
        raise InputError("beams cannot be told apart: the points are not in KITTI's order")
    return Scan.from_points(scan.points[beam % step == 0], scan.intensity[beam % step == 0])


class Tracker:
    """Runs odometry once, however many methods ask."""

    def __init__(self, read: Callable[[int], Scan], stamps: list[int], odometry: Odometry) -> None:
        self.read, self.stamps, self.odometry = read, stamps, odometry
        self.registrations: list[Registration] = []

    def up_to(self, last: int) -> Iterator[tuple[int, Registration]]:
        for index in range(last + 1):
            scan = self.read(index)
            if index == len(self.registrations):
                found = self.odometry.register(scan, self.stamps[index] / 1e9)
                self.registrations.append(replace(found, scan=Scan.from_points([[1, 0, 0]])))
            yield index, replace(self.registrations[index], scan=scan)

    def step_to(self, index: int) -> np.ndarray:
        """Return the (4, 4) pose of the scan before, in this scan's frame."""
        then, now = (found.pose for found in self.registrations[index - 1 : index + 1])
        return np.linalg.inv(now) @ then


class Trial:
    """Only the truth uses the drive's own poses and labels, and all of its beams."""

    def __init__(self, drive: Drive, folder: Path, every: int, beam_step: int) -> None:
        self.drive, self.folder, self.beam_step = drive, folder, beam_step
        self.scored = scored_scans(len(drive.scans), every)
        self.maps = build_maps(drive, folder)
        stamps = read_stamps(drive.scans)
        self.own = Tracker(self.scan, stamps, Odometry())
        self.plain = Tracker(self.scan, stamps, Odometry(plain=True))  # for the baseline

    @classmethod
    @contextmanager
    def open(cls, drive: Path, every: int, beam_step: int = 1) -> Iterator["Trial"]:
        with TemporaryDirectory() as folder:
            yield cls(Drive.open(drive), Path(folder), every, beam_step)

    def scan(self, index: int) -> Scan:
        return every_nth_beam(read_scan(self.drive.scans[index]), self.beam_step)

    def truth(self, index: int) -> np.ndarray:
        path = self.drive.scans[index]
        truth = truth_for(self.maps.static, self.drive.poses[index], read_scan(path).points)
        if not len(truth):
            raise InputError(f"{path}: no static labelled points in range")
        return truth

    def stacked(self, wanted: Collection[int]) -> Clouds:
        stacks = cache(lambda track: TileMap(self.folder / f"stack {track}", STACK_VOXEL))
        for index, registration in self.plain.up_to(max(wanted)):
            stack = stacks(registration.track)
            stack.add(transform(registration.pose, beyond_vehicle(registration.scan.points)), index)
            if index in wanted:
                yield first_in_voxels(seen_from(stack, registration.pose), MAP_VOXEL)

    def alone(self, pipeline: Pipeline, wanted: Collection[int]) -> Clouds:
        return (pipeline.complete_alone(self.scan(index)) for index in sorted(wanted))

    def streaming(self, pipeline: Pipeline, wanted: Collection[int]) -> Clouds:
        lead_in = LEAD_IN if pipeline.completer.preset.temporal_weight else 0
        for index, registration in self.own.up_to(max(wanted)):
            if not any(index + ahead in wanted for ahead in range(lead_in + 1)):
                pipeline.remember(registration)
                continue
            cloud = pipeline.complete(registration)
            if index in wanted:
                yield cloud
