"""PatchScene proper: from measured points to generated ones, in a grid fixed to the world."""

import numpy as np
import torch
from torch import Tensor

from ros_pcc.config import Preset
from ros_pcc.scene.candidates import Surveyor
from ros_pcc.scene.condition import Condition
from ros_pcc.scene.density import CELL, Density
from ros_pcc.scene.grid import moved, pack_keys
from ros_pcc.scene.mosaic import Corner, Mosaic, Tile
from ros_pcc.scene.network import SceneNetwork
from ros_pcc.scene.patches import annular_layout, in_order
from ros_pcc.scene.points import upsample
from ros_pcc.scene.sampler import Sampler
from ros_pcc.scene.temporal_fusion import Frame, TemporalFusion
from ros_pcc.stopwatch import Stopwatch


class Generator:
    def __init__(self, network: SceneNetwork, preset: Preset, seed: int, watch: Stopwatch) -> None:
        self.network, self.preset, self.seed, self.watch = network, preset, int(seed), watch
        self.grid, self.device = network.grid, network.alpha_bar.device
        self.surveyor, self.sampler = Surveyor(network, preset, watch), Sampler(network, preset)
        self.mosaic = Mosaic()

    def forget(self) -> None:
        self.mosaic = Mosaic()

    def generate(
        self, returns: Tensor, past: Tensor, pose: np.ndarray, fade_in: bool
    ) -> tuple[Tensor, Tensor]:
        """Return new points and their confidence, for a sensor with this pose in the grid.

        All points are (3, n), in metres in the sensor's frame.
        """
        grid, preset = self.grid, self.preset
        # Coordinates count from near the sensor, so float32 holds them on a drive of any length.
        to_blocks = np.diag([*[1 / grid.block_size] * 3, 1]) @ pose
        origin = (to_blocks[:3, 3] // CELL * CELL).astype(np.int64)
        to_blocks[:3, 3] -= origin
        known = past if self.network.architecture.remembers else past[:, :0]
        points, known = moved(to_blocks, returns), moved(to_blocks, known)

        radius, sensor = preset.max_range / grid.block_size, to_blocks[:3, 3]
        layout, _ = annular_layout(grid.patch_size, preset.overlap, radius, (origin + sensor)[:2])
        layout = in_order(layout, preset.order)
        density, remembered = (Density(p, radius + grid.patch_size) for p in (points, known))
        squares = layout - origin[:2], grid.patch_size
        counts = density.under(*squares) + remembered.under(*squares)
        corners = map(tuple, layout.tolist())
        share = preset.renewed if preset.temporal_weight else 1
        if due := self.mosaic.due(dict(zip(corners, counts, strict=True)), share):
            condition = Condition(points, known, points.new_tensor(sensor), grid)
            self._renew(due, condition, density, origin, fade_in)
        generated = self.mosaic.points(origin, self.device)
        return moved(np.linalg.inv(to_blocks), generated[:3]), generated[3]

    def _renew(
        self,
        due: list[Corner],
        condition: Condition,
        density: Density,
        origin: np.ndarray,
        fade_in: bool,
    ) -> None:
        tiles = self.mosaic.tiles
        before = [tiles.pop(corner).frame for corner in due if corner in tiles]
        corners = condition.on_ground(torch.as_tensor(due - origin[:2], device=self.device))
        if not len(corners):
            return
        first_block = corners.new_tensor(origin)
        candidates = self.surveyor.candidates(condition, corners, first_block)

        keys = pack_keys((candidates.blocks + first_block).T)
        densities = density.at(candidates.blocks.T)
        temporal = TemporalFusion.of(before, keys, densities, self.preset.temporal_weight)
        random = torch.Generator(self.device).manual_seed(self.seed)
        predictions = self.sampler.sample(candidates.description, keys, temporal, random)
        self.watch.lap("fusion")

        points, rows = upsample(self.network, candidates, predictions[:, -1])
        shown = temporal.fade_in(rows, random) if temporal and fade_in else rows >= 0
        shown |= candidates.outline.index_select(0, rows)
        debut, central = shown.nonzero()[:, 0], candidates.central.nonzero()[:, 0]
        owners = candidates.patch.index_select(0, rows)
        owned = owners, owners.index_select(0, debut), candidates.patch.index_select(0, central)
        patches = torch.arange(len(corners) + 1, device=self.device)
        sizes = torch.stack([torch.searchsorted(part, patches) for part in owned]).diff().tolist()
        # Each tile gets copies: a view would keep all of this turn's points alive.
        split = torch.ops.aten.split_with_sizes_copy.default
        kept = (split(p.index_select(0, central), sizes[2]) for p in (keys, densities, predictions))
        for (x, y, _), own, first, *frame in zip(
            (corners + first_block).tolist(),
            split(points, sizes[0], 1),
            split(points.index_select(1, debut), sizes[1], 1),
            *kept,
            strict=True,
        ):
            tiles[x, y] = Tile(own, first, origin, Frame(*frame))
