from dataclasses import replace
from itertools import pairwise

import pytest
import torch
from formats import FORMAT_1

from ros_pcc import Config, InputError, Pipeline
from ros_pcc.cli.main import main
from ros_pcc.io.kitti import Drive
from ros_pcc.scene.condition import FARTHEST_POSITION
from ros_pcc.scene.weights import SCENE_WEIGHTS
from ros_pcc.training.examples import Examples, Source
from ros_pcc.training.loss import diffusion_loss
from ros_pcc.training.muon import orthogonalise
from ros_pcc.training.reuse import batch_for, reused
from ros_pcc.training.scene import course_from
from ros_pcc.training.team import Team
from ros_pcc.training.trainer import Recipe, Trainer

CPU = Team(torch.device("cpu"))


@pytest.fixture(scope="module")
def examples(street, network, tmp_path_factory):
    return Examples([Source([Drive.open(street)])], tmp_path_factory.mktemp("maps"), network, 1, 0)


def test_eq_6_is_the_mean_squared_error_on_x_0():
    assert diffusion_loss(torch.tensor([0.0, 1, 1, -1]), torch.tensor([1.0, 1, -1, -1])) == 5 / 4


def test_muon_evens_out_the_singular_values():
    matrices = torch.randn(2, 8, 30, generator=torch.Generator().manual_seed(0))
    scales = torch.logspace(0, 3, 16).view(2, 8, 1)
    values = torch.linalg.svdvals(orthogonalise(matrices * scales))
    assert 0.6 < values.min() < values.max() < 1.3


@pytest.mark.parametrize("uses", [1, 4])
@pytest.mark.parametrize("resumed_at", [0, 101])
def test_a_batch_is_loaded_once_and_used_so_often(uses, resumed_at):
    numbers, loaded = [batch_for(step, uses) for step in range(resumed_at, 400)], []
    assert list(reused(numbers, lambda wanted: loaded.extend(wanted) or wanted)) == numbers
    assert sorted(loaded) == sorted(set(numbers))
    assert numbers.count(300 // uses) == uses
    assert all(first != second for first, second in pairwise(numbers[20:]))


def test_the_truth_lies_where_the_scan_does(examples):
    for step in range(5):
        batch = examples[step]
        scanned = batch.scan[..., :8].amax(dim=-1).flatten().nonzero()[:, 0]
        assert torch.isin(scanned, batch.truth_index).float().mean() > 0.9


def test_training_learns_and_a_checkpoint_resumes_exactly(examples, tmp_path):
    setup = course_from(), tmp_path / "checkpoint", Recipe(100, 1, 0.01, seed=0), CPU
    trainer, batch = Trainer(*setup), examples[0]
    losses = [trainer.learn(batch) for _ in range(30)]
    assert losses[-1]["blocks"] < 0.6 * losses[0]["blocks"]
    trainer.save()
    resumed = Trainer(*setup)
    assert resumed.step == 30
    assert [resumed.learn(batch) for _ in range(3)] == [trainer.learn(batch) for _ in range(3)]


def test_a_checkpoint_of_format_1_resumes_as_it_was_trained(examples, tmp_path):
    setup = course_from(), tmp_path / "checkpoint", Recipe(100, 1, 0.01, seed=0), CPU
    trainer = Trainer(replace(setup[0], format=FORMAT_1), *setup[1:])
    trainer.learn(examples[0])
    trainer.save()
    resumed = Trainer(*setup)
    assert (resumed.step, resumed.network.architecture.remembers) == (1, False)
    assert [resumed.learn(examples[n]) for n in (1, 2)] == [
        trainer.learn(examples[n]) for n in (1, 2)
    ]


def test_training_can_be_held_to_a_short_range(street, network, tmp_path):
    near = Examples([Source([Drive.open(street)])], tmp_path, network, 8, 0, max_range=10)[0]
    metres = near.position[..., 2] * FARTHEST_POSITION * network.grid.block_size
    assert 9 < metres.flatten()[near.truth_index // network.grid.layers].max() < 12


def test_a_narrower_network_inherits_the_first_channels(network):
    narrow = course_from(SCENE_WEIGHTS.shipped, (8, 16, 16, 24)).untrained()
    assert torch.equal(narrow.unet.shrink[0].weight, network.unet.shrink[0].weight[:16, :8])
    assert torch.equal(narrow.correction.weight, network.correction.weight)
    with pytest.raises(InputError, match="widths: expected at most"):
        course_from(SCENE_WEIGHTS.shipped, (8, 16, 16, 999)).untrained()


def test_the_command_resumes_and_writes_weights_that_run(street, scans, tmp_path, capsys):
    for steps in (2, 3):
        arguments = f"--steps {steps} --batch-size 1 --reuse 2".split()
        assert main(["train", "scene", str(street), "-o", str(tmp_path), *arguments]) == 0
        assert f"step {steps}/{steps}" in capsys.readouterr().out
    assert SCENE_WEIGHTS.load(tmp_path / "checkpoint.safetensors")[1]["step"] == 3
    pipeline = Pipeline(Config(weights=str(tmp_path / "scene.safetensors"), max_range=15))
    for scan in scans[:2]:
        assert len(pipeline.process(scan).cloud) >= len(scan.points)
