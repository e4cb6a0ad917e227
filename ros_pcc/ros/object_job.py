"""What one call of the service asks for, free of ROS types so that a process can be sent it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ros_pcc.objects.box import Box
from ros_pcc.objects.cutting import cut_object
from ros_pcc.objects.result import CompletedObject
from ros_pcc.scan import Scan, transform

if TYPE_CHECKING:
    from ros_pcc.objects.completer import ObjectCompleter

SENSOR = (0.0, 0.0, 0.0)


def moved(box: Box, pose: np.ndarray) -> Box:
    return Box(transform(pose, box.centre), box.size, pose[:3, :3] @ box.rotation)


@dataclass(frozen=True)
class ObjectJob:
    """All is given, and returned, in the caller's frame, except for a scan that is to be cut."""

    scan: Scan  # the object itself; or, with a position, a whole scan in the sensor's frame
    position: np.ndarray | None
    upright: np.ndarray  # (4, 4), from the caller's frame to the one that the model works in
    category: str
    box: Box | None
    num_points: int

    def run(self, completer: ObjectCompleter) -> CompletedObject:
        if self.position is None:
            points = transform(self.upright, self.scan.points).astype(np.float32)
            partial, viewpoint = replace(self.scan, points=points), None
        else:
            partial = cut_object(self.scan, transform(self.upright, self.position))
            viewpoint = SENSOR
        box = None if self.box is None else moved(self.box, self.upright)
        completed = completer.complete(partial, self.category, box, self.num_points, viewpoint)
        back, cloud = np.linalg.inv(self.upright), completed.cloud.copy()
        cloud[:, :3] = transform(back, cloud[:, :3])
        return replace(completed, cloud=cloud, box=moved(completed.box, back))
