import math

import numpy as np
import pytest

from ros_pcc import Config
from ros_pcc.cli.main import main
from ros_pcc.evaluation import tile_map
from ros_pcc.evaluation.metrics import Score
from ros_pcc.evaluation.scene import evaluate_scene, scored_scans


def test_the_measures_on_a_case_worked_by_hand():
    score, cloud = Score(), np.array([[0.05, 0.05, 0.05], [2.05, 0.05, 0.05]])
    score.add(cloud, cloud + np.array([[0, 0, 0], [0, 0, 1]]))
    expected = [0.5, math.sqrt(math.log(2) / 2), 0, 100 / 3, 100 / 3, 100 / 3]
    assert list(score.summary().values()) == pytest.approx(expected)
    score.add(cloud, cloud)
    assert score.summary()["IoU 0.5"] == pytest.approx(60)  # summed, then divided


def test_short_drives_are_scored_in_their_middle_and_long_ones_throughout():
    assert list(scored_scans(51, 5)) == [12, 17, 22, 27, 32, 37]
    assert scored_scans(4071, 1) == range(4071)


def test_the_map_keeps_first_points_on_disk_and_loads_only_what_is_near(tmp_path, monkeypatch):
    monkeypatch.setattr(tile_map, "BUFFERED_POINTS", 10)
    stack = tile_map.TileMap(tmp_path, 0.1)
    for x in range(-500, 500, 5):
        stack.add(np.array([[x + 0.0625, 0, 0], [x + 0.03125, 0, 0]]))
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


@pytest.mark.parametrize("method", ["ros_pcc, single scan", "ros_pcc, streaming"])
def test_completion_of_a_real_drive_meets_its_targets(rows, method):
    assert rows[method]["IoU 0.5"] >= 46
    assert rows[method]["CD"] <= 0.27
