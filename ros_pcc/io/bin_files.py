"""KITTI's and nuScenes' .bin files, which do not say how many floats a point has."""

from pathlib import Path

import numpy as np

from ros_pcc.errors import InputError
from ros_pcc.scan import MAX_POINTS, check_size

WIDTHS = (3, 5, 6)  # that other tools write
SAMPLE = 12_000  # values


def unlikeness(values: np.ndarray, width: int) -> float:
    """Return how far values lie from those `width` on: least where they are of one column."""
    return float(np.abs(values[width:] - values[:-width]).mean())


def evident_width(values: np.ndarray) -> int | None:
    """Return the floats in a point, if the values show it clearly."""
    first = np.argmax(values != 0) if len(values) else 0
    some = np.nan_to_num(values[first : first + SAMPLE].astype(float)).clip(-1e3, 1e3)
    fitting = [width for width in (4, *WIDTHS) if len(values) % width == 0]
    if len(some) < 200 or len(fitting) < 2:
        return None
    scores = {width: unlikeness(some, width) for width in fitting}
    best = min(scores, key=scores.__getitem__)
    rival = 5 if best == 4 else 4
    return best if scores[best] < 0.7 * unlikeness(some, rival) else None


def read_bin(path: Path) -> np.ndarray:
    """Return (n, 4) rows of x, y, z and intensity, from KITTI's four floats or nuScenes' five."""
    size = path.stat().st_size
    if size > 20 * MAX_POINTS or size % 20:
        check_size(size // 16)
    values = np.fromfile(path, "<f4")
    with np.errstate(invalid="ignore"):
        width = evident_width(values)
        if size and size % 20 == 0 and width != 4:
            ring = np.nan_to_num(values[4::5])
            if ((ring == np.floor(ring)) & (ring >= 0) & (ring < 256)).all():
                return values.reshape(-1, 5)[:, :4]
    if size % 16:
        raise InputError(f"{path}: {size} bytes is not a whole number of 16-byte KITTI points")
    rows, refusal = values.reshape(-1, 4), f"{path}: not float32 x y z intensity"
    if width in WIDTHS:
        raise InputError(f"{refusal}: its values repeat every {width}, and none is a ring number")
    # Read with the wrong width, coordinates pass through the last column, and some are negative.
    if 0.02 * len(rows) < (rows[:, 3] < 0).sum() < 0.98 * len(rows):
        raise InputError(f"{refusal}: the fourth values change sign")
    return rows
