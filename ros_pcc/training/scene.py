"""Trains PatchScene on drives."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from ros_pcc.io.kitti import Drive
from ros_pcc.scene.grid import Grid
from ros_pcc.scene.network import Architecture, SceneNetwork
from ros_pcc.scene.weights import SCENE_WEIGHTS
from ros_pcc.training.examples import Examples
from ros_pcc.training.loss import WEIGHTS, scene_losses
from ros_pcc.training.trainer import Course, Recipe, train

SCENE = Course(
    SCENE_WEIGHTS,
    untrained=lambda: SceneNetwork(Grid(), Architecture()),
    losses=scene_losses,
    loss_weights=WEIGHTS,
    suits_muon=lambda weight: weight.ndim == 4,
)


def find_drives(folders: list[Path]) -> list[Drive]:
    """Open each folder as a drive, or as a folder of drives."""
    inner = [sorted(scans.parent for scans in folder.glob("*/velodyne")) for folder in folders]
    return [Drive.open(d) for found, f in zip(inner, folders, strict=True) for d in found or [f]]


def train_scene(
    folders: list[Path], output: Path, recipe: Recipe, device: str = "auto", workers: int = 0
) -> Path:
    drives = find_drives(folders)
    with ExitStack() as stack:

        def examples(network: SceneNetwork) -> Examples:
            maps = stack.enter_context(TemporaryDirectory(prefix="maps-", dir=output))
            return Examples(drives, Path(maps), network.grid, recipe.batch_size, recipe.seed)

        return train(SCENE, examples, output, recipe, device, workers)
