"""Partial object in, whole object out."""

import numpy as np
import torch
from numpy.typing import ArrayLike

from ros_pcc.config import Config
from ros_pcc.device import choose_device
from ros_pcc.errors import InputError, blamed_on
from ros_pcc.objects.allotment import choose_anchors
from ros_pcc.objects.box import Box
from ros_pcc.objects.framing import INPUT_POINTS, Frame, spatial_order, spread_out
from ros_pcc.objects.network import OBJECT_WEIGHTS
from ros_pcc.objects.request import check_is_one_object, points_to_add
from ros_pcc.objects.result import CompletedObject
from ros_pcc.objects.sampler import Sampler
from ros_pcc.objects.sizes import could_be_metres
from ros_pcc.scan import Scan

BOX_TRIM = 0.005  # of the points may lie beyond each face of the answer's box


class ObjectCompleter:
    def __init__(self, config: Config | None = None) -> None:
        self.config = config = config or Config()
        self.device = choose_device(config.device)
        self.network = OBJECT_WEIGHTS.chosen(config.object_weights).to(self.device)
        self.categories = self.network.architecture.categories
        self.sampler = Sampler(self.network, config.object_steps)

    def known_category(self, category: str) -> str:
        """Return a category, given in any letter case, as the network names it; "" for none."""
        category = category.strip().lower()
        if category and category not in self.categories:
            known = ", ".join(self.categories)
            raise InputError(f"unknown category {category!r}: leave it out, or choose from {known}")
        return category

    @torch.inference_mode()
    def complete(
        self,
        partial: Scan | ArrayLike,
        category: str = "",
        box: Box | None = None,
        num_points: int = 0,
        viewpoint: ArrayLike | None = None,
    ) -> CompletedObject:
        """Complete one object, given with z up or with a box, in any unit.

        `viewpoint` is where the sensor stood, and promises that the unit is the metre.
        """
        category = self.known_category(category)
        number = self.categories.index(category) + 1 if category else 0
        scan = partial if isinstance(partial, Scan) else Scan.from_points(partial)
        measured = scan.points.astype(np.float64)
        check_is_one_object(measured, box)
        count = points_to_add(len(measured), num_points)
        if viewpoint is not None:
            with blamed_on("viewpoint: expected three finite numbers", TypeError, ValueError):
                viewpoint = np.asarray_chkfinite(viewpoint, np.float64).reshape(3)

        distinct = np.unique(measured[:: len(measured) // 32768 + 1], axis=0)
        seen = spread_out(spatial_order(distinct), INPUT_POINTS)
        frame = Frame.of(seen, box)
        in_metres = viewpoint is not None or could_be_metres(category, measured)
        inputs = frame.enter(seen), frame.hints(viewpoint, in_metres), np.int64(number)
        batch = (torch.as_tensor(part, device=self.device)[None] for part in inputs)
        anchors, known = self.sampler.encoded(*batch)

        is_blind = not (box or number or in_metres)
        owners, strays = choose_anchors(anchors, frame.enter(measured), count, is_blind)
        added, gaps = self.sampler.sample(anchors, known, owners, self.config.seed)
        points = frame.leave(added.cpu().numpy())

        body = np.vstack([measured, points[~strays]])
        whole = Box.around(body, box.rotation if box else None, BOX_TRIM)
        reach = gaps.cpu().numpy() * frame.radius / whole.size.max()
        confidence = np.where(strays, 0.05, 0.1 + 0.8 * np.exp(-2 * reach))
        rows = [
            np.column_stack([measured, scan.intensity, np.ones(len(measured))]),
            np.column_stack([points, np.zeros(count), confidence]),
        ]
        return CompletedObject(np.concatenate(rows, dtype=np.float32), whole)
