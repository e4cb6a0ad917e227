import math
import re

import numpy as np
import pytest

from ros_pcc import Config
from ros_pcc.cli.main import main
from ros_pcc.evaluation import tile_map
from ros_pcc.evaluation.metrics import Digest, Score
from ros_pcc.evaluation.scene import evaluate_scene
from ros_pcc.evaluation.steadiness import Trail, flicker
from ros_pcc.evaluation.trial import every_nth_beam, scored_scans
from ros_pcc.io.cloud_files import read_scan
from ros_pcc.scene.weights import SCENE_WEIGHTS


def test_the_measures_on_a_case_worked_by_hand():
    score, cloud = Score(), np.array([[0.05, 0.05, 0.05], [2.05, 0.05, 0.05]])
    score.add(Digest(cloud), Digest(cloud + np.array([[0, 0, 0], [0, 0, 1]])))
    expected = [0.5, math.sqrt(math.log(2) / 2), 0, 100 / 3, 100 / 3, 100 / 3]
    assert list(score.summary().values()) == pytest.approx(expected)
    score.add(Digest(cloud), Digest(cloud))
    assert score.summary()["IoU 0.5"] == pytest.approx(60)  # summed, then divided


def test_short_drives_are_scored_in_their_middle_and_long_ones_throughout():
    assert list(scored_scans(51, 5)) == [12, 17, 22, 27, 32, 37]
    assert scored_scans(4071, 1) == range(4071)


def test_the_map_keeps_first_points_on_disk_and_loads_only_what_is_near(tmp_path, monkeypatch):
    monkeypatch.setattr(tile_map, "BUFFERED_POINTS", 10)
    stack = tile_map.TileMap(tmp_path, 0.1)
    for x in range(-500, 500, 5):
        stack.add(np.array([[x + 0.0625, 0, 0], [x + 0.03125, 0, 0]]), 0)
        assert sum(map(len, stack.buffer)) <= 10
    near = stack.around(np.zeros(3), 20)[:, 0]
    assert sorted(near) == [x + 0.0625 for x in range(-25, 30, 5)]


def test_the_command_prints_the_baselines_beside_the_product(street, capsys):
    assert main(["evaluate", "scene", str(street), "--preset", "fast"]) == 0
    methods = [line[:22].strip() for line in capsys.readouterr().out.splitlines()[1:]]
    assert methods == [
        "scan unchanged",
        "past scans stacked",
        "ros_pcc, single scan",
        "ros_pcc, streaming",
    ]


def test_flicker_is_measured_after_aligning_and_where_both_frames_reach():
    step = np.eye(4)
    step[0, 3] = -2
    first, second = (
        np.array([[5.0, 0, 0], [-49, 0, 0]]),
        np.array([[3.0, 0, 0], [3, 2, 0], [49, 0, 0]]),
    )
    assert flicker(first, second, step) == pytest.approx([0, math.sqrt(2)])


def test_a_trail_is_where_something_was_and_nothing_is():
    trail = Trail(been=np.array([[1.0, 0, 0], [2, 0, 0]]), present=np.array([[2.1, 0, 0]]))
    assert trail.count(np.array([[1.1, 0, 0], [0.9, 0, 0], [2, 0, 0], [5, 0, 0]])) == 2


def test_every_fourth_beam_of_a_real_scan_is_sixteen_whole_turns(kitti):
    scan = read_scan(kitti / "velodyne" / "000020.bin")
    x, y, _ = every_nth_beam(scan, 4).points.T
    assert len(x) == pytest.approx(len(scan.points) / 4, rel=0.05)
    assert ((y[:-1] > 0) & (y[1:] <= 0) & (x[1:] < 0)).sum() in range(15, 19)


def printed(capsys, *arguments):
    assert main(["evaluate", *map(str, arguments)]) == 0
    lines = capsys.readouterr().out.splitlines()[1:]
    rows = (re.split(r" {2,}", line.strip()) for line in lines)
    return {name: list(map(float, figures)) for name, *figures in rows}


def test_the_ablations_differ_from_the_preset_only_where_they_should(street, capsys):
    rows = printed(
        capsys, "ablations", street, "--max-range=12", "--compare", SCENE_WEIGHTS.shipped
    )
    assert rows["the preset"] == rows["4 steps"] == rows[str(SCENE_WEIGHTS.shipped)]
    assert rows["the preset"] != rows["one pass, no diffusion"]
    assert rows["streaming, temporal fusion off"] != rows["streaming, temporal fusion on"]
    assert len(rows) == 14


def test_memory_and_fusion_each_steady_the_output(street, capsys):
    rows = printed(capsys, "steadiness", street)
    assert rows["ros_pcc, streaming"][0] < rows["ros_pcc, no temporal fusion"][0]
    assert rows["ros_pcc, no temporal fusion"][0] < rows["ros_pcc, single scan"][0]


def test_higher_confidence_is_right_more_often_on_a_real_drive(kitti, capsys):
    assert main(["evaluate", "confidence", str(kitti), "--single-scan", "--every=10"]) == 0
    lines = capsys.readouterr().out.splitlines()[1:]
    near = {float(line.split()[1]): float(line.split()[3]) for line in lines}
    assert near[0.7] < near[0.8] < near[0.9] < near[1.0]
    assert near[0.8] == pytest.approx(80, abs=7)


@pytest.fixture(scope="module")
def rows(kitti):
    return evaluate_scene(kitti, Config())


@pytest.mark.parametrize(
    ("method", "reference"),
    [
        ("scan unchanged", [0.340, 0.573, 0.509, 31.3, 18.5, 10.6]),
        ("past scans stacked", [0.186, 0.352, 0.317, 64.9, 52.8, 36.4]),
    ],
)
def test_the_baselines_match_the_protocols_reference(rows, method, reference):
    assert list(rows[method].values()) == pytest.approx(reference, rel=0.01)


@pytest.mark.parametrize(
    ("method", "coarse", "fine", "chamfer"),
    [("ros_pcc, single scan", 56, 44, 0.20), ("ros_pcc, streaming", 69, 56, 0.14)],
)
def test_completion_of_a_real_drive_meets_its_targets(rows, method, coarse, fine, chamfer):
    assert rows[method]["IoU 0.5"] >= coarse
    assert rows[method]["IoU 0.2"] >= fine
    assert rows[method]["CD"] <= chamfer


def test_fast_keeps_most_of_the_gain_and_beats_stacking(rows, kitti):
    fast = evaluate_scene(kitti, Config(preset="fast"))
    gains = [
        table["ros_pcc, single scan"]["IoU 0.5"] - table["scan unchanged"]["IoU 0.5"]
        for table in (fast, rows)
    ]
    assert gains[0] >= 0.85 * gains[1]
    assert fast["ros_pcc, streaming"]["CD"] < fast["past scans stacked"]["CD"]
