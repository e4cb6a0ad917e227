"""Parameters, QoS overrides, remapping, namespaces and diagnostics, through the real node."""

import json

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")
from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from robot import PATIENCE, Robot, message_of, remembered_in
from sensor_msgs.msg import PointCloud2


def from_file(tmp_path, parameters):
    """Save parameters as Windows does: with a byte order mark and CRLF."""
    text = json.dumps({"/**": {"ros__parameters": parameters}}, indent=1)
    (tmp_path / "é 1.yaml").write_text(text, "utf-8-sig", newline="\r\n")
    return "--params-file", tmp_path / "é 1.yaml"


def test_parameters_are_described_and_change_while_the_node_runs(robot, scans):
    lidar, other = robot.lidar(), robot.lidar("/other")
    robot.start("max_range:=15", "topic:=/lidar")
    robot.until_connected(lidar)
    names = ["max_range", "object_steps"]
    service = "/completion_node/describe_parameters"
    reach, steps = robot.request(DescribeParameters, service, names=names).descriptors
    assert "metres" in reach.description
    assert (reach.floating_point_range[0].to_value, reach.read_only) == (200, False)
    assert (steps.integer_range[0].to_value, steps.read_only) == (20, True)

    def added(index):
        rows = robot.complete(lidar, message_of(scans[index], index))[1]
        return rows[rows[:, 4] < 1]

    assert added(0)[:, 4].min() < 0.9
    assert robot.set("min_confidence", 0.9).successful
    wrong = {"min_confidence": 1.5, "max_range": "far", "preset": "best", "topic": "a b"}
    for name, value in (wrong | {"device": "cpu"}).items():
        assert name in robot.set(name, value).reason
    rows = added(1)
    assert rows[:, 4].min() >= 0.9
    assert len(remembered_in(rows))
    assert robot.set("max_range", 8).successful
    assert robot.set("preset", "fast").successful
    assert 7 < np.linalg.norm(added(2)[:, :3], axis=1).max() < 8

    assert robot.set("topic", "/other").successful
    robot.until_connected(other)
    robot.until(lambda: not lidar.get_subscription_count())
    np.testing.assert_array_equal(robot.complete(other, message_of(scans[3], 3))[0], np.eye(4))


def test_qos_is_overridden_and_topics_are_remapped(robot, scans, tmp_path):
    lidar, _ = robot.lidar(), robot.lidar("/other")
    overrides = {
        "/lidar": {"subscription": {"reliability": "best_effort"}},
        "/full": {"publisher": {"durability": "transient_local", "depth": 1}},
    }
    file = from_file(tmp_path, {"max_range": 15, "qos_overrides": overrides})
    robot.node.create_subscription(PointCloud2, "/full", robot.dense.append, 1)
    robot.start(dense_qos=None, more=[*file, "-r", "points:=lidar", "-r", "pcc/dense:=full"])
    robot.until_connected(lidar)
    assert len(robot.complete(lidar, message_of(scans[0]))[1]) > len(scans[0].points)
    (asked,) = robot.node.get_subscriptions_info_by_topic("/lidar")
    assert asked.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
    (offered,) = robot.node.get_publishers_info_by_topic("/full")
    assert offered.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL


@pytest.mark.parametrize(
    ("override", "line"),
    [
        ({"/pcc/dense": {"publisher": {"reliability": "mostly"}}}, "mostly"),
        ({"/pcc/dense": {"publisher": {"reliabilty": "reliable"}}}, "reliabilty: no such"),
        ({"/late": {"subscription": {"reliability": "besteffort"}}}, "reliable or best_effort"),
    ],
)
def test_a_wrong_override_stops_the_node_with_one_line(robot, tmp_path, override, line):
    robot.start(more=from_file(tmp_path, {"qos_overrides": override}))
    assert robot.process.wait(PATIENCE) == 1
    (logged,) = robot.log.read_text().splitlines()
    assert line in logged


def test_two_lidars_run_side_by_side(robot, scans, elsewhere, tmp_path):
    left, right = robot, Robot(robot.cleanup, tmp_path / "right")
    lidars = left.lidar("/left/cloud"), right.lidar("/right/cloud")
    left.start("max_range:=15", namespace="/left")
    right.start("max_range:=15", namespace="/right")
    sides = zip((left, right), lidars, (scans[0], elsewhere), ("left", "right"), strict=True)
    for side, lidar, scan, name in sides:
        side.until_connected(lidar)
        rows = side.complete(lidar, message_of(scan, frame=name))[1]
        np.testing.assert_array_equal(rows[rows[:, 4] == 1, :3], scan.points)
        assert [pose.header.frame_id for pose in side.poses] == [f"{name}/pcc_odom"]


def test_diagnostics_count_the_scans_and_silence_earns_a_hint(robot, scans):
    lidar, _ = robot.lidar(), robot.lidar("/other")
    robot.start("max_range:=15", "topic:=/lidar", "use_sim_time:=true")
    robot.until_connected(lidar)
    robot.until_logged("no clouds on /lidar for 5 s; on offer: /lidar, /other")
    robot.until(lambda: "no clouds" in robot.report.get("message", ""))
    assert robot.report["level"] == DiagnosticStatus.WARN

    for index in (0, 1, 2, 5):
        lidar.publish(message_of(scans[index], index))
    robot.until(lambda: int(robot.report["dense clouds"]) + int(robot.report["skipped scans"]) == 4)
    counts = [robot.report[f"{kind} scans"] for kind in ("received", "registered", "lost")]
    assert counts == ["4", "4", "2"]
    assert float(robot.report["latency (s)"]) > 0
    assert float(robot.report["dense rate (Hz)"]) > 0
    assert f"ready: preset balanced on {robot.report['device']}" in robot.log.read_text()


def test_a_malformed_parameter_file_is_named(robot, tmp_path):
    (tmp_path / "bad.yaml").write_text("preset: fast")
    robot.start(more=["--params-file", tmp_path / "bad.yaml"])
    assert robot.process.wait(PATIENCE) == 1
    assert "bad.yaml" in robot.log.read_text().splitlines()[-1]
    assert "Traceback" not in robot.log.read_text()
