"""Our messages, read by ROS's own helpers, and theirs read by us."""

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")
from sensor_msgs.msg import PointField
from std_msgs.msg import Header

from ros_pcc.io.pointcloud2 import decode
from ros_pcc.ros.messages import cloud_message, odometry_message, transform_message, xyz
from ros_pcc.scan import DENSE_FIELDS

ROWS = np.random.default_rng(0).random((20, 5), np.float32)
HEADER = Header(frame_id="lidar")


def needing(name):
    return pytest.importorskip(name, reason=f"needs ROS 2's {name}, which PyPI does not have")


def test_sensor_msgs_py_reads_a_dense_cloud():
    message = cloud_message(HEADER, ROWS, DENSE_FIELDS)
    read = needing("sensor_msgs_py.point_cloud2").read_points(message)
    assert read.dtype.names == DENSE_FIELDS
    np.testing.assert_array_equal(read.tolist(), ROWS)


def test_a_cloud_from_sensor_msgs_py_is_decoded():
    fields = [
        PointField(name=name, offset=8 * index, datatype=PointField.FLOAT64, count=1)
        for index, name in enumerate(["intensity", "x", "y", "z"])
    ]
    create = needing("sensor_msgs_py.point_cloud2").create_cloud
    scan = decode(create(HEADER, fields, ROWS[:, :4].tolist()))
    np.testing.assert_array_equal(np.column_stack([scan.intensity, scan.points]), ROWS[:, :4])


def test_tf_transformations_gets_the_pose_back_from_odometry_and_tf():
    tf = needing("tf_transformations")

    def matrix(position, turn):
        return tf.translation_matrix(xyz(position)) @ tf.quaternion_matrix([*xyz(turn), turn.w])

    pose = tf.translation_matrix([1, -2, 3]) @ tf.euler_matrix(0.1, -0.2, 2.5)
    placed = odometry_message(HEADER, "odom", pose, np.zeros(6)).pose.pose
    np.testing.assert_allclose(matrix(placed.position, placed.orientation), pose, atol=1e-12)
    link = transform_message(HEADER, "odom", pose).transforms[0].transform
    inverse = matrix(link.translation, link.rotation)
    np.testing.assert_allclose(inverse, tf.inverse_matrix(pose), atol=1e-12)
