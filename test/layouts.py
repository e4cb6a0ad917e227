"""PointCloud2 messages laid out as drivers do it."""

import numpy as np

from ros_pcc.io.bag_types import typestore
from ros_pcc.io.pointcloud2 import CLOUD, TYPES

STAMP = 1_700_000_000
XYZ = {"x": ("f4", 0), "y": ("f4", 4), "z": ("f4", 8)}
XYZI = XYZ | {"intensity": ("f4", 12)}
OUSTER = {"intensity": ("f4", 16), "t": ("u4", 20), "reflectivity": ("u2", 24), "ring": ("u2", 26)}
DOUBLES = {"intensity": ("u1", 0), "z": ("f8", 1), "y": ("f8", 9), "x": ("f8", 17)}
# Fields, point_step, the time of the sweep's start, its unit, and the mark of a missing return.
DRIVERS = {
    "velodyne": (XYZI | {"ring": ("u2", 16), "time": ("f4", 18)}, 22, -0.1, 1, np.nan),
    "ouster": (XYZ | OUSTER, 48, 0, 1e-9, 0),
    "livox": (XYZI | {"tag": ("u1", 16), "timestamp": ("f8", 18)}, 26, STAMP, 1e-9, 0),
    "livox with equal times": (XYZI | {"timestamp": ("f8", 18)}, 26, 1, np.inf, 0),
    "hesai": (XYZI | {"ring": ("u2", 16), "timestamp": ("f8", 18)}, 26, STAMP, 1, np.inf),
    "NaN times": (XYZI | {"time": ("f4", 16)}, 20, np.nan, 1, np.nan),
    "robosense": (XYZI, 16, 0, 1, np.nan),
    "big-endian doubles": (DOUBLES, 27, 0, 1, 1e300),
}


def message(fields, step, columns, order="<", height=1, padding=0, frame="lidar"):
    """A field with no column of its name is left zero."""
    formats, offsets = zip(*fields.values(), strict=True)
    layout = {"names": list(fields), "formats": [order + kind for kind in formats]}
    rows = np.zeros(len(columns["x"]), layout | {"offsets": offsets, "itemsize": step})
    for name in fields:
        rows[name] = columns.get(name, 0)
    data = np.pad(rows.view(np.uint8).reshape(height, -1), ((0, 0), (0, padding)))
    codes, types = {kind: code for code, kind in TYPES.items()}, typestore().types
    field = types["sensor_msgs/msg/PointField"]
    return types[CLOUD](
        types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](STAMP, 0), frame),
        height,
        len(rows) // height,
        [field(name, offset, codes[kind], 1) for name, (kind, offset) in fields.items()],
        order == ">",
        step,
        data.shape[1],
        data.ravel(),
        False,
    )


def driver_message(driver, points, intensity, frame="lidar"):
    """An organised cloud of a 0.1 s sweep, with padded rows, and every other return missing."""
    fields, step, start, unit, missing = DRIVERS[driver]
    rows = np.column_stack([points, intensity, np.linspace(0, 0.1, len(points))]).repeat(2, 0)
    rows[1::2, :3] = missing
    columns = dict(zip(("x", "y", "z", "intensity"), rows.T[:4], strict=True))
    columns |= dict.fromkeys(("t", "time", "timestamp"), (start + rows[:, 4]) / unit)
    return message(fields, step, columns, "<>"["big" in driver], 2, 5, frame)
