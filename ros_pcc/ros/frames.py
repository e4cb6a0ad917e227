"""Follows /tf and /tf_static, and says where one frame is in another."""

from bisect import bisect
from collections import deque

import numpy as np
from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage

from ros_pcc.errors import InputError, blamed_on
from ros_pcc.io.pointcloud2 import stamp_of
from ros_pcc.ros.messages import pose_matrix

HISTORY = 1000  # transforms kept for each frame
MOVING = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def pose_at(history: deque[TransformStamped], stamp: int) -> np.ndarray:
    """Interpolate a frame's pose in its parent. Beyond either end, that end's pose holds."""
    index = bisect(history, stamp, key=stamp_of)
    before, after = history[max(index - 1, 0)], history[min(index, len(history) - 1)]
    with blamed_on(f"TF of {after.child_frame_id}"):
        pose, end = (
            pose_matrix(link.transform.translation, link.transform.rotation)
            for link in (before, after)
        )
    if before is not after:
        share = (stamp - stamp_of(before)) / (stamp_of(after) - stamp_of(before))
        turn = Rotation.from_matrix(pose[:3, :3].T @ end[:3, :3]).as_rotvec()
        pose[:3, :3] = pose[:3, :3] @ Rotation.from_rotvec(share * turn).as_matrix()
        pose[:3, 3] += share * (end[:3, 3] - pose[:3, 3])
    return pose


class Frames:
    """Does the little that is needed of tf2_ros, which ROS's wheels on PyPI lack."""

    def __init__(self, node: Node) -> None:
        self.histories: dict[str, deque[TransformStamped]] = {}  # by child frame
        node.create_subscription(TFMessage, "/tf", self.on_moving, MOVING)
        node.create_subscription(TFMessage, "/tf_static", self.on_static, STATIC)

    def on_moving(self, message: TFMessage) -> None:
        for link in message.transforms:
            history = self.histories.setdefault(
                link.child_frame_id.lstrip("/"), deque(maxlen=HISTORY)
            )
            if history and history[-1].header.frame_id != link.header.frame_id:
                history.clear()
            while history and stamp_of(history[-1]) >= stamp_of(link):  # a bag that loops, say
                history.pop()
            history.append(link)

    def on_static(self, message: TFMessage) -> None:
        for link in message.transforms:
            self.histories[link.child_frame_id.lstrip("/")] = deque([link], maxlen=HISTORY)

    def ancestors(self, frame: str, stamp: int) -> dict[str, np.ndarray]:
        """Return the pose of `frame` in itself and in each frame above it, the nearest first."""
        frame, pose, poses = frame.lstrip("/"), np.eye(4), {}
        while frame not in poses:
            poses[frame] = pose
            if history := self.histories.get(frame):
                pose = pose_at(history, stamp) @ pose
                frame = history[-1].header.frame_id.lstrip("/")
        return poses

    def lookup(self, target: str, source: str, stamp: int) -> np.ndarray:
        """Return the (4, 4) pose that takes points from `source` to `target`, at `stamp` ns."""
        above_source = self.ancestors(source, stamp)
        for frame, pose in self.ancestors(target, stamp).items():
            if frame in above_source:
                return np.linalg.inv(pose) @ above_source[frame]
        raise InputError(f"frame: TF does not connect {source!r} to {target!r}")
