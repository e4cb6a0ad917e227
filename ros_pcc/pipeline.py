"""Scan in, pose and dense cloud out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ros_pcc.config import Config, Preset
from ros_pcc.odometry import Odometry, Registration
from ros_pcc.scan import Scan
from ros_pcc.scene.loading import load_completer


@dataclass(frozen=True)
class Result:
    pose: np.ndarray  # (4, 4), the sensor in the odometry frame
    cloud: np.ndarray  # (n, 5) float32 x y z intensity confidence, in the sensor's frame
    velocity: np.ndarray | None = None  # (6,) m/s, then rad/s; None where no odometry runs
    restart: str = ""  # why odometry and the memory started anew with this scan, if they did


class Pipeline:
    """Feed it one sensor's scans, in order."""

    def __init__(self, config: Config | None = None, sampling: Preset | None = None) -> None:
        self.config = config = config or Config()
        self.completer = load_completer(config, sampling)
        self.device = self.completer.device
        self.odometry = Odometry()
        self.completed_track: int | None = None

    def configure(self, config: Config) -> None:
        """Take up other settings. All but `min_confidence` empty the memory."""
        if replace(config, min_confidence=self.config.min_confidence) != self.config:
            self.completer = load_completer(config)
        self.config = config

    def describe_device(self) -> str:
        if self.config.device == "auto" and self.device.type == "cpu":
            return "cpu (torch finds no CUDA device)"
        return str(self.device)

    def process(
        self, scan: Scan | ArrayLike, stamp: float | None = None, frame: str = ""
    ) -> Result:
        """Complete a Scan, or (n, 3) or (n, 4) points, taken at `stamp` seconds in `frame`."""
        if not isinstance(scan, Scan):
            scan = Scan.from_points(scan)
        if self.config.single_scan:
            return Result(np.eye(4), self.complete_alone(scan))
        found = self.odometry.register(scan, stamp, frame)
        return Result(found.pose, self.complete(found), found.velocity, found.restart)

    def complete(self, registration: Registration) -> np.ndarray:
        """Complete a registered scan. Scans may be skipped, and odometry may run meanwhile."""
        if self.config.single_scan:
            return self.complete_alone(registration.scan)
        with self._following(registration.track):
            return self.completer.complete(
                registration.scan, registration.pose, self.config.min_confidence
            )

    def remember(self, registration: Registration) -> None:
        """Add a scan that there is no time to complete to the memory."""
        if not self.config.single_scan:
            with self._following(registration.track):
                self.completer.remember(registration.scan, registration.pose)

    def complete_alone(self, scan: Scan) -> np.ndarray:
        return self.completer.complete_alone(scan, self.config.min_confidence)

    @contextmanager
    def _following(self, track: int) -> Iterator[None]:
        """Empty the memory if it is of another track, or if a failure left it half updated."""
        if track != self.completed_track:
            self.completer.forget()
        self.completed_track = None
        yield
        self.completed_track = track

    def reset(self) -> None:
        """Forget all earlier scans."""
        self.odometry.reset()
