"""KISS-ICP, guarded: it is given nothing that aborts it, and no point is lost to it."""

from collections import deque
from dataclasses import dataclass
from statistics import median_low

import numpy as np
from kiss_icp.config import KISSConfig
from kiss_icp.config.config import DataConfig, MappingConfig, RegistrationConfig
from kiss_icp.kiss_icp import KissICP
from scipy.spatial.transform import Rotation

from ros_pcc.errors import InputError
from ros_pcc.overlap import View
from ros_pcc.scan import Scan, motion, product, sample_of

VOXEL = 1.0  # metres; half of that takes four times as long, for almost no gain
FINEST_VOXEL = 0.3  # for the scan in a small room, where coarse ones leave too few points to follow
VOXELS_IN_RANGE = 20
ENOUGH_POINTS = 40_000  # KISS-ICP keeps one in each voxel: more only take longer to sort out
TOLERANCE = 1e-3  # metres and radians; ICP stops at a smaller step. A tenth of it gains nothing
USUAL_PERIOD = 0.1  # seconds between scans that have no stamps
SHORTEST_PERIOD = 0.01
LONGEST_GAP = 2.0  # seconds
LONGEST_SWEEP = 1.0  # seconds; point times further from the stamp are not believed
LOST = "tracking was lost: a scan does not fit those before it"


@dataclass(frozen=True)
class Registration:
    """A scan and where it was taken. Poses on different tracks have nothing in common."""

    scan: Scan  # deskewed to its stamp
    pose: np.ndarray  # (4, 4), the sensor in the frame of the track's first scan
    velocity: np.ndarray  # (6,) m/s, then rad/s, in the sensor's frame
    track: int
    restart: str = ""  # why this scan begins a track, if it does and is not the first
    missed: int = 0  # scans just before it that, by the stamps, never came


def deskew(points: np.ndarray, times: np.ndarray, velocity: np.ndarray) -> np.ndarray:
    """Move each point to where the sensor would have seen it at time 0.

    KISS-ICP's own deskewing drops far points, and aborts the process on times that are all equal
    or hold a NaN.
    """
    rate, seconds = np.linalg.norm(velocity[3:]), times.astype(np.float32)
    cross = np.cross(np.eye(3), velocity[3:] / (rate or 1)).astype(np.float32)
    angles, axes = np.float32(rate) * seconds, np.ascontiguousarray(points.T, np.float32)
    sideways = product(cross, axes)  # Rodrigues' formula, about the axis that all points share
    axes = axes + np.sin(angles) * sideways + 2 * np.sin(angles / 2) ** 2 * product(cross, sideways)
    return (axes + velocity[:3, None].astype(np.float32) * seconds).T


def sweep_of(scan: Scan) -> tuple[float, float]:
    """Return the sweep's middle, in seconds from the stamp, and its length; 0 if not known."""
    if scan.times is None or not np.abs(scan.times).max() <= LONGEST_SWEEP:
        return 0.0, 0.0
    length = float(np.ptp(scan.times))
    return (scan.times.min() + length / 2 if length else 0.0), length


class Kiss(KissICP):
    """Keeps the thinned points of the last scan."""

    def voxelize(self, iframe: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.thinned: tuple[np.ndarray, np.ndarray] = super().voxelize(iframe)
        return self.thinned


class Odometry:
    """Follows the sensor, on a new track whenever it cannot be sure of the old one."""

    def __init__(self, plain: bool = False) -> None:
        """`plain` is KISS-ICP as it comes: slower, with every point, and it never gives up."""
        self.plain, self.track, self.frame = plain, -1, ""
        self.reset("")

    def reset(self, why: str = "a reset was asked for") -> None:
        config = KISSConfig(
            data=DataConfig(deskew=False),
            mapping=MappingConfig(voxel_size=VOXEL),
            # Threads add up in any order, and the same input must give the same output.
            registration=RegistrationConfig(max_num_threads=1),
        )
        if not self.plain:
            config.registration.convergence_criterion = TOLERANCE
        self.kiss, self.restart = Kiss(config), why
        self.view: View | None = None
        self.velocity = np.zeros(6)
        self.origin = np.eye(4)  # the first sweep's middle, seen from the first stamp
        self.stamp: float | None = None
        self.periods: deque[float] = deque(maxlen=9)
        self.scans = 0
        self.track += 1

    def register(self, scan: Scan, stamp: float | None = None, frame: str = "") -> Registration:
        if self.scans and frame != self.frame:
            self.reset(f"the frame_id changed from {self.frame!r} to {frame!r}")
        self.frame = frame
        middle, sweep = sweep_of(scan)
        elapsed, missed = self._advance_to(stamp)
        period = max(elapsed, sweep)
        # Deskewed to either end of its sweep, a scan shifts with each error of the velocity, which
        # then feeds on itself. So it is registered at the middle.
        points = scan.points
        if sweep and scan.times is not None:
            points = deskew(points, scan.times - middle, self.velocity)
        some = (points if self.plain else sample_of(points, ENOUGH_POINTS)).astype("f8", order="C")
        reach = np.quantile(np.linalg.norm(some[::11], axis=1), 0.95)
        self.kiss.config.mapping.voxel_size = np.clip(reach / VOXELS_IN_RANGE, FINEST_VOXEL, VOXEL)
        self.kiss.last_delta = motion(self.velocity, period)  # spans lost scans too
        self.kiss.register_frame(some, np.empty(0))
        if not self.plain and self._is_lost():
            stamp = self.stamp
            self.reset(LOST)
            return self.register(scan, stamp, frame)

        moved = self.kiss.last_delta
        turned = Rotation.from_matrix(moved[:3, :3]).as_rotvec()
        self.velocity = np.concatenate([moved[:3, 3], turned]) / period
        stamp_from_middle = motion(self.velocity, middle)
        self.scans += 1
        if self.scans == 2:  # the first to have a velocity
            self.origin = stamp_from_middle
        if sweep:
            turn, shift = np.split(stamp_from_middle[:3].astype(np.float32), [3], axis=1)
            scan = Scan((product(turn, points.T) + shift).T, scan.intensity, None)
        pose = self.origin @ self.kiss.last_pose @ np.linalg.inv(stamp_from_middle)
        restart, self.restart = self.restart, ""
        return Registration(scan, pose, self.velocity, self.track, restart, missed)

    def _is_lost(self) -> bool:
        """Compare the scan with the last one that showed enough to tell a place by."""
        spacing = self.kiss.config.mapping.voxel_size / 2
        before, view = self.view, View(*self.kiss.thinned, spacing, self.kiss.last_pose)
        if not view.telling:
            return False
        self.view = view
        return before is not None and not view.overlaps(before)

    def _advance_to(self, stamp: float | None) -> tuple[float, int]:
        """Return the seconds and the scans since the last one. Bunched stamps are not believed."""
        usual = median_low(self.periods or [USUAL_PERIOD])
        if stamp is None:
            stamp = (self.stamp or 0.0) + usual
        if not np.isfinite(stamp):
            raise InputError(f"stamp: expected seconds, got {stamp}")
        elapsed = 0.0 if self.stamp is None else stamp - self.stamp
        if not -usual / 2 < elapsed <= LONGEST_GAP:
            way = "back" if elapsed < 0 else "ahead"
            self.reset(f"the stamps jumped {way} by {abs(elapsed):.1f} s")
        elif elapsed >= SHORTEST_PERIOD:
            self.periods.append(elapsed)
        self.stamp = stamp
        usual = median_low(self.periods or [USUAL_PERIOD])
        period = elapsed if usual / 2 < elapsed <= LONGEST_GAP else usual
        return period, max(int(period / usual - 0.7), 0)  # a late stamp is no lost scan
