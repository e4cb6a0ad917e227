"""Where the sensor is, in a cloud that comes in a vehicle's frame.

From there, hardly a point hides another, and near and far points line up on the same beams. The
first also holds from anywhere higher, so only the second can choose the height.
"""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.optimize import minimize

from ros_pcc.scan import sample_of
from ros_pcc.scene.level import floor_of

LOOK_AT_SCANS = (1, 3)  # of a stream: a driver's first may be partial
SAMPLE = 30_000  # points
RANGES = (2.0, 100.0)  # metres; nearer points may be the vehicle's own
FEWEST_POINTS = 1000
HIGHEST_FRAME = 1.1  # metres above the ground: a frame that is higher is a sensor's
HEIGHTS = np.arange(0.2, 3.0, 0.07)  # at which a sensor is looked for
SIDEWAYS = ((0, np.arange(-2.4, 3.7, 0.3)), (1, np.arange(-1.2, 1.3, 0.2)))  # axis, metres
TILTS = [(0, 0), *(t for d in (4, -4, 8, -8, 12, -12) for t in ((d, 0), (0, d)))]  # degrees
FIRST_STEPS = (0.5, 0.3, 0.06, 2.0, 2.0)  # x, y and z in metres, pitch and roll in degrees
SAME_PLACE = 0.3  # metres: the lasers of one sensor may lie this far from its frame's origin
SECTORS, BANDS = 45, 12  # of azimuth and of range
ROW, PIXEL = np.radians(0.1), np.radians(0.3)
LINED_UP = 0.17  # beams agree by 0.2 to 1 from the sensor, and by under 0.1 from elsewhere


class View:
    """Points as they would be seen from `origin`."""

    def __init__(self, points: np.ndarray, origin: np.ndarray) -> None:
        x, y, z = np.subtract(points.T, origin[:, None], dtype=np.float32, order="C")
        self.origin, self.ranges = origin, np.sqrt(x * x + y * y) + 1e-3
        self.azimuth, self.elevation = np.arctan2(y, x) + np.pi, np.arctan2(z, self.ranges)

    def hidden_share(self) -> float:
        column, row = ((angle - angle.min()) / PIXEL for angle in (self.azimuth, self.elevation))
        pixels = column.astype(np.intp) * int(row.max() + 1) + row.astype(np.intp)
        nearest = np.full(pixels.max() + 1, np.inf, np.float32)
        np.minimum.at(nearest, pixels, self.ranges)
        return float(np.mean(self.ranges > 1.2 * nearest[pixels] + 0.5))

    def agreement(self, pitch: float = 0, roll: float = 0) -> float:
        """Correlate the rows that hold points between the bands of range, sector by sector."""
        lean = pitch * np.cos(self.azimuth) + roll * np.sin(self.azimuth)
        elevation = self.elevation + np.radians(lean)
        sector = (self.azimuth * (SECTORS / (2 * np.pi))).astype(np.intp) % SECTORS
        band = (np.log(self.ranges) / 0.3 - 2).astype(np.intp).clip(0, BANDS - 1)
        row = ((elevation - elevation.min()) / ROW).astype(np.intp)
        held = np.zeros((SECTORS, BANDS, row.max() + 1), np.float32)
        held[sector, band, row] = 1
        peaks = uniform_filter1d(held, 2) - uniform_filter1d(held, 9)
        return float(np.square(peaks.sum(axis=1)).sum() / np.square(peaks).sum() - 1)


def clearest_beside(points: np.ndarray, origin: np.ndarray) -> np.ndarray:
    for axis, places in SIDEWAYS:
        views = (View(points, np.where(np.arange(3) == axis, at, origin)) for at in places)
        origin = min(views, key=lambda v: v.hidden_share() * (1 + abs(v.origin[axis]) / 20)).origin
    return origin


def best_lined_up(points: np.ndarray, views: list[View]) -> np.ndarray:
    """Search from the best of these views. A sensor that has no beams is put at the first."""
    start, most = None, LINED_UP / 3
    for tilt in TILTS:
        for view in views:
            if (agreement := view.agreement(*tilt)) > most:
                start, most = np.array([*view.origin, *tilt]), agreement
        if most > LINED_UP:
            break
    if start is None:
        return views[0].origin

    def cost(guess: np.ndarray) -> float:
        view = View(points, guess[:3])
        return 5 * view.hidden_share() - view.agreement(*guess[3:])

    simplex = start + np.vstack([np.zeros(5), np.diag(FIRST_STEPS)])
    options = {"initial_simplex": simplex, "maxfev": 150}
    return minimize(cost, start, method="Nelder-Mead", options=options).x[:3]


def ray_origin(points: np.ndarray) -> np.ndarray:
    """Return where a scan's rays start: zeros, if it is in its sensor's frame."""
    own, floor = np.zeros(3), floor_of(points)
    points = sample_of(points, SAMPLE)
    ranges = abs(points).max(axis=1)
    points = points[(ranges > RANGES[0]) & (ranges < RANGES[1])]
    if len(points) < FEWEST_POINTS or not len(floor):
        return own
    ground = np.median(floor[np.hypot(floor[:, 0], floor[:, 1]).argsort()[:40], 2])
    if not -HIGHEST_FRAME < ground < SAME_PLACE:
        return own
    # From a frame on the ground, the ground lines up too, but much is hidden.
    off_plane, hidden_here = (
        points[abs(points[:, 2]) > HEIGHTS[0]],
        View(points, own).hidden_share(),
    )
    if len(off_plane) < FEWEST_POINTS:
        return own
    if View(off_plane, own).agreement() > LINED_UP + 4 * hidden_here:
        return own

    beside = clearest_beside(points, np.array([0, 0, ground + 1.5]))
    views = [
        View(points, np.array([x, y, ground + height]))
        for x, y in (beside[:2], (0, 0))
        for height in HEIGHTS
    ]
    hidden = [view.hidden_share() for view in views]
    clear = 2.5 * min(hidden) + 0.01
    if hidden_here < 2.5 * min(hidden) + 0.003:
        return own
    views = [view for view, share in zip(views, hidden, strict=True) if share < clear]
    origin = best_lined_up(points, views)
    return origin if np.linalg.norm(origin) > SAME_PLACE else own
