import numpy as np
import pytest

from ros_pcc import Box, InputError
from ros_pcc.cli.main import main
from ros_pcc.evaluation.average_car import AverageCar
from ros_pcc.evaluation.cars import box_iou, simulated_cars
from ros_pcc.evaluation.metrics import chamfer_distance, f_score, gaps
from ros_pcc.evaluation.objects import crops
from ros_pcc.objects.box import turn


def table(capsys):
    rows = [line.rsplit(maxsplit=2) for line in capsys.readouterr().out.splitlines()[1:]]
    return {name: (float(first), float(second)) for name, first, second in rows}


def test_the_f_score_is_the_harmonic_mean_of_precision_and_recall():
    truth = np.arange(4.0)[:, None] * [1, 0, 0]
    assert f_score(gaps(truth[:1], truth), 0.01) == pytest.approx(2 * 0.25 / 1.25)
    assert f_score(gaps(truth + 0.02, truth), 0.01) == 0


def test_crops_lack_what_is_nearest_to_a_corner():
    truth = np.random.default_rng(0).uniform(-0.5, 0.5, (8192, 3))
    leanings = set()
    for missing, partial in crops(truth, corners=8, first=0):
        assert partial.shape == (2048, 3)
        assert gaps(partial, truth)[0].max() == 0
        leanings.add((missing, *np.sign(partial.mean(axis=0))))
    assert len(leanings) == 24


def test_box_iou_is_taken_along_the_labels_axes():
    label = Box([5, 5, 0], [4, 2, 2], turn(0.7))
    corners = (np.indices((2, 2, 2)).reshape(3, 8).T - 0.5) * label.size
    for shift, expected in ((0, 1), (2, 1 / 3), (9, 0)):
        points = np.add(corners, [shift, 0, 0]) @ label.rotation.T + label.centre
        assert box_iou(points, label) == pytest.approx(expected)


def test_the_average_of_one_car_is_fitted_back_onto_it(shapes):
    paths = [shapes / "car" / "long.ply"]
    average = AverageCar(paths)
    errors = [chamfer_distance(gaps(average.fit(p), t)) for p, t in simulated_cars(paths, 5)]
    assert np.median(errors) < 0.06


def test_a_car_must_be_in_metres(shapes):
    with pytest.raises(InputError, match="not in metres"):
        AverageCar([shapes / "Ball" / "ball.pcd"])


def test_the_command_scores_crops(shapes, capsys):
    assert main(["evaluate", "objects", str(shapes), "--corners", "1"]) == 0
    rows = table(capsys)
    assert rows["partial cloud, 75% missing"][0] == pytest.approx(0.4, abs=0.02)
    assert rows["completed"][1] < 0.5 * rows["partial cloud"][1]


def test_the_command_scores_labelled_cars(shapes, tmp_path, capsys):
    car = shapes / "car" / "long.ply"
    partial, truth = max(simulated_cars([car], 4), key=lambda view: len(view[0]))
    np.pad(partial, ((0, 0), (0, 1))).astype("<f4").tofile(tmp_path / "007.bin")
    box = Box.around(truth)
    numbers = [*box.centre, *(box.size + 0.1), np.arctan2(*box.rotation[1::-1, 0])]
    lines = [f"007,{kind},{','.join(map(str, numbers))}" for kind in ("car", "tram")]
    labels = tmp_path / "boxes.csv"
    labels.write_text("\n".join(["scan,kind,x,y,z,length,width,height,yaw", *lines]))
    assert main(["evaluate", "cars", "--boxes", str(labels), "--average-of", str(car)]) == 0
    overlap, cars = table(capsys)["completed"]
    assert overlap > 0.7
    assert cars == 1
