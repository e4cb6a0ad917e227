"""Refuses what cannot be completed, with the reason."""

import numpy as np

from ros_pcc.errors import InputError
from ros_pcc.objects.box import Box

DEFAULT_POINTS = 8192
MOST_POINTS = 500_000  # in a request, or asked for
ROOM_WIDTH, STREET_WIDTH = 3.0, 8.0  # metres
LONGEST_SCENE = 1000.0  # a longer cloud is taken to be in millimetres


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


def surrounds_a_sensor(points: np.ndarray) -> bool:
    """Say whether points lie all round the origin, and none above or below it, as in a sweep."""
    x, y, z = points.T
    sectors = np.unique(np.floor(np.degrees(np.arctan2(y, x)) / 10))
    return len(sectors) > 24 and bool((abs(z) > 2 * np.hypot(x, y)).mean() < 0.001)


def check_is_one_object(points: np.ndarray, box: Box | None) -> None:
    some = points[:: len(points) // 4096 + 1]
    if box:
        if box.holds(some, margin=0.1 * box.size.max()).mean() < 0.5:
            raise InputError("most points lie outside the box: is it in their frame and units?")
    elif (points == points[0]).all():
        raise InputError("all points are at one place: give more points, or a box")
    else:
        length, width, height = Box.around(some, trim=0.01).size
        is_room = width > max(ROOM_WIDTH, height) and surrounds_a_sensor(some)
        if length < LONGEST_SCENE and (is_room or width > max(STREET_WIDTH, 3 * height)):
            raise InputError(
                f"a cloud of {length:.0f} x {width:.0f} x {height:.0f} m is a whole scene: cut out "
                "one object. If it is one, in a smaller unit, give it in metres or with its box"
            )
    if len(points) > MOST_POINTS:
        raise InputError(f"{len(points):,} points is over an object's limit of {MOST_POINTS:,}")
