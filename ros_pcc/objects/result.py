"""What object completion returns. It needs no torch, so a node can unpickle one cheaply."""

from dataclasses import dataclass

import numpy as np

from ros_pcc.errors import InputError
from ros_pcc.objects.box import Box

COARSEST = 0.005  # of the object's length: the largest step between float32 coordinates


@dataclass(frozen=True)
class CompletedObject:
    cloud: np.ndarray  # (n, 5) float32 x y z intensity confidence; the measured points come first
    box: Box

    def __post_init__(self) -> None:
        distance = abs(self.box.centre).max()
        if np.spacing(np.float32(distance)) > COARSEST * self.box.size.max():
            raise InputError(
                f"the object is {distance:,.0f} from its frame's origin, too far for float32 "
                "to hold its shape: use a nearer frame"
            )
