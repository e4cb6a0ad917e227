"""What goes wrong on a robot, through the real node."""

import resource
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from promises import assert_promises

pytest.importorskip("rclpy", reason="needs ROS 2")
from diagnostic_msgs.msg import DiagnosticStatus
from layouts import DRIVERS, STAMP, driver_message
from rclpy.serialization import deserialize_message
from robot import PATIENCE, message_of, remembered_in
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import Trigger

from ros_pcc.io.bag_types import serialised
from ros_pcc.scan import Scan


@pytest.fixture
def lidar(robot):
    publisher = robot.lidar()
    robot.start("max_range:=15", "topic:=/lidar")
    robot.until_connected(publisher)
    return publisher


def test_each_break_in_a_stream_starts_anew_and_says_why(robot, lidar, scans, elsewhere):
    def starts_anew(scan, index, frame="a"):
        pose, rows = robot.complete(lidar, message_of(scan, index, frame))
        assert np.array_equal(pose, np.eye(4)) == (not len(remembered_in(rows)))
        return not len(remembered_in(rows))

    assert starts_anew(scans[0], 10)
    assert not starts_anew(scans[1], 11)
    assert not starts_anew(scans[2], 11)  # a duplicate stamp
    assert "anew" not in robot.log.read_text()
    for why, scan, index, frame in [
        ("the stamps jumped back by 1.1 s", scans[0], 0, "a"),
        ("the stamps jumped ahead by 9.9 s", scans[0], 100, "a"),
        ("the frame_id changed from 'a' to 'b'", scans[0], 102, "b"),
        ("tracking was lost", elsewhere, 104, "b"),
    ]:
        assert starts_anew(scan, index, frame)
        assert f"odometry starts anew: {why}" in robot.log.read_text()
        assert not starts_anew(scans[1] if scan is scans[0] else scan, index + 1, frame)
    assert robot.request(Trigger, "/pcc/reset").success
    assert starts_anew(elsewhere, 106, "b")
    assert "a reset was asked for" in robot.log.read_text()


def test_each_drivers_cloud_gives_what_a_clean_one_does(robot, lidar, scans):
    scan = Scan.from_points(scans[0].points, np.arange(len(scans[0].points)) % 200)
    clean = robot.complete(lidar, message_of(scan, frame="clean"))[1]
    for driver in DRIVERS:
        data = serialised(driver_message(driver, scan.points, scan.intensity, frame=driver))
        rows = robot.complete(lidar, deserialize_message(bytes(data), PointCloud2))[1]
        assert robot.dense[-1].header.stamp.sec == STAMP
        np.testing.assert_array_equal(rows, clean, err_msg=driver)


def test_each_kind_of_broken_message_is_named_and_a_flood_is_throttled(robot, lidar, scans):
    empty, truncated, no_x, no_returns = (message_of(scans[0]) for _ in range(4))
    empty.width = 0
    del truncated.data[1000:]
    no_x.fields = no_x.fields[1:]
    np.frombuffer(no_returns.data, "f4")[:] = np.nan
    for message in [empty] * 50 + [truncated, no_x, no_returns]:
        lidar.publish(message)
    assert_promises(robot.complete(lidar, message_of(scans[0]))[1], scans[0])
    log = robot.log.read_text()
    assert 1 <= log.count("the cloud is empty") < 25
    assert all(cause in log for cause in ("data: 1000 bytes", "field x", "no valid points"))
    robot.until(lambda: robot.report.get("refused scans") == "53")


def test_after_running_out_of_memory_the_next_scan_is_completed(robot, lidar, scans):
    robot.complete(lidar, message_of(scans[0]))
    assert robot.set("preset", "paper").successful
    assert robot.set("max_range", 200).successful
    pid, unlimited = robot.process.pid, resource.RLIM_INFINITY
    size = int(Path(f"/proc/{pid}/statm").read_text().split()[0]) * resource.getpagesize()
    resource.prlimit(pid, resource.RLIMIT_AS, (size + 60 * 2**20, unlimited))
    lidar.publish(message_of(scans[1], 1))
    robot.until(lambda: robot.report.get("failed completions") == "1")
    assert robot.report["level"] == DiagnosticStatus.ERROR
    assert "completion failed: " in robot.log.read_text()
    resource.prlimit(pid, resource.RLIMIT_AS, (unlimited, unlimited))
    assert robot.set("max_range", 15).successful
    assert_promises(robot.complete(lidar, message_of(scans[2], 2))[1], scans[2])


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("seconds", [0, 0.5, 1.5])
def test_the_node_stops_cleanly_while_it_starts(robot, ending, seconds):
    def takes_sigterm():
        status = Path(f"/proc/{robot.process.pid}/status").read_text()
        return int(status.partition("SigCgt:")[2].split()[0], 16) >> (signal.SIGTERM - 1) & 1

    robot.start()
    robot.until(takes_sigterm)
    time.sleep(seconds)
    robot.process.send_signal(ending)
    assert robot.process.wait(PATIENCE) == 0
    assert "Traceback" not in robot.log.read_text()
