from dataclasses import asdict
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

import ros_pcc

ROOT = Path(__file__).parents[1]


def test_both_builds_have_one_version():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == ros_pcc.__version__


def test_the_config_file_holds_every_default():
    parameters = pytest.importorskip("ros_pcc.ros.parameters", reason="needs ROS 2")
    written = yaml.safe_load((ROOT / "config" / "completion.yaml").read_text())
    assert written["/**"]["ros__parameters"] == asdict(ros_pcc.Config()) | asdict(
        parameters.Wiring()
    )


def test_rviz_shows_the_nodes_topics_in_its_frame():
    view = yaml.safe_load((ROOT / "rviz" / "completion.rviz").read_text())["Visualization Manager"]
    topics = [display["Topic"]["Value"] for display in view["Displays"]]
    assert topics == ["/pcc/input", "/pcc/dense", "/pcc/odometry", "/pcc/object", "/pcc/object_box"]
    assert view["Tools"][-1]["Topic"]["Value"] == "/clicked_point"
    assert view["Global Options"]["Fixed Frame"] == "pcc_odom"
