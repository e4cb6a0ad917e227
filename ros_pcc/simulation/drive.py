"""Drives a simulated LiDAR through a place, and writes what it sees."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from tqdm import trange

from ros_pcc.errors import InputError
from ros_pcc.io.atomic import atomically
from ros_pcc.io.kitti import PERIOD, Sweep, write_drive
from ros_pcc.scan import transform
from ros_pcc.simulation.lidar import Lidar
from ros_pcc.simulation.place import Place
from ros_pcc.simulation.props import Props
from ros_pcc.simulation.rooms import rooms
from ros_pcc.simulation.solids import joined
from ros_pcc.simulation.street import street
from ros_pcc.simulation.views import Target

MAX_RANGE = 80.0  # metres
RANGE_NOISE = 0.015
SWAY = 0.25  # degrees by which the vehicle rocks, standard deviation
FAINTEST = 1.5e-5  # cos(incidence) / range^2 at which a third of the returns are lost
ROOMS_EVERY = 8  # drives


def sweeps(
    place: Place, lidar: Lidar, scans: int, speed: float, random: np.random.Generator
) -> Iterator[Sweep]:
    fixed, movers = Target(joined(place.fixed)), [Target(mover.mesh) for mover in place.movers]
    own_rays = lidar.rays()
    for seconds in np.arange(scans) * PERIOD / 1e9:
        pose = place.pose(speed * seconds, place.lane) @ lidar.mount()
        sway = random.normal(0, SWAY * min(speed / 8, 1), 3)
        pose[:3, :3] @= Rotation.from_rotvec(sway, degrees=True).as_matrix()
        origin, rays = pose[:3, 3], own_rays @ pose[:3, :3].T
        ranges, normals = fixed.cast(origin, rays)
        facing, moving = abs(np.einsum("nx,nx->n", normals, rays)), np.zeros(len(rays), bool)
        for mover, target in zip(place.movers, movers, strict=True):
            along = mover.along + mover.speed * seconds
            stance = place.pose(along, mover.across, np.pi * (mover.speed < 0))
            towards = stance[:3, 3] - origin
            radius = np.linalg.norm(target.corners, axis=1).max()
            if towards @ towards > MAX_RANGE**2:
                continue
            near = np.flatnonzero(rays @ towards > np.sqrt(max(towards @ towards - radius**2, 0)))
            if len(near):
                start = transform(np.linalg.inv(stance), origin)
                found, _ = target.cast(start, rays[near] @ stance[:3, :3])
                first = found < ranges[near]
                ranges[near[first]], moving[near[first]] = found[first], True
        facing[moving] = 0.7
        bright = facing > FAINTEST * ranges**2 * random.exponential(size=len(rays))
        hit = (ranges < MAX_RANGE) & (ranges > 0.3) & bright
        noisy = ranges[hit] + random.normal(0, RANGE_NOISE, hit.sum())
        rows = np.column_stack([own_rays[hit] * noisy[:, None], facing[hit]])
        yield Sweep(seconds, pose, rows, moving[hit])


def simulate_drive(
    folder: Path, scans: int, lidar: Lidar | None = None, speed: float = 8.0, seed: int = 0
) -> None:
    """Write a drive along one street, in the SemanticKITTI layout. `speed` is in m/s."""
    random = np.random.default_rng(seed)
    place = street(speed * scans * PERIOD / 1e9, Props(None), random)
    write_drive(folder, sweeps(place, lidar or Lidar(), scans, speed, random))


def simulate_drives(folder: Path, drives: int, scans: int, shapes: Path | None, seed: int) -> None:
    """Write drives to train on, each with a place and a sensor of its own."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder}: is not empty")
    props = Props(shapes)
    for number in trange(drives, desc="simulate", unit="drive", disable=None):
        random = np.random.default_rng([seed, number])
        indoors = number % ROOMS_EVERY == ROOMS_EVERY - 1
        speed = random.uniform(8, 16)
        place = (rooms if indoors else street)(speed * scans * PERIOD / 1e9, props, random)
        with atomically(folder / f"{number:03}") as partial:
            write_drive(partial, sweeps(place, Lidar.random(random, indoors), scans, speed, random))
