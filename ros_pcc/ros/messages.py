"""Builds the messages that are published."""

import numpy as np
from geometry_msgs.msg import Quaternion, TransformStamped
from nav_msgs.msg import Odometry
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from ros_pcc.io.pointcloud2 import layout


def cloud_message(header: Header, rows: np.ndarray, names: tuple[str, ...]) -> PointCloud2:
    message = PointCloud2(header=header, **layout(rows, names, PointField))
    # Assigning to `data` checks each byte in Python, and takes 400 times as long.
    message.data.frombytes(np.ascontiguousarray(rows, "<f4").data.cast("B"))
    return message


def quaternion(pose: np.ndarray) -> Quaternion:
    x, y, z, w = Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()
    return Quaternion(x=x, y=y, z=z, w=w)


def odometry_message(
    header: Header, frame: str, pose: np.ndarray, velocity: np.ndarray
) -> Odometry:
    """Give the sensor's pose in `frame`, and its velocity in its own frame."""
    message = Odometry(header=Header(stamp=header.stamp, frame_id=frame))
    message.child_frame_id = header.frame_id
    message.pose.pose.orientation = quaternion(pose)
    position, twist = message.pose.pose.position, message.twist.twist
    position.x, position.y, position.z = pose[:3, 3].tolist()
    twist.linear.x, twist.linear.y, twist.linear.z = velocity[:3].tolist()
    twist.angular.x, twist.angular.y, twist.angular.z = velocity[3:].tolist()
    return message


def transform_message(header: Header, frame: str, pose: np.ndarray) -> TFMessage:
    """Hang `frame` below the sensor's, which usually has a parent already."""
    inverse = np.linalg.inv(pose)
    link = TransformStamped(header=header, child_frame_id=frame)
    link.transform.rotation = quaternion(inverse)
    translation = link.transform.translation
    translation.x, translation.y, translation.z = inverse[:3, 3].tolist()
    return TFMessage(transforms=[link])
