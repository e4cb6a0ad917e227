"""The completion node: odometry for every scan, completion for the newest, objects on request."""

import signal
import sys
import time
from collections import deque
from contextlib import suppress

import rclpy
from nav_msgs.msg import Odometry
from rclpy.logging import get_logger
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from ros_pcc.config import Config
from ros_pcc.errors import InputError
from ros_pcc.io.pointcloud2 import decode, stamp_of
from ros_pcc.odometry import Registration
from ros_pcc.ros.cloud_input import QUEUE, CloudInput
from ros_pcc.ros.context import reuse_large_buffers, ros_context
from ros_pcc.ros.messages import cloud_message, odometry_message, transform_message
from ros_pcc.ros.newest import NewestWorker
from ros_pcc.ros.object_process import ObjectProcess
from ros_pcc.ros.object_service import ObjectService
from ros_pcc.ros.odometry_process import OdometryProcess
from ros_pcc.ros.parameters import Wiring, declare, follow_changes
from ros_pcc.scan import DENSE_FIELDS

NAME = "completion_node"
REMEMBER_EVERY = 3  # of the scans that completion skips; all of them would slow it by too much
MOST_REMEMBERED = 4  # between two completions


class CompletionNode(Node):
    def __init__(self) -> None:
        super().__init__(NAME)
        joined = time.monotonic()
        config, wiring = declare(self, Config), declare(self, Wiring)
        self.odom_frame = f"{self.get_namespace()}/{wiring.odom_frame}".lstrip("/")
        self.sensor_frame: str | None = None
        object_process, self.tracker = ObjectProcess(config), OdometryProcess()

        from ros_pcc.pipeline import Pipeline  # takes seconds, in which DDS finds the other nodes

        self.pipeline = Pipeline(config)
        follow_changes(self, config, lambda changed: setattr(self.pipeline, "config", changed))
        self.recent: deque[tuple[int, Registration]] = deque(maxlen=MOST_REMEMBERED)
        self.scans = self.seen = 0  # how many have come, and the last that the memory has
        object_process.child.wait_until_ready()
        self.tracker.child.wait_until_ready()
        self.objects = ObjectService(self, object_process, self.odom_frame)
        # Reliable publishers serve reliable and best-effort subscribers alike.
        self.dense = self.create_publisher(PointCloud2, "pcc/dense", 2)
        self.echo = self.create_publisher(PointCloud2, "pcc/input", 2)
        self.odometry = self.create_publisher(Odometry, "pcc/odometry", QUEUE)
        self.transforms = self.create_publisher(TFMessage, "/tf", QUEUE)
        own = [self.dense.topic_name, self.echo.topic_name, self.objects.clouds.topic_name]
        self.input = CloudInput(self, wiring.topic, own, self.on_cloud, joined)
        self.worker = NewestWorker(self.complete)
        self.get_logger().info(f"ready: preset {config.preset} on {self.pipeline.device}")

    def on_cloud(self, message: PointCloud2) -> None:
        header, track = message.header, self.tracker.track
        try:
            scan = decode(message)
            if self.sensor_frame not in (None, header.frame_id):
                self.tracker.reset()
            self.sensor_frame = header.frame_id
            registration = self.tracker.register(scan, stamp_of(message) / 1e9)
        except (InputError, RuntimeError) as error:
            self.get_logger().error(f"{self.input.topic}: {error}", throttle_duration_sec=1.0)
            return
        if registration.track != track:
            self.get_logger().warning(
                "odometry starts anew: the stamps or the frame_id have jumped, or its process died",
                throttle_duration_sec=1.0,
            )
        self.objects.requests.latest = message, registration
        self.publish_pose(header, registration)
        if self.echo.get_subscription_count():
            self.echo.publish(message)
        self.scans += 1
        if self.scans % REMEMBER_EVERY == 0:
            self.recent.append((self.scans, registration))
        if self.dense.get_subscription_count():
            self.worker.submit((header, self.scans, registration))

    def publish_pose(self, header: Header, registration: Registration) -> None:
        pose, velocity = registration.pose, registration.velocity
        self.odometry.publish(odometry_message(header, self.odom_frame, pose, velocity))
        if header.frame_id not in ("", self.odom_frame):
            self.transforms.publish(transform_message(header, self.odom_frame, pose))

    def complete(self, job: tuple[Header, int, Registration]) -> None:
        header, number, registration = job
        try:
            self.remember_before(number)
            cloud = self.pipeline.complete(registration)
            self.dense.publish(cloud_message(header, cloud, DENSE_FIELDS))
            self.seen = number
            self.remember_before(self.scans)  # now, so that the next scan does not wait for it
        except Exception as error:  # out of memory, say: the next scan may well succeed
            if rclpy.ok():
                self.get_logger().error(f"completion failed: {error!r}", throttle_duration_sec=1.0)

    def remember_before(self, number: int) -> None:
        for earlier, skipped in self.recent.copy():
            if self.seen < earlier < number:
                self.seen = earlier
                self.pipeline.remember(skipped)


def main() -> int:
    reuse_large_buffers()
    with suppress(KeyboardInterrupt), ros_context(sys.argv):
        try:
            node = CompletionNode()
        except InputError as error:
            get_logger(NAME).fatal(str(error))
            return 1
        try:
            rclpy.spin(node)
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # `ros2 launch` may send a second one
            node.objects.process.stop()
            node.tracker.child.stop()
            node.worker.stop()
    return 0


if __name__ == "__main__":
    sys.exit(main())
