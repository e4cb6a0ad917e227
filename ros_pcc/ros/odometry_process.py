"""Runs KISS-ICP in a process of its own: it holds the GIL, which completion needs for each call."""

from dataclasses import replace

from ros_pcc.odometry import Odometry, Registration
from ros_pcc.ros.child import Child
from ros_pcc.scan import Scan


class OdometryProcess:
    """As Odometry. A process that takes the place of a dead one starts a new track."""

    def __init__(self) -> None:
        self.child = Child("odometry", Odometry)
        self.track, self.followed = 0, (self.child.starts, 0)

    def reset(self) -> None:
        self.child.call(Odometry.reset)

    def register(self, scan: Scan, stamp: float) -> Registration:
        registration = self.child.call(Odometry.register, scan, stamp)
        following = self.child.starts, registration.track
        self.track, self.followed = self.track + (following != self.followed), following
        return replace(registration, track=self.track)
