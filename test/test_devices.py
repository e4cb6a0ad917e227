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
from ros_pcc.device import FIXED_SHAPES
from ros_pcc.evaluation import device_check
from ros_pcc.io.kitti import Drive
from ros_pcc.replay import Replayed, tensors_in
from ros_pcc.scene.warm_up import warm_up

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
GRAPHS = (
    *("Clearance.of", "Clearance.sees_through", "any_sees_through", "sight_of"),
    *("Surveyor.survey", "scene.sampler.Sampler.reverse_process", "Rays.of", "Rays.passed"),
    *("Sampler.encode", "objects.sampler.Sampler.reverse_process"),
)


def complete_both(pipeline, objects, scans):
    cloud = [pipeline.process(scan).cloud for scan in scans[:2]][-1]
    return cloud, objects.complete(device_check.half_a_car(), num_points=2000).cloud


@pytest.fixture(scope="module")
def models():
    config = Config(device="cpu", max_range=15, object_steps=2)
    return Pipeline(config), ObjectCompleter(config)


@pytest.fixture
def fixed_shapes():
    FIXED_SHAPES.add("cpu")
    yield
    FIXED_SHAPES.remove("cpu")


@pytest.fixture(scope="module")
def calls():
    return {}


@pytest.fixture(params=GRAPHS)
def graph(request, calls, models, scans, fixed_shapes):
    """What CUDA replays as a graph, and the arguments of its last call."""

    def noted(replayed, *arguments):
        function = replayed.function
        calls[f"{function.__module__}.{function.__qualname__}"] = replayed, arguments
        return function(*arguments)

    if not calls:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Replayed, "__call__", noted)
            complete_both(*models, scans)
    assert len(calls) == len(GRAPHS)
    return next(call for name, call in calls.items() if name.endswith(f".{request.param}"))


def tensors(parts):
    return tensors_in(tree_leaves(parts))


def assert_alike(first, second):
    """As far as bfloat16 allows, whose rounding depends on the shapes, and may tip a choice."""
    for one, other in zip(tensors(first), tensors(second), strict=True):
        close = torch.isclose(one.double(), other.double(), atol=0.05, rtol=0.02)
        assert one.shape == other.shape
        assert (~close).sum() <= 1e-4 * close.numel()


def test_it_traces_with_no_graph_break(graph):
    replayed, arguments = graph
    with torch.inference_mode():
        traced = torch.compile(replayed.function, backend="eager", fullgraph=True)
        expected = replayed.function(*arguments)
        torch.testing.assert_close(tensors(traced(*arguments)), tensors(expected))


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.seen.add(operation)
        return operation(*args, **kwargs or {})


def test_it_neither_waits_for_the_device_nor_copies_to_it_nor_draws_at_random(graph):
    replayed, arguments = graph
    with torch.no_grad(), Operations() as operations:
        replayed.function(*tree_map_only(torch.Tensor, torch.clone, arguments))
    tags = torch.Tag
    unfit = {tags.data_dependent_output, tags.dynamic_output_shape, tags.nondeterministic_seeded}
    assert len(operations.seen) > 8
    assert not [operation for operation in operations.seen if unfit & set(operation.tags)]
    assert torch.ops.aten.lift_fresh.default not in operations.seen  # torch.tensor([...])


def test_padding_changes_nothing_and_leaves_nothing_behind(graph):
    real, arguments = graph
    rows = len(tensors(arguments[real.whole :])[0])
    sizes = [1] if real.sizes == [1] else [rows + 1, 2 * rows + 1]
    replayed = Replayed(real.function, sizes, real.whole, real.per_row)
    with torch.inference_mode():
        junk = tree_map_only(torch.Tensor, lambda part: part.flip(0), arguments)
        earlier = tensors(replayed.padded(dict, *junk))
        kept = [part.clone() for part in earlier]
        padded, expected = replayed.padded(dict, *arguments), real.function(*arguments)
    assert_alike(padded, expected)
    torch.testing.assert_close(earlier, kept, equal_nan=True)
    assert len(replayed.recordings) == 1


def test_fixed_shapes_give_the_same_cloud(models, scans, request):
    models[0].reset()
    expected = complete_both(*models, scans)
    models[0].reset()
    request.getfixturevalue("fixed_shapes")
    np.testing.assert_equal(complete_both(*models, scans), expected)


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
        if not torch.cuda.is_current_stream_capturing():
            assert_alike(output, replayed.function(*arguments))
        return output

    config, call = Config(device="cuda"), Replayed.__call__
    monkeypatch.setattr(Replayed, "__call__", checked)
    complete_both(Pipeline(config), ObjectCompleter(config), scans)


@needs_cuda
@pytest.mark.parametrize("preset", PRESETS)
def test_cuda_agrees_with_the_cpu(street, preset):
    agreement = device_check.scene_agreement(Drive.open(street), Config(preset, "cuda"))
    assert agreement > device_check.LEAST_AGREEMENT
