"""Make sparse LiDAR dense: `Pipeline().process(points)` gives a pose and a dense cloud."""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING

from ros_pcc.config import Config
from ros_pcc.errors import InputError

if TYPE_CHECKING:
    from ros_pcc.objects.completer import Box, CompletedObject, ObjectCompleter
    from ros_pcc.pipeline import Pipeline, Result, Scan

__all__ = [
    "Box",
    "CompletedObject",
    "Config",
    "InputError",
    "ObjectCompleter",
    "Pipeline",
    "Result",
    "Scan",
]
__version__ = "0.1.0"
__path__ = extend_path(__path__, __name__)  # or a checkout would hide what the ROS build generates


def __getattr__(name: str) -> object:
    """Import torch on first use, so that `ros-pcc --help` need not wait for it."""
    if name in __all__:
        module = "pipeline" if name in ("Pipeline", "Result", "Scan") else "objects.completer"
        return getattr(import_module(f"ros_pcc.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
