"""Poses and labels for a recording that has none: odometry, and what other scans see through."""

import hashlib
import shutil
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from ros_pcc.errors import InputError
from ros_pcc.io.atomic import atomically
from ros_pcc.io.good_scans import GoodScans
from ros_pcc.io.kitti import Drive, Sweep, write_drive
from ros_pcc.io.sources import open_recording
from ros_pcc.odometry import Odometry, Registration
from ros_pcc.scene.clearance import Clearance
from ros_pcc.scene.memory import moved
from ros_pcc.scene.ray_origin import ray_origin

STRIDE = 0.2  # metres from one kept scan to the next, at least
SHORTEST_DRIVE = 3.0  # metres: with less, the stack shows nothing that a scan does not
WITNESSES = (-20, -10, -5, -2, 2, 5, 10, 20)  # kept scans, counted from the one that is labelled
VOTES = 2


class Kept(NamedTuple):
    seconds: float
    pose: np.ndarray
    rows: torch.Tensor  # (n, 4), from where the rays start
    clearance: Clearance


def spaced_out(track: Iterable[tuple[float, Registration]]) -> Iterator[Kept]:
    mount, last = np.eye(4), None
    for seconds, registration in track:
        scan, place = registration.scan, registration.pose[:3, 3]
        if last is None:
            mount[:3, 3] = ray_origin(scan.points)
        elif np.linalg.norm(place - last) < STRIDE:
            continue
        last, rows = place, torch.from_numpy(scan.rows_from(mount[:3, 3]))
        yield Kept(seconds, registration.pose @ mount, rows, Clearance(rows[:, :3]))


def labelled(scans: Iterable[Kept]) -> Iterator[Sweep]:
    reach = max(WITNESSES)
    window: deque[Kept | None] = deque([None] * (2 * reach + 1), maxlen=2 * reach + 1)
    for coming in chain(scans, [None] * reach):
        window.append(coming)
        if scan := window[reach]:
            votes = torch.zeros(len(scan.rows))
            for other in filter(None, (window[reach + offset] for offset in WITNESSES)):
                there = moved(np.linalg.inv(other.pose) @ scan.pose, scan.rows[:, :3])
                votes += other.clearance.sees_through(there)
            yield Sweep(scan.seconds, scan.pose, scan.rows.numpy(), (votes >= VOTES).numpy())


def prepare(path: Path, topic: str, prepared: Path) -> list[Path]:
    """Write a drive for each unbroken stretch of a recording, unless that has been done."""
    recording = open_recording(path, topic)
    files = sorted(path.rglob("[!.]*")) if path.is_dir() else [path]
    own = prepared.parent.resolve()  # the output folder, which may lie inside the recording's
    sizes = [(f.name, f.stat().st_size) for f in files if own not in (f / "_").resolve().parents]
    digest = hashlib.sha256(repr((path.resolve(), recording.topic, sizes)).encode()).hexdigest()
    folder = prepared / digest[:12]
    if not folder.exists():
        odometry = Odometry()
        timed = ((entry.stamp / 1e9, scan) for entry, scan in GoodScans(recording))
        registered = ((seconds, odometry.register(scan, seconds)) for seconds, scan in timed)
        with atomically(folder) as partial:
            for track, scans in groupby(registered, lambda pair: pair[1].track):
                write_drive(stretch := partial / f"{track:04}", labelled(spaced_out(scans)))
                if np.ptp(Drive.open(stretch).poses[:, :3, 3], axis=0).max() < SHORTEST_DRIVE:
                    shutil.rmtree(stretch)
            if not any(partial.glob("*")):
                raise InputError(
                    f"{path}: the sensor moves less than {SHORTEST_DRIVE:g} m without a break in"
                    " the stamps, so its scans cannot complete each other"
                )
    return sorted(folder.glob("[!.]*"))
