"""The settings that the library, the command line and the ROS parameters share."""

from dataclasses import dataclass, field, replace
from typing import Any

from ros_pcc.errors import InputError

RANGE_LIMIT = 200.0  # metres
OBJECT_TIMESTEPS = 20


@dataclass(frozen=True)
class Preset:
    """How PatchScene samples."""

    steps: int
    max_range: float  # metres
    overlap: int  # blocks that neighbouring patches share; even
    candidate_chance: float  # a block rated below this is empty, and skips the diffusion
    temperature: float  # scales the sampling noise
    bias: float  # added to each voxel's logit
    renewed: float = 1.0  # share of the patches that are computed anew for each scan of a stream
    weights: str = "scene"  # which of the shipped files
    outline_chance: float = 0.05  # least rating of a block in the sparse outline; 1 for none
    temporal_weight: float = 0.4  # Eq. 9's w where both frames agree
    fusion: str = "random"  # of overlaps; or none, average or weighted, which the paper ablates
    order: str = "outward"  # in which patches guide each other; or inward or linear


PRESETS = {
    "balanced": Preset(
        4, 50.0, overlap=10, candidate_chance=0.2, temperature=0.3, bias=0.8, renewed=0.4
    ),
    "fast": Preset(
        2,
        50.0,
        overlap=4,
        candidate_chance=0.3,
        temperature=0,
        bias=1,
        renewed=0.11,
        weights="scene_fast",
    ),
    "paper": Preset(
        10, 50.0, overlap=10, candidate_chance=0.1, temperature=1.0, bias=0.0, outline_chance=1.0
    ),
}


def setting(default: object, description: str) -> Any:
    return field(default=default, metadata={"description": description})


@dataclass(frozen=True)
class Config:
    """Each field is also a command-line option and a ROS parameter."""

    preset: str = setting("balanced", "balanced, fast or paper")
    device: str = setting("auto", "auto (CUDA if there is one), cpu, cuda or cuda:N")
    weights: str = setting("", "a scene weights file; empty for the shipped weights")
    max_range: float = setting(0.0, "metres out to which points are added; 0 for the preset's")
    seed: int = setting(0, "seed of the sampling noise")
    single_scan: bool = setting(False, "complete each scan alone: no memory, no temporal fusion")
    min_confidence: float = setting(0.0, "leave out added points that are rated lower; 0 to 1")
    object_weights: str = setting("", "an object weights file; empty for the shipped weights")
    object_steps: int = setting(10, f"3DDM's sampling steps, 1 to {OBJECT_TIMESTEPS}")

    def __post_init__(self) -> None:
        if self.preset not in PRESETS:
            raise InputError(f"preset: expected one of {', '.join(PRESETS)}, got {self.preset!r}")
        if not 0 <= self.max_range <= RANGE_LIMIT:
            raise InputError(f"max_range: expected 0 to {RANGE_LIMIT:g} m, got {self.max_range}")
        if not 0 <= self.min_confidence <= 1:
            raise InputError(f"min_confidence: expected 0 to 1, got {self.min_confidence}")
        if not 0 <= self.seed < 2**63:
            raise InputError(f"seed: expected 0 to 2^63 - 1, got {self.seed}")
        if not 1 <= (steps := self.object_steps) <= OBJECT_TIMESTEPS:
            raise InputError(f"object_steps: expected 1 to {OBJECT_TIMESTEPS}, got {steps}")

    @property
    def sampling(self) -> Preset:
        preset = PRESETS[self.preset]
        return replace(preset, max_range=self.max_range or preset.max_range)
