"""A simulated LiDAR, and how it is mounted."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ros_pcc.simulation.views import ray_grid


@dataclass(frozen=True)
class Lidar:
    """Angles are in degrees. The defaults are KITTI's HDL-64E."""

    beams: int = 64
    lowest: float = -24.8
    highest: float = 2.0
    bunching: float = 0.0  # 0 spaces the beams evenly; towards 1, most lie near the middle
    columns: int = 1900  # in a full turn
    field_of_view: float = 360.0
    height: float = 1.73  # metres
    roll: float = 0.0
    pitch: float = 0.0

    @classmethod
    def random(cls, random: np.random.Generator, indoors: bool) -> "Lidar":
        """Draw a dense one: its drive is the truth, and training thins its scans."""
        spans = (-24.8, 2), (-24.8, 2), (-25, 15), (-16, 16), (-22.5, 22.5), (-31, 11), (-45, 45)
        lowest, highest = spans[random.integers(2 * indoors, len(spans) - (not indoors))]
        low = indoors or random.random() < 0.4
        roll, pitch = random.normal(0, (3, 5)) * (random.random() < 0.3)
        beams = 64 if highest - lowest < 30 else int(random.choice([64, 96, 128]))
        return cls(
            *(beams, lowest, highest, 0.6 * (highest == 15), 120_000 // beams),
            *(360.0, random.uniform(0.3, 1.4) if low else random.uniform(1.5, 2.5), roll, pitch),
        )

    def elevations(self) -> np.ndarray:
        """Return each beam's, in radians."""
        even = np.linspace(-1, 1, self.beams)
        spread = (1 - self.bunching) * even + self.bunching * even**3
        return np.radians(np.interp(spread, (-1, 1), (self.lowest, self.highest)))

    def rays(self) -> np.ndarray:
        """Return (n, 3) unit vectors in the sensor's frame, beam after beam."""
        azimuths = np.arange(-self.field_of_view / 2, self.field_of_view / 2, 360 / self.columns)
        return ray_grid(np.radians(azimuths), self.elevations()).reshape(-1, 3)

    def mount(self) -> np.ndarray:
        """Return the sensor's pose on a vehicle whose origin is on the ground."""
        pose = np.eye(4)
        pose[:3, :3] = Rotation.from_euler("xy", (self.roll, self.pitch), degrees=True).as_matrix()
        pose[2, 3] = self.height
        return pose
