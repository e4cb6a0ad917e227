"""Runs KISS-ICP in a process of its own: it holds the GIL, which completion needs for each call."""

from dataclasses import replace

from ros_pcc.odometry import Odometry, Registration
from ros_pcc.ros.child import Child
from ros_pcc.scan import Scan


class OdometryProcess:
    """As Odometry. A process that takes the place of a dead one starts a new track."""

    def __init__(self) -> None:
        self.child = Child("odometry", Odometry)
        self.track, self.starts, self.restart = 0, self.child.starts, ""

    def reset(self, why: str) -> None:
        self.restart = why

    def register(self, scan: Scan, stamp: float, frame: str) -> Registration:
        if self.restart:
            self.child.call(Odometry.reset, self.restart)
            self.restart = ""
        registration = self.child.call(Odometry.register, scan, stamp, frame)
        restart = registration.restart if self.starts == self.child.starts else "its process died"
        self.track, self.starts = self.track + bool(restart), self.child.starts
        return replace(registration, track=self.track, restart=restart)
