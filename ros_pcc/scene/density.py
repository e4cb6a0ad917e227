"""How many points lie over each cell of the ground plane."""

import math

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

CELL = 4  # blocks


class Density:
    """Counts (3, n) points to `reach` blocks from the origin; any beyond count as on the edge."""

    def __init__(self, points: Tensor, reach: float) -> None:
        self.half = int(reach / CELL) + 4
        self.counts = self._cells(points).bincount(minlength=(2 * self.half) ** 2)

    def _cells(self, points: Tensor) -> Tensor:
        x, y = (points[:2] / CELL).floor_().add_(self.half).clamp_(0, 2 * self.half - 1)
        return torch.add(y, x, alpha=2 * self.half).int()

    def at(self, blocks: Tensor) -> Tensor:
        return self.counts.index_select(0, self._cells(blocks))

    def under(self, corners: np.ndarray, size: int) -> np.ndarray:
        """Return the counts in the cells under each square with these (p, 2) corners."""
        counts = self.counts.view(2 * self.half, -1).cpu().numpy()
        side = math.ceil(size / CELL) + 1
        x, y = (corners // CELL + self.half).T
        return sliding_window_view(counts, (side, side))[x, y]
