import shutil

import numpy as np
import pytest
import torch
from scipy.spatial import KDTree

from ros_pcc import Config, InputError, ObjectCompleter
from ros_pcc.cli.main import main
from ros_pcc.io.shapes import find_shapes, read_mesh, sample_surface, with_triangles
from ros_pcc.objects.framing import RADIUS
from ros_pcc.objects.network import OBJECT_WEIGHTS
from ros_pcc.training.object_examples import ObjectExamples
from ros_pcc.training.objects import Variant, course_for
from ros_pcc.training.shape_store import ShapeStore
from ros_pcc.training.team import Team
from ros_pcc.training.trainer import Recipe, Trainer


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("prepared") / "shapes.safetensors"


@pytest.fixture(scope="module")
def store(shapes, cache):
    return ShapeStore.open(find_shapes(shapes), cache)


def examples_of(store, size):
    return ObjectExamples(store, ["ball", "car", "car"], ["ball", "car"], size, seed=0)


def test_a_cloud_gets_a_surface(shapes):
    random = np.random.default_rng(0)
    mesh = with_triangles(read_mesh(shapes / "Ball" / "ball.pcd"), random)
    radii = np.linalg.norm(sample_surface(mesh, 1000, random), axis=1)
    assert 0.28 < radii.min() <= radii.max() < 0.301


def test_a_truncated_mesh_is_an_error(shapes, tmp_path):
    (tmp_path / "cut.ply").write_bytes((shapes / "car" / "long.ply").read_bytes()[:-500])
    with pytest.raises(InputError, match=r"cut\.ply: .*truncated"):
        read_mesh(tmp_path / "cut.ply")


def test_quads_count_as_two_triangles(tmp_path):
    (tmp_path / "quad.obj").write_text("v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3 4\n")
    assert len(read_mesh(tmp_path / "quad.obj")[1]) == 2


def test_the_category_is_the_first_folder(tmp_path):
    (tmp_path / "Chair" / "train").mkdir(parents=True)
    (tmp_path / "Chair" / "train" / "a.off").touch()
    assert list(find_shapes(tmp_path).values()) == ["chair"]


def test_a_view_shows_the_side_that_faces_the_sensor(store):
    for view in np.flatnonzero(store.view_shapes == 0):
        points = store.view(view).astype(float)
        assert (points @ store.viewpoints[view] > 0).all()


def test_prepared_shapes_are_reused_until_the_files_change(store, shapes, cache, tmp_path):
    copy = shutil.copy(cache, tmp_path / "cache")
    written = copy.stat().st_mtime_ns
    np.testing.assert_array_equal(ShapeStore.open(find_shapes(shapes), copy).seen, store.seen)
    assert copy.stat().st_mtime_ns == written
    assert len(ShapeStore.open(find_shapes(shapes / "Ball"), copy).surfaces) == 1


def test_examples_lie_on_their_truth_and_are_framed_by_the_partial_cloud_alone(store):
    batch = examples_of(store, 64)[0]
    for partial, truth in zip(batch.partial, batch.truth, strict=True):
        assert (
            np.median(KDTree(truth).query(partial)[0]) < 0.1 * np.ptp(truth.numpy(), axis=0).max()
        )
    unboxed = batch.partial[batch.hints[:, 0] == 0]
    assert len(unboxed) > 40
    assert unboxed.mean(dim=1).abs().max() < 1e-4
    assert (unboxed.square().sum(dim=2).mean(dim=1).sqrt() * RADIUS - 1).abs().max() < 1e-4


@pytest.mark.parametrize("variant", [Variant(), Variant("pointnet", "mse", sensitivity=0)])
def test_training_learns_and_a_checkpoint_resumes_exactly(store, tmp_path, variant):
    course = course_for(["ball", "car"], variant, compiled=False)
    setup = course, tmp_path / "checkpoint", Recipe(100, 1, 0.01, seed=0), Team(torch.device("cpu"))
    trainer, batch = Trainer(*setup), examples_of(store, 1)[0]
    losses = [trainer.learn(batch) for _ in range(25)]
    assert losses[-1]["anchors"] < 0.7 * losses[0]["anchors"]
    trainer.save()
    resumed = Trainer(*setup)
    assert [resumed.learn(batch) for _ in range(2)] == [trainer.learn(batch) for _ in range(2)]


def test_the_command_resumes_and_writes_weights_that_run(shapes, tmp_path, capsys):
    command = ["train", "objects", "-o", str(tmp_path), "--batch-size", "2"]
    for steps in (2, 3):
        assert main([*command, str(shapes / "Ball"), "--steps", str(steps)]) == 0
        assert f"step {steps}/{steps}" in capsys.readouterr().out
    assert OBJECT_WEIGHTS.load(tmp_path / "checkpoint.safetensors")[1]["step"] == 3
    completer = ObjectCompleter(Config(object_weights=str(tmp_path / "objects.safetensors")))
    assert len(completer.complete(np.eye(3), "ball").cloud) == 8192
    assert main([*command, str(shapes)]) == 1
    assert "no category car" in capsys.readouterr().err
    assert main([*command, str(shapes / "Ball"), "--sensitivity", "0"]) == 1
    assert "other betas" in capsys.readouterr().err
