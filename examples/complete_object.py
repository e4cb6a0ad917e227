"""Sends the two visible sides of a car to a running node, and prints where the whole car stands."""

import math
import sys

import numpy as np
import rclpy
from sensor_msgs_py import point_cloud2
from std_msgs.msg import Header
from tf_transformations import euler_from_quaternion, euler_matrix

from ros_pcc.srv import CompleteObject


def half_seen_car() -> np.ndarray:
    """Stand in for a cluster from your own segmentation: a car's back and left, 12 m ahead."""
    random = np.random.default_rng(0)
    back = random.uniform((-2.1, -0.85, 0.3), (-2.0, 0.85, 0.95), (300, 3))
    side = random.uniform((-2.1, 0.8, 0.2), (1.9, 0.9, 0.9), (400, 3))
    roof = random.uniform((-1.3, -0.6, 1.4), (0.4, 0.6, 1.45), (80, 3))
    turn = euler_matrix(0, 0, math.radians(-15))[:3, :3]
    return np.vstack([back, side, roof]) @ turn.T + (12.0, -3.0, -1.7)


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("complete_object_client")
    client = node.create_client(CompleteObject, "/complete_object")
    if not client.wait_for_service(timeout_sec=30.0):
        sys.exit("/complete_object is not on offer: is completion_node running?")

    header = Header(stamp=node.get_clock().now().to_msg(), frame_id="velodyne")
    partial = point_cloud2.create_cloud_xyz32(header, half_seen_car())
    call = client.call_async(CompleteObject.Request(partial=partial, category="car"))
    rclpy.spin_until_future_complete(node, call)
    response = call.result()
    rclpy.shutdown()
    if not response.success:
        sys.exit(response.message)

    points = point_cloud2.read_points_numpy(response.completed, ["x", "y", "z"])
    centre, turn = response.box_pose.position, response.box_pose.orientation
    size = response.box_size
    _, _, yaw = euler_from_quaternion([turn.x, turn.y, turn.z, turn.w])
    print(f"{partial.width} points in, {len(points)} out")
    print(f"centre {centre.x:.2f} {centre.y:.2f} {centre.z:.2f} m, yaw {math.degrees(yaw):.0f} deg")
    print(f"size {size.x:.2f} x {size.y:.2f} x {size.z:.2f} m")


if __name__ == "__main__":
    main()
