"""Loops a recording through the node, with broken messages, calls and resets mixed in.

A benchmark, not a test: python test/soak.py INPUT [MINUTES]
"""

import resource
import sys
import time
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from geometry_msgs.msg import Point
from robot import RELIABLE, Robot, living, message_of
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import Trigger

from ros_pcc.evaluation.device_check import half_a_car
from ros_pcc.ros.context import ros_context
from ros_pcc.ros.demo import isolate, running
from ros_pcc.scan import Scan

ROWS = 10


def broken_messages():
    empty, truncated, no_x = (message_of(Scan.from_points(half_a_car())) for _ in range(3))
    empty.width, no_x.fields = 0, no_x.fields[1:]
    del truncated.data[100:]
    return empty, truncated, no_x


def gigabytes(pid):
    """Of a process and its children, resident."""
    family = [pid, *(child for child, parent in living().items() if parent == pid)]
    pages = sum(int(Path(f"/proc/{each}/statm").read_text().split()[1]) for each in family)
    return pages * resource.getpagesize() / 1e9


def soak(robot, source, minutes):
    arrivals, driver, broken = [], robot.lidar("/points"), cycle(broken_messages())
    car = message_of(Scan.from_points(half_a_car()))
    requests = cycle([{"partial": car}, {"position": Point(x=8.0, y=3.0)}, {}])
    robot.node.create_subscription(
        PointCloud2, "/pcc/dense", lambda _: arrivals.append(time.monotonic()), RELIABLE, raw=True
    )
    robot.start("topic:=/points", dense_qos=None)
    robot.cleanup.enter_context(running("ros_pcc.cli", "play", source, "--loop", "--quiet"))
    robot.until(lambda: arrivals)
    print("minute  poses  clouds  longest gap (s)  calls  longest (s)  memory (GB)")
    start = time.monotonic()
    for minute in np.linspace(0, minutes, ROWS + 1)[1:]:
        waits, sizes, arrivals[:], robot.poses[:] = [], [], arrivals[-1:], []
        while (now := time.monotonic()) < start + 60 * minute:
            driver.publish(next(broken))
            robot.call(**next(requests))
            waits.append(time.monotonic() - now)
            sizes.append(gigabytes(robot.process.pid))
            robot.until(lambda now=now: time.monotonic() > now + 2)
        robot.request(Trigger, "/pcc/reset")
        robot.transforms.clear()
        row = f"{minute:6.1f} {len(robot.poses):6} {len(arrivals) - 1:7}"
        row += f" {np.diff(arrivals).max():16.2f} {len(waits):6} {max(waits):12.2f}"
        print(f"{row} {max(sizes):12.2f}", flush=True)
    print(robot.report)


if __name__ == "__main__":
    isolate()
    with TemporaryDirectory() as folder, ros_context([]), ExitStack() as cleanup:
        minutes = float(sys.argv[2]) if sys.argv[2:] else 20
        soak(Robot(cleanup, Path(folder, "log")), sys.argv[1], minutes)
