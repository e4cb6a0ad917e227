"""PatchScene, from a scan and the memory of earlier ones to a dense cloud."""

import math

import numpy as np
import torch
from torch import Tensor

from ros_pcc.config import Preset
from ros_pcc.scan import Scan
from ros_pcc.scene.candidates import find_candidates
from ros_pcc.scene.clearance import Clearance
from ros_pcc.scene.condition import Condition
from ros_pcc.scene.confidence import REMEMBERED
from ros_pcc.scene.level import levelling
from ros_pcc.scene.memory import Memory
from ros_pcc.scene.network import SceneNetwork
from ros_pcc.scene.patches import annular_layout, in_order
from ros_pcc.scene.points import upsample
from ros_pcc.scene.ray_origin import LOOK_AT_SCANS, ray_origin
from ros_pcc.scene.rays import GUESSED_WIDTH, WIDTH, on_a_ray
from ros_pcc.scene.sampler import sample
from ros_pcc.scene.temporal_fusion import Density, Frame, TemporalFusion

MOST_TILT = math.radians(5)  # between the ground and the grid; training covers about this much


class SceneCompleter:
    """Completes scans in a grid fixed to the memory, each guided by the one before.

    Inside, the *sensor's frame* has the scan's axes, and its origin where the rays start.
    """

    def __init__(self, network: SceneNetwork, preset: Preset, seed: int) -> None:
        self.network, self.preset, self.seed = network.eval(), preset, int(seed)
        self.grid, self.device = network.grid, network.alpha_bar.device
        radius = preset.max_range / self.grid.block_size
        corners, _ = annular_layout(self.grid.patch_size, preset.overlap, radius)
        self.layout = in_order(corners, preset.order).to(self.device)
        self.forget()

    def forget(self) -> None:
        self.mount = np.eye(4)  # the sensor's frame in the scan's
        self.scans = self.completed = 0  # how many have come, and which was the last completed
        self._forget_the_place()

    def _forget_the_place(self) -> None:
        self.memory = Memory(self.preset.max_range, self.device)
        self.previous: Frame | None = None
        self.grid_from_memory: np.ndarray | None = None

    @torch.inference_mode()
    def remember(self, scan: Scan, pose: np.ndarray) -> tuple[Tensor, Clearance, Tensor]:
        """Return the scan's rows and the remembered ones: x y z intensity in the sensor's frame."""
        self.scans += 1
        if self.scans in LOOK_AT_SCANS:
            self.mount[:3, 3] = ray_origin(scan.points)
        measured = torch.from_numpy(scan.rows_from(self.mount[:3, 3])).to(self.device)
        clearance = Clearance(measured[:, :3])
        while (past := self.memory.absorb(measured, clearance, pose @ self.mount)) is None:
            self._forget_the_place()
        return measured, clearance, past

    @torch.inference_mode()
    def complete(self, scan: Scan, pose: np.ndarray, min_confidence: float = 0.0) -> np.ndarray:
        """Return (n, 5) rows of x, y, z, intensity and confidence: the scan, then what is added."""
        measured, clearance, past = self.remember(scan, pose)
        returns = measured[:, :3].contiguous()
        in_grid = self._place_in_grid(scan, self.memory.drift @ pose @ self.mount)
        points, confidence = self._generate(returns, past[:, :3], in_grid)
        generated = torch.column_stack([points, torch.zeros_like(confidence), confidence])
        remembered = torch.nn.functional.pad(past, (0, 1), value=REMEMBERED)
        added = torch.cat([remembered, generated])
        width = GUESSED_WIDTH if self.mount[:3, 3].any() else WIDTH
        allowed = ~on_a_ray(added[:, :3], returns, width)
        allowed[len(past) :] &= ~clearance.sees_through(points)
        added[:, :3] += added.new_tensor(self.mount[:3, 3])
        allowed &= added[:, :3].norm(dim=1) < self.preset.max_range
        allowed &= added[:, 4] >= min_confidence
        own = np.column_stack([scan.points, scan.intensity, np.ones_like(scan.intensity)])
        return np.concatenate([own, added.index_select(0, allowed.nonzero()[:, 0]).cpu().numpy()])

    def _place_in_grid(self, scan: Scan, pose: np.ndarray) -> np.ndarray:
        """Return the sensor's pose in the grid, levelled anew when the ground has tilted."""
        anchor, level = self.grid_from_memory, np.eye(4)
        if (turn := levelling(scan.points)) is not None:
            level[:3, :3] = turn
        elif anchor is not None:
            return anchor @ pose
        if anchor is None or (anchor @ pose @ level.T)[2, 2] < math.cos(MOST_TILT):
            self.previous = None
            self.grid_from_memory = anchor = level @ np.linalg.inv(pose)
        return anchor @ pose

    def _generate(self, returns: Tensor, past: Tensor, pose: np.ndarray) -> tuple[Tensor, Tensor]:
        """Return new points in the sensor's frame, and their confidence."""
        # Coordinates count from the sensor's block, so float32 holds them on a drive of any length.
        whole, fraction = np.divmod(pose[:3, 3] / self.grid.block_size, 1)
        origin = torch.tensor(whole, device=self.device).long()
        rotation, sensor = returns.new_tensor(pose[:3, :3]), returns.new_tensor(fraction)
        known = past if self.network.architecture.remembers else past[:0]
        points, known = (p @ (rotation.T / self.grid.block_size) + sensor for p in (returns, known))

        condition = Condition(points, known, sensor, self.grid)
        corners = condition.on_ground(self.layout)
        nearby = points[returns.norm(dim=1) < self.preset.max_range]
        if not len(corners) or not len(nearby):
            return returns[:0], returns[:0, 0]
        candidates = find_candidates(self.network, condition, corners, origin, self.preset)

        blocks, density = candidates.blocks + origin, Density(nearby.floor().long() + origin)
        previous, temporal = self.previous, None
        if previous and len(previous.keys) and self.preset.temporal_weight:
            temporal = TemporalFusion(previous, blocks, density, self.preset.temporal_weight)
        generator = torch.Generator(self.device).manual_seed(self.seed)
        predictions = sample(self.network, candidates, temporal, self.preset, generator)
        self.previous = Frame.of(blocks, candidates.central, predictions, density)

        x_0, skipped, self.completed = predictions[-1], self.scans - self.completed > 1, self.scans
        if temporal and not skipped:
            x_0 = temporal.fade_in(x_0, generator)
        added, confidence = upsample(self.network, candidates, x_0)
        return (added - sensor) @ (rotation * self.grid.block_size), confidence
