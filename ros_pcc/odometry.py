"""KISS-ICP, guarded: it is given nothing that aborts it, and no point is lost to it."""

from dataclasses import dataclass

import numpy as np
from kiss_icp.config import KISSConfig
from kiss_icp.config.config import DataConfig, MappingConfig, RegistrationConfig
from kiss_icp.kiss_icp import KissICP
from scipy.spatial.transform import Rotation

from ros_pcc.errors import InputError
from ros_pcc.scan import Scan

VOXEL = 1.0  # metres; half of that takes four times as long, for almost no gain
USUAL_PERIOD = 0.1  # seconds between scans that have no stamps
LONGEST_GAP = 2.0  # seconds
LONGEST_SWEEP = 1.0  # seconds; point times further from the stamp are not believed
MOST_CATCH_UP = 5.0  # periods: uneven stamps must not fling the first guess far away


@dataclass(frozen=True)
class Registration:
    """A scan and where it was taken. Poses on different tracks have nothing in common."""

    scan: Scan  # deskewed
    pose: np.ndarray  # (4, 4), the sensor in the frame of the track's first scan
    velocity: np.ndarray  # (6,) m/s, then rad/s, in the sensor's frame
    track: int


def deskew(scan: Scan, velocity: np.ndarray) -> Scan:
    """Move each point to where the sensor would have seen it at the scan's stamp.

    KISS-ICP's own deskewing drops far points, refers to the sweep's end, and aborts the process
    on times that are all equal or hold a NaN.
    """
    times = scan.times
    if times is None or not (np.abs(times).max() <= LONGEST_SWEEP and np.ptp(times) > 0):
        return scan
    motion = times[:, None] * velocity  # (n, 6)
    points = Rotation.from_rotvec(motion[:, 3:]).apply(scan.points) + motion[:, :3]
    return Scan(points.astype(np.float32), scan.intensity, None)


class Odometry:
    """Follows the sensor. A jump back in time or a long gap starts a new track."""

    def __init__(self) -> None:
        self.track = -1
        self.reset()

    def reset(self) -> None:
        config = KISSConfig(
            data=DataConfig(deskew=False),
            mapping=MappingConfig(voxel_size=VOXEL),
            # Threads add up in any order, and the same input must give the same output.
            registration=RegistrationConfig(max_num_threads=1),
        )
        self.kiss = KissICP(config)
        self.velocity = np.zeros(6)
        self.stamp: float | None = None
        self.period = USUAL_PERIOD
        self.track += 1

    def register(self, scan: Scan, stamp: float | None = None) -> Registration:
        if stamp is None:
            stamp = (self.stamp or 0.0) + USUAL_PERIOD
        if not np.isfinite(stamp):
            raise InputError(f"stamp: expected seconds, got {stamp}")
        if self.stamp is not None and not 0 <= stamp - self.stamp <= LONGEST_GAP:
            self.reset()
        period = self.period if self.stamp in (None, stamp) else stamp - (self.stamp or 0.0)
        scan = deskew(scan, self.velocity)

        guess = self.velocity * min(period, MOST_CATCH_UP * self.period)  # spans lost scans too
        self.kiss.last_delta = np.eye(4)
        self.kiss.last_delta[:3, :3] = Rotation.from_rotvec(guess[3:]).as_matrix()
        self.kiss.last_delta[:3, 3] = guess[:3]
        self.kiss.register_frame(scan.points.astype(np.float64), np.empty(0))

        moved = self.kiss.last_delta
        turned = Rotation.from_matrix(moved[:3, :3]).as_rotvec()
        self.velocity = np.concatenate([moved[:3, 3], turned]) / period
        self.stamp, self.period = stamp, period

        return Registration(scan, self.kiss.last_pose.copy(), self.velocity, self.track)
