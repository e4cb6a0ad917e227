"""The blocks that may hold a surface. Only they are diffused; all others are empty.

A block in an overlap is a candidate once for each patch that proposes it. Those rows are *twins*.

The *outline* carries surfaces on into places that are too doubtful to fill: the likeliest block of
each column in a sparse lattice.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from ros_pcc.config import Preset
from ros_pcc.device import mixed_precision
from ros_pcc.replay import Replayed
from ros_pcc.scene.condition import GRAPH_PATCHES, PATCHES_AT_ONCE, Condition
from ros_pcc.scene.network import Description, SceneNetwork, Survey
from ros_pcc.stopwatch import Stopwatch

OUTLINE_SPACING = 8  # blocks


class Candidates(NamedTuple):
    """Rows follow the order of the patches."""

    blocks: Tensor  # (n, 3) in the grid
    patch: Tensor  # (n,)
    central: Tensor  # (n,) bool: no patch has its centre nearer to this block than this row's
    outline: Tensor  # (n,) bool
    description: Description


def find_outline(logits: Tensor, corners: Tensor, chance: float) -> Tensor:
    """Mark blocks in (p, x, y, z). The lattice is fixed to the grid that `corners` are in."""
    size, layers = logits.shape[2:]
    lattice = torch.arange(0, size, OUTLINE_SPACING, device=logits.device)
    x, y = (-corners[:, axis, None] % OUTLINE_SPACING + lattice for axis in (0, 1))
    firsts = (x[:, :, None] * size + y[:, None]).flatten(1) * layers  # (p, columns) flat blocks
    columns = firsts[:, :, None] + torch.arange(layers, device=logits.device)
    best, layer = logits.flatten(1).gather(1, columns.flatten(1)).view(columns.shape).max(dim=2)
    outline = torch.zeros_like(logits, dtype=torch.bool)
    outline.flatten(1).scatter_(1, firsts + layer, best.sigmoid() > chance)
    return outline


class Surveyor:
    """Runs the heavy part of the network."""

    def __init__(self, network: SceneNetwork, preset: Preset, watch: Stopwatch) -> None:
        self.network, self.preset, self.watch = network, preset, watch
        self.precision = mixed_precision(network.alpha_bar.device)
        self.surveyed = Replayed(self.survey, GRAPH_PATCHES)

    def survey(self, scan: Tensor, position: Tensor, corners: Tensor) -> tuple[Survey, Tensor]:
        """Return the network's ratings, and the outline."""
        with self.precision:
            survey = self.network.survey(scan, position)
        return survey, find_outline(survey.logits, corners, self.preset.outline_chance)

    def candidates(self, condition: Condition, corners: Tensor, origin: Tensor) -> Candidates:
        """Look at the patches with these (p, 3) corners.

        They, like the result's blocks, count from the block `origin` of the grid.
        """
        preset, size = self.preset, self.network.grid.patch_size
        threshold = math.log(preset.candidate_chance / (1 - preset.candidate_chance))
        margin = preset.overlap // 2
        parts, rows, patches = [], 0, 0
        for batch in corners.split(PATCHES_AT_ONCE[corners.device.type]):
            scan, position = condition.patches(batch)
            self.watch.lap("voxelise")
            survey, outline = self.surveyed(scan, position, batch + origin)
            chosen = ((survey.logits > threshold) | outline).nonzero()  # (n, 4)
            patch, blocks = chosen[:, 0], chosen[:, 1:]
            # In float32: for each new number of rows, a CPU compiles and keeps a bfloat16 kernel.
            features, prior, stencil = self.network.describe(scan, survey, patch, blocks)
            across = blocks[:, :2]
            central = ((across >= margin) & (across < size - margin)).all(dim=1)
            stencil = torch.where(stencil > 0, stencil + rows, 0)
            marks = patch + patches, central, outline[chosen.unbind(1)]
            parts.append((blocks + batch.index_select(0, patch), *marks, features, prior, stencil))
            rows, patches = rows + len(patch), patches + len(batch)
            self.watch.lap("network")
        blocks, patch, central, outline, *described = map(torch.cat, zip(*parts, strict=True))
        return Candidates(blocks, patch, central, outline, Description(*described))
