"""Builds the messages that are published, and reads poses."""

from itertools import combinations, product

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, TransformStamped, Vector3
from nav_msgs.msg import Odometry
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker

from ros_pcc.errors import InputError
from ros_pcc.io.pointcloud2 import layout
from ros_pcc.io.pose_messages import fill_link, fill_odometry, fill_pose, fill_xyz
from ros_pcc.objects.box import Box

CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
EDGES = np.array([pair for pair in combinations(CORNERS, 2) if (pair[0] != pair[1]).sum() == 1])


def xyz(vector: Point | Vector3 | Quaternion) -> np.ndarray:
    return np.array([vector.x, vector.y, vector.z], float)


def pose_matrix(position: Point | Vector3, orientation: Quaternion) -> np.ndarray:
    turn = np.append(xyz(orientation), orientation.w)
    if not 0 < np.linalg.norm(turn) < np.inf:
        raise InputError(f"the quaternion {turn.tolist()} is no rotation")
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_quat(turn).as_matrix(), xyz(position)
    return pose


def cloud_message(header: Header, rows: np.ndarray, names: tuple[str, ...]) -> PointCloud2:
    message = PointCloud2(header=header, **layout(rows, names, PointField))
    # Assigning to `data` checks each byte in Python, and takes 400 times as long.
    message.data.frombytes(np.ascontiguousarray(rows, "<f4").data.cast("B"))
    return message


def odometry_message(
    header: Header, frame: str, pose: np.ndarray, velocity: np.ndarray
) -> Odometry:
    return fill_odometry(Odometry(), header, frame, pose, velocity)


def transform_message(header: Header, frame: str, pose: np.ndarray) -> TFMessage:
    return TFMessage(transforms=[fill_link(TransformStamped(), header, frame, pose)])


def box_messages(box: Box) -> tuple[Pose, Vector3]:
    pose, size = Pose(), Vector3()
    fill_pose(pose.position, pose.orientation, np.column_stack([box.rotation, box.centre]))
    fill_xyz(size, box.size)
    return pose, size


def box_marker(header: Header, box: Box) -> Marker:
    """Draw the box's twelve edges, in place of the last box."""
    marker = Marker(header=header, ns="object", type=Marker.LINE_LIST, pose=box_messages(box)[0])
    ends = (EDGES * box.size).reshape(-1, 3)  # (12 edges x 2, 3)
    marker.points = [Point(x=x, y=y, z=z) for x, y, z in ends.tolist()]
    marker.scale.x = 0.01 * float(box.size.max())  # the lines' width
    marker.color = ColorRGBA(r=1.0, g=0.8, b=0.2, a=1.0)
    return marker
