"""Training examples: a patch of a scan and of what came before it, and the drive's map there."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from ros_pcc.errors import InputError
from ros_pcc.evaluation.truth import MAX_RANGE, Maps, build_maps
from ros_pcc.io.cloud_files import read_scan
from ros_pcc.io.kitti import Drive
from ros_pcc.scene.condition import Condition
from ros_pcc.scene.level import levelling
from ros_pcc.scene.network import SceneNetwork
from ros_pcc.scene.patches import crop
from ros_pcc.training.augmentation import distortion, narrowed, recalled, thinned

END_OF_DRIVE = 25.0  # metres: the map is thin this near to where a drive starts or stops
REMEMBERING_SHARE = 0.5
MOST_TRIES = 100


class Batch(NamedTuple):
    scan: Tensor  # as from Condition.patches
    position: Tensor
    truth_index: Tensor  # (m,) the flat block of each point of the map
    truth_within: Tensor  # (m, 3) its place in that block


class Source(NamedTuple):
    """Drives that supply `share` of the examples; with no share, as much as they have road."""

    drives: list[Drive]
    share: float | None = None


def scan_weights(poses: np.ndarray) -> np.ndarray:
    """Weigh scans by the road that they cover, and less towards the ends, where truth has holes."""
    steps = np.linalg.norm(np.diff(poses[:, :3, 3], axis=0, prepend=poses[:1, :3, 3]), axis=1)
    travelled = steps.cumsum()
    to_end = np.minimum(travelled, travelled[-1] - travelled)
    return (steps + 0.01) * np.clip(to_end / END_OF_DRIVE, 0.15, 1)


class Examples(Dataset[Batch]):
    """Each batch depends on the seed and its number alone, so resuming is exact."""

    def __init__(
        self,
        sources: list[Source],
        folder: Path,
        network: SceneNetwork,
        batch_size: int,
        seed: int,
        max_range: float = 0.0,
    ) -> None:
        """With `max_range`, scans and truth are cut to that many metres."""
        self.grid, self.remembers = network.grid, network.architecture.remembers
        self.batch_size, self.seed, self.max_range = batch_size, seed, max_range
        self.scans: list[tuple[Drive, Maps, np.ndarray, int]] = []
        weights = []
        for drives, share in sources:
            for drive in drives:
                maps = build_maps(drive, folder / str(len(self.scans)))
                level = levelling(read_scan(drive.scans[len(drive.scans) // 2]).points)
                level = np.eye(3) if level is None else level
                self.scans += [(drive, maps, level, index) for index in range(len(drive.scans))]
            road = np.concatenate([scan_weights(drive.poses) for drive in drives])
            weights.append(road if share is None else road * share / road.sum())
        self.chances = np.concatenate(weights) / sum(map(np.sum, weights))

    def __getitem__(self, number: int) -> Batch:
        random = np.random.default_rng([self.seed, number])
        examples: list[Batch] = []
        for _ in range(MOST_TRIES * self.batch_size):
            if example := self._example(len(examples), random):
                examples.append(example)
            if len(examples) == self.batch_size:
                return Batch(*map(torch.cat, zip(*examples, strict=True)))
        raise InputError("the scans have too few points in range to train on")

    def _example(self, patch: int, random: np.random.Generator) -> Batch | None:
        grid = self.grid
        drive, maps, level, index = self.scans[random.choice(len(self.scans), p=self.chances)]
        whole, pose = read_scan(drive.scans[index]).points, drive.poses[index]
        scan = thinned(whole, random)
        if not len(scan):
            return None
        to_grid = distortion(random) @ level / grid.block_size
        sensor = torch.tensor(random.random(3)).float()

        def in_grid(points: np.ndarray, origin: np.ndarray, turn: np.ndarray) -> Tensor:
            rays = torch.from_numpy(np.subtract(points.T, origin[:, None], dtype="f4", order="C"))
            if self.max_range:
                rays = rays[:, rays.square().sum(dim=0) < self.max_range**2]
            return torch.addmm(sensor[:, None], torch.tensor(turn).float(), rays)

        # Put the patch over a point; far points are few, so they are favoured.
        some = scan[random.integers(len(scan), size=1000)].astype(float)
        distance = np.linalg.norm(some, axis=1)
        favour = np.where(distance < (self.max_range or MAX_RANGE), distance**2, 0) + 1e-6
        chosen = to_grid @ some[random.choice(len(some), p=favour / favour.sum())]
        corner = np.floor(chosen[:2]).astype(int) - random.integers(grid.patch_size, size=2)

        grid_to_map = pose[:3, :3] @ np.linalg.inv(to_grid)
        centre = grid_to_map @ [*(corner + grid.patch_size / 2), chosen[2]] + pose[:3, 3]
        reach = np.abs(grid_to_map[:2, :2]).sum(axis=1).max() * grid.patch_size / 2 + 1
        static, from_map = (
            maps.static.around(centre, reach),
            (pose[:3, 3], np.linalg.inv(grid_to_map)),
        )
        past = static[:0, :3]
        if random.random() < REMEMBERING_SHARE and self.remembers:
            share = (len(scan) / len(whole) * random.choice([1, 1, 1, random.random()])) ** 0.7
            past = recalled(static, maps.moving.around(centre, reach), index, share, random)

        points = in_grid(narrowed(scan, random), np.zeros(3), to_grid)
        condition = Condition(points, in_grid(past, *from_map), sensor, grid)
        corners = condition.on_ground(torch.tensor(corner)[None])
        if not len(corners):
            return None
        blocks, within = crop(in_grid(static[:, :3], *from_map), corners, grid)
        blocks += patch * grid.patch_size**2 * grid.layers
        return Batch(*condition.patches(corners), blocks, within.T)
