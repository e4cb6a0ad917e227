"""PatchScene, from a scan to a dense cloud."""

import math

import numpy as np
import torch
from torch import Tensor

from ros_pcc.config import Preset
from ros_pcc.scan import Scan
from ros_pcc.scene.candidates import find_candidates
from ros_pcc.scene.condition import Condition
from ros_pcc.scene.network import SceneNetwork
from ros_pcc.scene.patches import annular_layout, stand_on_ground
from ros_pcc.scene.points import in_free_space, upsample
from ros_pcc.scene.sampler import sample
from ros_pcc.scene.temporal_fusion import Density, Frame, TemporalFusion

MOST_TILT = math.radians(5)  # between the sensor and the grid; training covers about this much


class SceneCompleter:
    """Completes scans in a grid fixed to the odometry frame, each guided by the one before."""

    def __init__(self, network: SceneNetwork, preset: Preset, seed: int) -> None:
        self.network, self.preset, self.seed = network.eval(), preset, int(seed)
        self.grid, self.device = network.grid, network.alpha_bar.device
        radius = preset.max_range / self.grid.block_size
        corners, _ = annular_layout(self.grid.patch_size, preset.overlap, radius)
        self.layout = corners.to(self.device)
        self.forget()

    def forget(self) -> None:
        self.previous: Frame | None = None
        self.grid_from_odometry: np.ndarray | None = None

    @torch.inference_mode()
    def complete(self, scan: Scan, pose: np.ndarray) -> np.ndarray:
        """Return (n, 5) rows of x, y, z, intensity and confidence: the scan, then what is added."""
        measured = torch.tensor(scan.points, device=self.device)
        added, confidence = self._generate(measured, self._place_in_grid(pose))
        allowed = ~in_free_space(added, measured) & (added.norm(dim=1) < self.preset.max_range)
        rows = torch.column_stack([added, torch.zeros_like(confidence), confidence])
        own = np.column_stack([scan.points, scan.intensity, np.ones_like(scan.intensity)])
        return np.concatenate([own, rows.index_select(0, allowed.nonzero()[:, 0]).cpu().numpy()])

    def _place_in_grid(self, pose: np.ndarray) -> np.ndarray:
        """Return the sensor's pose in the grid, which is levelled anew when the road has tilted."""
        anchor = self.grid_from_odometry
        if anchor is None or (anchor @ pose)[2, 2] < math.cos(MOST_TILT):
            self.forget()
            self.grid_from_odometry = anchor = np.linalg.inv(pose)
        return anchor @ pose

    def _generate(self, measured: Tensor, pose: np.ndarray) -> tuple[Tensor, Tensor]:
        """Return new points in the sensor's frame, and their confidence."""
        # Coordinates count from the sensor's block, so float32 holds them on a drive of any length.
        whole, fraction = np.divmod(pose[:3, 3] / self.grid.block_size, 1)
        origin = torch.tensor(whole, device=self.device).long()
        rotation, sensor = measured.new_tensor(pose[:3, :3]), measured.new_tensor(fraction)
        points = measured @ (rotation.T / self.grid.block_size) + sensor

        corners = stand_on_ground(points, self.layout, self.grid)
        nearby = points[measured.norm(dim=1) < self.preset.max_range]
        if not len(corners) or not len(nearby):
            return measured[:0], measured[:0, 0]
        condition = Condition(points, sensor, self.grid)
        candidates = find_candidates(self.network, condition, corners, self.preset)

        blocks, density = candidates.blocks + origin, Density(nearby.floor().long() + origin)
        previous, temporal = self.previous, None
        if previous and len(previous.keys) and density.same_place_as(previous.density):
            temporal = TemporalFusion(previous, blocks, density, self.preset.temporal_weight)
        generator = torch.Generator(self.device).manual_seed(self.seed)
        predictions = sample(self.network, candidates, temporal, self.preset, generator)
        self.previous = Frame.of(blocks, candidates.central, predictions, density)

        added, confidence = upsample(self.network, candidates, predictions[-1])
        return (added - sensor) @ (rotation * self.grid.block_size), confidence
