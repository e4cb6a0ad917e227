"""What the scene model's weights file holds."""

from dataclasses import asdict
from typing import Any

from ros_pcc.scene.grid import Grid
from ros_pcc.scene.network import Architecture, SceneNetwork
from ros_pcc.weights_file import WeightsFormat


def sizes_of(network: SceneNetwork) -> dict[str, Any]:
    return {"grid": asdict(network.grid), "network": asdict(network.architecture)}


def build(sizes: dict[str, Any]) -> SceneNetwork:
    layout = sizes["network"] | {key: tuple(sizes["network"][key]) for key in ("widths", "depths")}
    layout.setdefault("remembers", False)  # version 1
    return SceneNetwork(Grid(**sizes["grid"]), Architecture(**layout))


SCENE_WEIGHTS = WeightsFormat("scene", ("1", "2"), sizes_of, build)
