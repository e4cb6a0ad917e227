"""The CUDA path: what can be checked on a CPU, and the rest where there is a GPU."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from ros_pcc import Config, ObjectCompleter, Pipeline
from ros_pcc.config import PRESETS
from ros_pcc.evaluation import device_check
from ros_pcc.io.kitti import Drive
from ros_pcc.replay import Replayed
from ros_pcc.scene.warm_up import warm_up

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
GRAPHS = ("survey", "scene steps", "encoder", "object steps")


def complete_both(pipeline, objects, scans):
    cloud = [pipeline.process(scan).cloud for scan in scans[:2]][-1]
    return cloud, objects.complete(device_check.half_a_car(), num_points=2000).cloud


@pytest.fixture(scope="module")
def models():
    config = Config(device="cpu", max_range=15, object_steps=2)
    return Pipeline(config), ObjectCompleter(config)


@pytest.fixture(scope="module")
def calls(models, scans):
    """Each function that CUDA replays as a graph, and the arguments of its last call."""
    last, call = {}, Replayed.__call__

    def noted(replayed, *arguments):
        last[replayed.function] = arguments
        return call(replayed, *arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Replayed, "__call__", noted)
        complete_both(*models, scans)
    return dict(zip(GRAPHS, last.items(), strict=True))


@pytest.mark.parametrize("name", GRAPHS)
def test_it_traces_with_no_graph_break(calls, name):
    function, arguments = calls[name]
    with torch.inference_mode():
        traced = torch.compile(function, backend="eager", fullgraph=True)
        torch.testing.assert_close(traced(*arguments), function(*arguments))


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.seen.add(operation)
        return operation(*args, **kwargs or {})


@pytest.mark.parametrize("name", GRAPHS)
def test_it_neither_waits_for_the_device_nor_copies_to_it_nor_draws_at_random(calls, name):
    function, arguments = calls[name]
    with torch.no_grad(), Operations() as operations:
        function(*tree_map_only(torch.Tensor, torch.clone, arguments))
    tags = torch.Tag
    unfit = {tags.data_dependent_output, tags.dynamic_output_shape, tags.nondeterministic_seeded}
    assert len(operations.seen) > 8
    assert not [operation for operation in operations.seen if unfit & set(operation.tags)]
    assert torch.ops.aten.lift_fresh.default not in operations.seen  # torch.tensor([...])


@pytest.mark.parametrize("name", GRAPHS)
def test_padding_changes_nothing_and_leaves_nothing_behind(calls, name):
    function, arguments = calls[name]
    rows = len(tree_leaves(arguments)[0])
    replayed = Replayed(function, [1] if name == "encoder" else [rows + 1, 2 * rows + 1])
    with torch.inference_mode():
        junk = tree_map_only(torch.Tensor, lambda part: part.flip(0), arguments)
        earlier = replayed.padded(dict, *junk)
        kept = [part.clone() for part in tree_leaves(earlier)]
        padded = replayed.padded(dict, *arguments)
        torch.testing.assert_close(padded, function(*arguments), atol=0.05, rtol=0.02)  # bfloat16
    torch.testing.assert_close(tree_leaves(earlier), kept, equal_nan=True)
    assert len(replayed.recordings) == 1


def test_no_tensor_strays_to_the_default_device(models, scans):
    models[0].reset()
    expected = complete_both(*models, scans)
    models[0].reset()
    with torch.device("meta"):  # such a tensor has no values, and mixes with no other
        np.testing.assert_equal(complete_both(*models, scans), expected)


def test_the_warm_up_uses_the_network_and_leaves_no_trace(scans):
    cold, warm = (Pipeline(Config("fast", "cpu", max_range=15)) for _ in range(2))
    stages = warm.completer.watch.start()
    warm_up(warm.completer)
    assert "fusion" in stages
    np.testing.assert_array_equal(warm.process(scans[0]).cloud, cold.process(scans[0]).cloud)


def test_the_gpu_command_needs_only_the_models_dependencies(street, tmp_path):
    missing = dict.fromkeys(["kiss_icp", "open3d", "PIL", "rclpy", "rosbags"])
    program = f"import sys; sys.modules |= {missing}; import ros_pcc.cli.__main__"
    options = ["--device=cpu", "--max-range=12", "--steps=2", "--batch-size=1"]
    command = [sys.executable, "-c", program, "gpu", street, "-o", tmp_path, *options]
    printed = subprocess.check_output(command, text=True)
    assert printed.count("100.0% of the added points agree") == printed.count("whole pipeline") == 4
    assert Path(tmp_path, "scene.safetensors").exists()


def test_other_noise_counts_as_agreement_and_a_shift_does_not(scans):
    first, second = (
        Pipeline(Config("paper", max_range=20, seed=seed)).process(scans[0]).cloud
        for seed in (0, 1)
    )
    near, least = device_check.SCENE_TOLERANCE, device_check.LEAST_AGREEMENT
    assert device_check.agreement(first, second, near) > least
    assert device_check.agreement(first, second + np.array([0, 0, 0.3, 0, 0]), near) < 0.8
    assert device_check.agreement(first, first[first[:, 4] == 1], near) == 0


@needs_cuda
def test_a_cuda_graph_gives_what_the_function_does(scans, monkeypatch):
    def checked(replayed, *arguments):
        output = call(replayed, *arguments)
        torch.testing.assert_close(output, replayed.function(*arguments), atol=0.1, rtol=0.05)
        return output

    config, call = Config(device="cuda"), Replayed.__call__
    monkeypatch.setattr(Replayed, "__call__", checked)
    complete_both(Pipeline(config), ObjectCompleter(config), scans)


@needs_cuda
@pytest.mark.parametrize("preset", PRESETS)
def test_cuda_agrees_with_the_cpu(street, preset):
    agreement = device_check.scene_agreement(Drive.open(street), Config(preset, "cuda"))
    assert agreement > device_check.LEAST_AGREEMENT
