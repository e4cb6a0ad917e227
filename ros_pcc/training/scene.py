"""Trains PatchScene on drives, bags or folders of scans."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import starmap, zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

from ros_pcc.errors import InputError
from ros_pcc.scene.grid import Grid
from ros_pcc.scene.network import Architecture, SceneNetwork
from ros_pcc.scene.weights import SCENE_WEIGHTS
from ros_pcc.training.examples import Examples, Source
from ros_pcc.training.inputs import drives_in
from ros_pcc.training.loss import WEIGHTS, scene_losses
from ros_pcc.training.team import Team
from ros_pcc.training.trainer import Course, Recipe, train


@dataclass(frozen=True)
class Syllabus:
    """What is trained on, and from which weights."""

    inputs: Sequence[Path]
    shares: Sequence[float] = ()  # of the examples, one for each input
    topic: str = ""
    start: Path | None = None
    max_range: float = 0.0
    widths: Sequence[int] = ()  # of the U-Net's levels, if not those of `start` or the default


def course_from(start: Path | None = None, widths: Sequence[int] = ()) -> Course[SceneNetwork]:
    def untrained() -> SceneNetwork:
        if start is None:
            return SceneNetwork(Grid(), Architecture(tuple(widths) or Architecture.widths))
        parent, _ = SCENE_WEIGHTS.load(start)
        sizes, inherited = parent.architecture, parent.state_dict()
        chosen = tuple(widths) or sizes.widths
        if any(own > most for own, most in zip(chosen, sizes.widths, strict=True)):
            raise InputError(f"widths: expected at most those of {start}, {sizes.widths}")
        network = SceneNetwork(parent.grid, replace(sizes, widths=chosen, remembers=True))
        for name, weight in network.state_dict().items():
            weight.copy_(inherited[name][tuple(map(slice, weight.shape))])
        return network

    return Course(
        SCENE_WEIGHTS,
        untrained,
        scene_losses,
        WEIGHTS,
        lambda weight: weight.ndim == 4,
        bool(start),
    )


def train_scene(
    syllabus: Syllabus,
    output: Path,
    recipe: Recipe,
    team: Team,
    workers: int = 0,
) -> Path:
    inputs, shares = syllabus.inputs, syllabus.shares
    if shares and (len(shares) != len(inputs) or not sum(shares)):
        raise InputError(f"shares: expected one for each of the {len(inputs)} inputs, not all 0")
    with ExitStack() as stack:

        def examples(network: SceneNetwork) -> Examples:
            with team.leader_first():
                found = [drives_in(path, syllabus.topic, output / "drives") for path in inputs]
            for path, drives in zip(inputs, found, strict=True):
                if not drives:
                    raise InputError(f"{path}: nothing to train on, as the sensor hardly moves")
            sources = list(starmap(Source, zip_longest(found, shares)))
            maps = Path(stack.enter_context(TemporaryDirectory(prefix="maps-", dir=output)))
            sizes = recipe.batch_size, recipe.seed, syllabus.max_range
            return Examples(sources, maps, network, *sizes)

        course = course_from(syllabus.start, syllabus.widths)
        return train(course, examples, output, recipe, team, workers)
