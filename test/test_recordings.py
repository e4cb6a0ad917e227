import shutil

import numpy as np
import open3d
import pytest
from rosbags.rosbag2 import Reader, Writer
from rosbags.typesys import Stores, get_typestore

from ros_pcc import InputError
from ros_pcc.io.bag_writer import write_bag
from ros_pcc.io.cloud_files import read_scan, write_ply
from ros_pcc.io.kitti import Drive
from ros_pcc.io.pointcloud2 import CLOUD
from ros_pcc.io.sources import open_recording

ROWS = np.random.default_rng(0).integers(1, 400, (50, 4)).astype(np.float32) / 8


def save(path, **options):
    cloud = open3d.t.geometry.PointCloud(ROWS[:, :3].copy())
    cloud.point.intensity = ROWS[:, 3:].copy()
    open3d.t.io.write_point_cloud(path, cloud, **options)
    return path


def rows_of(scan):
    return np.column_stack([scan.points, scan.intensity])


@pytest.mark.parametrize("suffix", [".pcd", ".ply"])
@pytest.mark.parametrize("options", [{}, {"write_ascii": True}, {"compressed": True}])
def test_cloud_files_are_read_whole_or_refused_quietly(tmp_path, capfd, suffix, options):
    path = save(tmp_path / f"a{suffix}", **options).rename(tmp_path / f"Straße 1{suffix.upper()}")
    np.testing.assert_array_equal(rows_of(read_scan(path)), ROWS)
    path.write_bytes(path.read_bytes()[:-150])
    with pytest.raises(InputError, match=r"Straße 1.*truncated"):
        read_scan(path)
    assert capfd.readouterr() == ("", "")


def test_a_five_float_scan_is_not_read_as_four(tmp_path):
    np.column_stack([ROWS, np.arange(50) % 32])[:48].astype("<f4").tofile(tmp_path / "a.bin")
    np.testing.assert_array_equal(rows_of(read_scan(tmp_path / "a.bin")), ROWS[:48])


def test_a_written_ply_opens_in_open3d(tmp_path):
    write_ply(tmp_path / "a.ply", np.column_stack([ROWS, np.full(50, 0.5)]))
    np.testing.assert_array_equal(rows_of(read_scan(tmp_path / "a.ply")), ROWS)
    assert (open3d.t.io.read_point_cloud(tmp_path / "a.ply").point.confidence.numpy() == 0.5).all()


def test_a_folder_is_read_in_natural_order_at_10_hz_and_strays_are_ignored(tmp_path):
    for name in ("10.bin", "2.BIN", "._2.bin", "notes.txt"):
        ROWS.tofile(tmp_path / name)
    assert [(e.name, e.stamp) for e in open_recording(tmp_path)] == [("2", 0), ("10", 10**8)]


@pytest.mark.parametrize("opened", [".", "velodyne_points", "velodyne_points/data"])
def test_kitti_raw_keeps_its_timestamps(tmp_path, opened):
    (tmp_path / "velodyne_points/data").mkdir(parents=True)
    ROWS.tofile(tmp_path / "velodyne_points/data/0000000000.bin")
    times = tmp_path / "velodyne_points/timestamps.txt"
    times.write_bytes(b"\xef\xbb\xbf2011-09-26 13:02:25.951199337\r\n\r\n")
    assert [entry.stamp for entry in open_recording(tmp_path / opened)] == [1317042145951199337]


def test_a_part_of_a_sequence_keeps_its_times(street, tmp_path):
    shutil.copytree(street, tmp_path / "part", ignore=shutil.ignore_patterns("00000[0-3].*"))
    assert [entry.stamp for entry in open_recording(tmp_path / "part")] == [4 * 10**8, 5 * 10**8]


@pytest.fixture
def bag(street, tmp_path):
    write_bag(tmp_path / "bag", "/points", ((e, e.read()) for e in open_recording(street)))
    return tmp_path / "bag"


def test_a_bag_gives_back_what_was_written(street, bag):
    for path in (bag, bag / "bag.db3"):
        for written, read in zip(open_recording(street), open_recording(path), strict=True):
            assert (read.stamp, read.frame_id) == (written.stamp, "lidar")
            np.testing.assert_array_equal(rows_of(read.read()), rows_of(written.read()))


def test_one_of_several_topics_must_be_chosen_and_a_bad_message_loses_no_other(bag, tmp_path):
    with Reader(bag) as reader, Writer(tmp_path / "two", version=9) as writer:
        store, (_, _, data) = get_typestore(Stores.ROS2_HUMBLE), next(reader.messages())
        front, rear = (
            writer.add_connection(t, CLOUD, typestore=store) for t in ("/front", "/rear")
        )
        for time, (connection, size) in enumerate([(front, None), (rear, 999), (rear, None)]):
            writer.write(connection, time, data[:size])
    with pytest.raises(InputError, match=r"several .* /front, /rear"):
        open_recording(tmp_path / "two")
    bad, good = open_recording(tmp_path / "two", "rear")
    with pytest.raises(InputError, match="message 0: damaged"):
        bad.read()
    assert len(good.read().points) > 1000


def test_a_bag_that_lost_its_metadata_still_opens(bag):
    (bag / "metadata.yaml").unlink()
    assert len(open_recording(bag)) == 6


@pytest.mark.parametrize(
    ("name", "dtype"), [("uchar", "u1"), ("ushort", "<u2"), ("short", "<i2"), ("uint", "<u4")]
)
def test_a_plys_intensity_may_have_any_type(tmp_path, name, dtype):
    lines = ["ply", "format binary_little_endian 1.0", "element vertex 1"]
    lines += [*(f"property float {axis}" for axis in "xyz"), f"property {name} intensity"]
    row = np.array([((1, 2, 3), 99)], [("xyz", "<f4", 3), ("intensity", dtype)])
    (tmp_path / "a.ply").write_bytes("\n".join([*lines, "end_header\n"]).encode() + row.tobytes())
    assert rows_of(read_scan(tmp_path / "a.ply")).tolist() == [[1, 2, 3, 99]]


@pytest.mark.parametrize(("width", "dtype"), [(3, "<f4"), (5, "<f4"), (6, "<f4"), (4, "<f8")])
def test_a_bin_of_another_shape_is_refused(tmp_path, width, dtype):
    np.random.default_rng(0).normal(0, 9, (400, width)).astype(dtype).tofile(tmp_path / "a.bin")
    with pytest.raises(InputError, match="not float32 x y z intensity"):
        read_scan(tmp_path / "a.bin")


def test_scans_named_by_their_time_are_in_order_and_times_must_be_seconds(tmp_path):
    for name in ("7.1", "7.05", "7.15"):
        ROWS.tofile(tmp_path / f"{name}.bin")
    assert [entry.name for entry in open_recording(tmp_path)] == ["7.05", "7.1", "7.15"]
    (tmp_path / "times.txt").write_text("1317042145951199\n" * 3)
    with pytest.raises(InputError, match=r"times\.txt: expected seconds"):
        open_recording(tmp_path)


def test_a_map_among_numbered_scans_is_left_out_with_a_line(tmp_path, capsys):
    for name in ("0.bin", "1.bin", "map.pcd"):
        ROWS.tofile(tmp_path / name)
    (tmp_path / "times.txt").write_text("0\n0.2\n")
    assert [entry.stamp for entry in open_recording(tmp_path)] == [0, 2 * 10**8]
    assert "map.pcd: left out" in capsys.readouterr().err


def test_kittis_unsynced_scans_are_text(tmp_path):
    (tmp_path / "velodyne_points/data").mkdir(parents=True)
    np.savetxt(tmp_path / "velodyne_points/data/0000000000.txt", ROWS, newline="\r\n")
    (entry,) = open_recording(tmp_path)
    np.testing.assert_array_equal(rows_of(entry.read()), ROWS)


def test_a_drive_saved_on_windows_opens_as_it_was(street, tmp_path):
    copy = shutil.copytree(street, tmp_path / "copy")
    for path in copy.glob("*.txt"):
        path.write_text(path.read_text() + "\n", "utf-8-sig", newline="\r\n")
    (copy / "velodyne/000001.bin").rename(copy / "velodyne/000001.BIN")
    np.testing.assert_array_equal(Drive.open(copy).poses, Drive.open(street).poses)


@pytest.mark.parametrize(
    "name", ["n015-2018-07-24+0800__LIDAR_TOP__{}{}00000.pcd", "{}.{}", "{}{}00"]
)
def test_times_in_names_are_the_stamps_and_a_replay_skips_long_pauses(tmp_path, name):
    times = [(1532402927, 1), (1532402927, 6), (1532409999, 0)]
    (tmp_path / "sweeps/LIDAR_TOP").mkdir(parents=True)
    for time in times:
        ROWS.tofile(tmp_path / "sweeps/LIDAR_TOP" / f"{name.format(*time)}.bin")
    with pytest.raises(InputError, match=r"such as .*sweeps/LIDAR_TOP"):
        open_recording(tmp_path)
    entries = list(open_recording(tmp_path / "sweeps/LIDAR_TOP"))
    assert [divmod(entry.stamp // 10**8, 10) for entry in entries] == times
    assert np.diff([entry.recorded for entry in entries]).tolist() == [5 * 10**8, 10**8]
