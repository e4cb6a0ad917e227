"""The complete_object service, and RViz's clicks. Both wait without holding up the executor."""

from typing import Any

import rclpy
from geometry_msgs.msg import PointStamped
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.task import Future
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import Marker

from ros_pcc.errors import InputError
from ros_pcc.objects.result import CompletedObject
from ros_pcc.ros.messages import box_marker, box_messages, cloud_message
from ros_pcc.ros.object_job import ObjectJob
from ros_pcc.ros.object_process import ObjectProcess
from ros_pcc.ros.object_requests import RequestReader
from ros_pcc.ros.qos import publisher
from ros_pcc.scan import DENSE_FIELDS
from ros_pcc.srv import CompleteObject

MAX_WAITING = 100  # calls; each may hold a scan


class ObjectService:
    def __init__(self, node: Node, process: ObjectProcess, odom_frame: str) -> None:
        self.node, self.process = node, process
        self.requests = RequestReader(node, odom_frame)
        self.waiting = 0
        self.clouds = publisher(node, PointCloud2, "pcc/object", 10)
        self.boxes = publisher(node, Marker, "pcc/object_box", 10)
        group = ReentrantCallbackGroup()
        node.create_service(
            CompleteObject,
            "complete_object",
            self.on_call,
            qos_profile=QoSProfile(depth=2 * MAX_WAITING),  # a call that is dropped is never told
            callback_group=group,
        )
        on_click: Any = self.on_click  # rclpy runs coroutines, but its annotations leave them out
        node.create_subscription(PointStamped, "/clicked_point", on_click, 10, callback_group=group)

    async def on_call(
        self, request: CompleteObject.Request, response: CompleteObject.Response
    ) -> CompleteObject.Response:
        try:
            return await self.answer(request)
        except InputError as error:
            response.message = str(error)
        except Exception as error:  # out of memory, say: the next call may well succeed
            response.message = f"object completion failed: {error}"
            self.node.get_logger().error(response.message)
        return response

    async def on_click(self, click: PointStamped) -> None:
        request = CompleteObject.Request(position=click.point)
        request.partial.header = click.header
        response = await self.on_call(request, CompleteObject.Response())
        if response.success:
            self.node.get_logger().info(f"clicked point: {response.message}")
        else:
            self.node.get_logger().warning(f"clicked point: {response.message}")

    async def answer(self, request: CompleteObject.Request) -> CompleteObject.Response:
        header, job = self.requests.read(request)
        completed = await self.complete(job)
        size = " x ".join(f"{side:.3g}" for side in completed.box.size)
        response = CompleteObject.Response(
            success=True,
            message=f"{len(completed.cloud)} points, in a box of {size}",
            completed=cloud_message(header, completed.cloud, DENSE_FIELDS),
        )
        response.box_pose, response.box_size = box_messages(completed.box)
        self.clouds.publish(response.completed)
        self.boxes.publish(box_marker(header, completed.box))
        return response

    async def complete(self, job: ObjectJob) -> CompletedObject:
        if self.waiting >= MAX_WAITING:
            raise InputError(f"busy: {MAX_WAITING} calls are waiting already")
        executor = self.node.executor
        assert executor, "the node is spinning"
        done: Future[None] = Future(executor=executor)

        def wake(_: object) -> None:
            if rclpy.ok():
                done.set_result(None)
                executor.wake()

        result = self.process.submit(job)
        result.add_done_callback(wake)
        self.waiting += 1
        await done
        self.waiting -= 1
        try:
            return result.result()
        finally:
            del result  # it holds its error, whose traceback holds it and the job's scan
