"""Training examples: a patch of a scan, and the drive's map in the same patch."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.utils.data import Dataset

from ros_pcc.evaluation.truth import MAX_RANGE, build_map
from ros_pcc.io.kitti import Drive, read_bin
from ros_pcc.scan import Scan
from ros_pcc.scene.condition import Condition
from ros_pcc.scene.grid import Grid
from ros_pcc.scene.patches import crop, stand_on_ground

END_OF_DRIVE = 25.0  # metres: the map is thin this near to where a drive starts or stops
TILT = 1.5  # degrees, standard deviation
SCALE = 0.12  # the logarithm of each axis's stretch is within this
THINNED_SHARE = 0.2


class Batch(NamedTuple):
    scan: Tensor  # as from Condition.patches
    position: Tensor
    truth_index: Tensor  # (m,) the flat block of each point of the map
    truth_within: Tensor  # (m, 3) its place in that block


def scan_weights(poses: np.ndarray) -> np.ndarray:
    """Weigh scans by the road that they cover, and less towards the ends, where truth has holes."""
    steps = np.linalg.norm(np.diff(poses[:, :3, 3], axis=0, prepend=poses[:1, :3, 3]), axis=1)
    travelled = steps.cumsum()
    to_end = np.minimum(travelled, travelled[-1] - travelled)
    return (steps + 0.01) * np.clip(to_end / END_OF_DRIVE, 0.15, 1)


def thin(points: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Imitate a sparser sensor: keep bands of elevation, or a random share of the points."""
    if random.random() < 0.3:
        return points[random.random(len(points)) < random.uniform(0.15, 0.7)]
    elevation = np.degrees(np.arctan2(points[:, 2], np.hypot(points[:, 0], points[:, 1])))
    spacing = random.uniform(0.7, 2.2)
    return points[(elevation + random.uniform(0, spacing)) % spacing < 0.42]


def distortion(random: np.random.Generator) -> np.ndarray:
    """Return a 3 x 3 matrix: a stretch, perhaps a mirror, any yaw and a small tilt."""
    stretch = np.exp(random.uniform(-SCALE, SCALE, 3)) * [1, random.choice([-1, 1]), 1]
    angles = [random.uniform(0, 360), *random.normal(0, TILT, 2)]
    return Rotation.from_euler("zyx", angles, degrees=True).as_matrix() * stretch


class Examples(Dataset[Batch]):
    """The batch for each step. It depends on the seed and the step alone, so resuming is exact."""

    def __init__(
        self, drives: list[Drive], folder: Path, grid: Grid, batch_size: int, seed: int
    ) -> None:
        self.grid, self.batch_size, self.seed = grid, batch_size, seed
        maps = [build_map(drive, folder / str(number)) for number, drive in enumerate(drives)]
        self.scans = [
            (path, pose, stack)
            for drive, stack in zip(drives, maps, strict=True)
            for path, pose in zip(drive.scans, drive.poses, strict=True)
        ]
        weights = np.concatenate([scan_weights(drive.poses) for drive in drives])
        self.chances = weights / weights.sum()

    def __getitem__(self, step: int) -> Batch:
        random = np.random.default_rng([self.seed, step])
        examples = [self._example(patch, random) for patch in range(self.batch_size)]
        return Batch(*map(torch.cat, zip(*examples, strict=True)))

    def _example(self, patch: int, random: np.random.Generator) -> Batch:
        grid = self.grid
        path, pose, stack = self.scans[random.choice(len(self.scans), p=self.chances)]
        scan = Scan.from_points(read_bin(path)).points
        if random.random() < THINNED_SHARE and len(thinned := thin(scan, random)):
            scan = thinned
        to_grid = distortion(random) / grid.block_size
        sensor = torch.tensor(random.random(3)).float()
        points = torch.from_numpy(scan) @ torch.tensor(to_grid.T).float() + sensor

        # Centre the patch near a point; far points are few, so they are favoured.
        some = points[random.integers(len(points), size=1000)].numpy()
        distance = np.hypot(some[:, 0], some[:, 1]).astype(float) * grid.block_size
        favour = np.where(distance < MAX_RANGE, distance**2, 0) + 1e-6
        block = np.floor(some[random.choice(len(some), p=favour / favour.sum()), :2]).astype(int)
        corner = torch.tensor(block - random.integers(grid.patch_size, size=2))
        corners = stand_on_ground(points, corner[None], grid)

        grid_to_map = pose[:3, :3] @ np.linalg.inv(to_grid)
        centre = corners[0].numpy() + np.array([grid.patch_size, grid.patch_size, grid.layers]) / 2
        reach = np.abs(grid_to_map[:2, :2]).sum(axis=1).max() * grid.patch_size / 2 + 1
        nearby = torch.from_numpy(stack.around(grid_to_map @ centre + pose[:3, 3], reach))
        map_to_grid = torch.tensor(np.linalg.inv(grid_to_map).T).float()
        truth = (nearby - torch.tensor(pose[:3, 3]).float()) @ map_to_grid + sensor
        first, blocks, within = crop(truth, corners, grid)
        condition = Condition(points, sensor, grid).patches(corners)
        return Batch(*condition, grid.flat_index(first + patch, blocks), within)
