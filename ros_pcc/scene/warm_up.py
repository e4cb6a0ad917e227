"""A made-up street, on which a GPU loads its kernels and records its graphs ahead of time."""

import numpy as np

from ros_pcc.scan import Scan, motion
from ros_pcc.scene.completer import SceneCompleter

SCANS = 4
HALF_SIZES = (80.0, 12.0, 1.7)  # metres to the end walls, to the side walls and to the ground


def warm_up(completer: SceneCompleter) -> None:
    elevation, azimuth = np.radians(np.mgrid[-24:2:64j, 0:360:0.2]).reshape(2, -1)
    rays = np.cos(elevation) * [np.cos(azimuth), np.sin(azimuth), np.tan(elevation)]
    nearness = (np.array([abs(rays[0]), abs(rays[1]), -rays[2]]).T / HALF_SIZES).max(axis=1)
    scan = Scan.from_points((rays / nearness).T)
    for metres in range(SCANS):
        completer.complete(scan, motion(np.eye(6)[0], metres))
    completer.forget()
