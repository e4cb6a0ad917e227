import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image
from promises import assert_promises

from ros_pcc import Config, InputError, Pipeline
from ros_pcc.cli.main import main
from ros_pcc.evaluation.timings import STAGES
from ros_pcc.io.sources import open_recording


def run(*arguments):
    return main(list(map(str, arguments)))


def read_ply(path):
    header, body = path.read_bytes().split(b"end_header\n", 1)
    assert b"binary_little_endian" in header
    assert header.split(b"property float ")[1:] == [
        b"x\n",
        b"y\n",
        b"z\n",
        b"intensity\n",
        b"confidence\n",
    ]
    return np.frombuffer(body, "<f4").reshape(-1, 5)


def test_a_sequence_its_bag_and_the_library_give_the_same_clouds(street, scans, tmp_path):
    assert run("bag", street, tmp_path / "bag") == 0
    for source, output in ((street, "a"), (tmp_path / "bag", "b")):
        assert run("complete", source, "--output", tmp_path / output, "--max-range", 15) == 0
    pipeline = Pipeline(Config(max_range=15))
    for index, scan in enumerate(scans):
        cloud = pipeline.process(scan, index / 10).cloud
        for output in "ab":
            np.testing.assert_array_equal(read_ply(tmp_path / output / f"{index:06}.ply"), cloud)


def test_a_bad_scan_is_named_and_the_rest_are_written(street, scans, tmp_path, capsys):
    (tmp_path / "a.bin").write_bytes(b"123")
    shutil.copy(street / "velodyne" / "000000.bin", tmp_path / "b.bin")
    assert (
        run("complete", tmp_path, "-o", tmp_path / "out", "--single-scan", "--preset", "fast") == 1
    )
    assert "a.bin: 3 bytes" in capsys.readouterr().err
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["b.ply"]
    assert_promises(read_ply(tmp_path / "out" / "b.ply"), scans[0])


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("complete nothing -o out", "nothing: no such file"),
        ("complete empty -o out", "empty: not a bag"),
        ("complete junk.ply -o out", "junk.ply: not a .ply file"),
        ("complete junk.ply -o .", "junk.ply: would be overwritten"),
        ("complete junk.db3 -o out", "junk.db3: cannot read the bag"),
        ("complete junk.bag -o out", "junk.bag: cannot read the bag"),
        ("complete street -o junk.ply", "junk.ply"),
        ("complete street -o out --preset best", "preset: expected one of"),
        ("complete street -o out --device cuda:63", "device: cuda:63"),
        ("complete street -o out --max-range nan", "max_range"),
        ("view street -o junk.ply", "must end in .png"),
        ("view street -o a.png --scan 6", "--scan: expected 0 to 5"),
        ("complete junk.bin -o .", "junk.ply: is no earlier result"),
        ("complete street -o street/velodyne", "would pass for scans"),
        ("bag street empty", "empty: already exists"),
        ("bag street out.bag", "a rosbag2 is a folder"),
        ("bag street out --topic 3d", "not a ROS topic name"),
        ("bag junk.ply out", "junk.ply"),
        ("evaluate scene empty", "empty: not a SemanticKITTI sequence"),
        ("train scene empty -o out", "empty: not a bag, a KITTI sequence"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(
    street, tmp_path, monkeypatch, capfd, command, line
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "street").symlink_to(street)
    (tmp_path / "empty").mkdir()
    for suffix in ("ply", "db3", "bag", "bin"):
        (tmp_path / f"junk.{suffix}").write_text("junk")
    assert run(*command.split()) == 1
    (printed,) = capfd.readouterr().err.splitlines()
    assert line in printed
    assert (tmp_path / "junk.ply").read_text() == "junk"
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize(
    "setting", [{"max_range": "30"}, {"seed": -1}, {"single_scan": 7}, {"seed": True}]
)
def test_a_wrong_setting_is_named(setting):
    with pytest.raises(InputError, match=f"{next(iter(setting))}: expected"):
        Config(**setting)


def test_each_real_sensors_file_is_completed(shared_data, tmp_path):
    for path in (shared_data / "sensors").iterdir():
        output = tmp_path / path.name
        assert run("complete", path, "-o", output, "--preset", "fast") == 0
        entry = next(iter(open_recording(path)))
        cloud, scan = read_ply(output / f"{entry.name}.ply"), entry.read()
        assert_promises(cloud, scan)
        assert len(cloud) > 1.2 * len(scan.points)


def test_a_bag_that_is_stopped_leaves_nothing(street, tmp_path):
    command = [sys.executable, "-m", "ros_pcc.cli", "complete", street, "--format=bag"]
    with subprocess.Popen([*command, "-o", tmp_path / "out"], stderr=subprocess.PIPE) as process:
        while not list(tmp_path.glob("*/*/*")) and process.poll() is None:
            time.sleep(0.01)
        process.terminate()
        assert process.communicate()[1] == b""
    assert (process.returncode, list(tmp_path.iterdir())) == (130, [])


def test_view_draws_a_picture_and_asks_for_one_without_a_display(
    street, tmp_path, monkeypatch, capsys
):
    assert run("view", street, "--scan", 2, "--max-range", 25, "-o", tmp_path / "a.PNG") == 0
    before, after = np.array_split(np.array(Image.open(tmp_path / "a.PNG").convert("L")), 2, 1)
    assert (after > 25).mean() > 1.5 * (before > 25).mean() > 0.05
    monkeypatch.delenv("DISPLAY", raising=False)
    assert run("view", street) == 1
    assert "--output" in capsys.readouterr().err


def test_bench_times_kiss_icp_beside_the_pipeline(street, capsys):
    assert run("bench", street, "--max-range", 15) == 0
    printed = capsys.readouterr().out
    assert all(line in printed for line in ("6 scans", "/ KISS-ICP", "peak memory"))
    rows = (line.rsplit(maxsplit=3) for line in printed.splitlines()[3:-2])
    medians = {stage: float(median) for stage, median, *_ in rows}
    assert list(medians) == [*STAGES, "whole pipeline", "KISS-ICP alone"]
    assert medians["whole pipeline"] > medians["network"] > 0


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("cli.main", "torch"),
        ("pipeline", "rclpy open3d"),
        ("io.sources", "rclpy open3d torch"),
        ("training.scene", "rclpy open3d kiss_icp rosbags"),
        ("training.objects", "rclpy open3d kiss_icp rosbags"),
        ("objects.completer", "rclpy open3d kiss_icp rosbags torch._dynamo"),
    ],
)
def test_modules_import_only_what_they_need(module, unwanted):
    code = f"import sys, ros_pcc.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not set(unwanted.split()) & set(loaded)
