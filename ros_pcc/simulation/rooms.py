"""A random row of furnished rooms, with an aisle through their doors."""

import numpy as np

from ros_pcc.simulation.place import Mover, Place
from ros_pcc.simulation.props import Props
from ros_pcc.simulation.solids import box, pole

FURNITURE = ("table", "chair", "sofa", "person", "cupboard")
AISLE = 1.6  # metres from its middle to the furniture's
WALL = 0.15


def rooms(length: float, props: Props, random: np.random.Generator) -> Place:
    """Build rooms to be driven through from 0 to `length` metres."""
    place, start = Place(), -8.0
    while start < length + 8:
        size, height = random.uniform(5, 22), random.uniform(2.4, 4.5)
        middle, door = start + size / 2, random.uniform(0.6, AISLE)
        left, right = AISLE + 0.1 + random.exponential(3, 2)
        for z in (-WALL, height):
            place.put(box(size, left + right, WALL), middle, (left - right) / 2, z=z)
        for side, width in ((1, left), (-1, right)):
            place.put(box(size, WALL, height), middle, side * width)
            for along in (start, start + size):
                place.put(box(WALL, width - door, height), along, side * (width + door) / 2)
            for _ in range(random.poisson(size * width * random.uniform(0.02, 0.2))):
                kind, yaw = random.choice(FURNITURE), random.integers(4) * np.pi / 2
                cupboard = box(*random.uniform((0.4, 0.3, 0.4), (2.5, 0.9, 2.2)))
                thing = cupboard if kind == "cupboard" else props.draw(kind, random)
                thing = pole(0.25, height) if random.random() < 0.07 else thing
                where = random.uniform((start, AISLE), (start + size, width))
                place.put(thing, where[0], side * where[1], yaw)
        place.movers.append(Mover(props.draw("person", random), middle, 0.9, random.normal()))
        start += size
    return place
