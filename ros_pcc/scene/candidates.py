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
from ros_pcc.scene.condition import Condition
from ros_pcc.scene.network import Description, SceneNetwork
from ros_pcc.stopwatch import Stopwatch

PATCHES_AT_ONCE = {"cpu": 4, "cuda": 32}  # a CPU is fastest while a batch fits its cache
GRAPH_SIZES = (4, 16, PATCHES_AT_ONCE["cuda"])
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
    across = torch.arange(logits.shape[1], device=logits.device)
    x, y = ((corners[:, axis, None] + across) % OUTLINE_SPACING == 0 for axis in (0, 1))
    columns = (x[:, :, None] & y[:, None]).nonzero(as_tuple=True)
    best, layer = logits[columns].max(dim=1)
    outline = torch.zeros_like(logits, dtype=torch.bool)
    outline[(*columns, layer)] = best.sigmoid() > chance
    return outline


class Surveyor:
    """Runs the heavy part of the network."""

    def __init__(self, network: SceneNetwork, preset: Preset, watch: Stopwatch) -> None:
        self.network, self.preset, self.watch = network, preset, watch
        self.survey = Replayed(
            mixed_precision(network.alpha_bar.device)(network.survey), GRAPH_SIZES
        )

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
            survey = self.survey(scan, position)
            # In float32: for each new number of rows, a CPU compiles and keeps a bfloat16 kernel.
            outline = find_outline(survey.logits, batch + origin, preset.outline_chance)
            chosen = ((survey.logits > threshold) | outline).nonzero()  # (n, 4)
            patch, blocks = chosen[:, 0], chosen[:, 1:]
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
