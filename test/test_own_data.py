"""Training on a user's recording, which has neither poses nor labels."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from ros_pcc import Config, Pipeline
from ros_pcc.cli.main import main
from ros_pcc.io.kitti import Drive, read_bin, read_stamps
from ros_pcc.scene.weights import SCENE_WEIGHTS
from ros_pcc.training.examples import Examples, Source
from ros_pcc.training.inputs import drives_in
from ros_pcc.training.loss import WEIGHTS, scene_losses


def train(source, output, *options):
    return main(["train", "scene", str(source), "-o", str(output), "--batch-size=1", *options])


def test_a_real_drives_own_truth_matches_its_poses_and_labels(shared_data, tmp_path):
    subprocess.run([sys.executable, shared_data / "unpack", tmp_path, "drives/val"], check=True)
    true = Drive.open(tmp_path / "drives" / "val" / "kitti_0009")
    for scan in true.scans[12:]:
        scan.unlink()
    shutil.rmtree(true.folder / "labels")
    (own,) = drives_in(true.folder, "", tmp_path / "run" / "drives")
    np.testing.assert_allclose(own.poses, true.poses[:12], atol=0.1)
    static, moving = own.static_and_moving(6)
    assert len(moving) < 0.02 * len(static)


def test_what_moves_is_left_out_of_the_truth(street, tmp_path):
    (own,), true = drives_in(street / "velodyne", "", tmp_path / "drives"), Drive.open(street)
    found, moves = (
        np.fromfile(d.folder / "labels" / "000000.label", "<u4") > 251 for d in (own, true)
    )
    assert found[moves].mean() > 0.3
    assert found[~moves].mean() < 0.02


def test_a_bag_is_prepared_once_and_fine_tunes_the_shipped_weights(
    street, scans, network, tmp_path
):
    assert main(["bag", str(street), str(tmp_path / "bag")]) == 0
    run, written = tmp_path / "run", []
    for steps in (1, 2):
        assert train(tmp_path / "bag", run, "--from=shipped", f"--steps={steps}") == 0
        written.append([path.stat().st_mtime_ns for path in run.glob("drives/*/*/poses.txt")])
    assert written[0] == written[1] != []
    tuned, _ = SCENE_WEIGHTS.load(run / "scene.safetensors")
    assert 0 < (tuned.embed_scan.weight - network.embed_scan.weight).abs().max() < 1e-3
    cloud = (
        Pipeline(Config(weights=str(run / "scene.safetensors"), max_range=15))
        .process(scans[0])
        .cloud
    )
    assert len(cloud) > len(scans[0].points) + 1000


def test_a_break_in_the_stamps_parts_a_recording(street, tmp_path):
    for number, path in enumerate(2 * Drive.open(street).scans):
        shutil.copy(path, tmp_path / f"{number}.bin")
    np.savetxt(tmp_path / "times.txt", 2 * [n / 10 for n in range(6)])
    drives = drives_in(tmp_path, "", tmp_path / "run" / "drives")
    assert [len(drive.scans) for drive in drives] == [6, 6]
    assert drives_in(tmp_path, "", tmp_path / "run" / "drives")[0].folder == drives[0].folder
    np.testing.assert_array_equal(read_bin(drives[1].scans[0]), read_bin(tmp_path / "0.bin"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [([], "hardly moves"), (["--shares", "1", "2"], "shares"), (["--from=x"], "no such")],
)
def test_what_cannot_be_trained_on_is_refused(street, tmp_path, capsys, options, cause):
    assert train(Drive.open(street).scans[0], tmp_path, *options) == 1
    assert cause in capsys.readouterr().err


def test_a_run_is_resumed_only_as_it_began(street, tmp_path, capsys):
    assert train(street, tmp_path, "--from=shipped", "--steps=1") == 0
    assert train(street, tmp_path, "--steps=2") == 1
    assert "began from other weights" in capsys.readouterr().err


def test_stops_are_cut_out_and_more_scans_are_noticed(street, tmp_path):
    paths, counts = Drive.open(street).scans, []
    for name, order in {"moving": [0] * 25 + [1, 2, 3, 4, 5], "standing": [0, 0]}.items():
        (folder := tmp_path / name / "velodyne").mkdir(parents=True)
        for number, index in enumerate(order):
            shutil.copy(paths[index], folder / f"{number}.bin")
    for _ in range(2):
        (drive,) = drives_in(tmp_path, "", tmp_path / "drives")
        assert np.diff(read_stamps(drive.scans)).max() <= 0.5e9
        counts.append(len(drive.scans))
        (tmp_path / "moving" / "velodyne" / "29.bin").unlink(missing_ok=True)
    assert counts == [6, 5]


def test_two_processes_under_torchrun_average_their_own_gradients(street, tmp_path):
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command += ["-m", "ros_pcc.cli", "train", "scene", street / "velodyne", "-o", tmp_path]
    options = ["--from=shipped", "--steps=1", "--batch-size=1", "--device=cpu"]
    assert subprocess.check_output([*command, *options], text=True).count("wrote") == 1

    network = SCENE_WEIGHTS.chosen("")
    drives = [Drive.open(folder) for folder in tmp_path.glob("drives/*/*")]
    examples, gradients = Examples([Source(drives)], tmp_path / "maps", network, 1, seed=0), []
    for rank in (0, 1):
        losses = scene_losses(network, examples[rank], torch.Generator().manual_seed(rank))
        total = sum(WEIGHTS[name] * loss for name, loss in losses.items())
        gradients += torch.autograd.grad(total, network.embed_scan.weight)
    _, state = SCENE_WEIGHTS.load(tmp_path / "checkpoint.safetensors")
    both, *alone = (
        torch.cosine_similarity(state["adamw.0.exp_avg"].flatten(), gradient.flatten(), 0)
        for gradient in (sum(gradients), *gradients)
    )
    assert both > 0.99 > max(alone)
