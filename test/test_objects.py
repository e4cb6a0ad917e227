"""Object completion with the shipped weights, from Python and from the command line."""

import numpy as np
import pytest
import torch

from ros_pcc import Box, Config, InputError, ObjectCompleter
from ros_pcc.cli.main import main
from ros_pcc.evaluation.cars import box_iou, simulated_cars
from ros_pcc.evaluation.metrics import chamfer_distance, gaps
from ros_pcc.io.cloud_files import read_scan, write_ply
from ros_pcc.objects.box import turn
from ros_pcc.objects.network import OBJECT_WEIGHTS
from ros_pcc.scene.weights import SCENE_WEIGHTS


@pytest.fixture(scope="module")
def views(shapes):
    return list(simulated_cars([shapes / "car" / "long.ply"], 4))


@pytest.fixture
def partial(views):
    return max((partial for partial, _ in views), key=len).astype(np.float32)


def distance(first, second):
    return chamfer_distance(gaps(first[:, :3], second[:, :3]))


def test_the_shipped_weights_are_small():
    assert OBJECT_WEIGHTS.shipped.stat().st_size <= 12e6


@pytest.mark.parametrize("hints", [{}, {"category": " Car"}, {"viewpoint": (0, 0, 0)}])
def test_a_car_comes_back_whole_where_it_stands(completer, views, hints):
    before, after, overlaps = [], [], []
    for partial, truth in views:
        completed = completer.complete(partial, **hints)
        before.append(distance(partial, truth))
        after.append(distance(completed.cloud, truth))
        overlaps.append(box_iou(truth, completed.box))
    assert np.mean(after) < 0.4 * np.mean(before)
    assert np.mean(overlaps) > 0.7


def test_the_measured_points_come_first_and_unchanged(completer, partial):
    rows = np.column_stack([partial, np.arange(len(partial))])
    cloud = completer.complete(np.vstack([rows, [[np.nan] * 4, [0] * 4]])).cloud
    assert (cloud.shape, cloud.dtype) == ((8192, 5), np.float32)
    np.testing.assert_array_equal(cloud[: len(rows)], np.column_stack([rows, np.ones(len(rows))]))
    assert 0 < cloud[len(rows) :, 4].min() <= cloud[len(rows) :, 4].max() < 1


def test_a_seed_fixes_the_result(completer, partial):
    first = completer.complete(partial).cloud
    np.testing.assert_array_equal(completer.complete(partial).cloud, first)
    assert not np.array_equal(ObjectCompleter(Config(seed=1)).complete(partial).cloud, first)


@pytest.mark.parametrize(
    ("yaw", "unit", "shift"), [(2.0, 1, 0), (0, 1000, 0), (0, 0.01, 0), (4, 1, 900)]
)
def test_the_result_follows_the_frame_and_the_unit(completer, partial, yaw, unit, shift):
    moved = completer.complete((partial @ turn(yaw) + shift) * unit).cloud[:, :3]
    assert distance((moved / unit - shift) @ turn(-yaw), completer.complete(partial).cloud) < 0.07


def test_a_box_sets_the_size_and_which_way_is_up(completer, views):
    on_its_side = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
    for partial, truth in views:
        box = Box.around(truth)
        tipped = Box(on_its_side @ box.centre, box.size, on_its_side @ box.rotation)
        completed = completer.complete(partial @ on_its_side.T, box=tipped)
        assert box_iou(completed.cloud[:, :3], tipped) > 0.8
        np.testing.assert_array_equal(completed.box.rotation, tipped.rotation)


@pytest.mark.parametrize(
    ("measured", "asked", "total"), [(2, 0, 8192), (5, 6, 6), (500, 9000, 9000), (9000, 0, 13500)]
)
def test_the_number_of_points(completer, partial, measured, asked, total):
    cloud = completer.complete(np.resize(partial, (measured, 3)), num_points=asked).cloud
    assert len(cloud) == total
    assert np.isfinite(cloud).all()


@pytest.mark.parametrize("flat", [(0, 0, 1), (1, 1, 0), (1, 0, 0)])
def test_a_line_or_a_plane_is_completed_too(completer, partial, flat):
    assert np.isfinite(completer.complete(partial * flat + 1).cloud).all()


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"partial": np.empty((0, 3))}, "no valid points"),
        ({"partial": np.ones((9, 3))}, "at one place"),
        ({"category": "dragon"}, "unknown category 'dragon'.*car, chair"),
        ({"num_points": 10}, "more than the .* measured points"),
        ({"num_points": 10**9}, "at most 500,000"),
        ({"box": Box([99, 99, 99], [4, 2, 2], np.eye(3))}, "outside the box"),
        ({"viewpoint": (0, np.nan, 0)}, "viewpoint"),
    ],
)
def test_a_bad_request_is_an_error(completer, partial, request_, cause):
    with pytest.raises(InputError, match=cause):
        completer.complete(**{"partial": partial} | request_)


def test_a_whole_scene_is_refused(completer, scans):
    with pytest.raises(InputError, match="whole scene"):
        completer.complete(scans[0])


@pytest.mark.parametrize("name", ["velodyne_vlp16.pcd", "robosense_helios.pcd", "hesai_xt32.pcd"])
def test_a_room_is_refused(completer, shared_data, name):
    with pytest.raises(InputError, match="whole scene"):
        completer.complete(read_scan(shared_data / "sensors" / name))


def test_a_flat_object_in_millimetres_passes_with_its_box(completer):
    box = Box([0, 0, 0], [440, 130, 25], np.eye(3))
    keyboard = np.random.default_rng(0).uniform(-0.5, 0.5, (500, 3)) * box.size
    assert completer.complete(keyboard, box=box).box.size[0] == pytest.approx(440, rel=0.2)


def test_a_place_that_float32_cannot_hold_is_refused(completer, partial):
    with pytest.raises(InputError, match="too far for float32"):
        completer.complete(np.add(partial, (456_000, 5_430_000, 110)))


def test_the_scene_models_weights_are_refused():
    with pytest.raises(InputError, match="not ros_pcc objects weights"):
        ObjectCompleter(Config(object_weights=str(SCENE_WEIGHTS.shipped)))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_agrees_with_the_cpu(partial):
    clouds = [ObjectCompleter(Config(device=d)).complete(partial).cloud for d in ("cpu", "cuda")]
    assert distance(*clouds) < 0.04


def test_the_command_completes_each_good_file(completer, partial, tmp_path, capsys):
    np.column_stack([partial, np.ones(len(partial))]).astype("<f4").tofile(tmp_path / "a b.bin")
    write_ply(tmp_path / "c.ply", np.pad(partial, ((0, 0), (0, 2))))
    (tmp_path / "bad.pcd").write_text("no cloud")
    files = [str(tmp_path / name) for name in ("a b.bin", "bad.pcd", "gone.bin", "c.ply")]
    assert main(["object", *files, "-o", str(tmp_path / "out"), "--category", "car"]) == 1
    errors = capsys.readouterr().err
    assert all(text in errors for text in ("bad.pcd", "gone.bin", "2 of 4"))
    expected = completer.complete(partial, "car").cloud[:, :3]
    for name in ("a b.ply", "c.ply"):
        np.testing.assert_array_equal(read_scan(tmp_path / "out" / name).points, expected)


def test_the_command_cuts_an_object_out_of_a_scan(views, tmp_path):
    partial, truth = views[0]
    road = np.dstack([*np.mgrid[-30:30:0.2, -30:30:0.2], np.full((300, 300), -1.73)]).reshape(-1, 3)
    np.pad(np.vstack([road, partial]), ((0, 0), (0, 1))).astype("<f4").tofile(tmp_path / "s.bin")
    position = [f"{value:f}" for value in truth.mean(axis=0)]
    assert (
        main(["object", str(tmp_path / "s.bin"), "-o", str(tmp_path), "--position", *position]) == 0
    )
    assert distance(read_scan(tmp_path / "s.ply").points, truth) < 0.5 * distance(partial, truth)


@pytest.mark.parametrize(
    ("names", "cause"), [(["a.ply"], "overwritten"), (["a.bin", "b/a.bin"], "both be written")]
)
def test_the_command_overwrites_no_input_and_no_result(tmp_path, capsys, names, cause):
    (tmp_path / "a.ply").write_text("kept")
    assert main(["object", *(str(tmp_path / name) for name in names), "-o", str(tmp_path)]) == 1
    assert cause in capsys.readouterr().err
    assert (tmp_path / "a.ply").read_text() == "kept"
