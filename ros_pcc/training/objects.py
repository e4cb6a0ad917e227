"""Trains 3DDM on folders of shapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ros_pcc.errors import InputError
from ros_pcc.io.shapes import find_shapes
from ros_pcc.objects.network import OBJECT_WEIGHTS, Architecture, ObjectNetwork, simulate_betas
from ros_pcc.training.object_examples import ObjectBatch, ObjectExamples
from ros_pcc.training.object_loss import WEIGHTS, draw, object_losses
from ros_pcc.training.shape_store import ShapeStore
from ros_pcc.training.team import Team
from ros_pcc.training.trainer import Course, Recipe, train


@dataclass(frozen=True)
class Variant:
    """The choices that the paper ablates."""

    encoder: str = "dgcnn"
    loss: str = "quadratic"
    sensitivity: float = 1.0  # lambda
    disturbance: Sequence[float] = (1.0, 1.0, 1.0)  # sigma

    @property
    def betas(self) -> list[list[float]]:
        return simulate_betas(self.sensitivity, self.disturbance)


def course_for(categories: list[str], variant: Variant, compiled: bool) -> Course[ObjectNetwork]:
    measure = torch.compile(object_losses, dynamic=False) if compiled else object_losses

    def untrained() -> ObjectNetwork:
        return ObjectNetwork(Architecture(categories, variant.betas, variant.encoder))

    def losses(
        network: ObjectNetwork, batch: ObjectBatch, generator: torch.Generator
    ) -> dict[str, Tensor]:
        return measure(network, batch, *draw(network, len(batch.truth), generator), variant.loss)

    return Course(
        OBJECT_WEIGHTS, untrained, losses, WEIGHTS, lambda w: w.ndim == 2 and min(w.shape) >= 48
    )


def train_objects(
    folders: list[Path],
    output: Path,
    recipe: Recipe,
    variant: Variant,
    team: Team,
    workers: int = 0,
    compiled: bool = False,
) -> Path:
    paths = {path: name for folder in folders for path, name in find_shapes(folder).items()}
    names = list(paths.values())

    def examples(network: ObjectNetwork) -> ObjectExamples:
        known = network.architecture.categories
        if new := sorted(set(names) - set(known)):
            raise InputError(f"{output}: its checkpoint has no category {', '.join(new)}")
        sizes = network.architecture
        if sizes.encoder != variant.encoder or not np.allclose(
            sizes.betas, variant.betas, rtol=0.05
        ):
            raise InputError(f"{output}: its checkpoint has another encoder or other betas")
        store = ShapeStore.open(paths, output / "shapes.safetensors")
        return ObjectExamples(store, names, known, recipe.batch_size, recipe.seed)

    course = course_for(sorted(set(names)), variant, compiled)
    return train(course, examples, output, recipe, team, workers)
