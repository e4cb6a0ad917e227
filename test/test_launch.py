"""The launch file, under the real `ros2 launch`."""

import shutil
import signal

import pytest

pytest.importorskip("ros2launch", reason="needs ROS 2's launch, which PyPI does not have")
from robot import PATIENCE, message_of

LAUNCH = ["ros2", "launch", "ros_pcc", "completion.launch.py"]


def test_no_argument_is_needed_and_ctrl_c_ends_it(robot, scans):
    lidar = robot.lidar()
    robot.listen()
    robot.run(LAUNCH)
    robot.until_connected(lidar)
    assert len(robot.complete(lidar, message_of(scans[0]))[1]) > 2 * len(scans[0].points)
    robot.process.send_signal(signal.SIGINT)
    assert robot.process.wait(PATIENCE) == 0
    assert "process has finished cleanly" in robot.log.read_text()


def test_a_sequence_is_played_into_a_namespace_on_simulated_time(robot, street, tmp_path):
    played = shutil.copytree(street, tmp_path / "Straße #1")
    robot.listen("/left")
    arguments = ["namespace:=left", "topic:=points", "use_sim_time:=true", "preset:=fast"]
    robot.run([*LAUNCH, f"bagfile:={played}", *arguments])
    robot.until(lambda: len(robot.poses) == 6 and robot.dense)
    assert robot.poses[0].header.frame_id == "left/pcc_odom"


@pytest.mark.parametrize(
    ("argument", "line"),
    [("prest:=fast", "prest: no such launch argument"), ("config_file:=no", "no such file")],
)
def test_a_wrong_argument_is_named(robot, argument, line):
    robot.run([*LAUNCH, argument])
    assert robot.process.wait(PATIENCE) == 1
    assert line in robot.log.read_text()
