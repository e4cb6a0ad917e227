"""The generated scene, patch by patch. A patch is kept until it is among the stalest."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ros_pcc.device import to_device
from ros_pcc.scene.temporal_fusion import Frame

FEWEST_RENEWED = 4  # patches, for each scan
AGEING = 6.0  # each turn adds as much staleness as six cells whose points have grown e-fold

Corner = tuple[int, int]


class Tile(NamedTuple):
    """What was last generated in the core of a patch."""

    points: Tensor  # (4, n): x y z confidence
    debut: Tensor  # those that show in the turn that they were made
    origin: np.ndarray  # the block of the grid that they count from
    frame: Frame


class Mosaic:
    def __init__(self) -> None:
        self.tiles: dict[Corner, Tile] = {}
        self.renewals: dict[Corner, tuple[int, np.ndarray]] = {}  # the turn, and what was known
        self.turn = 0

    def due(self, counts: dict[Corner, np.ndarray], share: float) -> list[Corner]:
        """Choose which patches to compute: any new ones, then those that have changed most.

        `counts` are of the measured points in the cells of each patch in range. Others are dropped.
        """
        self.turn += 1
        known = {corner: np.log1p(cells) for corner, cells in counts.items() if cells.any()}
        self.tiles = {corner: tile for corner, tile in self.tiles.items() if corner in known}
        self.renewals = {corner: then for corner, then in self.renewals.items() if corner in known}

        def staleness(corner: Corner) -> float:
            if corner not in self.renewals:
                return math.inf
            turn, then = self.renewals[corner]
            return abs(known[corner] - then).sum() + AGEING * (self.turn - turn)

        count = max(round(share * len(known)), FEWEST_RENEWED, len(known) - len(self.renewals))
        chosen = sorted(known, key=staleness, reverse=True)[:count]
        self.renewals |= {corner: (self.turn, known[corner]) for corner in chosen}
        return [corner for corner in known if corner in chosen]

    def points(self, origin: np.ndarray, device: torch.device) -> Tensor:
        """Return (4, n): x y z from the block `origin`, and confidence."""
        shifts = np.array([[*(tile.origin - origin), 0] for tile in self.tiles.values()], "f4")
        parts = [
            tile.debut if self.renewals[corner][0] == self.turn else tile.points
            for corner, tile in self.tiles.items()
        ]
        if not parts:
            return torch.empty(4, 0, device=device)
        points, sizes = torch.cat(parts, dim=1), np.array([part.shape[1] for part in parts])
        each, repeats = to_device(shifts, device).T, to_device(sizes, device)
        return points.add_(each.repeat_interleave(repeats, dim=1, output_size=points.shape[1]))
