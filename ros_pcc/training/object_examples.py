"""Pairs of a partial cloud and its whole shape: sensors' views, and the benchmark's crops."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from ros_pcc.objects.box import Box, turn
from ros_pcc.objects.framing import INPUT_POINTS, Frame, spread_out
from ros_pcc.training.shape_store import FEWEST_POINTS, ShapeStore

TRUTH_POINTS = 1024
CROPS = 0.45  # of all examples; the rest are views
FAVOURED = {"car": 2.2, "person": 0.4, "chair": 0.15}  # more views, for each one of any shape


class ObjectBatch(NamedTuple):
    partial: Tensor  # (batch, INPUT_POINTS, 3)
    hints: Tensor  # (batch, HINTS)
    category: Tensor  # (batch,), 0 if not given
    truth: Tensor  # (batch, TRUTH_POINTS, 3)


def crop(points: np.ndarray, corner: np.ndarray, missing: float) -> np.ndarray:
    """Remove the share `missing` of the points that is nearest to `corner`."""
    distances = np.square(points - corner).sum(axis=1)
    removed = round(missing * len(points))
    return points[np.sort(np.argpartition(distances, removed)[removed:])]


def occlude(points: np.ndarray, viewpoint: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Lose what a real view loses: to the ground filter, to things in front, to dark paint."""
    kept = np.ones(len(points), bool)
    across = points @ np.cross(viewpoint, [0, 0, 1])
    if random.random() < 0.4:
        kept &= points[:, 2] > points[:, 2].min() + random.uniform(0, 0.2) * np.ptp(points[:, 2])
    if random.random() < 0.3:
        middle, reach = random.uniform(-0.2, 1.2), random.uniform(0.05, 0.6)
        hidden = abs(across - across.min() - middle * np.ptp(across)) < reach * np.ptp(across)
        kept &= ~hidden | (points[:, 2] > random.uniform(0, 2) * points[:, 2].max())
    if random.random() < 0.3:
        waves = np.sin(points @ random.normal(0, 8 / abs(points).max(), (3, 3))).sum(axis=1)
        kept &= waves + random.normal(0, 0.5, len(points)) < random.uniform(0, 2)
    if far := random.random() < 0.2:  # only the nearest face answers, to a few rays
        for depth in (-points @ viewpoint, abs(points[:, 2] - random.choice(points[:, 2]))):
            kept &= depth <= np.quantile(depth, random.uniform(0.3, 1))
    if random.random() < (0.7 if far else 0.05):
        kept &= random.random(len(points)) * kept.sum() < FEWEST_POINTS * 2 ** random.uniform(
            0.5, 4
        )
    return points[kept] if kept.sum() >= FEWEST_POINTS else points


class ObjectExamples(torch.utils.data.Dataset[ObjectBatch]):
    """Batch i is the same whenever it is asked for, so a resumed run goes on exactly."""

    def __init__(
        self, store: ShapeStore, names: list[str], known: list[str], size: int, seed: int
    ) -> None:
        """`names` are the shapes' categories, `known` the network's, and `size` is a batch's."""
        self.store, self.names, self.size, self.seed = store, np.array(names), size, seed
        self.categories = numbers = np.array([known.index(name) + 1 for name in names])
        # A category is drawn by the square root of its weight, so that small ones are heard.
        chance = store.weights / np.sqrt(np.bincount(numbers, store.weights))[numbers]
        shapes = store.view_shapes
        of_view = chance[shapes] / np.bincount(shapes)[shapes]
        of_view /= of_view.sum()
        for name, share in FAVOURED.items():
            if (chosen := self.names[shapes] == name).any():
                of_view[chosen] *= 1 + share / of_view[chosen].sum()
        self.shape_odds, self.view_odds = np.cumsum(chance), np.cumsum(of_view)

    def __getitem__(self, step: int) -> ObjectBatch:
        random = np.random.default_rng([self.seed, step])
        examples = [self.example(random) for _ in range(self.size)]
        return ObjectBatch(*(torch.from_numpy(np.stack(p)) for p in zip(*examples, strict=True)))

    def cropped(self, random: np.random.Generator) -> tuple[int, np.ndarray, np.ndarray]:
        shape = self.shape_odds.searchsorted(random.random() * self.shape_odds[-1])
        truth = self.store.surfaces[shape].astype(np.float32)
        centre = truth.mean(axis=0)
        radius = np.sqrt(np.square(truth - centre).sum(axis=1).max())
        corner = random.choice([-1, 1], 3) + random.normal(0, random.choice([0.1, 0.1, 0.7]), 3)
        return shape, crop(truth, centre + radius * corner, random.uniform(0.18, 0.8)), truth

    def viewed(self, view: int, random: np.random.Generator) -> tuple[int, np.ndarray, np.ndarray]:
        shape, viewpoint = self.store.view_shapes[view], self.store.viewpoints[view]
        truth = self.store.surfaces[shape, self.store.outside[shape]].astype(np.float32)
        partial = occlude(self.store.view(view).astype(np.float32), viewpoint, random)
        noise = random.uniform(0, 0.014) * abs(truth).max()
        along = random.normal(0, noise, (len(partial), 1)) * viewpoint / np.linalg.norm(viewpoint)
        partial = partial + along + random.normal(0, noise / 4, partial.shape)
        if random.random() < 0.15:  # bits of the ground, and of neighbours
            stray = random.random(len(partial)) < random.uniform(0, 0.04)
            partial[stray] += random.normal(0, 0.06 * abs(truth).max(), (stray.sum(), 3))
            partial[stray & (random.random(len(partial)) < 0.7), 2] = truth[:, 2].min()
        return shape, partial, truth

    def example(self, random: np.random.Generator) -> tuple[np.ndarray | np.integer, ...]:
        viewpoint = None
        if is_crop := random.random() < CROPS:
            shape, partial, truth = self.cropped(random)
        else:
            view = int(self.view_odds.searchsorted(random.random() * self.view_odds[-1]))
            shape, partial, truth = self.viewed(view, random)
            viewpoint = self.store.viewpoints[view]
        partial = spread_out(partial, INPUT_POINTS, random.random())
        truth = spread_out(truth, TRUTH_POINTS, random.random())

        stretch = np.exp(random.normal(0, 0.12, 3)) * [*random.choice([-1, 1], 2), 1]
        if self.names[shape] == "car":
            stretch = np.sign(stretch) * random.uniform((0.8, 0.84, 0.92), (1.06, 1.04, 1.1))
        if random.random() < (0.7 if is_crop else 0.02):  # a model, or another unit
            stretch *= np.exp(random.normal(0, 1))
        tilt = random.normal(0, random.choice([0, 0.02, 0.08], p=[0.55, 0.35, 0.1]), 3)
        if is_crop and random.random() < 0.12:  # on its side
            tilt[random.integers(2)] = random.choice([-0.5, 0.5]) * np.pi
        rotation = turn(random.uniform(0, 2 * np.pi)) @ Rotation.from_rotvec(tilt).as_matrix()
        matrix = stretch[:, None] * rotation.T
        partial, truth = partial @ matrix, truth @ matrix

        box = None
        if random.random() < 0.12:  # as loose as a detector's or a labeller's
            exact = Box.around(truth, rotation @ turn(random.normal(0, 0.02)))
            centre = exact.centre + rotation @ (exact.size * random.normal(0, 0.01, 3))
            box = Box(centre, exact.size * random.uniform(0.97, 1.08, 3), exact.rotation)
        frame = Frame.of(partial, box)
        named = random.random() < (0.2 if is_crop else 0.45)
        located = viewpoint is not None and random.random() < 0.45
        in_metres = located or (named and random.random() < 0.9)
        hints = frame.hints(viewpoint @ matrix if located else None, in_metres)
        return frame.enter(partial), hints, self.categories[shape] * named, frame.enter(truth)
