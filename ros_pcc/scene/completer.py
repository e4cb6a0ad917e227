"""From a scan and the memory of earlier ones to a dense cloud."""

import math

import numpy as np
import torch
from torch import Tensor

from ros_pcc.config import Preset
from ros_pcc.device import to_device, to_host
from ros_pcc.scan import Scan
from ros_pcc.scene.clearance import Clearance
from ros_pcc.scene.confidence import REMEMBERED
from ros_pcc.scene.directions import Directions
from ros_pcc.scene.generator import Generator
from ros_pcc.scene.level import levelling
from ros_pcc.scene.memory import Measured, Memory
from ros_pcc.scene.network import SceneNetwork
from ros_pcc.scene.ray_origin import LOOK_AT_SCANS, ray_origin
from ros_pcc.scene.rays import GUESSED_WIDTH, WIDTH, Rays
from ros_pcc.stopwatch import Stopwatch

MOST_TILT = math.radians(5)  # between the ground and the grid; training covers about this much
LEVEL_EVERY = 5  # scans, or sooner if the sensor tilts


class SceneCompleter:
    """Completes scans in a grid fixed to the memory, each guided by the one before.

    Inside, the *sensor's frame* has the scan's axes, and its origin where the rays start.
    """

    def __init__(self, network: SceneNetwork, preset: Preset, seed: int) -> None:
        self.preset, self.device = preset, network.alpha_bar.device
        self.watch = Stopwatch(self.device)
        self.generator = Generator(network.eval(), preset, seed, self.watch)
        self.contradictions = 0  # how often a scan has emptied the memory
        self.forget()

    def forget(self) -> None:
        self.mount = np.eye(4)  # the sensor's frame in the scan's
        self.scans = self.completed = 0  # how many have come, and which was the last completed
        self._forget_the_place()

    def _forget_the_place(self) -> None:
        self.memory = Memory(self.preset.max_range, self.device)
        self.generator.forget()
        self.grid_from_memory: np.ndarray | None = None
        self.turn: np.ndarray | None = None  # that levels the ground, if any was seen
        self.levelled_at = -LEVEL_EVERY

    @torch.inference_mode()
    def remember(self, scan: Scan, pose: np.ndarray) -> tuple[Measured, Clearance, Measured]:
        """Return the scan's points and the remembered ones, in the sensor's frame."""
        measured, clearance = self._take_in(scan)
        while (past := self.memory.absorb(measured, clearance, pose @ self.mount)) is None:
            self.contradictions += 1
            self._forget_the_place()
        self.watch.lap("memory")
        return measured, clearance, past

    def _take_in(self, scan: Scan) -> tuple[Measured, Clearance]:
        self.scans += 1
        if self.scans in LOOK_AT_SCANS:
            self.mount[:3, 3] = ray_origin(scan.points)
        rows = to_device(scan.axes_from(self.mount[:3, 3]), self.device)
        measured = Measured.of(rows[:3], rows[3])
        return measured, Clearance.of(measured.directions)

    @torch.inference_mode()
    def complete(self, scan: Scan, pose: np.ndarray, min_confidence: float = 0.0) -> np.ndarray:
        """Return (n, 5) rows of x, y, z, intensity and confidence: the scan, then what is added."""
        return self._complete(scan, pose, *self.remember(scan, pose), min_confidence)

    @torch.inference_mode()
    def complete_alone(self, scan: Scan, min_confidence: float = 0.0) -> np.ndarray:
        """As `complete`, with nothing remembered before it or after."""
        self.forget()
        measured, clearance = self._take_in(scan)
        past = measured.where(torch.zeros_like(measured.intensity))
        self.watch.lap("memory")
        cloud = self._complete(scan, np.eye(4), measured, clearance, past, min_confidence)
        self.forget()
        return cloud

    def _complete(
        self,
        scan: Scan,
        pose: np.ndarray,
        measured: Measured,
        clearance: Clearance,
        past: Measured,
        min_confidence: float,
    ) -> np.ndarray:
        in_grid = self._place_in_grid(scan, self.memory.drift @ pose @ self.mount)
        is_next, self.completed = self.scans == self.completed + 1, self.scans
        points, confidence = self.generator.generate(measured.points, past.points, in_grid, is_next)
        generated = Measured.of(points, torch.zeros_like(confidence))
        rays = Rays.of(GUESSED_WIDTH if self.mount[:3, 3].any() else WIDTH, measured.directions)
        unseen = ~clearance.sees_through(generated.directions)
        added = [
            self._allowed(past, torch.full_like(past.intensity, REMEMBERED), rays, min_confidence),
            self._allowed(generated, confidence.masked_fill(~unseen, -1), rays, min_confidence),
        ]
        own = [to_device(part, self.device) for part in (scan.points, scan.intensity[:, None])]
        cloud = to_host(torch.cat([torch.hstack([*own, torch.ones_like(own[1])]), *added]))
        self.watch.lap("points")
        return cloud

    def _allowed(self, added: Measured, confidence: Tensor, rays: Rays, least: float) -> Tensor:
        """Return the (n, 5) rows that may be added, in the scan's frame."""
        points, ranges = added.points, added.directions.ranges
        if self.mount[:3, 3].any():
            points = points + points.new_tensor(self.mount[:3, 3:])
            ranges = Directions.of(*points).ranges
        allowed = (ranges < self.preset.max_range) & (confidence >= least)
        index = (allowed & ~rays.passed(added.directions)).nonzero()[:, 0]
        columns = *points, added.intensity, confidence
        return torch.stack([column.index_select(0, index) for column in columns], dim=1)

    def _place_in_grid(self, scan: Scan, pose: np.ndarray) -> np.ndarray:
        """Return the sensor's pose in the grid, levelled anew when the ground has tilted."""
        anchor = self.grid_from_memory

        def is_tilted() -> bool:
            if anchor is None or self.turn is None:
                return anchor is None
            return (anchor @ pose)[2, :3] @ self.turn[2] < math.cos(MOST_TILT)

        if self.scans >= self.levelled_at + LEVEL_EVERY or is_tilted():
            self.levelled_at, self.turn = self.scans, levelling(scan.points)
        if anchor is None or is_tilted():
            level = np.eye(4)
            level[:3, :3] = np.eye(3) if self.turn is None else self.turn
            self.generator.forget()
            self.grid_from_memory = anchor = level @ np.linalg.inv(pose)
        return anchor @ pose
