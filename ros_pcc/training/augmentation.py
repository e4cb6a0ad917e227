"""Makes one drive stand for many: other sensors, other shapes, and imperfect memories."""

import numpy as np
from scipy.spatial.transform import Rotation

TILT = 2.0  # degrees, standard deviation
SCALE = 0.15  # the logarithm of each axis's stretch is within this
THINNED_SHARE = 0.35
NARROWED_SHARE = 0.1
POSE_NOISE = 0.015  # metres, standard deviation
DRIFT = 0.002  # metres for each scan of age
OLDEST_DRIFT = 40  # scans


def distortion(random: np.random.Generator) -> np.ndarray:
    """Return a 3 x 3 matrix: a stretch, perhaps a mirror, any yaw and a small tilt."""
    stretch = np.exp(random.uniform(-SCALE, SCALE, 3)) * [1, random.choice([-1, 1]), 1]
    angles = [random.uniform(0, 360), *random.normal(0, TILT, 2)]
    return Rotation.from_euler("zyx", angles, degrees=True).as_matrix() * stretch


def thinned(points: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Now and then imitate a sparser sensor: keep bands of elevation, or a random share."""
    if random.random() > THINNED_SHARE:
        return points
    if random.random() < 0.15:
        return points[random.random(len(points)) < random.uniform(0.1, 0.6)]
    elevation = np.degrees(np.arctan2(points[:, 2], np.hypot(points[:, 0], points[:, 1])))
    spacing = random.triangular(0.7, 1.7, 2.6)
    return points[(elevation / spacing + random.random()) % 1 < 0.42 / spacing]


def narrowed(points: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Now and then keep only a wedge, as a sensor on a bumper would."""
    if random.random() > NARROWED_SHARE:
        return points
    bearing = np.degrees(np.arctan2(points[:, 1], points[:, 0])) - random.normal(0, 45)
    return points[abs((bearing + 180) % 360 - 180) < random.uniform(35, 135)]


def recalled(
    static: np.ndarray, moving: np.ndarray, scan: int, share: float, random: np.random.Generator
) -> np.ndarray:
    """Imitate the memory at `scan`, from a TileMap's rows. Some moving points linger in it."""
    age = scan - moving[:, 3]
    lingering = random.random(len(moving)) < random.random() ** 3
    rows = np.concatenate([static, moving[lingering & (age < random.uniform(0, 30))]])
    kept = (rows[:, 3] < scan) & (random.random(len(rows), np.float32) < share)
    rows = np.compress(kept, rows, axis=0)
    age = (scan - rows[:, 3]).astype(np.intp).clip(max=OLDEST_DRIFT)
    errors = random.normal(0, POSE_NOISE, (OLDEST_DRIFT + 1, 3))
    errors += np.arange(OLDEST_DRIFT + 1)[:, None] * random.normal(0, DRIFT, 3)
    return rows[:, :3] + errors.astype(np.float32).take(age, axis=0)
