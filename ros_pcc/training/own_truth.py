"""Poses and labels for a recording that has none: odometry, and what other scans see through."""

import hashlib
import shutil
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from ros_pcc.io.atomic import atomically
from ros_pcc.io.good_scans import GoodScans
from ros_pcc.io.kitti import Drive, Sweep, write_drive
from ros_pcc.io.sources import open_recording
from ros_pcc.odometry import Odometry, Registration
from ros_pcc.scene.clearance import Clearance
from ros_pcc.scene.directions import Directions
from ros_pcc.scene.grid import moved
from ros_pcc.scene.ray_origin import LOOK_AT_SCANS, ray_origin

STRIDE = 0.2  # metres from one kept scan to the next, at least
LONGEST_PAUSE = 0.5  # seconds between two of them
SHORTEST_DRIVE = 3.0  # metres: with less, the stack shows nothing that a scan does not
WITNESSES = (-20, -10, -5, -2, 2, 5, 10, 20)  # kept scans, counted from the one that is labelled
VOTES = 2


class Kept(NamedTuple):
    seconds: float
    pose: np.ndarray
    axes: torch.Tensor  # (4, n): x y z intensity, from where the rays start
    clearance: Clearance


def spaced_out(track: Iterable[tuple[float, Registration]]) -> Iterator[Kept]:
    """Leave out the scans of a sensor that stands, and the time that it stood."""
    mount, clock, place, then = np.eye(4), 0.0, np.full(3, np.inf), np.inf
    for number, (seconds, registration) in enumerate(track, 1):
        scan, pose = registration.scan, registration.pose
        if number in LOOK_AT_SCANS:
            mount[:3, 3] = ray_origin(scan.points)
        if np.linalg.norm(pose[:3, 3] - place) >= STRIDE:
            clock += np.clip(seconds - then, 0, LONGEST_PAUSE)
            place, then, axes = pose[:3, 3], seconds, torch.from_numpy(scan.axes_from(mount[:3, 3]))
            yield Kept(clock, pose @ mount, axes, Clearance.of(Directions.of(*axes[:3])))


def labelled(scans: Iterable[Kept]) -> Iterator[Sweep]:
    reach = max(WITNESSES)
    window: deque[Kept | None] = deque([None] * (2 * reach + 1), maxlen=2 * reach + 1)
    for coming in chain(scans, [None] * reach):
        window.append(coming)
        if scan := window[reach]:
            votes = torch.zeros_like(scan.axes[0])
            for other in filter(None, (window[reach + offset] for offset in WITNESSES)):
                there = moved(np.linalg.inv(other.pose) @ scan.pose, scan.axes[:3])
                votes += other.clearance.sees_through(Directions.of(*there))
            yield Sweep(scan.seconds, scan.pose, scan.axes.T.numpy(), (votes >= VOTES).numpy())


def prepare(path: Path, topic: str, prepared: Path) -> list[Path]:
    """Write a drive for each unbroken stretch of a recording, unless that has been done."""
    recording = open_recording(path, topic)
    contents = [(entry.name, entry.stamp) for entry in islice(recording, 100)], len(recording)
    digest = hashlib.sha256(repr((path.resolve(), recording.topic, contents)).encode()).hexdigest()
    folder = prepared / digest[:12]
    if not folder.exists():
        entries = GoodScans(recording).each(Odometry().register)
        registered = ((entry.stamp / 1e9, registration) for entry, registration in entries)
        with atomically(folder) as partial:
            for track, scans in groupby(registered, lambda pair: pair[1].track):
                write_drive(stretch := partial / f"{track:04}", labelled(spaced_out(scans)))
                if np.ptp(Drive.open(stretch).poses[:, :3, 3], axis=0).max() < SHORTEST_DRIVE:
                    shutil.rmtree(stretch)
                    tqdm.write(
                        f"{path}: left out a stretch of under {SHORTEST_DRIVE:g} m", sys.stderr
                    )
    return sorted(folder.glob("[!.]*"))
