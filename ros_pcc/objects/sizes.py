"""How large things are. A category that is not listed may have any size."""

import numpy as np

LONGEST_SIDE = {  # metres
    "bench": (1.2, 2.2),
    "bicycle": (1.5, 1.9),
    "bus": (7.0, 13.0),
    "car": (3.3, 5.1),
    "chair": (0.75, 1.2),
    "cone": (0.4, 1.0),
    "motorcycle": (1.7, 2.4),
    "person": (1.45, 2.0),
    "sign": (1.0, 3.5),
    "sofa": (1.4, 2.6),
    "table": (0.7, 2.2),
    "tree": (2.5, 10.0),
    "truck": (5.0, 11.0),
}
ANY_SIZE = (0.1, 4.0)
CAR_SECTION = ((1.55, 1.35), (2.0, 1.85))  # least and greatest width and height


def could_be_metres(category: str, partial: np.ndarray) -> bool:
    """Say whether the points are of a size that fits a part of such an object."""
    least, most = LONGEST_SIDE.get(category, (0, 0))
    return bool(0.05 * least < np.ptp(partial, axis=0).max() < 1.5 * most)


def life_size(size: np.ndarray, category: str, random: np.random.Generator) -> np.ndarray:
    """Return the factors that bring a box's sides to a likely size in metres."""
    low, high = LONGEST_SIDE.get(category, ANY_SIZE)
    if low <= size.max() <= high and category in LONGEST_SIDE:
        return np.ones(3)
    scaled = size / size.max() * low * (high / low) ** random.random()
    if category == "car":
        scaled[1:] = scaled[1:].clip(*CAR_SECTION)
    return scaled / size
