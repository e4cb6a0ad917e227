"""Fills messages with poses. Messages of rclpy and of rosbags both fit."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

ODOM_FRAME = "pcc_odom"


def fill_xyz(vector: Any, values: np.ndarray) -> None:
    vector.x, vector.y, vector.z = values.tolist()


def fill_pose(position: Any, turn: Any, pose: np.ndarray) -> None:
    fill_xyz(position, pose[:3, 3])
    turn.x, turn.y, turn.z, turn.w = Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()


def fill_odometry(
    message: Any, header: Any, frame: str, pose: np.ndarray, velocity: np.ndarray
) -> Any:
    """Give the sensor's pose in `frame`, and its velocity in its own frame."""
    message.header.stamp, message.header.frame_id = header.stamp, frame
    message.child_frame_id = header.frame_id
    fill_pose(message.pose.pose.position, message.pose.pose.orientation, pose)
    fill_xyz(message.twist.twist.linear, velocity[:3])
    fill_xyz(message.twist.twist.angular, velocity[3:])
    return message


def fill_link(link: Any, header: Any, frame: str, pose: np.ndarray) -> Any:
    """Hang `frame` below the sensor's, which usually has a parent already."""
    link.header, link.child_frame_id = header, frame
    fill_pose(link.transform.translation, link.transform.rotation, np.linalg.inv(pose))
    return link
