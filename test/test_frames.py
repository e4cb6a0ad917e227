"""Lookups in a TF tree, against products of its matrices."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

pytest.importorskip("rclpy", reason="needs ROS 2")
import rclpy
from builtin_interfaces.msg import Time
from std_msgs.msg import Header

from ros_pcc.errors import InputError
from ros_pcc.ros.frames import Frames
from ros_pcc.ros.messages import transform_message

SECOND = 10**9


@pytest.fixture
def frames(ros):
    node = rclpy.create_node("listener")
    yield Frames(node)
    node.destroy_node()


def pose(x, angle, axis="z"):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_euler(axis, angle).as_matrix(), (x, 1, 2)
    return matrix


def link(parent, child, matrix, seconds=0):
    header = Header(stamp=Time(sec=seconds), frame_id=parent)
    return transform_message(header, child, np.linalg.inv(matrix))


def test_a_chain_is_followed_up_and_down(frames):
    base, lidar, camera = pose(5, 1), pose(1, 0.2, "y"), pose(2, -1, "x")
    frames.on_moving(link("/map", "/base", base))
    frames.on_static(link("base", "lidar", lidar))
    frames.on_static(link("base", "camera", camera))
    for target, source, expected in (
        ("map", "lidar", base @ lidar),
        ("lidar", "/map", np.linalg.inv(base @ lidar)),
        ("lidar", "camera", np.linalg.inv(lidar) @ camera),
        ("unheard_of", "unheard_of", np.eye(4)),
    ):
        np.testing.assert_allclose(frames.lookup(target, source, SECOND), expected, atol=1e-9)


@pytest.mark.parametrize(("seconds", "x"), [(0, 0), (11, 1), (14, 4), (16, 6), (99, 8)])
def test_a_moving_frame_is_taken_at_the_stamp(frames, seconds, x):
    frames.on_moving(link("map", "base", pose(77, 0), 50))  # from before a bag looped
    for step in (0, 4, 8):
        frames.on_moving(link("map", "base", pose(step, step / 10), 10 + step))
    found = frames.lookup("map", "base", seconds * SECOND)
    np.testing.assert_allclose(found, pose(x, x / 10), atol=1e-9)


def test_a_loop_is_not_followed_for_ever(frames):
    frames.on_static(link("hen", "egg", np.eye(4)))
    frames.on_static(link("egg", "hen", np.eye(4)))
    with pytest.raises(InputError, match="TF does not connect 'hen' to 'lidar'"):
        frames.lookup("lidar", "hen", 0)
