"""The baseline for cars: one average car, moved and turned to fit the points."""

from itertools import product
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from ros_pcc.errors import InputError
from ros_pcc.evaluation.objects import read_truth
from ros_pcc.objects.box import Box, heading, turn
from ros_pcc.objects.framing import spread_out

LENGTHS = (2.4, 7.0)
ROUNDS = 12


def read_car(path: Path, random: np.random.Generator) -> np.ndarray:
    points = read_truth(path, random)
    if not LENGTHS[0] < (length := Box.around(points).size[0]) < LENGTHS[1]:
        raise InputError(f"{path}: a car of length {length:.3g} is not in metres")
    return points


class AverageCar:
    def __init__(self, paths: list[Path]) -> None:
        """Average cars that are in metres: at their mean size, each point's mean neighbour."""
        cars = [read_car(path, np.random.default_rng(0)) for path in paths]
        boxes = [Box.around(car) for car in cars]
        self.size = np.mean([box.size for box in boxes], axis=0)
        cars = [
            (car - box.centre) @ box.rotation * (self.size / box.size)
            for car, box in zip(cars, boxes, strict=True)
        ]
        # The roof is behind the middle, which tells the front from the back.
        cars = [
            car * [np.copysign(1, car[car[:, 2] > 0.3 * self.size[2], 0].mean()), 1, 1]
            for car in cars
        ]
        trees, self.points = [KDTree(car) for car in cars], cars[0]
        for _ in range(3):
            self.points = np.mean([tree.data[tree.query(self.points)[1]] for tree in trees], axis=0)
        self.tree = KDTree(self.points)

    def fit(self, partial: np.ndarray) -> np.ndarray:
        """Run ICP in x, y, z and yaw from 16 starts, and keep the best."""
        some = spread_out(partial, min(len(partial), 200))
        along, fits = heading(some), []
        for quarter, *sides in product(range(4), (-1, 1), (-1, 1)):
            rotation, corner = along @ turn(quarter * np.pi / 2), np.array([*sides, 1])
            local = some @ rotation
            shift = corner * (self.size / 2 - (local * corner).max(axis=0))
            for _ in range(ROUNDS):
                distances, nearest = self.tree.query(some @ rotation + shift)
                matches = self.points[nearest]
                (xx, xy, _), (yx, yy, _), _ = (matches - matches.mean(axis=0)).T @ some
                rotation = turn(np.arctan2(xy - yx, xx + yy))
                shift = (matches - some @ rotation).mean(axis=0)
            fits.append((distances.mean(), rotation, shift))
        _, rotation, shift = min(fits, key=lambda fit: fit[0])
        return (self.points - shift) @ rotation.T
