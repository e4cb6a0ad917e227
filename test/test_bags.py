"""Bags of each kind, under the names that people give them."""

import numpy as np
import pytest
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores

from ros_pcc import Config, InputError, Pipeline
from ros_pcc.cli.main import main
from ros_pcc.io.bag_types import cloud_of, serialised, typestore
from ros_pcc.io.pointcloud2 import CLOUD, as_rows
from ros_pcc.io.sources import open_recording

ROS1 = typestore(Stores.ROS1_NOETIC)


@pytest.fixture(scope="module")
def messages(street):
    entries = open_recording(street)
    return [bytes(serialised(cloud_of(entry, *as_rows(entry.read())))) for entry in entries]


def write_rosbag(writer, store, messages):
    with writer:
        connection = writer.add_connection("/points", CLOUD, typestore=store)
        for time, data in enumerate(messages):
            writer.write(connection, time, data)


def write_mcap(path, encoding, kind, messages):
    with path.open("wb") as file:
        writer = McapWriter(file, chunk_size=1)
        writer.start()
        channel = writer.register_channel(
            "/points", encoding, writer.register_schema(kind, "", b"")
        )
        for time, data in enumerate(messages):
            writer.add_message(channel, time, data, time)
        writer.finish()


def write(kind, path, messages):
    in_ros1 = [bytes(typestore().cdr_to_ros1(data, CLOUD)) for data in messages]
    if kind == "ros1.bag":
        write_rosbag(rosbag1.Writer(path), ROS1, in_ros1)
    elif kind == "ros1.mcap":
        write_mcap(path, "ros1", "sensor_msgs/PointCloud2", in_ros1)
    elif kind == "ros2.mcap":
        write_mcap(path, "cdr", CLOUD, messages)
    else:
        plugin = rosbag2.StoragePlugin[kind.partition(".")[0].upper()]
        write_rosbag(rosbag2.Writer(path, version=9, storage_plugin=plugin), typestore(), messages)
        metadata = path / "metadata.yaml"
        metadata.write_text(metadata.read_text(), "utf-8-sig", newline="\r\n")
    return path


def assert_holds(path, scans):
    for index, (entry, scan) in enumerate(zip(open_recording(path), scans, strict=True)):
        assert (entry.stamp, entry.frame_id) == (index * 10**8, "lidar")
        np.testing.assert_array_equal(entry.read().points, scan.points)


@pytest.mark.parametrize("kind", ["ros1.bag", "ros1.mcap", "ros2.mcap", "sqlite3.bag", "mcap"])
def test_each_kind_of_bag_gives_the_same_scans(kind, messages, scans, tmp_path):
    path = write(kind, tmp_path / kind, messages)
    assert_holds(path.rename(tmp_path / f"Straße #1 100%41? {kind.upper()}"), scans)


def test_a_bag_is_written_under_any_name_and_nowhere_else(street, scans, tmp_path):
    (tmp_path / "run").write_text("mine")
    path = tmp_path / "run#1" / "é %41?"
    assert main(["bag", str(street), str(path)]) == 0
    assert_holds(path, scans)
    assert (tmp_path / "run").read_text() == "mine"
    (path / "metadata.yaml").unlink()
    assert_holds(next(path.iterdir()).rename(path / "A.DB3"), scans)


def test_a_killed_recorders_mcap_is_read_as_far_as_it_goes(messages, scans, tmp_path, capsys):
    path = write("ros2.mcap", tmp_path / "a.mcap", messages)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    assert main(["bag", str(tmp_path), str(tmp_path / "saved")]) == 1
    assert "a.mcap: cut off" in capsys.readouterr().err
    assert_holds(tmp_path / "saved", scans[:4])


def test_a_bag_of_livox_messages_gets_the_cure(tmp_path):
    write_mcap(tmp_path / "a.mcap", "cdr", "livox_ros_driver2/msg/CustomMsg", [b""])
    with pytest.raises(InputError, match=r"no PointCloud2 .* xfer_format"):
        open_recording(tmp_path / "a.mcap")


def test_complete_writes_a_bag_of_what_the_node_would_publish(street, scans, tmp_path):
    command = ["complete", str(street), "--format=bag", f"-o{tmp_path}/dense", "--max-range=15"]
    assert [main(command), main(command)] == [0, 1]  # never overwritten
    read = {}
    with rosbag2.Reader(tmp_path / "dense") as reader:
        for connection, _, data in reader.messages():
            message = typestore().deserialize_cdr(data, connection.msgtype)
            read.setdefault(connection.topic, []).append(message)
    pipeline = Pipeline(Config(max_range=15))
    topics = (read[name] for name in ("/pcc/dense", "/pcc/odometry", "/tf"))
    for scan, dense, odometry, links in zip(scans, *topics, strict=True):
        result, (link,) = pipeline.process(scan), links.transforms
        np.testing.assert_allclose(dense.data.view("<f4").reshape(-1, 5), result.cloud, atol=1e-4)
        assert odometry.pose.pose.position.x == pytest.approx(result.pose[0, 3])
        assert link.transform.translation.x == pytest.approx(np.linalg.inv(result.pose)[0, 3])
        assert (link.header, link.child_frame_id) == (dense.header, odometry.header.frame_id)
