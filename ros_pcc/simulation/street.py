"""A random street: a road with kerbs and traffic, between houses, blocks, woods and car parks."""

import numpy as np
from scipy.ndimage import gaussian_filter

from ros_pcc.io.shapes import Mesh
from ros_pcc.simulation import solids
from ros_pcc.simulation.place import Mover, Place
from ros_pcc.simulation.props import Props

MARGIN = 60.0  # metres that are built beyond the drive, on all sides
LANE = 3.2
VEHICLES = {"car": 0.88, "truck": 0.07, "bus": 0.02, "motorcycle": 0.03}


class Roadside:
    """Builds the left (1) or right (-1) side. `depth` is in metres behind the kerb."""

    def __init__(
        self, place: Place, side: int, kerb: float, props: Props, random: np.random.Generator
    ) -> None:
        self.place, self.side, self.kerb, self.props, self.random = place, side, kerb, props, random
        self.step, self.pavement = random.uniform(0.03, 0.17), random.uniform(1, 4.5)
        self.bank = random.normal(0, 1.2) * (random.random() < 0.4)  # metres up, or down
        self.bank_width = random.uniform(3, 15)

    def height(self, depth: np.ndarray | float) -> np.ndarray:
        bank = self.bank * np.clip((depth - self.pavement) / self.bank_width, 0, 1)
        return np.where(depth > 0, self.step + bank, -0.02 * np.minimum(depth, 0))

    def put(self, mesh: Mesh, along: float, depth: float, yaw: float = 0.0) -> None:
        self.place.put(mesh, along, self.side * (self.kerb + depth), yaw, float(self.height(depth)))

    def places(self, start: float, end: float, spacing: float, share: float = 1.0) -> np.ndarray:
        even = np.arange(start + spacing / 2, end, spacing)
        even = even[self.random.random(len(even)) < share]
        return even + self.random.uniform(-0.08, 0.08, len(even)) * spacing

    def build(self, start: float, end: float, chances: np.ndarray) -> None:
        random = self.random
        self.ground(start, end)
        for along in self.places(start, end, random.uniform(7, 25), 0.7):
            self.put(solids.lamp_or_sign(random), along, random.uniform(0.3, self.pavement))
        for along in self.places(start, end, random.uniform(7, 16), random.uniform(-0.6, 1)):
            self.put(solids.tree(random), along, self.pavement / 2)
        for along in self.places(start, end, 6, 0.15):
            small = self.props.draw(random.choice(["person", "bicycle", "bin"]), random)
            self.put(small, along, random.uniform(0.5, self.pavement), random.uniform(0, 6.3))
        lots = self.house, self.block, self.wood, self.car_park, self.side_street
        while start < end:
            length = random.uniform(12, 32)
            lots[random.choice(len(lots), p=chances)](start, start + length)
            start += length

    def ground(self, start: float, end: float) -> None:
        behind = self.pavement + np.arange(0, MARGIN, 0.7)
        along, depth = np.meshgrid(np.arange(start, end, 0.7), [-self.kerb, 0, 0.02, *behind])
        land = self.place.locate(along, self.side * (self.kerb + depth))
        fine, wide = (gaussian_filter(self.random.normal(size=along.shape), s) for s in (0.5, 7))
        rough = self.random.uniform(0, 0.07) * fine + self.random.uniform(0, 3) * wide
        land[..., 2] += self.height(depth) + rough * np.clip((depth - self.pavement) / 3, 0, 1)
        self.place.fixed.append(solids.sheet(land))

    def plant(self, start: float, end: float, near: float, far: float, density: float) -> None:
        """Scatter about `density` trees and bushes on every 100 square metres."""
        random = self.random
        for _ in range(random.poisson((end - start) * (far - near) * density / 100)):
            plant = solids.tree(random) if random.random() < 0.35 else solids.bush(random)
            self.put(plant, random.uniform(start, end), self.pavement + random.uniform(near, far))

    def fence(self, start: float, end: float) -> None:
        length = (end - start) * self.random.uniform(0.6, 1)
        self.put(solids.boundary(length, self.random), start + length / 2, self.pavement + 0.3)

    def house(self, start: float, end: float) -> None:
        random, middle = self.random, (start + end) / 2
        front = self.pavement + random.uniform(2, 10)
        for depth in (front, front + random.uniform(20, 32)):
            length, width = (end - start) * random.uniform(0.5, 0.85), random.uniform(7, 12)
            house = solids.building(length, width, random.uniform(2.6, 8), random)
            self.put(house, middle, depth + width / 2, random.normal(0, 0.08))
        if random.random() < 0.8:
            self.fence(start, end)
        if random.random() < 0.6:
            self.put(solids.boundary(20, random), start, self.pavement + 10, np.pi / 2)
        if random.random() < 0.5:
            self.put(self.props.draw("car", random), end - 2, self.pavement + 3.5, np.pi / 2)
            self.put(solids.box(3, 6, 2.5), end - 2, front + 8)
        self.plant(start, end, 1, front - self.pavement, random.uniform(0, 6))
        self.plant(start, end, front, 45, 0.6)

    def block(self, start: float, end: float) -> None:
        random, width = self.random, self.random.uniform(10, 25)
        block = solids.building(end - start, width, random.uniform(4, 18), random)
        self.put(block, (start + end) / 2, self.pavement + random.exponential(2) + width / 2)

    def wood(self, start: float, end: float) -> None:
        if self.random.random() < 0.4:
            self.fence(start, end)
        self.plant(start, end, 1, 12, self.random.uniform(0, 9))
        self.plant(start, end, 12, 50, self.random.uniform(0, 1.5))

    def car_park(self, start: float, end: float) -> None:
        random, full = self.random, self.random.uniform(0.2, 0.9)
        rows = self.pavement + np.array([3, 14, 19.5])[: random.integers(1, 4)]
        for depth in rows:
            for along in self.places(start, end, 2.7, full):
                self.put(self.props.draw("car", random), along, depth, random.choice([-1.57, 1.57]))
        hall = solids.building(end - start, 15, random.uniform(3, 10), random)
        self.put(hall, (start + end) / 2, rows[-1] + random.uniform(11, 25))

    def side_street(self, start: float, end: float) -> None:
        for depth in self.places(6, MARGIN, 6, 0.4):
            along = self.random.choice([start + 3, end - 3])
            self.put(self.props.draw("car", self.random), along, depth, np.pi / 2)


def street(length: float, props: Props, random: np.random.Generator) -> Place:
    """Build a street to be driven from 0 to `length` metres."""
    waves = random.normal(0, 1, (3, 4)) * [random.uniform(0, 0.7), 0.025, 0.025, 3]
    place = Place((random.normal(0, 6), random.uniform(35, 80)), waves, -LANE / 2)
    start, end = -MARGIN, length + MARGIN
    chances = random.dirichlet([2.0, 1.0, 1.0, 0.5, 0.6])

    def vehicle() -> Mesh:
        return props.draw(random.choice(list(VEHICLES), p=list(VEHICLES.values())), random)

    for side in (1, -1):
        parking = random.random() < 0.6
        kerb = LANE * random.choice([1, 1, 1, 2, 3]) + 2.2 * parking
        roadside = Roadside(place, side, kerb, props, random)
        roadside.build(start, end, chances)
        for along in roadside.places(start, end, 6.2, parking * random.uniform(0.2, 0.95)):
            roadside.put(vehicle(), along, random.normal(-1.1, 0.15), np.pi * (side > 0))
        for along in roadside.places(start, end, 12, random.uniform(0, 0.6)):
            walk = side * (kerb + roadside.pavement / 2), random.choice([-1.3, 1.3])
            place.movers.append(Mover(props.draw("person", random), along, *walk))
    speed = random.uniform(4, 14) * random.choice([-1, -1, 1])
    for along in np.arange(start - length, end + length, random.uniform(20, 70)):
        place.movers.append(Mover(vehicle(), along + random.uniform(0, 8), LANE / 2, speed))
    return place
