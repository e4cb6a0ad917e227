"""Refuses what cannot be completed, with the reason."""

import numpy as np

from ros_pcc.errors import InputError
from ros_pcc.objects.box import Box

DEFAULT_POINTS = 8192
MOST_POINTS = 500_000  # in a request, and in an answer
SCENE_WIDTH = 8.0  # metres: wider than this both ways, and flat, is no one object


def points_to_add(measured: int, num_points: int) -> int:
    """Return how many points bring the measured ones to `num_points`, or to the default if 0."""
    if not num_points:
        return max(DEFAULT_POINTS - measured, measured // 2)
    if not measured < num_points <= MOST_POINTS:
        raise InputError(
            f"num_points: expected more than the {measured:,} measured points, which are kept, "
            f"and at most {MOST_POINTS:,}; got {num_points:,}"
        )
    return num_points - measured


def check_is_one_object(points: np.ndarray, box: Box | None) -> None:
    some = points[:: len(points) // 4096 + 1]
    if np.ptp(some, axis=0).any():
        length, width, height = Box.around(some, box.rotation if box else None, trim=0.01).size
        if min(length, width) > max(SCENE_WIDTH, 3 * height):
            raise InputError(
                f"a cloud of {length:.0f} x {width:.0f} x {height:.0f} m is a whole scene: "
                "cut out one object"
            )
    elif not box:
        raise InputError("all points are at one place: give more points, or a box")
    if len(points) > MOST_POINTS:
        raise InputError(f"{len(points):,} points is over an object's limit of {MOST_POINTS:,}")
    if box and box.holds(some, margin=0.1 * box.size.max()).mean() < 0.5:
        raise InputError("most points lie outside the box: is it in their frame and units?")
