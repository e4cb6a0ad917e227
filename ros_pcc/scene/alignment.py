"""The last centimetres of a pose, from fitting a scan to the flat surfaces in the memory.

KISS-ICP matches points to points. That leaves a tenth of a degree, which thickens distant surfaces.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ros_pcc.scan import motion
from ros_pcc.scene.grid import first_in_cells, look_up, pack_keys

CELL = 1.0  # metres; each may hold one plane
FEWEST_POINTS = 6
SPACING = 0.3  # metres between the points that are fitted, so that near ones do not outvote far
NOISE = 0.02  # metres
OUTLIERS = (0.5, 0.3, 0.2, 0.1, 0.1)  # metres from its plane at which a point fades, in each round
STIFFNESS = 5e3  # holds the pose in directions that no plane fixes, as along a tunnel


class Planes(NamedTuple):
    keys: Tensor  # (m,) of cells, sorted
    centres: Tensor  # (m, 3)
    normals: Tensor  # (m, 3)
    weights: Tensor  # (m,) 1 / variance along the normal


def planes_in(points: Tensor) -> Planes:
    cells = (points / CELL).floor()
    keys, cell, counts = pack_keys(cells.long()).unique(return_inverse=True, return_counts=True)
    within = points - cells * CELL
    terms = torch.cat([points, within, (within[:, :, None] * within[:, None]).flatten(1)], dim=1)
    # Sorted, as adding by index comes out in any order on a GPU.
    means = torch.segment_reduce(terms[cell.argsort(stable=True)], "mean", lengths=counts)
    keys, means = keys[counts >= FEWEST_POINTS], means[counts >= FEWEST_POINTS]
    spread = means[:, 6:].view(-1, 3, 3) - means[:, 3:6, None] * means[:, None, 3:6]
    variances, axes = torch.linalg.eigh(spread)
    thickness, width, _ = variances.T
    flat = (width > (CELL / 8) ** 2) & (thickness < width / 10)
    return Planes(keys[flat], means[flat, :3], axes[flat, :, 0], 1 / (thickness[flat] + NOISE**2))


def correction(scan: Tensor, past: Tensor) -> np.ndarray:
    """Return the small (4, 4) motion that lays (n, 3) points on the planes of `past`."""
    if not len(past) or not len((planes := planes_in(past)).keys):
        return np.eye(4)
    scan = scan[first_in_cells((scan / SPACING).floor().long())[1]]
    plane, found = look_up(planes.keys, pack_keys((scan / CELL).floor().long()))
    scan, (_, centres, normals, weights) = scan[found], (part[plane[found]] for part in planes)
    slopes = torch.cat([normals, torch.linalg.cross(scan, normals)], dim=1).double()  # (n, 6)
    offsets = ((scan - centres) * normals).sum(dim=1).double()
    step, stiffness = slopes.new_zeros(6), torch.diag(slopes.new_full((6,), STIFFNESS))
    for outlier in OUTLIERS:
        weighted = slopes.T * (weights / (1 + ((offsets + slopes @ step) / outlier) ** 2) ** 2)
        step = -torch.linalg.solve(weighted @ slopes + stiffness, weighted @ offsets)
    return motion(step.cpu().numpy(), 1.0)
