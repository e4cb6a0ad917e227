"""Reads a request of the service, against the latest scan if it names a position."""

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from ros_pcc.errors import InputError, blamed_on
from ros_pcc.io.pointcloud2 import decode, stamp_of
from ros_pcc.objects.box import Box
from ros_pcc.odometry import Registration
from ros_pcc.ros.frames import Frames
from ros_pcc.ros.messages import pose_matrix, xyz
from ros_pcc.ros.object_job import ObjectJob
from ros_pcc.srv import CompleteObject

# REP 103: an optical frame has x right, y down and z forward.
FROM_OPTICAL = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


def box_of(request: CompleteObject.Request) -> Box | None:
    if not (size := xyz(request.box_size)).any():
        return None
    with blamed_on("box"):
        pose = pose_matrix(request.box_pose.position, request.box_pose.orientation)
        return Box(pose[:3, 3], size, pose[:3, :3])


class RequestReader:
    def __init__(self, node: Node, odom_frame: str) -> None:
        self.frames, self.odom_frame = Frames(node), odom_frame
        self.latest: tuple[PointCloud2, Registration] | None = None

    def read(self, request: CompleteObject.Request) -> tuple[Header, ObjectJob]:
        """Return the result's header, and the job."""
        partial, box = request.partial, box_of(request)
        options = request.category, box, request.num_points
        if partial.width * partial.height or partial.data:
            with blamed_on("partial"):
                scan = decode(partial)
            optical = box is None and partial.header.frame_id.endswith("_optical_frame")
            upright = FROM_OPTICAL if optical else np.eye(4)
            return partial.header, ObjectJob(scan, None, upright, *options)

        position = xyz(request.position)
        if box and not position.any():
            position = box.centre
        if not position.any():
            raise InputError("no points: partial is empty, and no position is given")
        if self.latest is None:
            raise InputError("no scan yet: a position needs a scan to cut the object out of")
        message, registration = self.latest
        header = message.header
        frame = partial.header.frame_id or header.frame_id
        if frame.lstrip("/") == self.odom_frame != header.frame_id:
            upright = np.linalg.inv(registration.pose)  # its TF may still be on the way back here
        else:
            upright = self.frames.lookup(header.frame_id, frame, stamp_of(message))
        job = ObjectJob(registration.scan, position, upright, *options)
        return Header(stamp=header.stamp, frame_id=frame), job
