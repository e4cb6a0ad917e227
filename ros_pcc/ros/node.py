"""The completion node: odometry for every scan, completion for the newest, objects on request."""

import time
from contextlib import ExitStack

from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from ros_pcc.config import Config
from ros_pcc.errors import cause_of
from ros_pcc.io.pointcloud2 import decode, stamp_of
from ros_pcc.odometry import Registration
from ros_pcc.ros.cloud_input import CloudInput
from ros_pcc.ros.context import refusals_of_ros
from ros_pcc.ros.dense_output import DenseOutput
from ros_pcc.ros.health import Health
from ros_pcc.ros.messages import odometry_message, transform_message
from ros_pcc.ros.object_process import ObjectProcess
from ros_pcc.ros.object_service import ObjectService
from ros_pcc.ros.odometry_process import OdometryProcess
from ros_pcc.ros.parameters import Wiring, declare, follow_changes, refuse_unknown
from ros_pcc.ros.qos import QUEUE, check_input_overrides, publisher

NAME = "completion_node"


class CompletionNode(Node):
    def __init__(self, cleanup: ExitStack) -> None:
        with refusals_of_ros():
            super().__init__(NAME)
        cleanup.callback(self.destroy_node)
        joined = time.monotonic()
        config, wiring = declare(self, Config), declare(self, Wiring)
        self.odom_frame = f"{self.get_namespace()}/{wiring.odom_frame.strip('/')}".lstrip("/")
        object_process, self.tracker = ObjectProcess(config), OdometryProcess()
        cleanup.callback(object_process.stop)
        cleanup.callback(self.tracker.child.stop)

        from ros_pcc.pipeline import Pipeline  # takes seconds, in which DDS finds the other nodes

        pipeline = Pipeline(config)
        object_process.child.wait_until_ready()
        self.tracker.child.wait_until_ready()
        self.health = Health(self, pipeline.describe_device())
        self.objects = ObjectService(self, object_process, self.odom_frame)
        self.dense = DenseOutput(self, pipeline, self.health)
        self.echo = publisher(self, PointCloud2, "pcc/input", 2)
        self.odometry = publisher(self, Odometry, "pcc/odometry", QUEUE)
        self.transforms = publisher(self, TFMessage, "/tf", QUEUE)
        self.create_service(Trigger, "pcc/reset", self.on_reset)
        own = [p.topic_name for p in (self.dense.clouds, self.echo, self.objects.clouds)]
        self.input = CloudInput(self, wiring.topic, own, self.on_cloud, self.health, joined)
        refuse_unknown(self)
        check_input_overrides(self)
        follow_changes(self, config, wiring, self.on_change)
        self.get_logger().info(f"ready: preset {config.preset} on {self.health.device}")

    def on_cloud(self, message: PointCloud2) -> None:
        header, arrived = message.header, time.monotonic()
        try:
            scan = decode(message)
            registration = self.tracker.register(scan, stamp_of(message) / 1e9, header.frame_id)
        except Exception as error:  # whatever it was, the next scan may well be good
            self.health.error("refused scans", f"{self.input.topic}: {cause_of(error)}")
            return
        self.health.count("registered scans")
        self.health.count("lost scans", registration.missed)
        if registration.restart:
            self.health.warn("restarts", f"odometry starts anew: {registration.restart}")
        self.objects.requests.latest = message, registration
        self.publish_pose(header, registration)
        if self.echo.get_subscription_count():
            self.echo.publish(message)
        self.dense.offer(header, registration, arrived)

    def publish_pose(self, header: Header, registration: Registration) -> None:
        pose, velocity = registration.pose, registration.velocity
        self.odometry.publish(odometry_message(header, self.odom_frame, pose, velocity))
        if header.frame_id not in ("", self.odom_frame):
            self.transforms.publish(transform_message(header, self.odom_frame, pose))

    def on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.tracker.reset("a reset was asked for")
        response.success = True
        response.message = "odometry and the memory start anew with the next scan"
        return response

    def on_change(self, config: Config, wiring: Wiring) -> None:
        if self.input.switch_to(wiring.topic):
            self.tracker.reset("the topic was changed")
        self.dense.config = config
