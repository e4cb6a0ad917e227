"""The settings that the library, the command line and the ROS parameters share."""

from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from os import PathLike
from typing import Any

from ros_pcc.errors import InputError

RANGE_LIMIT = 200.0  # metres
OBJECT_TIMESTEPS = 20
ACCEPTED: dict[type, Any] = {float: Real, int: Integral, str: (str, PathLike)}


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


def setting(default: object, description: str, limits: tuple[float, float] | None = None) -> Any:
    return field(default=default, metadata={"description": description, "limits": limits})


def check_settings(settings: Any) -> None:
    """Check the type and the limits of each field."""
    for known in fields(settings):
        name, value, kind = known.name, getattr(settings, known.name), type(known.default)
        is_flag = isinstance(value, bool) or (kind is bool and value in (0, 1))
        if not (is_flag if kind is bool else isinstance(value, ACCEPTED[kind]) and not is_flag):
            raise InputError(f"{name}: expected {kind.__name__}, got {value!r}")
        if (limits := known.metadata["limits"]) and not limits[0] <= value <= limits[1]:
            raise InputError(f"{name}: expected {limits[0]} to {limits[1]}, got {value}")


@dataclass(frozen=True)
class Config:
    """Each field is also a command-line option and a ROS parameter."""

    preset: str = setting("balanced", "balanced, fast or paper")
    device: str = setting("auto", "auto (CUDA if there is one), cpu, cuda or cuda:N")
    weights: str = setting("", "a scene weights file; empty for the shipped weights")
    max_range: float = setting(
        0.0, "metres out to which points are added; 0 for the preset's", (0.0, RANGE_LIMIT)
    )
    seed: int = setting(0, "seed of the sampling noise", (0, 2**63 - 1))
    single_scan: bool = setting(False, "complete each scan alone: no memory, no temporal fusion")
    min_confidence: float = setting(
        0.0, "leave out added points that are rated lower; 0 to 1", (0.0, 1.0)
    )
    object_weights: str = setting("", "an object weights file; empty for the shipped weights")
    object_steps: int = setting(
        10, f"3DDM's sampling steps, 1 to {OBJECT_TIMESTEPS}", (1, OBJECT_TIMESTEPS)
    )

    def __post_init__(self) -> None:
        check_settings(self)
        if self.preset not in PRESETS:
            raise InputError(f"preset: expected one of {', '.join(PRESETS)}, got {self.preset!r}")

    @property
    def sampling(self) -> Preset:
        preset = PRESETS[self.preset]
        return replace(preset, max_range=self.max_range or preset.max_range)
